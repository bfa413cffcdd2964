"""Amounts, dates and flags as invoices write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import time
from math import isnan
from typing import NamedTuple

from edge.core.measures import DAY_S
from edge.core.settings import LogSettings
from edge.tabular.cells import NO_VALUE
from edge.tabular.times import parse_times

_CODES = "eur usd gbp ron chf pln czk huf sek nok dkk bgn mdl cad aud nzd inr jpy cny brl mxn zar try uah rub kr"
CURRENCIES = {code: code.upper() for code in _CODES.split()} | {
    sign: code
    for code, signs in {
        "EUR": "€ euro euros",
        "USD": "$ us$",
        "GBP": "£",
        "RON": "lei leu",
        "CHF": "fr sfr",
        "PLN": "zł",
        "CZK": "kč",
        "HUF": "ft",
        "INR": "₹ rs",
        "JPY": "¥",
        "BRL": "r$",
        "CAD": "c$ ca$",
        "AUD": "a$ au$",
        "NZD": "nz$",
        "ZAR": "r",
        "TRY": "₺ tl",
        "UAH": "₴",
        "RUB": "₽",
    }.items()
    for sign in signs.split()
}
_NO = "0 00 no n false nu nein non nao nie nee nej ne nem ei hayir нет ні falsch faux falso fals"
_YES = (
    "1 10 yes y true x da ja j oui si sim tak ano igen kylla evet да так wahr vrai vero verdadero adevarat verdadeiro"
)
FLAGS = dict.fromkeys(_NO.split(), 0) | dict.fromkeys(_YES.split(), 1)
_FULL = "full fulltank fullfill plin voll vollgetankt vollbetankung plein complet lleno completo pieno"
_PARTIAL = "partial part partialfill topup teil teilbetankung teilgetankt partiel appoint parcial parziale"
# Whether the tank was filled, where a cell says it in words.
FULL_WORDS = dict.fromkeys(_FULL.split(), 1) | dict.fromkeys(_PARTIAL.split(), 0)
_DATE = re.compile(
    r"(?<![\d.,])(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[-. ]+[^\W\d]{3,}[-. ]+\d{2,4})(?!\d)"
    r"|[^\W\d]{3,}\.? \d\d?, \d{4}"
)
_CLOCK = re.compile(r"(?:.*[ t])??(\d\d?)[:.h](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.? ?m?\.?|h|uhr)?")
_AMOUNT = re.compile(r"([^\d.,]*(?:(?<=[a-z])\.)?-?)([\d.,]*\d(?:e[+-]?\d\d?)?)(?:[.,]-+|\.)?(\D*)")
# Most cells, which then need no tidying.
_PLAIN = re.compile(r"[0-9]{1,12}(\.[0-9]{1,9})?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SPELT_WITH = {
    decimal: re.compile(rf"(\d*|[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}})(\{decimal}\d+)?(e[+-]?\d+)?")
    for decimal, group in (".,", ",.")
}
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$", re.I)
_LARGEST = 1e12


class Written(NamedTuple):
    digits: str
    negative: bool
    unit: str
    """All else in the cell, such as a currency sign."""

    @property
    def is_ambiguous(self) -> bool:
        return _EITHER_WAY.fullmatch(self.digits) is not None

    def value(self, decimal_mark: str | None) -> float | None:
        """`decimal_mark` settles 1.234 and 1,234."""
        marks = decimal_mark or "" if self.is_ambiguous else _marks(self.digits)
        if not marks:
            return None
        size = float(self.digits.replace("," if marks[0] == "." else ".", "").replace(",", "."))
        return None if size >= _LARGEST else -size if self.negative and size else size


def is_empty(cell: str) -> bool:
    return (text := _tidy(cell)) in NO_VALUE or text == "nan"


def written(cell: str) -> Written | None:
    if _PLAIN.fullmatch(cell):
        return Written(cell, False, "")
    if len(cell) > 60 or re.search(r"\d\s+(?!\d{3}(?!\d))\d", cell) or not (match := _AMOUNT.fullmatch(_tidy(cell))):
        return None
    before, digits, after = match.groups()
    around = f"{before} {after}"
    unit, signs = re.subn(r"\(([^-]*)\)|-|cr\.?$", r"\1", around)
    return Written(digits, signs > 0, re.sub(r"[ +.]", "", unit)) if _marks(digits) else None


def decimal_marks(amounts: Iterable[Written | None]) -> set[str]:
    """The decimal marks that these show beyond doubt."""
    return {marks for amount in amounts if amount and len(marks := _marks(amount.digits)) == 1}


def currency_in(header: str) -> str | None:
    signs = re.findall(r"[a-z]{0,2}\$|[^\W\d_]{2,}|\W", header.lower())
    return next((CURRENCIES[sign] for sign in signs if sign in CURRENCIES), None)


def has_date(cell: str) -> bool:
    return _DATE.search(cell[:80]) is not None


def is_figure(cell: str) -> bool:
    """A date or an amount, as a row of data has and a header has not."""
    amount = written(cell)
    return has_date(cell) or (amount is not None and (not amount.unit or amount.unit in CURRENCIES))


def clocks(cells: Iterable[str]) -> dict[str, time]:
    """The time of day in each cell that has one: 7:10 PM, 19.10, 19h10, 1910, 191000 or a spreadsheet's 0.7986."""
    texts = {cell: cell.lower().removesuffix(".0") for cell in set(cells) if 0 < len(cell) < 40}
    digits = 6 if any(text.isdecimal() and len(text) > 4 for text in texts.values()) else 4
    are_fractions = all(re.fullmatch(r"0([.,]\d+)?", text) for text in texts.values() if not is_empty(text))
    found = {}
    for cell, text in texts.items():
        with suppress(ValueError):
            if are_fractions:
                minute, second = divmod(round(float(text.replace(",", ".")) * DAY_S), 60)
                found[cell] = time(*divmod(minute, 60), second)
            elif match := _CLOCK.fullmatch(
                ":".join(re.findall("..", text.zfill(digits))) if text.isdecimal() else text
            ):
                hour = int(match[1]) % 12 + 12 * (match[4] == "p") if match[4] else int(match[1])
                found[cell] = time(hour, int(match[2]), int(match[3] or 0))
    return found


def times(cells: Iterable[str], settings: LogSettings, keep_midnight: bool) -> dict[str, int]:
    """The time of each cell that has one. Midnight is how many exports write a bare date."""
    texts = {}
    for cell in sorted(set(cells)):
        text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)(\.0)?$", r"\1-\2-\3", cell)
        if len(text) < 80 and any(map(str.isdigit, text)):
            texts[cell] = text if keep_midnight else _MIDNIGHT.sub("", text)
    serial = {cell: text for cell, text in texts.items() if re.fullmatch(r"\d+([.,]\d+)?", text)}
    found: dict[str, int] = {}
    for group in (serial, {cell: text for cell, text in texts.items() if cell not in serial}):
        seconds = parse_times(list(group.values()), settings, whole_days=True).tolist()
        found |= {cell: int(at) for cell, at in zip(group, seconds, strict=True) if not isnan(at)}
    return found


def _marks(digits: str) -> str:
    if digits.isdecimal():
        return ".,"
    return "".join(mark for mark, spelling in _SPELT_WITH.items() if spelling.fullmatch(digits))


def _tidy(cell: str) -> str:
    return re.sub(r"[\s'’]", "", re.sub("[−–—]", "-", unicodedata.normalize("NFKC", cell).lower()))
