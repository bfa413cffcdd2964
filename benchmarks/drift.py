"""The drift alert, checked after every trip (simulated)"""

import random
from dataclasses import replace
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.simulated import trip
from edge.core.measures import DAY_S
from edge.core.readings import Columns, take
from edge.core.vehicle import Vehicle
from edge.simulator.car import CARS, Car
from trainer.fuel import drift
from trainer.fuel.inputs import teaching_rows
from trainer.training.history import derive_history
from trainer.training.public_drives import files_by_car, read_car

VAN = replace(CARS["diesel-automatic"], gearbox="manual", kmh_per_1000_rpm=(6.9, 12.9, 21.5, 32.6, 41.3, 47.9))
PETROL_VAN = replace(VAN, fuel="petrol", displacement_l=2.7, peak_nm=270)
BASELINE_TRIPS, WATCHED_TRIPS, VEHICLES = 15, 10, 8


def _varied(kind: str, rng: random.Random, watched: bool) -> Car:
    """Each trip has its own wind and load."""
    car = {"Petrol car": CARS["petrol"], "Diesel van": VAN, "Petrol van": PETROL_VAN}[kind.partition(",")[0]]
    payload = rng.uniform(0, 1000 if "any load" in kind else 150) + 1000 * (watched and "a tonne more" in kind)
    coolant_c = 0 if watched and "cold" in kind else 90
    return replace(car, mass_kg=car.mass_kg + payload, headwind_ms=rng.gauss(0, 1.5), start_coolant_c=coolant_c)


def run(drives: Path) -> None:
    kinds = (
        "Petrol car",
        "Petrol car, cold starts begin",
        "Diesel van, any load",
        "Diesel van, a tonne more",
        "Petrol van, a tonne more",
    )
    header = (
        "Vehicle",
        "10% faults found in 10 trips",
        "Median trips to find",
        "False alarms",
        "Baseline's false alarms",
    )
    print_table(header, map(_row, kinds))
    print("The baseline alerts when L/100 km over the last ten trips is 5% above that of the trips before.")
    files, checks = files_by_car(drives), []
    for car in ("astra", "golf", "carscanner-v40-diesel"):
        trips = read_car(car, files[car])
        checks += _alerts(trips[0][0], [(drive.start, drive.readings) for _, drive in trips], first=10)
    print(
        f"On the real astra, golf and V40, with no known fault, {sum(checks)} of {len(checks)} checks raise an alert."
    )


def _row(kind: str) -> tuple[object, ...]:
    delays, alarms, plain_alarms = [], [], []
    for number in range(VEHICLES):
        rng = random.Random(f"{kind} {number}")
        cars = [_varied(kind, rng, n >= BASELINE_TRIPS) for n in range(BASELINE_TRIPS + WATCHED_TRIPS)]
        seeds = [rng.randrange(10**6) for _ in cars]
        signal = "maf" if cars[0].fuel == "petrol" else "ecu"
        healthy = [trip(car, seed, signal) for car, seed in zip(cars, seeds, strict=True)]
        watched = zip(cars[BASELINE_TRIPS:], seeds[BASELINE_TRIPS:], strict=True)
        faulty = healthy[:BASELINE_TRIPS] + [trip(replace(car, thirst=1.1), seed, signal) for car, seed in watched]
        vehicle = Vehicle(cars[0].fuel, "settings")
        false, found = (
            _alerts(vehicle, [(n * DAY_S, readings) for n, (_, readings) in enumerate(trips)], BASELINE_TRIPS + 1)
            for trips in (healthy, faulty)
        )
        alarms += false
        delays += [found.index(True) + 1] if any(found) else []
        economy = [truth["burnt_l"].sum() / truth["along_m"][-1] for truth, _ in healthy]
        for end in range(BASELINE_TRIPS + 1, len(cars) + 1):
            plain_alarms.append(sum(economy[end - 10 : end]) / 10 > 1.05 * sum(economy[: end - 10]) / (end - 10))
    median = sorted(delays)[len(delays) // 2] if delays else "-"
    rates = (f"{sum(flags) / len(flags):.0%} of {len(flags)}" for flags in (alarms, plain_alarms))
    return kind, f"{len(delays)} of {VEHICLES}", median, *rates


def _alerts(vehicle: Vehicle, trips: list[tuple[int, Columns]], first: int) -> list[bool]:
    rows, since, alerts = teaching_rows(derive_history(vehicle, trips).rows)[0], None, []
    for start, _ in trips[first - 1 :]:
        report = drift.check(take(rows, rows["trip"] <= start), vehicle, since)
        since = report.since
        alerts += [report.alert] if report.excess_pct is not None else []
    return alerts
