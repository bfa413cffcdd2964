"""Road slope: a Kalman filter on height and gradient, stepped by the distance along the NED track."""

from math import nan
from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns, Mask
from edge.core.series import (
    anywhere,
    each,
    full_like,
    known,
    minimum,
    newest,
    or_else,
    pick,
    series_like,
    spread,
    where,
)
from edge.signals.history import Last, hold, running_sum

MOVING_KMH = 5.0
MIN_SPAN_M = 60.0
MAX_SLOPE_DEG = 20.0
EXPIRES_AFTER_M = 100.0
# Past this, the road between two fixes could have done anything.
MAX_STRIDE_M = 300.0
# The gradient varies round the land's mean gradient, and varies more in terrain that has lately been hilly.
HILL_M, LAND_M, TERRAIN_M = 1500.0, 500.0, 1500.0
GRADIENT_VARIANCE, TERRAIN_GAIN = 0.035**2, 8.0
# A receiver's height drifts with time, and jitters by an amount that the filter measures.
DRIFT_M2_PER_FIX, LEAST_JITTER_M2, JITTER_FIXES = 0.3, 0.2, 60.0
# The slope of this pass counts for this many earlier ones. It lags, and theirs do not.
LIVE_PASSES = 0.5
# With the whole trip known, the climbs within about this distance give the slope.
HINDSIGHT_M, HINDSIGHT_STEP_M = 55.0, 10.0


class Kalman(NamedTuple):
    height_m: float = nan
    gradient: float = 0.0
    covariance: tuple[float, float, float] = (0.0, 0.0, 0.0)
    land: float = 0.0
    """The mean gradient of late. `terrain` is the variance round it."""
    terrain: float = 0.02**2
    jitter_m2: float = 1.0
    span_m: float = 0.0
    last_miss_m: float = 0.0


class SlopeState(NamedTuple):
    alt: Last = Last()
    filter: Kalman = Kalman()
    slope: Last = Last()
    driven_m: float = 0.0
    fitted_at: Last = Last()


def step(state: SlopeState, values: Columns) -> tuple[SlopeState, Columns]:
    last_alt, alt = hold(state.alt, values["alt_m"])
    move, speed = values["fix_move_m"], values["speed_kmh"]
    climb = values["alt_m"] - alt.before
    points, leap = _points_and_leaps(values, climb)
    kalman, fitted = state.filter, full_like(move, np.nan)
    if anywhere(points):
        kalman, gradients = _filter(kalman, *(pick(points, series) for series in (move, values["alt_m"], climb, leap)))
        degrees = np.degrees(np.arctan(gradients))
        fitted = spread(points, where(abs(degrees) > MAX_SLOPE_DEG, np.nan, degrees))

    # The slope under a standing vehicle stays true, so it expires by distance and not by time.
    driven = running_sum(state.driven_m, values["driven_m"] + values["bridged_m"])
    last_slope, slope = hold(state.slope, fitted)
    last_fitted_at, fitted_at = hold(state.fitted_at, driven + 0 * fitted)
    current = (driven - fitted_at.value <= EXPIRES_AFTER_M) & known(speed)
    state = SlopeState(last_alt, kalman, last_slope, newest(driven), last_fitted_at)
    return state, {"slope_deg": _with_earlier_passes(where(current, slope.value, np.nan), values)}


