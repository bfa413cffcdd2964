"""Erasing a driver's or a vehicle's data, so that no later sync brings it back."""

import hashlib
import shutil
import time

from edge.errors import SoftpedalError
from edge.inference.bundle import parse_manifest
from edge.sync.packing import Upload
from trainer.archive.catalogue import Catalogue, VehicleRow, id_key

# Every table with a vehicle's data, but for its units and receipts.
_OF_VEHICLE = ("trips", "summaries", "imported_files", "fills", "trainings", "models", "learnt", "held", "releases")
_RECORDS = ("repairs", "facts", "sheet_rows")


def was_erased(catalogue: Catalogue, vehicle_id: str, upload: Upload) -> bool:
    """A trip from before an erasure, which was still on its unit then."""
    marks = _mark("vehicle", vehicle_id), _mark("driver", upload.driver or "")
    row = catalogue.db.execute("SELECT max(time) FROM erasures WHERE mark IN (?, ?)", marks).fetchone()
    return row[0] is not None and not row[0] < upload.start <= time.time() + 86_400


def erase_driver(catalogue: Catalogue, driver: str) -> int:
    count = 0
    catalogue.db.execute("PRAGMA secure_delete = ON")
    with catalogue.transaction():
        named = "SELECT vehicle, id, driver FROM trips UNION SELECT vehicle, trip, driver FROM held"
        for key, trip_id, name in catalogue.db.execute(named).fetchall():
            if name and id_key(name) == id_key(driver):
                _erase_trip(catalogue, catalogue.vehicle_by_key(key), trip_id)
                count += 1
        _remember(catalogue, "driver", driver)
    _scrub(catalogue)
    return count


def erase_vehicle(catalogue: Catalogue, vehicle_id: str) -> int:
    """A vehicle that still has a unit stays, empty, for the trips to come."""
    db = catalogue.db
    db.execute("PRAGMA secure_delete = ON")
    with catalogue.transaction():
        vehicle = catalogue.vehicle(vehicle_id)
        trips = catalogue.trips(vehicle)
        for trip in trips:
            _erase_trip(catalogue, vehicle, trip.id)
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
    _scrub(catalogue)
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


def _scrub(catalogue: Catalogue) -> None:
    """Rows that were deleted or moved long ago can linger in free pages and in the log."""
    catalogue.db.execute("VACUUM")
    if catalogue.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise SoftpedalError("The data is erased, but the catalogue's log is in use and keeps a copy. Run this again.")
