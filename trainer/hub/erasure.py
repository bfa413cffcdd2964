"""Erasing a driver's or a vehicle's data, so that no later sync brings it back."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import SoftpedalError
from edge.inference.bundle import parse_manifest
from edge.sync.messages import Earlier
from edge.sync.packing import Upload
from trainer.archive.catalogue import Catalogue, VehicleRow, id_key

# Every table with a vehicle's data, but for its units and receipts.
_OF_VEHICLE = (
    "trips",
    "aliases",
    "summaries",
    "imported_files",
    "fills",
    "trainings",
    "models",
    "learnt",
    "held",
    "releases",
)
_RECORDS = ("repairs", "facts", "sheet_rows")


def was_erased(catalogue: Catalogue, vehicle_id: str, trip: Upload | Earlier) -> bool:
    """A trip from before an erasure, which was still on its unit then."""
    marks = _mark("vehicle", vehicle_id), _mark("driver", trip.driver or "")
    row = catalogue.db.execute("SELECT max(time) FROM erasures WHERE mark IN (?, ?)", marks).fetchone()
    return row[0] is not None and not row[0] < trip.start <= time.time() + 86_400


def erased_among(catalogue: Catalogue, trips: list[Earlier]) -> list[str]:
    """Of those that a unit sent for a vehicle that it has left."""
    query = "SELECT min(erased) FROM receipts WHERE trip = ?"
    return [
        trip.id
        for trip in trips
        if was_erased(catalogue, trip.vehicle, trip) or catalogue.db.execute(query, [trip.id]).fetchone()[0]
    ]


def trips_of_driver(catalogue: Catalogue, driver: str) -> list[tuple[int, str]]:
    """Each as its vehicle's key and its id."""
    return _named(catalogue, "vehicle, id, driver FROM trips UNION SELECT vehicle, trip, driver FROM held", driver)


def trips_of_vehicle(catalogue: Catalogue, vehicle: VehicleRow) -> list[tuple[int, str]]:
    """With those that its unit handed in after moving to another."""
    held = _named(catalogue, "vehicle, trip, recorded_for FROM held", vehicle.id)
    held += _named(catalogue, "vehicle, trip, vin FROM held WHERE recorded_for IS NULL", vehicle.vin or "")
    return [(vehicle.key, trip.id) for trip in catalogue.trips(vehicle)] + held


def erase_driver(catalogue: Catalogue, driver: str) -> int:
    with _erasing(catalogue):
        count = _erase_trips(catalogue, trips_of_driver(catalogue, driver))
        _remember(catalogue, "driver", driver)
    return count


def erase_some(catalogue: Catalogue, trips: list[tuple[int, str]]) -> int:
    with _erasing(catalogue):
        return _erase_trips(catalogue, trips)


def erase_vehicle(catalogue: Catalogue, vehicle_id: str) -> int:
    """A vehicle that still has a unit stays, empty, for the trips to come."""
    db = catalogue.db
    with _erasing(catalogue):
        vehicle = catalogue.vehicle(vehicle_id)
        count = _erase_trips(catalogue, trips_of_vehicle(catalogue, vehicle))
        shutil.rmtree(catalogue.samples_path(vehicle, "").parent, ignore_errors=True)
        db.execute("UPDATE receipts SET erased = 1 WHERE vehicle = ?", [vehicle.key])
        db.execute("UPDATE units SET health = NULL, last_seen = NULL WHERE vehicle = ?", [vehicle.key])
        db.execute("UPDATE vehicles SET specs = '{}', vin = NULL, drift_since = NULL WHERE key = ?", [vehicle.key])
        in_use = db.execute("SELECT 1 FROM units WHERE vehicle = ? AND NOT revoked", [vehicle.key]).fetchone()
        for table in _OF_VEHICLE + _RECORDS + (() if in_use else ("units", "receipts")):
            db.execute(f"DELETE FROM {table} WHERE vehicle = ?", [vehicle.key])
        # A file of one vehicle is often named after it.
        db.execute("DELETE FROM sheets WHERE key NOT IN (SELECT sheet FROM sheet_rows)")
        db.execute("DELETE FROM analyses")
        if not in_use:
            db.execute("DELETE FROM vehicles WHERE key = ?", [vehicle.key])
        manifests = (parse_manifest(row[0]) for row in db.execute("SELECT manifest FROM releases"))
        needed = {entry.sha256 for manifest in manifests for entry in manifest.models.values()}
        spare = [row for row in db.execute("SELECT digest FROM released_files").fetchall() if row[0] not in needed]
        db.conn.executemany("DELETE FROM released_files WHERE digest = ?", spare)
        _remember(catalogue, "vehicle", vehicle.id)
    return count


def _named(catalogue: Catalogue, source: str, name: str) -> list[tuple[int, str]]:
    rows, wanted = catalogue.db.execute(f"SELECT {source}"), id_key(name)
    return [(key, trip_id) for key, trip_id, found in rows if found and id_key(found) == wanted]


def _erase_trips(catalogue: Catalogue, trips: list[tuple[int, str]]) -> int:
    for key, trip_id in trips:
        vehicle = catalogue.vehicle_by_key(key)
        for known_as in catalogue.ids_of(vehicle, trip_id):
            _erase_trip(catalogue, vehicle, known_as)
    return len(trips)


def _erase_trip(catalogue: Catalogue, vehicle: VehicleRow, trip_id: str) -> None:
    """The file goes first: after a kill, the row is still there to erase again."""
    catalogue.samples_path(vehicle, trip_id).unlink(missing_ok=True)
    catalogue.delete_trip(vehicle, trip_id)
    catalogue.db.execute("DELETE FROM held WHERE vehicle = ? AND trip = ?", [vehicle.key, trip_id])
    catalogue.db.execute("INSERT OR IGNORE INTO receipts VALUES (?, ?, 1)", [vehicle.key, trip_id])
    # A reassigned trip also has a receipt under the vehicle whose unit holds it.
    catalogue.db.execute(
        "UPDATE receipts SET erased = 1 WHERE trip = ?"
        " AND NOT EXISTS (SELECT 1 FROM trips WHERE trips.vehicle = receipts.vehicle AND id = trip)",
        [trip_id],
    )


def _mark(kind: str, name: str) -> str:
    """The name itself is among the data."""
    return hashlib.sha256(f"{kind} {id_key(name)}".encode()).hexdigest()


def _remember(catalogue: Catalogue, kind: str, name: str) -> None:
    catalogue.db.execute("INSERT OR REPLACE INTO erasures VALUES (?, ?)", [_mark(kind, name), int(time.time())])
    # An upload under way may be one of the erased trips. It starts again.
    catalogue.db.execute("DELETE FROM pieces")


@contextmanager
def _erasing(catalogue: Catalogue) -> Iterator[None]:
    catalogue.db.execute("PRAGMA secure_delete = ON")
    with catalogue.transaction():
        yield
    # Rows that were deleted or moved long ago can linger in free pages and in the log.
    catalogue.db.execute("VACUUM")
    if catalogue.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise SoftpedalError("The data is erased, but the catalogue's log is in use and keeps a copy. Run this again.")
