"""The database's tables. A released migration never changes; a new one is added after it."""

import sqlite3
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from edge.errors import StoreError

# sqlite-utils imports pandas wherever that is installed, at over a second and 70 MB, only to name a type.
if not TYPE_CHECKING and "pandas" not in sys.modules:
    sys.modules["pandas"] = None
    try:
        import sqlite_utils  # noqa: F401
    finally:
        del sys.modules["pandas"]

from sqlite_utils import Database


def _version_1(db: Database) -> None:
    trip_columns = {"seq": int, "id": str, "origin": str, "vehicle_id": str, "start": int, "clock": str}
    trip_columns |= {"boot": str, "monotonic_s": float, "bundle": str, "setup": str, "summary": str}
    trips = db.table("trips").create(trip_columns | {"fuel_assumed": int}, pk="seq")
    trips.create_index(["id"], unique=True)
    trips.create_index(["start"])
    trips.create_index(["boot"])
    db.execute("CREATE INDEX open_trips ON trips (seq) WHERE summary IS NULL")
    db.execute("CREATE INDEX assumed_trips ON trips (vehicle_id) WHERE fuel_assumed")
    channels = """obd_speed_kmh rpm load_pct maf_gs map_kpa iat_c coolant_c throttle_pct pedal_pct baro_kpa
        short_trim_pct long_trim_pct lambda_ratio fuel_status ecu_fuel_gs ecu_fuel_lph logged_fuel_lph
        logged_fuel_source gps_speed_kmh lat lon alt_m heading_deg ecu_silent"""
    # Without a rowid there is no second tree, so a tick's commit writes one page.
    db.execute(
        f"CREATE TABLE samples (trip INTEGER, second INTEGER, {', '.join(f'{c} REAL' for c in channels.split())},"
        " PRIMARY KEY (trip, second)) WITHOUT ROWID"
    )
    db.table("derived").create({"trip": int, "labels": str, "data": bytes}, pk="trip")
    db.table("anchors").create({"boot": str, "monotonic_s": float, "utc_s": float, "source": str})
    db.table("vehicles").create({"id": str, "profile": str}, pk="id")
    db.table("notes").create({"key": str, "value": str}, pk="key")


MIGRATIONS: tuple[Callable[[Database], None], ...] = (_version_1,)


def open_database(connection: sqlite3.Connection) -> Database:
    """The database at the newest version, in the mode that survives a power cut."""
    db = Database(connection, execute_plugins=False)
    if (version := _version(db)) > len(MIGRATIONS):
        raise StoreError(f"a newer Softpedal wrote it (version {version}); upgrade Softpedal")
    db.enable_wal()
    db.execute("PRAGMA synchronous = FULL")
    if version < len(MIGRATIONS):
        db.execute("BEGIN IMMEDIATE")
        # Read again under the lock: another process may have been migrating too.
        for migrate in MIGRATIONS[_version(db) :]:
            migrate(db)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        db.commit()
    return db


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
