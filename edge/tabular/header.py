"""Finding the header among a file's first rows. Each kind of file brings its own judge of what makes one."""

import csv
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from edge.core.errors import LogError

MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
_MAX_HEADER_LETTERS = 50_000

Row = list[str]


class Fit(NamedTuple):
    """How well a row would do as the header."""

    certain: bool
    rank: tuple[int, ...] = ()
    """Where no row is certain, the highest wins. A row without a rank never does."""


class Header(NamedTuple):
    line: int
    separator: str
    cells: Row


def best_fit(fits: Iterable[Fit]) -> int | None:
    """The place of the first that is certain, or else of the first with the highest rank."""
    ranks = []
    for place, fit in enumerate(fits):
        if fit.certain:
            return place
        ranks.append(fit.rank)
    return ranks.index(max(ranks)) if any(ranks) else None


def find_header(lines: Sequence[str], judge: Callable[[Row, str], Fit]) -> Header | None:
    """The line and separator that fit best. `judge` gets a line's cells, and the separator that gave them."""
    tried: list[Header] = []

    def fits() -> Iterable[Fit]:
        for number, line in enumerate(lines[:MAX_TITLE_ROWS]):
            for separator in sorted(SEPARATORS, key=line.count, reverse=True):
                (cells,), _ = csv_rows([line[:_MAX_HEADER_LETTERS]], separator)
                tried.append(Header(number, separator, cells))
                yield judge(cells, separator)

    place = best_fit(fits())
    return None if place is None else tried[place]


def csv_rows(lines: Iterable[str], separator: str) -> tuple[list[Row], bool]:
    """The rows, and whether any of them takes more than one line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise LogError(f"its CSV is broken ({error}); look for a quotation mark that is never closed") from error
    return rows, reader.line_num > len(rows)
