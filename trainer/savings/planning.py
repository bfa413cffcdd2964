"""How wide the interval will be after a staged trial, from how much the fleet drives and how its fuel strays."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from edge.core.measures import DAY_S
from trainer.savings.adjusting import terms_of
from trainer.savings.levelling import misses_of, weights_of
from trainer.savings.periods import MIN_VEHICLES
from trainer.savings.trips import Trips, centred, numbered

# With fewer trips or days than these, a fleet's own figures say less than the typical ones.
MIN_TRIPS, MIN_DAYS = 200, 14
# As a squared natural log: a vehicle's fuel wanders by this much a day, beside the others'.
DRIFT_PER_DAY = 1.8e-5


class Noise(NamedTuple):
    """The defaults are Ann Arbor's trips, at an assumed two a day."""

    trip_sd: float = 0.08
    """As a natural log: how far a very long trip strays from what its conditions explain."""
    weight_per_day: float = 0.75
    """The trips that a vehicle makes in a day, each counted by `weights_of`."""
    from_own_trips: bool = False


def noise_of(trips: Trips) -> Noise:
    """From a fleet's measured trips, or typical figures if it has too few."""
    if len(trips.km) < MIN_TRIPS or np.ptp(trips.start) < MIN_DAYS * DAY_S:
        return Noise()
    weights, vehicle = weights_of(trips.km, trips.has_motor), numbered(trips.vehicle)
    spell = numbered(trips.series)
    table = centred(np.column_stack((terms_of(trips, spell).shared, np.log(trips.used_l / trips.km))), weights, spell)
    misses = misses_of(table, weights)
    free = len(misses) - spell.max() - table.shape[1]
    if free < MIN_TRIPS / 2:
        return Noise()
    first = np.full(vehicle.max() + 1, np.inf)
    np.minimum.at(first, vehicle, trips.start)
    days = np.fmax((trips.start.max() - first) / DAY_S, MIN_DAYS)
    return Noise(float(np.sqrt(weights @ misses**2 / free)), float(np.mean(np.bincount(vehicle, weights) / days)), True)


def expected_width_pct(noise: Noise, stages: Sequence[tuple[int, float]], days: float) -> float:
    """The width of the 95% interval after so many days, in points. It is infinite if nothing can be compared.

    Each stage is its number of vehicles, and the day from which they are coached. Before it they are silent.
    Vehicles drift apart, so beyond some months a longer trial is no surer.
    """
    from scipy.special import stdtrit

    sizes, starts = np.array(stages, float).reshape(-1, 2).T
    edges = np.unique(np.clip([0, *starts, days], 0, days))
    lengths, middles = np.diff(edges), (edges[1:] + edges[:-1]) / 2
    silent = middles < starts[:, None]
    compared = ~silent & silent.any(axis=1)[:, None] & (sizes @ silent >= MIN_VEHICLES)
    if sizes @ compared.any(axis=1) < MIN_VEHICLES:
        return np.inf
    # The estimate is a weighted sum of each stage's mean in each period. These are its weights.
    mass = sizes[:, None] * lengths
    before, after = (mass * silent).sum(axis=1), (mass * compared).sum(axis=1)
    share = before * after / np.fmax(before + after, 1e-9)
    counted = mass * compared * (share / share.sum() / np.fmax(after, 1e-9))[:, None]
    stage, period = np.indices(mass.shape).reshape(2, -1)
    design = np.hstack((np.eye(len(sizes))[stage], np.eye(len(lengths))[period]))
    fitted = design.T * (mass * silent).ravel()
    weights = counted - (counted.ravel() @ design @ np.linalg.pinv(fitted @ design) @ fitted).reshape(mass.shape)
    # Of one vehicle's means: a random walk, and its trips' own scatter.
    covariance = DRIFT_PER_DAY * (np.minimum.outer(middles, middles) - np.diag(lengths) / 6)
    covariance += np.diag(noise.trip_sd**2 / (noise.weight_per_day * lengths))
    variance = (((weights @ covariance) * weights).sum(axis=1) / np.fmax(sizes, 1)).sum()
    return float(200 * stdtrit(max(0.7 * sizes.sum() - 1, 1), 0.975) * np.sqrt(variance))


def width_to_see_pct(saving_pct: float, chance: float = 0.8) -> float:
    """The widest interval with which a true saving of this size is told from none, with this chance."""
    z_95, z_chance = map(NormalDist().inv_cdf, (0.975, chance))
    return 2 * saving_pct * z_95 / (z_95 + z_chance)
