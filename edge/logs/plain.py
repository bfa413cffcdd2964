"""Plain CSV, Softpedal's own format, and other tables with a column of times."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from edge.core.calibration import StatedCalibration, key_of
from edge.core.errors import LogError
from edge.core.readings import CHANNELS, FUEL_SOURCES, Array, Columns, take
from edge.core.series import or_else
from edge.core.settings import driver_name
from edge.core.vehicle import Specs, resolve_vehicle
from edge.logs import app_columns, other_columns, time_column
from edge.logs.log import Log, limit_parts
from edge.signals.fuel import MAF, MAP, MODEL
from edge.tabular.cells import from_text_cell, squash
from edge.tabular.header import Row
from edge.tabular.number_columns import numbers
from edge.tabular.table import Section
from edge.tabular.times import Source

# Columns of `export` that describe the vehicle, and the fields of Specs that they fill.
SPEC_COLUMNS = {
    "fuel_type": "fuel",
    "gearbox": "gearbox",
    "mass_kg": "mass_kg",
    "displacement_l": "displacement_l",
    "powertrain": "powertrain",
}
_NUMERIC = {squash(name): name for name in (*CHANNELS, "speed_kmh", "fuel_lph")}
_EXPORT_MARKS = {"trip", "obdspeedkmh", "fuelmodellph", "fueltype"}
# pandas writes a column of whole numbers with gaps as decimals.
_COACHED = {"": None} | dict.fromkeys(("1", "1.0", "true"), True) | dict.fromkeys(("0", "0.0", "false"), False)

Cells = dict[str, Sequence[str]]


def is_header(row: Row) -> bool:
    if len(row) < 2 or not any(map(time_column.heading_of, row)):
        return False
    # Any other name for the time may be a label in the title, unless a reading is named beside it.
    return any(squash(cell) in ("time", *_NUMERIC) or app_columns.names_a_channel(cell) for cell in row)


def read(section: Section, title: str, source: Source) -> list[Log]:
    section = other_columns.with_units_row(section)
    cells = section.by_squashed_name()
    channels = _channels(cells)
    times, dated = time_column.read(section, source)
    if not cells.keys() >= _EXPORT_MARKS:
        columns = zip(section.header, section.columns, strict=True)
        channels |= other_columns.read_beside(
            channels, [column for column in columns if squash(column[0]) not in _NUMERIC]
        )
        return [Log(times, channels, dated=dated)]
    rows_of = defaultdict(list)
    for row, trip in enumerate(cells["trip"]):
        rows_of[trip].append(row)
    limit_parts(len(rows_of))
    logs = []
    for trip in sorted(rows_of):
        rows = np.array(rows_of[trip])
        if len(timed := rows[~np.isnan(times[rows])]):
            facts = {name: from_text_cell(column[timed[0]]) for name, column in cells.items()}
            logs.append(_with_raw_fuel(exported_trip(times[rows], take(channels, rows), facts)))
    return logs


def _with_raw_fuel(log: Log) -> Log:
    """Undoes the calibration of an export's `fuel_lph`, and drops the values that were computed, not read."""
    channels, vehicle = log.channels, resolve_vehicle(log.specs)
    if "logged_fuel_source" not in channels:
        return log
    channels["ecu_fuel_lph"] /= log.calibration.get(key_of("ecu", vehicle), 1.0)
    source = channels["logged_fuel_source"]
    for code, name in enumerate(FUEL_SOURCES):
        channels["logged_fuel_lph"][source == code] /= log.calibration.get(key_of(name, vehicle), 1.0)
    worked_out = (source == MODEL) | (channels.get("rpm", np.nan) == 0)
    for by_air, name in ((MAF, "maf_gs"), (MAF, "absolute_load_pct"), (MAP, "map_kpa")):
        worked_out |= (source == by_air) & ~np.isnan(channels.get(name, np.nan))
    channels["logged_fuel_lph"][worked_out] = source[worked_out] = np.nan
    return log


def exported_trip(times: Array, channels: Columns, facts: dict[str, str]) -> Log:
    """A trip from `export`, whose `facts` are keyed by squashed column name."""
    stated = {field: facts.get(squash(column), "") for column, field in SPEC_COLUMNS.items()}
    try:
        tidy = {field: text.lower().replace(",", ".") for field, text in stated.items() if text}
        specs = msgspec.convert(tidy, Specs, strict=False)
        pairs = (pair.rpartition("=") for pair in facts.get("calibration", "").split())
        calibration = msgspec.convert({key: factor for key, _, factor in pairs}, StatedCalibration, strict=False)
        driver = driver_name(facts["driver"]) if facts.get("driver") else None
    except ValueError as error:
        raise LogError(f"a vehicle column cannot be used: {error}") from error
    if (said := facts.get("coached", "").strip().lower()) not in _COACHED:
        raise LogError(f"coached is {said[:40]!r}, and must be 1, 0 or empty")
    vehicle_id, coached = facts.get("vehicle", ""), _COACHED[said]
    return Log(times, channels, specs, vehicle_id, calibration, trip_id=facts["trip"], driver=driver, coached=coached)


def _channels(cells: Cells) -> Columns:
    found = {name: numbers(cells[key], name, whole=name == "rpm") for key, name in _NUMERIC.items() if key in cells}
    if (speed := found.pop("speed_kmh", None)) is not None:
        found.setdefault("obd_speed_kmh", speed)
    if (fuel := found.pop("fuel_lph", None)) is not None:
        labels = cells.get("fuelsource", [""] * len(fuel))
        codes = {label: _source_code(label) for label in set(labels)}
        source = np.array([codes[label] for label in labels], dtype=float)
        measured = source == 0
        found["ecu_fuel_lph"] = or_else(np.where(measured, fuel, np.nan), found.get("ecu_fuel_lph", np.nan))
        found["logged_fuel_lph"] = np.where(measured, np.nan, fuel)
        found["logged_fuel_source"] = source + 0 * found["logged_fuel_lph"]
    return found


def _source_code(label: str) -> int:
    name = squash(label) or "ecu"
    if name not in FUEL_SOURCES:
        raise LogError(f"fuel_source is {label[:40]!r}, and must be one of {', '.join(FUEL_SOURCES)}")
    return FUEL_SOURCES.index(name)
