"""A column as numbers. A regular table's are read in bulk, without making a string of each cell."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from math import inf, nan
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from edge.core.errors import LogError
from edge.core.readings import Array
from edge.tabular.numbers import Written, is_empty, written

_NUMBER_OR_EMPTY = re.compile(r"\s*([-+]?\d+\.?\d*(e[-+]?\d+)?|nan)?\s*", re.I)
_SAMPLE_ROWS = 8
# Above any reading or time, and far below what overflows.
_LARGEST = 1e20


class Column(Sequence[str]):
    """A column whose cells are made into text only when that is asked for."""

    values: Array | None = None
    """None for a column of text."""

    @abstractmethod
    def texts(self, rows: slice) -> list[str]: ...

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    @overload
    def __getitem__(self, rows: int) -> str: ...
    @overload
    def __getitem__(self, rows: slice) -> list[str]: ...
    def __getitem__(self, rows: int | slice) -> str | list[str]:
        return self.texts(rows) if isinstance(rows, slice) else self.texts(slice(rows, rows + 1 or None))[0]


class _ColumnOfLines(Column):
    def __init__(self, lines: list[str], separator: str, place: int, values: Array | None) -> None:
        self._lines, self._separator, self._place, self.values = lines, separator, place, values

    def __len__(self) -> int:
        return len(self._lines)

    def texts(self, rows: slice) -> list[str]:
        separator, place = self._separator, self._place
        return [line.split(separator, place + 1)[place].lstrip(" ").rstrip("\r\n") for line in self._lines[rows]]


def numbers(cells: Sequence[str], name: str, whole: bool = False) -> Array:
    """A column as numbers. A stray bad cell is missing; a column full of them is an error.

    `whole` marks a quantity such as rpm, for which 1.234 can only mean a thousand and more.
    """
    values = known_numbers(cells)
    if values is None:
        texts = ["nan" if cell in ("", "-") else cell for cell in cells]
        # With no point in the column, its commas are decimal marks.
        if "," in (joined := "".join(texts)) and "." not in joined:
            texts = [text.replace(",", ".") for text in texts]
        with suppress(ValueError):
            values = np.array(texts, dtype=float)
    if values is None or (whole and ((values > 0) & (values < 20)).any()):
        values = _cell_by_cell(cells[:], name, whole)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _cell_by_cell(cells: Sequence[str], name: str, whole: bool) -> Array:
    distinct = set(cells)
    found = {cell: number for cell in distinct if (number := written(cell)) and number.unit in ("", "%")}
    mark = _decimal_mark(list(found.values()), whole)
    parsed = {cell: number.value(mark or number.own_mark, inf) for cell, number in found.items()}
    for cell in distinct - found.keys():
        parsed[cell] = nan if is_empty(cell) else None
        # Apps also write Infinity and 4.9E-324.
        with suppress(ValueError):
            parsed[cell] = float(cell.replace(",", "."))
    unreadable = [cell for cell in cells if parsed[cell] is None]
    values = np.array([parsed[cell] for cell in cells], dtype=float)
    if len(unreadable) > max(3, 0.2 * np.isfinite(values).sum()):
        raise LogError(f"column {name.strip()!r} holds {unreadable[0][:40]!r}, which is not a plain number")
    return values


def _decimal_mark(column: list[Written], whole: bool) -> str | None:
    """The decimal mark, if the column shows that the other mark groups thousands."""
    for grouping, decimal in (",.", ".,"):
        marked = [number for number in column if grouping in number.digits]
        if any(number.marks == decimal for number in marked):
            return decimal
        unclear = [number for number in marked if number.is_ambiguous]
        if whole and unclear and all(abs(number.value(grouping) or 0) < 20 for number in unclear):
            return decimal
        if grouping == "," and unclear and unclear == marked and any("." in number.digits for number in column):
            return decimal
    return None


def known_numbers(cells: Sequence[str]) -> Array | None:
    return cells.values if isinstance(cells, Column) else None


def regular_columns(lines: list[str], separator: str, width: int) -> list[Sequence[str]] | None:
    """The columns, or None unless every line is a full row with no quotes, and has its numbers where the others do."""
    if not lines or '"' in "".join(lines):
        return None
    sample = [line.split(separator) for line in (*lines[:: 1 + len(lines) // _SAMPLE_ROWS], lines[-1])]
    numeric = [all(map(_NUMBER_OR_EMPTY.fullmatch, set(cells))) for cells in zip(*sample, strict=False)]
    if len(numeric) != width or 2 * sum(numeric) <= width:
        return None
    gappy = any(not cell.strip() for row in sample for cell in row)
    # Text is cut to a letter, as it is here only so that each row's width is checked.
    kinds = [(str(place), float if number else "U1") for place, number in enumerate(numeric)]
    table = None if gappy else _loaded(lines, kinds, separator)
    # Empty cells may be too rare for the sample to show.
    table = _loaded(_filled(lines, separator), kinds, separator) if table is None else table
    if table is None or len(table) < len(lines):
        return None
    return [_ColumnOfLines(lines, separator, n, table[str(n)] if number else None) for n, number in enumerate(numeric)]


def _loaded(lines: Iterable[str], kinds: list[tuple[str, Any]], separator: str) -> NDArray[np.void] | None:
    with suppress(ValueError):
        return np.loadtxt(lines, kinds, None, separator, ndmin=1)
    return None


def _filled(lines: list[str], separator: str) -> Iterator[str]:
    """With `nan` in each empty cell, and without the rows that have no other."""
    empty, filled = separator * 2, f"{separator}nan{separator}"
    for line in lines:
        if (cells := line.rstrip("\r\n")).strip(separator):
            yield f"{separator}{cells}{separator}".replace(empty, filled).replace(empty, filled)[1:-1]
