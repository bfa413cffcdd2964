"""The trainer's side of a USB stick: trips off it, receipts and releases onto it."""

from pathlib import Path

import msgspec

from edge.errors import SyncError
from edge.files import write_whole
from edge.inference.bundle import parse_manifest
from edge.sync.messages import Hello, decode, encode
from edge.sync.stick import ANSWER, FILES, FOLDER, HELLO, TRIP_SUFFIX, Pouch
from trainer.archive.catalogue import Catalogue
from trainer.hub.desk import greet
from trainer.hub.intake import receive
from trainer.hub.publishing import released_file
from trainer.hub.units import Unit, list_units


class Exchanged(msgspec.Struct):
    trips: int = 0
    releases: int = 0
    problems: list[str] = []


def exchange(catalogue: Catalogue, stick: Path) -> Exchanged:
    with catalogue.transaction(write=False):
        units = list_units(catalogue, "NOT revoked")
    done, folder = Exchanged(), stick / FOLDER
    (folder / FILES).mkdir(parents=True, exist_ok=True)
    needed = {digest for unit in units for digest in _serve(catalogue, unit, stick, done)}
    for path in (folder / FILES).iterdir():
        if path.name not in needed and path.is_file():
            path.unlink()
    strangers = {path.parent.name for path in folder.glob(f"*/*{TRIP_SUFFIX}")} - {unit.id for unit in units}
    done.problems += [
        f"Unit {name!r} is revoked or another trainer's, so its trips stay on the stick." for name in strangers
    ]
    return done


def _serve(catalogue: Catalogue, unit: Unit, stick: Path, done: Exchanged) -> list[str]:
    """Gives the hashes of the files that the unit's release needs."""
    pouch, hello = Pouch(stick, unit.id, unit.key), None
    # macOS leaves a hidden twin beside each file on a stick.
    for path in sorted(pouch.folder.glob(f"[!.]*{TRIP_SUFFIX}"), key=lambda path: path.stat().st_mtime_ns):
        try:
            done.trips += receive(catalogue, unit.vehicle, pouch.get(path.name)) != "known"
            path.unlink()
        except SyncError as error:
            done.problems.append(f"Unit {unit.id}: {error} The unit still has that trip, and will write it again.")
    if pouch.has(HELLO):
        try:
            hello = decode(pouch.get(HELLO), Hello)
        except SyncError as error:
            done.problems.append(f"Unit {unit.id}: {error}")
    answer = greet(catalogue, unit, hello, by_stick=True)
    digests = (
        [entry.sha256 for entry in parse_manifest(answer.release.manifest).models.values()] if answer.release else []
    )
    with catalogue.transaction(write=False):
        vehicle = catalogue.vehicle_by_key(unit.vehicle)
        for digest in digests:
            content, path = released_file(catalogue, vehicle, digest) or b"", stick / FOLDER / FILES / digest
            if not path.exists() or path.read_bytes() != content:
                write_whole(path, content)
    pouch.put(ANSWER, encode(answer))
    (pouch.folder / HELLO).unlink(missing_ok=True)
    done.releases += bool(digests)
    return digests
