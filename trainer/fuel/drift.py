"""Noticing that a vehicle has begun to burn more than it used to for like driving.

Each trip gets a thirst: its measured fuel over what the earlier trips say that driving should take. Cold
seconds are left out. The trip's own mass is fitted beside it, since a load adds to the work of speeding up
and climbing, while a fault adds to idling, friction and drag as well.
"""

import msgspec
import numpy as np

from edge.readings import Array, Columns, take
from edge.vehicle import Vehicle
from trainer.fuel import demand

WARM_C = 75.0
# Without a coolant reading, an engine is taken to be warm after this long.
WARM_AFTER_S = 480
MIN_WARM_S = 180
MIN_BASELINE_TRIPS, MAX_BASELINE_TRIPS = 6, 40
RECENT_TRIPS, MIN_RECENT_TRIPS = 10, 4
# Half of the smallest fault that must be found, and how many standard errors make it no accident.
ALERT_PCT, ALERT_Z = 5.0, 3.0
MASSES = np.exp(np.linspace(-0.7, 0.7, 29))


class DriftReport(msgspec.Struct):
    alert: bool
    message: str
    excess_pct: float | None = None
    since: int | None = None
    """The start of the first trip that looks faulty."""


def check(rows: Columns, vehicle: Vehicle, since: int | None = None) -> DriftReport:
    """`since` is from the alert that stands, if any. The baseline stays before it, or the fault would become usual."""
    warm = np.where(
        np.isnan(rows["coolant_c"]), rows["time"] - rows["trip"] >= WARM_AFTER_S, rows["coolant_c"] >= WARM_C
    )
    rows = take(rows, warm)
    starts, seconds = np.unique(rows["trip"], return_counts=True)
    trips = starts[seconds >= MIN_WARM_S]
    if (short := MIN_BASELINE_TRIPS + MIN_RECENT_TRIPS - len(trips)) > 0:
        return DriftReport(False, f"Watching for drift takes {short} more trips with a warm engine and measured fuel.")
    recent = trips[max(len(trips) - RECENT_TRIPS, MIN_BASELINE_TRIPS) :]
    before = trips[trips < min(recent[0], since or np.inf)]
    if len(before) < MIN_BASELINE_TRIPS:
        before = trips[trips < recent[0]]
    baseline = before[-MAX_BASELINE_TRIPS:]
    usual = demand.solve(take(rows, np.isin(rows["trip"], baseline)), vehicle)
    old, new = (
        np.array([_log_thirst(take(rows, rows["trip"] == t), usual) for t in group]) for group in (baseline, recent)
    )

    # The run of newest trips that stands out most. One odd trip, or two, cannot carry it.
    scatter = np.sqrt((old.var(ddof=1) * len(old) + 3 * 0.02**2) / (len(old) + 3))
    runs = {
        count: float(np.mean(np.minimum(new[-count:], np.median(new[-count:]) + scatter)) - old.mean())
        for count in range(MIN_RECENT_TRIPS, len(new) + 1)
    }
    surety = {count: excess / (scatter * np.sqrt(1 / count + 1 / len(old))) for count, excess in runs.items()}
    count = max(surety, key=surety.__getitem__)
    excess_pct = round(100 * float(np.expm1(runs[count])), 1)
    still = 100 * np.median(new[-MIN_RECENT_TRIPS:] - old.mean()) >= ALERT_PCT * 0.6
    if still and excess_pct >= ALERT_PCT and (surety[count] >= ALERT_Z or since):
        message = f"Fuel is {excess_pct:.0f}% above this vehicle's usual for like driving, over its last {count} trips."
        return DriftReport(True, f"{message} Have it looked at.", excess_pct, since or int(recent[-count]))
    return DriftReport(
        False, "Fuel is as usual for like driving.", round(100 * float(np.expm1(new.mean() - old.mean())), 1)
    )


def _log_thirst(trip: Columns, usual: demand.Demand) -> float:
    starts = demand.block_starts(trip)
    burnt = np.add.reduceat(trip["sensed_lph"].astype(float), starts)
    laden = (usual._replace(body=usual.body._replace(mass_kg=usual.body.mass_kg * mass)) for mass in MASSES)
    expected: Array = np.array([np.add.reduceat(model.lph(trip), starts) for model in laden])
    thirsts = burnt.sum() / expected.sum(axis=1)
    misfit = ((burnt - thirsts[:, None] * expected) ** 2 / (burnt + 0.2 * burnt.mean())).sum(axis=1)
    # Each mass counts by its likelihood, so a trip that says little about it keeps near the usual.
    log_odds = -len(burnt) / 2 * np.log(misfit) - np.log(MASSES) ** 2 / (2 * 0.3**2)
    return float(np.average(np.log(thirsts), weights=np.exp(log_odds - log_odds.max())))
