"""The distance covered while no speed was known."""

from typing import NamedTuple

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns, Mask
from edge.core.series import anywhere, full_like, known, maximum, minimum, missing, newest, or_else, pick, spread, where
from edge.signals.history import Held, Last, hold, running_sum

# Across a longer gap, the speeds at its ends say too little about the distance.
MAX_BRIDGE_S = 60
# Across a gap shorter than this, the speeds are more accurate than two positions.
MIN_CHECKED_S = 5
# A jump in position makes the track too long, so positions add distance only across a gap longer than this.
MIN_LENGTHENED_S = 10
# How much longer than the straight line a stretch of road is taken to be, at most, and the error of two fixes.
DETOUR, FIX_ERROR_M = 1.2, 10.0
MAX_FIX_AGE_S = 10
MAX_MEAN_MS = 60.0


class GapState(NamedTuple):
    track_m: float = 0.0
    track_at_speed: Last = Last()
    """How far along the track the newest speed was read. Infinite if there was no fix then."""


def too_far(metres: Array, straight_m: Array) -> Mask:
    """Whether a distance is more than the positions at its ends allow."""
    return metres > DETOUR * straight_m + FIX_ERROR_M


def step(state: GapState, values: Columns, speed_kmh: Array, held: Held, hold_s: int) -> tuple[GapState, Array]:
    """The metres to add at the end of each gap. Negative if holding the last speed for `hold_s` counted too many."""
    track_m = running_sum(state.track_m, or_else(values["fix_move_m"], 0.0))
    before, after = held.before / KMH_PER_MS, speed_kmh / KMH_PER_MS
    fix_age_s = where(missing(values["lat"]), minimum(values["fix_gap_s"], 1e6), 0.0)
    along = track_m + fix_age_s * after + where(fix_age_s <= MAX_FIX_AGE_S, 0.0, np.inf)
    last_along, earlier = hold(state.track_at_speed, along)
    state = GapState(newest(track_m), last_along)
    if not anywhere(ends := (held.age_before_s > hold_s) & known(before + after)):
        return state, full_like(track_m, 0)

    before, after, gap_s = pick(ends, before), pick(ends, after), pick(ends, held.age_before_s) + 1
    start, end = (where(np.isinf(metres), np.nan, metres) for metres in (pick(ends, earlier.before), pick(ends, along)))
    straight = where((gap_s >= MIN_CHECKED_S) & (end - start < MAX_MEAN_MS * gap_s), end - start, np.nan)
    # The seconds at the gap's two ends lie half within it.
    counted = (hold_s + 0.5) * before + 0.5 * after
    unseen_s, mean = gap_s - 1 - hold_s, (before + after) / 2
    by_speed, by_position = unseen_s * mean, maximum(straight, 0) - counted
    contradicted = too_far(counted + by_speed, straight) | ((gap_s > MIN_LENGTHENED_S) & (by_position > by_speed))
    added = or_else(where(contradicted | (unseen_s > MAX_BRIDGE_S), by_position, by_speed), 0.0)
    return state, spread(ends, added, 0.0)
