"""Erasing a driver's or a vehicle's data, so that no later sync or import brings it back."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from edge.core.errors import StoreError, SyncError
from edge.core.names import id_key, name_hash
from edge.logs.identity import fingerprint
from edge.protocol.packing import unpack
from trainer.archive import accounts, erasures, held, jobs, passes
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow
from trainer.archive.fills import unit_fill_ids
from trainer.archive.held import HeldTrip
from trainer.archive.log_files import forget_files
from trainer.archive.receipts import doubted_ids, received_as
from trainer.archive.releases import delete_unused_files, vehicles_with_layers
from trainer.archive.samples import read_samples
from trainer.archive.trips import all_trip_drivers, delete_aliases, delete_trip, ids_of, trips_of, trips_with_id
from trainer.archive.unit_logs import delete_logs
from trainer.archive.units import forget_health, has_unit
from trainer.hub.settings_orders import forget_driver, forget_vehicle
from trainer.releases.publishing import renew_roads
from trainer.roads import pool

# What an erased vehicle keeps while it has a unit, or holds trips that other vehicles drove.
_KEPT_TABLES = ("units", "held", "receipts", "unit_settings")


class Selection(NamedTuple):
    """The trips that an erasure takes."""

    stored: list[tuple[VehicleRow, str]]
    held: list[HeldTrip]

    def ids(self) -> list[str]:
        return [trip_id for _, trip_id in self.stored] + [trip.trip for trip in self.held]

    def only(self, ids: set[str]) -> "Selection":
        return Selection([one for one in self.stored if one[1] in ids], [one for one in self.held if one.trip in ids])


def trips_of_driver(catalogue: Catalogue, driver: str) -> Selection:
    def drove(name: str | None) -> bool:
        return bool(name and id_key(name) == id_key(driver))

    stored = [(catalogue.vehicle_by_key(key), one) for key, one, name in all_trip_drivers(catalogue) if drove(name)]
    return Selection(stored, [trip for trip in held.held_trips(catalogue) if drove(trip.driver)])


def trips_of_vehicle(catalogue: Catalogue, vehicle: VehicleRow) -> Selection:
    """The trips that the vehicle drove, including those held after its unit moved. A VIN outweighs a name."""

    def drove(trip: HeldTrip) -> bool:
        if trip.vin and vehicle.vin:
            return trip.vin == vehicle.vin
        return trip.recorded_for is not None and id_key(trip.recorded_for) == id_key(vehicle.id)

    stored = [(vehicle, trip.id) for trip in trips_of(catalogue, vehicle)]
    return Selection(stored, list(filter(drove, held.held_trips(catalogue))))


def erase_driver(catalogue: Catalogue, driver: str) -> int:
    with erasing(catalogue):
        trips = trips_of_driver(catalogue, driver)
        erase_trips(catalogue, trips, for_all_vehicles=True)
        erasures.add_erasure(catalogue, name_hash("driver", driver))
        forget_driver(catalogue, driver)
        for account in accounts.of_driver(catalogue, driver):
            accounts.delete(catalogue, account)
    return len(trips.ids())


def erase_some(catalogue: Catalogue, vehicle_id: str, trip_ids: set[str]) -> int:
    with erasing(catalogue):
        trips = named_trips(catalogue, catalogue.vehicle(vehicle_id), trip_ids)
        erase_trips(catalogue, trips)
    return len(trips.ids())


def doubted_trips(catalogue: Catalogue, vehicle: VehicleRow) -> Selection:
    """The trips that the vehicle's units sent after an erasure, and that may be older than it."""
    ids = doubted_ids(catalogue).get(vehicle.key, [])
    stored = {(row, trip.id): None for trip_id in ids for row, trip in received_as(catalogue, vehicle, trip_id)}
    return Selection(list(stored), [trip for trip in held.held_trips(catalogue, vehicle) if trip.trip in ids])


def erase_doubted(catalogue: Catalogue, vehicle: VehicleRow) -> int:
    with erasing(catalogue):
        erase_trips(catalogue, trips := doubted_trips(catalogue, vehicle))
    return len(trips.ids())


def named_trips(catalogue: Catalogue, vehicle: VehicleRow, trip_ids: set[str]) -> Selection:
    """The trips with these ids, among the vehicle's own and those that it holds."""
    own = trips_of_vehicle(catalogue, vehicle)
    return own._replace(held=list({*own.held, *held.held_trips(catalogue, vehicle)})).only(trip_ids)


