"""Currencies, dates and flags as invoices write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import time
from math import isnan

from edge.core.measures import DAY_S
from edge.core.settings import LogSettings
from edge.tabular.cells import by_word
from edge.tabular.numbers import is_empty, written
from edge.tabular.times import parse_times

_CODES = "eur usd gbp ron chf pln czk huf sek nok dkk bgn mdl cad aud nzd inr jpy cny brl mxn zar try uah rub kr"
_CURRENCY_SIGNS = {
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
}
CURRENCIES = {code: code.upper() for code in _CODES.split()} | by_word(_CURRENCY_SIGNS)
_NO = "0 00 no n false nu nein non nao nie nee nej ne nem ei hayir нет ні falsch faux falso fals"
_YES = (
    "1 10 yes y true x da ja j oui si sim tak ano igen kylla evet да так wahr vrai vero verdadero adevarat verdadeiro"
)
FLAGS = by_word({0: _NO, 1: _YES})
_FULL = "full fulltank fullfill plin voll vollgetankt vollbetankung plein complet lleno completo pieno"
_PARTIAL = "partial part partialfill topup teil teilbetankung teilgetankt partiel appoint parcial parziale"
# Whether the tank was filled, where a cell says it in words.
FULL_WORDS = by_word({1: _FULL, 0: _PARTIAL})
_DATE = re.compile(
    r"(?<![\d.,])(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[-. ]+[^\W\d]{3,}[-. ]+\d{2,4})(?!\d)"
    r"|[^\W\d]{3,}\.? \d\d?, \d{4}"
)
_CLOCK = re.compile(r"(?:.*[ t])??(\d\d?)[:.h](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.? ?m?\.?|h|uhr)?")
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$", re.I)


def currency_in(header: str) -> str | None:
    signs = re.findall(r"[a-z]{0,2}\$|[^\W\d_]{2,}|\W", header.lower())
    return next((CURRENCIES[sign] for sign in signs if sign in CURRENCIES), None)


def has_date(cell: str) -> bool:
    return _DATE.search(cell[:80]) is not None


def is_figure(cell: str) -> bool:
    """Whether the cell is a date or an amount, which rows of data hold and headers do not."""
    amount = written(cell)
    return has_date(cell) or (amount is not None and (not amount.unit or amount.unit in CURRENCIES))


def clocks(cells: Iterable[str]) -> dict[str, time]:
    """The time of day in each cell that has one: 7:10 PM, 19.10, 19h10, 1910, 191000 or a spreadsheet's 0.7986."""
    texts = {cell: cell.lower().removesuffix(".0") for cell in set(cells) if 0 < len(cell) < 40}
    digits = 6 if any(text.isdecimal() and len(text) > 4 for text in texts.values()) else 4
    are_fractions = all(re.fullmatch(r"0([.,]\d+)?", text) for text in texts.values() if not is_empty(text))
    found = {}
    for cell, text in texts.items():
        spelt = ":".join(re.findall("..", text.zfill(digits))) if text.isdecimal() else text
        with suppress(ValueError):
            if are_fractions:
                minute, second = divmod(round(float(text.replace(",", ".")) * DAY_S), 60)
                found[cell] = time(*divmod(minute, 60), second)
            elif match := _CLOCK.fullmatch(spelt):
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
