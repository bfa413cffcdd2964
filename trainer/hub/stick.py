"""The trainer's side of a USB stick: trips off it, receipts and releases onto it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from edge.core.errors import SoftpedalError, SyncError
from edge.inference.bundle import parse_manifest
from edge.protocol.messages import Answer, Distress, Hello, decode, encode
from edge.protocol.software import parse_software
from edge.roads.layers import layers_among
from edge.sync.stick_files import (
    ANSWER,
    DISTRESS,
    FILES,
    FOLDER,
    HELLO,
    PRIVATE_SUFFIX,
    TRIP_SUFFIX,
    UNFINISHED_SUFFIX,
    UnitFolder,
    remove_private_files,
)
from trainer.archive import erasures
from trainer.archive.catalogue import Catalogue
from trainer.archive.receipts import was_received
from trainer.archive.units import Unit, find_unit, list_units
from trainer.hub.holdings import note_holdings
from trainer.hub.intake import receive
from trainer.hub.stick_models import StickModels
from trainer.hub.unit_reports import take_distress
from trainer.hub.unit_requests import greet
from trainer.releases.publishing import released_file

log = logging.getLogger(__name__)

# macOS leaves a hidden twin beside each file on a stick.
_TRIPS = f"[!.]*{TRIP_SUFFIX}"


class Exchanged(msgspec.Struct):
    trips: int = 0
    releases: int = 0
    software: int = 0
    """How many units have new software on the stick."""
    problems: list[SoftpedalError | str] = []


def exchange(catalogue: Catalogue, stick: Path) -> Exchanged:
    """Serves every unit on the stick. It removes all that it can before it writes, so that a full stick has room."""
    with catalogue.transaction(write=False):
        units = list_units(catalogue)
    done, folder = Exchanged(), stick / FOLDER
    (folder / FILES).mkdir(parents=True, exist_ok=True)
    models = StickModels(catalogue, stick, {unit.id for unit in units})
    served = [(unit, UnitFolder(stick, unit.id, unit.key)) for unit in units if not unit.revoked]
    answers = []
    for unit, unit_folder in served:
        hello = _take_hello(catalogue, unit, unit_folder, done)
        _take_trips(catalogue, unit, unit_folder, done)
        answers.append(greet(catalogue, unit, hello, by_stick=True))
        _take_distress(catalogue, unit, unit_folder, done)
    by_id = {unit.id: unit for unit in units}
    for unit_id in models.own_units:
        with _reporting(unit_id, done):
            _remove_leftovers(catalogue, by_id.get(unit_id), folder / unit_id)
    wheels = {unit.id: _wheels(catalogue, unit, answer) for (unit, _), answer in zip(served, answers, strict=True)}
    all_wheels = set[str]().union(*wheels.values())
    models.remove_unneeded({digest for answer in answers for digest in _digests(answer)} | all_wheels)
    for (unit, unit_folder), answer in zip(served, answers, strict=True):
        with _reporting(unit.id, done, "It has no new answer on the stick."):
            files = _model_files(catalogue, unit, answer)
            for digest in _own_layers(answer):
                unit_folder.put(digest + PRIVATE_SUFFIX, files.pop(digest))
            models.put(unit.id, files, wheels[unit.id])
            unit_folder.put(ANSWER, encode(answer))
            (unit_folder.path / HELLO).unlink(missing_ok=True)
            done.releases += bool(answer.release)
    # Last, as the receipts matter more on a stick that is nearly full.
    try:
        models.put_wheels(all_wheels)
        done.software = sum(map(bool, wheels.values()))
    except OSError as error:
        done.problems.append(f"The new software could not be put on the stick ({error.strerror}). Use a larger one.")

    unread = {path.parent.name for path in folder.glob(f"*/{_TRIPS}")} - {unit.id for unit, _ in served}
    for name in sorted(unread):
        if name in models.others_units:
            log.warning("Unit %r is another trainer's, so its trips stay on the stick.", name)
        else:
            done.problems.append(f"Unit {name!r} is revoked or another trainer's, so its trips stay on the stick.")
    return done


@contextmanager
def _reporting(unit_id: str, done: Exchanged, outcome: str = "") -> Iterator[None]:
    """Notes a fault in one unit's files, so that it holds up no other unit."""
    try:
        yield
    except SyncError as error:
        done.problems.append(SyncError(f"Unit {unit_id}: {error} {outcome}".strip(), *error.remedies))
    except OSError as error:
        done.problems.append(f"Unit {unit_id}: {error.filename or 'the stick'}: {error.strerror}. {outcome}".strip())


