"""Recognising a file by its content and reading it as trips."""

import gc
import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edge.core.errors import LogError
from edge.core.files import decoded, read_at_most
from edge.core.settings import LogSettings
from edge.logs import car_scanner, envirocar, gpx, nmea, obd_fusion, plain, positions, torque
from edge.logs.drives import Sharing, drives_of
from edge.logs.log import Drive, Log, limit_parts
from edge.tabular.header import Row
from edge.tabular.table import Table, read_table
from edge.tabular.times import NAME_STAMP, Source

logger = logging.getLogger(__name__)

MAX_BYTES = 200_000_000
FORMATS = "Torque Pro, Car Scanner, OBD Fusion, FORScan, enviroCar, NMEA, GPX, and CSV or Parquet with a `time` column"
_PARQUET_START = b"PAR1"
_TABLE_FORMATS = (car_scanner, torque, obd_fusion, plain)


@contextmanager
def without_collection() -> Iterator[None]:
    """Pauses the garbage collector, which doubles the time of parsing: that makes millions of lists and no cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def file_bytes(path: Path) -> bytes:
    try:
        # A pipe has no size.
        size = path.stat().st_size if path.is_file() else 0
        if size > MAX_BYTES or len(data := read_at_most(path, size or MAX_BYTES + 1)) > MAX_BYTES:
            raise LogError(f"{path}: it is larger than {MAX_BYTES // 10**6} MB; split it.")
    except OSError as error:
        raise LogError(f"{path}: it cannot be read ({error.strerror}).") from error
    except MemoryError:
        raise LogError(f"{path}: there is not enough memory to read it; split it.") from None
    return data


def digest_of(path: Path, data: bytes) -> str:
    """What tells a file that was read before."""
    # Car Scanner keeps the date in the file's name, so equal bytes need not be the same drive.
    return hashlib.sha256(data + str(NAME_STAMP.findall(path.name)).encode()).hexdigest()


def read_drives(
    path: Path, settings: LogSettings, data: bytes | None = None, digest: str = "", sharing: Sharing | None = None
) -> list[Drive]:
    """The trips in a file. A LogError names the file and why it has none."""
    data = file_bytes(path) if data is None else data
    try:
        drives = drives_of(_logs(data, Source(path, settings)), sharing)
    except LogError as error:
        raise LogError(f"{path}: {error}.", *error.remedies) from error
    except MemoryError:
        raise LogError(f"{path}: there is not enough memory to read it; split it.") from None
    if any(positions.obd_disbelieved(drive.readings) for drive in drives):
        logger.warning("%s: GPS contradicts its OBD speed, so GPS is used. Check the speed's unit in the app.", path)
    digest = digest or digest_of(path, data)
    return [drive._replace(file_digest=f"{digest} {number}") for number, drive in enumerate(drives)]


def _text(data: bytes) -> str:
    return decoded(data).lstrip()


def _logs(data: bytes, source: Source) -> list[Log]:
    if data.startswith(_PARQUET_START):
        return _logs_of_table(_parquet_table(data), source)
    opening = _text(data[:8192])
    if not opening:
        raise LogError("it is empty")
    if opening.startswith("{"):
        return envirocar.read(_text(data), source)
    if opening.startswith("<") and "<gpx" in opening:
        return gpx.read(_text(data), source)
    found = read_table(
        data, _is_header, logged=True, unused=lambda row: car_scanner.TOTALS if car_scanner.is_header(row) else None
    )
    if found is None:
        if nmea.SENTENCE.search(text := _text(data)):
            return nmea.read(text, source)
        raise LogError(f"it is not a kind of log that Softpedal reads ({FORMATS})")
    return _logs_of_table(found, source)


def _parquet_table(data: bytes) -> Table:
    try:
        from edge.tabular.parquet import read_section
    except ImportError as error:
        raise LogError("it is Parquet, which needs PyArrow; run `pip install pyarrow`, or save it as CSV") from error
    section = read_section(data)
    if not _is_header(section.header):
        named = ", ".join(section.header)[:200]
        raise LogError(f"it needs a column `time`, and one such as `speed_kmh`; its columns are {named!r}")
    return Table("", [section])


def _logs_of_table(found: Table, source: Source) -> list[Log]:
    limit_parts(len(found.sections))
    logs = []
    for section in found.sections:
        reader = next(reader for reader in _TABLE_FORMATS if reader.is_header(section.header))
        logs += reader.read(section, found.title, source)
    loose = [log for log in logs if log.trip_id is None]
    return [log for log in logs if log.trip_id is not None] + ([_joined(loose)] if loose else [])


def _is_header(row: Row) -> bool:
    return any(reader.is_header(row) for reader in _TABLE_FORMATS)


def _joined(sections: list[Log]) -> Log:
    """One log from the sections of a file whose set of columns changes."""
    names = dict.fromkeys(name for section in sections for name in section.channels)
    channels = {
        name: np.concatenate([part.channels.get(name, np.nan * part.times) for part in sections]) for name in names
    }
    return Log(np.concatenate([part.times for part in sections]), channels, dated=sections[0].dated)
