"""Driving style over the last few seconds.

Each feature is one-sided: zero is calm, or no evidence, and more is always harsher. All but `surge_wkg` are zero
in easy driving, so a unit that lacks a sensor scores such driving as one that has it.
"""

from typing import NamedTuple

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import (
    anywhere,
    as_number,
    fmax,
    fmin,
    full_like,
    known,
    maximum,
    minimum,
    missing,
    or_else,
    pick,
    spread,
    where,
)
from edge.core.vehicle import WEIGHT_CLASSES, Vehicle, weight_class
from edge.signals.history import Counts, Last, Windows, empty_tails, highest, hold, known_mean, lowest, no_flags

FEATURES = {
    "launch_ms2": "m/s2",
    "braking_ms2": "m/s2",
    "cornering_ms2": "m/s2",
    "jerk_ms3": "m/s3",
    "surge_wkg": "W/kg",
    "swing_ms2": "m/s2",
    "excess_kmh": "km/h",
    "excess_rpm": "rpm",
    "excess_load_pct": "%",
    "stab_pct": "%",
}
CONTEXT = {"road": "urban, rural, motorway", "weight_class": ", ".join(WEIGHT_CLASSES)}


class Norms(NamedTuple):
    """The limits of easy driving in one weight class."""

    share_of_g: float
    """The share of a car's limits on acceleration that applies. A tall, heavy vehicle is harsh sooner."""
    fast_kmh: float
    thrifty_kmh: float
    """A motorway speed that saves fuel and still keeps up with the traffic."""


NORMS = {
    "small": Norms(1, 127, 100),
    "midsize": Norms(0.85, 105, 88),
    "large": Norms(0.7, 90, 80),
}
# This much over a speed limit is not held against the driver: so many km/h, or this share if that is more.
TOLERANCE_KMH, TOLERANCE_SHARE = 3.0, 0.05
# The revs of a short top gear, in an engine that is busy from AT_BUSY_RPM. Other engines scale in proportion.
TOP_GEAR_RPM_PER_KMH, AT_BUSY_RPM = 31.0, 2800.0
EASY_ALONG_MS2, EASY_LATERAL_MS2, EASY_JERK_MS3 = 1.3, 2.0, 0.8
FULL_LOAD_PCT, EASY_STAB_PCT = 80.0, 25.0
# Over this long, whole km/h and a receiver's noise no longer pass for acceleration.
MEAN_S = 3
# Speeds in whole km/h put the mean of three accelerations up to this far from their median.
NEAR_MEDIAN_MS2 = 0.2
LEAP_M = 25.0
SURGE_S = 10
# The road forces a driver to change speed, but not to do it abruptly. So surge counts jerk too, as the acceleration
# that it would add in this long. The scale keeps ordinary driving at the surge on which older models were fitted.
JERK_S, SURGE_SCALE = 2.0, 0.8
# In the public drives acceleration falls as one over the speed from here up, so their product is fair to all roads.
SURGE_FROM_KMH = 33.0
SWING_S = 45
SWING_MS2 = 0.45
# Uneven speed means speeding up and slowing down repeatedly, and not in a jam or for bends.
MIN_REVERSALS, JAM_KMH, BENDS_S = 4, 30.0, 4
_NO_TAILS = empty_tails(accel=MEAN_S, surge=SURGE_S, rpm=2, load=3, foot=3, speed=3, mean=SWING_S)
_NO_FLAGS = no_flags(leap=3, jam=SWING_S, reversal=SWING_S, bend=SWING_S)


class StyleState(NamedTuple):
    accel: Last = Last()
    lateral: Last = Last()
    push: Last = Last()
    tails: Columns = _NO_TAILS
    flags: dict[str, bytes] = _NO_FLAGS


def norms(vehicle: Vehicle) -> Norms:
    return NORMS[weight_class(vehicle.mass_kg)]


def busy_rpm(vehicle: Vehicle) -> float:
    return vehicle.engine.busy_rpm[WEIGHT_CLASSES.index(weight_class(vehicle.mass_kg))]


def top_gear_rpm(speed_kmh: Array, vehicle: Vehicle) -> Array:
    """The highest revs that a top gear is likely to need at this speed."""
    return TOP_GEAR_RPM_PER_KMH * busy_rpm(vehicle) / AT_BUSY_RPM * speed_kmh


