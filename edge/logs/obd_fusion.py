"""OBD Fusion and OBDLink: a start time above the header, then elapsed seconds."""

import re

import numpy as np

from edge.logs.app_columns import read_columns
from edge.logs.cells import numbers, squash
from edge.logs.log import Log, Source
from edge.logs.table import Row, Section
from edge.logs.times import date_by_name, parse_times

_ELAPSED = "timesec"


def is_header(row: Row) -> bool:
    return any(squash(cell) == _ELAPSED for cell in row)


def read(section: Section, title: str, source: Source) -> list[Log]:
    column = [squash(cell) for cell in section.header].index(_ELAPSED)
    elapsed = numbers(section.columns[column], section.header[column])
    channels = read_columns(zip(section.header, section.columns, strict=True))
    # It writes 0 for a value that it has not read yet. A speed of 0 may be true, so it waits for the rest.
    read_yet = {name: np.logical_or.accumulate(np.abs(values) > 0) for name, values in channels.items()}
    for name, values in channels.items():
        known = np.any(list(read_yet.values()), axis=0) if name.endswith("speed_kmh") else read_yet[name]
        values[~known] = np.nan
    if stated := re.search(r"start ?time\s*=\s*(.*\d.*?)[\s,;\"]*$", title, re.I | re.M):
        start = parse_times([stated[1]], source.settings, usual_order="mdy")[0]
        if not np.isnan(start):
            return [Log(start + elapsed, channels)]
    times, dated = date_by_name(elapsed, source)
    return [Log(times, channels, dated=dated)]
