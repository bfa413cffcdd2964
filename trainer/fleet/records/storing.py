"""Adding what was read to the catalogue."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from edge.errors import SoftpedalError
from edge.logs.read import without_collection
from trainer.archive.catalogue import Catalogue
from trainer.archive.plates import Plates, plate_of
from trainer.fleet.records import history
from trainer.fleet.records.columns import some
from trainer.fleet.records.history import Sheet, size
from trainer.fleet.records.model import Fact, Fill, Kind, Reading, Repair
from trainer.fleet.records.revisions import Row, Rows, applied, corrected, restated


@dataclass
class Stored:
    name: str
    kind: Kind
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
        files = [_store(catalogue, reading, number) for reading in in_order]
    added, replaced = sum(file.added for file in files), sum(len(file.replaced) for file in files)
    if not added and not replaced:
        return Outcome(None, files)
    catalogue.db.execute("INSERT INTO imports VALUES (?, ?, ?, ?, 0)", [number, int(time.time()), added, replaced])
    return Outcome(number, files)


def _store(catalogue: Catalogue, reading: Reading, number: int) -> Stored:
    kind, stored = reading.kind, Stored(reading.name, reading.kind)
    if not reading.rows:
        return stored
    live, earlier = history.live_rows(catalogue, kind), history.sheets(catalogue, kind)
    if live and not earlier:
        earlier = [Sheet(0, "", None, live, Counter())]
        history.save_sheet(catalogue, kind, earlier[0])
    name = PureWindowsPath(reading.name).name.encode(errors="replace").decode()
    rows, withdrawn = restated(kind, live, _keyed(catalogue, reading, live, stored))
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
    _check_currency(reading, [sheet for sheet in earlier if sheet.currency and (sheet.rows & after) - rows], stored)
    stored.added = size(kind, after - live)
    stored.unchanged = size(kind, rows) - stored.added
    ids, row_type = catalogue.vehicle_ids(), {"vehicles": Fact, "repairs": Repair, "fills": Fill}[kind]
    stored.replaced = [row_type(ids[row[0]], *row[1:]) for row in (live - after).elements()]
    if stored.added or stored.replaced:
        history.save_sheet(catalogue, kind, Sheet(number, name, reading.currency, rows, withdrawn))
        history.write_live(catalogue, kind, live, after)
    return stored


def _check_currency(reading: Reading, others: list[Sheet], stored: Stored) -> None:
    for sheet in others:
        if reading.currency not in (None, sheet.currency):
            clash = f"its costs are in {reading.currency!r} and those of import {sheet.number} in {sheet.currency!r}"
            if reading.kind == "repairs":
                raise SoftpedalError(f"{reading.name}: {clash}; convert one of them. Nothing is stored.")
            stored.notes.append(f"{clash}; they are not converted")
            return


def _keyed(catalogue: Catalogue, reading: Reading, live: Rows, stored: Stored) -> Rows:
    keys = _vehicle_keys(catalogue, reading, stored)
    rows: list[Row] = [(keys[row.vehicle], *row[1:]) for row in reading.rows]
    if reading.kind == "vehicles":
        spelt = {row[1].casefold(): row[1] for row in live}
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
