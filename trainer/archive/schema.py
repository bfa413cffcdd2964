"""The catalogue's migrations, in order. A released migration never changes; a new one is added after it."""

from edge.store.sqlite import Database, Migrations
from trainer.archive.migrations import publications, version_4, version_5


def _version_6(db: Database) -> None:
    """Adds the maps."""
    # The content comes last, so that reading the other columns does not page through it.
    db.execute(
        "CREATE TABLE maps (number INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, imported INTEGER, road_km REAL,"
        " limit_km REAL, segments INTEGER, signals INTEGER, stop_signs INTEGER, sketched INTEGER, digest TEXT,"
        " content BLOB)"
    )


def _version_7(db: Database) -> None:
    """Adds the road memory."""
    of_vehicle = "REFERENCES vehicles (key) ON DELETE CASCADE"
    db.table("trips").add_column("trimmed", int, not_null_default=0)
    db.execute(
        f"CREATE TABLE passes (number INTEGER PRIMARY KEY AUTOINCREMENT, vehicle INTEGER {of_vehicle}, trip TEXT,"
        " format INTEGER, data BLOB, UNIQUE (vehicle, trip),"
        " FOREIGN KEY (vehicle, trip) REFERENCES trips (vehicle, id) ON DELETE CASCADE)"
    )
    # So that listing the trips does not page through their data.
    db.execute("CREATE INDEX passes_listed ON passes (format, vehicle, trip)")
    db.execute(
        "CREATE TABLE pools (vehicle INTEGER PRIMARY KEY, newest_number INTEGER, basis TEXT, days INTEGER,"
        f" until INTEGER, stretches INTEGER, withheld BLOB, owner INTEGER AS (nullif(vehicle, 0)) {of_vehicle})"
    )
    # The layers that each vehicle's newest release names.
    db.execute(f"CREATE TABLE released_layers (vehicle INTEGER {of_vehicle}, digest TEXT)")
    db.table("released_layers").create_index(["digest"])


def _version_8(db: Database) -> None:
    """Adds the tables of trainer/archive/place_sums.py."""
    of_vehicle = "REFERENCES vehicles (key) ON DELETE CASCADE"
    db.execute(
        f"CREATE TABLE trip_places (vehicle INTEGER {of_vehicle}, trip TEXT, map TEXT, sums BLOB,"
        " PRIMARY KEY (vehicle, trip), FOREIGN KEY (vehicle, trip) REFERENCES summaries ON DELETE CASCADE)"
    )
    db.execute("CREATE INDEX trip_places_by_map ON trip_places (vehicle, map, trip)")
    db.execute(
        f"CREATE TABLE vehicle_places (vehicle INTEGER PRIMARY KEY {of_vehicle}, map TEXT, trips INTEGER,"
        " digest TEXT, sums BLOB)"
    )
    db.execute(
        "CREATE TRIGGER total_goes_with_trip AFTER DELETE ON trip_places"
        " BEGIN DELETE FROM vehicle_places WHERE vehicle = old.vehicle; END"
    )


def _version_9(db: Database) -> None:
    """Adds the trials, and whether each trip was coached."""
    # NULL where that is not known.
    db.table("trips").add_column("coached", int)
    db.execute(
        "CREATE TABLE trials (number INTEGER PRIMARY KEY AUTOINCREMENT, seed INTEGER, start INTEGER, end INTEGER,"
        " stages INTEGER, stopped INTEGER)"
    )
    db.execute(
        "CREATE TABLE trial_places (trial INTEGER REFERENCES trials, vehicle INTEGER REFERENCES vehicles (key)"
        " ON DELETE CASCADE, stage INTEGER, coached_from INTEGER, PRIMARY KEY (vehicle, trial))"
    )


def _version_10(db: Database) -> None:
    """Adds the table of trainer/archive/conditions.py."""
    db.execute(
        "CREATE TABLE conditions (vehicle INTEGER REFERENCES vehicles (key) ON DELETE CASCADE, trip TEXT,"
        " format INTEGER, basis TEXT, km REAL, meter TEXT, litres REAL, battery_kwh REAL, outside_c REAL,"
        " coolant_c REAL, climb_m REAL, gained_j_per_kg REAL, roads BLOB, PRIMARY KEY (vehicle, trip),"
        " FOREIGN KEY (vehicle, trip) REFERENCES trips (vehicle, id) ON DELETE CASCADE)"
    )
    # So that counting the rows does not page through their roads.
    db.execute("CREATE INDEX conditions_listed ON conditions (format, vehicle, basis, trip)")


def _version_11(db: Database) -> None:
    """Sums now go by each trip's moment, so that days can be cut in any zone. `day` only marks a trip as graded."""
    summed = "start, day, duration_s, distance_km, grade, fuel_l, estimated, co2_kg, events, lost_l"
    summed += ", battery_kwh, lost_kwh"
    for name in ("day", "vehicle", "driver"):
        db.execute(f"DROP INDEX trips_by_{name}")
    db.execute(f"CREATE INDEX trips_by_start ON trips ({summed})")
    db.execute(f"CREATE INDEX trips_by_vehicle ON trips (vehicle, {summed})")
    db.execute(f"CREATE INDEX trips_by_driver ON trips (driver, {summed})")
    db.execute("CREATE INDEX ungraded_trips ON trips (vehicle) WHERE day IS NULL")


