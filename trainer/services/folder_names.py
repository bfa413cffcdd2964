"""Telling the names that people give to folders of one vehicle's logs from the names of vehicles."""

import re
from datetime import UTC, date, datetime

from edge.core.measures import DAY_S
from edge.tabular.cells import fold, squash
from edge.tabular.date_words import is_month

_GENERAL = (
    r"(my|all|raw|old|new)?(vehicles|fleet|cars|vans|trucks|lorries|logs?|data|trips|drives|tracks|exports?|archived?"
    r"|backups?|downloads?|uploads?|imports?|misc|other|te?mp|folder|untitledfolder)"
    r"|(torque(pro)?|carscanner|obd(2|ii|fusion)?|forscan|envirocar|gps|gpx|nmea|csv|parquet|phone)(logs?)?"
)
_YEAR, _MONTH, _DAY = r"20[0-4]\d", r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
_PART = r"(month|(week|wk|kw|cw|day) ?\d\d?|q[1-4]|spring|summer|autumn|fall|winter)"
_PERIOD = re.compile(
    rf"{_YEAR} {_MONTH}( {_DAY}( .*)?)?|{_YEAR}(0[1-9]|1[0-2])([0-3]\d)?|{_MONTH} {_YEAR}|{_DAY} {_DAY} {_YEAR}"
    rf"|{_YEAR} (w\d\d?|h[12])|(\d+ ){{0,2}}{_PART}( ?\d+){{0,2}}"
)


def is_general(name: str) -> bool:
    """Whether it names a kind of file or an app, as `logs` and `Torque` do."""
    return bool(re.fullmatch(_GENERAL, squash(name)))


def is_period(name: str) -> bool:
    """Whether it is a year, month, week or day, such as `2025-03`, `March` or `week 12`."""
    words = re.findall(r"[^\W_]+", fold(name))
    words = [word for word in words if word not in ("log", "logs", "trips", "drives")]
    spelt = re.findall(r"[^\W\d]+", " ".join(words))
    text = " ".join(words)
    if len(spelt) == 1 and is_month(spelt[0]):
        text = " ".join(text.replace(spelt[0], " month ").split())
    return bool(_PERIOD.fullmatch(text))


def may_be_year(name: str) -> bool:
    return bool(re.fullmatch(_YEAR, name))


def may_count_periods(name: str) -> bool:
    return bool(re.fullmatch(r"[0-5]?[0-9]", name)) or may_be_year(name)


def numbers_the_period(name: str, starts: list[int]) -> bool:
    """Whether all these trips began in the month, week, day or year of this number, in some time zone."""

    def periods(start: int) -> set[tuple[int, int]]:
        days = (datetime.fromtimestamp(start + off, UTC).date() for off in (-DAY_S // 2, DAY_S // 2))
        return {period for day in days for period in enumerate(_numbers_of(day))}

    return any(number == int(name) for _, number in set.intersection(*map(periods, starts)))


def _numbers_of(day: date) -> tuple[int, ...]:
    return day.year, day.month, day.isocalendar().week, day.day