def step(state: StyleState, values: Columns, vehicle: Vehicle) -> tuple[StyleState, Columns]:
    recent, count = Windows(state.tails), Counts(state.flags)
    limits, speed = norms(vehicle), values["speed_kmh"]
    # After a jump in position, the receiver's speed and heading are not trusted either.
    leap_m = values["fix_move_m"] - minimum(values["fix_gap_s"], 1e6) * speed / KMH_PER_MS
    gps_jumped = count("leap", leap_m > LEAP_M) > 0
    by_gps = missing(values["obd_speed_kmh"]) | (values["obd_disbelieved"] == 1)
    accel = where(gps_jumped & by_gps, np.nan, values["accel_ms2"])
    last_accel, along = _sustained(state.accel, accel)
    last_lateral, lateral = _sustained(state.lateral, where(gps_jumped, np.nan, values["lateral_ms2"]))
    cornering = _beyond(abs(lateral), EASY_LATERAL_MS2 * limits.share_of_g)
    mean = _robust_mean(recent("accel", accel))
    means, speeds = recent("mean", mean), recent("speed", speed)
    jerk = abs(mean - means[-3]) / 2
    effort = SURGE_SCALE * np.hypot(mean, JERK_S * fmax(jerk, 0))
    surges = recent("surge", (effort * maximum(speed, SURGE_FROM_KMH) / KMH_PER_MS) ** 2)

    last_push, push = hold(state.push, where(abs(mean) > SWING_MS2, np.sign(mean), np.nan))
    reversals = count("reversal", push.value * push.before < 0)
    straight, flowing = count("bend", cornering > 0) < BENDS_S, count("jam", speed <= JAM_KMH) == 0
    swing = full_like(speed, 0)
    if anywhere(swinging := (reversals >= MIN_REVERSALS) & straight & flowing):
        swing = spread(swinging, known_mean(abs(pick(swinging, means.T).T)), 0.0)

    # Not the driver's fault: revs while engine braking or in top gear, and full load without speeding up.
    revs = lowest(recent("rpm", values["rpm"])) * (values["wheel_kw"] >= 0)
    revs *= revs > top_gear_rpm(speed, vehicle)
    load = lowest(recent("load", values["load_pct"])) * (mean > 2 * SWING_MS2)
    # A hybrid chooses its own revs, load and throttle.
    by_driver = not vehicle.drivetrain.has_motor
    revs, load = revs * by_driver, load * by_driver
    throttle = values["throttle_pct"] if by_driver and not vehicle.engine.unthrottled else np.nan
    feet = recent("foot", or_else(values["pedal_pct"], throttle))
    return StyleState(last_accel, last_lateral, last_push, recent.tails, count.tails), {
        "launch_ms2": _beyond(along, EASY_ALONG_MS2 * limits.share_of_g),
        "braking_ms2": _beyond(-along, EASY_ALONG_MS2 * limits.share_of_g),
        "cornering_ms2": cornering,
        "jerk_ms3": _beyond(jerk, EASY_JERK_MS3),
        "surge_wkg": np.sqrt(known_mean(surges)),
        "swing_ms2": swing,
        "excess_kmh": fmax(lowest(speeds) - _easy_kmh(values, limits), 0),
        "excess_rpm": fmax(revs - busy_rpm(vehicle), 0),
        "excess_load_pct": fmax(load - FULL_LOAD_PCT, 0),
        "stab_pct": _beyond(feet[-1] - feet[0], EASY_STAB_PCT),
        "mean_accel_ms2": mean,
        "weight_class": full_like(speed, WEIGHT_CLASSES.index(weight_class(vehicle.mass_kg))),
        # A second with no known acceleration is not judged, as it would look calm.
        "judged": as_number((speed >= 5) & known(mean)),
    }


def _easy_kmh(values: Columns, limits: Norms) -> Array | float:
    """The highest speed of easy driving. A map's limits are for cars, so a heavier vehicle also keeps to its own."""
    if (limit := values.get("judged_limit_kmh")) is None:
        return limits.fast_kmh
    tolerated = limit + maximum(TOLERANCE_SHARE * limit, TOLERANCE_KMH)
    return or_else(tolerated, limits.fast_kmh) if limits is NORMS["small"] else fmin(tolerated, limits.fast_kmh)


def _beyond(values: Array, easy: float) -> Array:
    return where(values > easy, values, 0.0)


def _robust_mean(accels: Array) -> Array:
    """The mean of each window of three, kept near its median. A wild speed jolts both ways, so it hardly counts."""
    mean = known_mean(accels, np.nan)
    median = MEAN_S * mean - highest(accels) - lowest(accels)
    # With a reading missing the median is NaN, and the mean stands.
    return fmin(fmax(mean, median - NEAR_MEDIAN_MS2), median + NEAR_MEDIAN_MS2)


def _sustained(last: Last, now: Array) -> tuple[Last, Array]:
    """The mean of two readings in a row, or 0 if their signs differ. One bad value then counts for little."""
    last, held = hold(last, now)
    before = where(held.age_before_s <= 1, held.before, np.nan)
    # A late reading catches up in one second, whereas a real manoeuvre gives its neighbour at least half as much.
    size = minimum(abs(before + now) / 2, 1.5 * minimum(abs(before), abs(now)))
    return last, where(before * now > 0, np.sign(now) * size, 0.0)