def _version_12(db: Database) -> None:
    """Adds the console's accounts. `password` and `digest` are hashes."""
    db.execute(
        "CREATE TABLE accounts (key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, name_key TEXT UNIQUE, kind TEXT,"
        " role TEXT, driver TEXT, password TEXT, added INTEGER)"
    )
    db.execute(
        "CREATE TABLE secrets (digest TEXT PRIMARY KEY, kind TEXT,"
        " account INTEGER REFERENCES accounts (key) ON DELETE CASCADE, made INTEGER, expires INTEGER)"
    )


def _version_13(db: Database) -> None:
    """Adds the fills that were entered on units. They stay apart from `fills`, which imports rebuild."""
    db.execute(
        "CREATE TABLE unit_fills (id TEXT PRIMARY KEY, vehicle INTEGER REFERENCES vehicles (key) ON DELETE CASCADE,"
        " time INTEGER, litres REAL, price REAL, partial INTEGER, missed INTEGER)"
    )
    db.table("unit_fills").create_index(["vehicle", "time"])


def _version_14(db: Database) -> None:
    """Adds the threshold method that the operator chose. It has one row, or none."""
    db.execute("CREATE TABLE grid_method (method TEXT NOT NULL)")


def _version_16(db: Database) -> None:
    """Adds private trips, and what trainer/archive/positions.py needs."""
    db.table("trips").add_column("private", int, not_null_default=0)
    for table in ("trips", "held"):
        db.table(table).add_column("arrived", int)
        db.table(table).add_column("positions_gone", int, not_null_default=0)
    db.execute("CREATE TABLE position_keeping (days INTEGER)")
    db.execute(
        "CREATE TABLE kept_summaries (vehicle INTEGER REFERENCES vehicles (key) ON DELETE CASCADE, trip TEXT,"
        " summary TEXT, PRIMARY KEY (vehicle, trip),"
        " FOREIGN KEY (vehicle, trip) REFERENCES trips (vehicle, id) ON DELETE CASCADE)"
    )


def _version_17(db: Database) -> None:
    """Adds the services, the messages, and the days on which the trainer listened."""
    of_vehicle = "REFERENCES vehicles (key) ON DELETE CASCADE"
    db.table("trips").add_column("odometer_km", float)
    db.execute("CREATE INDEX trips_with_odometer ON trips (vehicle) WHERE odometer_km > 0")
    db.execute(
        "CREATE TABLE service_intervals (vehicle INTEGER PRIMARY KEY, km REAL, months INTEGER,"
        f" owner INTEGER AS (nullif(vehicle, 0)) {of_vehicle})"
    )
    db.execute(f"CREATE TABLE service_shares (vehicle INTEGER PRIMARY KEY {of_vehicle}, share REAL)")
    db.execute(
        f"CREATE TABLE services (number INTEGER PRIMARY KEY AUTOINCREMENT, vehicle INTEGER {of_vehicle}, time INTEGER,"
        " odometer_km REAL)"
    )
    db.table("services").create_index(["vehicle"])
    db.execute("CREATE TABLE listening_days (number INTEGER PRIMARY KEY, day INTEGER UNIQUE)")
    db.table("units").add_column("heard_on", int, not_null_default=0)
    db.execute(
        "CREATE TABLE recipients (name TEXT PRIMARY KEY, service TEXT, only TEXT, last_sent INTEGER,"
        " failures INTEGER DEFAULT 0, problem TEXT, retry_at INTEGER)"
    )
    of_recipient = "recipient TEXT REFERENCES recipients ON DELETE CASCADE"
    db.execute(
        f"CREATE TABLE sent_alerts ({of_recipient}, vehicle INTEGER {of_vehicle}, mark TEXT,"
        " PRIMARY KEY (recipient, vehicle, mark))"
    )
    db.execute(f"CREATE TABLE sent_reports ({of_recipient}, week TEXT, PRIMARY KEY (recipient, week))")


def _version_20(db: Database) -> None:
    """Adds the league, and the figures of its roads that a trip keeps when its positions go."""
    db.table("conditions").add_column("motion", bytes)
    db.execute("DELETE FROM conditions")
    db.table("kept_summaries").add_column("road_terms", str)
    for name in ("need_share", "need_noise", "season_x", "season_y"):
        db.table("trips").add_column(name, float)
    db.execute(
        "CREATE INDEX trips_in_league ON trips (driver, vehicle, start, day, distance_km, fuel_l, battery_kwh,"
        " estimated, need_share, need_noise, season_x, season_y, private) WHERE need_share > 0 AND driver NOTNULL"
    )
    db.execute(
        "CREATE INDEX trips_without_need ON trips (driver, dated, private, positions_gone) WHERE need_share IS NULL"
    )
    db.execute(
        "CREATE TRIGGER need_goes_with_driver AFTER UPDATE OF driver ON trips"
        " WHEN old.driver IS NOT new.driver AND NOT new.positions_gone"
        " BEGIN UPDATE trips SET need_share = NULL WHERE key = new.key; END"
    )


