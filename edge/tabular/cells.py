"""Names and numbers as apps, people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from math import nan

import numpy as np

from edge.core.errors import LogError
from edge.core.readings import Array
from edge.tabular.number_columns import known_numbers

NO_VALUE = {"", "-", "--", "?", "∞", "-∞", "na", "n/a", "#n/a", "null", "none", "nodata"}
# Above any reading or time, and far below what overflows.
_LARGEST = 1e20
_ACCENTS = re.compile("[\u0300-\u036f]")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def fold(text: str) -> str:
    """Lower case, without accents or odd spacing."""
    return " ".join(unaccented(text).split())


def unaccented(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


@lru_cache(maxsize=1024)
def squash(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def as_text_cell(text: str) -> str:
    """Keeps a spreadsheet from running the text as a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def from_text_cell(cell: str) -> str:
    return cell.strip().removeprefix("'")


def numbers(cells: Sequence[str], name: str, whole: bool = False) -> Array:
    """A column as numbers. A stray bad cell is missing; a column full of them is an error.

    `whole` marks a quantity such as rpm, for which 1.234 can only mean a thousand and more.
    """
    with suppress(ValueError):
        if (values := known_numbers(cells)) is None:
            values = np.array([cell or "nan" for cell in cells], dtype=float)
        if not (whole and ((values > 0) & (values < 20)).any()):
            return np.where(np.abs(values) < _LARGEST, values, np.nan)
    cells = cells[:]
    texts = {cell: _tidy(cell) for cell in set(cells)}
    thousands = _thousands_mark([text for text in texts.values() if text not in NO_VALUE], whole)
    parsed = {cell: _number(text, thousands) for cell, text in texts.items()}
    unreadable = [cell for cell in cells if parsed[cell] is None]
    values = np.array([parsed[cell] for cell in cells], dtype=float)
    if len(unreadable) > max(3, 0.2 * np.isfinite(values).sum()):
        raise LogError(f"column {name.strip()!r} holds {unreadable[0][:40]!r}, which is not a plain number")
    return values


def _tidy(cell: str) -> str:
    return re.sub(r"[\s'’]|%\s*$", "", unicodedata.normalize("NFKC", cell).lower().replace("−", "-"))


def _thousands_mark(texts: list[str], whole: bool) -> str | None:
    """The mark that groups thousands in this column, if the column shows that one does."""
    for mark, other in (",.", ".,"):
        marked = [text for text in texts if mark in text]
        if any(0 <= text.find(mark) < text.rfind(other) or text.count(mark) > 1 for text in marked):
            return mark
        grouped = [text for text in marked if _GROUPED.fullmatch(text)]
        if whole and grouped and all(abs(float(text.replace(mark, "."))) < 20 for text in grouped):
            return mark
        if mark == "," and marked and grouped == marked and any(other in text for text in texts):
            return mark
    return None


def _number(text: str, thousands: str | None) -> float | None:
    if text in NO_VALUE:
        return nan
    if thousands and re.match(rf"-?\d{{1,3}}\{thousands}\d{{3}}(?!\d)", text):
        text = text.replace(thousands, "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return None
    return value if abs(value) < _LARGEST else nan
