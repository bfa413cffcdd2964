"""The trip under way: one second of readings at a time. Deterministic, with no clock or I/O of its own."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from msgspec.structs import replace

from edge.core.calibration import Calibration
from edge.core.readings import Array, Columns, as_floats, from_matrix, to_matrix
from edge.core.series import known
from edge.core.trip import MOVED_KM, Profile, Setup, Trip
from edge.core.vehicle import FuelType, PowertrainEvidence, Specs, resolve_vehicle
from edge.inference.runtime import Models
from edge.roads.known import NO_ROADS
from edge.sensors.ecu import CarFacts
from edge.signals import cuts, fuel_type, powertrain
from edge.store.installed_bundles import InstalledBundles
from edge.trips import journal, pipeline
from edge.trips.summary import learn, seeded

# Enough for the trends of the drivers who share one vehicle.
REMEMBERED_TRIPS = 150
# Changing a carried name this early in a trip corrects it. Later, it is a change of drivers.
CORRECTION_S = 600
# The evidence on the powertrain is gathered from this many seconds at a time.
STRETCH_S = 60


@dataclass
class OpenTrip:
    """The trip under way and its readings. The recorder's thread reads it, and never writes."""

    trip: Trip
    rows: list[Array] = field(default_factory=list)
    ended: bool = False


