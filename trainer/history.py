"""A vehicle's driving, derived as the cab derives it, ready for fitting."""

import logging
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from edge.errors import StoreError
from edge.readings import Array, Columns, join
from edge.signals import derive, fuel_type, gear
from edge.signals.gear_table import EVIDENCE_SIZE
from edge.trip import GEAR_MEMORY_S
from edge.vehicle import Specs, Vehicle, resolve_vehicle
from trainer.archive.catalogue import Catalogue, TripRow, VehicleRow
from trainer.archive.samples import read_samples
from trainer.fuel.inputs import COLUMNS

log = logging.getLogger(__name__)

# Older driving says less about the vehicle as it is now, and this bounds time and memory.
MAX_HOURS = 120


class History(NamedTuple):
    vehicle: Vehicle
    gear_evidence: Array
    rows: Columns
    """Each second in time order, in 32 bits as the models take it, with its `time` and its `trip`'s start."""


def load_history(catalogue: Catalogue, row: VehicleRow) -> History | None:
    with catalogue.transaction(write=False):
        trips = catalogue.trips(row)
    drives = [(trip.start, readings) for trip, readings in readable(catalogue, row, newest(trips, MAX_HOURS))]
    return derive_history(vehicle_of(row, trips), drives) if drives else None


def newest(trips: list[TripRow], hours: float) -> list[TripRow]:
    seconds = np.cumsum([trip.duration_s for trip in reversed(trips)])
    return trips[-1 - int((seconds < 3600 * hours).sum()) :]


def vehicle_of(row: VehicleRow, trips: list[TripRow]) -> Vehicle:
    stated = reduce(Specs.updated, (trip.specs for trip in trips), Specs())
    votes = sum(trip.diesel_votes for trip in trips), sum(trip.petrol_votes for trip in trips)
    return resolve_vehicle(row.specs, log=stated, signals=fuel_type.verdict(*votes))


def derive_history(vehicle: Vehicle, drives: list[tuple[int, Columns]]) -> History:
    """`drives` are each trip's start and readings, oldest first."""
    evidence: Array = np.zeros(EVIDENCE_SIZE)
    seconds = np.cumsum([len(readings["rpm"]) for _, readings in reversed(drives)])
    for _, readings in drives[-1 - int((seconds < GEAR_MEMORY_S).sum()) :]:
        evidence = gear.study(evidence, derive.movement(readings)[2])
    start = derive.SignalState(gear.start(evidence, learning=False))
    parts = []
    for began, readings in drives:
        values = derive.step(start, readings, vehicle)[1]
        time = began + np.arange(len(values["rpm"]), dtype=float)
        parts.append(
            {name: values[name].astype(np.float32) for name in COLUMNS} | {"time": time, "trip": 0 * time + began}
        )
    return History(vehicle, evidence, join(parts))


def readable(catalogue: Catalogue, row: VehicleRow, trips: Iterable[TripRow]) -> Iterator[tuple[TripRow, Columns]]:
    for trip in trips:
        try:
            yield trip, read_samples(catalogue.samples_path(row, trip.id))
        except StoreError as error:
            log.warning("%s", error)
            with catalogue.transaction():
                catalogue.want_again(row, trip.id)
