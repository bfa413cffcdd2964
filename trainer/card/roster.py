"""The vehicles that cards are written for, each with its unit's settings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge.core.errors import Choose, LogError, SoftpedalError
from edge.core.files import decoded
from edge.core.names import id_key
from edge.core.settings import USUAL_GPSD, config_from, tidy_settings
from edge.logs.read import file_bytes
from edge.tabular.cells import by_word, squash
from edge.tabular.number_columns import numbers
from edge.tabular.table import WORKBOOK_STARTS, read_table
from edge.terminal.options import obd_port
from trainer.archive.catalogue import checked_id

Settings = dict[str, Any]
Cells = dict[str, str]

# Where a table has several, the first names the vehicle.
_NAMES = ("vehicle", "vehicleid", "id", "plate", "registration", "name", "vehicles")
_HEADINGS = {
    "adapter": "adapter adapteraddress bluetooth bluetoothaddress mac obd",
    "pin": "pin bluetoothpin",
    "fuel": "fuel fueltype",
    "gearbox": "gearbox",
    "mass_kg": "masskg",
    "displacement_l": "displacementl",
}
_FIELDS = by_word(_HEADINGS)


def read_roster(path: Path) -> dict[str, Cells]:
    """Each vehicle's cells, from a table with a header or a bare list of one name to a line."""
    roster: dict[str, Cells] = {}
    seen: set[str] = set()
    try:
        for name, cells in _rows(file_bytes(path)):
            if "\ufffd" in name:
                raise LogError(f"a letter of {name[:40]!r} is lost; save the file as CSV UTF-8")
            if id_key(name) in seen:
                raise LogError(f"it lists {name} twice; remove one")
            roster[name] = cells
            seen.add(id_key(name))
        if not roster:
            raise LogError("it lists no vehicle")
    except LogError as error:
        raise LogError(f"{path}: {error}.") from error
    return roster


def settings_for(name: str, cells: Cells, shared: Settings) -> Settings:
    """A unit's checked settings: the shared ones, overridden by its vehicle's cells."""
    checked_id(name)
    specs: Settings = {key: cells[key] for key in ("fuel", "gearbox") if key in cells}
    sensors = {"gps": USUAL_GPSD} | shared.get("sensors", {})
    if "pin" in cells:
        # A spreadsheet makes the number 0 of 0000.
        pin = cells["pin"].removesuffix(".0")
        sensors["bluetooth_pin"] = pin.zfill(4) if pin.isdecimal() else pin
    if adapter := cells.get("adapter"):
        sensors = {key: value for key, value in sensors.items() if key not in ("obd", "bluetooth")}
        sensors |= _adapter_settings(name, adapter)
    if "bluetooth" in sensors:
        sensors.setdefault("obd", "/dev/rfcomm0")
    if "obd" not in sensors:
        raise SoftpedalError(f"{name} has no adapter, and no `adapter` in a list.", Choose("adapter", ("ADDRESS",)))
    try:
        specs |= {key: float(numbers([cells[key]], key)[0]) for key in ("mass_kg", "displacement_l") if key in cells}
        settings = shared | {"sensors": sensors, "vehicle": shared.get("vehicle", {}) | tidy_settings(specs)}
    except (ValueError, LogError) as error:
        raise SoftpedalError(f"{name}: {error}. Correct the list.") from error
    obd_port(None, config_from(settings, name))
    return settings


def _adapter_settings(name: str, adapter: str) -> Settings:
    if (
        re.fullmatch("[0-9A-F]{12}", digits := re.sub(r"[-:.\s]", "", adapter.upper().removeprefix("BLE://")))
        and adapter.count(".") != 3
    ):
        return {"bluetooth": ":".join(re.findall("..", digits))}
    if adapter.startswith(("/dev/", "socket://")) or adapter.lower() == "off":
        return {"obd": adapter}
    raise SoftpedalError(
        f"{name}: {adapter!r} is no adapter. Give a Bluetooth address, a port like /dev/ttyUSB0, or socket://HOST:PORT."
    )


def _rows(data: bytes) -> Iterator[tuple[str, Cells]]:
    workbook = data.startswith(WORKBOOK_STARTS)
    found = read_table(data, lambda row: any(squash(cell) in _NAMES for cell in row))
    if found is None:
        if workbook or re.search("[,;\t]", decoded(data)):
            raise LogError("a workbook, or a list with several columns, needs a header with `vehicle`")
        yield from ((line.strip().strip('"'), {}) for line in decoded(data).splitlines() if line.strip())
        return
    for section in found.sections:
        headings = [squash(heading) for heading in section.header]
        named_by = next(headings.index(heading) for heading in _NAMES if heading in headings)
        for row in zip(*section.columns, strict=True):
            if filled := [(head, cell.strip()) for head, cell in zip(headings, row, strict=True) if cell.strip()]:
                cells = {_FIELDS[head]: cell for head, cell in filled if head in _FIELDS}
                # A workbook gives fleet number 7 as 7.0.
                yield re.sub(r"^(\d+)\.0$", r"\1", row[named_by]) if workbook else row[named_by].strip(), cells
