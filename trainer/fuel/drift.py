"""Noticing that a vehicle has begun to burn more than it used to for like driving, in like weather.

Any of three fuel ratios can raise the alert:

- for its motion, which payload and wind raise too;
- the same with those taken out, which air conditioning raises too. So these two must bear each other out;
- for its engine load, which payload and wind cannot disturb. Many faults raise the load too, though, and a
  petrol engine's load is its air flow.
"""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edge.core.measures import counted
from edge.core.readings import Array, Columns, Mask, take
from edge.core.vehicle import Vehicle
from trainer.fuel.rises import rises
from trainer.fuel.trip_ratios import trip_ratios

MIN_BASELINE_TRIPS, BASELINE_TRIPS, MAX_TRIPS = 5, 40, 120
RECENT_TRIPS, MIN_RECENT_TRIPS = 14, 4
# How far back a batch of trips is followed, which bounds the time that it takes, and in what steps.
MAX_BATCH_TRIPS, BATCH_STEP = 70, 4
# As natural logs: the rise that healthy vehicles show now and then, and the least that alerts.
HARMLESS, LEAST_RISE = 0.03, 0.06
# Which ratio must bear each out, and the share of the rise that it must show.
WITNESSES = {"for_motion": ("unladen", 0.6), "unladen": ("for_motion", 0.9)}
# An alert ends when the rise is this many standard errors under MENDED.
MENDED, MENDED_Z = 0.075, 1.3
# The report says so when only a rise above this would show.
BLUNT_PCT = 15


class DriftReport(msgspec.Struct):
    alert: bool
    message: str
    excess_pct: float | None = None
    since: int | None = None
    """The start of the first trip that looks faulty."""


class _Finding(NamedTuple):
    alert: bool
    rise: float
    trips: int
    since: int
    needed: float = 0.0
    """The least rise that would have raised the alert."""


def follow(rows: Columns, vehicle: Vehicle, since: int | None, checked_until: int) -> DriftReport:
    """Checks new trips a few at a time, so that a fault early in a large batch does not become the baseline."""
    # On real plug-ins the check found a third of the faults, and called a change of charging habits 77% more fuel.
    if vehicle.drivetrain.plugs_in:
        return DriftReport(False, "A plug-in is not watched for drift, as its fuel depends on how it is charged.")
    trips = trip_ratios(rows, vehicle)
    count = len(trips["start"])
    unchecked = min(int((trips["start"] >= checked_until).sum()), MAX_BATCH_TRIPS)
    for left in reversed(range(BATCH_STEP, unchecked, BATCH_STEP)):
        since = _judge(take(trips, slice(count - left)), vehicle, since).since
    return _judge(trips, vehicle, since)


def check(rows: Columns, vehicle: Vehicle, since: int | None = None) -> DriftReport:
    """Compares recent trips with earlier ones. `since` starts an open alert, and the baseline stays before it."""
    return _judge(trip_ratios(rows, vehicle), vehicle, since)


def _judge(trips: Columns, vehicle: Vehicle, since: int | None) -> DriftReport:
    if (short := MIN_BASELINE_TRIPS + MIN_RECENT_TRIPS - len(trips["start"])) > 0:
        return DriftReport(False, f"Watching for drift takes {counted(short, 'more trip')} with the engine running.")
    findings = []
    # The unladen ratio rests on idling, which says too little alone unless the engine's warmth is known.
    unladen = ["unladen"] if vehicle.drivetrain.idles and trips["has_coolant"].mean() > 0.5 else []
    for measure in ("for_motion", *unladen, "for_load"):
        known = take(trips, np.isfinite(trips[measure]))
        # A load that is no longer reported says nothing about the newest trips.
        if (
            len(known["start"]) >= MIN_BASELINE_TRIPS + MIN_RECENT_TRIPS
            and known["start"][-1] >= trips["start"][-MIN_RECENT_TRIPS]
        ):
            standing = _standing(known, measure, vehicle, since) if since else None
            findings.append(standing or _new_rise(take(known, slice(-MAX_TRIPS, None)), measure, vehicle))
    worst = max(findings)
    excess_pct = round(100 * float(np.expm1(worst.rise)), 1)
    if worst.alert:
        message = f"Fuel is {excess_pct:.0f}% above its usual for like driving and weather, over the last"
        return DriftReport(True, f"{message} {worst.trips} trips. Have it looked at.", excess_pct, since or worst.since)
    if worst.rise >= LEAST_RISE:
        message = (
            f"Fuel is {excess_pct:.0f}% up over the last {worst.trips} trips, which chance or payload can explain."
        )
        return DriftReport(False, message, excess_pct)
    if (needed_pct := 100 * np.expm1(findings[0].needed)) > BLUNT_PCT:
        message = f"No drift is seen, but on these trips a rise of under {needed_pct:.0f}% cannot be told from chance."
        return DriftReport(False, message, excess_pct)
    return DriftReport(False, "Fuel is as usual for like driving and weather.", excess_pct)


