"""Knowing a value by its unit, where its name is in a language that Softpedal lacks."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from edge.core.errors import LogError
from edge.core.measures import KM_PER_MILE
from edge.logs.app_columns import GRAMS_PER_S, KMH, LITRES_PER_H, MPH, RPM, is_unit
from edge.tabular.cells import fold
from edge.tabular.number_columns import numbers

_TELLING_UNITS = {"obd_speed_kmh": f"{KMH}|{MPH}", "rpm": RPM, "maf_gs": GRAMS_PER_S, "logged_fuel_lph": LITRES_PER_H}
# A name with one of these words, in any language, is not that of the current speed.
_NOT_NOW = re.compile(
    r"gps|\b(max|макс|limit|wind|average|avg|mean|moyen|medi|durchschn|gemid|prumer|priemer|sred|сред|серед|ortal)"
)

# A value's name and unit.
Pid = tuple[str, str]


def by_units(cells_of: Mapping[Pid, Sequence[str]], named: dict[Pid, str]) -> dict[Pid, str]:
    """The channels of values that are not `named` already."""
    found = {}
    for channel, unit in _TELLING_UNITS.items():
        fitting = [pid for pid in cells_of if pid not in named and is_unit(pid[1], unit)]
        if channel == "obd_speed_kmh":
            fitting = _cars_speed({pid: cells_of[pid] for pid in fitting})
        elif channel == "rpm":
            fitting = [pid for pid in fitting if not in_thousands(pid[0])]
            # Car Scanner gives the engine's speed, and no other shaft's, a second time in thousands.
            twins = {in_thousands(name) for name, _ in cells_of}
            fitting = [pid for pid in fitting if fold(pid[0]) in twins] or fitting
        if len(fitting) == 1 and channel not in named.values():
            found[fitting[0]] = channel
    return found


def in_thousands(name: str) -> str | None:
    """For a name such as `Engine RPM x1000`, the folded name of the value that it is a thousandth of."""
    match = re.fullmatch(r"(.*?)[ ,(]*[x×х*] ?1[ .,]?000\)?", fold(name))
    return match[1] if match else None


def _cars_speed(cells_of: Mapping[Pid, Sequence[str]]) -> list[Pid]:
    """The car reports whole km/h, which sets its speed apart from GPS, and it changes more than any average."""
    changes = {}
    for (name, unit), cells in cells_of.items():
        with suppress(LogError):
            shown = (values := numbers(cells, name))[~np.isnan(values)]
            whole = shown % 1 == 0
            if is_unit(unit, MPH):
                whole |= np.abs(shown * KM_PER_MILE - np.rint(shown * KM_PER_MILE)) < 0.1
            if whole.all() and not _NOT_NOW.search(fold(name)):
                changes[name, unit] = np.abs(np.diff(shown)).sum()
    return sorted(changes, key=changes.__getitem__)[-1:]