class Live:
    def __init__(
        self,
        settings: Specs,
        bundles: InstalledBundles,
        profiles: dict[str, Profile],
        trips: list[Trip],
        new_id: Callable[[], str],
        silent: bool = False,
        reaches_driver: bool = True,
    ) -> None:
        """`reaches_driver` is False for a unit with no display and no sound."""
        self._always_silent, self._reaches_driver = silent, reaches_driver
        self.silent_until: str | None = None
        """The day on which a trial's silence ends. None if there is none, or the unit will stay silent anyway."""
        self._settings, self.bundles, self._profiles, self._new_id = settings, bundles, profiles, new_id
        self._derived_by: Models | None = None
        self._facts: tuple[object, ...] = ()
        self.trips = deque(trips, REMEMBERED_TRIPS)
        """The finished trips in which the vehicle moved, oldest first."""
        self._next_driver: str | None = None
        self._carried = False
        self._km = 0.0
        self.open: OpenTrip | None = None
        self.calibrations: dict[str, Calibration] = {}
        self.roads = NO_ROADS
        self._cut = cuts.CutState()
        self._state = pipeline.start(Setup())
        self._votes = [0, 0]
        self._by_signals: FuelType | None = None
        self._evidence = PowertrainEvidence()

    @property
    def silent(self) -> bool:
        return self._always_silent or self.silent_until is not None

    def use_settings(self, settings: Specs, silent: bool, reaches_driver: bool) -> None:
        """Call it between trips."""
        self._settings, self._always_silent, self._reaches_driver = settings, silent, reaches_driver
        if silent:
            self.silent_until = None

    def follow_trial(self, silent_until: str | None) -> None:
        """Changes only between trips, so that each is wholly coached or wholly silent."""
        if self.open is None and not self._always_silent:
            self.silent_until = silent_until

    @property
    def driver(self) -> str | None:
        """The driver of the trip under way or, between trips, of the next one."""
        return self.open.trip.driver if self.open else self._next_driver

    def name_driver(self, name: str | None) -> None:
        """Sets the driver. A change of drivers with the engine running starts a new trip."""
        corrects = self._carried and self.open is not None and len(self.open.rows) < CORRECTION_S
        if name and self.driver not in (None, name) and self._km >= MOVED_KM and not corrects:
            self.finish()
        self._set_driver(name, carried=False)

    def carry_driver(self, name: str | None, keyed: bool) -> None:
        """Sets the driver from the shift. `keyed` if the name was picked for this very trip."""
        self._set_driver(name, carried=not keyed)

    def _set_driver(self, name: str | None, carried: bool) -> None:
        self._carried = carried
        if not self.open:
            self._next_driver = name
        elif name != self.open.trip.driver:
            self.open.trip = replace(self.open.trip, driver=name)

    def step(self, second: Columns, car: CarFacts, monotonic_s: float) -> dict[str, float] | None:
        """This second's values, or None between trips."""
        self._cut, cut = cuts.step(self._cut, second)
        if not cut["trip_s"]:
            self.finish()
            return None
        if self.open is None:
            self._votes, self._by_signals = [0, 0], None
            trip = Trip(self._new_id(), "live", "", Setup(), monotonic_s=monotonic_s, driver=self._next_driver)
            self.open, self._next_driver = OpenTrip(trip), None
        self.open.rows.append(to_matrix(second))
        self._gather_evidence(self.open.rows, metered=bool(known(second["battery_a"])))
        values = self.bundles.run(partial(self._derive, self.open, second, car))
        self._km = values["trip_km"]
        if vote := values["diesel_vote"]:
            self._votes[vote < 0] += 1
            self._by_signals = fuel_type.verdict(*self._votes) or self._by_signals
        return values

    def finish(self) -> None:
        current, self.open = self.open, None
        if current is None:
            return
        current.ended, self._facts = True, ()
        readings = from_matrix(np.array(current.rows))
        if closed := self.bundles.run(partial(journal.as_if_closed, current.trip, readings, roads=self.roads)):
            trip, values = closed
            profile = seeded(self._profiles.get(trip.vehicle_id, Profile()), self.bundles.models)
            self._profiles[trip.vehicle_id] = learn(profile, values, trip.setup.vehicle)
            if values["trip_km"][-1] >= MOVED_KM:
                self.trips.append(trip)

    def _gather_evidence(self, rows: list[Array], metered: bool) -> None:
        """With a battery, the first stretch is read every second, so that an electric car is known at once."""
        if len(rows) == 1:
            self._evidence = PowertrainEvidence()
        if len(rows) % STRETCH_S == 0 or (metered and len(rows) < STRETCH_S):
            before = self._evidence if len(rows) > STRETCH_S else PowertrainEvidence()
            self._evidence = before + powertrain.evidence_of(from_matrix(np.array(rows[-STRETCH_S:])))

    def _derive(self, current: OpenTrip, second: Columns, car: CarFacts, models: Models) -> dict[str, float]:
        step = partial(pipeline.step, for_screen=True)
        # All that `_with_latest_facts` reads and that can change during a trip.
        facts = current.trip, car, models, self.bundles.moved, self._by_signals, self._evidence, self.calibrations
        if facts != self._facts:
            trip = self._with_latest_facts(current.trip, car, models)
            if trip != current.trip or len(current.rows) == 1 or models is not self._derived_by:
                # A new VIN, fuel type or bundle applies to the whole trip, so it is derived again from its start.
                current.trip, self._state, self._derived_by = trip, pipeline.start(trip.setup), models
                if earlier := current.rows[:-1]:
                    self._state = step(self._state, from_matrix(np.array(earlier)), trip.setup, models, self.roads)[0]
            self._facts = facts
        self._state, values = step(self._state, second, current.trip.setup, models, self.roads)
        return as_floats(values)

    def _with_latest_facts(self, trip: Trip, car: CarFacts, models: Models) -> Trip:
        vehicle_id = car.vin or trip.vehicle_id
        profile, manifest = seeded(self._profiles.get(vehicle_id, Profile()), models), models.manifest
        settings = Specs() if self.bundles.moved else self._settings
        # What the ECU said holds while the adapter reconnects and has yet to read it again.
        before = trip.setup.vehicle
        said = before.powertrain if before.powertrain_basis == "ecu" else profile.powertrain
        vehicle = resolve_vehicle(
            settings,
            bundle=manifest.specs,
            ecu=car.fuel or (before.fuel if before.fuel_basis == "ecu" else None),
            signals=self._by_signals,
            remembered=profile.fuel,
            ecu_powertrain=car.powertrain or said,
            signals_powertrain=powertrain.verdict(profile.powertrain_evidence + self._evidence),
        )
        calibration = manifest.calibration | self.calibrations.get(vehicle_id, {})
        ignored = self._signs_ignored_by(trip.driver)
        coached = self._reaches_driver and not self.silent
        setup = Setup(
            vehicle, profile.gear_evidence, calibration, silent=self.silent, signs_ignored=ignored, coached=coached
        )
        return replace(trip, vehicle_id=vehicle_id, setup=setup)

    def _signs_ignored_by(self, driver: str | None) -> int:
        """Only live trips count, as the driver of a log never saw a sign."""
        last = next((trip.summary for trip in reversed(self.trips) if trip.driver == driver), None)
        return last.signs_ignored if last else 0
