"""Road slope: a line through the heights of the last 150 m of the NED track."""

from typing import NamedTuple

import numpy as np

from edge.readings import Array, Columns
from edge.signals.history import Last, empty_tail, hold, or_else, running_sum, trailing

# Shorter spans are mostly receiver noise, and longer ones lag on real hills.
SPAN_M = 150.0
MIN_SPAN_M = 60.0
MAX_POINTS = 48
MOVING_KMH = 5.0
MAX_SLOPE_DEG = 20.0
EXPIRES_AFTER_M = 100.0


class SlopeState(NamedTuple):
    alt: Last = Last()
    along_m: float = 0.0
    along_tail: Array = empty_tail(MAX_POINTS)
    height_tail: Array = empty_tail(MAX_POINTS)
    slope: Last = Last()
    driven_m: float = 0.0
    fitted_at: Last = Last()


def step(state: SlopeState, values: Columns) -> tuple[SlopeState, Columns]:
    last_alt, alt = hold(state.alt, values["alt_m"])
    move = values["fix_move_m"]
    climb = values["alt_m"] - alt.values[:-1]
    points = (values["speed_kmh"] >= MOVING_KMH) & (move > 0) & ~np.isnan(values["alt_m"])
    # A leap in height or place is the receiver correcting itself. A long stride starts a new line.
    leap = (np.abs(climb) > 0.4 * move + 4) | (move > values["fix_gap_s"] * (values["speed_kmh"] / 2 + 15))
    along = running_sum(state.along_m, np.where(leap, 2 * SPAN_M, np.where(points, move, 0.0)))

    along_tail, distances = trailing(state.along_tail, along[points])
    height_tail, heights = trailing(state.height_tail, values["alt_m"][points])
    fitted = np.full(len(move), np.nan)
    if len(distances):
        fitted[points] = _fit_deg(distances, heights)

    # The slope under a standing vehicle stays true, so it expires by distance and not by time.
    driven = running_sum(state.driven_m, values["driven_m"] + values["bridged_m"])
    last_slope, slope = hold(state.slope, fitted)
    last_fitted_at, fitted_at = hold(state.fitted_at, np.where(np.isnan(fitted), np.nan, driven))
    current = (driven - fitted_at.values[1:] <= EXPIRES_AFTER_M) & ~np.isnan(values["speed_kmh"])
    state = SlopeState(last_alt, along[-1], along_tail, height_tail, last_slope, driven[-1], last_fitted_at)
    return state, {"slope_deg": np.where(current, slope.values[1:], np.nan)}


def _fit_deg(distances: Array, heights: Array) -> Array:
    behind = distances - distances[:, -1:]
    inside = behind >= -SPAN_M
    x = np.where(inside, behind, 0.0)
    y = np.where(inside, or_else(heights - heights[:, -1:], 0.0), 0.0)
    count, sum_x = inside.sum(axis=1), x.sum(axis=1)
    spread = count * (x * x).sum(axis=1) - sum_x * sum_x
    rise = count * (x * y).sum(axis=1) - sum_x * y.sum(axis=1)
    slope = np.degrees(np.arctan2(rise, spread))
    return np.where((x.min(axis=1) <= -MIN_SPAN_M) & (np.abs(slope) <= MAX_SLOPE_DEG), slope, np.nan)
