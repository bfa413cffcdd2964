"""What a unit knows of the roads when a trip starts: its earlier trips, and what its bundle carries."""

import math
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from edge.core.errors import StoreError
from edge.core.readings import Columns, length
from edge.core.trip import Trip
from edge.inference.runtime import Models
from edge.roads.known import NO_ROADS, KnownRoads
from edge.roads.memory import EMPTY, OWN_PASSES, Memory, merged
from edge.roads.passes import has_positions, passes_of
from edge.roads.running import RunningMerge
from edge.store import passes, private_trips
from edge.store.passes import Stored
from edge.store.store import FILE_NAME, Store

# Only the newest trips are merged, up to this many passes over a stretch. A road that they did not take is forgotten.
MAX_PASSES = 400_000
# Older ones are given up so many at a time, so that most trips only add to the running merge.
GIVEN_UP_TOGETHER = 40_000
# Reading a short trip takes as long as merging this many passes.
LEAST_PER_TRIP = 200


class Extent(msgspec.Struct, frozen=True):
    """How many stretches the next trip would know."""

    own_stretches: int
    fleet_stretches: int

    def __str__(self) -> str:
        if not self.own_stretches + self.fleet_stretches:
            return "road memory: none yet"
        return f"road memory: {self.own_stretches:,} own stretches, and {self.fleet_stretches:,} from the fleet"


class _Merges(NamedTuple):
    maybe_carried: RunningMerge[Stored]
    newer: RunningMerge[Stored]


_merges: WeakKeyDictionary[Store, _Merges] = WeakKeyDictionary()


def learn(store: Store, trip_id: str, readings: Columns) -> None:
    """Stores a closed trip's passes. Call it inside a writing transaction."""
    teaches = not private_trips.is_marked(store, trip_id)
    passes.save(store, trip_id, length(readings), passes_of(readings) if teaches else EMPTY)


def catch_up(store: Store, count: int) -> bool:
    """Learns up to `count` of the trips that another version stored, newest first. False if there was none."""
    with store.transaction(write=False):
        waiting = passes.unlearnt(store, count)
    if waiting:
        with store.transaction():
            for trip_id in waiting:
                # Another command may have erased it meanwhile.
                if length(readings := store.readings(trip_id)):
                    learn(store, trip_id, readings)
    return bool(waiting)


def known_to(store: Store, trip: Trip, readings: Columns, models: Models) -> KnownRoads:
    """What was known before this trip, and never the trip itself. Call it inside a transaction."""
    if not has_positions(readings):
        return NO_ROADS
    # An open trip has not been uploaded, so no layer holds it, whatever the unit's clock says.
    is_open = trip.origin == "live" and trip.summary is None
    return _known(store, passes.earlier_than(store, trip), models, math.inf if is_open else trip.start)


def known_now(store: Store | None, models: Models) -> KnownRoads:
    """What is known to the next live trip. Call it inside a transaction, or with no store for the bundle's alone."""
    if store is None:
        return KnownRoads(models.own_roads.before(math.inf)[0], models.fleet_roads.before(math.inf)[0])
    return _known(store, passes.earlier_than(store, None), models, math.inf)


def extent(folder: Path, models: Models) -> Extent:
    """It neither makes nor mends a database. Without a sound one, only the bundle's roads count."""
    known = known_now(None, models)
    if (folder / FILE_NAME).exists():
        with suppress(StoreError), Store(folder / FILE_NAME) as store, store.transaction(write=False):
            known = known_now(store, models)
    return Extent(len(known.own.keys), len(known.fleet.keys))


def _known(store: Store, earlier: list[Stored], models: Models, moment: float) -> KnownRoads:
    merges = _merges.setdefault(store, _Merges(RunningMerge(OWN_PASSES), RunningMerge(OWN_PASSES)))
    # The largest first, so that the room which merging it takes is used again for the others.
    fleet = models.fleet_roads.before(moment)[0]
    carried, carried_until = models.own_roads.before(moment)
    earlier, read = _remembered(earlier), partial(passes.content, store)
    maybe_carried = merges.maybe_carried.of([one for one in earlier if one.start < carried_until], read)
    newer = merges.newer.of([one for one in earlier if one.start >= carried_until], read)
    own = merged([_fuller(maybe_carried, carried), newer], OWN_PASSES)
    return KnownRoads(own, fleet)


def _remembered(earlier: list[Stored]) -> list[Stored]:
    before = [0, *accumulate(max(one.stretches, LEAST_PER_TRIP) for one in earlier)]
    given_up = math.ceil((before[-1] - MAX_PASSES) / GIVEN_UP_TOGETHER) * GIVEN_UP_TOGETHER
    return [one for one, so_far in zip(earlier, before, strict=False) if so_far >= given_up]


def _fuller(stored: Memory, carried: Memory) -> Memory:
    """Each stretch from the memory that has more passes of it. Adding them would count uploaded trips twice."""
    if not len(stored.keys) or not len(carried.keys):
        return stored if len(stored.keys) else carried
    _, here, there = np.intersect1d(stored.keys, carried.keys, assume_unique=True, return_indices=True)
    from_stored, from_carried = np.ones(len(stored.keys), bool), np.ones(len(carried.keys), bool)
    from_stored[here] = stored.passes[here] >= carried.passes[there]
    from_carried[there] = ~from_stored[here]
    return merged([stored.only(from_stored), carried.only(from_carried)], OWN_PASSES)
