"""Reading CSV text or a workbook as columns under their header."""

import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, islice, pairwise
from typing import NamedTuple

import msgspec

from edge.core.errors import LogError
from edge.core.files import decoded
from edge.tabular import workbook
from edge.tabular.cells import squash
from edge.tabular.header import MAX_TITLE_ROWS, Fit, Row, best_fit, csv_rows, find_header
from edge.tabular.number_columns import regular_columns

MAX_LINES = 5_000_000
MAX_CELLS = 50_000_000
MAX_UNZIPPED_BYTES = 1_000_000_000
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# All that `splitlines` splits at, beside the usual two.
_RARE_LINE_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_DIGIT = re.compile(r"\d")

IsHeader = Callable[[Row], bool]
# Gives, for a header, a pattern of the lines that need not be read.
Unused = Callable[[Row], re.Pattern[str] | None]


@dataclass
class Section:
    """One header and its cells, column by column. Apps start another when the logged set changes."""

    header: Row
    columns: list[Sequence[str]]

    def by_squashed_name(self) -> dict[str, Sequence[str]]:
        return dict(zip(map(squash, self.header), self.columns, strict=True))


@dataclass
class Table:
    title: str
    """All that stands above the first header."""
    sections: list[Section]


class Worksheet(NamedTuple):
    name: str
    first_row: int
    """The number that a spreadsheet shows beside the first of `rows`."""
    rows: list[Row]


def read_table(data: bytes, is_header: IsHeader, logged: bool = False, unused: Unused | None = None) -> Table | None:
    """The table in CSV text or a workbook, or None if no header is found.

    `logged` rows were written by an app, so a broken one is dropped. A typed one is an error.
    """
    if data.startswith(WORKBOOK_STARTS):
        return _from_workbook(data, is_header)
    return _from_text(decoded(data).lstrip(), is_header, logged, unused)


def _from_text(text: str, is_header: IsHeader, logged: bool, unused: Unused | None) -> Table | None:
    if len(text) > MAX_LINES:
        limit(_lines_in(text), MAX_LINES, "lines")
    lines = text.replace("\0", "").splitlines(keepends=True)
    if not (found := find_header(lines, lambda row, _: Fit(is_header(row)))):
        return None
    place, separator, header = found
    if len(text) >= MAX_CELLS:
        limit_cells(_cells_in(text, separator))
    title, skip = "".join(lines[:place]), unused and unused(header)
    if not skip and (columns := regular_columns(lines[place + 1 :], separator, len(header))):
        return Table(title, [Section(header, columns)])
    # The first lines are all kept, as a log's first row may tell when its clock started.
    top, rest = lines[place:MAX_TITLE_ROWS], islice(lines, MAX_TITLE_ROWS, None)
    rows, spans_lines = csv_rows(chain(top, filterfalse(skip.search, rest) if skip else rest), separator)
    if spans_lines:
        refuse_swallowed_rows(rows, separator)
    if logged:
        # Power was lost mid-write, so the last cell may be half a number.
        if rows[1:] and not text.endswith(("\n", "\r")) and len(rows[-1]) < len(rows[-2]):
            rows.pop()
        rows = _without_broken_rows(rows, is_header)
    return Table(title, _sections(rows, is_header, logged))


def worksheets(data: bytes, max_unzipped: int = MAX_UNZIPPED_BYTES) -> list[Worksheet]:
    command = [sys.executable, "-P", workbook.__file__, str(max_unzipped), str(MAX_CELLS)]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode == workbook.REFUSED:
        raise LogError(done.stdout.decode())
    if done.returncode:
        raise LogError(
            f"it is damaged, or takes more than {workbook.MAX_MEMORY_BYTES // 10**9} GB of memory to open; "
            "delete stray cells far out, or save it as CSV"
        )
    return msgspec.msgpack.decode(done.stdout, type=list[Worksheet])


def limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise LogError(f"it has more than {most:,} {what}; split it")


def limit_cells(count: int) -> None:
    limit(count, MAX_CELLS, "cells")


def _from_workbook(data: bytes, is_header: IsHeader) -> Table | None:
    titles, sections = [], []
    for _, _, rows in worksheets(data):
        first = best_fit(Fit(is_header(row)) for row in rows[:MAX_TITLE_ROWS])
        if first is not None:
            titles.append("\n".join(" ".join(row) for row in rows[:first]))
            sections += _sections(rows[first:], is_header)
    return Table(titles[0], sections) if titles else None


def count_lines(text: str) -> int:
    # Looking for a letter is many times quicker than counting it.
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _lines_in(text: str) -> int:
    unended = not text.endswith(("\n", "\r", *_RARE_LINE_ENDS))
    return count_lines(text) + sum(text.count(end) for end in _RARE_LINE_ENDS if end in text) + unended


def _cells_in(text: str, separator: str) -> int:
    """The number of cells. Separators within quotation marks are discounted only where the limit is at stake."""
    count = text.count(separator) + _lines_in(text)
    if count > MAX_CELLS:
        count -= sum(quoted[0].count(separator) for quoted in re.finditer(r'"[^"\n]*"', text))
    return count


def refuse_swallowed_rows(rows: list[Row], separator: str) -> None:
    """Raises if a quoted cell holds what look like whole rows."""
    for row in rows:
        for first, *swallowed in (cell.splitlines() or [""] for cell in row):
            if any(line.count(separator) >= len(rows[0]) - 1 for line in swallowed):
                raise LogError(f"a quotation mark before {first[:40]!r} is never closed; remove it")


def _without_broken_rows(rows: list[Row], is_header: IsHeader) -> list[Row]:
    """Drops lone short rows, whose values are cut off or shifted. Where there are many, the app writes them so."""
    if len(set(map(len, rows))) == 1:
        return rows
    rows = list(filter(any, rows))
    short = {n for n in range(1, len(rows) - 1) if len(rows[n - 1]) > len(rows[n]) < len(rows[n + 1])}
    if len(short) > 0.05 * len(rows):
        return rows
    return [row for n, row in enumerate(rows) if n not in short or is_header(row)]


def _sections(rows: list[Row], is_header: IsHeader, logged: bool = False) -> list[Section]:
    rows = list(filter(any, rows))
    # Nearly every data row starts with a number or a time, which spares it the slower tests.
    wordy = [n for n, row in enumerate(rows) if not row[0][-1:].isdigit() and not _DIGIT.search("".join(row[:2]))]
    starts = [0, *(n for n in wordy if n and is_header(rows[n])), len(rows)]
    # Short rows are filled out to their header's width.
    limit_cells(sum(len(rows[start]) * (stop - start) for start, stop in pairwise(starts)))
    return [
        _section(rows[start], rows[start + 1 : stop], logged) for start, stop in pairwise(starts) if stop > start + 1
    ]


def _section(header: Row, body: list[Row], logged: bool) -> Section:
    width = len(header)
    if set(map(len, body)) != {width}:
        # Two rows run together, or a decimal comma that splits a cell, shift every value after it.
        fitting = [row + [""] * (width - len(row)) for row in body if not "".join(row[width:]).strip()]
        if not logged and len(fitting) < len(body):
            long = next(row for row in body if "".join(row[width:]).strip())
            raise LogError(f"the row of {long[0][:40]!r} has more cells than the header; quote any cell with a comma")
        if len(fitting) < 0.8 * len(body):
            raise LogError(
                f"its rows have more cells than the header's {width}; "
                "if it uses decimal commas, save it with semicolons between the cells"
            )
        body = fitting
    return Section(header, [[row[column] for row in body] for column in range(width)])
