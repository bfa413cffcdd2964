"""Each imported file's rows are kept, so the live tables can be rebuilt without any one import."""

from collections import Counter, defaultdict
from typing import NamedTuple

import msgspec

from edge.core.errors import SoftpedalError
from edge.core.measures import DAY_S
from edge.logs.read import without_collection
from trainer.archive.catalogue import LIVE_TABLES, Catalogue
from trainer.records.model import Fact, Fill, Kind, Repair
from trainer.records.revisions import Row, Rows, applied

TABLES: dict[Kind, tuple[str, tuple[str, ...]]] = {
    "vehicles": ("facts", Fact._fields),
    "repairs": ("repairs", Repair._fields),
    "fills": ("fills", Fill._fields),
}


class Sheet(NamedTuple):
    number: int
    """Of its import. 0 holds what was stored before imports were listed."""
    name: str
    currency: str | None
    rows: Rows
    withdrawn: Rows
    in_order: list[Row]
    """The rows again, or none of them where their lines are not known."""
    lines: list[int]
    """For each of `in_order`, the fingerprint of its line in the file."""


class Reach(NamedTuple):
    """The vehicles and whole days that some repairs or fills touch."""

    vehicles: frozenset[int]
    first_s: int
    end_s: int

    def meets(self, other: "Reach") -> bool:
        return self.first_s < other.end_s and other.first_s < self.end_s and bool(self.vehicles & other.vehicles)

    def widened(self, other: "Reach") -> "Reach":
        return Reach(self.vehicles | other.vehicles, min(self.first_s, other.first_s), max(self.end_s, other.end_s))


