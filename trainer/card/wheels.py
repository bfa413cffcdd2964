"""Getting the wheels that another machine needs.

pip judges a requirement's conditions by the computer that it runs on, even with --platform. So the requirements are
followed here, and pip only fetches.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from email import message_from_bytes
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from edge.core.errors import Choose, SoftpedalError
from trainer.card.own_wheel import pack_own_wheel, shipped

# The Python versions of Bookworm and Trixie.
PYTHONS = ("3.11", "3.13")
# Published as source alone. It is pure Python, so a wheel that is built here runs anywhere.
SOURCE_ONLY = {"gpsd-py3"}
# The requirements come first in a wheel's metadata.
_METADATA_BYTES = 1_000_000


class Machine(NamedTuple):
    platforms: Sequence[str]
    sys_platform: str
    platform_system: str
    platform_machine: str


def linux(processor: str) -> Machine:
    # Bookworm has glibc 2.36.
    platforms = [f"manylinux2014_{processor}", *(f"manylinux_2_{n}_{processor}" for n in range(17, 37))]
    return Machine(platforms, "linux", "Linux", processor)


PI = linux("aarch64")


def markers_of(machine: Machine, python: str) -> dict[str, str]:
    return {
        "sys_platform": machine.sys_platform,
        "platform_system": machine.platform_system,
        "platform_machine": machine.platform_machine,
        "os_name": "nt" if machine.sys_platform == "win32" else "posix",
        "python_version": python,
        "python_full_version": f"{python}.2",
    }


def gather(folder: Path, machine: Machine = PI, extras: Iterable[str] = (), pythons: Sequence[str] = PYTHONS) -> None:
    """Puts in `folder` Softpedal, all that it needs at the tested versions, and pip."""
    own = pack_own_wheel(folder)
    for python in pythons:
        markers = markers_of(machine, python)
        target = ["--only-binary=:all:", f"--python-version={python}", *(f"--platform={p}" for p in machine.platforms)]
        wanted, seen = [Requirement("pip"), *requirements(own, extras, markers)], set[Requirement]()
        while wanted:
            seen.update(wanted)
            needs = []
            for wheel in _fetch(wanted, target, folder):
                name = parse_wheel_filename(wheel.name)[0]
                asked = {extra for one in wanted if canonicalize_name(one.name) == name for extra in one.extras}
                needs += requirements(wheel, asked, markers)
            wanted = [one for one in dict.fromkeys(needs) if one not in seen]


def requirements(wheel: Path, extras: Iterable[str], markers: dict[str, str]) -> list[Requirement]:
    """A wheel's requirements that apply where these markers hold, without their conditions."""
    with zipfile.ZipFile(wheel) as archive:
        name = next(n for n in archive.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1)
        with archive.open(name) as metadata:
            lines = message_from_bytes(metadata.read(_METADATA_BYTES)).get_all("Requires-Dist", [])
    found, cases = [], [markers | {"extra": extra} for extra in ("", *extras)]
    for one in map(Requirement, map(str, lines)):
        if one.marker is None or any(map(one.marker.evaluate, cases)):
            one.marker = None
            found.append(one)
    return found


def _fetch(wanted: list[Requirement], target: list[str], folder: Path) -> list[Path]:
    # pip takes no extras beside a constraint.
    named = [(canonicalize_name(one.name) in SOURCE_ONLY, f"{one.name}{one.specifier}") for one in wanted]
    with tempfile.TemporaryDirectory() as scratch:
        _pip(["download", "--dest", scratch, *target], [name for source, name in named if not source])
        _pip(["wheel", "--wheel-dir", scratch, f"--find-links={folder}"], [name for source, name in named if source])
        return [Path(shutil.copyfile(wheel, folder / wheel.name)) for wheel in Path(scratch).glob("*.whl")]


def _pip(arguments: list[str], names: list[str]) -> None:
    if names:
        pins = shipped("trainer/card/constraints.txt")
        command = [sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps", f"--constraint={pins}", *names]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            said = " ".join(done.stderr.strip().splitlines()[-2:])
            remedy = Choose("wheels", ("DIR",), "use wheels that you have")
            raise SoftpedalError(f"pip could not get the wheels ({said}). Connect to the internet.", remedy)
