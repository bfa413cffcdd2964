"""Course and speed from positions alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.readings import Array
from edge.signals.track import north_east_m
from edge.units import KMH_PER_MS

TRACK_SPEED = "track_speed_kmh"
# Each fix is compared with those at least this long before and after it.
REACH_S = 1.5
# A receiver that corrects itself leaps further than this from the speed around it. No vehicle does.
LEAP_MS_PER_S = 4.0


def course_and_speed(times: Array, lat: Array, lon: Array) -> tuple[Array, Array]:
    course, speed = np.full((2, len(times)), np.nan)
    rows = np.flatnonzero(~np.isnan(lat))
    rows = rows[np.diff(times[rows], prepend=-np.inf) > 0]
    if len(rows) < 3:
        return course, speed
    at, steps = times[rows], np.diff(times[rows])
    velocity = np.array(north_east_m(lat[rows[1:]], lon[rows[1:]], lat[rows[:-1]], lon[rows[:-1]])) / steps
    around = np.median(sliding_window_view(np.pad(velocity, ((0, 0), (2, 2)), "edge"), 5, axis=1), axis=2)
    leaps = np.abs(velocity - around) > LEAP_MS_PER_S * np.maximum(steps, 1)
    place = np.pad((np.where(leaps, around, velocity) * steps).cumsum(axis=1), ((0, 0), (1, 0)))

    here = np.arange(len(at))
    before = np.maximum(np.searchsorted(at, at - REACH_S, side="right") - 1, 0)
    after = np.minimum(np.searchsorted(at, at + REACH_S), len(at) - 1)
    # At the edge of a hole in the track, only the near side tells of this moment.
    back, ahead = at - at[before], at[after] - at
    before = np.where(back > 4 * np.maximum(ahead, np.median(ahead)), here, before)
    after = np.where(ahead > 4 * np.maximum(back, np.median(back)), here, after)
    span = np.where(after > before, at[after] - at[before], np.nan)
    metres = np.hypot(*(place - place[:, before])) + np.hypot(*(place[:, after] - place))
    speed[rows] = metres / span * KMH_PER_MS
    north, east = place[:, after] - place[:, before]
    course[rows] = np.where(
        np.hypot(north, east) > np.maximum(2 * span, 5), np.degrees(np.arctan2(east, north)) % 360, np.nan
    )
    return course, speed
