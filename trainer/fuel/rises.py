"""How far the newest trips' fuel ratios stand above the earlier ones, once the weather is allowed for.

It is generalised least squares for a step. The usual effects of cold, heat and cold starts are priors, which the
vehicle's own past corrects. Weather that the vehicle has not met before widens the standard error.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.core.readings import Array, Columns, Mask
from edge.core.series import or_else
from edge.core.vehicle import Vehicle

DAY_S, YEAR_DAYS, COLDEST_DAY = 86_400, 365.25, 20
# Ratios are natural logs. These figures were set on the Ann Arbor vehicles.
# A long trip's usual scatter, and the running time at which the variance is double.
TRIP_SD, SHORT_S = 0.035, 300
# That prior's weight in trips. Only the ratio for motion scatters much alike on every vehicle.
PRIOR_TRIPS = {"for_motion": 15, "unladen": 2, "for_load": 2}
# Trips within days share wind and errands, in proportion to their scatter. Tyres and fuel change over months.
SPELL_SHARE, SPELL_DAYS = 0.5, 2.0
SLOW_SD, SLOW_DAYS = 0.015, 200.0
SEASON_SD, SEASON_SD_WITHOUT_THERMOMETER = 0.005, 0.013
# A cold snap or a heat wave that no thermometer saw.
UNMEASURED_SD, UNMEASURED_DAYS = 0.015, 7.0
# The usual effect, and its spread between vehicles: of 20 degrees below MILD_C, 15 above it, and a wholly cold engine.
MILD_C = (15.0, 20.0)
EFFECTS, EFFECT_SDS = np.array([0.025, 0.08, 0.02]), np.array([0.045, 0.045, 0.07])
# A hybrid's air conditioning shows in its revs, which the ratio has already allowed for.
HYBRID_EFFECTS = np.array([0.025, -0.03, 0.04])
# The unladen ratio rests on idling, which the weather moves more.
IDLE_SENSITIVITY = 2.0
# Student's t: a trip far from its neighbours counts for less.
NEIGHBOURS, TAIL_DEGREES = 5, 4


class Rises(NamedTuple):
    """Element n is for the newest n + 1 trips, against all before them."""

    size: Array
    error: Array


def rises(trips: Columns, measure: str, vehicle: Vehicle) -> Rises:
    """Takes trips as `trip_ratios` gives them, and the name of one of their ratios."""
    weather, measured = _weather(trips)
    sensitivity = IDLE_SENSITIVITY if measure == "unladen" else 1.0
    weather = sensitivity * weather
    ratios = trips[measure] - weather @ (EFFECTS if vehicle.drivetrain.idles else HYBRID_EFFECTS)
    days = trips["start"] / DAY_S
    apart = np.abs(days[:, None] - days)
    scatter, variances = _scatter(ratios, 1 + SHORT_S / trips["running_s"], PRIOR_TRIPS[measure])
    seasons = sensitivity * _seasons(days)
    seasons = np.hstack((SEASON_SD * seasons, SEASON_SD_WITHOUT_THERMOMETER * seasons * ~measured[:, None]))
    # The column of ones leaves the vehicle's usual level free.
    causes = np.column_stack((weather * EFFECT_SDS, seasons, np.ones(len(days))))
    covariance = np.diag(variances) + causes @ causes.T + SLOW_SD**2 * np.exp(-apart / SLOW_DAYS)
    covariance += (SPELL_SHARE * scatter) ** 2 * np.exp(-apart / SPELL_DAYS)
    guessed = UNMEASURED_SD * ~measured * (weather[:, 0] + weather[:, 1] + 0.3)
    covariance += np.outer(guessed, guessed) * np.exp(-apart / UNMEASURED_DAYS)
    precision = np.linalg.inv(covariance)[::-1, ::-1]
    information = precision.cumsum(axis=0).cumsum(axis=1).diagonal()
    return Rises((precision @ (ratios - np.median(ratios))[::-1]).cumsum() / information, information**-0.5)


def _seasons(days: Array) -> Array:
    """Waves of a year and of half a year, since both winter and summer can cost fuel."""
    turn = 2 * np.pi * days / YEAR_DAYS
    return np.column_stack((np.cos(turn), np.sin(turn), np.cos(2 * turn), np.sin(2 * turn)))


def _weather(trips: Columns) -> tuple[Array, Mask]:
    """Each trip's cold, heat and cold start in the units of EFFECTS, and whether its temperature was measured."""
    outside, days = trips["outside_c"], trips["start"] / DAY_S
    measured = np.isfinite(outside)
    # A trip without a reading takes the season's temperature, corrected by the readings nearest in the year.
    usual = _climate_c(days, trips["lat"])
    nearness = np.exp(10 * (np.cos(2 * np.pi * (days[:, None] - days[measured]) / YEAR_DAYS) - 1))
    outside = or_else(outside, usual + nearness @ (outside - usual)[measured] / (nearness.sum(axis=1) + 1))
    cold, heat = np.maximum(MILD_C[0] - outside, 0) / 20, np.clip(outside - MILD_C[1], 0, 15) / 15
    return np.column_stack((cold, heat, trips["cold_share"])), measured


def _climate_c(days: Array, lats: Array) -> Array:
    """A rough daytime temperature for the time of year and the latitude. With no position it is always mild."""
    if np.isnan(lats).all():
        return np.full(len(days), MILD_C[0])
    lat = np.nanmedian(lats)
    winter: Array = np.cos(2 * np.pi * (days - COLDEST_DAY) / YEAR_DAYS)
    return 29 - 0.55 * max(abs(float(lat)) - 15, 0) - 0.3 * float(lat) * winter


def _scatter(ratios: Array, shortness: Array, prior_trips: int) -> tuple[float, Array]:
    """A long trip's scatter on this vehicle, and each trip's own variance. A step spoils only one difference."""
    squares = np.diff(ratios) ** 2 / (shortness[1:] + shortness[:-1])
    squares = np.minimum(squares, 12 * np.median(squares))
    variance = (squares.sum() + prior_trips * TRIP_SD**2) / (len(squares) + prior_trips)
    usual = np.pad(np.median(sliding_window_view(ratios, NEIGHBOURS), axis=1), NEIGHBOURS // 2, mode="edge")
    own = variance * shortness
    return float(np.sqrt(variance)), np.maximum(own, (TAIL_DEGREES * own + (ratios - usual) ** 2) / (TAIL_DEGREES + 1))
