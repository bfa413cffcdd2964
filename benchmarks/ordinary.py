"""The simulator's ordinary driver beside the public drives"""

from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from edge.core.readings import Array, Columns, join, take
from edge.core.vehicle import Vehicle
from edge.signals.derive import SignalState, step
from edge.signals.gear import start
from edge.simulator.car import CARS
from edge.simulator.drive import drive
from edge.simulator.driver import Driver
from edge.simulator.route import Road, make_route
from edge.simulator.sense import sense
from trainer.training.public_drives import signals_by_car

PERCENTILES = (1, 5, 25, 50, 75, 95, 99)
# About the public drives' shares of time on each kind of road.
MIX: list[tuple[Road, float]] = [("urban", 3), ("rural", 7), ("motorway", 6), ("urban", 2)]
# No car counts for more than this, or the one with 29 hours would be the whole sample.
MOST_S = 3 * 3600


def moving(values: Columns, diesel: bool) -> Columns:
    accel = np.convolve(values["accel_ms2"], np.ones(3) / 3, "same")
    rows = {"accel": accel, "rpm": values["rpm"], "kmh": values["speed_kmh"], "road": values["road"]}
    return take(rows | {"diesel": np.full(len(accel), float(diesel))}, values["speed_kmh"] >= 5)


def real(drives: Path) -> Columns:
    fleet = signals_by_car(drives).values()
    cars = [join([moving(values, vehicle.fuel == "diesel") for vehicle, values in trips]) for trips in fleet]
    return join([take(car, slice(None, None, 1 + len(car["rpm"]) // MOST_S)) for car in cars])


def simulated(driver: Driver, seeds: range) -> Columns:
    trips = []
    for seed in seeds:
        car = CARS["diesel" if seed % 2 else "petrol"]
        readings = sense(drive(car, driver, make_route(MIX, seed)), car, seed)
        trips.append(moving(step(SignalState(start(learning=False)), readings, Vehicle())[1], car.fuel == "diesel"))
    return join(trips)


def distributions(rows: Columns) -> dict[str, Array]:
    """Motorways are left out of the rpm, which there is the gearing's and not the driver's."""
    below_motorway = (rows["road"] < 2) & (rows["rpm"] > 0)
    samples = {
        "Acceleration over 3 s, m/s²": rows["accel"],
        "Petrol rpm": rows["rpm"][below_motorway & (rows["diesel"] == 0)],
        "Diesel rpm": rows["rpm"][below_motorway & (rows["diesel"] == 1)],
        "Motorway km/h": rows["kmh"][rows["road"] == 2],
    }
    return {name: np.nanpercentile(sample, PERCENTILES) for name, sample in samples.items()}


def run(drives: Path) -> None:
    both = {"real": distributions(real(drives)), "simulated": distributions(simulated(Driver(), range(100, 120)))}
    print_table(
        ["Percentile", "", *map(str, PERCENTILES)],
        (
            [name, source, *(f"{value:.{2 if 'm/s' in name else 0}f}" for value in found[name])]
            for name in both["real"]
            for source, found in both.items()
        ),
    )
