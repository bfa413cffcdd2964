"""Ann Arbor's later trips through the cab's pipeline, each with the road memory of earlier trips alone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from edge.core.readings import Columns, length
from edge.core.trip import Setup
from edge.inference.runtime import load_models
from edge.logs.log import Drive
from edge.roads.known import KnownRoads
from edge.roads.layers import Carried
from edge.roads.memory import EMPTY, OWN_PASSES, Memory, merged, pack
from edge.roads.passes import passes_of
from edge.sync.privacy import NEIGHBOURS, doors_of_log, shareable
from edge.sync.trip_ends import ends_of
from edge.trips.pipeline import whole_trip
from trainer.archive.passes import Listed as ListedTrip
from trainer.roads.pool_layers import Pool, extended
from trainer.training.ann_arbor import FOLDER, Listed, read_vehicle, vehicles_in

# The fleet's memory is pooled on this day, and stays as it is for the five months that follow.
LATER_FROM = datetime(2018, 6, 15, tzinfo=UTC).timestamp()


class Case(NamedTuple):
    """Which memory a vehicle has."""

    own_from: float | None
    """Its unit has learnt from its trips since this time. None for a unit that learns nothing."""
    pooled: slice | None
    """The vehicles, by their place in the list, whose earlier trips are in its bundle."""


BOTH = Case(0, slice(None))
TUNED_ON, HELD_OUT = slice(0, None, 2), slice(1, None, 2)


def later_trips(
    drives: Path, case: Case = BOTH, tried: slice = HELD_OUT, every: int = 1
) -> Iterator[tuple[Listed, Columns]]:
    folder, models = drives.parent / FOLDER, load_models()
    fleet = _fleet_memory(folder, (case.pooled.start, case.pooled.stop, case.pooled.step)) if case.pooled else EMPTY
    for vehicle in vehicles_in(folder)[tried]:
        own, setup = EMPTY, Setup(vehicle.as_stated())
        for number, drive in enumerate(_drives_of(vehicle)):
            if drive.start >= LATER_FROM and number % every == 0:
                yield vehicle, whole_trip(drive.readings, setup, models, KnownRoads(own, fleet))
            if case.own_from is not None and drive.start >= case.own_from:
                own = merged([own, passes_of(drive.readings)], OWN_PASSES)


@cache
def _drives_of(vehicle: Listed) -> list[Drive]:
    return read_vehicle(vehicle)


@cache
def _fleet_memory(folder: Path, pooled: tuple[int | None, ...]) -> Memory:
    """As the trainer pools it and a unit unpacks it."""
    passes = dict(one for vehicle in vehicles_in(folder)[slice(*pooled)] for one in _shared_passes(vehicle))
    pool = extended(Pool("fleet", {}), sorted(passes, key=lambda trip: trip.end), passes.__getitem__)
    return Carried(pool.files, "fleet").before(LATER_FROM)[0]


@cache
def _shared_passes(vehicle: Listed) -> list[tuple[ListedTrip, bytes]]:
    earlier = [drive for drive in _drives_of(vehicle) if drive.start + length(drive.readings) <= LATER_FROM]
    doors, found = [doors_of_log(ends_of(drive.readings)) for drive in earlier], []
    for at, drive in enumerate(earlier):
        private = [place for places in doors[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS + 1] for place in places]
        trip = ListedTrip(at, int(vehicle.id), None, drive.start + length(drive.readings))
        found.append((trip, pack(passes_of(shareable(drive.readings, "trimmed", private)))))
    return found
