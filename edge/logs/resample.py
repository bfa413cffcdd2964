"""From samples at any rate to one row a second."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array, Columns, Mask, believable_given, with_every_channel
from edge.core.series import or_else
from edge.logs import positions
from edge.logs.course import TRACK_SPEED, percentile, running_median

MAX_INTERVAL_S = 150.0
# Loggers stall for a few seconds now and then, whatever their rate.
STALL_S = 6.0
_CODES = ("fuel_status", "logged_fuel_source", "ecu_silent")
_NO_GAPS = np.zeros(3)
_ANGLES = {"heading_deg": 0, "lon": -180}


def on_grid(times: Array, raw: Columns, repaired: Columns) -> Columns:
    """Interpolates across a channel's usual spacing, and leaves real holes empty."""
    # In step with the speed samples: interpolating between them would flatten hard braking.
    with_speed = times[~np.isnan(repaired.get("obd_speed_kmh", np.nan * times))]
    phase = (with_speed[0] - times[0] + 0.5) % 1 - 0.5 if len(with_speed) else 0.0
    grid = times[0] + phase + np.arange(int(times[-1] - times[0] - phase + 0.5) + 1)
    none = np.broadcast_to(np.nan, len(grid))
    stopped = np.searchsorted(positions.stops(times, repaired).ravel(), grid) % 2 == 1
    gridded: Columns = {}
    spacings: dict[bytes, _Spacing] = {}
    for name, values in repaired.items():
        empty, known = np.isnan(raw.get(name, times)), ~np.isnan(values)
        if known.any():
            if (key := empty.tobytes() + known.tobytes()) not in spacings:
                spacings[key] = _spacing(times, grid, empty, known, stopped)
            gridded[name] = _channel(name, times, values, grid, spacings[key])
    spacings.clear()
    by_track = gridded.pop(TRACK_SPEED, none)
    reported, obd = gridded.get("gps_speed_kmh", none), gridded.get("obd_speed_kmh", none)
    by_gps = or_else(reported, by_track)
    # Beside the car's speed, one worked out from positions is kept only as evidence against it.
    wanted = np.isnan(obd)
    if (~wanted & np.isnan(reported) & ~np.isnan(by_track)).any():
        close = _closely_fixed(times[~np.isnan(repaired[TRACK_SPEED])], grid)
        if close.mean() < 0.5 and positions.in_wrong_unit(times, repaired["obd_speed_kmh"], repaired[TRACK_SPEED]):
            wanted[:] = True
        measured = close & np.isnan(reported)
        wanted |= measured & positions.against_obd(np.where(measured, by_track, np.nan), obd)
    gridded["gps_speed_kmh"] = np.where(wanted, by_gps, reported)
    return with_every_channel(believable_given(gridded, len(grid)), len(grid))


def _closely_fixed(fix_times: Array, grid: Array) -> Mask:
    close = np.concatenate(([False], np.diff(fix_times) <= positions.MAX_MEASURING_S, [False]))
    return close[np.searchsorted(fix_times, grid)]


def exactly(times: Array, channels: Columns) -> Columns:
    """Spreads out rows that fall on whole seconds already, with no interpolation."""
    rows = np.rint(times - times[0]).astype(int)
    gridded = {name: np.full(rows[-1] + 1, np.nan) for name in channels}
    for name, values in channels.items():
        gridded[name][rows] = values
    return with_every_channel(believable_given(gridded, rows[-1] + 1), rows[-1] + 1)


class _Spacing(NamedTuple):
    """How a channel's samples lie against the grid. Channels that are missing in the same rows share it."""

    rows: NDArray[np.intp]
    nearest: NDArray[np.intp]
    """For each second, an index into `rows`."""
    between: Mask
    """The seconds in a gap that is short enough to interpolate across."""
    far: Mask
    """The other seconds that have no sample of their own."""
    on_samples: bool
    """Whether every second has its own sample, so that nothing needs interpolating."""


def _spacing(times: Array, grid: Array, empty: Mask, known: Mask, stopped: Mask) -> _Spacing:
    # This runs for most channels of every trip, so it avoids NumPy's slower helpers, such as `diff` and `mean`.
    rows = known.nonzero()[0]
    at = times[rows]
    inner = at[1:] - at[:-1]
    usual = _usual_spacing(inner)
    limit = np.maximum(2.5 * usual, STALL_S)
    # An empty cell says that the value was missing. An absent row, or a repeat that we dropped, does not.
    if 0 < np.count_nonzero(empty) <= len(empty) / 2:
        empties = empty.cumsum()[rows]
        limit = np.where(empties[1:] > empties[:-1], 1.9 * usual, limit)
    short = np.zeros(len(at) + 1, bool)
    short[1:-1] = inner <= np.minimum(limit, MAX_INTERVAL_S)
    after = at.searchsorted(grid)
    between = short[after] & ~stopped
    before, after = np.maximum(after - 1, 0), np.minimum(after, len(at) - 1)
    nearest = np.where(grid - at[before] <= at[after] - grid, before, after)
    off_s = np.abs(at[nearest] - grid)
    # Of two samples with one time, interpolation takes the later.
    return _Spacing(rows, nearest, between, ~between & (off_s > 0.5), bool(inner.all() and not off_s[between].any()))


def _channel(name: str, times: Array, values: Array, grid: Array, spacing: _Spacing) -> Array:
    at, known = times[spacing.rows], values[spacing.rows]
    gridded = known[spacing.nearest]
    gridded[spacing.far] = np.nan
    if name in _CODES or (spacing.on_samples and name not in _ANGLES):
        return gridded
    if name in _ANGLES:
        between = (np.interp(grid, at, _unwrapped(known)) - _ANGLES[name]) % 360 + _ANGLES[name]
    else:
        between = np.interp(grid, at, known)
    return np.where(spacing.between, between, gridded)


def _unwrapped(degrees: Array) -> Array:
    return np.unwrap(degrees, period=360) if degrees.max() - degrees.min() >= 180 else degrees


def _usual_spacing(gaps: Array) -> Array:
    """For each gap, the spacing of the whole log or, where a logger slows down for a while, of those beside it."""
    if len(gaps) > 1 and gaps.max() <= 1.5 * gaps.min():
        return gaps
    if len(gaps) < 4:
        return np.full(len(gaps), np.median(gaps) if len(gaps) > 1 else 1.0)
    threes = running_median(np.concatenate((_NO_GAPS, gaps, _NO_GAPS)), 3)
    return np.maximum(np.maximum(threes[:-4], threes[4:]), percentile(gaps, 90))
