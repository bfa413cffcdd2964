"""Erasing a driver's or a vehicle's data, so that no later sync or import brings it back."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import NamedTuple

from edge.core.errors import StoreError, SyncError
from edge.core.names import id_key, name_hash
from edge.inference.bundle import parse_manifest
from edge.logs.identity import fingerprint
from edge.protocol.packing import unpack
from trainer.archive import erasures, held
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.held import HeldTrip
from trainer.archive.samples import read_samples

# What an erased vehicle keeps while it has a unit, or holds trips that other vehicles drove.
_KEPT_TABLES = ("units", "held", "receipts")


class Selection(NamedTuple):
    """The trips that an erasure takes."""

    stored: list[tuple[VehicleRow, str]]
    held: list[HeldTrip]

    def ids(self) -> list[str]:
        return [trip_id for _, trip_id in self.stored] + [trip.trip for trip in self.held]

    def only(self, ids: set[str]) -> "Selection":
        return Selection([one for one in self.stored if one[1] in ids], [one for one in self.held if one.trip in ids])


def trips_of_driver(catalogue: Catalogue, driver: str) -> Selection:
    rows = catalogue.db.execute("SELECT vehicle, id, driver FROM trips WHERE driver IS NOT NULL").fetchall()
    return Selection(
        [(catalogue.vehicle_by_key(key), trip_id) for key, trip_id, name in rows if id_key(name) == id_key(driver)],
        [trip for trip in held.held_trips(catalogue) if trip.driver and id_key(trip.driver) == id_key(driver)],
    )


def trips_of_vehicle(catalogue: Catalogue, vehicle: VehicleRow) -> Selection:
    """The trips that the vehicle drove, including those held after its unit moved. A VIN outweighs a name."""

    def drove(trip: HeldTrip) -> bool:
        if trip.vin and vehicle.vin:
            return trip.vin == vehicle.vin
        return trip.recorded_for is not None and id_key(trip.recorded_for) == id_key(vehicle.id)

    stored = [(vehicle, trip.id) for trip in catalogue.trips(vehicle)]
    return Selection(stored, list(filter(drove, held.held_trips(catalogue))))


def erase_driver(catalogue: Catalogue, driver: str) -> int:
    with _erasing(catalogue):
        trips = trips_of_driver(catalogue, driver)
        erase_trips(catalogue, trips, for_all_vehicles=True)
        erasures.add_erasure(catalogue, name_hash("driver", driver))
    return len(trips.ids())


def erase_some(catalogue: Catalogue, vehicle_id: str, trip_ids: set[str]) -> int:
    with _erasing(catalogue):
        trips = named_trips(catalogue, catalogue.vehicle(vehicle_id), trip_ids)
        erase_trips(catalogue, trips)
    return len(trips.ids())


def doubted_trips(catalogue: Catalogue, vehicle: VehicleRow) -> Selection:
    """The trips that the vehicle's units sent after an erasure, and that may be older than it."""
    ids = catalogue.doubted_trips().get(vehicle.key, [])
    stored = {(row, trip.id): None for trip_id in ids for row, trip in catalogue.received_as(vehicle, trip_id)}
    return Selection(list(stored), [trip for trip in held.held_trips(catalogue, vehicle) if trip.trip in ids])


def erase_doubted(catalogue: Catalogue, vehicle: VehicleRow) -> int:
    with _erasing(catalogue):
        erase_trips(catalogue, trips := doubted_trips(catalogue, vehicle))
    return len(trips.ids())


def named_trips(catalogue: Catalogue, vehicle: VehicleRow, trip_ids: set[str]) -> Selection:
    """Among the vehicle's own, and those that it holds."""
    own = trips_of_vehicle(catalogue, vehicle)
    return own._replace(held=list({*own.held, *held.held_trips(catalogue, vehicle)})).only(trip_ids)


