"""Trying a bundle out before it is published or used."""

from functools import cache

from edge.core.readings import GPS_CHANNELS, Columns
from edge.core.trip import Setup
from edge.core.vehicle import resolve_vehicle
from edge.inference.bundle import Bundle
from edge.inference.grid import standing
from edge.inference.runtime import Models
from edge.simulator.car import CARS
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.route import make_route
from edge.simulator.sense import sense
from edge.trips.pipeline import whole_trip
from edge.trips.summary import summarise


def try_out(bundle: Bundle) -> None:
    """Runs each model's own test rows, and then a simulated drive through the whole pipeline."""
    models, vehicle = Models(bundle), resolve_vehicle(bundle.manifest.specs)
    setup = Setup(vehicle, bundle.manifest.gear_evidence, studied=True)
    summarise(whole_trip(_harsh_drive(), setup, models), vehicle, models)
    if models.grid:
        standing(models.grid, {})


@cache
def _harsh_drive() -> Columns:
    """A short simulated drive with harsh events, partly without GPS."""
    car = CARS["petrol"]
    readings = sense(drive(car, tempered(0.9), make_route([("urban", 0.5), ("rural", 1)], seed=1)), car, seed=1)
    for name in GPS_CHANNELS:
        readings[name][40:60] = float("nan")
    return readings
