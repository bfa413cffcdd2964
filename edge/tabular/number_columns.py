"""Reading a regular table's numbers in bulk, without making a string of each cell."""

import re
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from edge.core.readings import Array

_NUMBER_OR_EMPTY = re.compile(r"\s*([-+]?\d+\.?\d*(e[-+]?\d+)?|nan)?\s*", re.I)
_SAMPLE_ROWS = 8


class Column(Sequence[str]):
    """Its cells are split from their lines only when their text is asked for."""

    def __init__(self, lines: list[str], separator: str, place: int, values: Array | None) -> None:
        self._lines, self._separator, self._place = lines, separator, place
        self.values = values
        """None for a column of text."""

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    @overload
    def __getitem__(self, rows: int) -> str: ...
    @overload
    def __getitem__(self, rows: slice) -> list[str]: ...
    def __getitem__(self, rows: int | slice) -> str | list[str]:
        lines, separator, place = self._lines, self._separator, self._place
        if isinstance(rows, slice):
            return [line.split(separator, place + 1)[place].lstrip(" ").rstrip("\r\n") for line in lines[rows]]
        return self[rows : rows + 1 or None][0]


def known_numbers(cells: Sequence[str]) -> Array | None:
    return cells.values if isinstance(cells, Column) else None


def regular_columns(lines: list[str], separator: str, width: int) -> list[Sequence[str]] | None:
    """None unless every line is a full row, with no quotes, and with numbers wherever the others have them."""
    if not lines or '"' in "".join(lines):
        return None
    sample = [line.split(separator) for line in (*lines[:: 1 + len(lines) // _SAMPLE_ROWS], lines[-1])]
    numeric = [all(map(_NUMBER_OR_EMPTY.fullmatch, set(cells))) for cells in zip(*sample, strict=False)]
    if len(numeric) != width or 2 * sum(numeric) <= width:
        return None
    gappy = any(not cell.strip() for row in sample for cell in row)
    # Text is cut to a letter, as it is here only so that each row's width is checked.
    kinds = [(str(place), float if number else "U1") for place, number in enumerate(numeric)]
    try:
        table = np.loadtxt(_filled(lines, separator) if gappy else lines, kinds, None, separator, ndmin=1)
    except ValueError:
        return None
    if len(table) < len(lines):
        return None
    return [Column(lines, separator, n, table[str(n)] if number else None) for n, number in enumerate(numeric)]


def _filled(lines: list[str], separator: str) -> Iterator[str]:
    """With `nan` in each empty cell, and without the rows that have no other."""
    empty, filled = separator * 2, f"{separator}nan{separator}"
    for line in lines:
        if (cells := line.rstrip("\r\n")).strip(separator):
            yield f"{separator}{cells}{separator}".replace(empty, filled).replace(empty, filled)[1:-1]
