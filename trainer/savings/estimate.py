"""The saving: coached trips beside what a fit to the uncoached ones expects of them.

The calendar is fitted to uncoached trips alone, so vehicles that start early are never the yardstick for those that
start late (Borusyak, Jaravel and Spiess's imputation). The interval comes from leaving out one vehicle at a time.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from edge.core.measures import DAY_S
from edge.core.readings import Array, Mask
from trainer.savings.adjusting import terms_of
from trainer.savings.levelling import RIDGE, levelled, weights_of
from trainer.savings.periods import MIN_VEHICLES, comparable, periods_of, stage_starts
from trainer.savings.results import Interval, Lack
from trainer.savings.trips import Index, Trips, group_means, members_of, numbered

# However much a vehicle drives, its fuel drifts from season to season by as much as trips of this weight stray.
DRIFT_WEIGHT = 12.0
# Next to nothing. It lets a period be solved for when its only vehicle is left out.
_CALENDAR_RIDGE = 1e-6


class Estimate(NamedTuple):
    share: Interval
    """Of what the coached trips would have used without coaching. Positive is less."""
    by_habit: list[Interval]
    """The parts of that share, for each column of `lost_shares`."""
    compared: Mask
    """The coached trips that it rests on."""
    yardsticks: int
    """How many vehicles were uncoached meanwhile, and also before."""


class _Sums(NamedTuple):
    """What vehicles add to the fit and to the mean change. Sums of these are of the same kind."""

    products: Array
    moments: Array
    weight: Array
    term_changes: Array
    changes: Array

    def effects(self, ridge: Array) -> Array:
        """For each outcome, its change under coaching, less what the terms and the calendar explain."""
        slopes = np.linalg.solve(self.products + ridge, self.moments)
        return np.asarray((self.changes - self.term_changes @ slopes) / self.weight)


def estimate(trips: Trips, coached: Mask, lost_shares: Array, since: float | None = None) -> Estimate | Lack:
    """`lost_shares` has each trip's share of energy lost to each habit. `since` is the start, if all had the same."""
    if not coached.any():
        return "coached trips"
    if not np.isin(trips.series[coached], trips.series[~coached]).any():
        return "baseline"
    stages = stage_starts(trips, coached) if since is None else np.array([since])
    period = periods_of(trips.start, stages)
    if not (compared := comparable(trips, coached, period)).any():
        return "uncoached vehicles"
    if len(np.unique(trips.vehicle[compared])) < MIN_VEHICLES:
        return "coached vehicles"
    # Later trips have no part, so that a finished trial's result stays as it is.
    in_time = period <= period[compared].max()
    shares = _shares(
        trips.only(in_time), coached[in_time], compared[in_time], period[in_time], lost_shares[in_time], stages
    )
    meanwhile = ~coached & np.isin(period, period[compared])
    before = ~coached & (period < period[compared].max())
    return Estimate(
        shares[0], shares[1:], compared, len(np.intersect1d(trips.vehicle[meanwhile], trips.vehicle[before]))
    )


def _shares(
    trips: Trips, coached: Mask, compared: Mask, period: Index, lost_shares: Array, stages: Array
) -> list[Interval]:
    """The whole saving, and then each habit's."""
    from scipy.special import stdtrit

    # Uncoached vehicles' trips are cut at the same moments, so that both kinds are adjusted in the same way.
    era = np.searchsorted(stages, trips.start, side="right")
    spell = numbered(2 * (trips.series * (len(stages) + 1) + era) + coached)
    terms = terms_of(trips, spell)
    fuel = levelled(trips, terms, spell, period, coached * (trips.start - stages[0]) / DAY_S)
    outcomes = np.column_stack((fuel, lost_shares))
    calendar = np.eye(period.max() + 1)
    parts = [
        _sums_of(trips.only(rows), np.hstack((terms.shared[rows], calendar[period[rows]])), *columns)
        for rows in members_of(trips.vehicle)
        for columns in [(outcomes[rows], coached[rows], compared[rows])]
    ]
    ridge = np.diag([RIDGE] * terms.shared.shape[1] + [_CALENDAR_RIDGE] * len(calendar))
    total = _Sums(*(reduce(np.add, column) for column in zip(*parts, strict=True)))
    without_each = (_Sums(*(whole - own for whole, own in zip(total, part, strict=True))) for part in parts)
    effects = np.array([sums.effects(ridge) for sums in (total, *without_each)])

    count = _vehicles_that_count(total, parts, ridge)
    freedom = max(count - 1, 1)
    spread = float(stdtrit(freedom, 0.975) * np.sqrt(freedom / (freedom + 1)))
    still_lost = np.average(lost_shares[compared], axis=0, weights=trips.used_l[compared])
    # What a habit still loses is a share of a smaller whole.
    by_habit = -effects[:, 1:] - np.expm1(effects[:, :1]) * still_lost
    log = _interval(effects[:, 0], spread)
    share = Interval(*(-float(np.expm1(figure)) for figure in (log.value, log.high, log.low)))
    return [share, *(_interval(column, spread) for column in by_habit.T)]


def _sums_of(trips: Trips, terms: Array, outcomes: Array, coached: Mask, compared: Mask) -> _Sums:
    """One vehicle's. Each of its series is measured from the mean of its own uncoached trips."""
    series, weights = numbered(trips.series), weights_of(trips.km, trips.has_motor)
    count, width = series.max() + 1, terms.shape[1]
    table = np.hstack((terms, outcomes))
    table -= group_means(table, weights * ~coached, series, count)[series]
    before, after = (np.bincount(series, weights * chosen, count) for chosen in (~coached, compared))
    drift = DRIFT_WEIGHT * weights_of(np.array(1e9), trips.has_motor[0])
    # The inverse of the variance of the change: 1 / (1 / before + 1 / after + 1 / drift).
    precision = before * after * drift / np.fmax(before * after + (before + after) * drift, 1e-12)
    changes = precision @ group_means(table, weights * compared, series, count)
    fitted = (table[:, :width].T * (weights * ~coached / (1 + before / (2 * drift))[series])) @ table
    return _Sums(fitted[:, :width], fitted[:, width:], np.array(precision.sum()), changes[:width], changes[width:])


def _vehicles_that_count(total: _Sums, parts: list[_Sums], ridge: Array) -> float:
    """As many equal vehicles as would pin the variance down as well. A few that drive most count as few."""
    pull = np.linalg.solve(total.products + ridge, total.term_changes)
    variances = np.array([part.weight + pull @ part.products @ pull for part in parts])
    return float(variances.sum() ** 2 / (variances**2).sum())


def _interval(figures: Array, spread: float) -> Interval:
    """The first figure is from all vehicles, and each other leaves one out."""
    value, reach = float(figures[0]), spread * float(np.linalg.norm(figures[1:] - figures[0]))
    return Interval(value, value - reach, value + reach)
