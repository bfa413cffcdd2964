"""The files on a USB stick, as unit and trainer both read and write them."""

from contextlib import suppress
from pathlib import Path

from edge.core.files import read_at_most, write_whole
from edge.protocol.messages import seal, unseal
from edge.protocol.packing import MAX_UPLOAD_BYTES

FOLDER, FILES = "softpedal", "files"
HELLO, ANSWER, TRIP_SUFFIX = "hello", "answer", ".trip"
DISTRESS = "distress"
# After the hash of a file of a release that is for one unit alone.
PRIVATE_SUFFIX = ".private"
UNFINISHED_SUFFIX = ".part"


def write_to_stick(path: Path, data: bytes) -> None:
    """Writes a file whole. One that does not fit is removed, or it would take the last room from other units."""
    try:
        write_whole(path, data)
    except OSError as error:
        with suppress(OSError):
            path.with_name(path.name + UNFINISHED_SUFFIX).unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error


class UnitFolder:
    """One unit's folder on a stick, whose files are sealed with its key."""

    def __init__(self, stick: Path, unit: str, key: bytes) -> None:
        self.path, self._key = stick / FOLDER / unit, key

    def put(self, name: str, data: bytes) -> None:
        write_to_stick(self.path / name, seal(data, self._key, name))

    def get(self, name: str) -> bytes:
        return unseal(read_at_most(self.path / name, MAX_UPLOAD_BYTES + 100), self._key, name)

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()


def remove_private_files(unit_folder: Path) -> None:
    for path in list(unit_folder.glob(f"*{PRIVATE_SUFFIX}*")):
        path.unlink()
