"""Times to and between repairs. A wait that is still going on is censored."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import CensoredData, ecdf

from edge.core.readings import Array, Mask
from trainer.grid.results import Survival

MIN_REPAIRS, RESAMPLES, CURVE_POINTS = 5, 200, 60


class Weibull(NamedTuple):
    shape: float
    scale: float


def weibull(times: Array, failed: Mask, counts: Array | None = None) -> Weibull:
    """Maximum likelihood. The scale drops out, which leaves one root to find, quickly enough to bootstrap."""
    counts = np.ones(len(times)) if counts is None else counts
    longest, failures = times[counts > 0].max(), counts[failed].sum()
    logs = np.log(np.minimum(times / longest, 1))
    mean_log = counts[failed] @ logs[failed] / failures if failures else np.nan

    def slope(shape: float) -> float:
        powers = counts * np.exp(shape * logs)
        return float(1 / shape + mean_log - powers @ logs / powers.sum())

    if not slope(0.02) > 0 > slope(50):
        return Weibull(np.nan, np.nan)
    shape = brentq(slope, 0.02, 50)
    return Weibull(shape, float(longest * (counts @ np.exp(shape * logs) / failures) ** (1 / shape)))


def mean_cumulative(repairs: Array, ends: Array, at: Array) -> Array:
    """Nelson's mean number of repairs by each time, among the vehicles still watched."""
    times = np.sort(repairs)
    watched = len(ends) - np.searchsorted(np.sort(ends), times)
    return np.append(0, (1 / watched).cumsum())[np.searchsorted(times, at, side="right")]


def study(service: pd.DataFrame, visits: pd.DataFrame) -> Survival | None:
    """Fits the waits between repairs. The first counts from the start of the records or of the vehicle's service."""
    visits = visits[visits.vehicle.isin(service.index)]
    ends = pd.DataFrame({"vehicle": service.index, "day": service.end.to_numpy() - 0.5, "failed": False})
    waits = pd.concat([visits.assign(failed=True), ends]).sort_values(["vehicle", "day"])
    began = service["first"].reindex(waits.vehicle).to_numpy() - 0.5
    age, failed = waits.day.to_numpy() - began, waits.failed.to_numpy(bool)
    days = np.where(waits.vehicle.duplicated(), np.diff(age, prepend=0), age)
    if failed.sum() < MIN_REPAIRS or np.isnan((fitted := weibull(days, failed)).shape):
        return None

    # Whole vehicles are resampled, since one vehicle's waits are alike.
    rng, owner = np.random.default_rng(0), service.index.get_indexer(waits.vehicle)
    signed, place = np.unique(np.where(failed, days, -days), return_inverse=True)
    draws = rng.multinomial(len(service), np.full(len(service), 1 / len(service)), RESAMPLES)
    resampled = [weibull(np.abs(signed), signed > 0, 1.0 * np.bincount(place, draw[owner])) for draw in draws]
    shapes, scales = np.nanpercentile([*resampled, fitted], [2.5, 97.5], axis=0).round(2).T.tolist()

    curve = ecdf(CensoredData.right_censored(days, ~failed)).sf
    at = np.unique(np.linspace(0, np.percentile(days, 98), CURVE_POINTS).round())
    ages = np.unique(np.linspace(0, age.max(), CURVE_POINTS).round())
    trend = "Repairs come at about random times"
    if len(service) < MIN_REPAIRS:
        trend = "There are too few vehicles to tell wear from luck"
    elif shapes[0] > 1:
        trend = "A repair gets likelier the longer a vehicle has gone without one, as with wear"
    elif shapes[1] < 1:
        trend = "Repairs come in bunches, as with repeat visits or a few troublesome vehicles"
    return Survival(
        repairs=int(failed.sum()),
        censored=int((~failed).sum()),
        shape=round(fitted.shape, 3),
        scale_days=round(fitted.scale, 1),
        shape_range=tuple(shapes),
        scale_range=tuple(scales),
        kaplan_meier=list(zip(at.tolist(), curve.evaluate(at).round(4).tolist(), strict=True)),
        mean_repairs=list(
            zip(ages.tolist(), mean_cumulative(age[failed], age[~failed], ages).round(3).tolist(), strict=True)
        ),
        meaning=f"{trend}; half are back within {fitted.scale * np.log(2) ** (1 / fitted.shape):.0f} days.",
    )
