"""Car Scanner's long format: a row for each value, with PID names in the phone's language."""

from collections import defaultdict

import numpy as np

from edge.logs import app_columns
from edge.logs.cells import numbers, squash
from edge.logs.log import Log, Source
from edge.logs.table import Row, Section
from edge.logs.times import date_by_name
from edge.readings import Columns, take

_HEADINGS = ("seconds", "pid", "value", "units")
# In a language that we do not know, these units still tell what a value is.
_BY_UNIT = {
    "obd_speed_kmh": app_columns.KMH,
    "rpm": app_columns.RPM,
    "maf_gs": app_columns.GRAMS_PER_S,
    "logged_fuel_lph": app_columns.LITRES_PER_H,
}


def is_header(row: Row) -> bool:
    return set(_HEADINGS) <= {squash(cell) for cell in row}


def read(section: Section, title: str, source: Source) -> list[Log]:
    cells = dict(zip(map(squash, section.header), section.columns, strict=True))
    rows_of: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, pid in enumerate(zip(cells["pid"], cells["units"], strict=True)):
        rows_of[pid].append(row)
    count = len(cells["pid"])
    channels: Columns = {}

    def add(channel: str, pid: tuple[str, str]) -> None:
        values = app_columns.convert(channel, *pid, [cells["value"][row] for row in rows_of[pid]])
        if values is not None:
            channels.setdefault(channel, np.full(count, np.nan))[rows_of[pid]] = values

    named = {pid: app_columns.channel_of(pid[0]) for pid in rows_of}
    for pid, channel in named.items():
        if channel and pid[1]:
            add(channel, pid)
    if "obd_speed_kmh" not in channels:
        for channel, unit in _BY_UNIT.items():
            fitting = [pid for pid in rows_of if not named[pid] and app_columns.is_unit(pid[1], unit)]
            if channel == "obd_speed_kmh":
                # The car reports whole km/h, which sets its speed apart from averages and GPS.
                fitting = [
                    p for p in fitting if (numbers([cells["value"][r] for r in rows_of[p]], p[0]) % 1 == 0).all()
                ]
            if len(fitting) == 1 and channel not in channels:
                add(channel, fitting[0])
    channels |= app_columns.read_columns(zip(section.header, section.columns, strict=True))
    times, dated = date_by_name(numbers(cells["seconds"], "SECONDS"), source)
    used = np.any([~np.isnan(values) for values in channels.values()] or [np.ones(count, bool)], axis=0)
    return [Log(times[used], app_columns.mark_app_fuel(take(channels, used)), dated=dated)]
