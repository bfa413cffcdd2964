"""Simulated trips for the benchmarks."""

import random

from edge.core.readings import Columns
from edge.simulator.car import Car
from edge.simulator.choices import FuelSignal
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.route import Road, make_route
from edge.simulator.sense import sense

ROUTES: tuple[list[tuple[Road, float]], ...] = (
    [("urban", 3), ("rural", 5), ("motorway", 5)],
    [("urban", 6), ("rural", 3)],
    [("urban", 2), ("rural", 9), ("urban", 1)],
    [("urban", 2), ("motorway", 12), ("urban", 2)],
)


def trip(car: Car, seed: int, fuel_signal: FuelSignal = "maf", hilliness: float = 1.0) -> tuple[Columns, Columns]:
    """The truth and the readings of 10 to 20 minutes, with the route and the driver's mood set by the seed."""
    driver = tempered(random.Random(seed).uniform(0.15, 0.65))
    truth = drive(car, driver, make_route(ROUTES[seed % len(ROUTES)], seed, hilliness))
    return truth, sense(truth, car, seed, fuel_signal)
