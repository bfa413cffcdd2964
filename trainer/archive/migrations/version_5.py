"""Converting the first release's tables: numbered erasures, battery energy, foreign keys and jobs."""

from collections.abc import Callable
from functools import partial

from edge.core.names import name_hash
from edge.store.sqlite import Database
from trainer.archive.migrations import record_tables


def upgrade(db: Database) -> None:
    record_tables.upgrade(db)
    db.table("vehicles").add_column("erasure", int, not_null_default=0)
    db.table("vehicles").add_column("no_positions", int, not_null_default=0)
    db.execute("CREATE TABLE scrubs_due (number INTEGER PRIMARY KEY)")
    # The files of a vehicle's bundle that are not models.
    db.table("data_files").create(
        {"vehicle": int, "name": str, "sha256": str, "content": bytes}, pk=("vehicle", "name")
    )
    _number_erasures(db)
    _count_battery_energy(db)
    _add_foreign_keys(db)
    db.execute(
        "CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT, arguments TEXT,"
        " vehicle INTEGER REFERENCES vehicles (key) ON DELETE CASCADE, state TEXT DEFAULT 'waiting',"
        " attempts INTEGER DEFAULT 0, done INTEGER DEFAULT 0, total INTEGER DEFAULT 0, unit TEXT DEFAULT '',"
        " lines TEXT DEFAULT '[]')"
    )


def _count_battery_energy(db: Database) -> None:
    """Version 4 took every vehicle for a combustion one, so all trips wait to be graded again."""
    db.table("vehicles").add_column("listed", str, not_null_default="{}")
    db.table("vehicles").add_column("powertrain", str)
    trips = db.table("trips")
    # `evidence` is NULL until the trip's samples have been looked at for its powertrain.
    for name, kind in {"evidence": str, "battery_kwh": float, "lost_kwh": float}.items():
        trips.add_column(name, kind)
    for index in trips.indexes:
        if index.name.startswith("trips_by_"):
            db.execute(f"DROP INDEX {index.name}")
            trips.create_index([*index.columns, "battery_kwh", "lost_kwh"], index.name)
    db.execute("DELETE FROM summaries")
    # So that importing a log again adds its battery readings.
    db.execute("DELETE FROM imported_files")
    db.execute("UPDATE trips SET day = NULL")


def _number_erasures(db: Database) -> None:
    """Version 4 dated its erasures, and marked the receipts of erased trips."""
    marks = db.execute("SELECT mark FROM erasures ORDER BY time").fetchall()
    db.execute("DROP TABLE erasures")
    erasure = {"number": int, "mark": str, "vin_mark": str, "token": str, "clock": str, "monotonic_s": float}
    db.table("erasures").create(erasure, pk="number")
    db.conn.executemany("INSERT INTO erasures (mark, token) VALUES (?, lower(hex(randomblob(8))))", marks)
    db.table("erased_trips").create({"trip": str, "owner": str}, pk=("owner", "trip"))
    sighting = {"trip": str, "owner": str, "last_earlier": int, "first_later": int}
    db.table("sightings").create(sighting, pk=("trip", "owner"))
    db.conn.create_function("vehicle_hash", 1, partial(name_hash, "vehicle"))
    received = "vehicle_hash(id) {} FROM receipts JOIN vehicles ON key = vehicle WHERE"
    db.execute(f"INSERT OR IGNORE INTO erased_trips SELECT trip, {received.format('')} erased")
    numbers = f", {len(marks)}, {len(marks) + 1}"
    db.execute(f"INSERT OR IGNORE INTO sightings SELECT trip, {received.format(numbers)} NOT erased")
    db.execute("DELETE FROM receipts WHERE erased")
    db.execute("ALTER TABLE receipts DROP COLUMN erased")
    # The hash of the driver's name as the unit gave it: empty for none, and NULL where that is not known.
    db.table("receipts").add_column("driver_mark", str)
    # The trip may be older than an erasure of its vehicle or driver.
    db.table("receipts").add_column("doubted", int, not_null_default=0)
    db.execute("CREATE INDEX doubted_receipts ON receipts (doubted) WHERE doubted")
    db.table("units").add_column("erasures_heard", int, not_null_default=0)
    db.table("units").add_column("renames", int, not_null_default=0)
    # So that their units now erase their models and VINs too.
    db.execute("UPDATE vehicles SET erasure = coalesce((SELECT number FROM erasures WHERE mark = vehicle_hash(id)), 0)")


def _add_foreign_keys(db: Database) -> None:
    """Deleting a vehicle now deletes its rows everywhere, and its key is never given out again."""
    of_vehicle = "REFERENCES vehicles (key) ON DELETE CASCADE"
    tables = [table.name for table in db.tables if "vehicle" in table.columns_dict]
    highest = max(db.execute(f"SELECT coalesce(max(vehicle), 0) FROM {name}").fetchone()[0] for name in tables)
    _rebuild(db, "vehicles", lambda sql: sql.replace("PRIMARY KEY", "PRIMARY KEY AUTOINCREMENT"))
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'vehicles'")
    query = "INSERT INTO sqlite_sequence SELECT 'vehicles', max(coalesce(max(key), 0), ?) FROM vehicles"
    db.execute(query, [highest])
    for name in tables:
        # What an erasure during an import left behind.
        db.execute(f"DELETE FROM {name} WHERE vehicle AND vehicle NOT IN (SELECT key FROM vehicles)")
        if name in ("models", "learnt", "data_files"):
            # The fleet's shared models are under key 0, which is no vehicle's.
            db.execute(f"ALTER TABLE {name} ADD COLUMN owner INTEGER AS (nullif(vehicle, 0)) {of_vehicle}")
        else:
            _rebuild(db, name, lambda sql: f"{sql.rstrip().removesuffix(')')}, FOREIGN KEY (vehicle) {of_vehicle})")


def _rebuild(db: Database, table: str, changed: Callable[[str], str]) -> None:
    """SQLite cannot add a constraint to a table, so it is copied. Rows keep their order."""
    query = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type DESC"
    create, *indexes = (row[0] for row in db.execute(query, [table]).fetchall())
    db.execute(f"CREATE TABLE rebuilt {changed(create[create.index('(') :])}")
    db.execute(f"INSERT INTO rebuilt SELECT * FROM {table} ORDER BY rowid")
    db.execute(f"DROP TABLE {table}")
    db.execute(f"ALTER TABLE rebuilt RENAME TO {table}")
    for index in indexes:
        db.execute(index)
