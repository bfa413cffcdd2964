"""The energy that is braked away, from speed alone, so that any two vehicles on one road can be compared."""

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array
from edge.core.series import fmax, or_else
from edge.signals.power import ROTATING_MASS

# What slows a usual car with no foot on a pedal: its tyres and a little of its engine's drag, and the air.
ROLLING_MS2, AIR_PER_M = 0.24, 0.00029
# Drivers brake for one junction at different places within this distance.
AROUND_M = 120.0


def braked_w_per_kg(speed_kmh: Array, accel_ms2: Array) -> Array:
    """The power with which the vehicle is slowed beyond rolling. 0 where that is unknown."""
    speed = speed_kmh / KMH_PER_MS
    return fmax((-ROTATING_MASS * accel_ms2 - ROLLING_MS2 - AIR_PER_M * speed**2) * speed, 0)


def braked_around_ms2(speed_kmh: Array, accel_ms2: Array) -> Array:
    """For each second of a whole trip, the joules braked away for each kg and metre, within AROUND_M either way."""
    metres = or_else(speed_kmh, 0.0).cumsum() / KMH_PER_MS
    joules = braked_w_per_kg(speed_kmh, accel_ms2).cumsum()
    first, last = np.maximum(metres - AROUND_M, 0), np.minimum(metres + AROUND_M, metres[-1])
    between = np.interp(last, metres, joules) - np.interp(first, metres, joules)
    return np.asarray(between / np.maximum(last - first, AROUND_M))
