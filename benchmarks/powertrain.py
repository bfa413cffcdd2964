"""Naming the powertrain, and counting the battery's energy, on real vehicles"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.common import print_table
from edge.core.trip import Setup
from edge.core.vehicle import POWERTRAINS, PowertrainEvidence, Specs, resolve_vehicle
from edge.inference.runtime import Models, load_models
from edge.logs.log import Drive
from edge.signals.powertrain import evidence_of, verdict
from edge.trips.pipeline import whole_trip
from edge.trips.summary import summarise
from trainer.training.ann_arbor import Listed, read_vehicle, vehicles_in
from trainer.training.public_drives import files_by_car, read_car

TRIPS = 20
# A trip that draws less has a share of error that means little.
MIN_KWH = 0.5


def run(drives: Path) -> None:
    models, energy = load_models(), []
    first: Counter[tuple[str, str]] = Counter()
    later: Counter[tuple[str, str]] = Counter()
    ever: Counter[tuple[str, str]] = Counter()
    for vehicle in vehicles_in(drives.parent / "ann-arbor"):
        trips = read_vehicle(vehicle)
        evidence = [evidence_of(trip.readings) for trip in trips]
        first[vehicle.powertrain, _named(evidence[:TRIPS])] += 1
        ever[vehicle.powertrain, _named(evidence)] += 1
        for start in range(TRIPS, len(trips) - TRIPS + 1, TRIPS):
            later[vehicle.powertrain, _named(evidence[start : start + TRIPS])] += 1
        if vehicle.powertrain in ("plug-in", "electric"):
            energy.append(_energy(vehicle, trips, sum(evidence, PowertrainEvidence()), models))
    for title, counts in {"First 20 trips": first, "All trips": ever, "Runs of 20, from trip 21": later}.items():
        print_table(
            (title, *(f"Named {name}" for name in POWERTRAINS)),
            [(truth, *(counts[truth, name] for name in POWERTRAINS)) for truth in POWERTRAINS],
        )
    print_table(("Vehicle", "Trips", "With kWh", "kWh", "The log's", "Trips within 8%"), energy)

    wrong, cars = [], files_by_car(drives)
    for car, files in cars.items():
        so_far = accumulate(evidence_of(drive.readings) for _, drive in read_car(car, files))
        wrong += [car] * any(verdict(evidence) not in (None, "combustion") for evidence in so_far)
    print(f"Of {len(cars)} other cars, all with engines alone, ever given a motor: {', '.join(wrong) or 'none'}")


def _named(evidence: Sequence[PowertrainEvidence]) -> str:
    return verdict(sum(evidence, PowertrainEvidence())) or "combustion"


def _energy(listed: Listed, trips: list[Drive], evidence: PowertrainEvidence, models: Models) -> tuple[object, ...]:
    """Our kWh beside volts times amperes in the log's own rows."""
    table = pq.read_table(listed.samples)
    times = table["time"].to_numpy().astype("datetime64[ms]").astype(float) / 1000
    kw = np.nan_to_num(table["battery_a"].to_numpy() * table["battery_v"].to_numpy() / 1000)
    drawn = np.append(0, np.cumsum(kw[:-1] * np.diff(times) * (np.diff(table["drive"].to_numpy()) == 0))) / 3600
    vehicle, found = resolve_vehicle(Specs(), signals_powertrain=verdict(evidence)), []
    for trip in trips:
        summary = summarise(whole_trip(trip.readings, Setup(vehicle), models), vehicle, models)
        if summary.battery_kwh is not None:
            before, after = np.interp((trip.start, trip.start + summary.duration_s), times, drawn)
            found.append((summary.battery_kwh, after - before))
    ours, logs = np.array(found).T
    close = np.abs(ours[logs >= MIN_KWH] / logs[logs >= MIN_KWH] - 1) <= 0.08
    return (
        *(listed.id, len(trips), len(found), f"{ours.sum():.1f}", f"{logs.sum():.1f}"),
        f"{close.sum()} of {len(close)}",
    )
