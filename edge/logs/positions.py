"""What a log's positions say of its speeds, and of the gaps between its rows."""

import numpy as np
from numpy.typing import NDArray

from edge.core.measures import KMH_PER_MS
from edge.core.parking import PARKED_AFTER_S, STOPPING_KMH
from edge.core.readings import Array, Columns, Mask
from edge.core.series import or_else
from edge.logs.course import TRACK_SPEED, percentile
from edge.signals import cuts, derive, gaps, speed_check
from edge.signals.history import steps
from edge.signals.track import moves_m

# Straight lines between fixes that are further apart cut too many corners to measure a speed by.
MAX_MEASURING_S = 15.0
# The smallest slip of units is 1.6.
WRONG_UNIT = 1.35
# For fixes up to so many seconds apart, how much longer than the straight lines between them no road is.
_WINDING = {MAX_MEASURING_S: WRONG_UNIT, 60.0: 1.5, 300.0: 2.0}
MIN_MEASURED_M, MIN_COMPARED_S = 200.0, 20
# The share of seconds in which the positions must differ from the car's speed, all in one direction.
ONE_SIDED = 0.8


def stops(times: Array, channels: Columns) -> Array:
    """The start and end of each gap whose distance, going by the speeds at its ends, the positions contradict.

    A logger that writes a point every so many metres leaves such a gap at each stop.
    """
    none = np.empty((0, 2))
    if "lat" not in channels or "lon" not in channels:
        return none
    speed = channels[TRACK_SPEED]
    for name in ("gps_speed_kmh", "obd_speed_kmh"):
        speed = or_else(channels[name], speed) if name in channels else speed
    rows = np.flatnonzero(~np.isnan(speed))
    waits = np.diff(times[rows])
    if not (waits >= gaps.MIN_CHECKED_S).any():
        return none
    # A logger that goes by the clock keeps its pace at a stop, and its straight lines fall short only in bends.
    late = np.flatnonzero((waits >= gaps.MIN_CHECKED_S) & (waits > 1.2 * percentile(waits, 10)))
    ends = np.column_stack((rows[late], rows[late + 1]))
    by_speed = speed[ends].mean(axis=1) / KMH_PER_MS * waits[late]
    straight = _straight_m(channels, ends)
    too_short = gaps.too_far(straight, by_speed) & (waits[late] > gaps.MIN_LENGTHENED_S)
    return times[ends[(gaps.too_far(by_speed, straight) | too_short) & (straight > 0)]]


def drove_through(times: Array, channels: Columns, pauses: NDArray[np.intp]) -> Mask:
    """For each pause, given by the row before it, whether the vehicle may have driven on through it."""
    if not len(pauses) or "lat" not in channels or "lon" not in channels:
        return np.zeros(len(pauses), bool)
    lat, lon = channels["lat"], channels["lon"]
    fixes = np.flatnonzero((np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0)))
    if not len(fixes):
        return np.zeros(len(pauses), bool)
    after = np.searchsorted(fixes, pauses, side="right")
    ends = fixes.take(np.column_stack((after - 1, after)), mode="clip")
    seconds = np.maximum(times[ends[:, 1]] - times[ends[:, 0]], 1)
    mean_kmh = _straight_m(channels, ends) / seconds * KMH_PER_MS
    return (seconds <= cuts.MAX_BLIND_S) & (mean_kmh >= STOPPING_KMH) & (mean_kmh <= cuts.MAX_MEAN_KMH)


def across_gap(readings: Columns, has_speed: Mask, row: int, limit: int) -> int:
    """A trip's first or last row, moved towards `limit` across a gap if the vehicle set off or arrived within it."""
    way = 1 if limit > row else -1
    beyond = row + way * np.arange(1, min(abs(limit - row), PARKED_AFTER_S) + 1)
    seen = beyond[has_speed[beyond]]
    if not len(seen) or abs(seen[0] - row) < gaps.MIN_CHECKED_S:
        return row
    mean_kmh = _straight_m(readings, np.array([[row, seen[0]]]))[0] / abs(seen[0] - row) * KMH_PER_MS
    return int(seen[0]) if mean_kmh >= cuts.GPS_MOVING_KMH else row


def in_wrong_unit(times: Array, speed: Array, by_track: Array) -> bool:
    """Whether a speed is out of all proportion to the positions, throughout a log."""
    rows = np.flatnonzero(by_track >= 0)
    waits = steps(times[rows], -np.inf)
    for longest_s, factor in _WINDING.items():
        near = (waits <= longest_s) & (by_track[rows] > speed_check.MIN_KMH / 2) & (speed[rows] > 0)
        if near.sum() >= 10 and (by_track[rows[near]] * waits[near]).sum() / KMH_PER_MS > MIN_MEASURED_M:
            # Most of the ratios must be out, as a receiver that is catching up puts out some.
            low, high = np.percentile(speed[rows[near]] / by_track[rows[near]], (35, 65))
            return bool(high < 1 / WRONG_UNIT or low > factor)
    return False


def against_obd(by_track: Array, obd: Array) -> Mask:
    """The seconds in which the positions contradict the car's speed, and enough after them to clear it again.

    This asks more than `speed_check` does of a receiver's own speed, since a receiver that starts with a poor fix
    catches up over a minute or so, and its track is then too long.
    """
    rows = np.flatnonzero(np.maximum(obd, by_track) > speed_check.MIN_KMH)
    window = min(len(rows), speed_check.WINDOW_S)
    against = np.zeros(len(obd), bool)
    if window < MIN_COMPARED_S:
        return against
    if window < speed_check.WINDOW_S:
        low, high = np.percentile(obd[rows] / np.maximum(by_track[rows], 1), (25, 75))
        if high > 1.25 * low:
            return against
    votes = np.concatenate(((0,), speed_check.sides(obd[rows], by_track[rows]).cumsum()))
    firsts = np.flatnonzero(np.abs(votes[window:] - votes[:-window]) >= ONE_SIDED * window)
    bounds = np.concatenate(((0,), rows[1:], (len(obd),)))
    starts, ends = bounds[np.maximum(firsts - window, 0)], bounds[np.minimum(firsts + 3 * window, len(rows))]
    edges = np.bincount(starts, minlength=len(obd) + 1) - np.bincount(ends, minlength=len(obd) + 1)
    return edges.cumsum()[:-1] > 0


def obd_disbelieved(readings: Columns) -> bool:
    """Whether GPS overrules the car's speed at any time in a trip."""
    obd, gps = readings["obd_speed_kmh"], readings["gps_speed_kmh"]
    rows = np.maximum(obd, gps) > speed_check.MIN_KMH
    votes = np.concatenate((np.zeros(speed_check.WINDOW_S), speed_check.sides(obd[rows], gps[rows]))).cumsum()
    # Deriving the signal is slow, so it is done only where a good part of some window leans one way.
    enough = np.clip(np.arange(rows.sum()), 8, speed_check.WINDOW_S) / 2.5
    suspect = (np.abs(votes[speed_check.WINDOW_S :] - votes[: -speed_check.WINDOW_S]) > enough).any()
    return bool(suspect and derive.movement(readings)[2]["obd_disbelieved"].any())


def _straight_m(channels: Columns, ends: NDArray[np.intp]) -> Array:
    """The straight distance between the two rows of each pair in `ends`."""
    return np.hypot(*moves_m(channels["lat"][ends.ravel()], channels["lon"][ends.ravel()]))[::2]
