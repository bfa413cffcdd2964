"""From the pipeline's values to what the screen shows."""

from collections import deque
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from math import isnan

from edge.cab.display.night import is_night
from edge.coach.cues import CUES
from edge.core.settings import NightMode
from edge.core.trip import Trip
from edge.core.vehicle import Vehicle
from edge.inference.runtime import Models
from edge.roads.outlook import REASONS
from edge.signals.fuel import MAP
from edge.trips import debrief
from edge.trips.debrief import Terms, parked
from edge.trips.summary import is_estimate, total_battery_kwh, total_fuel_l
from edge.trips.views import Driving, Parked

# An unsmoothed figure changes faster than a glance can read it.
SMOOTH_S = 3
# A sensor that is quiet for less than this is between two readings, and needs no sign.
LOST_AFTER_S = 3


class Dashboard:
    def __init__(self, night: NightMode, terms: Terms = Terms(), zone: tzinfo | None = None) -> None:  # noqa: B008
        self._night, self._terms, self._zone = night, terms, zone
        self._cached_summary: tuple[object, Parked] | None = None
        self._recent: deque[tuple[float, float]] = deque(maxlen=SMOOTH_S)
        self._on_battery = False
        self._place: tuple[float, float] | None = None

    def night(self, values: Mapping[str, float], utc_s: float | None) -> bool:
        """Without a time that can be trusted, it is day: a dim screen cannot be read in the sun."""
        if not isnan(values["lat"]):
            self._place = values["lat"], values["lon"]
        if self._night == "auto" and utc_s is not None:
            return is_night(utc_s, self._place, self._zone)
        return self._night == "on"

    def driving(self, values: Mapping[str, float], vehicle: Vehicle, seconds: int) -> Driving:
        drivetrain = vehicle.drivetrain
        engine_off = self._on_battery if isnan(values["rpm"]) else values["rpm"] == 0
        metered = drivetrain.plugs_in and not isnan(values["battery_kw"])
        on_battery = not drivetrain.burns_fuel or (metered and engine_off)
        speed, rate = values["speed_kmh"], values["battery_kw" if on_battery else "fuel_lph"]
        if isnan(speed + rate) or on_battery != self._on_battery:
            self._recent.clear()
        self._on_battery = on_battery
        if not isnan(speed + rate):
            self._recent.append((speed, rate))
        speeds, rates = [kmh for kmh, _ in self._recent], [lph for _, lph in self._recent]
        km, burnt = values["trip_km"], values["trip_fuel_l"]
        lift = REASONS[int(values["lift_reason"])] if values["lift"] > 0 else None
        return Driving(
            speed_kmh=None if isnan(speed) else speed,
            recent=(sum(speeds) / len(speeds), sum(rates) / len(rates)) if speeds else None,
            # Manifold pressure gives air flow only through an assumed efficiency.
            estimate=values["fuel_source"] >= MAP and values["rpm"] != 0,
            trip_km=km,
            trip_l=total_fuel_l(burnt, km, values["trip_fuelled_km"], vehicle),
            trip_estimate=is_estimate(burnt, values["trip_estimated_l"]),
            trip_s=seconds,
            petrol_assumed=vehicle.petrol_assumed and not (values["ethanol_pct"] > 0 or on_battery),
            gear=None if isnan(values["gear"]) else int(values["gear"]),
            shift=0 if lift else int(values["shift"]),
            cue=None if lift or isnan(values["cue"]) else CUES[int(values["cue"])].words,
            grade=None if isnan(values["grade"]) else round(values["grade"]),
            powertrain=vehicle.powertrain,
            on_battery=on_battery,
            trip_kwh=total_battery_kwh(values["trip_battery_kwh"], km, values["trip_metered_km"], vehicle),
            battery_pct=None if isnan(values["battery_pct"]) else values["battery_pct"],
            lift=lift,
            limit_kmh=None if isnan(values["limit_kmh"]) else values["limit_kmh"],
        )

    def last_trip(self, trips: Sequence[Trip], shared: bool, price: float | None, models: Models) -> Parked:
        """The newest trip's summary, worked out once."""
        trip, key = trips[-1], (trips[-1].id, price, models.id)
        if self._cached_summary is None or self._cached_summary[0] != key:
            terms = self._terms._replace(price=self._terms.price or price)
            notes = debrief.lines(trip, debrief.trends(trips, shared)[-1], terms)
            self._cached_summary = key, parked(trip, "", terms, notes + debrief.fleet_lines(trips, models))
        return self._cached_summary[1]


def lost_signs(obd_quiet_s: float, gps_quiet_s: float, car_off: bool = False) -> tuple[str, ...]:
    quiet = {"CAR OFF" if car_off else "NO OBD": obd_quiet_s, "NO GPS": gps_quiet_s}
    return tuple(sign for sign, seconds in quiet.items() if seconds >= LOST_AFTER_S)
