"""Each vehicle's chance of a repair in the 90 days after the records end, from its own recent ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from edge.core.measures import DAY_S, iso_time
from edge.core.readings import Array, Mask
from trainer.grid.results import BackTest

HORIZON_DAYS = 90
LOOK_BACK_DAYS = (90, 365, 1095)
# Each vehicle starts with this many repairs' worth of the fleet's rate.
PRIOR_REPAIRS = 2.0
# Longer silent than this, a vehicle has likely left the fleet, and forecasting no repair would be too easy a win.
GONE_DAYS = 730
MAX_SNAPSHOTS, MIN_EXAMPLES = 16, 150
_SPAN = 10**6


class Snapshot(NamedTuple):
    """What was known of each vehicle on one day, and whether it was `repaired` in the 90 days after."""

    present: Mask
    features: Array
    fleet_rate: Array
    own_rate: Array
    repaired: Mask


class _History:
    def __init__(self, service: pd.DataFrame, visits: pd.DataFrame) -> None:
        self._first, self._end = service["first"].to_numpy(), service.end.to_numpy()
        self._base = _SPAN * np.arange(len(service))
        self._marks = np.sort(self._base[service.index.get_indexer(visits.vehicle)] + visits.day.to_numpy())

    def _before(self, day: float) -> Array:
        return np.searchsorted(self._marks, self._base + day) - np.searchsorted(self._marks, self._base) + 0.0

    def at(self, day: float) -> Snapshot:
        watched, count = np.maximum(np.minimum(day, self._end) - self._first, 0), self._before(day)
        newest = self._marks[np.searchsorted(self._marks, self._base + day) - 1] - self._base
        quiet = np.where(count > 0, day - newest, watched)
        present = (watched > 0) & (self._end >= day)
        rate = (count[present].sum() + 0.5) / max(watched[present].sum(), 1)

        def smoothed(days: float) -> Array:
            repairs = count - self._before(day - days)
            return np.asarray((repairs + PRIOR_REPAIRS) / (np.minimum(watched, days) + PRIOR_REPAIRS / rate))

        features = np.log([*(HORIZON_DAYS * smoothed(days) for days in LOOK_BACK_DAYS), (quiet + 10) / 100]).T
        fleet, own = (
            -np.expm1(-HORIZON_DAYS * daily) for daily in (rate + 0 * quiet, smoothed(day - self._first.min()))
        )
        return Snapshot(present, features, fleet, own, self._before(day + HORIZON_DAYS) > count)

    def scored(self, day: float) -> Snapshot:
        """Only the vehicles with a repair in the last two years, or that had none yet."""
        shot = self.at(day)
        kept = shot.present & ((np.exp(shot.features[:, -1]) * 100 < GONE_DAYS) | (self._before(day) == 0))
        return Snapshot(*(part[kept] for part in shot))


def forecast(service: pd.DataFrame, visits: pd.DataFrame) -> tuple[dict[str, float], BackTest | None]:
    """Each vehicle's chance of a repair, by the method that did best on the records' last 90 days, and that test."""
    if visits.empty:
        return {}, None
    history, end, first = _History(service, visits), service.end.max(), service["first"].min()
    cuts = np.arange(end - HORIZON_DAYS, first + HORIZON_DAYS, -HORIZON_DAYS)[: MAX_SNAPSHOTS + 1]
    shots = [history.scored(day) for day in cuts]
    now, test = history.at(end), None
    chances = now.own_rate
    if shots and len(shots[0].repaired):
        held = shots[0]
        brier, fleet, own = (
            round(float(np.mean((guess - held.repaired) ** 2)), 4)
            for guess in (_learnt(shots[1:], held), held.fleet_rate, held.own_rate)
        )
        used = "recent repairs" if brier < own else "own rate"
        chances = _learnt(shots, now) if brier < own else chances
        test = BackTest(iso_time(int(cuts[0]) * DAY_S)[:10], len(held.repaired), brier, fleet, own, used)
    return dict(zip(service.index[now.present], chances[now.present].round(3).tolist(), strict=True)), test


def _learnt(earlier: list[Snapshot], now: Snapshot) -> Array:
    repaired = np.concatenate([[], *(shot.repaired for shot in earlier)])
    if len(repaired) < MIN_EXAMPLES or not 10 <= repaired.sum() <= len(repaired) - 10:
        return now.own_rate
    model = LogisticRegression().fit(np.vstack([shot.features for shot in earlier]), repaired)
    return np.asarray(model.predict_proba(now.features)[:, 1])
