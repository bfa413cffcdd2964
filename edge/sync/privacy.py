"""What stays on the unit of where a trip went."""

import numpy as np

from edge.config import Positions
from edge.readings import Array, Columns, Mask
from edge.signals.derive import movement
from edge.signals.track import north_east_m
from edge.store.store import Store
from edge.trip import Trip

PRIVATE_M = 250.0
# With speed, the heading leads to the door as surely as the position does, and the height tells which street.
PLACING = ("lat", "lon", "alt_m", "heading_deg")


def readings_to_share(store: Store, trip: Trip, readings: Columns, positions: Positions) -> Columns:
    return shareable(readings, positions)


def shareable(readings: Columns, positions: Positions) -> Columns:
    if positions == "full":
        return readings
    moved = movement(readings)[2]
    metres, lat, lon = moved["driven_m"] + moved["bridged_m"], readings["lat"], readings["lon"]
    private = _near_start(metres, lat, lon) | _near_start(metres[::-1], lat[::-1], lon[::-1])[::-1]
    return readings | {name: np.where(private | (positions == "none"), np.nan, readings[name]) for name in PLACING}


def _near_start(metres: Array, lat: Array, lon: Array) -> Mask:
    """Until the vehicle is that far away both by road and in a straight line, as a car park can take up the road."""
    near: Mask = metres.cumsum() - metres <= PRIVATE_M
    if len(fixes := np.flatnonzero(near & ~np.isnan(lat))):
        away = np.hypot(*north_east_m(lat, lon, lat[fixes[0]], lon[fixes[0]])) > PRIVATE_M
        near = ~np.logical_or.accumulate(away & ~near)
    return near
