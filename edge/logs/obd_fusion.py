"""OBD Fusion and OBDLink: a start time above the header, then elapsed seconds."""

import re

import numpy as np

from edge.logs.app_columns import channel_of, read_columns, split_unit
from edge.logs.log import Log
from edge.tabular.cells import squash
from edge.tabular.header import Row
from edge.tabular.number_columns import numbers
from edge.tabular.table import Section
from edge.tabular.times import EARLIEST, Source, date_by_name, parse_times

_ELAPSED = "timesec"
_NOT_ZERO = re.compile(r"^\W*[0.,]*[1-9]")


def is_header(row: Row) -> bool:
    return any(squash(cell) == _ELAPSED for cell in row)


def read(section: Section, title: str, source: Source) -> list[Log]:
    column = [squash(cell) for cell in section.header].index(_ELAPSED)
    elapsed = numbers(section.columns[column], section.header[column])
    # It writes 0 for a value that it has not read yet. A speed of 0 may be true, so it waits for the rest.
    firsts = [
        next((row for row, cell in enumerate(cells) if _NOT_ZERO.search(cell)), len(cells)) for cells in section.columns
    ]
    any_read = min(firsts[:column] + firsts[column + 1 :], default=0)
    speeds = [(channel_of(split_unit(heading)[0]) or "").endswith("speed_kmh") for heading in section.header]
    firsts = [any_read if is_speed else first for is_speed, first in zip(speeds, firsts, strict=True)]
    read_cells = ([""] * first + list(cells[first:]) for first, cells in zip(firsts, section.columns, strict=True))
    channels = read_columns(zip(section.header, read_cells, strict=True))
    if (elapsed > EARLIEST).any():
        return [Log(elapsed, channels)]
    if stated := re.search(r"start ?time\s*=\s*(.*\d.*?)[\s,;\"]*$", title, re.I | re.M):
        start = parse_times([stated[1]], source.settings, usual_order="mdy")[0]
        if not np.isnan(start):
            return [Log(start + elapsed, channels)]
    times, dated = date_by_name(elapsed, source)
    return [Log(times, channels, dated=dated)]
