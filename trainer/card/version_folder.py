"""A version of the software as a folder: its wheels, their manifest, and later its signature."""

import shutil
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import canonicalize_name, parse_wheel_filename

from edge.core.errors import Choose, Run, SoftpedalError, SyncError
from edge.core.files import read_at_most, sha256_of, write_whole
from edge.protocol.messages import Signed
from edge.protocol.software import (
    MAX_MANIFEST_BYTES,
    MAX_VERSION_BYTES,
    MAX_WHEEL_BYTES,
    SoftwareManifest,
    parse_software,
)
from trainer.card.wheels import PYTHONS, Machine, linux, markers_of, requirements

MANIFEST, SIGNATURE, WHEELS = "manifest.json", "signature", "wheels"
_UPDATER = "edge/software/__init__.py"


def describe(files: dict[str, Path], number: int, replaces_up_to: str | None) -> SoftwareManifest:
    """The manifest of those of the wheels, by name, that a unit needs. It covers each Python that has a full set."""
    own = [name for name in files if name.startswith("softpedal-")]
    if len(own) != 1:
        remedy = Run("trainer", "card DIR --software-only", "write such a folder")
        raise SoftpedalError("The folder must hold one wheel of softpedal, and all that it needs.", remedy)
    for name, path in files.items():
        _check_is_whole(name, path)
    try:
        with zipfile.ZipFile(files[own[0]]) as archive:
            if _UPDATER not in archive.namelist():
                raise SoftpedalError(f"{own[0]} has no updater, so each unit would need its card to get past it.")
        machine, sets, lacks = _machine_of(files), {}, []
        for python in PYTHONS:
            sets[python], lacking = _needed(files, machine, python)
            if lacking:
                del sets[python]
                lacks.append(f"{lacking} for Python {python}")
        version = str(parse_wheel_filename(own[0])[1])
    except (ValueError, StopIteration) as error:
        raise SoftpedalError(f"One of the wheels cannot be read ({error}). Get them again.") from error
    if not sets:
        raise SoftpedalError(f"The folder lacks {' and '.join(lacks)}.")
    wheels = []
    for name in sorted(set().union(*sets.values())):
        size = files[name].stat().st_size
        pythons = [python for python, names in sets.items() if name in names]
        wheels.append({"name": name, "size": size, "sha256": sha256_of(files[name]), "pythons": pythons})
    facts = {"format": 1, "number": number, "version": version, "replaces_up_to": replaces_up_to or version}
    try:
        return msgspec.convert(facts | {"machine": machine.platform_machine, "wheels": wheels}, SoftwareManifest)
    except msgspec.ValidationError as error:
        raise SoftpedalError(f"Units cannot take these wheels: {error}.") from error


def _check_is_whole(name: str, path: Path) -> None:
    """A damaged wheel would be signed as it is, and fail only on the units."""
    if path.stat().st_size > MAX_WHEEL_BYTES:
        raise SoftpedalError(f"{name} is larger than {MAX_WHEEL_BYTES / 1e6:g} MB.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MAX_VERSION_BYTES:
                raise SoftpedalError(f"{name} unpacks to over {MAX_VERSION_BYTES / 1e6:g} MB.")
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise zipfile.BadZipFile("it is not compressed as a wheel is")
            if spoilt := archive.testzip():
                raise zipfile.BadZipFile(f"{spoilt} is spoilt")
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise SoftpedalError(f"{name} cannot be read ({error}). Get it again.") from error


def check_is_free(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise SoftpedalError(f"{folder} is not empty. Name a new folder.")


def write(folder: Path, manifest: SoftwareManifest, files: dict[str, Path]) -> None:
    (folder / WHEELS).mkdir(parents=True)
    for wheel in manifest.wheels:
        shutil.copyfile(files[wheel.name], folder / WHEELS / wheel.name)
    write_whole(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")


def read(folder: Path) -> tuple[SoftwareManifest, Signed]:
    """Checks each wheel against the manifest. The signature is empty if there is none yet, and is not verified."""
    if not (folder / MANIFEST).is_file():
        raise SoftpedalError(f"{folder} holds no version.", Run("trainer", "software make DIR", "make one"))
    try:
        manifest = parse_software(body := read_at_most(folder / MANIFEST, MAX_MANIFEST_BYTES + 1))
    except SyncError as error:
        raise SoftpedalError(f"{folder} holds no version that Softpedal can use: {error}.") from error
    check(manifest, {wheel.name: folder / WHEELS / wheel.name for wheel in manifest.wheels})
    return manifest, Signed(body, read_at_most(folder / SIGNATURE, 64) if (folder / SIGNATURE).exists() else b"")


def check(manifest: SoftwareManifest, files: dict[str, Path]) -> None:
    for wheel in manifest.wheels:
        path = files[wheel.name]
        if not path.is_file() or path.stat().st_size != wheel.size or sha256_of(path) != wheel.sha256:
            raise SoftpedalError(f"{path} is missing or has changed since the version was made.")


def _machine_of(names: Iterable[str]) -> Machine:
    platforms = {tag.platform for name in names for tag in parse_wheel_filename(name)[3]}
    found = [kind for kind in ("aarch64", "x86_64") if any("linux" in one and kind in one for one in platforms)]
    if len(found) > 1:
        raise SoftpedalError("The wheels are for more than one processor.", Choose("wheels", (), "name another folder"))
    return linux(found[0] if found else "aarch64")


def _needed(files: dict[str, Path], machine: Machine, python: str) -> tuple[set[str], str | None]:
    """The wheels that Softpedal and pip come to on this Python, and the first requirement that has none."""
    numbers = tuple(map(int, python.split(".")))
    # Wheels for still older systems run too.
    older = ("manylinux1", "manylinux2010", "manylinux_2_5", "manylinux_2_12", "linux")
    platforms = [*machine.platforms, *(f"{one}_{machine.platform_machine}" for one in older)]
    interpreter = f"cp{numbers[0]}{numbers[1]}"
    tags = {*cpython_tags(numbers, [interpreter], platforms), *compatible_tags(numbers, interpreter, platforms)}
    usable = {name: parts for name in files if tags & (parts := parse_wheel_filename(name))[3]}
    wanted, needed = [Requirement("softpedal"), Requirement("pip")], set[str]()
    for one in wanted:
        fitting = [
            name
            for name, (project, version, *_) in usable.items()
            if project == canonicalize_name(one.name) and one.specifier.contains(version, prereleases=True)
        ]
        if not fitting:
            return needed, str(one)
        needed.update(fitting)
        for name in fitting:
            found = requirements(files[name], one.extras, markers_of(machine, python))
            wanted += [other for other in found if other not in wanted]
    return needed, None
