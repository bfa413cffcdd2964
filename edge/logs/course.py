"""Course and speed from positions alone."""

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array
from edge.signals.history import steps
from edge.signals.track import moves_m

TRACK_SPEED = "track_speed_kmh"
# Each fix is compared with those at least this long before and after it.
REACH_S = 1.5
# A receiver that corrects itself leaps further than this from the speed around it. No vehicle does.
LEAP_MS_PER_S = 4.0


def running_median(values: Array, odd_width: int) -> Array:
    """The median of each whole window along the last axis."""
    count = values.shape[-1] - odd_width + 1
    lanes = [values[..., lag : lag + count] for lag in range(odd_width)]
    # Sorting whole lanes against each other is ten times as fast as sorting each window.
    for last in range(odd_width - 1, odd_width // 2 - 1, -1):
        for n in range(last):
            lanes[n : n + 2] = np.minimum(lanes[n], lanes[n + 1]), np.maximum(lanes[n], lanes[n + 1])
    return lanes[odd_width // 2]


def percentile(values: Array, percent: float) -> float:
    """`np.percentile` to the last bit, which takes five times as long on a trip's few hundred values."""
    low, share = divmod((len(values) - 1) * (percent / 100), 1)
    ordered = np.sort(values)
    below, above = float(ordered[int(low)]), float(ordered[int(low) + (share > 0)])
    return below + (above - below) * share if share < 0.5 else above - (above - below) * (1 - share)


def course_and_speed(times: Array, lat: Array, lon: Array) -> tuple[Array, Array]:
    course, speed = np.full((2, len(times)), np.nan)
    rows = np.flatnonzero(~np.isnan(lat))
    rows = rows[steps(times[rows], -np.inf) > 0]
    if len(rows) < 3:
        return course, speed
    at, gaps = times[rows], np.diff(times[rows])
    velocity = np.array(moves_m(lat[rows], lon[rows])) / gaps
    around = running_median(velocity.take(np.arange(-2, len(gaps) + 2), axis=1, mode="clip"), 5)
    leaps = np.abs(velocity - around) > LEAP_MS_PER_S * np.maximum(gaps, 1)
    place = np.hstack((np.zeros((2, 1)), (np.where(leaps, around, velocity) * gaps).cumsum(axis=1)))

    here = np.arange(len(at))
    before = np.maximum(np.searchsorted(at, at - REACH_S, side="right") - 1, 0)
    after = np.minimum(np.searchsorted(at, at + REACH_S), len(at) - 1)
    # At the edge of a hole in the track, only the near side tells of this moment.
    back, ahead = at - at[before], at[after] - at
    before = np.where(back > 4 * np.maximum(ahead, np.median(ahead)), here, before)
    after = np.where(ahead > 4 * np.maximum(back, np.median(back)), here, after)
    span = np.where(after > before, at[after] - at[before], np.nan)
    earlier, later = place.take(before, axis=1), place.take(after, axis=1)
    metres = np.hypot(*(place - earlier)) + np.hypot(*(later - place))
    speed[rows] = metres / span * KMH_PER_MS
    north, east = later - earlier
    course[rows] = np.where(
        np.hypot(north, east) > np.maximum(2 * span, 5), np.degrees(np.arctan2(east, north)) % 360, np.nan
    )
    return course, speed
