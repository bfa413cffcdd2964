"""Adding what was read to the catalogue."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import PureWindowsPath

from edge.errors import SoftpedalError
from edge.logs.read import without_collection
from trainer.archive.catalogue import Catalogue
from trainer.archive.plates import Plates, plate_of
from trainer.fleet.records import history
from trainer.fleet.records.columns import some
from trainer.fleet.records.history import Reach, Sheet, reach_of, size
from trainer.fleet.records.model import Fact, Fill, Kind, Reading, Repair
from trainer.fleet.records.revisions import Row, Rows, applied, corrected, restated

Shelf = list[tuple[Sheet, Reach | None]]


@dataclass
class Stored:
    added: int = 0
    """Rows that are new, with those that take the place of others."""
    unchanged: int = 0
    replaced: list[Fact | Repair | Fill] = field(default_factory=list)
    """The earlier rows that are no longer live."""
    vehicles: int = 0
    new_vehicles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    number: int | None
    """For `undo_import`. None if nothing changed."""
    files: list[Stored]


def store_records(catalogue: Catalogue, readings: Sequence[Reading]) -> Outcome:
    """Stores the files as one import. Call it inside a transaction."""
    if problems := [f"{reading.name}: {reading.problem}." for reading in readings if reading.problem]:
        raise SoftpedalError("\n".join([*problems, "Nothing is stored."]))
    number = catalogue.db.execute("SELECT coalesce(max(key), 0) + 1 FROM imports").fetchone()[0]
    with without_collection():
        # The vehicles file goes first, so that its spellings are the ones kept.
        in_order = sorted(readings, key=lambda reading: reading.kind != "vehicles")
        shelves = {kind: _shelf(catalogue, kind) for kind in {reading.kind for reading in readings if reading.rows}}
        files = [_store(catalogue, reading, number, shelves.get(reading.kind, [])) for reading in in_order]
    added, replaced = sum(file.added for file in files), sum(len(file.replaced) for file in files)
    if not added and not replaced:
        return Outcome(None, files)
    catalogue.db.execute("INSERT INTO imports VALUES (?, ?, ?, ?, 0)", [number, int(time.time()), added, replaced])
    return Outcome(number, files)


def _shelf(catalogue: Catalogue, kind: Kind) -> Shelf:
    if not (sheets := history.sheets(catalogue, kind)) and (live := history.live_rows(catalogue, kind)):
        sheets = [Sheet(0, "", None, live, Counter())]
        history.save_sheet(catalogue, kind, sheets[0])
    return [(sheet, _reach(kind, sheet.rows)) for sheet in sheets]


def _reach(kind: Kind, rows: Rows) -> Reach | None:
    return None if kind == "vehicles" else reach_of(rows)


def _store(catalogue: Catalogue, reading: Reading, number: int, shelf: Shelf) -> Stored:
    """Adds its sheet to `shelf`."""
    kind, stored = reading.kind, Stored()
    if not reading.rows:
        return stored
    given = _keyed(catalogue, reading, stored)
    # A file can correct only those that share a vehicle and a day with it, so the rest are not looked at.
    own = _reach(kind, given)
    near = [(sheet, other) for sheet, other in shelf if not (own and other) or own.meets(other)]
    earlier, reach = [sheet for sheet, _ in near], own and reduce(Reach.widened, (r for _, r in near if r), own)
    live = history.live_rows(catalogue, kind, reach)
    name = PureWindowsPath(reading.name).name.encode(errors="replace").decode()
    rows, withdrawn = restated(kind, live, given)
    fresh = rows - live
    # An old export that is imported once more says nothing about the rows that came after it.
    if fresh or all(sheet.rows != rows for sheet in earlier):
        copies = withdrawn.copy()
        kept: dict[int, Rows] = {}
        for sheet in earlier:
            same_name = sheet.name.casefold() == name.casefold()
            gone, lacking = corrected(kind, (sheet.rows & live) - copies, rows, fresh, same_name, not reading.rejected)
            withdrawn |= gone
            kept |= {sheet.number: lacking} if lacking and sheet.number else {}
        stored.notes += [
            f"import {other} has {lacking.total():,} more for the same dates, which stay. To drop them, "
            f"run `fleet undo {other}` and import this file again"
            for other, lacking in kept.items()
        ]
    after = applied(kind, live, rows, withdrawn)
    if foreign := [sheet for sheet, _ in shelf if reading.currency and sheet.currency not in (None, reading.currency)]:
        staying = history.live_rows(catalogue, kind) - live + after
        _check_currency(reading, [sheet for sheet in foreign if (sheet.rows & staying) - rows], stored)
    stored.added = size(kind, after - live)
    stored.unchanged = size(kind, rows) - stored.added
    ids, row_type = catalogue.vehicle_ids(), {"vehicles": Fact, "repairs": Repair, "fills": Fill}[kind]
    stored.replaced = [row_type(ids[row[0]], *row[1:]) for row in (live - after).elements()]
    if stored.added or stored.replaced:
        shelf.append((Sheet(number, name, reading.currency, rows, withdrawn), own))
        history.save_sheet(catalogue, kind, shelf[-1][0])
        history.write_live(catalogue, kind, live, after, reach)
    return stored


def _check_currency(reading: Reading, others: list[Sheet], stored: Stored) -> None:
    for sheet in others[:1]:
        clash = f"its costs are in {reading.currency!r} and those of import {sheet.number} in {sheet.currency!r}"
        if reading.kind == "repairs":
            raise SoftpedalError(f"{reading.name}: {clash}; convert one of them. Nothing is stored.")
        stored.notes.append(f"{clash}; they are not converted")


def _keyed(catalogue: Catalogue, reading: Reading, stored: Stored) -> Rows:
    keys = _vehicle_keys(catalogue, reading, stored)
    rows: list[Row] = [(keys[row.vehicle], *row[1:]) for row in reading.rows]
    if reading.kind == "vehicles":
        spelt = {row[1].casefold(): row[1] for row in history.live_rows(catalogue, "vehicles")}
        facts = ((key, spelt.setdefault(name.casefold(), name), *rest) for key, name, *rest in rows)
        rows = list({fact[:2]: fact for fact in facts}.values())
    elif reading.kind == "fills":
        places: Rows = Counter()
        for number, row in enumerate(rows):
            rows[number] = (*row[:-1], places[row[:2]])
            places[row[:2]] += 1
    return Counter(rows)


def _vehicle_keys(catalogue: Catalogue, reading: Reading, stored: Stored) -> dict[str, int]:
    names = list(dict.fromkeys(row.vehicle for row in reading.rows))
    plates, keys, unclear = Plates(catalogue.vehicle_ids()), {}, []
    # 007 is a spreadsheet's 7, unless the file itself tells the two apart.
    paddings = Counter(letters.lstrip("0") for letters in {plate_of(name).letters for name in names})
    # The fullest spellings first, so that one which fits two of them is seen to.
    for name in sorted(names, key=lambda name: -len(plate_of(name).breaks)):
        found = plates.matching(name, ignore_zeros=paddings[plate_of(name).letters.lstrip("0")] == 1)
        if len(found) == 1:
            keys[name] = found[0]
            continue
        unclear += [repr(name)] if found else []
        keys[name] = catalogue.add_vehicle(name, from_records=True)
        plates.add(keys[name], name)
        stored.new_vehicles.append(name)
    if unclear:
        stored.notes.append(f"kept apart, as each could be one of several vehicles: {some(unclear)}")
    stored.vehicles = len(set(keys.values()))
    return keys
