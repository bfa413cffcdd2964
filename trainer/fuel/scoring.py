"""How far a model's fuel rates are from the measured ones."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns
from edge.inference.fuel import PER_DISTANCE_KMH

# A trip that burns less than this has no total to speak of.
MIN_TRIP_L = 0.05


class Score(NamedTuple):
    mae_l_per_100km: float
    """At 5 km/h and above."""
    total_error_pct: float
    """The median of the trips' absolute errors."""


def trip_errors_pct(rows: Columns, lph: Array) -> Array:
    trips = np.unique(rows["trip"], return_inverse=True)[1]
    predicted, measured = np.bincount(trips, lph), np.bincount(trips, rows["sensed_lph"])
    counted = measured >= min(3600 * MIN_TRIP_L, measured.max())
    return 100 * (predicted[counted] / measured[counted] - 1)


def score(rows: Columns, lph: Array) -> Score:
    """Scores predicted rates against measured ones. A second without a prediction counts as zero."""
    lph, moving = np.nan_to_num(lph), rows["speed_kmh"] >= PER_DISTANCE_KMH
    misses = 100 * np.abs(lph - rows["sensed_lph"])[moving] / rows["speed_kmh"][moving]
    return Score(round(float(misses.mean()), 3), round(float(np.median(np.abs(trip_errors_pct(rows, lph)))), 2))
