"""From the passes over a stretch to what lies ahead of a vehicle that is on it now."""

from math import exp, log, sqrt
from operator import mul
from typing import NamedTuple

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Columns
from edge.roads.memory import FLEET_PASSES, OWN_PASSES, counting
from edge.roads.slowdowns import FALL_KMH

# Stored trips refer to a reason by its place, so add new ones at the end.
REASONS = ("junction", "bend", "lower_limit", "crest")
# What is expected of an unknown road, and how many passes that counts for.
USUAL_SHARE, SHARE_PRIOR = 0.3, 1.5
USUAL_FALL_KMH, USUAL_SPREAD_KMH, FALL_PRIOR = 14.0, 17.0, 0.5
# A vehicle keeps to its own turnings, so the whole fleet counts for only this many of its passes.
FLEET_COUNTS_FOR, HALF_AT_PASSES = 3.0, 5.0
LEAST_SPREAD_KMH = 6.3
# A logistic regression, fitted on real drives by benchmarks/look_ahead_fit.py.
WEIGHTS = {"constant": 0.81, "share": 0.37, "room": 1.3, "gain": -0.166, "fall": 0.037, "rate": -2.17, "time": -0.038}


class Passes(NamedTuple):
    """How many passes of a stretch count, after forgetting, and their means. See `memory.FIELDS`."""

    counting: float
    fast: float
    lowest_kmh: float
    lowest_kmh_squared: float
    slowed: float
    slowed_to_kmh: float
    slowed_after_m: float
    slowed_climb_m: float
    for_bend: float
    for_lower_limit: float
    for_crest: float


class Slowdown(NamedTuple):
    """The mean of the slowdowns that followed a stretch, as a vehicle at its present speed would meet it."""

    to_kmh: float
    after_m: float
    after_s: float
    rate_ms2: float
    """The steady deceleration that would get the vehicle there."""
    climb_m: float
    reason: int
    evidence: tuple[float, ...]
    """The terms that WEIGHTS weigh."""

    @property
    def chance(self) -> float:
        """How likely the speed is to fall by FALL_KMH within AHEAD_S."""
        return 1 / (1 + exp(-sum(map(mul, WEIGHTS.values(), self.evidence))))


_COLUMNS = {whose: [f"{whose}_{name}" for name in ("passes", *Passes._fields[1:])] for whose in ("own", "fleet")}


def passes_at(values: Columns, row: int) -> tuple[Passes, Passes]:
    """The vehicle's own passes and the fleet's, in one second of what `recalled` gave."""
    own, fleet = ([values[name].item(row) for name in names] for names in _COLUMNS.values())
    return Passes(counting(own[0], OWN_PASSES), *own[1:]), Passes(counting(fleet[0], FLEET_PASSES), *fleet[1:])


def slowdown_ahead(own: Passes, fleet: Passes, speed_kmh: float, gain_kmh: float) -> Slowdown | None:
    """None if no pass has slowed after this stretch. `gain_kmh` is the speed's rise in the last second."""
    fleet_weight = FLEET_COUNTS_FOR * fleet.counting / (fleet.counting + HALF_AT_PASSES)
    both = Passes(*(own.counting * one + fleet_weight * other for one, other in zip(own, fleet, strict=True)))
    if not (both.slowed > 0 and both.slowed_after_m > 0 and speed_kmh > 0):
        return None
    to_kmh, after_m = max(both.slowed_to_kmh, 0) / both.slowed, both.slowed_after_m / both.slowed
    after_s = 2 * after_m * KMH_PER_MS / (speed_kmh + to_kmh)
    rate_ms2 = (speed_kmh - to_kmh) / KMH_PER_MS / after_s
    others = (both.for_bend, both.for_lower_limit, both.for_crest)
    votes = (both.slowed - sum(others), *others)
    fall_kmh = _within(speed_kmh - to_kmh, -300, 30)
    # Each term stays within the range of the fit. At a high rate, those who had to stop were slowing by now.
    terms = (_within(gain_kmh, -2, 5), fall_kmh, _within(rate_ms2, 0, 1.5), min(after_s, 35))
    evidence = (1.0, *_share_and_room(own, fleet, speed_kmh), *terms)
    climb_m = both.slowed_climb_m / both.slowed
    return Slowdown(to_kmh, after_m, after_s, rate_ms2, climb_m, votes.index(max(votes)), evidence)


def _share_and_room(own: Passes, fleet: Passes, speed_kmh: float) -> tuple[float, float]:
    """The log odds that a pass slowed, and how far the usual lowest speed is below the mark, in its own spreads."""
    own_fast, fleet_fast = own.counting * own.fast, fleet.counting * fleet.fast

    def blended(own_mean: float, fleet_mean: float, usual: float, prior: float) -> float:
        by_fleet = (fleet.counting * fleet_mean + prior * usual) / (fleet_fast + prior)
        counts_for = prior + (FLEET_COUNTS_FOR - prior) * fleet_fast / (fleet_fast + HALF_AT_PASSES)
        return (own.counting * own_mean + counts_for * by_fleet) / (own_fast + counts_for)

    share, usual = (
        _within(blended(own.slowed, fleet.slowed, USUAL_SHARE, SHARE_PRIOR), 0, 1),
        speed_kmh - USUAL_FALL_KMH,
    )
    lowest = blended(own.lowest_kmh, fleet.lowest_kmh, usual, FALL_PRIOR)
    squared = blended(own.lowest_kmh_squared, fleet.lowest_kmh_squared, usual**2 + USUAL_SPREAD_KMH**2, FALL_PRIOR)
    room = (speed_kmh - FALL_KMH - lowest) / sqrt(max(squared - lowest**2, 0) + LEAST_SPREAD_KMH**2)
    return log((share + 0.02) / (1.02 - share)), _within(room, -3, 3)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
