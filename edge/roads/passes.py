"""What one finished trip shows of each stretch that it passed."""

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import or_else
from edge.roads import slowdowns
from edge.roads.memory import EMPTY, FIELDS, Memory
from edge.roads.stretches import Keys, keys_of, moved
from edge.signals import derive, slope
from edge.signals.braking import braked_around_ms2

MOVING_KMH = 5.0
# Each second also counts for where a later pass may be: further on by a share of the second, and a little to each side,
# in metres and in degrees. A road along the edge of a cell is then learnt in both cells.
_NEARBY = np.array([(0, 0, 0), (1 / 3, 7, 7), (2 / 3, -7, -7)]).T[:, :, None]


def has_positions(readings: Columns) -> bool:
    return not np.isnan(readings["lat"]).all()


def passes_of(readings: Columns) -> Memory:
    if not has_positions(readings):
        return EMPTY
    values = derive.movement(readings)[2]
    speed, slope_deg = values["speed_kmh"], slope.in_hindsight(values)
    braked = braked_around_ms2(speed, values["smooth_accel_ms2"])
    seconds = slowdowns.ahead_of(values, slope_deg) | {
        "kmh": speed,
        "kmh_squared": speed**2,
        "slope_known": 1.0 * ~np.isnan(slope_deg),
        "slope_deg": or_else(slope_deg, 0.0),
        "braked_ms2": braked,
        "braked_ms2_squared": braked**2,
    }
    table = np.array([seconds[name] for name in FIELDS])
    usable = np.isfinite(table.sum(axis=0) + values["lat"] + values["heading_deg"]) & (speed >= MOVING_KMH)
    if not usable.any():
        return EMPTY
    nearby = _nearby_keys(*(values[name][usable] for name in ("lat", "lon", "heading_deg", "speed_kmh")))
    order = np.argsort(nearby, axis=None, kind="stable")
    keys, firsts, counts = np.unique(nearby.ravel()[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(table.T[np.flatnonzero(usable)[order % usable.sum()]], firsts)
    return Memory(keys, np.ones(len(keys), np.float32), (sums / counts[:, None]).astype(np.float32))


def _nearby_keys(lat: Array, lon: Array, heading: Array, speed: Array) -> Keys:
    onward_s, aside_m, aside_deg = _NEARBY
    onward = moved(lat, lon, heading, onward_s * speed / KMH_PER_MS)
    return keys_of(*moved(*onward, heading + 90, aside_m), heading + aside_deg)
