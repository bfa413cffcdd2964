"""Removing what a logger wrote down and the vehicle never did."""

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import ENGINE_CHANNELS, Array, Columns, Mask, believable_given, with_every_channel
from edge.logs.course import TRACK_SPEED, course_and_speed, percentile
from edge.logs.log import Log
from edge.logs.positions import in_wrong_unit
from edge.signals.history import steps
from edge.signals.motion import out_of_reach
from edge.signals.track import north_east_m

# Slower adapters than this do not exist; a longer repeat is steady driving.
MAX_REPEAT_S = 8.0
# A position that is only slow to change does so within this long.
MAX_STALE_S = 30.0
MAX_HEADING_ERROR_DEG = 20.0
_GPS_MOTION = ("gps_speed_kmh", "heading_deg")


def garbage(log: Log) -> Mask:
    """Rows from a stretch in which the adapter sent random bytes, some of which look like values."""
    spoilt = np.zeros(len(log.times), bool)
    speed = log.channels.get("obd_speed_kmh", np.empty(0))
    rows = np.flatnonzero(~np.isnan(speed))
    if len(rows) > 10 and (wild := _impossible(log.times[rows], speed[rows])).any():
        crowded = np.convolve(np.pad(wild, 5), np.ones(11), "valid") >= 5
        near = np.convolve(np.pad(crowded, 3), np.ones(7), "valid")
        spoilt = np.interp(log.times, log.times[rows[1:]], near) > 0
    return spoilt


def repair(log: Log) -> Columns:
    """The log's channels, with false and merely repeated values missing."""
    times, channels = log.times, dict(log.channels)
    if "heading_deg" in channels:
        heading = channels["heading_deg"]
        # Apps write -1 for no heading, and some count from -180 to 180.
        channels["heading_deg"] = heading % 360 if (heading < -1).any() else np.where(heading < 0, np.nan, heading)
    channels = believable_given(channels, len(times))
    cleaned = with_every_channel(channels, len(times))
    spoilt = garbage(log)
    engine = [name for name in channels if name in ENGINE_CHANNELS]
    for name in engine:
        channels[name][spoilt] = np.nan

    for name in channels.keys() & {"obd_speed_kmh", "gps_speed_kmh"}:
        rows = np.flatnonzero(~np.isnan(channels[name]))
        channels[name][rows[_false_speeds(times[rows], channels[name][rows])]] = np.nan
    _drop_dead_speeds(cleaned)
    _drop_repeats(times, channels, "obd_speed_kmh", engine)
    _drop_repeats(times, channels, "gps_speed_kmh", [name for name in _GPS_MOTION if name in channels])
    if "lat" in channels and "lon" in channels:
        _drop_stale_fixes(times, channels)
    course, channels[TRACK_SPEED] = course_and_speed(times, cleaned["lat"], cleaned["lon"])
    if "gps_speed_kmh" in channels and in_wrong_unit(times, channels["gps_speed_kmh"], channels[TRACK_SPEED]):
        channels["gps_speed_kmh"][:] = np.nan
    heading = cleaned["heading_deg"]
    # enviroCar averages 359 and 1 degrees to 180, which would be a violent swerve.
    astray = np.abs((heading - course + 180) % 360 - 180) > MAX_HEADING_ERROR_DEG
    channels["heading_deg"] = np.where(astray, np.nan, heading) if (heading > 0).any() else course
    return channels


def _impossible(times: Array, speeds: Array) -> Mask:
    """For each speed after the first, whether no vehicle could reach it from the one before."""
    return out_of_reach(np.diff(speeds) / np.maximum(np.diff(times), 0.5))


def _false_speeds(times: Array, speeds: Array) -> Mask:
    false = np.zeros(len(speeds), bool)
    if len(speeds) < 3:
        return false
    # A spike goes and comes straight back.
    jumps = np.flatnonzero(_impossible(times, speeds) | (np.abs(np.diff(speeds)) > 90)) + 1
    for leave, back in zip(jumps.tolist(), jumps[1:].tolist(), strict=False):
        if back - leave <= 3 and not false[leave - 1] and abs(speeds[back] - speeds[leave - 1]) < 25:
            false[leave:back] = True
    # Zeros before the first real reading end in a leap.
    first = int((speeds > 0).argmax())
    if first and speeds[first] > 20 * max(times[first] - times[first - 1], 1):
        false[:first] = True
    return false