def _new_rise(trips: Columns, measure: str, vehicle: Vehicle) -> _Finding:
    """Finds the run of newest trips that stands out most from those before it."""
    count = len(trips["start"])
    runs = np.arange(MIN_RECENT_TRIPS, min(RECENT_TRIPS, count - MIN_BASELINE_TRIPS) + 1)
    size, error = (values[runs - 1] for values in rises(trips, measure, vehicle))
    needed = np.maximum(HARMLESS + _alert_z(measure, count - runs, runs) * error, LEAST_RISE)
    alerts = size >= needed
    if alerts.any():
        alerts &= _is_borne_out(trips, measure, vehicle, runs, size)
    # Of the runs that alert, the clearest says best when the fault began.
    at = int(np.lexsort((size / error, alerts))[-1])
    return _Finding(bool(alerts[at]), size[at], int(runs[at]), int(trips["start"][-runs[at]]), needed.min())


def _alert_z(measure: str, baseline: NDArray[np.int_], runs: NDArray[np.int_]) -> Array:
    """The standard errors by which a rise must pass HARMLESS, for so many trips before it and in it.

    Few trips need more, because odd routes and weather are commoner than a bell curve says. They move the ratio for
    motion most. Its figures were set on real vehicles, and the others on simulated ones.
    """
    if measure == "for_motion":
        return 1.42 * (1 + (8 / baseline) ** 2) * (1 + 5 / runs)
    return 1.6 * (1 + 8 / baseline) * (1 + 2 / runs)


def _is_borne_out(trips: Columns, measure: str, vehicle: Vehicle, runs: NDArray[np.int_], size: Array) -> Mask:
    # A hybrid's engine never runs without work, and its revs have already allowed for the payload.
    if measure not in WITNESSES or not vehicle.drivetrain.idles:
        return np.ones(len(runs), bool)
    witness, share = WITNESSES[measure]
    seen, error = (values[runs - 1] for values in rises(trips, witness, vehicle))
    return seen + error / 2 >= share * size


def _standing(trips: Columns, measure: str, vehicle: Vehicle, since: int) -> _Finding | None:
    """Compares the newest trips with those before an open alert. It gives None if either are too few."""
    before = np.flatnonzero(trips["start"] < since)[-MAX_TRIPS:]
    after = np.flatnonzero(trips["start"] >= since)[-RECENT_TRIPS:]
    if len(before) < MIN_BASELINE_TRIPS or len(after) < MIN_RECENT_TRIPS:
        return None
    for run in sorted({MIN_RECENT_TRIPS, max(len(after) // 2, MIN_RECENT_TRIPS), len(after)}):
        compared = take(trips, np.append(before, after[-run:]))
        size, error = (float(values[run - 1]) for values in rises(compared, measure, vehicle))
        if size + MENDED_Z * error < MENDED:
            return _Finding(False, size, run, since)
    stands = size > HARMLESS and _is_borne_out(compared, measure, vehicle, np.array([run]), np.array([size / 2]))[0]
    return _Finding(bool(stands), size, run, since)
