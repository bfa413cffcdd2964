"""A vehicle's driving, derived as the cab derives it, ready for fitting."""

import logging
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.core.errors import StoreError
from edge.core.readings import Array, Columns, join
from edge.core.vehicle import PowertrainEvidence, Specs, Vehicle, resolve_vehicle
from edge.signals import derive, fuel_type, gear, powertrain
from edge.signals.gear_table import in_hindsight
from edge.trips.summary import GEAR_MEMORY_S
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.receipts import want_again
from trainer.archive.samples import read_samples
from trainer.archive.trips import TripRow, save_evidence, trips_of
from trainer.fuel.inputs import COLUMNS

log = logging.getLogger(__name__)


class History(NamedTuple):
    vehicle: Vehicle
    gear_evidence: Array
    rows: Columns
    """Each second in time order, in 32 bits as the models take it, with its `time` and its `trip`'s start."""


class Samples:
    """One vehicle's files. It needs no catalogue, so that another process or machine can read them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.lost: dict[str, str] = {}

    def of(self, trip: TripRow) -> Columns:
        return read_samples(self._folder / f"{trip.id}.parquet")

    def all_there(self, trips: Iterable[TripRow]) -> bool:
        return {trip.id for trip in trips} <= {path.stem for path in self._folder.glob("*.parquet")}

    def readable(self, trips: Iterable[TripRow]) -> Iterator[tuple[TripRow, Columns]]:
        for trip in trips:
            try:
                yield trip, self.of(trip)
            except StoreError as error:
                self.lost[trip.id] = str(error)


def samples_of(catalogue: Catalogue, row: VehicleRow) -> Samples:
    return Samples(catalogue.samples_path(row, "any").parent.resolve())


def trips_with_evidence(catalogue: Catalogue, row: VehicleRow) -> list[TripRow]:
    """The vehicle's trips. Those that 0.1.0 stored are first read, once, for their powertrain and fuel."""
    with catalogue.transaction(write=False):
        trips = trips_of(catalogue, row)
    unread = samples_of(catalogue, row).readable(trip for trip in trips if trip.evidence is None)
    if found := {trip.id: _with_evidence(trip, readings) for trip, readings in unread}:
        with catalogue.transaction():
            save_evidence(catalogue, row, found.values())
    return [found.get(trip.id, trip) for trip in trips]


def _with_evidence(trip: TripRow, readings: Columns) -> TripRow:
    diesel, petrol = fuel_type.tally(derive.movement(readings)[2]["diesel_vote"])
    return trip._replace(evidence=powertrain.evidence_of(readings), diesel_votes=diesel, petrol_votes=petrol)


def note_lost(catalogue: Catalogue, row: VehicleRow, lost: dict[str, str]) -> None:
    for trip_id, why in lost.items():
        log.warning("%s", why)
        want_again(catalogue, row, trip_id)


def newest(trips: list[TripRow], hours: float) -> list[TripRow]:
    seconds = np.cumsum([trip.duration_s for trip in reversed(trips)])
    return trips[-1 - int((seconds < 3600 * hours).sum()) :]


def vehicle_of(row: VehicleRow, trips: list[TripRow]) -> Vehicle:
    stated = reduce(Specs.updated, (specs for specs, _ in groupby(trip.specs for trip in trips)), row.listed)
    votes = sum(trip.diesel_votes for trip in trips), sum(trip.petrol_votes for trip in trips)
    evidence = sum((trip.evidence for trip in trips if trip.evidence), PowertrainEvidence())
    seen = powertrain.verdict(evidence)
    return resolve_vehicle(row.specs, log=stated, signals=fuel_type.verdict(*votes), signals_powertrain=seen)


def study_gears(drives: Iterable[Columns]) -> Array:
    return in_hindsight(gear.evidence_of(derive.movement(readings)[2]) for readings in drives)


def derive_history(vehicle: Vehicle, drives: list[tuple[int, Columns]]) -> History:
    """Derives the signals of these drives. Each is a trip's start and readings, and the oldest comes first."""
    seconds = np.cumsum([len(readings["rpm"]) for _, readings in reversed(drives)])
    evidence = study_gears(readings for _, readings in drives[-1 - int((seconds < GEAR_MEMORY_S).sum()) :])
    start = derive.SignalState(gear.start(evidence, learning=False))
    parts = []
    for began, readings in drives:
        values = derive.step(start, readings, vehicle)[1]
        time = began + np.arange(len(values["rpm"]), dtype=float)
        parts.append(
            {name: values[name].astype(np.float32) for name in COLUMNS} | {"time": time, "trip": 0 * time + began}
        )
    return History(vehicle, evidence, join(parts))
