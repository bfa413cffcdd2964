"""Torque Pro: a row a sample, with two clocks."""

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array
from edge.core.series import or_else
from edge.logs.app_columns import read_columns
from edge.logs.log import Log
from edge.tabular.cells import squash
from edge.tabular.header import Row
from edge.tabular.table import Section
from edge.tabular.times import Source, clock_s, parse_times

_CLOCKS = ("gpstime", "devicetime")
# Within this, the clocks differ only by the age of the fix.
_SAME_CLOCK_S = 3


def is_header(row: Row) -> bool:
    return len(row) > 2 and any(squash(cell) in _CLOCKS for cell in row)


def read(section: Section, title: str, source: Source) -> list[Log]:
    cells = section.by_squashed_name()
    gps_cells, device_cells = (cells.get(clock, [""] * len(section.columns[0])) for clock in _CLOCKS)
    gps = parse_times(gps_cells, source.settings)
    # GPS time repeats while the fix is lost, so only a change shows the time of its row.
    fresh = np.flatnonzero(~np.isnan(gps) & (gps != np.concatenate(([np.nan], gps[:-1]))))
    # With GPS time to set the day, a wrong guess at the order of day and month does no harm.
    device = parse_times(device_cells, source.settings, "dmy" if len(fresh) else None)
    if len(fresh) and not _ticks(device):
        device = _from_minutes_and_seconds(np.array([clock_s(cell) for cell in device_cells]), gps, fresh)
    if not len(fresh):
        times = device
    elif _ticks(device) and not np.isnan(device[fresh]).all():
        times, lead = device.copy(), np.full(len(gps), np.nan)
        lead[fresh] = gps[fresh] - device[fresh]
        # A phone's clock can be set mid-drive, so each stretch between its jumps has its own correction.
        for rows in np.split(np.arange(len(gps)), np.flatnonzero(np.abs(np.diff(device)) > 600) + 1):
            times[rows] += _correction(lead if np.isnan(lead[rows]).all() else lead[rows])
    else:
        times = gps
    return [Log(times, read_columns(zip(section.header, section.columns, strict=True)))]


def _ticks(times: Array) -> bool:
    """Whether a clock advances in most rows. One that a spreadsheet has cut to minutes does not."""
    return bool((np.diff(times) > 0).sum() >= 0.5 * (len(times) - 1))


def _correction(lead: Array) -> float:
    """What to add to the phone's clock: its zone's error, and its own where GPS shows one."""
    usual = float(np.nanmedian(lead))
    zone = 900 * round(usual / 900)
    return zone if abs(usual - zone) <= _SAME_CLOCK_S else round(usual)


def _from_minutes_and_seconds(clock: Array, gps: Array, fresh: NDArray[np.intp]) -> Array:
    """Restores the device time that Excel saved as `57:30.3`, with the hour from GPS time."""
    rough: Array = np.interp(np.arange(len(gps)), fresh, gps[fresh])
    lead = float(or_else((clock - rough)[fresh], 0.0)[len(fresh) // 2])
    return rough + (clock - rough - lead + 1800) % 3600 - 1800 + (lead + 450) % 900 - 450
