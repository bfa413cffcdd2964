"""The calendar as periods, and which coached trips have something to be compared with in theirs."""

from itertools import pairwise

import numpy as np

from edge.core.measures import DAY_S
from edge.core.readings import Array, Mask
from trainer.savings.trips import Index, Trips, numbered

# The vehicles of one stage take some days to make their first coached trips.
SHORTEST_S, LONGEST_S = 6 * DAY_S, 28 * DAY_S
# With one, its own ups and downs could not be told from the season's.
MIN_VEHICLES = 2


def stage_starts(trips: Trips, coached: Mask) -> Array:
    """When coaching began for some vehicle. Starts that follow one closely count with it."""
    order = np.lexsort((trips.start, trips.vehicle))
    began = coached[order][1:] & ~coached[order][:-1] & (np.diff(trips.vehicle[order]) == 0)
    starts: list[float] = []
    for moment in np.sort(trips.start[order][1:][began]).tolist():
        if not starts or moment - starts[-1] >= SHORTEST_S:
            starts.append(moment)
    return np.array(starts)


def periods_of(start: Array, stages: Array) -> Index:
    """Numbers each trip's period. One begins with each stage, so that no change then can pass for a saving."""
    spans = pairwise(sorted({start.min(), *stages.tolist(), start.max() + 1}))
    edges = [np.linspace(begin, end, int(np.ceil((end - begin) / LONGEST_S)), endpoint=False) for begin, end in spans]
    return numbered(np.searchsorted(np.concatenate(edges), start, side="right"))


def comparable(trips: Trips, coached: Mask, period: Index) -> Mask:
    """The coached trips whose series was uncoached before, while other vehicles were uncoached both then and now."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    series = numbered(trips.series)
    uncoached = np.zeros((series.max() + 1, period.max() + 1), bool)
    uncoached[series[~coached], period[~coached]] = True
    last_uncoached = np.maximum.accumulate(np.where(uncoached, np.arange(uncoached.shape[1]), -1), axis=1)
    then = last_uncoached[series, period]
    # For each two periods, how many series were uncoached in the first or before it, and again in the second.
    bridging = np.logical_or.accumulate(uncoached, axis=1).T.astype(float) @ uncoached
    others = bridging[then, period] - uncoached[series, period]
    rows, columns = np.nonzero(uncoached)
    links = coo_array((np.ones(len(rows)), (rows, len(uncoached) + columns)), shape=(sum(uncoached.shape),) * 2)
    part = connected_components(links, directed=False)[1]
    linked = part[series] == part[len(uncoached) + period]
    return np.asarray(coached & (then >= 0) & (others >= MIN_VEHICLES) & linked)