def in_hindsight(values: Columns) -> Array:
    """The slope in each second of a whole trip. It looks both ways, so it does not lag. No step may use it."""
    climb = values["alt_m"] - hold(Last(), values["alt_m"])[1].before
    points, leap = _points_and_leaps(values, climb)
    if not (sound := points & ~leap).any():
        return np.nan * climb
    move = values["fix_move_m"][sound]
    along = np.maximum.accumulate((values["driven_m"] + values["bridged_m"]).cumsum())
    marks = np.arange(along[0], along[-1] + 2 * HINDSIGHT_STEP_M, HINDSIGHT_STEP_M)
    bell = np.exp(-0.5 * (np.arange(-3 * HINDSIGHT_M, 3 * HINDSIGHT_M + 1, HINDSIGHT_STEP_M) / HINDSIGHT_M) ** 2)

    def nearby(amounts: Array) -> Array:
        halfway = np.maximum(along[sound] - move / 2 - along[0], 0)
        binned = np.bincount(np.rint(halfway / HINDSIGHT_STEP_M).astype(int), amounts, len(marks))
        return np.asarray(np.interp(along, marks, np.convolve(binned, bell)[len(bell) // 2 :][: len(marks)]))

    level_m = nearby(move)
    slope = np.degrees(np.arctan2(nearby(climb[sound]), level_m))
    return np.where((level_m >= MIN_SPAN_M) & (np.abs(slope) <= MAX_SLOPE_DEG), slope, np.nan)


def _points_and_leaps(values: Columns, climb: Array) -> tuple[Mask, Mask]:
    """The fixes that tell of the slope, and those at which the receiver jumped to correct itself."""
    move, speed = values["fix_move_m"], values["speed_kmh"]
    leap = (abs(climb) > 0.4 * move + 8) | (move > minimum(values["fix_gap_s"] * (speed / 2 + 15), MAX_STRIDE_M))
    return (speed >= MOVING_KMH) & (move > 0) & known(climb), leap


def _with_earlier_passes(live: Array, values: Columns) -> Array:
    """The mean of this pass and those in the road memory, where that has any."""
    if "slope_passes" not in values or not anywhere((passes := values["slope_passes"]) > 0):
        return live
    learnt = values["known_slope_deg"]
    return where(passes > 0, learnt + or_else(live - learnt, 0.0) * LIVE_PASSES / (LIVE_PASSES + passes), live)


def _filter(state: Kalman, moves: Array, heights: Array, climbs: Array, leaps: Mask) -> tuple[Kalman, Array]:
    height, gradient, (hh, hg, gg), land, terrain, jitter, span, last_miss = state
    gradients = []
    keeps: Array = np.exp(-moves / HILL_M)
    columns: tuple[Array | Mask, ...] = (moves, heights, climbs, leaps, keeps, minimum(moves / LAND_M, 1))
    # A loop, because each gain rests on the one before. `hh`, `hg` and `gg` are the covariance.
    # It is the program's hottest loop, so it avoids calls and powers.
    for move, measured, climb, leap, keep, settle in zip(*map(each, columns), strict=True):
        if leap or height != height:
            height, hh, hg, gg, span, last_miss = measured, jitter, 0.0, 0.05**2, 0.0, 0.0
            gradients.append(nan)
            continue
        rise = gradient * move
        miss = climb - rise
        jitter_now = (miss - last_miss) * (miss - last_miss) / 6.0
        jitter += ((jitter_now if jitter_now < 25.0 else 25.0) - jitter) / JITTER_FIXES
        height += rise
        gradient = land + (gradient - land) * keep
        moved_hg = hg + gg * move
        hh += (hg + moved_hg) * move + DRIFT_M2_PER_FIX
        hg = keep * moved_hg
        wander = GRADIENT_VARIANCE + TERRAIN_GAIN * terrain
        gg = wander + (gg - wander) * keep * keep

        noise = jitter + LEAST_JITTER_M2
        height_gain, gradient_gain, residual = hh / (hh + noise), hg / (hh + noise), measured - height
        height, gradient = height + height_gain * residual, gradient + gradient_gain * residual
        hh, hg, gg = height_gain * noise, gradient_gain * noise, gg - gradient_gain * hg
        land += (gradient - land) * settle
        terrain += ((gradient - land) * (gradient - land) - terrain) * move / TERRAIN_M
        span, last_miss = span + move, miss
        gradients.append(gradient if span >= MIN_SPAN_M else nan)
    return Kalman(height, gradient, (hh, hg, gg), land, terrain, jitter, span, last_miss), series_like(moves, gradients)
