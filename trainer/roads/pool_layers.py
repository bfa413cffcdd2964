"""Adding trips to a pool's layers, so that old layers keep their bytes and a unit fetches only the new ones.

Days are counted only when something was driven. So neither a pause nor a wrong date makes a fleet forget its roads.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edge.core.measures import DAY_S
from edge.roads.layers import REMEMBERED_PASSES, Layer, Whose, layers_among
from edge.roads.memory import EMPTY, Memory, merged, pack, unpack
from edge.roads.running import MAX_MERGED
from trainer.archive.passes import Listed
from trainer.roads import pool_gate
from trainer.roads.pool_gate import Driven, Withheld

# In days. Once a span of this grid is over, its layers become one.
SPANS = (32, 8, 1)
KEPT_DAYS = 512
# Beyond these, a layer keeps its most driven stretches, and a pool its newest layers.
MAX_IN_LAYER, MAX_IN_POOL = 250_000, MAX_MERGED
TRIPS_AT_ONCE = 1000

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""`map`, or one that shares the work among processes."""


class Pool(NamedTuple):
    whose: Whose
    files: dict[str, bytes]
    withheld: Withheld = Withheld()
    days: int = 0
    until: int = 0
    spoilt: tuple[tuple[int, str], ...] = ()
    """The number of each of the last added trips whose passes could not be read, and why."""


def extended(pool: Pool, trips: list[Listed], read: Callable[[Listed], bytes], each: Map = map) -> Pool:
    """The pool with these trips, given in the order of their ends. One that comes late counts for the newest day."""
    days, until, day_of, until_then = pool.days, pool.until, [], []
    for trip in trips:
        if not days or _midnight_after(trip.end) > _midnight_after(until):
            days += 1
        until = max(until, trip.end)
        day_of.append(days - 1)
        until_then.append(until)

    earlier, added = defaultdict(list), defaultdict(list)
    for layer in layers_among(pool.files, pool.whose):
        earlier[_span_of(layer.first_day, days).start].append(layer)
    span_of_day = {day: _span_of(day, days).start for day in set(day_of)}
    for at, day in enumerate(day_of):
        added[span_of_day[day]].append(at)
    kept = [first for first in sorted({*earlier, *added}) if _span_of(first, days).stop > days - KEPT_DAYS]
    batches = (batch for first_day in kept for batch in _batches(added[first_day]))
    packed = ([(trips[at], day_of[at], read(trips[at])) for at in batch] for batch in batches)
    gathered = each(partial(_gathered, pool.whose), packed)

    files, withheld, remembered, spoilt = {}, pool.withheld, REMEMBERED_PASSES[pool.whose], []
    for first_day in kept:
        contents = [pool.files[str(layer)] for layer in earlier[first_day]]
        if len(contents) > 1 or added[first_day]:
            passes = merged(list(map(unpack, contents)), remembered)
            for _, (fresh, unread) in zip(_batches(added[first_day]), gathered, strict=False):
                spoilt += unread
                if pool.whose == "fleet":
                    withheld, fresh = pool_gate.admit(withheld, fresh)
                    withheld = pool_gate.since(withheld, days - KEPT_DAYS)
                passes = _most_driven(merged([passes, fresh], remembered), 2 * MAX_IN_LAYER)
            contents = [pack(_most_driven(passes, MAX_IN_LAYER))] if len(passes.keys) else []
        if contents:
            ends = [layer.usable_from for layer in earlier[first_day]] + [until_then[at] for at in added[first_day]]
            # The hour would tell when somebody drove. But whoever starts after the last trip gets every layer.
            files[str(Layer(pool.whose, first_day, min(_midnight_after(max(ends)), until)))] = contents[0]
    return Pool(pool.whose, files, withheld, days, until, tuple(spoilt))


def _gathered(whose: Whose, batch: list[tuple[Listed, int, bytes]]) -> tuple[Memory | Withheld, list[tuple[int, str]]]:
    """Trips, each with its day and its packed passes, as one. Also gives those that are spoilt."""
    driven, spoilt = [], []
    for trip, day, content in batch:
        try:
            driven.append(Driven(unpack(content), trip.vehicle, trip.driver, day))
        except ValueError as error:
            spoilt.append((trip.number, str(error)))
    if whose == "fleet":
        return pool_gate.gathered(driven), spoilt
    return merged([trip.passes for trip in driven], REMEMBERED_PASSES[whose]), spoilt


def within_budget(pool: Pool) -> tuple[Pool, int]:
    """The pool without the oldest layers that are too many, and the number of different stretches in the rest."""
    files, keys, total = {}, EMPTY.keys, 0
    for layer in reversed(layers_among(pool.files, pool.whose)):
        more = unpack(pool.files[str(layer)]).keys
        if (total := total + len(more)) > MAX_IN_POOL:
            break
        files[str(layer)], keys = pool.files[str(layer)], np.concatenate((keys, more))
    return pool._replace(files=files), len(np.unique(keys))


def _span_of(day: int, days: int) -> range:
    """The days that share a layer with this one. The newest day is not over, and has its own."""
    spans = (range(day - day % span, day - day % span + span) for span in SPANS)
    return next((span for span in spans if span.stop < days), range(day, day + 1))


def _midnight_after(moment: int) -> int:
    return moment + -moment % DAY_S


def _batches(trips: list[int]) -> Iterator[list[int]]:
    return (trips[first : first + TRIPS_AT_ONCE] for first in range(0, len(trips), TRIPS_AT_ONCE))


def _most_driven(passes: Memory, count: int) -> Memory:
    if len(passes.keys) <= count:
        return passes
    kept = np.zeros(len(passes.keys), bool)
    kept[np.argsort(passes.passes, kind="stable")[-count:]] = True
    return passes.only(kept)
