"""A file's tables, with every row and the number that it has in the file."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from edge.errors import LogError
from edge.files import decoded
from edge.logs.read import WORKBOOK_STARTS
from edge.logs.table import (
    MAX_TITLE_ROWS,
    SEPARATORS,
    Row,
    count_lines,
    limit_cells,
    refuse_swallowed_rows,
    split,
    worksheets,
)

MAX_BYTES = 100_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 500
_DIGIT = re.compile(r"\d")

# Whether a row names all the fields that are needed, and how many fields it names.
Judge = Callable[[Row], tuple[bool, int]]


@dataclass
class Table:
    worksheet: str
    headers: Row
    decimal_mark: str
    """The likely one, where the cells do not show it."""
    numbers: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


def tables_in(data: bytes, judge: Judge) -> list[Table]:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise LogError(f"it cannot be unpacked ({error}); copy or export it again") from error
    if len(data) > MAX_BYTES:
        raise LogError(f"it holds more than {MAX_BYTES // 10**6} MB; split it")
    if not data.startswith(WORKBOOK_STARTS):
        return _from_text(decoded(data).replace("\0", ""), judge)
    sheets = worksheets(data, 3 * MAX_BYTES)
    _limit(sum(len(sheet.rows) for sheet in sheets))
    return [
        table
        for name, first, rows in sheets
        for table in _tables(name if len(sheets) > 1 else "", enumerate(rows, first), ".", judge)
    ]


def _limit(rows: int) -> None:
    if rows > MAX_ROWS + MAX_TITLE_ROWS:
        raise LogError(f"it has more than {MAX_ROWS:,} rows; split it")


def _from_text(text: str, judge: Judge) -> list[Table]:
    _limit(count_lines(text))
    limit_cells(max(map(text.count, SEPARATORS)))
    lines = io.StringIO(text, newline="").readlines()
    top = [line[:50_000] for line in islice(filter(str.strip, lines), MAX_TITLE_ROWS)]
    try:
        separator = max(
            SEPARATORS,
            key=lambda mark: (
                max((judge(next(split([line], mark), [])[:MAX_COLUMNS]) for line in top), default=(False, 0)),
                sum(line.count(mark) for line in top),
            ),
        )
        reader = split(lines, separator)
        rows, starts = [], [1]
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise LogError(f"its CSV is broken ({error}); look for a quotation mark that is never closed") from error
    tables = _tables("", zip(starts, rows, strict=False), "," if separator == ";" else ".", judge)
    if reader.line_num > len(rows):
        for table in tables:
            refuse_swallowed_rows([table.headers, *table.rows], separator)
    return tables


def _tables(worksheet: str, numbered: Iterable[tuple[int, Row]], decimal_mark: str, judge: Judge) -> list[Table]:
    filled = _filled(numbered)
    top = list(islice(filled, MAX_TITLE_ROWS))
    if not top:
        return []

    def fitness(place: int) -> tuple[int, ...]:
        row = top[place][1]
        (complete, named), width = judge(row), sum(map(bool, row))
        return (2, -place) if complete and width > 1 else (complete, named, width, -place)

    start = max(range(len(top)), key=fitness)
    tables = [Table(worksheet, top[start][1], decimal_mark)]
    for part in (top[start + 1 :], filled):
        for number, row in part:
            # Printed reports repeat the header on each page, and pasted exports bring their own.
            repeated = row == tables[-1].headers
            if not repeated and not _DIGIT.search("".join(row)) and judge(row) >= (True, 2):
                tables.append(Table(worksheet, row, decimal_mark))
            elif not repeated:
                tables[-1].numbers.append(number)
                tables[-1].rows.append(row)
    return tables


def _filled(numbered: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    for number, row in numbered:
        if len(row) > MAX_COLUMNS and any(row[MAX_COLUMNS:]):
            raise LogError(f"row {number} has more than {MAX_COLUMNS} columns; remove those that are not needed")
        row[:] = map(str.strip, row[:MAX_COLUMNS])
        if any(row):
            yield number, row
