"""Dates and times as logs and records spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.core.errors import Choose, LogError
from edge.core.measures import DAY_S
from edge.core.readings import Array
from edge.core.settings import DateOrder, LogSettings
from edge.tabular.cells import fold
from edge.tabular.date_words import month_named, zone_offset
from edge.tabular.number_columns import known_numbers, numbers

# From before OBD-II to well past any vehicle that has it.
EARLIEST, LATEST = 631_152_000, 4_102_444_800
_SPREADSHEET_DAYS_TO_1970 = 25_569
# A vehicle's papers go further back than its logs. 1970 is what a missing date often turns into.
_FIRST_LOGGED_YEAR, _FIRST_WRITTEN_YEAR = 1990, 1971

_CLOCK = re.compile(r"(?<![\d:+])(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?\s?m\b\.?)?", re.I)
_NUMBER = re.compile(r"\s*(\d+([.,]\d+)?)?\s*")
_OFFSET = re.compile(r"\s*(?:gmt|utc)?([+-])(\d{1,2}):?(\d\d)?(?!\d)")
_DAY_IN_NAME = re.compile(r"(?<!\d)(20\d\d)([-_. ]?)(\d\d)\2(\d\d)(?!\d)")
NAME_STAMP = re.compile(r"(20\d\d)\D?(\d\d)\D?(\d\d)\D{1,3}(\d\d)\D?(\d\d)\D?(\d\d)")


class Source(NamedTuple):
    path: Path
    settings: LogSettings


def parse_times(
    cells: Sequence[str], settings: LogSettings, usual_order: DateOrder | None = None, whole_days: bool = False
) -> Array:
    """Seconds since 1970 for each cell, and NaN for a cell that is no date and time.

    With `whole_days` the cells may be dates alone, which are taken as noon, and may be as old as 1971.
    """
    first_year = _FIRST_WRITTEN_YEAR if whole_days else _FIRST_LOGGED_YEAR
    if whole_days:
        cells = [cell if ":" in cell or _NUMBER.fullmatch(cell) else f"{cell.strip()} 12:00" for cell in cells]
    if known_numbers(cells) is None:
        # Splits a column's cells from their lines once.
        cells = cells[:]
    if known_numbers(cells) is not None or not any(":" in cell or "T" in cell[8:9] for cell in cells):
        return _from_numbers(numbers(cells, "time"), settings, whole_days)
    with suppress(ValueError):
        return _epoch([datetime.fromisoformat(cell) for cell in cells], settings, first_year)
    parts = {cell: _split(cell) for cell in set(cells)}
    order, home = _date_order({part[0] for part in parts.values() if part}, settings, usual_order), settings.zone()
    stamp_of = {cell: _assemble(*part, order, home) if part else None for cell, part in parts.items()}
    return _epoch([stamp_of[cell] for cell in cells], settings, first_year)


def clock_s(cell: str) -> float:
    """The seconds in the `h:m:s` or `m:s` at the end of a cell."""
    match = re.search(r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)\s*$", cell)
    if not match:
        return nan
    return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))


def unwrap_days(seconds: Array) -> Array:
    """Times of day that go on counting past midnight."""
    known = ~np.isnan(seconds)
    counted = seconds.copy()
    counted[known] += DAY_S * np.cumsum(np.diff(seconds[known], prepend=seconds[known][:1]) < -DAY_S / 2)
    return counted


def date_by_name(seconds: Array, source: Source) -> tuple[Array, bool]:
    """Date a clock that shows time of day or uptime, by the start time in the file's name.

    With no such name the file's modification time stands in as the end, and the flag is False.
    """
    seconds = unwrap_days(seconds)
    if np.isnan(seconds).all():
        return seconds, True
    if match := NAME_STAMP.search(source.path.name):
        with suppress(ValueError):
            named = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*match.groups()))
            start = _epoch([named], source.settings)[0]
            first = np.nanmin(seconds)
            late = (first - (named.hour * 3600 + named.minute * 60 + named.second) + 60) % DAY_S - 60
            return start + (late if late < 600 else 0) + seconds - first, True
    return int(source.path.stat().st_mtime) + seconds - np.nanmax(seconds), False


def date_by_clock(seconds: Array, source: Source) -> tuple[Array, bool]:
    """Date an `h:m:s` clock. Unless it starts from zero it is the time of day, and a day in the file's name will do."""
    name, known = source.path.name, seconds[~np.isnan(seconds)]
    if len(known) and known[0] >= 2 and not NAME_STAMP.search(name) and (match := _DAY_IN_NAME.search(name)):
        with suppress(ValueError):
            first = datetime.fromisoformat("".join(match.group(1, 3, 4))) + timedelta(seconds=known[0])
            return _epoch([first], source.settings)[0] + unwrap_days(seconds) - known[0], True
    return date_by_name(seconds, source)


