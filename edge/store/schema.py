"""The unit's tables. A released migration never changes; a new one is added after it."""

from edge.core.readings import CHANNELS, ORIGINAL_CHANNELS
from edge.store.sqlite import Database, Migrations


def _version_3(db: Database) -> None:
    """Creates the tables of the first release."""
    trip_columns = {"seq": int, "id": str, "origin": str, "vehicle_id": str, "start": int, "clock": str}
    trip_columns |= {"boot": str, "monotonic_s": float, "bundle": str, "setup": str, "summary": str}
    trip_columns |= {"fuel_assumed": int, "driver": str, "sent": int, "recorded_for": str}
    trips = db.table("trips").create(trip_columns, pk="seq", not_null=["sent"], defaults={"sent": 0})
    trips.create_index(["id"], unique=True)
    trips.create_index(["start"])
    trips.create_index(["boot"])
    db.execute("CREATE INDEX open_trips ON trips (seq) WHERE summary IS NULL")
    db.execute("CREATE INDEX assumed_trips ON trips (vehicle_id) WHERE fuel_assumed")
    # With the rowid as its only key, a tick's commit writes one page.
    sample_columns = {"place": int, "trip": int, "second": int} | dict.fromkeys(ORIGINAL_CHANNELS, float)
    db.table("samples").create(sample_columns, pk="place")
    db.table("derived").create({"trip": int, "labels": str, "data": bytes}, pk="trip")
    db.table("anchors").create({"boot": str, "monotonic_s": float, "utc_s": float, "source": str})
    db.table("vehicles").create({"id": str, "profile": str}, pk="id")
    fill_columns = {"number": int, "time": int, "litres": float, "price": float, "partial": int, "missed": int}
    db.table("fills").create(fill_columns | {"vehicle_id": str, "after_seq": int, "after_s": int}, pk="number")
    db.table("notes").create({"key": str, "value": str}, pk="key")


def _version_4(db: Database) -> None:
    db.table("trips").add_column("other_trainer", int, not_null_default=0)
    # Version 3 did not note which trainer these went to.
    db.execute("UPDATE trips SET other_trainer = 1 WHERE sent AND recorded_for IS NOT NULL")
    for name, kind in {"id": str, "boot": str, "monotonic_s": float, "recorded_for": str}.items():
        db.table("fills").add_column(name, kind)
    db.execute(
        "UPDATE fills SET id = lower(hex(randomblob(6))), recorded_for = (SELECT recorded_for FROM trips"
        " WHERE coalesce(seq <= after_seq, start <= time) ORDER BY seq DESC LIMIT 1)"
    )
    # The ids of logs that were joined into a trip, or that hold the same drive.
    db.execute("CREATE TABLE aliases (alias TEXT PRIMARY KEY, trip TEXT REFERENCES trips (id) ON DELETE CASCADE)")
    db.table("aliases").create_index(["trip"])
    db.execute("CREATE TABLE erased (id TEXT PRIMARY KEY)")
    db.execute("CREATE TABLE scrubs_due (number INTEGER PRIMARY KEY)")


def _version_5(db: Database) -> None:
    db.execute(
        "CREATE TABLE passes (number INTEGER PRIMARY KEY AUTOINCREMENT,"
        " trip TEXT UNIQUE REFERENCES trips (id) ON DELETE CASCADE,"
        " format INTEGER, seconds INTEGER, stretches INTEGER, data BLOB)"
    )
    # So that choosing among thousands of trips does not page through their data.
    db.execute("CREATE INDEX passes_listed ON passes (format, trip, seconds, stretches)")


def _version_6(db: Database) -> None:
    for name in ("private", "offered"):
        db.table("trips").add_column(name, int, not_null_default=0)
    db.execute("UPDATE trips SET offered = sent")


def _version_7(db: Database) -> None:
    db.table("trips").add_column("positions", str)


MIGRATIONS: Migrations = {3: _version_3, 4: _version_4, 5: _version_5, 6: _version_6, 7: _version_7}


def channels_without_column(db: Database) -> list[str]:
    """The channels that were added since the file was last opened. If an original one is missing, that is damage."""
    known = {*db.table("samples").columns_dict, *ORIGINAL_CHANNELS}
    return [name for name in CHANNELS if name not in known]


def has_unreleased_layout(db: Database) -> bool:
    """Whether `samples` has no rowid, as before the first release. Such a file can still have version 3."""
    return bool(
        db.execute("SELECT 1 FROM sqlite_master WHERE name = 'samples' AND sql LIKE '%WITHOUT ROWID'").fetchone()
    )
