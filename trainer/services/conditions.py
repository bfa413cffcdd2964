"""Keeping one row of conditions for each trip. Only the trips that lack one are read."""

import hashlib
from typing import NamedTuple

import msgspec

from edge.core.vehicle import Vehicle
from trainer.archive import conditions
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.conditions import Conditions
from trainer.archive.trips import TripRow
from trainer.savings.measuring import conditions_of
from trainer.services import workers
from trainer.services.progress import OnProgress, Progress, unwatched
from trainer.training.history import Samples, samples_of, trips_with_evidence, vehicle_of


class _Due(NamedTuple):
    vehicle: Vehicle
    basis: str
    samples: Samples
    trips: list[TripRow]


def trips_behind(catalogue: Catalogue) -> int:
    with catalogue.transaction(write=False):
        return sum(conditions.trips_behind(catalogue).values())


def update(
    catalogue: Catalogue, *, in_order: workers.InOrder = workers.in_order, on_progress: OnProgress = unwatched
) -> list[str]:
    """Adds the rows that are lacking, and says why any trip could not be read. It can be killed at any time."""
    with catalogue.transaction(write=False):
        behind = conditions.trips_behind(catalogue)
        vehicles = [vehicle for vehicle in catalogue.vehicles() if vehicle.key in behind] if behind else []
    due, failures = (_due(catalogue, vehicle) for vehicle in vehicles), list[str]()
    results = in_order(_measure, due, workers.worth_sharing(len(vehicles), sum(behind.values())))
    for done, (vehicle, (basis, rows, unread)) in enumerate(zip(vehicles, results, strict=True), 1):
        with catalogue.transaction():
            conditions.save_conditions(catalogue, vehicle, basis, rows)
        failures += unread
        on_progress(Progress(done, len(vehicles), "vehicle"))
    return failures


def _due(catalogue: Catalogue, row: VehicleRow) -> _Due:
    trips = trips_with_evidence(catalogue, row)
    vehicle = vehicle_of(row, trips)
    facts = vehicle.fuel, vehicle.powertrain, vehicle.displacement_l, vehicle.mass_kg
    basis = hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:12]
    with catalogue.transaction(write=False):
        measured = conditions.measured_trips(catalogue, row, basis)
    return _Due(vehicle, basis, samples_of(catalogue, row), [trip for trip in trips if trip.id not in measured])


def _measure(due: _Due) -> tuple[str, dict[str, Conditions], list[str]]:
    rows = {trip.id: conditions_of(readings, due.vehicle) for trip, readings in due.samples.readable(due.trips)}
    return due.basis, rows, list(due.samples.lost.values())
