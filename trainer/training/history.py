"""A vehicle's driving, derived as the cab derives it, ready for fitting."""

import logging
import os
from collections.abc import Container, Iterable, Iterator
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.core.errors import StoreError
from edge.core.readings import Array, Columns, length
from edge.core.trip import Setup
from edge.core.vehicle import PowertrainEvidence, Specs, Vehicle, resolve_vehicle
from edge.roads.limit_map import LimitMap
from edge.signals import derive, fuel_type, gear, powertrain
from edge.signals.gear_table import in_hindsight
from edge.trips import pipeline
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
    whole: dict[int, Columns]
    """All signals of some of the drives, by their place in the list."""


class Samples:
    """One vehicle's files. It needs no catalogue, so that another process or machine can read them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.lost: dict[str, str] = {}

    def of(self, trip: TripRow) -> Columns:
        return read_samples(self._folder / f"{trip.id}.parquet")

    def all_there(self, trips: Iterable[TripRow]) -> bool:
        try:
            names = set(os.listdir(self._folder))  # noqa: PTH208 - a Path for each file costs ten times as much
        except OSError:
            names = set()
        return all(f"{trip.id}.parquet" in names for trip in trips)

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


def derive_history(
    vehicle: Vehicle, drives: list[tuple[int, Columns]], kept: Container[int] = (), limits: LimitMap | None = None
) -> History:
    """Derives the signals of these drives. Each is a trip's start and readings, and the oldest comes first.

    The drives at the `kept` places in the list are also given whole, with these speed limits, ready for grading.
    """
    lengths = [length(readings) for _, readings in drives]
    no_gears = pipeline.start(Setup(vehicle, studied=True))

    def signals(at: int) -> Columns:
        return pipeline.signals_step(no_gears, drives[at][1], vehicle, limits if at in kept else None)[1]

    # The gears are learnt from the newest drives' signals. No other signal rests on them, so they are added last.
    count = 1 + int((np.cumsum(lengths[::-1]) < GEAR_MEMORY_S).sum())
    recent = {at: signals(at) for at in range(len(drives))[-count:]}
    evidence = in_hindsight(map(gear.evidence_of, recent.values()))
    gears, table, whole = gear.start(evidence, learning=False), np.empty((len(COLUMNS), sum(lengths)), np.float32), {}
    for at, part in enumerate(np.split(table, np.cumsum(lengths[:-1], dtype=int), axis=1)):
        values = recent.pop(at, None) or signals(at)
        values |= gear.step(gears, values, vehicle)[1]
        part[:] = [values[name] for name in COLUMNS]
        if at in kept:
            whole[at] = values
    trip = np.repeat([float(began) for began, _ in drives], lengths)
    time = trip + np.concatenate([np.arange(count) for count in lengths])
    return History(vehicle, evidence, dict(zip(COLUMNS, table, strict=True)) | {"time": time, "trip": trip}, whole)
