"""Learning the passes of new trips, without their ends, and pooling them."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from edge.core.errors import ErasedError
from edge.core.readings import Columns
from edge.roads.memory import pack
from edge.roads.passes import has_positions, passes_of
from edge.sync.privacy import NEIGHBOURS, doors_of_log, trimmed
from edge.sync.trip_ends import End, ends_of
from trainer.archive import passes
from trainer.archive.catalogue import Catalogue
from trainer.archive.trips import TripRow, trips_of
from trainer.roads import pool
from trainer.roads.pool import RoadsReport
from trainer.roads.pool_layers import Map
from trainer.training.history import Samples, samples_of

TRIPS_PER_JOB = 200
# Below this, starting processes costs more than they save.
PARALLEL_FROM_TRIPS = 500


class _Lessons(NamedTuple):
    vehicle_key: int
    samples: Samples
    trips: list[TripRow]
    """In time order. With each wanted one come its neighbours, whose ends are left out of it too."""
    wanted: list[int]


def train_roads(catalogue: Catalogue, in_order: Callable[..., Iterator[Any]] | None = None) -> RoadsReport:
    """`in_order` is that of the workers. Without it, this process does all the work."""
    with catalogue.transaction(write=False):
        unlearnt = passes.unlearnt(catalogue)
    many = sum(map(len, unlearnt.values())) >= PARALLEL_FROM_TRIPS
    each: Map = partial(in_order, many=many) if in_order else map
    for key, packed in each(_learn, _lessons(catalogue, unlearnt)):
        with catalogue.transaction():
            passes.save_passes(catalogue, key, packed)
    return pool.renew(catalogue, each)


def _lessons(catalogue: Catalogue, unlearnt: dict[int, set[str]]) -> Iterator[_Lessons]:
    for key, trip_ids in sorted(unlearnt.items()):
        try:
            with catalogue.transaction(write=False):
                vehicle = catalogue.vehicle_by_key(key)
                trips = trips_of(catalogue, vehicle)
        except ErasedError:
            continue
        places = [at for at, trip in enumerate(trips) if trip.id in trip_ids]
        for first in range(0, len(places), TRIPS_PER_JOB):
            wanted = places[first : first + TRIPS_PER_JOB]
            start = max(wanted[0] - NEIGHBOURS, 0)
            around = trips[start : wanted[-1] + NEIGHBOURS + 1]
            yield _Lessons(key, samples_of(catalogue, vehicle), around, [at - start for at in wanted])


def _learn(lessons: _Lessons) -> tuple[int, dict[str, bytes]]:
    """The packed passes by trip. One that cannot be read waits for the next training."""
    trips, packed = lessons.trips, {}

    @lru_cache(2 * NEIGHBOURS + 2)
    def read(at: int) -> Columns | None:
        return next((readings for _, readings in lessons.samples.readable([trips[at]])), None)

    @cache
    def ends(at: int) -> tuple[End, End] | None:
        return ends_of(readings) if (readings := read(at)) else None

    for at in lessons.wanted:
        if (readings := read(at)) is None:
            continue
        if has_positions(readings) and not trips[at].trimmed and (own := ends(at)):
            around = filter(None, map(ends, range(max(at - NEIGHBOURS, 0), min(at + NEIGHBOURS + 1, len(trips)))))
            readings = trimmed(readings, own, [place for other in around for place in doors_of_log(other)])
        packed[trips[at].id] = pack(passes_of(readings))
    return lessons.vehicle_key, packed
