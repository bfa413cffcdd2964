"""Recognising a file by its content and reading it as trips."""

import gc
import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edge.core.errors import LogError
from edge.core.files import decoded, read_at_most
from edge.core.settings import LogSettings
from edge.logs import car_scanner, envirocar, gpx, nmea, obd_fusion, plain, positions, torque
from edge.logs.drives import drives_of
from edge.logs.log import Drive, Log, limit_parts
from edge.tabular.header import Row
from edge.tabular.table import read_table
from edge.tabular.times import NAME_STAMP, Source

logger = logging.getLogger(__name__)

MAX_BYTES = 200_000_000
FORMATS = "Torque Pro, Car Scanner, OBD Fusion, FORScan, enviroCar, NMEA, GPX, and CSV with a `time` column"
_NOT_LOGS = ("license", "licence", "readme")
_TABLE_FORMATS = (car_scanner, torque, obd_fusion, plain)


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[LogError]]:
    """The files named, and those in the folders named. Then an error for each folder that has none."""
    files, failures = [], []
    for path in paths:
        inside = sorted(file for file in path.rglob("*") if _may_be_log(file)) if path.is_dir() else [path]
        files += inside
        failures += [] if inside else [LogError(f"{path}: the folder holds no files.")]
    return files, failures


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


def read_drives(path: Path, settings: LogSettings, data: bytes | None = None, digest: str = "") -> list[Drive]:
    """The trips in a file. A LogError names the file and why it has none."""
    data = file_bytes(path) if data is None else data
    try:
        drives = drives_of(_logs(data, Source(path, settings)))
    except LogError as error:
        raise LogError(f"{path}: {error}.", *error.remedies) from error
    except MemoryError:
        raise LogError(f"{path}: there is not enough memory to read it; split it.") from None
    if any(positions.obd_disbelieved(drive.readings) for drive in drives):
        logger.warning("%s: GPS contradicts its OBD speed, so GPS is used. Check the speed's unit in the app.", path)
    digest = digest or digest_of(path, data)
    return [drive._replace(file_digest=f"{digest} {number}") for number, drive in enumerate(drives)]


def _may_be_log(file: Path) -> bool:
    return file.is_file() and not file.name.startswith(".") and file.stem.lower() not in _NOT_LOGS


def _text(data: bytes) -> str:
    return decoded(data).lstrip()


def _logs(data: bytes, source: Source) -> list[Log]:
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