def reach_of(rows: Rows) -> Reach:
    days = {row[1] // DAY_S for row in rows} or {0}
    return Reach(frozenset(row[0] for row in rows), min(days) * DAY_S, (max(days) + 1) * DAY_S)


class Import(NamedTuple):
    number: int
    time: int
    files: list[str]
    added: int
    replaced: int
    undone: bool


class Undone(NamedTuple):
    number: int
    removed: int
    restored: int
    vehicles_removed: int


def list_imports(catalogue: Catalogue) -> list[Import]:
    files = defaultdict(list)
    for number, name in catalogue.db.execute("SELECT import, name FROM sheets ORDER BY key"):
        files[number].append(name)
    rows = catalogue.db.execute("SELECT key, time, added, replaced, undone FROM imports ORDER BY key")
    return [Import(key, time, files[key], added, replaced, bool(undone)) for key, time, added, replaced, undone in rows]


def undo_import(catalogue: Catalogue, number: int | None = None) -> Undone:
    """The newest import by default. Call it inside a transaction."""
    db = catalogue.db
    standing = [entry.number for entry in list_imports(catalogue) if not entry.undone]
    if number is None and standing:
        number = standing[-1]
    if number is None or number not in standing:
        raise SoftpedalError(f"There is no import {f'{number} ' if number else ''}to undo. See `fleet imports`.")
    removed = restored = 0
    with without_collection():
        for (kind,) in db.execute("SELECT DISTINCT kind FROM sheets WHERE import = ?", [number]).fetchall():
            history, before = sheets(catalogue, kind), live_rows(catalogue, kind)
            _refuse_if_built_on(number, history)
            after: Rows = Counter()
            for sheet in history:
                after = after if sheet.number == number else applied(kind, after, sheet.rows, sheet.withdrawn)
            write_live(catalogue, kind, before, after)
            removed, restored = removed + size(kind, before - after), restored + size(kind, after - before)
    db.execute("DELETE FROM sheet_rows WHERE sheet IN (SELECT key FROM sheets WHERE import = ?)", [number])
    db.execute("UPDATE imports SET undone = 1 WHERE key = ?", [number])
    in_use = " UNION ".join(f"SELECT DISTINCT vehicle FROM {table}" for table in ("sheet_rows", *LIVE_TABLES))
    unused = f"SELECT key FROM vehicles WHERE from_records AND specs = '{{}}' AND key NOT IN ({in_use})"
    keys = db.execute(unused).fetchall()
    # A key can be given out again, so nothing may stay under it.
    for table in ("trainings", "models", "learnt", "summaries", "imported_files"):
        db.conn.executemany(f"DELETE FROM {table} WHERE vehicle = ?", keys)
    db.conn.executemany("DELETE FROM vehicles WHERE key = ?", keys)
    return Undone(number, removed, restored, len(keys))


def size(kind: Kind, rows: Rows) -> int:
    """In the rows of a file, where all the facts of a vehicle are one."""
    return len({row[0] for row in rows}) if kind == "vehicles" else rows.total()


def sheets(catalogue: Catalogue, kind: Kind) -> list[Sheet]:
    found: dict[int, Sheet] = {}
    query = (
        "SELECT key, import, name, currency, rows, withdrawn, lines FROM sheets JOIN sheet_rows ON sheet = key"
        " WHERE kind = ? ORDER BY key"
    )
    for key, number, name, currency, rows, withdrawn, lines in catalogue.db.execute(query, [kind]):
        sheet = found.setdefault(key, Sheet(number, name, currency, Counter(), Counter(), [], []))
        sheet.rows.update(own := list(map(tuple, msgspec.json.decode(rows))))
        if lines:
            sheet.in_order.extend(own)
            sheet.lines.extend(msgspec.json.decode(lines))
        sheet.withdrawn.update(map(tuple, msgspec.json.decode(withdrawn)))
    return list(found.values())


def save_sheet(catalogue: Catalogue, kind: Kind, sheet: Sheet) -> None:
    insert = "INSERT INTO sheets (import, kind, name, currency) VALUES (?, ?, ?, ?)"
    key = catalogue.db.execute(insert, [sheet.number, kind, sheet.name, sheet.currency]).lastrowid
    by_vehicle: dict[int, tuple[list[Row], list[Row], list[int]]] = defaultdict(lambda: ([], [], []))
    for row in sheet.in_order or sheet.rows.elements():
        by_vehicle[row[0]][0].append(row)
    for row in sheet.withdrawn.elements():
        by_vehicle[row[0]][1].append(row)
    for row, line in zip(sheet.in_order, sheet.lines, strict=True):
        by_vehicle[row[0]][2].append(line)
    encode = msgspec.json.encode
    catalogue.db.conn.executemany(
        "INSERT INTO sheet_rows (sheet, vehicle, rows, withdrawn, lines) VALUES (?, ?, ?, ?, ?)",
        (
            (key, vehicle, encode(rows), encode(withdrawn), encode(lines) if lines else None)
            for vehicle, (rows, withdrawn, lines) in by_vehicle.items()
        ),
    )


def live_rows(catalogue: Catalogue, kind: Kind, reach: Reach | None = None) -> Rows:
    table, columns = TABLES[kind]
    whose = f"vehicle IN ({', '.join(map(str, reach.vehicles))})" if reach else "1"
    return Counter(catalogue.db.execute(f"SELECT {', '.join(columns)} FROM {table} WHERE {whose}{_during(reach)}"))


def write_live(catalogue: Catalogue, kind: Kind, before: Rows, after: Rows, reach: Reach | None = None) -> None:
    table, columns = TABLES[kind]
    changed = {row[0] for row, _ in before.items() ^ after.items()}
    catalogue.db.conn.executemany(f"DELETE FROM {table} WHERE vehicle = ?{_during(reach)}", [(key,) for key in changed])
    insert = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    catalogue.db.conn.executemany(insert, (row for row in after.elements() if row[0] in changed))


def _during(reach: Reach | None) -> str:
    return f" AND time >= {reach.first_s} AND time < {reach.end_s}" if reach else ""


def _refuse_if_built_on(number: int, history: list[Sheet]) -> None:
    """Taking out the middle one of three versions of a row would leave the other two side by side."""
    corrections = [sheet for sheet in history if sheet.number == number and sheet.withdrawn]
    for later in reversed(history):
        if later.number > number and any(sheet.rows & later.withdrawn for sheet in corrections):
            raise SoftpedalError(f"Import {later.number} corrected import {number}. Undo {later.number} first.")
