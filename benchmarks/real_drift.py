"""The drift alert on real vehicles: 12% more fuel and air put into the readings of 12 trips, and a year without"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from edge.core.readings import Columns, join, take
from edge.core.vehicle import Specs, Vehicle, resolve_vehicle
from trainer.fuel import drift
from trainer.fuel.inputs import teaching_rows
from trainer.training.ann_arbor import Listed, read_vehicle, vehicles_in
from trainer.training.history import derive_history

THIRST, FAULTY_TRIPS, RAISED = 1.12, 12, ("maf_gs", "ecu_fuel_lph", "absolute_load_pct")
# A vehicle needs a past of this many trips, and gets this many faults spread over the rest.
PAST_TRIPS, FAULTS = 24, 3
# About as many of these short trips as a training run reads.
READ_TRIPS = 110
WEEK_S = 7 * 86_400


class Tally(NamedTuple):
    """Each is a share: of this vehicle's faults, or 0 or 1 for its year."""

    found_as_they_come: float
    found_at_once: float
    false_every_12: float
    false_weekly: float
    plain_found: float
    plain_false: float


def run(drives: Path) -> None:
    tallies = defaultdict(list)
    for place, listed in enumerate(vehicles_in(drives.parent / "ann-arbor")):
        if tally := tally_of(listed, [(drive.start, drive.readings) for drive in read_vehicle(listed)]):
            for group in ("All", f"All, {listed.powertrain}", "Odd places" if place % 2 else "Even places"):
                tallies[group].append(tally)
    header = ("Vehicles", "Count", "Found, every 12 trips", "Found, one run", "False, every 12 trips", "False, weekly")
    print_table(
        (*header, "Baseline: found", "Baseline: false"),
        (
            (name, len(rows), *(f"{share:.0%}" for share in np.mean(rows, axis=0)))
            for name, rows in sorted(tallies.items())
        ),
    )
    print("The baseline alerts when L/100 km over the last 12 trips is 10% above that of the trips before.")


def tally_of(listed: Listed, trips: list[tuple[int, Columns]]) -> Tally | None:
    """None for a vehicle with too few trips or no fuel signal, and for a plug-in, which is not checked."""
    if len(trips) < PAST_TRIPS + FAULTY_TRIPS:
        return None
    vehicle = resolve_vehicle(Specs(powertrain=listed.powertrain))  # type: ignore[arg-type]
    healthy, source = teaching_rows(derive_history(vehicle, trips).rows)
    if not source or vehicle.drivetrain.plugs_in:
        return None
    starts = [start for start, _ in trips] + [2**62]
    dozens = [*range(FAULTY_TRIPS, len(trips), FAULTY_TRIPS), len(trips)]
    weeks = (np.flatnonzero(np.diff(np.array(starts) // WEEK_S)) + 1).tolist()
    found = []
    for end in np.linspace(PAST_TRIPS + FAULTY_TRIPS, len(trips), FAULTS).astype(int).tolist():
        first = end - FAULTY_TRIPS
        faulty = [
            (start, readings | {name: THIRST * readings[name] for name in RAISED})
            for start, readings in trips[first:end]
        ]
        past = take(healthy, healthy["trip"] < starts[first])
        rows = teaching_rows(join([past, derive_history(vehicle, faulty).rows]))[0]
        at_once = drift.follow(_read(rows, starts, end), vehicle, None, 0)
        # An alert that was already open has not found this fault.
        news = at_once.since is not None and at_once.since >= starts[first - FAULTY_TRIPS]
        as_they_come = drift.follow(_read(rows, starts, end), vehicle, None, starts[first])
        found.append((as_they_come.alert, news, _plain_alert(rows, starts, end)))
    shares = np.mean(found, axis=0)
    false = (_any_alert(healthy, vehicle, starts, ends) for ends in (dozens, weeks))
    plain_false = any(_plain_alert(healthy, starts, end) for end in dozens[1:])
    return Tally(shares[0], shares[1], next(false), next(false), shares[2], plain_false)


def _read(rows: Columns, starts: list[int], end: int) -> Columns:
    return take(rows, slice(*np.searchsorted(rows["trip"], (starts[max(end - READ_TRIPS, 0)], starts[end]))))


def _any_alert(rows: Columns, vehicle: Vehicle, starts: list[int], ends: list[int]) -> bool:
    return any(
        drift.follow(_read(rows, starts, end), vehicle, None, starts[checked]).alert
        for checked, end in zip([0, *ends], ends, strict=False)
    )


def _plain_alert(rows: Columns, starts: list[int], end: int) -> bool:
    rows = _read(rows, starts, end)
    recent = rows["trip"] >= starts[end - FAULTY_TRIPS]
    (litres, km), (litres_before, km_before) = (
        (rows["sensed_lph"][part].sum(), rows["speed_kmh"][part].sum()) for part in (recent, ~recent)
    )
    return bool(litres * km_before > 1.1 * litres_before * km)