def erase_vehicle(catalogue: Catalogue, vehicle_id: str) -> int:
    """Erases a vehicle. One that still has a unit, or holds another's trips, stays listed with nothing of its own."""
    with erasing(catalogue):
        vehicle = catalogue.vehicle(vehicle_id)
        trips = trips_of_vehicle(catalogue, vehicle)
        erase_trips(catalogue, trips)
        erasures.note_erased_everywhere(catalogue, unit_fill_ids(catalogue, vehicle), vehicle.id, False)
        with suppress(FileNotFoundError):
            shutil.rmtree(catalogue.samples_path(vehicle, "").parent)
        before = erasures.last_erasure_of(catalogue, vehicle)
        vin_mark = name_hash("vin", vehicle.vin) if vehicle.vin else before and before.vin_mark
        number = erasures.add_erasure(catalogue, name_hash("vehicle", vehicle.id), vin_mark)
        forget_vehicle(catalogue, vehicle)
        forget_health(catalogue, vehicle)
        if has_unit(catalogue, vehicle) or held.held_trips(catalogue, vehicle):
            catalogue.empty_vehicle(vehicle, number, _KEPT_TABLES)
        else:
            catalogue.delete_vehicle(vehicle)
        erasures.delete_empty_sheets(catalogue)
        delete_unused_files(catalogue)
    return len(trips.ids())


def erase_trips(catalogue: Catalogue, trips: Selection, for_all_vehicles: bool = False) -> None:
    """Erases trips inside the caller's transaction. Files go first: after a kill, the rows are there to erase again."""
    for vehicle, trip_id in trips.stored:
        ids, path = ids_of(catalogue, vehicle, trip_id), catalogue.samples_path(vehicle, trip_id)
        with suppress(StoreError):
            ids.append(fingerprint(trips_with_id(catalogue, vehicle, trip_id)[0].start, read_samples(path)))
        for known_as in ids:
            catalogue.samples_path(vehicle, known_as).unlink(missing_ok=True)
        delete_trip(catalogue, vehicle, trip_id)
        delete_aliases(catalogue, vehicle, trip_id)
        forget_files(catalogue, vehicle)
        erasures.note_erased_everywhere(catalogue, ids, vehicle.id, for_all_vehicles)
    for trip in trips.held:
        ids, data = [trip.trip], held.release(catalogue, trip)
        with suppress(SyncError):
            upload, readings = unpack(data)
            ids.append(fingerprint(upload.start, readings))
        erasures.note_erased_everywhere(catalogue, ids, trip.source, for_all_vehicles)
    for key in {*(vehicle.key for vehicle, _ in trips.stored), *(trip.vehicle for trip in trips.held)}:
        delete_logs(catalogue, key)
    if trips.stored:
        withdraw_roads(catalogue, {vehicle for vehicle, _ in trips.stored})
    catalogue.want_scrub()


def withdraw_roads(catalogue: Catalogue, vehicles: set[VehicleRow]) -> None:
    """Deletes the pools that these vehicles' trips went into, and supersedes each release that has a copy."""
    for owner in (FLEET, *vehicles):
        passes.delete_pool(catalogue, owner)
    for vehicle in vehicles_with_layers(catalogue):
        renew_roads(catalogue, vehicle)


@contextmanager
def erasing(catalogue: Catalogue) -> Iterator[None]:
    """A transaction after which nothing that it deleted lingers, in copies or in free pages."""
    with catalogue.transaction():
        was_pooled, served = passes.progress_of(catalogue, FLEET).basis, vehicles_with_layers(catalogue)
        yield
        erasures.delete_transient_copies(catalogue)
        jobs.delete_ended(catalogue)
        _delete_stray_samples(catalogue)
        withdrawn = was_pooled and not passes.progress_of(catalogue, FLEET).basis
    catalogue.scrub()
    if withdrawn:
        _restore_roads(catalogue, served)


def _restore_roads(catalogue: Catalogue, served: list[VehicleRow]) -> None:
    """Pools the remaining trips for the vehicles that had a road memory. That takes too long to do under the lock."""
    pool.renew(catalogue)
    with catalogue.transaction():
        for vehicle in served:
            if not catalogue.was_erased(vehicle):
                renew_roads(catalogue, vehicle)


def _delete_stray_samples(catalogue: Catalogue) -> None:
    """A killed import leaves a file that no trip names. Nothing can read it, and it may be an erased driver's."""
    named = {(str(key), f"{trip_id}.parquet") for key, trip_id, _ in all_trip_drivers(catalogue)}
    for path in (catalogue.home / "samples").glob("*/*.parquet*"):
        if (path.parent.name, path.name) not in named:
            path.unlink()