def erase_vehicle(catalogue: Catalogue, vehicle_id: str) -> int:
    """A vehicle that still has a unit, or holds another's trips, stays in the list with nothing of its own."""
    db = catalogue.db
    with _erasing(catalogue):
        vehicle = catalogue.vehicle(vehicle_id)
        trips = trips_of_vehicle(catalogue, vehicle)
        erase_trips(catalogue, trips)
        with suppress(FileNotFoundError):
            shutil.rmtree(catalogue.samples_path(vehicle, "").parent)
        before = erasures.last_erasure_of(catalogue, vehicle)
        vin_mark = name_hash("vin", vehicle.vin) if vehicle.vin else before and before.vin_mark
        number = erasures.add_erasure(catalogue, name_hash("vehicle", vehicle.id), vin_mark)
        query = (
            "UPDATE units SET health = NULL, last_seen = NULL WHERE vehicle = ? OR json_extract(health, '$.vin') = ?"
        )
        db.execute(query, [vehicle.key, vehicle.vin])
        in_use = db.execute("SELECT 1 FROM units WHERE vehicle = ? AND NOT revoked", [vehicle.key]).fetchone()
        if in_use or held.held_trips(catalogue, vehicle):
            catalogue.empty_vehicle(vehicle, number, _KEPT_TABLES)
        else:
            db.execute("DELETE FROM vehicles WHERE key = ?", [vehicle.key])
        # A file of one vehicle is often named after it.
        db.execute("DELETE FROM sheets WHERE key NOT IN (SELECT sheet FROM sheet_rows)")
        manifests = (parse_manifest(row[0]) for row in db.execute("SELECT manifest FROM releases"))
        needed = {entry.sha256 for manifest in manifests for entry in manifest.all_files()}
        spare = [row for row in db.execute("SELECT digest FROM released_files").fetchall() if row[0] not in needed]
        db.conn.executemany("DELETE FROM released_files WHERE digest = ?", spare)
    return len(trips.ids())


def erase_trips(catalogue: Catalogue, trips: Selection, for_all_vehicles: bool = False) -> None:
    """Inside the caller's transaction. Files go first: after a kill, the rows are still there to erase again."""
    for vehicle, trip_id in trips.stored:
        ids, path = catalogue.ids_of(vehicle, trip_id), catalogue.samples_path(vehicle, trip_id)
        with suppress(StoreError):
            ids.append(fingerprint(catalogue.trips(vehicle, "id = ?", trip_id)[0].start, read_samples(path)))
        for known_as in ids:
            catalogue.samples_path(vehicle, known_as).unlink(missing_ok=True)
        catalogue.delete_trip(vehicle, trip_id)
        catalogue.db.execute("DELETE FROM aliases WHERE vehicle = ? AND trip = ?", [vehicle.key, trip_id])
        catalogue.forget_files(vehicle)
        _remember(catalogue, ids, vehicle.id, for_all_vehicles)
    for trip in trips.held:
        ids, data = [trip.trip], held.release(catalogue, trip)
        with suppress(SyncError):
            upload, readings = unpack(data)
            ids.append(fingerprint(upload.start, readings))
        _remember(catalogue, ids, trip.source, for_all_vehicles)
    catalogue.want_scrub()


def _remember(catalogue: Catalogue, ids: list[str], name: str, for_all_vehicles: bool) -> None:
    """Notes the ids as erased under each name that a unit may know them by, but not for a vehicle with its own copy."""
    db, owners = catalogue.db, {name_hash("vehicle", name)}
    for trip_id in ids:
        own_copy = (
            "EXISTS (SELECT 1 FROM trips WHERE vehicle = vehicles.key AND id = ?1)"
            " OR EXISTS (SELECT 1 FROM aliases WHERE vehicle = vehicles.key AND alias = ?1)"
        )
        query = f"SELECT key, id, {own_copy} FROM vehicles JOIN receipts ON vehicle = key WHERE trip = ?1"
        named = {row[0] for row in db.execute("SELECT owner FROM sightings WHERE trip = ?", [trip_id])}
        for key, receiver, has_own_copy in db.execute(query, [trip_id]).fetchall():
            if has_own_copy:
                named.discard(name_hash("vehicle", receiver))
            else:
                named.add(name_hash("vehicle", receiver))
                db.execute("DELETE FROM receipts WHERE vehicle = ? AND trip = ?", [key, trip_id])
        owners |= named
    if for_all_vehicles:
        owners.add(erasures.ANY_VEHICLE)
    db.conn.executemany("INSERT OR IGNORE INTO erased_trips VALUES (?, ?)", product(ids, owners))


@contextmanager
def _erasing(catalogue: Catalogue) -> Iterator[None]:
    with catalogue.transaction():
        yield
        # An upload under way may be one of the erased trips. It starts again.
        catalogue.db.execute("DELETE FROM pieces")
        catalogue.db.execute("DELETE FROM analyses")
        _delete_stray_samples(catalogue)
    catalogue.scrub()


def _delete_stray_samples(catalogue: Catalogue) -> None:
    """A killed import leaves a file that no trip names. Nothing can read it, and it may be an erased driver's."""
    rows = catalogue.db.execute("SELECT vehicle, id FROM trips")
    named = {(str(key), f"{trip_id}.parquet") for key, trip_id in rows}
    for path in (catalogue.home / "samples").glob("*/*.parquet*"):
        if (path.parent.name, path.name) not in named:
            path.unlink()
