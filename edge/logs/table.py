"""Finding the header, and the rows under it, in CSV text or a workbook."""

import _csv
import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, islice, pairwise
from typing import NamedTuple

from edge.errors import LogError

MAX_TITLE_ROWS = 50
MAX_UNZIPPED_BYTES = 1_000_000_000
SEPARATORS = ",;\t|"
_DIGIT = re.compile(r"\d")

Row = list[str]
IsHeader = Callable[[Row], bool]


@dataclass
class Section:
    """One header and its cells, column by column. Apps start another when the logged set changes."""

    header: Row
    columns: list[Sequence[str]]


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


def from_text(text: str, is_header: IsHeader, unused: Callable[[Row], re.Pattern[str] | None]) -> Table | None:
    """`unused` gives, for a header, a pattern of the lines that need not be read."""
    lines = iter(text.replace("\0", "").splitlines(keepends=True))
    top = list(islice(lines, MAX_TITLE_ROWS))
    try:
        for number, line in enumerate(top):
            for separator in sorted(SEPARATORS, key=line.count, reverse=True):
                if is_header(header := next(split([line[:50_000]], separator), [])):
                    wanted = filterfalse(skip.search, lines) if (skip := unused(header)) else lines
                    reader = split(chain(top[number:], wanted), separator)
                    rows = list(reader)
                    if reader.line_num > len(rows):
                        refuse_swallowed_rows(rows, separator)
                    # Power was lost mid-write, so the last cell may be half a number.
                    if len(rows) > 1 and not text.endswith(("\n", "\r")) and len(rows[-1]) < len(rows[-2]):
                        rows.pop()
                    return Table("".join(top[:number]), _sections(rows, is_header))
    except csv.Error as error:
        raise LogError(f"its CSV is broken ({error}); look for a quotation mark that is never closed") from error
    return None


def worksheets(data: bytes, max_unzipped: int = MAX_UNZIPPED_BYTES) -> list[Worksheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > max_unzipped:
                    raise LogError(f"it unpacks to over {max_unzipped // 10**6} MB; split it")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        return [
            Worksheet(sheet.name, (sheet.start or (0,))[0] + 1, [list(map(str, row)) for row in sheet.to_python()])
            for sheet in sheets
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise LogError(f"it is not a readable workbook ({error}); if it is an archive, unpack it") from error


def from_workbook(data: bytes, is_header: IsHeader) -> Table | None:
    tables = []
    for _, _, rows in worksheets(data):
        first = next((n for n, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_header(row)), None)
        if first is not None:
            title = "\n".join(" ".join(row) for row in rows[:first])
            tables.append(Table(title, _sections(rows[first:], is_header)))
    if not tables:
        return None
    return Table(tables[0].title, [section for table in tables for section in table.sections])


def refuse_swallowed_rows(rows: list[Row], separator: str) -> None:
    for row in rows:
        for first, *swallowed in (cell.splitlines() or [""] for cell in row):
            if any(line.count(separator) >= len(rows[0]) - 1 for line in swallowed):
                raise LogError(f"a quotation mark before {first[:40]!r} is never closed; remove it")


def split(lines: Iterable[str], separator: str) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sections(rows: list[Row], is_header: IsHeader) -> list[Section]:
    rows = list(filter(any, rows))
    # Nearly every data row starts with a number or a time, which spares it the slower tests.
    wordy = [n for n, row in enumerate(rows) if not row[0][-1:].isdigit() and not _DIGIT.search("".join(row[:2]))]
    starts = [0, *(n for n in wordy if n and is_header(rows[n])), len(rows)]
    return [_section(rows[start], rows[start + 1 : stop]) for start, stop in pairwise(starts) if stop > start + 1]


def _section(header: Row, body: list[Row]) -> Section:
    width = len(header)
    if set(map(len, body)) != {width}:
        # Two rows run together, or a decimal comma that splits a cell, shift every value after it.
        fitting = [row + [""] * (width - len(row)) for row in body if not "".join(row[width:]).strip()]
        if len(fitting) < 0.8 * len(body):
            raise LogError(
                f"its rows have more cells than the header's {width}; "
                "if it uses decimal commas, save it with semicolons between the cells"
            )
        body = fitting
    return Section(header, [[row[column] for row in body] for column in range(width)])
