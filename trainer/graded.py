"""The archive's trips as the cab would sum them up with the newest models. Each is worked out once."""

import hashlib

import msgspec

from edge import journal
from edge.coach import grade
from edge.pipeline import Setup
from edge.trip import Trip
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.bundles import opened
from trainer.history import readable, vehicle_of
from trainer.releases import bundle_files


def graded_trips(catalogue: Catalogue, vehicles: list[VehicleRow]) -> list[Trip]:
    """Oldest first."""
    return sorted((trip for row in vehicles for trip in _of_vehicle(catalogue, row)), key=lambda trip: trip.start)


def _of_vehicle(catalogue: Catalogue, row: VehicleRow) -> list[Trip]:
    models = opened(bundle_files(catalogue, row))
    about = models.manifest
    with catalogue.transaction(write=False):
        rows = catalogue.trips(row)
        setup = Setup(vehicle_of(row, rows), about.gear_evidence, about.calibration, studied=bool(about.gear_evidence))
        # A refit of the fuel models moves the litres too little to go through the whole archive again.
        facts = grade.version(models), setup.vehicle, setup.calibration, setup.studied, models.demand.entry.trained_on
        basis = hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:12]
        known = catalogue.summaries(row, basis)
    trips = {
        one.id: Trip(one.id, "log", row.id, setup, one.start, "log" if one.dated else "system", driver=one.driver)
        for one in rows
    }
    new = {}
    for one, readings in readable(catalogue, row, [one for one in rows if one.id not in known]):
        if summary := journal.derive(trips[one.id], readings, models)[0].summary:
            new[one.id] = summary
    if new:
        with catalogue.transaction():
            catalogue.save_summaries(row, basis, new)
    known |= new
    return [msgspec.structs.replace(trip, summary=known[trip.id]) for trip in trips.values() if trip.id in known]
