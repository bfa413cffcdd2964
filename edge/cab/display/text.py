"""What the layouts share: pieces of the screen, and the wrapping and paging of its words."""

import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from edge.cab.display.faults import fault_lines
from edge.core.measures import Units
from edge.trips import figures
from edge.trips.views import Driving, Frame, Parked

Ink = Literal["figure", "label", "advice", "lift", "banner", "sign"]
Page = list[tuple[str, Ink]]
PAGE_S = 10


class Piece(NamedTuple):
    row: int
    column: int
    text: str
    ink: Ink


def pages(entries: Sequence[str], width: int, rows: int, first_rows: int = 0) -> list[Page]:
    """Only an entry that is longer than a page is split. The first page may be shorter than the others."""
    found: list[Page] = [[]]
    for entry in entries:
        ink: Ink = "advice" if _is_advice(entry) else "figure"
        wrapped = [(line, ink) for line in _wrapped(entry, width, "  ")]
        for start in range(0, len(wrapped), rows):
            part = wrapped[start : start + rows]
            if len(found[-1]) + len(part) > (first_rows if first_rows and len(found) == 1 else rows):
                found.append([])
            found[-1] += part
    return found


def page(frame: Frame, entries: Sequence[str], width: int, rows: int) -> Page:
    """The lines to show now."""
    every = pages(entries, width, rows)
    return every[frame.second // PAGE_S % len(every)]


def prompt_lines(frame: Frame, width: int) -> list[str]:
    """The choice of drivers, wrapped so that each name stays on one line with its key."""
    lines = _wrapped("  ".join(choice.replace(" ", "\0") for choice in frame.prompt), width, "")
    return [line.replace("\0", " ") for line in lines]


def summary_entries(view: Parked, units: Units) -> list[str]:
    """Faults and advice come first, as a driver may not stay for the second page."""
    idling = f", {figures.duration(view.idle_s)} idling" if view.idle_s else ""
    lines = [figures.totals(view, units) + idling, *figures.energy(view, units), ", ".join(figures.events(view))]
    return [*fault_lines(view), *sorted([*lines, *view.notes], key=lambda entry: not _is_advice(entry))]


def trip_details(view: Driving, units: Units) -> list[str]:
    details = [f"{figures.speed(view.speed_kmh, units)} {units.speed}", figures.distance(view.trip_km, units)]
    return [*details, *figures.amounts(view, units), figures.duration(view.trip_s)]


@lru_cache(maxsize=64)
def _wrapped(text: str, width: int, indent: str) -> tuple[str, ...]:
    """Kept, as a parked screen has the same words each second."""
    return tuple(textwrap.wrap(text, width, subsequent_indent=indent))


def _is_advice(entry: str) -> bool:
    return entry.startswith(("Try", "Stop")) or " FAULT: " in entry
