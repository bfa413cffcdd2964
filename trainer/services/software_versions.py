"""Making a version of the software, signing it, and storing it. Making and signing need no home."""

import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from packaging.version import InvalidVersion
from packaging.version import Version as VersionText

from edge.core.errors import Choose, Run, SoftpedalError
from edge.core.files import rename, sha256_of, write_whole
from edge.protocol.software import PURPOSE, SoftwareManifest, is_newer
from trainer.archive import keys, software
from trainer.archive.catalogue import Catalogue
from trainer.archive.software import Version
from trainer.archive.units import list_units
from trainer.card import version_folder
from trainer.card.wheels import gather
from trainer.hub.software_orders import is_trusted
from trainer.services.previews import GO_AHEAD, Consent, carry_out

# The newest versions keep their wheels, and so does any that a unit runs or is to take.
KEPT = 3
# More versions than a restore can have lost. One faulty unit must not use up all numbers.
MAX_LOST = 1000


class Added(NamedTuple):
    manifest: SoftwareManifest
    was_known: bool
    cleared: list[int]
    """The versions that no longer have their wheels."""


def make(
    out: Path,
    catalogue: Catalogue | None,
    *,
    wheels: Path | None = None,
    earlier: int | None = None,
    number: int | None = None,
    replaces_up_to: str | None = None,
) -> SoftwareManifest:
    """Writes a version of these wheels, of an `earlier` version's, or else of this installation."""
    version_folder.check_is_free(out)
    if replaces_up_to and _parsed(replaces_up_to) is None:
        raise SoftpedalError(f"{replaces_up_to!r} is no version. Give one like 0.2.0.")
    number = number or (next_number(catalogue) if catalogue else 1)
    with TemporaryDirectory() as scratch:
        if earlier is not None:
            files, highest = _going_back(catalogue, earlier)
            replaces_up_to = replaces_up_to or highest
        else:
            if wheels is None:
                gather(wheels := Path(scratch))
            # The folder may be a card's, or another version's.
            places = (wheels, wheels / "wheels", wheels / "softpedal-setup" / "wheels")
            found = next((found for place in places if (found := list(place.glob("[!.]*.whl")))), [])
            files = {path.name: path for path in found}
        manifest = version_folder.describe(files, number, replaces_up_to)
        if is_newer(manifest.version, manifest.replaces_up_to):
            raise SoftpedalError(f"{manifest.replaces_up_to} is below this version, {manifest.version}.")
        version_folder.write(out, manifest, files)
    return manifest


def next_number(catalogue: Catalogue) -> int:
    """Units count too, as the home may have been restored from a backup."""
    with catalogue.transaction(write=False):
        reports = [u.health.software for u in list_units(catalogue) if u.health and not u.revoked]
        newest = max((version.number for version in software.list_versions(catalogue)), default=0)
    reported = [max(report.number, report.target) for report in reports if report]
    return 1 + max([newest, *(number for number in reported if number <= newest + MAX_LOST)])


def sign(
    folder: Path, catalogue: Catalogue | None, *, key: Path | None = None, dry_run: bool = False
) -> SoftwareManifest:
    """Signs with the key in this file, or else with the home's."""
    manifest, unsigned = version_folder.read(folder)
    if key:
        signed = keys.sign_with(keys.read_key(key), PURPOSE, unsigned.body)
    elif catalogue:
        with catalogue.transaction():
            signed = keys.sign(catalogue, "software", PURPOSE, unsigned.body)
    else:
        raise SoftpedalError("This computer has no home, and so no key.", Choose("key", purpose="name the key's file"))
    if not dry_run:
        write_whole(folder / version_folder.SIGNATURE, signed.signature)
    return manifest


def add(catalogue: Catalogue, folder: Path, *, consent: Consent = GO_AHEAD) -> Added:
    """Stores a signed version, and gives it to no unit. Adding one again mends its wheels and takes a new signature."""
    manifest, signed = version_folder.read(folder)
    home = catalogue.home

    def change() -> Added:
        if not is_trusted(catalogue, signed):
            fault = "is not signed with this fleet's software key" if signed.signature else "is not signed"
            raise SoftpedalError(f"{folder} {fault}.", Run("trainer", "software sign DIR"))
        known, newest = software.find_version(catalogue, manifest.number), software.list_versions(catalogue)[-1:]
        if (known.body != signed.body) if known else (newest and newest[0].number > manifest.number):
            remedy = Choose("number", (str(newest[0].number + 1),), "make it again under a free one")
            raise SoftpedalError(f"Its number is {manifest.number}, and this home has had {newest[0].number}.", remedy)
        version = known or Version(manifest.number, signed.body, b"", int(time.time()), False, None)
        software.save_version(catalogue, version._replace(signature=signed.signature))
        versions, wanted = software.list_versions(catalogue), {manifest.number, *_in_use(catalogue)}
        kept = [one for one in versions if one.number in wanted or one in versions[-KEPT:]]
        paths = {software.wheel_path(home, wheel.sha256) for one in kept for wheel in one.manifest.wheels}
        cleared = [
            one.number
            for one in versions
            if software.has_wheels(home, one)
            and any(software.wheel_path(home, wheel.sha256) not in paths for wheel in one.manifest.wheels)
        ]
        if not consent.dry_run:
            # Under the catalogue's lock, or another `add` could clear these wheels as nobody's.
            for wheel in manifest.wheels:
                _store(folder / version_folder.WHEELS / wheel.name, software.wheel_path(home, wheel.sha256))
            catalogue.remove_after_commit(set(software.stored_wheels(home)) - paths)
        return Added(manifest, known is not None, cleared)

    return carry_out(catalogue, consent, change)


def _store(source: Path, path: Path) -> None:
    if not path.exists() or sha256_of(path) != path.stem:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with source.open("rb") as given, (unfinished := path.with_name("incoming")).open("wb") as file:
            shutil.copyfileobj(given, file)
            file.flush()
            os.fsync(file.fileno())
        rename(unfinished, path)


def _in_use(catalogue: Catalogue) -> set[int]:
    units = [unit for unit in list_units(catalogue) if not unit.revoked]
    running = {unit.health.software.number for unit in units if unit.health and unit.health.software}
    parts = software.newest_parts(catalogue, [unit.id for unit in units])
    return running | {part.number for part in parts.values()} | {software.newest_for_all(catalogue)}


def _going_back(catalogue: Catalogue | None, number: int) -> tuple[dict[str, Path], str]:
    """A stored version's wheels by name, and the highest version that this home knows of."""
    if catalogue is None:
        raise SoftpedalError("Only a trainer's home has earlier versions.", Choose("wheels", ("DIR",)))
    with catalogue.transaction(write=False):
        version = stored(catalogue, number)
        texts = [one.manifest.version for one in software.list_versions(catalogue)]
        texts += [unit.health.version for unit in list_units(catalogue) if unit.health and not unit.revoked]
    if not software.has_wheels(catalogue.home, version):
        raise SoftpedalError(f"Number {number} no longer has its wheels.", Choose("wheels", ("DIR",), "use its folder"))
    files = {wheel.name: software.wheel_path(catalogue.home, wheel.sha256) for wheel in version.manifest.wheels}
    version_folder.check(version.manifest, files)
    return files, str(max(filter(None, map(_parsed, texts))))


def stored(catalogue: Catalogue, number: int) -> Version:
    if (version := software.find_version(catalogue, number)) is None:
        raise SoftpedalError(f"No version has the number {number}.", Run("trainer", "software status", "list them"))
    return version


def _parsed(text: str) -> VersionText | None:
    try:
        return VersionText(text)
    except InvalidVersion:
        return None
