"""The tables of the first release."""

from edge.store.sqlite import Database
from trainer.archive.migrations import record_tables


def create(db: Database) -> None:
    _create_trip_tables(db)
    _create_model_tables(db)
    _create_unit_tables(db)
    record_tables.create(db)


def _create_trip_tables(db: Database) -> None:
    vehicles = db.table("vehicles").create(
        {"key": int, "id": str, "specs": str, "drift_since": int, "vin": str}, pk="key"
    )
    vehicles.add_column("from_records", int, not_null_default=0)
    vehicles.create_index(["id"], unique=True)
    trip = {"key": int, "vehicle": int, "id": str, "start": int, "duration_s": int, "distance_km": float}
    trip |= {"specs": str, "calibration": str, "diesel_votes": int, "petrol_votes": int, "driver": str, "dated": int}
    # From each trip's summary, for sums that read nothing but an index. `day` is NULL until it is graded.
    trip |= {
        "day": int,
        "grade": int,
        "fuel_l": float,
        "estimated": int,
        "co2_kg": float,
        "events": int,
        "lost_l": float,
    }
    trips = db.table("trips").create(trip, pk="key", not_null=["dated"], defaults={"dated": 1})
    trips.create_index(["vehicle", "id"], unique=True)
    trips.create_index(["vehicle", "start"])
    summed = ["duration_s", "distance_km", "grade", "fuel_l", "co2_kg", "events", "lost_l"]
    trips.create_index(["day", *summed], "trips_by_day")
    trips.create_index(["vehicle", "day", "start", *summed], "trips_by_vehicle")
    trips.create_index(["driver", "day", *summed], "trips_by_driver")
    db.table("imported_files").create({"vehicle": int, "digest": str}, pk=("vehicle", "digest"))
    # A cache. `basis` names all that the summary rests on.
    db.table("summaries").create({"vehicle": int, "trip": str, "basis": str, "summary": str}, pk=("vehicle", "trip"))
    db.table("summaries").create_index(["vehicle", "trip", "basis"])
    # The ids under which a unit may know a trip that has been joined with another record of its drive.
    db.table("aliases").create({"vehicle": int, "alias": str, "trip": str}, pk=("vehicle", "alias"))
    db.table("aliases").create_index(["vehicle", "trip"])


def _create_model_tables(db: Database) -> None:
    db.table("trainings").create({"key": int, "vehicle": int, "time": int, "report": str}, pk="key")
    db.table("trainings").create_index(["vehicle", "key"])
    # A vehicle's newest models, and the facts that go into its bundle with them.
    db.table("models").create({"vehicle": int, "name": str, "entry": str, "graph": bytes}, pk=("vehicle", "name"))
    learnt = {"vehicle": int, "about": str, "trained_until": int, "trained_s": int, "checked_until": int}
    db.table("learnt").create(learnt, pk="vehicle").add_column("tried_s", int, not_null_default=0)
    release = {"vehicle": int, "sequence": int, "before": int, "manifest": bytes, "signature": bytes}
    db.table("releases").create(release, pk=("vehicle", "sequence"))
    db.table("released_files").create({"digest": str, "content": bytes}, pk="digest")


def _create_unit_tables(db: Database) -> None:
    unit = {"id": str, "vehicle": int, "key": bytes, "revoked": int, "enrolled": int, "last_seen": int, "health": str}
    db.table("units").create(unit, pk="id")
    db.table("receipts").create({"vehicle": int, "trip": str, "erased": int}, pk=("vehicle", "trip"))
    db.table("receipts").create_index(["trip"])
    db.table("pieces").create({"unit": str, "offset": int, "digest": str, "data": bytes}, pk=("unit", "offset"))
    held = {"vehicle": int, "trip": str, "vin": str, "recorded_for": str, "driver": str, "data": bytes}
    db.table("held").create(held, pk=("vehicle", "trip"))
    db.table("erasures").create({"mark": str, "time": int}, pk="mark")
