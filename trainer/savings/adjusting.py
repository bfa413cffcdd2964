"""What moves a trip's fuel and is not the driver's doing, as the terms of a regression.

Speed, acceleration, revs, idling and duration must never be among them, or what coaching saves is adjusted away.
"""

from typing import NamedTuple

import numpy as np

from edge.core.measures import DAY_S
from edge.core.readings import Array
from edge.core.series import or_else
from trainer.fuel.warmth import COOLING_S
from trainer.savings.trips import MIN_L_PER_KM, Index, Trips, group_means, numbered

# A stretch counts as an average one, and as the fleet finds it, until about this much has been driven on it.
PRIOR_KM, OWN_PRIOR_KM = 0.4, 0.6
COST_RANGE, ROUNDS = (0.3, 3.0), 3
# An engine warms up over about this far.
WARMING_KM = 3.0
WARM_COOLANT_C = 85.0
# Below the first a vehicle is heated and its oil is thick. Above the second it is cooled.
HEATING_BELOW_C, COOLING_ABOVE_C = 18.0, 22.0
# The fleet's thermometers are averaged over the first span, and say little of the weather beyond the second.
READINGS_S, WEATHER_S = 3 * 3600, 3 * DAY_S
YEAR_S = 365.25 * DAY_S


class Terms(NamedTuple):
    """A row for each trip. Each column is scaled so that a change of 1 moves fuel by some percent."""

    shared: Array
    own: Array
    """Those of the shared terms to which each vehicle answers in its own way."""


def terms_of(trips: Trips, spell: Index) -> Terms:
    """`spell` numbers the runs of a series' trips within which nobody's coaching began."""
    by_fleet, by_own, winding = road_terms(trips, spell).T
    length, warming = np.log(trips.km / 5), 3 * WARMING_KM / (WARMING_KM + trips.km)
    outside_c = _outside_c(trips)
    cold, hot = np.fmax(HEATING_BELOW_C - outside_c, 0) / 10, np.fmax(outside_c - COOLING_ABOVE_C, 0) / 10
    cooled = -np.expm1(-or_else(trips.parked_s, np.inf) / COOLING_S)
    cooled = or_else(np.clip((WARM_COOLANT_C - trips.coolant_c) / 60, 0, 1.5), cooled)
    ends = trips.gained_j_per_kg / trips.km / 100, or_else(trips.climb_m, 0.0) / trips.km / 10
    physical = [by_fleet, by_own, winding, length, warming, *ends, cold, hot, cooled]
    physical += [cold * warming, cooled * warming, cold * cooled * warming]
    # A vehicle with a motor answers to each of these differently: it recovers braking, and runs its engine for heat.
    with_motor = [trips.has_motor * term for term in (*physical, *waves(trips.start, YEAR_S))]
    clock = [wave for turns in (1, 2, 3) for wave in waves(trips.start, DAY_S / turns)]
    clock += waves(trips.start, 7 * DAY_S)
    return Terms(np.array([*physical, *with_motor, *clock]).T, np.array([by_fleet, length, cold, hot, cooled]).T)


def waves(time: Array, period_s: float) -> list[Array]:
    """With these two, a fit can put its peak anywhere in the cycle, so it needs no time zone."""
    return [wave(2 * np.pi * time / period_s) for wave in (np.sin, np.cos)]


def road_terms(trips: Trips, spell: Index) -> Array:
    """A row for each trip. One whose positions have been deleted has the row that it had then."""
    return or_else(trips.kept_road_terms, np.array(_of_roads(trips, spell)).T)


def _of_roads(trips: Trips, spell: Index) -> tuple[Array, Array, Array]:
    """How dear each trip's roads are by all other trips, how much dearer by its own vehicle's, and its turns."""
    count = len(trips.km)
    trip, passes = trips.passes()
    km, litres = np.fmax(passes["km"], 0).astype(float), passes["litres"].astype(float)
    stretch, alike = numbered(passes["key"]), spell[trip]
    cost = np.ones(len(trip))
    for _ in range(ROUNDS):
        # A pass is held against the rest of its own spell, so that a saving makes no road look cheap.
        l_per_km = np.bincount(alike, litres) / np.fmax(np.bincount(alike, km * cost), 1e-9)
        as_km = litres / np.fmax(l_per_km, MIN_L_PER_KM)[alike]
        cost = (_of_others(as_km, stretch) + PRIOR_KM) / (_of_others(km, stretch) + PRIOR_KM)
    own = numbered(stretch * (trips.vehicle.max() + 1) + trips.vehicle[trip])
    own_cost = (_of_others(as_km, own) + OWN_PRIOR_KM * cost) / (_of_others(km, own) + OWN_PRIOR_KM)

    def mean_of(amounts: Array, usual_per_km: float) -> Array:
        """For each km of each trip. Where it has no positions, it gets what is usual."""
        unplaced_km = np.fmax(trips.km - np.bincount(trip, km, count), 0)
        return np.asarray((np.bincount(trip, amounts, count) + usual_per_km * unplaced_km) / trips.km)

    by_fleet, by_own = (np.log(np.clip(mean_of(km * one, 1.0), *COST_RANGE)) for one in (cost, own_cost))
    turns = mean_of(passes["turns"], passes["turns"].sum() / max(km.sum(), 1e-9))
    return 5 * by_fleet, 5 * (by_own - by_fleet), np.log(turns + 0.5)


def _of_others(amounts: Array, stretch: Index) -> Array:
    return np.bincount(stretch, amounts)[stretch] - amounts


def _outside_c(trips: Trips) -> Array:
    """Each trip's own reading, or else the fleet's at about that time, or else what is usual at that time of year."""
    known = ~np.isnan(trips.outside_c)
    if not known.any():
        return np.full(len(known), HEATING_BELOW_C)
    span = numbered((trips.start[known] // READINGS_S).astype(int))
    readings = np.column_stack((trips.start, trips.outside_c))[known]
    times, read_c = group_means(readings, np.ones(len(span)), span, span.max() + 1).T

    def cycles(time: Array) -> Array:
        return np.array([*waves(time, YEAR_S), *waves(time, DAY_S)]).T

    centred = cycles(times) - cycles(times).mean(axis=0)
    # The ridge keeps a few days of readings from making a wild year.
    swing = np.linalg.solve(centred.T @ centred + 3 * np.eye(4), centred.T @ read_c)
    weather = read_c - cycles(times) @ swing
    before = np.searchsorted(times, trips.start).clip(1, len(times)) - 1
    away_s = np.minimum(*(np.abs(trips.start - times[at]) for at in (before, np.minimum(before + 1, len(times) - 1))))
    unusual = (np.interp(trips.start, times, weather) - weather.mean()) * np.exp(-away_s / WEATHER_S)
    return or_else(trips.outside_c, cycles(trips.start) @ swing + weather.mean() + unusual)
