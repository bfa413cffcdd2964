"""Receipts: which trips a vehicle's units have delivered."""

from edge.core.names import name_hash
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.log_files import forget_files
from trainer.archive.trips import TripRow, ids_of, trips_known_as


def want_again(catalogue: Catalogue, vehicle: VehicleRow, trip_id: str) -> None:
    """Lets the trip's log be imported once more, and its unit send it once more."""
    catalogue.db.conn.executemany("DELETE FROM receipts WHERE trip = ?", zip(ids_of(catalogue, vehicle, trip_id)))
    forget_files(catalogue, vehicle)


def receipts_of(catalogue: Catalogue, vehicle: VehicleRow) -> dict[str, str | None]:
    """The ids of the trips that the vehicle's units have delivered, each with the hash of its driver's name."""
    return dict(catalogue.db.execute("SELECT trip, driver_mark FROM receipts WHERE vehicle = ?", [vehicle.key]))


def was_received(catalogue: Catalogue, trip_id: str, vehicle: VehicleRow | None = None) -> bool:
    """Whether the trip has come from this vehicle's units, or from any."""
    query = "SELECT 1 FROM receipts WHERE trip = ? AND vehicle = coalesce(?, vehicle)"
    return catalogue.db.execute(query, [trip_id, vehicle and vehicle.key]).fetchone() is not None


def add_receipt(
    catalogue: Catalogue, vehicle: VehicleRow, trip_id: str, driver: str | None, doubted: bool = False
) -> None:
    catalogue.db.execute(
        "INSERT INTO receipts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET driver_mark = excluded.driver_mark",
        [vehicle.key, trip_id, name_hash("driver", driver) if driver else "", doubted],
    )


def received_as(catalogue: Catalogue, vehicle: VehicleRow, trip_id: str) -> list[tuple[VehicleRow, TripRow]]:
    """The stored trip that this vehicle's unit knows by this id. It may have been joined, or reassigned."""
    keys = [row[0] for row in catalogue.db.execute("SELECT vehicle FROM receipts WHERE trip = ?", [trip_id])]
    found = [
        (row, trip) for row in map(catalogue.vehicle_by_key, keys) for trip in trips_known_as(catalogue, row, trip_id)
    ]
    return [(row, trip) for row, trip in found if row.key == vehicle.key] or found


def doubted_ids(catalogue: Catalogue) -> dict[int, list[str]]:
    """For each vehicle's key, the trips that its units sent after an erasure, and that may be older than it."""
    found: dict[int, list[str]] = {}
    for key, trip_id in catalogue.db.execute("SELECT vehicle, trip FROM receipts WHERE doubted"):
        found.setdefault(key, []).append(trip_id)
    return found


def end_doubts(catalogue: Catalogue, vehicle: VehicleRow) -> None:
    catalogue.db.execute("UPDATE receipts SET doubted = 0 WHERE doubted AND vehicle = ?", [vehicle.key])