def _drop_dead_speeds(channels: Columns) -> None:
    """Drops a speed that stays at zero while the position travels, as it was never read."""
    for name in ("obd_speed_kmh", "gps_speed_kmh"):
        if np.fmax.reduce(channels[name]) == 0 and not np.isnan(channels["lat"]).all():
            spans = (np.nanmax(channels[axis]) - np.nanmin(channels[axis]) for axis in ("lat", "lon"))
            if max(spans) > 0.003:
                channels[name][:] = np.nan


def _drop_repeats(times: Array, channels: Columns, speed_name: str, names: list[str]) -> None:
    """Where speed moves in stairs, the rows come faster than the readings: keep only the new ones."""
    if speed_name not in channels:
        return
    changes, waits = _changes(times, channels[speed_name])
    rises = steps(channels[speed_name][changes])
    big = np.abs(rises) >= 3
    # A stair is a big step, a short run of repeats, and another step the same way.
    repeated = steps(np.cumsum(~np.isnan(channels[speed_name]))[changes], 0) > 1
    stairs = (np.roll(rises * big, 1) * rises > 0) & repeated & (waits <= MAX_REPEAT_S)
    if stairs.sum() < 3:
        return
    nearby_stairs, nearby_big = (_count_near(times[changes[flags]], times) for flags in (stairs, big))
    stepped = (nearby_stairs >= 3) & (nearby_stairs >= 0.25 * nearby_big)
    period = percentile(waits[stairs], 80)
    for name in names if stepped.any() else ():
        channels[name][_repeats_before_change(times, channels[name], period) & stepped] = np.nan


def _drop_stale_fixes(times: Array, channels: Columns) -> None:
    """Drops positions that repeat and then leap, as they are an old fix written again."""
    lat, lon = channels["lat"], channels["lon"]
    changes, waits = _changes(times, lat + 1000 * lon)
    repeated = np.diff(changes) > 1
    if len(changes) < 3 or not repeated.any():
        return
    first, after = changes[:-1][repeated], changes[1:][repeated]
    leap = np.hypot(*north_east_m(lat[after], lon[after], lat[first], lon[first]))
    stale = np.zeros(len(times) + 1, int)
    # Any slower, and the vehicle may have stood there.
    travelled = leap > 2 * waits[1:][repeated]
    stale[first[travelled] + 1] += 1
    stale[after[travelled]] -= 1
    old_fix = (stale.cumsum()[:-1] > 0) & ~np.isnan(lat)
    # In a tunnel the speed is written again with it, or as zero.
    long_lost = old_fix & (np.append(waits, 0)[_changes_before(changes, len(times))] > MAX_STALE_S)
    speed = channels.get("gps_speed_kmh", np.nan * times)
    old_speed = long_lost & ((speed == 0) | (steps(speed) == 0))
    for name, rows in {"lat": old_fix, "lon": old_fix, "alt_m": old_fix, "gps_speed_kmh": old_speed}.items():
        if name in channels:
            channels[name][rows] = np.nan


def _changes(times: Array, values: Array) -> tuple[NDArray[np.intp], Array]:
    """The rows at which a new value first appears, and the seconds since the one before did."""
    rows = (~np.isnan(values)).nonzero()[0]
    changes = rows[steps(values[rows]) != 0]
    return changes, steps(times[changes], -np.inf)


def _repeats_before_change(times: Array, values: Array, period: float) -> Mask:
    changes, _ = _changes(times, values)
    upcoming = np.concatenate((times[changes], (np.inf,)))[_changes_before(changes, len(times))]
    repeats: Mask = upcoming - times < period - 0.1
    repeats[changes] = False
    return repeats


def _changes_before(changes: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """For each of `count` rows, how many of the changes come before it."""
    return np.bincount(changes + 1, minlength=count + 1)[:count].cumsum()


def _count_near(events: Array, times: Array, reach_s: float = 90) -> NDArray[np.intp]:
    return np.searchsorted(events, times + reach_s) - np.searchsorted(events, times - reach_s)
