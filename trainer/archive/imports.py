"""Imports of fleet records. Each file's rows are kept, so the live tables can be rebuilt without any one import."""

import time
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import msgspec

from edge.core.measures import DAY_S
from trainer.archive.catalogue import LIVE_TABLES, Catalogue

Row = tuple[Any, ...]
"""The columns of `_TABLES`. The first is the vehicle's key."""
Rows = Counter[Row]
# For each kind of record, its live table and columns.
_TABLES = {
    "vehicles": ("facts", "vehicle, name, number, text"),
    "repairs": ("repairs", "vehicle, time, cost, description, odometer_km, downtime_h, system, invoice"),
    "fills": ("fills", "vehicle, time, cost, litres, odometer_km, partial, missed, place"),
}


class Import(NamedTuple):
    number: int
    time: int
    files: list[str]
    added: int
    replaced: int
    undone: bool


class Sheet(NamedTuple):
    """One imported file, as it is stored."""

    number: int
    """Of its import. 0 holds what was stored before imports were listed."""
    name: str
    currency: str | None
    rows: Rows
    withdrawn: Rows
    """The rows of earlier files that it replaced or dropped."""
    in_order: list[Row]
    """The rows again, or none of them where their lines are not known."""
    lines: list[int]
    """For each of `in_order`, the fingerprint of its line in the file."""


class Extent(NamedTuple):
    """The vehicles and whole days that some repairs or fills cover."""

    vehicles: frozenset[int]
    first_s: int
    end_s: int

    def overlaps(self, other: "Extent") -> bool:
        return self.first_s < other.end_s and other.first_s < self.end_s and bool(self.vehicles & other.vehicles)

    def union(self, other: "Extent") -> "Extent":
        return Extent(self.vehicles | other.vehicles, min(self.first_s, other.first_s), max(self.end_s, other.end_s))


def extent_of(kind: str, rows: Rows) -> Extent | None:
    """None stands for everything, as vehicles' facts have no date."""
    if kind == "vehicles":
        return None
    days = {row[1] // DAY_S for row in rows} or {0}
    return Extent(frozenset(row[0] for row in rows), min(days) * DAY_S, (max(days) + 1) * DAY_S)


def listed(catalogue: Catalogue) -> list[Import]:
    """All imports, oldest first."""
    files = defaultdict(list)
    for number, name in catalogue.db.execute("SELECT import, name FROM sheets ORDER BY key"):
        files[number].append(name)
    rows = catalogue.db.execute("SELECT key, time, added, replaced, undone FROM imports ORDER BY key")
    return [Import(key, at, files[key], added, replaced, bool(undone)) for key, at, added, replaced, undone in rows]


def next_number(catalogue: Catalogue) -> int:
    return int(catalogue.db.execute("SELECT coalesce(max(key), 0) + 1 FROM imports").fetchone()[0])


def add(catalogue: Catalogue, number: int, added: int, replaced: int) -> None:
    catalogue.db.execute("INSERT INTO imports VALUES (?, ?, ?, ?, 0)", [number, int(time.time()), added, replaced])


def kinds_in(catalogue: Catalogue, number: int) -> list[Any]:
    return [row[0] for row in catalogue.db.execute("SELECT DISTINCT kind FROM sheets WHERE import = ?", [number])]


def mark_undone(catalogue: Catalogue, number: int) -> None:
    """Deletes the rows of the import's files. Their names stay in the list."""
    catalogue.db.execute("DELETE FROM sheet_rows WHERE sheet IN (SELECT key FROM sheets WHERE import = ?)", [number])
    catalogue.db.execute("UPDATE imports SET undone = 1 WHERE key = ?", [number])


def delete_unused_vehicles(catalogue: Catalogue) -> int:
    """Deletes and counts the vehicles that came from records and have no data left. Foreign keys clear up the rest."""
    in_use = " UNION ".join(f"SELECT DISTINCT vehicle FROM {table}" for table in ("sheet_rows", *LIVE_TABLES))
    query = f"DELETE FROM vehicles WHERE from_records AND specs = '{{}}' AND key NOT IN ({in_use})"
    return catalogue.db.execute(query).rowcount


def sheets(catalogue: Catalogue, kind: str) -> list[Sheet]:
    """The files of this kind that have not been undone, oldest first."""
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


def save_sheet(catalogue: Catalogue, kind: str, sheet: Sheet) -> None:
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


def live_rows(catalogue: Catalogue, kind: str, extent: Extent | None = None) -> Rows:
    table, columns = _TABLES[kind]
    whose = f"vehicle IN ({', '.join(map(str, extent.vehicles))})" if extent else "1"
    return Counter(catalogue.db.execute(f"SELECT {columns} FROM {table} WHERE {whose}{_during(extent)}"))


def write_live(catalogue: Catalogue, kind: str, before: Rows, after: Rows, extent: Extent | None = None) -> None:
    """Turns the live rows `before` into `after`, writing only the vehicles that differ."""
    table, columns = _TABLES[kind]
    changed = {row[0] for row, _ in before.items() ^ after.items()}
    catalogue.db.conn.executemany(f"DELETE FROM {table} WHERE vehicle = ?{_during(extent)}", zip(changed))
    insert = f"INSERT INTO {table} ({columns}) VALUES (?{', ?' * columns.count(',')})"
    catalogue.db.conn.executemany(insert, (row for row in after.elements() if row[0] in changed))


def _during(extent: Extent | None) -> str:
    return f" AND time >= {extent.first_s} AND time < {extent.end_s}" if extent else ""
