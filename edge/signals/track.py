"""The move from each GPS fix to the next, in the north-east-down frame."""

from typing import NamedTuple

import numpy as np
import pymap3d

from edge.readings import Array, Columns
from edge.signals.history import Last, hold


class TrackState(NamedTuple):
    lat: Last = Last()
    lon: Last = Last()


def north_east_m(lat: Array, lon: Array, from_lat: Array, from_lon: Array) -> tuple[Array, Array]:
    north, east, _ = pymap3d.geodetic2ned(lat, lon, 0.0, from_lat, from_lon, 0.0)
    return np.asarray(north), np.asarray(east)


def step(state: TrackState, readings: Columns) -> tuple[TrackState, Columns]:
    """`fix_move_m` is the level distance from the fix before, which was `fix_gap_s` earlier."""
    last_lat, lat = hold(state.lat, readings["lat"])
    last_lon, lon = hold(state.lon, readings["lon"])
    known = ~np.isnan(readings["lat"] + lat.values[:-1])
    move = np.full(len(known), np.nan)
    if known.any():
        here = lat.values[1:][known], lon.values[1:][known]
        move[known] = np.hypot(*north_east_m(*here, lat.values[:-1][known], lon.values[:-1][known]))
    return TrackState(last_lat, last_lon), {"fix_move_m": move, "fix_gap_s": lat.ages_s[:-1] + 1}
