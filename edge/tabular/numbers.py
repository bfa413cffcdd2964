"""One number as people, invoices and apps write it: 1.234,5 or (1,234.50) or 12 km."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_NO_VALUE = {"", "-", "--", "?", "∞", "-∞", "na", "n/a", "#n/a", "nan", "null", "none", "nodata"}
_AMOUNT = re.compile(r"([^\d.,]*(?:(?<=[a-z])\.)?-?)([\d.,]*\d(?:e[+-]?\d\d?)?)(?:[.,]-+|\.)?(\D*)")
# Most cells, which then need no tidying.
_PLAIN = re.compile(r"[0-9]{1,20}([.,][0-9]{1,20})?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SPELT_WITH = {
    decimal: re.compile(rf"(\d*|[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}})(\{decimal}\d+)?(e[+-]?\d+)?")
    for decimal, group in (".,", ",.")
}


class Written(NamedTuple):
    """A number whose decimal mark may still be in doubt, as that of 1,234 is."""

    digits: str
    marks: str
    """The decimal marks with which the digits make a number."""
    negative: bool
    unit: str
    """All else in the cell, such as a currency sign."""

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) > 1 and not self.digits.isdecimal() and _EITHER_WAY.fullmatch(self.digits) is not None

    @property
    def own_mark(self) -> str:
        """The mark that makes an ambiguous number a small one."""
        return "," if "," in self.digits else "."

    def value(self, decimal_mark: str | None, limit: float = 1e12) -> float | None:
        """None at `limit` and above, or where it is ambiguous and no `decimal_mark` settles it."""
        if not (mark := decimal_mark if self.is_ambiguous else self.marks[0]):
            return None
        size = float(self.digits.replace("," if mark == "." else ".", "").replace(",", "."))
        return None if size >= limit else -size if self.negative and size else size


def written(cell: str) -> Written | None:
    """The number in a cell, if it holds just one."""
    if _PLAIN.fullmatch(cell):
        return Written(cell, _marks(cell), False, "")
    if len(cell) > 60 or re.search(r"\d\s+(?!\d{3}(?!\d))\d", cell) or not (match := _AMOUNT.fullmatch(_tidy(cell))):
        return None
    before, digits, after = match.groups()
    unit, signs = re.subn(r"\(([^-]*)\)|-|cr\.?$", r"\1", f"{before} {after}")
    return Written(digits, marks, signs > 0, re.sub(r"[ +.]", "", unit)) if (marks := _marks(digits)) else None


def typed_number(text: str) -> float | None:
    """A bare number on a command line, where a lone point or comma is the decimal mark."""
    number = written(text)
    return number.value(number.own_mark) if number and not number.unit else None


def decimal_marks(numbers: Iterable[Written | None]) -> set[str]:
    """The decimal marks that these show beyond doubt."""
    return {number.marks for number in numbers if number and len(number.marks) == 1}


def is_empty(cell: str) -> bool:
    return _tidy(cell) in _NO_VALUE


def _marks(digits: str) -> str:
    if digits.isdecimal():
        return ".,"
    return "".join([mark for mark, spelling in _SPELT_WITH.items() if spelling.fullmatch(digits)])


def _tidy(cell: str) -> str:
    return re.sub(r"[\s'’]", "", re.sub("[−–—]", "-", unicodedata.normalize("NFKC", cell).lower()))
