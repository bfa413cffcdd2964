"""Fitting the grid's regressions. A habit is used only if it is significant after allowing for all that are tried."""

import numpy as np
from scipy.special import ndtri, stdtr
from scipy.stats import rankdata

from edge.core.readings import Array, Mask
from trainer.grid.zone_model import ZoneModel, logarithms, straighten

# For all habits together, on one axis. Over two axes and four grids, about one fleet in fifty gets a false lever.
HABITS_P = 0.003
# A fixed predictor gets in easily, so that no habit takes the credit for mileage or age.
FIXED_P = 0.05
MAX_INPUTS, VEHICLES_PER_INPUT = 8, 6


def fit_lines(names: list[str], actionable: Mask, rows: Array, yearly: Array) -> ZoneModel:
    """Fits one regression for each axis. `rows` has a column for each name, and `yearly` one for each axis."""
    known = np.where(np.isnan(rows).all(axis=0), 0.0, rows)
    least, low, usual, high, most = np.nanpercentile(known, [0, 10, 50, 90, 100], axis=0).reshape(5, -1)
    # One mistyped figure must not set a slope.
    reach = np.where(high > low, 1.5 * (high - low), np.inf)
    low, high = np.maximum(least, low - reach), np.minimum(most, high + reach)
    table = np.clip(np.where(np.isnan(rows), usual, rows), low, high)
    # A straight line through a long-tailed habit would promise its worst vehicles more than they spend.
    bends = np.where((low >= 0) & (table.mean(axis=0) > usual + table.std(axis=0) / 20), table.mean(axis=0) / 4, 0)
    table = straighten(table, bends)
    offsets = np.maximum(yearly, 0).mean(axis=0) / 4 + 1e-9
    logs = logarithms(yearly, offsets)
    # On normal scores the t-test holds however skewed the costs and habits are.
    scores = ndtri(rankdata(logs, axis=0) / (len(logs) + 1))

    limits = np.where(actionable, HABITS_P / max(actionable.sum(), 1), FIXED_P)
    proven = np.isin(np.arange(len(names)), _select(table, scores, limits))
    # What has proved itself on one axis needs less proof on the other.
    chosen = [_select(table, axis[:, None], FIXED_P * proven) for axis in scores.T]
    columns = sorted({column for own in chosen for column in own})
    weights, errors = np.zeros((2, len(chosen), len(names)))
    for axis, own in enumerate(chosen):
        weights[axis, own], errors[axis, own] = _regress(table[:, own], logs[:, axis])
    residuals = logs - table @ weights.T
    return ZoneModel(
        inputs=[names[column] for column in columns],
        usual=usual[columns].tolist(),
        low=low[columns].tolist(),
        high=high[columns].tolist(),
        bends=bends[columns].tolist(),
        weights=weights[:, columns].tolist(),
        weight_errors=errors[:, columns].tolist(),
        intercepts=residuals.mean(axis=0).tolist(),
        offsets=offsets.tolist(),
        scatter=np.atleast_2d(np.cov(residuals.T, ddof=min(1 + len(columns), len(logs) - 1))).tolist(),
    )


def _select(table: Array, targets: Array, limits: Array) -> list[int]:
    """Picks columns by forward selection, and then drops those that later picks explain."""
    chosen: list[int] = []
    while len(chosen) < min(MAX_INPUTS, len(table) // VEHICLES_PER_INPUT):
        p = _p_values(table, targets, chosen)
        if not (p < limits).any():
            break
        chosen.append(int(np.where(p < limits, p, np.inf).argmin()))
    for column in list(chosen):
        others = [other for other in chosen if other != column]
        if _p_values(table, targets, others)[column] >= limits[column]:
            chosen = others
    return chosen


def _p_values(table: Array, targets: Array, given: list[int]) -> Array:
    """The p-value of each column's partial correlation with the target that it goes best with."""
    basis = np.linalg.qr(np.column_stack((np.ones(len(table)), table[:, given])))[0]
    rest, left = table - basis @ (basis.T @ table), targets - basis @ (basis.T @ targets)
    spread = np.linalg.norm(rest, axis=0)
    varies = spread > 1e-7 * np.linalg.norm(table, axis=0)
    r = (left / (np.linalg.norm(left, axis=0) + 1e-12)).T @ rest / np.where(varies, spread, np.inf)
    r = np.minimum(np.abs(r).max(axis=0), 1 - 1e-12)
    freedom = len(table) - len(given) - 2
    return np.asarray(2 * stdtr(freedom, -r * np.sqrt(freedom / (1 - r**2))))


def _regress(table: Array, target: Array) -> tuple[Array, Array]:
    """Slopes and their standard errors."""
    centred, scale = table - table.mean(axis=0), table.std(axis=0)
    inverse = np.linalg.pinv(centred / scale) / scale[:, None]
    slopes = inverse @ target
    noise = np.std(target - centred @ slopes, ddof=table.shape[1] + 1) if len(target) > 1 else 0.0
    return slopes, noise * np.linalg.norm(inverse, axis=1)
