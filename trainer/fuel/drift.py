"""Noticing that a vehicle has begun to burn more than it used to for like driving.

Each warm trip gets a fuel ratio, its measured fuel over what earlier trips say it should take, in two ways:

- for its engine load, which payload and wind cannot disturb. Many faults raise the load too, though, and a
  petrol engine's load is its air flow;
- for its motion, with the trip's own mass and drag fitted beside it. A load adds to the work of speeding up
  and climbing, and wind to the drag, while a fault adds to idling and friction as well.
"""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.optimize import least_squares

from edge.core.measures import counted
from edge.core.readings import Array, Columns, Mask, take
from edge.core.vehicle import Vehicle
from trainer.fuel import demand
from trainer.fuel.inputs import thinned

WARM_WITHIN_C = 8.0
FUEL_PER_COLD_C = 0.005
# Without a coolant reading, an engine is taken to be warm after this long.
WARM_AFTER_S = 480
MIN_WARM_S = 120
MAX_TRIP_S = 3600
MIN_BASELINE_TRIPS, MAX_BASELINE_TRIPS = 5, 40
RECENT_TRIPS, MIN_RECENT_TRIPS = 10, 4
# An alert needs this excess, about half of the smallest fault to find, and this many standard errors.
ALERT_PCT, ALERT_Z = 6.0, 3.7
BLOCK_S = 5
# How far back a batch of trips is followed, which bounds the time that it takes.
MAX_BATCH_TRIPS = 70
# As natural logs: how far a trip's mass and drag stray, and a block's fuel from the model's.
MASS_SD, DRAG_SD, BLOCK_SD = 0.4, 0.3, 0.15

# The least spread between like trips, and the weight of that prior in trips.
TRIP_SD, PRIOR_TRIPS = 0.025, 5
# The share of a change in mass that the fit mistakes for a change in fuel ratio, measured on simulated vans.
MASS_LEAK = 0.08

FuelRatio = Callable[[Columns], tuple[float, float]]
"""Gives a trip's fuel ratio as a natural log, and the variance of that."""


class DriftReport(msgspec.Struct):
    alert: bool
    message: str
    excess_pct: float | None = None
    since: int | None = None
    """The start of the first trip that looks faulty."""


class _Finding(NamedTuple):
    alert: bool
    excess_pct: float
    trips: int


class _Pooled(NamedTuple):
    trips: int
    mean: float
    median: float
    variance: float
    squares: float


def follow(rows: Columns, vehicle: Vehicle, since: int | None, checked_until: int) -> DriftReport:
    """Checks new trips ten at a time, so that a fault early in a large batch does not become the baseline."""
    unchecked = np.unique(rows["trip"][rows["trip"] >= checked_until])[-MAX_BATCH_TRIPS:]
    for start in unchecked[RECENT_TRIPS::RECENT_TRIPS]:
        since = check(take(rows, slice(int(np.searchsorted(rows["trip"], start)))), vehicle, since).since
    return check(rows, vehicle, since)


def check(rows: Columns, vehicle: Vehicle, since: int | None = None) -> DriftReport:
    """Compares recent trips with earlier ones. `since` starts an open alert, and the baseline stays before it."""
    rows, warm = _when_warm(rows)
    starts, seconds = np.unique(rows["trip"][warm], return_counts=True)
    trips = starts[seconds >= MIN_WARM_S]
    if (short := MIN_BASELINE_TRIPS + MIN_RECENT_TRIPS - len(trips)) > 0:
        return DriftReport(False, f"Watching for drift takes {counted(short, 'more trip')} with a warm engine.")
    recent = trips[max(len(trips) - RECENT_TRIPS, MIN_BASELINE_TRIPS) :]
    before = trips[trips < min(recent[0], since or np.inf)]
    baseline = (before if len(before) >= MIN_BASELINE_TRIPS else trips[trips < recent[0]])[-MAX_BASELINE_TRIPS:]

    baseline_rows = take(rows, warm & np.isin(rows["trip"], baseline))
    measures = [_for_motion(baseline_rows, vehicle)]
    if (baseline_rows["load_pct"] > 0).mean() > 0.5:
        measures.append(_for_load(baseline_rows))
    driven = (thinned(take(rows, warm & (rows["trip"] == trip)), MAX_TRIP_S, 300) for trip in (*baseline, *recent))
    table = np.array([[fuel_ratio(trip) for fuel_ratio in measures] for trip in driven])
    worst = max(_worst_run(table[:, kind], len(baseline), alerted=since is not None) for kind in range(len(measures)))
    if not worst.alert:
        return DriftReport(False, "Fuel is as usual for like driving.", worst.excess_pct)
    message = f"Fuel is {worst.excess_pct:.0f}% above its usual for like driving, over the last {worst.trips} trips."
    return DriftReport(True, f"{message} Have it looked at.", worst.excess_pct, since or int(recent[-worst.trips]))


