"""Recognising a file by its content and reading it as trips."""

import json
from pathlib import Path

import numpy as np

from edge.config import LogSettings
from edge.errors import LogError
from edge.logs import car_scanner, envirocar, gpx, nmea, obd_fusion, plain, table, torque
from edge.logs.drives import drives_of
from edge.logs.log import Drive, Log, Source

MAX_BYTES = 200_000_000
FORMATS = "Torque Pro, Car Scanner, OBD Fusion, enviroCar, NMEA, GPX, and CSV with a `time` column"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABLE_FORMATS = (car_scanner, torque, obd_fusion, plain)


def read_drives(path: Path, settings: LogSettings) -> list[Drive]:
    """The trips in a file. A LogError names the file and why it has none."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise LogError(f"it is larger than {MAX_BYTES // 10**6} MB; split it")
        return drives_of(_logs(data, Source(path, settings)))
    except OSError as error:
        raise LogError(f"{path}: it cannot be read ({error.strerror}).") from error
    except LogError as error:
        raise LogError(f"{path}: {error}.") from error


def _logs(data: bytes, source: Source) -> list[Log]:
    if data.startswith(_WORKBOOK_STARTS):
        found = table.from_workbook(data, _is_header)
    else:
        text = data.decode(json.detect_encoding(data), "replace").lstrip()
        if not text:
            raise LogError("it is empty")
        if text.startswith("{"):
            return envirocar.read(text, source)
        if text.startswith("<") and "<gpx" in text[:4096]:
            return gpx.read(text, source)
        found = table.from_text(
            text, _is_header, lambda row: car_scanner.TOTALS if car_scanner.is_header(row) else None
        )
        if found is None and nmea.SENTENCE.search(text):
            return nmea.read(text, source)
    if found is None:
        raise LogError(f"it is not a kind of log that Softpedal reads ({FORMATS})")
    logs = []
    for section in found.sections:
        reader = next(reader for reader in _TABLE_FORMATS if reader.is_header(section.header))
        logs += reader.read(section, found.title, source)
    loose = [log for log in logs if log.trip_id is None]
    return [log for log in logs if log.trip_id is not None] + ([_joined(loose)] if loose else [])


def _is_header(row: table.Row) -> bool:
    return any(reader.is_header(row) for reader in _TABLE_FORMATS)


def _joined(sections: list[Log]) -> Log:
    """One log from the sections of a file whose set of columns changes."""
    names = dict.fromkeys(name for section in sections for name in section.channels)
    channels = {
        name: np.concatenate([part.channels.get(name, np.nan * part.times) for part in sections]) for name in names
    }
    return Log(np.concatenate([part.times for part in sections]), channels, dated=sections[0].dated)