def _version_21(db: Database) -> None:
    """Adds how far a driver's roads are their own. All needs wait to be fitted again."""
    db.table("trips").add_column("need_route", float)
    db.execute("UPDATE trips SET need_share = NULL WHERE need_share NOTNULL AND NOT positions_gone")
    (index,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'trips_in_league'").fetchone()
    db.execute("DROP INDEX trips_in_league")
    db.execute(index.replace("need_noise,", "need_noise, need_route,"))


def _add_software(db: Database) -> None:
    """Adds the versions of the software, and each unit's part in their rollouts."""
    db.execute(
        "CREATE TABLE software (number INTEGER PRIMARY KEY, body BLOB, signature BLOB, added INTEGER,"
        " to_all INTEGER DEFAULT 0, stopped TEXT, changes INTEGER DEFAULT 0)"
    )
    db.execute(
        "CREATE TABLE software_parts (number INTEGER REFERENCES software, unit TEXT REFERENCES units (id)"
        " ON DELETE CASCADE, attempt INTEGER, went_back TEXT, due_on INTEGER, PRIMARY KEY (unit, number))"
    )
    db.execute("CREATE INDEX software_due ON software_parts (due_on) WHERE due_on NOTNULL")


def _add_unit_logs(db: Database) -> None:
    db.execute(
        "CREATE TABLE unit_logs (unit TEXT PRIMARY KEY REFERENCES units ON DELETE CASCADE,"
        " vehicle INTEGER REFERENCES vehicles (key) ON DELETE CASCADE, text TEXT)"
    )


def _add_unit_settings(db: Database) -> None:
    db.execute(
        "CREATE TABLE unit_settings (vehicle INTEGER PRIMARY KEY, layer TEXT,"
        " owner INTEGER AS (nullif(vehicle, 0)) REFERENCES vehicles (key) ON DELETE CASCADE)"
    )
    layer = '{"enrolled_without_positions": true}'
    db.execute("INSERT INTO unit_settings (vehicle, layer) SELECT key, ? FROM vehicles WHERE no_positions", [layer])


def _add_proof_keys(db: Database) -> None:
    db.table("units").add_column("proof_key", bytes)


def _index_by_vehicle(db: Database) -> None:
    """Without these, work for each vehicle reads the whole fleet's rows."""
    for table in ("units", "sheet_rows", "released_layers"):
        db.table(table).create_index(["vehicle"])
    db.table("trips").create_index(["coached"])


def _count_changed_passes(db: Database) -> None:
    """Counts what outdates a pool of passes, so that a new day need not list all earlier trips to find that out."""
    db.table("vehicles").add_column("passes_changed", int, not_null_default=0)
    db.execute("CREATE TABLE fleet_passes (changed INTEGER)")
    db.execute("INSERT INTO fleet_passes VALUES (0)")
    pooled_by = ("start", "duration_s", "driver", "dated", "private", "positions_gone")
    differs = " OR ".join(f"old.{name} IS NOT new.{name}" for name in pooled_by)
    has_passes = "EXISTS (SELECT 1 FROM passes WHERE vehicle = {})"
    for name, key, event in (
        ("passes_deleted", "old.vehicle", "DELETE ON passes"),
        (
            "passed_trip_changed",
            "old.vehicle",
            f"UPDATE OF {', '.join(pooled_by)} ON trips"
            f" WHEN ({differs}) AND {has_passes.format('old.vehicle AND trip = old.id')}",
        ),
        (
            "passes_forbidden",
            "old.key",
            "UPDATE OF no_positions ON vehicles"
            f" WHEN old.no_positions != new.no_positions AND {has_passes.format('old.key')}",
        ),
    ):
        db.execute(
            f"CREATE TRIGGER {name} AFTER {event} BEGIN UPDATE fleet_passes SET changed = changed + 1;"
            f" UPDATE vehicles SET passes_changed = passes_changed + 1 WHERE key = {key}; END"
        )


MIGRATIONS: Migrations = {
    4: version_4.create,
    5: version_5.upgrade,
    6: _version_6,
    7: _version_7,
    8: _version_8,
    9: _version_9,
    10: _version_10,
    11: _version_11,
    12: _version_12,
    13: _version_13,
    14: _version_14,
    15: publications.add_to_releases,
    16: _version_16,
    17: _version_17,
    18: publications.add_briefs,
    19: publications.reword_trainings,
    20: _version_20,
    21: _version_21,
    22: _add_software,
    23: _add_unit_logs,
    24: _add_unit_settings,
    25: _add_proof_keys,
    26: _index_by_vehicle,
    27: _count_changed_passes,
}