def _when_warm(rows: Columns) -> tuple[Columns, Mask]:
    """The rows with fuel corrected for the last degrees of warming up, and a mask of the warm seconds."""
    coolant = rows["coolant_c"]
    # Thermostats differ, so warm is where this one settles.
    short_c = np.percentile(coolant[~np.isnan(coolant)], 75) - coolant if (coolant > 0).any() else np.nan * coolant
    warm = np.where(np.isnan(short_c), rows["time"] - rows["trip"] >= WARM_AFTER_S, short_c <= WARM_WITHIN_C)
    return rows | {"sensed_lph": rows["sensed_lph"] / (1 + FUEL_PER_COLD_C * np.fmax(short_c, 0))}, warm


def _worst_run(ratios: Array, baseline_trips: int, alerted: bool) -> _Finding:
    """Finds the run of newest trips that stands out most from the baseline. One or two odd trips cannot alert."""
    earlier, newer = (part[~np.isnan(part[:, 0])] for part in np.split(ratios, [baseline_trips]))
    if len(earlier) < MIN_BASELINE_TRIPS or len(newer) < MIN_RECENT_TRIPS:
        return _Finding(False, 0.0, 0)
    findings = []
    for count in range(MIN_RECENT_TRIPS, len(newer) + 1):
        old, run = _pooled(earlier if alerted else np.vstack((earlier, newer[:-count]))), _pooled(newer[-count:])
        # Trips scatter more than their variances say wherever the weather and the driver change too.
        scatter = (old.squares + run.squares + PRIOR_TRIPS) / (old.trips + count - 2 + PRIOR_TRIPS)
        excess = min(run.mean, run.median + ALERT_PCT / 200) - old.mean
        findings.append((excess / np.sqrt(scatter * (old.variance + run.variance)), 100 * np.expm1(excess), count))
    z_score, excess_pct, count = max(findings)
    persists = 100 * (_pooled(newer[-MIN_RECENT_TRIPS:]).median - _pooled(earlier).mean) >= excess_pct / 2
    alert = persists and excess_pct >= ALERT_PCT and z_score >= (ALERT_Z / 1.5 if alerted else ALERT_Z)
    return _Finding(bool(alert), round(float(excess_pct), 1), count)


def _pooled(ratios: Array) -> _Pooled:
    values, weights = ratios[:, 0], 1 / (ratios[:, 1] + TRIP_SD**2)
    mean = float(np.average(values, weights=weights))
    squares = float(weights @ (values - mean) ** 2)
    return _Pooled(len(values), mean, float(np.median(values)), float(1 / weights.sum()), squares)


def _for_load(baseline_rows: Columns) -> FuelRatio:
    def inputs(rows: Columns) -> tuple[Array, Array]:
        known = ~np.isnan(rows["load_pct"])
        load, krpm, fired = rows["load_pct"] / 100, rows["krpm"], 1 - rows["overrun"]
        powers = [fired * load**a * krpm**b for a in range(3) for b in range(3)]
        return np.array([*powers, load * krpm], dtype=float).T[known], rows["sensed_lph"][known].astype(float)

    coefficients = np.linalg.lstsq(*inputs(thinned(baseline_rows, demand.MAX_ROWS)), rcond=1e-5)[0]

    def fuel_ratio(trip: Columns) -> tuple[float, float]:
        table, burnt = inputs(trip)
        expected = (table @ coefficients).sum()
        if len(burnt) < MIN_WARM_S or min(expected, burnt.sum()) <= 0:
            return np.nan, np.nan
        return float(np.log(burnt.sum() / expected)), BLOCK_SD**2 * BLOCK_S / len(burnt)

    return fuel_ratio


def _for_motion(baseline_rows: Columns, vehicle: Vehicle) -> FuelRatio:
    model = demand.solve(baseline_rows, vehicle)

    def fuel_ratio(trip: Columns) -> tuple[float, float]:
        trip = demand.without_lag({name: trip[name].astype(float) for name in demand.NEEDS})
        starts = demand.block_starts(trip, BLOCK_S)
        burnt = np.add.reduceat(trip["sensed_lph"].astype(float), starts)
        # Coasting burns next to nothing, and has no ratio to speak of.
        floor = 0.1 * burnt.mean() + 1e-6

        def misses(logs: Array) -> Array:
            scale, mass, drag = np.exp(logs)
            body = model.body._replace(mass_kg=model.body.mass_kg * mass, drag_area_m2=model.body.drag_area_m2 * drag)
            expected = scale * np.add.reduceat(model._replace(body=body).lph(trip), starts)
            return np.append(np.log((burnt + floor) / (expected + floor)) / BLOCK_SD, logs[1:] / (MASS_SD, DRAG_SD))

        fit = least_squares(misses, np.zeros(3), loss="soft_l1", xtol=0.01, ftol=1e-3)
        # Steady cruising cannot tell a headwind from a fault, and gets a large variance.
        return float(fit.x[0] - MASS_LEAK * fit.x[1]), float(np.linalg.pinv(fit.jac.T @ fit.jac)[0, 0])

    return fuel_ratio
