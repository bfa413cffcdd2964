"""The fuel paper's statistics: description, correlation, the effect of gear, and the regression's checks."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.diagnostic import het_white, linear_reset
from statsmodels.stats.stattools import durbin_watson

from edge.core.readings import Array

# SciPy's p-value for Shapiro-Wilk is reliable up to this many values.
SHAPIRO_ROWS = 5000
MIN_GEAR_ROWS = 10
_MEASURES: dict[str, Any] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max, "sd": np.std}


def describe(columns: dict[str, Array]) -> dict[str, dict[str, float]]:
    return {
        name: {key: float(measure(values)) for key, measure in _MEASURES.items()} for name, values in columns.items()
    }


def correlations(columns: dict[str, Array]) -> dict[str, dict[str, float]]:
    table = np.corrcoef(list(columns.values())).tolist()
    return {name: dict(zip(columns, row, strict=True)) for name, row in zip(columns, table, strict=True)}


def gear_tests(gears: Array, fuel: Array) -> list[dict[str, float]]:
    """Mann-Whitney's U between each gear and the next."""
    groups = {int(gear): fuel[gears == gear] for gear in np.unique(gears) if (gears == gear).sum() >= MIN_GEAR_ROWS}
    tests = []
    for lower, upper in pairwise(groups):
        result = stats.mannwhitneyu(groups[lower], groups[upper])
        medians = {"lower_median": float(np.median(groups[lower])), "upper_median": float(np.median(groups[upper]))}
        test = {"u": float(result.statistic), "p": float(result.pvalue)}
        tests.append({"lower": lower, "upper": upper} | test | medians)
    return tests


def regression(names: list[str], inputs: Array, fuel: Array) -> dict[str, Any]:
    """`inputs` are in time order, which Durbin-Watson needs."""
    constant = np.ones((len(fuel), 1))
    fit = OLS(fuel, np.hstack((constant, inputs))).fit()
    shapiro = stats.shapiro(fit.resid[:: 1 + len(fuel) // SHAPIRO_ROWS])
    # Standardised, or the squares of rpm leave White's own regression singular to the machine.
    white, white_p, *_ = het_white(fit.resid, np.hstack((constant, stats.zscore(inputs))))
    reset = linear_reset(fit, power=3, use_f=True)
    return {
        "coefficients": {
            name: {"value": float(value), "p": float(p)}
            for name, value, p in zip(["intercept", *names], fit.params, fit.pvalues, strict=True)
        },
        "r2": float(fit.rsquared),
        "f": {"statistic": float(fit.fvalue), "p": float(fit.f_pvalue)},
        "shapiro_wilk": {"statistic": float(shapiro.statistic), "p": float(shapiro.pvalue)},
        "white": {"statistic": float(white), "p": float(white_p)},
        "durbin_watson": float(durbin_watson(fit.resid)),
        "reset": {"statistic": float(reset.fvalue), "p": float(reset.pvalue)},
    }
