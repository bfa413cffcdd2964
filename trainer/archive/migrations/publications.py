"""The migrations of releases: which were published together or rolled back, and what is called in service."""

from edge.store.sqlite import Database

# Publishing for a whole fleet signs one vehicle after another, each in well under this time.
_MAX_GAP_S = 10


def add_to_releases(db: Database) -> None:
    """Earlier versions noted neither. What a release was shows in its `before`, and its company in its time."""
    db.table("releases").add_column("publication", int)
    db.table("releases").add_column("withdrawn", int, not_null_default=0)
    text = "CAST(manifest AS TEXT)"
    signed = f"iif(json_valid({text}), coalesce(json_extract({text}, '$.published'), 0), 0)"
    query = f"SELECT {signed}, id, sequence FROM releases JOIN vehicles ON key = vehicle ORDER BY 1"
    runs, number, last_time, last_id = {}, 0, 0.0, None
    for when, vehicle_id, sequence in db.execute(query).fetchall():
        # One run went through the vehicles in the order of their IDs.
        if last_id is None or vehicle_id <= last_id or when - last_time > _MAX_GAP_S:
            number += 1
        runs[vehicle_id, sequence], last_time, last_id = number, when, vehicle_id

    for key, vehicle_id in db.execute("SELECT key, id FROM vehicles").fetchall():
        rows = db.execute("SELECT sequence, before FROM releases WHERE vehicle = ? ORDER BY 1", [key]).fetchall()
        publications: dict[int, int | None] = {0: None}
        withdrawn = set()
        for (earlier, its_before), (sequence, before) in zip([(0, 0), *rows], rows, strict=False):
            if before == earlier:
                publications[sequence] = runs[vehicle_id, sequence]
            elif before == its_before:
                publications[sequence] = publications[earlier]
            else:
                publications[sequence] = publications.get(its_before)
                withdrawn.add(earlier)
        db.conn.executemany(
            "UPDATE releases SET publication = ?, withdrawn = ? WHERE vehicle = ? AND sequence = ?",
            [(publications[sequence], sequence in withdrawn, key, sequence) for sequence, _ in rows],
        )
    db.execute("CREATE INDEX releases_listed ON releases (vehicle, sequence, publication, withdrawn)")


def add_briefs(db: Database) -> None:
    db.execute(
        "CREATE TABLE release_briefs (vehicle INTEGER REFERENCES vehicles (key) ON DELETE CASCADE, sequence INTEGER,"
        " brief BLOB, PRIMARY KEY (vehicle, sequence))"
    )


def reword_trainings(db: Database) -> None:
    """Earlier versions called a model in service as soon as it was trained, and the Models page quotes them."""
    rewordings = [
        ("New models are in service", "New models are trained"),
        ("The models in service", "The earlier models"),
    ]
    db.conn.executemany("UPDATE trainings SET report = replace(report, ?1, ?2) WHERE instr(report, ?1)", rewordings)
