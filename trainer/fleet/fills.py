"""Fuel fills from a CSV file or a workbook."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.config import LogSettings
from edge.errors import LogError
from edge.logs import table
from edge.logs.cells import numbers, squash
from edge.logs.read import file_bytes, read_table
from edge.logs.times import parse_times
from edge.units import LITRES_PER_US_GALLON
from trainer.archive.catalogue import FillRow, id_key

_HEADINGS = {
    "vehicle": ("vehicle", "vehicleid", "plate", "registration"),
    "date": ("date", "datetime"),
    "litres": ("litres", "liters"),
    "gallons": ("gallons",),
    "cost": ("cost",),
    "odometer": ("odometer",),
    "partial": ("partial",),
    "missed": ("missed",),
}
_FIELDS = {heading: field for field, headings in _HEADINGS.items() for heading in headings}
_FLAGS = dict.fromkeys(("", "0", "00", "no", "n", "false"), False) | dict.fromkeys(
    ("1", "10", "yes", "y", "true", "x"), True
)
MAX_LITRES = 1500
_CURRENCY = re.compile(r"^[^\W\d]+\.|^[^\d(.,-]+|\D+$")


class Sheet(NamedTuple):
    fills: dict[str, list[FillRow]]
    rejected: list[str]


def read_fills(path: Path, settings: LogSettings) -> Sheet:
    data = file_bytes(path)
    sheet = Sheet(defaultdict(list), [])
    try:
        found = read_table(data, _is_header)
        if found is None or not found.sections:
            raise LogError("it has no rows under a header with vehicle, date, and litres or gallons")
        for section in found.sections:
            _read_section(section, settings, sheet)
    except LogError as error:
        raise LogError(f"{path}: {error}.") from error
    return sheet


def _is_header(row: table.Row) -> bool:
    fields = {_FIELDS.get(squash(cell)) for cell in row}
    return {"vehicle", "date"} <= fields and bool(fields & {"litres", "gallons"})


def _read_section(section: table.Section, settings: LogSettings, sheet: Sheet) -> None:
    named = zip(section.header, section.columns, strict=True)
    cells: dict[str, Sequence[str]] = defaultdict(lambda: [""] * len(section.columns[0]))
    cells |= {_FIELDS[squash(heading)]: column for heading, column in named if squash(heading) in _FIELDS}
    volume = "litres" if "litres" in cells else "gallons"
    litres = numbers(cells[volume], volume) * (1 if volume == "litres" else LITRES_PER_US_GALLON)
    # A bare date is taken as noon. What that misplaces in one tank, the next makes good.
    times = parse_times(cells["date"], settings, whole_days=True)
    cost = numbers([_CURRENCY.sub("", cell) for cell in cells["cost"]], "cost")
    odometer = numbers(cells["odometer"], "odometer")
    spellings = {id_key(name): name for name in sheet.fills}
    seen: Counter[tuple[str, int]] = Counter()
    newest_first = np.nansum(np.sign(np.diff(times))) < 0
    for row in sorted(range(len(times)), reverse=bool(newest_first)):
        vehicle, flags = (
            cells["vehicle"][row].strip(),
            [_FLAGS.get(squash(cells[n][row])) for n in ("partial", "missed")],
        )
        faults = {
            "it names no vehicle": not vehicle or not vehicle.isprintable(),
            f"its date {cells['date'][row]!r} cannot be read": np.isnan(times[row]),
            f"{cells[volume][row]!r} is no amount of fuel": not 0 < litres[row] <= MAX_LITRES,
            "partial and missed must be yes or no": None in flags,
        }
        if fault := next((words for words, applies in faults.items() if applies), None):
            sheet.rejected.append(f"row {row + 1} under the header: {fault}")
            continue
        vehicle, time = spellings.setdefault(id_key(vehicle), vehicle), int(times[row])
        paid, km = (None if np.isnan(column[row]) else float(column[row]) for column in (cost, odometer))
        fill = FillRow(time, seen[vehicle, time], float(litres[row]), paid, km, bool(flags[0]), bool(flags[1]))
        sheet.fills[vehicle].append(fill)
        seen[vehicle, time] += 1
