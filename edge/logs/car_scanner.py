"""Car Scanner's long format: a row for each value, with PID names in the phone's language."""

import re
from collections import defaultdict

import numpy as np

from edge.core.readings import take
from edge.logs import app_columns
from edge.logs.by_unit import Pid, by_units, in_thousands
from edge.logs.log import Log
from edge.tabular.cells import squash
from edge.tabular.header import Row
from edge.tabular.number_columns import numbers
from edge.tabular.table import Section
from edge.tabular.times import Source, date_by_name

_HEADINGS = ("seconds", "pid", "value", "units")
# Most lines are the app's own running totals. Their units give them away before they are even split.
TOTALS = re.compile(r';"(?:l/100km|km/l\.|km|l|hp|m_sec2|€|\$|mpg|miles|gallon)"', re.I)


def is_header(row: Row) -> bool:
    return set(_HEADINGS) <= {squash(cell) for cell in row}


def read(section: Section, title: str, source: Source) -> list[Log]:
    cells = section.by_squashed_name()
    count = len(cells["pid"])
    rows_of: dict[Pid, list[int]] = defaultdict(list)
    for row, pid in enumerate(zip(cells["pid"], cells["units"], strict=True)):
        rows_of[pid].append(row)
    values_of = {pid: [cells["value"][row] for row in own] for pid, own in rows_of.items()}

    channels = app_columns.read_columns((name, cells[squash(name)]) for name in section.header)
    for pid, channel in _channels_of(values_of).items():
        if (values := app_columns.convert(channel, *pid, values_of[pid])) is not None:
            channels.setdefault(channel, np.full(count, np.nan))[rows_of[pid]] = values
    coarse = [pid for pid in values_of if in_thousands(pid[0]) and app_columns.is_unit(pid[1], app_columns.RPM)]
    if "rpm" not in channels and len(coarse) == 1:
        channels["rpm"] = np.full(count, np.nan)
        channels["rpm"][rows_of[coarse[0]]] = 1000 * numbers(values_of[coarse[0]], coarse[0][0])
    times, dated = date_by_name(numbers(cells["seconds"], "SECONDS"), source)
    used = np.any([~np.isnan(values) for values in channels.values()] or [np.ones(count, bool)], axis=0)
    return [Log(times[used], app_columns.mark_app_fuel(take(channels, used)), dated=dated)]


def _channels_of(values_of: dict[Pid, list[str]]) -> dict[Pid, str]:
    named = {pid: channel for pid in values_of if pid[1] and (channel := app_columns.channel_of(pid[0]))}
    # In an English log every wanted name is known, so nothing is guessed from units.
    english = (
        any(squash(name) in ("vehiclespeed", "enginerpm") for name, _ in named) and "obd_speed_kmh" in named.values()
    )
    return named if english else named | by_units(values_of, named)
