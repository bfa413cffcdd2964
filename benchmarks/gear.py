"""Gears on the fourth trip, with no settings, at 10 km/h and above (simulated)"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.common import print_table
from benchmarks.simulated import trip
from edge.core.vehicle import Gearbox, Vehicle
from edge.signals import derive, gear
from edge.signals.gear_table import EVIDENCE_SIZE
from edge.simulator.car import CARS, Car

# km/h per 1000 rpm in each gear.
MANUALS = ((7.4, 13.6, 20.1, 27.0, 33.9), (8.3, 15.5, 24.4, 33.0, 41.5, 49.6), (6.6, 12.1, 20.2, 29.8, 38.9, 46.3))
AUTOMATICS = (
    (10.6, 19.3, 29.6, 42.0),
    (9.0, 16.0, 24.0, 34.0, 45.0),
    (8.4, 14.6, 22.3, 30.1, 39.8, 50.2),
    (7.9, 12.3, 18.7, 24.9, 34.6, 46.4),
    (7.6, 11.6, 17.2, 21.9, 28.2, 36.4, 43.4, 54.3),
)
VEHICLES_PER_GEARBOX = 3


def run(drives: Path) -> None:
    kinds: dict[str, tuple[Gearbox, tuple[tuple[float, ...], ...], int]] = {
        "Manual": ("manual", MANUALS, 0),
        "Automatic, locks from third": ("automatic", AUTOMATICS, 3),
        "Automatic, locks from fifth": ("automatic", AUTOMATICS, 5),
        "Automatic, never locks": ("automatic", AUTOMATICS, 99),
        "CVT": ("cvt", ((8.5, 52.0), (9.2, 44.0)), 0),
    }
    header = ("Gearbox", "Vehicles", "Seconds named", "Of those, right", "Vehicles on target", "k-means, right")
    print_table(header, (_row(name, *kind) for name, kind in kinds.items()))
    print("k-means names every second, and is told the number of gears.")


def _row(name: str, gearbox: Gearbox, boxes: tuple[tuple[float, ...], ...], locks_from: int) -> tuple[object, ...]:
    cars = [replace(CARS["petrol"], gearbox=gearbox, kmh_per_1000_rpm=box, locks_from_gear=locks_from) for box in boxes]
    tallies = np.array(
        [_tally(car, 100 * n + 10 * at) for at, car in enumerate(cars) for n in range(VEHICLES_PER_GEARBOX)]
    )
    moving, named, right, clustered = tallies.sum(axis=0)
    if gearbox == "cvt":
        return name, len(tallies), f"{named / moving:.1%}", "-", (tallies[:, 1] == 0).sum(), "-"
    least = 0.98 if gearbox == "manual" else 0.92
    on_target = (tallies[:, 1] >= 0.7 * tallies[:, 0]) & (tallies[:, 2] >= least * tallies[:, 1])
    return (
        name,
        len(tallies),
        f"{named / moving:.1%}",
        f"{right / named:.1%}",
        on_target.sum(),
        f"{clustered / moving:.1%}",
    )


def _tally(car: Car, seed: int) -> tuple[int, int, int, int]:
    evidence, ratios = np.zeros(EVIDENCE_SIZE), []
    for number in range(4):
        truth, readings = trip(car, seed + number)
        values, moving = derive.movement(readings)[2], truth["speed_kmh"] >= 10
        ratios.append(np.log(values["wheel_kmh"][moving] / values["rpm"][moving])[:, None])
        before, evidence = evidence, gear.study(evidence, values)
    found, true = gear.step(gear.start(before), values, Vehicle())[1]["gear"][moving], truth["gear"][moving]
    means = KMeans(len(car.kmh_per_1000_rpm), n_init=5, random_state=0).fit(
        np.nan_to_num(np.vstack(ratios[:3]), nan=-3.5)
    )
    clustered = (
        means.cluster_centers_.ravel().argsort().argsort()[means.predict(np.nan_to_num(ratios[3], nan=-3.5))] + 1
    )
    return moving.sum(), (found > 0).sum(), ((found > 0) & (found == true)).sum(), (clustered == true).sum()
