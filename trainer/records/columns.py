"""A table's columns as values, with the faults of each row."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TypeVar

from edge.core.errors import Remedy, SoftpedalError
from edge.tabular.cells import fold, squash
from edge.tabular.numbers import decimal_marks, is_empty, written
from edge.tabular.times import EARLIEST
from trainer.archive.catalogue import MAX_ID_LENGTH
from trainer.records.apps import Layout
from trainer.records.headers import words
from trainer.records.model import Options, Reading, Rejected
from trainer.records.tables import Table

_TOTAL = (
    r"((grand|sub|sous|running|monthly|vehicle|fleet|invoice)[ -]?)?(totals?|totale|totales|totaux|totali)"
    r"( general[e]?)?|(zwischen|gesamt|end)?summe|gesamt(betrag)?|(gesamt)?ergebnis|insgesamt|somme|ubertrag"
    r"|average|carried forward|brought forward"
)
# SUM can be part of a plate, so it counts only alone.
_IS_TOTAL = re.compile(rf"({_TOTAL}|suma?)\W*")
_HAS_TOTAL = re.compile(rf"^\W*({_TOTAL})\b|\b({_TOTAL})\W*$|^suma?\W*$")
_YEAR_S = 366 * 86_400
T = TypeVar("T")


def some(items: Iterable[object], most: int = 8) -> str:
    listed = list(map(str, items))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


class Columns:
    def __init__(self, table: Table, layout: Layout, options: Options, reading: Reading) -> None:
        self.table, self.layout, self.options, self.reading = table, layout, options, reading
        self.fields = dict(layout.fields)
        self.also_read: set[int] = set()
        self.size, width = len(table.rows), len(table.headers)
        self.faults: dict[int, str] = {}
        for place, row in enumerate(table.rows):
            if len(row) != width:
                if any(row[width:]):
                    self.faults[place] = f"it has more cells than the header's {width}; quote any cell with a comma"
                row += [""] * (width - len(row))
        self.skipped = self._totals()
        if self.skipped:
            self.note(f"skipped as totals: row {some(table.numbers[place] for place in sorted(self.skipped))}")
        for text in layout.notes:
            self.note(text)
        for reason, places in layout.skipped.items():
            self.skip(places, reason)

    def note(self, text: str, *remedies: Remedy) -> None:
        text = f"worksheet {self.table.worksheet!r}: {text}" if self.table.worksheet else text
        if text not in map(str, self.reading.notes):
            self.reading.notes.append(SoftpedalError(text, *remedies) if remedies else text)

    def skip(self, places: Iterable[int], reason: str) -> None:
        if new := sorted(set(places) - self.skipped):
            self.note(f"skipped as {reason}: row {some(self.table.numbers[place] for place in new)}")
            self.skipped.update(new)

    def each(self, name: str, convert: Callable[[str], T]) -> list[T]:
        cells = self.cells(name)
        converted = {cell: convert(cell) for cell in set(cells)}
        return [converted[cell] for cell in cells]

    def header(self, name: str) -> str:
        return self.table.headers[self.fields[name]] if name in self.fields else ""

    def cells(self, name: str) -> list[str]:
        if name in self.layout.cells:
            return self.layout.cells[name]
        column = self.fields.get(name)
        return [""] * self.size if column is None else [row[column] for row in self.table.rows]

    def reject(self, name: str, cells: Mapping[str, str]) -> None:
        """Rejects the rows that hold one of these cells, each for its reason."""
        for place, cell in enumerate(self.cells(name) if cells else ()):
            if cell in cells:
                self.faults.setdefault(place, cells[cell])

    def leave_out(self, name: str, cells: Iterable[str]) -> None:
        """Notes the cells of an optional column that cannot be read. Their rows are kept."""
        unread = {cell for cell in cells if not is_empty(cell)}
        rows = [
            f"{self.table.numbers[place]} ({cell[:30]!r})"
            for place, cell in enumerate(self.cells(name) if unread else ())
            if cell in unread and place not in self.skipped
        ]
        if rows:
            self.note(f"{self.header(name)!r} cannot be used and is left empty in row {some(rows)}")

    def kept(self) -> list[int]:
        """The places of the usable rows. Call it last, as it also reports the rejected ones."""
        numbers = self.table.numbers
        faults = sorted(fault for fault in self.faults.items() if fault[0] not in self.skipped)
        self.reading.rejected += [Rejected(self.table.worksheet, numbers[place], why) for place, why in faults]
        return [place for place in range(self.size) if place not in self.faults and place not in self.skipped]

    def vehicles(self) -> list[str]:
        if "vehicle" not in self.fields:
            return [(self.options.vehicle or self.layout.vehicle).strip()] * self.size
        cells = self.cells("vehicle")
        names = {cell: re.sub(r"^(\d+)[.,]0+$", r"\1", _plate(cell)) for cell in set(cells)}
        faults = {cell: "it names no vehicle" for cell, name in names.items() if is_empty(name) or not squash(name)}
        for cell, name in names.items():
            if "\ufffd" in name:
                faults[cell] = f"a letter of {cell[:40]!r} is lost; save the file as CSV UTF-8"
            elif not name.isprintable() or len(name) > MAX_ID_LENGTH or re.fullmatch(r"#\w+[!?]|[\d.,]+E\+\d+", name):
                faults[cell] = f"{cell[:40]!r} is no vehicle's ID"
        self.reject("vehicle", faults)
        return [names[cell] for cell in cells]

    def times(self, name: str, known: Mapping[str, int]) -> list[int | None]:
        cells = self.cells(name)
        latest = time.time() + _YEAR_S
        if name == "in_service":
            known = {cell: at for cell, at in known.items() if at <= latest}
        elif name == "date":
            known = {cell: at for cell, at in known.items() if at >= EARLIEST}
        unread = set(cells) - known.keys()
        if name == "date":
            self.reject(name, {c: f"its date {c[:40]!r} cannot be read" if c else "it has no date" for c in unread})
            self.reject(name, {c: f"its date {c!r} is over a year ahead" for c, at in known.items() if at > latest})
        else:
            self.leave_out(name, unread)
        return [known.get(cell) for cell in cells]

    def amounts(self, name: str, whole: bool | None) -> dict[str, tuple[float, str]]:
        """The number and unit of each cell that has one.

        Where nothing in the table settles 1,234 it is a thousand and more if `whole`, and by the separator if None.
        """
        amounts = {cell: amount for cell in set(self.cells(name)) if (amount := written(cell))}
        shown = decimal_marks(amounts.values())
        found, guessed = {}, []
        for cell, amount in amounts.items():
            mark = None
            if amount.is_ambiguous:
                own, other = ".," if amount.own_mark == "." else ",."
                marks = shown or (self._decimal_marks if whole is None or name == "cost" else set())
                usual = self.table.decimal_mark if whole is None else other if whole else own
                mark = usual if not marks else min(marks) if len(marks) == 1 else None if shown else usual
                if not marks and (name == "cost" or (whole is None and own == ",")):
                    guessed.append(cell)
            if (value := amount.value(mark)) is not None:
                found[cell] = value, amount.unit
        if guessed:
            self.note(f"{(cell := min(guessed))!r} in {self.header(name)!r} is read as {found[cell][0]:g}")
        return found

    def measures(self, name: str, units: Mapping[str, float], usual: float, whole: bool | None) -> list[float | None]:
        """Converted by the unit in the cell, or else that in the header, or else the `usual` factor."""
        factors = {"": self.unit_in(name, units) or usual, **units}
        found = {
            cell: value * factors[unit]
            for cell, (value, unit) in self.amounts(name, whole).items()
            if unit in factors and value >= 0
        }
        cells = self.cells(name)
        self.leave_out(name, set(cells) - found.keys())
        return [found.get(cell) for cell in cells]

    def unit_in(self, name: str, units: Mapping[str, float]) -> float | None:
        return next((units[word] for word in reversed(words(self.header(name))) if word in units), None)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        cells = {cell for row in self.table.rows[:1000] for cell in row}
        return decimal_marks(map(written, cells - {*self.cells("date"), *self.cells("vehicle")}))

    def _totals(self) -> set[int]:
        vehicles, dates, notes = map(self.cells, ("vehicle", "date", "description"))
        labels = {cell for cell in {*vehicles, *dates} if _HAS_TOTAL.search(fold(cell[:200]))}
        exact = {cell for cell in set(notes) if len(cell) < 30 and _IS_TOTAL.fullmatch(fold(cell))}
        dated, named = "date" in self.fields, "vehicle" in self.fields
        totals = set()
        for place, (vehicle, date, note) in enumerate(zip(vehicles, dates, notes, strict=True)):
            if (dated and not date) or (named and not vehicle):
                cells = (fold(cell[:200]) for cell in self.table.rows[place])
                # Beside a vehicle, "total loss" is a repair that lacks its date.
                is_total = vehicle in labels or any(map(_IS_TOTAL.fullmatch if vehicle else _HAS_TOTAL.search, cells))
            else:
                is_total = vehicle in labels or date in labels or note in exact
            if is_total:
                totals.add(place)
        return totals | self._unlabelled_total(totals)

    def _unlabelled_total(self, labelled: set[int]) -> set[int]:
        last = self.size - 1
        if last < 1 or not all(written(cell) for cell in self.table.rows[last] if cell):
            return set()
        if self.cells("vehicle")[last] or self.cells("date")[last]:
            return set()
        for name in self.fields.keys() & {"cost", "litres", "gallons", "quantity"}:
            amounts = (written(cell) for place, cell in enumerate(self.cells(name)) if place not in labelled)
            *parts, total = [(amount and amount.value(self.table.decimal_mark)) or 0 for amount in amounts] or [0]
            if total and abs(sum(parts) - total) < 0.02:
                return {last}
        return set()


def _plate(cell: str) -> str:
    """A vehicle's ID without the invisible marks of pasted text, or a spreadsheet's marks for text."""
    return " ".join(re.sub(r'^="(.*)"$', r"\1", re.sub("^'|[\u200b-\u200f\ufeff]", "", cell)).split())