def _epoch(stamps: Sequence[datetime | None], settings: LogSettings, first_year: int = _FIRST_LOGGED_YEAR) -> Array:
    zone = settings.zone()
    seconds: list[float] = []
    before = nan
    for stamp in stamps:
        if stamp is None or not first_year <= stamp.year < 2100:
            seconds.append(nan)
            continue
        local = stamp if stamp.tzinfo or zone is None else stamp.replace(tzinfo=zone)
        now = local.timestamp()
        # When summer time ends an hour comes twice, and only the order of the rows tells which it is.
        if now < before - 1800:
            now = local.replace(fold=1).timestamp()
        seconds.append(before := now)
    return np.array(seconds)


def _from_numbers(values: Array, settings: LogSettings, whole_days: bool) -> Array:
    """Unix time in seconds down to nanoseconds, or a spreadsheet's day numbers. Their ranges do not overlap."""
    for seconds in (values / 1000**power for power in range(4)):
        if (believable := (seconds > EARLIEST) & (seconds < LATEST)).any():
            return np.where(believable, seconds, np.nan)
    local = np.round((values - _SPREADSHEET_DAYS_TO_1970) * DAY_S, 2)
    # A count of seconds can fall in the range of day numbers, but then steps by whole days.
    if whole_days:
        local += DAY_S / 2 * (local % DAY_S == 0)
    elif not (np.abs(np.diff(local)) < 900).any():
        return np.full(len(values), np.nan)
    stamps = [datetime.fromtimestamp(s, UTC).replace(tzinfo=None) if EARLIEST < s < LATEST else None for s in local]
    return _epoch(stamps, settings)


def _split(cell: str) -> tuple[str, float] | None:
    """The text before and after the time of day, on two lines, and the seconds since midnight."""
    match = _CLOCK.search(cell)
    if not match:
        return None
    hour = int(match[1]) % 12 + 12 * (match[4].lower() == "p") if match[4] else int(match[1])
    seconds = 3600 * hour + 60 * int(match[2]) + float((match[3] or "0").replace(",", "."))
    return f"{cell[: match.start()]}\n{cell[match.end() :]}", seconds


def _date_order(dates: set[str], settings: LogSettings, usual: DateOrder | None) -> DateOrder:
    home = settings.zone()
    readable = {order: {date for date in dates if _midnight(date, order, home)} for order in ("dmy", "mdy")}
    if len(readable["dmy"]) != len(readable["mdy"]):
        return "dmy" if len(readable["dmy"]) > len(readable["mdy"]) else "mdy"
    unclear = sorted(date for date in readable["dmy"] if _midnight(date, "dmy", home) != _midnight(date, "mdy", home))
    # No country writes the month first between dots.
    order = settings.date_order or ("dmy" if not unclear or re.search(r"\d\.\d+\.\d", unclear[0]) else usual)
    if order is None:
        raise LogError(
            f"the date {unclear[0].split(chr(10))[0].strip()!r} could be day first or month first",
            Choose("date_order", ("dmy", "mdy")),
        )
    return order


def _assemble(date: str, seconds: float, order: DateOrder, home: tzinfo | None) -> datetime | None:
    midnight = _midnight(date, order, home)
    return midnight + timedelta(seconds=seconds) if midnight else None


@lru_cache(maxsize=256)
def _midnight(date: str, order: DateOrder, home: tzinfo | None) -> datetime | None:
    before, _, after = (fold(part) for part in date.partition("\n"))
    if offset := _OFFSET.match(after):
        ahead: timedelta | None = int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        after = after[offset.end() :]
    else:
        ahead = next((named for word in after.split() if (named := zone_offset(word, home)) is not None), None)
    figures = re.findall(r"\d+", f"{before} {after}")
    if len(figures) == 2:
        # The last name, since a weekday comes first and "mar." is also Tuesday.
        months = filter(None, map(month_named, reversed(re.findall(r"[^\W\d]+", before))))
        day, year = figures if len(figures[0]) < 3 else figures[::-1]
        month = str(next(months, 0))
    elif len(figures) != 3:
        return None
    elif len(figures[0]) == 4:
        year, month, day = figures
    elif order == "dmy":
        day, month, year = figures
    else:
        month, day, year = figures
    try:
        zone = None if ahead is None else timezone(ahead)
        return datetime(_full_year(year), int(month), int(day), tzinfo=zone)
    except (ValueError, OverflowError):
        return None


def _full_year(year: str) -> int:
    """Two digits stand for 1969 to 2068, as in POSIX."""
    if len(year) != 2:
        return int(year)
    return int(year) + (1900 if int(year) >= 69 else 2000)
