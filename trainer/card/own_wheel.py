"""Softpedal's own wheel, packed from the files that are running, so that it needs no checkout."""

import logging
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile

# It would list every file that it packs.
logging.getLogger("wheel").setLevel(logging.WARNING)

_SITE = Path(__file__).parents[2]
# Where a wheel has them, and where a checkout does.
_DATA = {"edge/factory": "models", "trainer/card/systemd": "systemd", "trainer/card/constraints.txt": "constraints.txt"}
_WHEEL = b"Wheel-Version: 1.0\nGenerator: softpedal\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


class _UndatedWheel(WheelFile):  # type: ignore[misc]
    """Dates every member 1980, even the RECORD that the library adds."""

    def writestr(self, name: str, data: bytes | str) -> None:
        super().writestr(ZipInfo(name), data, ZIP_DEFLATED)


def shipped(name: str) -> Path:
    """Where a file or folder of the wheel is, in this installation or checkout."""
    return _SITE / name if (_SITE / name).exists() else _SITE / _DATA.get(name, name)


def files_under(path: Path) -> dict[str, Path]:
    """A folder's files by relative name, without Python's caches and hidden files."""
    found = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
    return {name: file for name, file in found.items() if "__pycache__" not in name and "/." not in f"/{name}"}


def pack_own_wheel(folder: Path) -> Path:
    """Writes the wheel. The same files give the same bytes, by which the installer knows a version that it has."""
    own = distribution("softpedal")
    files = {name: shipped(name) for name in _DATA if shipped(name).is_file()}
    for top in ("edge", "trainer", *_DATA):
        files |= {f"{top}/{name}": file for name, file in files_under(shipped(top)).items()}
    path = folder / f"softpedal-{own.version}-py3-none-any.whl"
    with _UndatedWheel(path, "w") as wheel:
        for name, file in sorted(files.items()):
            wheel.writestr(name, file.read_bytes())
        for name in ("METADATA", "entry_points.txt"):
            wheel.writestr(f"{wheel.dist_info_path}/{name}", own.read_text(name) or "")
        wheel.writestr(f"{wheel.dist_info_path}/WHEEL", _WHEEL)
    return path
