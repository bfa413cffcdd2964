"""Which column of a table is its clock, and the times that it gives."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.core.errors import LogError
from edge.core.readings import Array
from edge.tabular.cells import by_word, fold
from edge.tabular.number_columns import numbers
from edge.tabular.table import Section
from edge.tabular.times import EARLIEST, Source, clock_s, date_by_clock, date_by_name, parse_times

_UNITS_S = {1.0: "s sec secs seconds", 1e-3: "ms msec millis milliseconds", 1e-6: "us μs", 1e-9: "ns", 60.0: "min"}
_SECONDS_IN = by_word(_UNITS_S)
_TIME = (
    r"(date ?)?time( ?stamp)?|zeit(stempel)?|uhrzeit|temps|heure|horodatage|tiempo|hora|tempo|ora|tijd|czas|cas|время"
)
_DATE = r"date|datum|fecha|data|дата"
# Words that may stand beside the name, and some that are a name by themselves. "Trip time" is another matter.
_BESIDE = r"local|log|sample|record(ed)?|system|gps|iso|8601|of day|in|h+ mm ss|y+ mm dd|date|and"
_ALONE = r"utc|gmt|unix|epoch|elapsed|offset|t|ts"


class Heading(NamedTuple):
    rank: int
    """Of several clocks, the lowest is read."""
    unit_s: float | None = None
    utc: bool = False


@lru_cache(maxsize=1024)
def heading_of(cell: str) -> Heading | None:
    """What a heading says of its column of times, or None if it heads something else."""
    words = re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:100])))
    unit_s = next((_SECONDS_IN[word] for word in words if word in _SECONDS_IN), None)
    name = " ".join(word for word in words if word not in _SECONDS_IN)
    utc = not {"utc", "gmt"}.isdisjoint(words)
    if re.fullmatch(rf"(({_BESIDE}|{_ALONE}) )*({_TIME})( ({_BESIDE}|{_ALONE}))*", name):
        return Heading(0 if words == ["time"] else 1 + bool(unit_s), unit_s, utc)
    if re.fullmatch(_ALONE, name) or words in (["seconds"], ["millis"], ["milliseconds"]):
        return Heading(3, unit_s, utc)
    return Heading(4, None, utc) if re.fullmatch(rf"((utc|local) )?({_DATE})( (utc|local))?", name) else None


def read(section: Section, source: Source) -> tuple[Array, bool]:
    """Seconds since 1970, and whether the file or its name gave the date."""
    found = zip(map(heading_of, section.header), section.columns, strict=True)
    clocks = sorted(((heading, cells) for heading, cells in found if heading), key=lambda clock: clock[0].rank)
    dates = next((cells for heading, cells in clocks if heading.rank == 4), None)
    for heading, cells in clocks:
        settings = replace(source.settings, timezone="UTC") if heading.utc else source.settings
        # Milliseconds since the start pass through the range of a spreadsheet's day numbers.
        times = np.full(len(cells), np.nan) if _counts_up(cells) else parse_times(cells, settings)
        if np.isnan(times).all() and dates and cells is not dates and ":" in cells[len(cells) // 2]:
            times = parse_times([" ".join(parts) for parts in zip(dates, cells, strict=True)], settings)
        # A column of dates alone reads as midnight throughout.
        if not np.isnan(times).all() and (heading.rank < 4 or np.nanmax(times % 60) > 0):
            return times, True
    heading, cells = clocks[0]
    if heading.utc:
        source = source._replace(settings=replace(source.settings, timezone="UTC"))
    if _counts_up(cells):
        counts = numbers(cells, "time")
        # No log is over in a second, so the mark in `79,040` groups thousands.
        if heading.unit_s == 1e-3 and np.nanmax(counts) < 1000:
            counts = numbers([re.sub(r"[.,](?=\d{3}\b)", "", cell) for cell in cells], "time")
        return date_by_name(counts * (heading.unit_s or _unit_by_step(counts)), source)
    if all(len(cell) < 16 for cell in cells):
        return date_by_clock(np.array([clock_s(cell) for cell in cells]), source)
    return np.full(len(cells), np.nan), True


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are numbers that count from the start of the log, or of the logger."""
    try:
        sample = numbers([cells[n] for n in range(0, len(cells), 1 + len(cells) // 20)], "time")
    except LogError:
        return False
    if len(plain := sample[~np.isnan(sample)]) < 2:
        return False
    middle = float(np.median(plain))
    day_numbers = 32_874 < min(plain) <= max(plain) < 73_050 and np.median(np.abs(np.diff(plain))) < len(cells) / 2000
    return middle < EARLIEST and not day_numbers


def _unit_by_step(counts: Array) -> float:
    """Seconds or milliseconds, where only one of them gives a rate that loggers have."""
    steps = np.abs(np.diff(counts))
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
    if 10 < step < 100:
        raise LogError("its times could be seconds or milliseconds; add (s) or (ms) to their heading")
    return 1.0 if step <= 10 else 1e-3
