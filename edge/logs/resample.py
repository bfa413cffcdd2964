"""From samples at any rate to one row a second."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.logs.course import TRACK_SPEED
from edge.readings import Array, Columns, believable
from edge.signals.history import or_else

MAX_INTERVAL_S = 150.0
# Loggers stall for a few seconds now and then, whatever their rate.
STALL_S = 6.0
_CODES = ("fuel_status", "logged_fuel_source", "ecu_silent")
_ANGLES = {"heading_deg": 0, "lon": -180}


def on_grid(times: Array, raw: Columns, repaired: Columns) -> Columns:
    """Interpolates across a channel's usual spacing, and leaves real holes empty."""
    # In step with the speed samples: interpolating between them would flatten hard braking.
    with_speed = times[~np.isnan(repaired.get("obd_speed_kmh", np.nan * times))]
    phase = (with_speed[0] - times[0] + 0.5) % 1 - 0.5 if len(with_speed) else 0.0
    grid = times[0] + phase + np.arange(int(times[-1] - times[0] - phase + 0.5) + 1)
    gridded = {name: _channel(name, times, raw.get(name, times), values, grid) for name, values in repaired.items()}
    by_track, none = gridded.pop(TRACK_SPEED), np.nan * grid
    reported = gridded.get("gps_speed_kmh", none)
    gridded["gps_speed_kmh"] = np.where(
        np.isnan(gridded.get("obd_speed_kmh", none)), or_else(reported, by_track), reported
    )
    return believable(gridded, len(grid))


def exactly(times: Array, channels: Columns) -> Columns:
    """For rows that are on the grid already."""
    rows = np.rint(times - times[0]).astype(int)
    gridded = {name: np.full(rows[-1] + 1, np.nan) for name in channels}
    for name, values in channels.items():
        gridded[name][rows] = values
    return believable(gridded, rows[-1] + 1)


def _channel(name: str, times: Array, raw: Array, values: Array, grid: Array) -> Array:
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        return np.full(len(grid), np.nan)
    at, known = times[rows], values[rows]
    gaps = np.diff(at, prepend=-np.inf, append=np.inf)
    usual = np.pad(_usual_spacing(gaps[1:-1]), 1)
    # An empty cell says that the value was missing. An absent row, or a repeat that we dropped, does not.
    empties = np.diff(np.cumsum(np.isnan(raw))[rows], prepend=0, append=0) > 0
    sparse = np.isnan(raw).mean() > 0.5
    limit = np.where(empties & ~sparse, 1.9 * usual, np.maximum(2.5 * usual, STALL_S))
    after = np.searchsorted(at, grid)
    before = np.maximum(after - 1, 0)
    nearest = np.where(grid - at[before] <= at[np.minimum(after, len(at) - 1)] - grid, before, after)
    nearest = np.minimum(nearest, len(at) - 1)
    on_sample = np.where(np.abs(at[nearest] - grid) <= 0.5, known[nearest], np.nan)
    if name in _CODES:
        between = known[nearest]
    elif name in _ANGLES:
        between = (np.interp(grid, at, np.unwrap(known, period=360)) - _ANGLES[name]) % 360 + _ANGLES[name]
    else:
        between = np.interp(grid, at, known)
    return np.where((gaps <= np.minimum(limit, MAX_INTERVAL_S))[after], between, on_sample)


def _usual_spacing(gaps: Array) -> Array:
    """For each gap, the spacing of the whole log or, where a logger slows down for a while, of those beside it."""
    if len(gaps) > 1 and gaps.max() <= 1.5 * gaps.min():
        return gaps
    if len(gaps) < 4:
        return np.full(len(gaps), np.median(gaps) if len(gaps) > 1 else 1.0)
    threes = np.median(sliding_window_view(np.pad(gaps, 3), 3), axis=1)
    return np.maximum(np.maximum(threes[:-4], threes[4:]), np.percentile(gaps, 90))
