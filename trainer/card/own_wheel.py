"""Softpedal's own wheel, packed from the files that are running, so that it needs no checkout."""

import base64
import hashlib
import zipfile
from importlib.metadata import distribution
from pathlib import Path

_SITE = Path(__file__).parents[2]
# Where a wheel has them, and where a checkout does.
_DATA = {"edge/factory": "models", "trainer/card/systemd": "systemd", "trainer/card/constraints.txt": "constraints.txt"}
_WHEEL = b"Wheel-Version: 1.0\nGenerator: softpedal\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def shipped(name: str) -> Path:
    return _SITE / name if (_SITE / name).exists() else _SITE / _DATA.get(name, name)


def files_under(path: Path) -> dict[str, Path]:
    """By relative name, without Python's caches and hidden files."""
    found = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
    return {name: file for name, file in found.items() if "__pycache__" not in name and "/." not in f"/{name}"}


def pack_own_wheel(folder: Path) -> Path:
    """The same files give the same bytes, by which the installer knows a version that it has."""
    own, members = distribution("softpedal"), {}
    for top in ("edge", "trainer", *_DATA):
        if shipped(top).is_file():
            members[top] = shipped(top).read_bytes()
        else:
            members |= {f"{top}/{name}": file.read_bytes() for name, file in files_under(shipped(top)).items()}
    info = f"softpedal-{own.version}.dist-info"
    members |= {f"{info}/{name}": (own.read_text(name) or "").encode() for name in ("METADATA", "entry_points.txt")}
    members[f"{info}/WHEEL"] = _WHEEL
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in sorted(members.items())]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path = folder / f"softpedal-{own.version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in sorted(members.items()):
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return path


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
