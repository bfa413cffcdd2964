"""The columns of a table that come from no app that Softpedal knows, under the names that loggers give them."""

import re

from edge.core.errors import LogError
from edge.core.readings import ENGINE_CHANNELS, ORIGINAL_CHANNELS, Columns
from edge.logs.app_columns import (
    KMH,
    MPH,
    RPM,
    Headed,
    channel_of,
    convert,
    filled,
    is_unit,
    mark_app_fuel,
    read_columns,
    split_unit,
)
from edge.logs.by_unit import by_units
from edge.logs.time_column import heading_of
from edge.tabular.cells import fold
from edge.tabular.table import Section

# A phone logs its own battery and the air's temperature too.
_OF_AN_ENGINE = ENGINE_CHANNELS.keys() & set(ORIGINAL_CHANNELS)


def with_units_row(section: Section) -> Section:
    """Where the row under the header holds units, they become part of the headings."""
    units = [column[0].strip(" ()[]") for column in section.columns if column]
    if not any(unit and is_unit(unit, f"{KMH}|{MPH}|{RPM}|m/s") for unit in units) or len(section.columns[0]) < 2:
        return section
    return Section(list(map(_with_unit, section.header, units)), [column[1:] for column in section.columns])


def _with_unit(name: str, unit: str) -> str:
    joined = f"{name} ({unit})"
    hides_time = heading_of(name) and not heading_of(joined)
    return name if not unit or split_unit(name)[1] or hides_time else joined


def read_beside(known: Columns, columns: list[Headed]) -> Columns:
    """The channels that a table has under other names than Softpedal's own, and that are not `known` already."""
    found: Columns = {}
    refusal = None
    for heading, cells in columns:
        channel = channel_of(split_unit(heading)[0])
        try:
            if channel not in known and (channel not in found or not filled(found[channel])):
                found |= read_columns([(heading, cells)])
        except LogError as error:
            refusal = refusal or error
    names = known.keys() | found.keys()
    if not names & {"obd_speed_kmh", "gps_speed_kmh", "lat"}:
        if refusal:
            raise refusal
        pids = {split_unit(heading): cells for heading, cells in columns}
        for pid, channel in by_units(pids, {}).items():
            if channel not in names and (values := convert(channel, *pid, pids[pid])) is not None:
                found[channel] = values
    # With positions and nothing of the engine, the speed is a receiver's.
    elif "lat" in names and "gps_speed_kmh" not in names and names & _OF_AN_ENGINE == {"obd_speed_kmh"}:
        named = " ".join(fold(heading) for heading, _ in columns)
        if "obd_speed_kmh" in found and not re.search("obd|vss|vehicle", named):
            found["gps_speed_kmh"] = found.pop("obd_speed_kmh")
    return mark_app_fuel(found)