def _take_hello(catalogue: Catalogue, unit: Unit, unit_folder: UnitFolder, done: Exchanged) -> Hello | None:
    """Reads the unit's hello. It goes before the trips, as it tells which of them are younger than an erasure."""
    with _reporting(unit.id, done):
        if unit_folder.has(HELLO):
            hello = decode(unit_folder.get(HELLO), Hello)
            with catalogue.transaction():
                note_holdings(catalogue, unit, hello, by_stick=True)
            return hello
    return None


def _take_distress(catalogue: Catalogue, unit: Unit, unit_folder: UnitFolder, done: Exchanged) -> None:
    """It goes after the hello, which is older if both are there."""
    with _reporting(unit.id, done):
        if unit_folder.has(DISTRESS):
            try:
                take_distress(catalogue, unit, decode(unit_folder.get(DISTRESS), Distress))
            finally:
                (unit_folder.path / DISTRESS).unlink()


def _take_trips(catalogue: Catalogue, unit: Unit, unit_folder: UnitFolder, done: Exchanged) -> None:
    with _reporting(unit.id, done):
        for path in sorted(unit_folder.path.glob(_TRIPS), key=lambda path: path.stat().st_mtime_ns):
            with _reporting(unit.id, done, "The unit still has that trip, and will write it again."):
                try:
                    done.trips += receive(catalogue, unit.vehicle, unit_folder.get(path.name)) != "known"
                except SyncError:
                    # A spoilt copy of a trip that has come another way, or was erased, is never written again.
                    if not (_was_received(catalogue, unit, path.stem) or _is_erased(catalogue, unit, path.stem)):
                        raise
                path.unlink()


def _was_received(catalogue: Catalogue, unit: Unit, trip_id: str) -> bool:
    with catalogue.transaction(write=False):
        return was_received(catalogue, trip_id, catalogue.vehicle_by_key(unit.vehicle))


def _is_erased(catalogue: Catalogue, unit: Unit | None, trip_id: str) -> bool:
    """Whether the unit's trip has been erased. `unit` is None where it was forgotten with its erased vehicle."""
    with catalogue.transaction(write=False):
        if unit:
            return erasures.is_erased(catalogue, [trip_id], catalogue.vehicle_by_key(unit.vehicle).id)
        return erasures.is_erased_anywhere(catalogue, trip_id)


def _remove_leftovers(catalogue: Catalogue, unit: Unit | None, unit_folder: Path) -> None:
    """Removes half-written trips, and the erased ones that were not taken, as those of a revoked unit."""
    # They may hold erased trips, and those that a new answer needs are written again.
    remove_private_files(unit_folder)
    for path in list(unit_folder.glob(_TRIPS + UNFINISHED_SUFFIX)):
        path.unlink()
    for path in list(unit_folder.glob(_TRIPS)):
        if _is_erased(catalogue, unit, path.stem):
            path.unlink()


def _digests(answer: Answer) -> list[str]:
    """The hashes of the model files that the answer's release needs."""
    return [entry.sha256 for entry in parse_manifest(answer.release.manifest).all_files()] if answer.release else []


def _wheels(catalogue: Catalogue, unit: Unit, answer: Answer) -> list[str]:
    """The hashes of all wheels for the unit's Python. Which of them it has is not known here."""
    with catalogue.transaction(write=False):
        health = (find_unit(catalogue, unit.id) or unit).health
    if not (answer.software and health and health.software):
        return []
    return [wheel.sha256 for wheel in parse_software(answer.software.signed.body).wheels_for(health.software.python)]


def _own_layers(answer: Answer) -> set[str]:
    """The hashes of the files that show where this one vehicle goes."""
    entries = parse_manifest(answer.release.manifest).data_files if answer.release else []
    return {entry.sha256 for entry in entries if layers_among([entry.file], "own")}


def _model_files(catalogue: Catalogue, unit: Unit, answer: Answer) -> dict[str, bytes]:
    files = {}
    with catalogue.transaction(write=False):
        for digest in _digests(answer):
            if (content := released_file(catalogue, catalogue.vehicle_by_key(unit.vehicle), digest)) is None:
                raise SyncError("Its release has just been replaced, so run this again.")
            files[digest] = content
    return files
