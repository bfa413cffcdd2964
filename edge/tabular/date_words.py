"""The names of months and time zones, from Babel and the time zone database.

Loading a language takes longer than reading a log, so English months and the user's own zone are tried first.
"""

import calendar
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from statistics import mode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from edge.tabular.cells import fold

# The first with a name wins: "lip", "srp" and "lis" are read as Polish and Czech, and are a month earlier in Croatian.
_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "ro", "cs", "fi", "tr", "nb", "hr", "uk", "ru", "el")
# German Excel and older phones write March so, and Babel does not.
_FIRST_MONTHS = {name.lower(): month for month, name in enumerate(calendar.month_name) if name} | {"mrz": 3}
# Those with names for zones that the time zone database lacks, or gives a second meaning.
_ZONE_LOCALES = ("en", "en_GB", "de", "en_AU", "pt", "es_AR", "en_SG")
# Each means several zones, whatever one library says.
_UNCLEAR_ZONES = ("act", "amt", "ast", "cst", "gst", "ist", "sst")
# Neither library gives an offset for Indochina's or Turkey's.
_FIRST_ZONES = dict.fromkeys(("z", "utc", "gmt"), timedelta()) | {"ict": timedelta(hours=7), "trt": timedelta(hours=3)}


@lru_cache(maxsize=1024)
def month_named(word: str) -> int | None:
    """The month, from 1, that a folded word names or abbreviates."""
    if len(word) < 3:
        return None
    known: dict[str, int] = {}
    for names in _month_tables(word):
        if word in names:
            return names[word]
        if len(begun := {month for name, month in names.items() if name.startswith(word)}) == 1:
            return begun.pop()
        known |= names
    # Other languages mostly begin as one of these abbreviates: augusti, januar.
    return next((known[word[:size]] for size in range(len(word), 2, -1) if word[:size] in known), None)


def is_month(word: str) -> bool:
    """Whether a folded word is exactly a month's name or its usual abbreviation, and not merely begins like one."""
    return len(word) >= 3 and (
        any(name.startswith(word) for name in _FIRST_MONTHS) or any(word in names for names in _month_tables(word))
    )


@lru_cache(maxsize=1024)
def zone_offset(word: str, home: tzinfo | None) -> timedelta | None:
    """How far ahead of UTC a folded abbreviation such as "cest" is. `home` is the user's zone, or the computer's."""
    if word in _FIRST_ZONES:
        return _FIRST_ZONES[word]
    if not (word.isalpha() and word.isascii() and 3 <= len(word) <= 4) or word in _UNCLEAR_ZONES:
        return None
    if word in (own := _abbreviations(home)):
        return own[word]
    if (offset := _offset_in_babel(word)) is not None:
        return offset
    offsets = {names[word] for names in map(_abbreviations_of, _zone_keys()) if word in names}
    return offsets.pop() if len(offsets) == 1 else None


def _month_tables(word: str) -> Iterator[dict[str, int]]:
    yield _FIRST_MONTHS
    yield from map(_months_in, _LANGUAGES if word.isascii() else reversed(_LANGUAGES))


@cache
def _months_in(language: str) -> dict[str, int]:
    from babel import Locale

    forms = [context[width] for context in Locale(language).months.values() for width in ("abbreviated", "wide")]
    return {fold(name).rstrip("."): month for form in forms for month, name in form.items()}


def _offset_in_babel(word: str) -> timedelta | None:
    from babel.core import Locale, get_global

    for locale in _ZONE_LOCALES:
        for area, names in Locale.parse(locale).meta_zones.items():
            for season, of_season in (("standard", min), ("daylight", max)):
                if fold(names.get("short", {}).get(season, "")) == word:
                    zones = [_abbreviations_of(key) for key, its in get_global("meta_zones").items() if its == area]
                    seasons = 2 if season == "daylight" else 1
                    offsets = [of_season(zone.values()) for zone in zones if len(zone) >= seasons]
                    return mode(offsets) if offsets else None
    return None


_zone_keys = cache(available_timezones)


@cache
def _abbreviations_of(key: str) -> dict[str, timedelta]:
    with suppress(ZoneInfoNotFoundError):
        return _abbreviations(ZoneInfo(key))
    return {}


def _abbreviations(zone: tzinfo | None) -> dict[str, timedelta]:
    """What a zone calls its winter and summer time, with their offsets."""
    # A fixed year, so that a file always reads the same.
    seasons = (datetime(2025, month, 15, tzinfo=UTC).astimezone(zone) for month in (1, 7))
    return {fold(moment.tzname() or ""): moment.utcoffset() or timedelta() for moment in seasons}
