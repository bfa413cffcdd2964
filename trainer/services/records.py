"""Previewing, importing, listing and undoing the fleet's records: vehicles, repairs and fuel fills."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from edge.core.errors import Choose, Run, SoftpedalError
from edge.logs.read import without_collection
from edge.tabular.cells import squash
from trainer.archive import imports, listed_specs
from trainer.archive.catalogue import Catalogue
from trainer.records.model import Kind, Options, Reading
from trainer.records.reading import read_records
from trainer.records.revisions import applied, size
from trainer.records.storing import Outcome, store_records


class File(NamedTuple):
    name: str
    data: bytes
    kind: Kind


class Undone(NamedTuple):
    number: int
    removed: int
    restored: int
    vehicles_removed: int


def preview(*, file: File, options: Options) -> Reading:
    """The file as it would be stored, or with the `problem` that prevents that."""
    return read_records(*file, options)


def import_records(catalogue: Catalogue, *, files: Sequence[File], options: Options) -> Outcome:
    """Stores the files as one import, or nothing if one of them cannot be used."""
    readings = [preview(file=file, options=options) for file in files]
    headers = dict.fromkeys(header for reading in readings for table in reading.tables for header in table.headers)
    for field, header in options.columns.items():
        if header and headers and squash(header) not in map(squash, headers):
            listed = ", ".join(repr(header[:40]) for header in list(headers)[:30])
            remedy = Choose("column", (f"{field}=HEADER",), "use one of those")
            raise SoftpedalError(f"No file has a column {header!r}. The headers are {listed}.", remedy)
    with catalogue.transaction():
        outcome = store_records(catalogue, readings)
        if any(reading.kind == "vehicles" for reading in readings):
            listed_specs.renew(catalogue)
    return outcome


def list_imports(catalogue: Catalogue) -> list[imports.Import]:
    with catalogue.transaction(write=False):
        return imports.listed(catalogue)


def undo_import(catalogue: Catalogue, *, number: int | None = None) -> Undone:
    """Takes back an import, by default the newest, by rebuilding the live rows from all the others."""
    with catalogue.transaction(), without_collection():
        standing = [entry.number for entry in imports.listed(catalogue) if not entry.undone]
        if number is None and standing:
            number = standing[-1]
        if number is None or number not in standing:
            listing = Run("trainer", "fleet imports", "list the imports")
            raise SoftpedalError(f"There is no import {f'{number} ' if number else ''}to undo.", listing)
        removed = restored = 0
        for kind in imports.kinds_in(catalogue, number):
            sheets, before = imports.sheets(catalogue, kind), imports.live_rows(catalogue, kind)
            _refuse_if_corrected_later(number, sheets)
            after: imports.Rows = Counter()
            for sheet in sheets:
                if sheet.number != number:
                    after = applied(kind, after, sheet.rows, sheet.withdrawn)
            imports.write_live(catalogue, kind, before, after)
            removed, restored = removed + size(kind, before - after), restored + size(kind, after - before)
        imports.mark_undone(catalogue, number)
        listed_specs.renew(catalogue)
        return Undone(number, removed, restored, imports.delete_unused_vehicles(catalogue))


def _refuse_if_corrected_later(number: int, sheets: list[imports.Sheet]) -> None:
    """Refuses to take out the middle one of three versions of a row, which would leave the other two side by side."""
    corrections = [sheet for sheet in sheets if sheet.number == number and sheet.withdrawn]
    for later in reversed(sheets):
        if later.number > number and any(sheet.rows & later.withdrawn for sheet in corrections):
            raise SoftpedalError(f"Import {later.number} corrected import {number}. Undo {later.number} first.")
