"""The database's tables. A released migration never changes; a new one is added after it."""

from edge.store.sqlite import Database, Migration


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
    fill_columns = {"number": int, "time": int, "litres": float, "price": float, "partial": int, "missed": int}
    db.table("fills").create(fill_columns | {"vehicle_id": str, "after_seq": int, "after_s": int}, pk="number")
    db.table("notes").create({"key": str, "value": str}, pk="key")


def _version_2(db: Database) -> None:
    db.table("trips").add_column("driver", str)
    db.table("trips").add_column("sent", int, not_null_default=0)
    db.table("trips").add_column("recorded_for", str)


def _version_3(db: Database) -> None:
    """A table with a rowid grows by one page, where one without shares its rows out again over several.

    One that holds readings stays as it is: copying a year of them could outlast the start, or fill the card.
    """
    if not db.execute("SELECT 1 FROM samples LIMIT 1").fetchone():
        columns = ", ".join(f"{column.name} {column.type}" for column in db.table("samples").columns)
        db.execute("DROP TABLE samples")
        db.execute(f"CREATE TABLE samples (place INTEGER PRIMARY KEY, {columns})")


def _version_4(db: Database) -> None:
    if "place" not in db.table("samples").columns_dict:
        columns = ", ".join(f"{column.name} {column.type}" for column in db.table("samples").columns)
        db.execute(f"CREATE TABLE placed (place INTEGER PRIMARY KEY, {columns})")
        db.execute(f"INSERT INTO placed SELECT trip * {2**32} + second, * FROM samples")
        db.execute("DROP TABLE samples")
        db.execute("ALTER TABLE placed RENAME TO samples")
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


MIGRATIONS: tuple[Migration, ...] = (_version_1, _version_2, _version_3, _version_4)
