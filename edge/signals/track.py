"""The move from each GPS fix to the next, in the north-east-down frame."""

from typing import NamedTuple

import numpy as np
import pymap3d

from edge.core.readings import Array, Columns
from edge.core.series import anywhere, full_like, known, newest, where
from edge.signals.history import Last, hold, steps


class TrackState(NamedTuple):
    lat: Last = Last()
    lon: Last = Last()
    ecef_m: tuple[float, ...] = (np.nan,) * 3


def north_east_m(lat: Array, lon: Array, from_lat: Array, from_lon: Array) -> tuple[Array, Array]:
    north, east, _ = pymap3d.geodetic2ned(lat, lon, 0.0, from_lat, from_lon, 0.0)
    return np.asarray(north), np.asarray(east)


def moves_m(lat: Array, lon: Array) -> tuple[Array, Array]:
    """North and east from each position to the next, at half the cost of `north_east_m`."""
    x, y, z = (axis[1:] - axis[:-1] for axis in pymap3d.geodetic2ecef(lat, lon, 0.0))
    north, east, _ = pymap3d.ecef2nedv(x, y, z, lat[:-1], lon[:-1])
    return north, east


def step(state: TrackState, readings: Columns) -> tuple[TrackState, Columns]:
    """`fix_move_m` is the level distance from the fix before, which was `fix_gap_s` earlier."""
    last_lat, lat = hold(state.lat, readings["lat"])
    last_lon, lon = hold(state.lon, readings["lon"])
    move, ecef_m = full_like(lat.value, np.nan), state.ecef_m
    if anywhere(fixed := known(readings["lat"])):
        axes = pymap3d.geodetic2ecef(lat.value, lon.value, 0.0)
        north, east, _ = pymap3d.ecef2nedv(*map(steps, axes, ecef_m), lat.before, lon.before)
        move, ecef_m = where(fixed, np.hypot(north, east), np.nan), tuple(map(newest, axes))
    return TrackState(last_lat, last_lon, ecef_m), {"fix_move_m": move, "fix_gap_s": lat.age_before_s + 1}
