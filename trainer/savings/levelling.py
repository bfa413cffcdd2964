"""Each trip's fuel for a km, freed of its vehicle's own ways with weather and roads, and of freak readings."""

import numpy as np

from edge.core.readings import Array, Mask
from trainer.savings.adjusting import Terms
from trainer.savings.trips import Index, Trips, centred, members_of

# A trip this long has half the weight of a very long one. The fuel of a vehicle with a motor strays more.
HALF_WEIGHT_KM, MOTOR_WEIGHT = 6.0, 0.45
# As weights of trips: how firmly a shared slope is held at zero, and a vehicle's own at the fleet's.
RIDGE, OWN_RIDGE = 2.0, 4.0
# As a natural log: a very long trip counts as at most this far from the others of its spell. A short one has more room.
FARTHEST = 0.2


def weights_of(km: Array, has_motor: Mask) -> Array:
    return km / (km + HALF_WEIGHT_KM) * np.where(has_motor, MOTOR_WEIGHT, 1)


def levelled(trips: Trips, terms: Terms, spell: Index, period: Index, days_coached: Array) -> Array:
    """As natural logs. It looks only at differences within a spell, so a step from one to the next stays whole.

    `days_coached` is a term of the fit, so that a saving that grows or fades is not taken for weather.
    """
    weights, fuel = weights_of(trips.km, trips.has_motor), np.log(trips.used_l / trips.km)
    table = np.column_stack((terms.shared, days_coached / 30, fuel))
    for group in (spell, period) * 3 + (spell,):
        table = centred(table, weights, group)
    misses = misses_of(table, weights)
    within = centred(terms.own, weights, spell)
    for rows in members_of(trips.series):
        slopes = slopes_of(within[rows], misses[rows], weights[rows], OWN_RIDGE)
        fuel[rows] -= terms.own[rows] @ slopes
        misses[rows] -= within[rows] @ slopes
    limit = FARTHEST / np.sqrt(weights)
    return np.asarray(fuel - misses + np.clip(misses, -limit, limit))


def misses_of(table: Array, weights: Array) -> Array:
    """What the other columns leave unexplained of the last."""
    return table[:, -1] - table[:, :-1] @ slopes_of(table[:, :-1], table[:, -1], weights, RIDGE)


def slopes_of(terms: Array, outcome: Array, weights: Array, ridge: float) -> Array:
    weighted = terms.T * weights
    return np.linalg.solve(weighted @ terms + ridge * np.eye(len(weighted)), weighted @ outcome)
