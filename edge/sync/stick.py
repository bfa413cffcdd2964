"""Syncing by USB stick: the same messages, as sealed files in a folder for each unit."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from edge.enrolment import shared_key
from edge.errors import BundleError, SyncError
from edge.files import read_at_most, write_whole
from edge.inference.bundle import MAX_MODEL_BYTES
from edge.sync.messages import Answer, decode, encode, seal, unseal
from edge.sync.packing import MAX_UPLOAD_BYTES
from edge.sync.signing import authentic

if TYPE_CHECKING:
    from edge.sync.session import Outcome, Session

FOLDER, FILES = "softpedal", "files"
HELLO, ANSWER, TRIP_SUFFIX = "hello", "answer", ".trip"
UNFINISHED_SUFFIX = ".part"


def write_to_stick(path: Path, data: bytes) -> None:
    """A file that does not fit is removed, or it would take the last room from every other unit."""
    try:
        write_whole(path, data)
    except OSError as error:
        with suppress(OSError):
            path.with_name(path.name + UNFINISHED_SUFFIX).unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error


class Pouch:
    """One unit's folder."""

    def __init__(self, stick: Path, unit: str, key: bytes) -> None:
        self.folder, self._key = stick / FOLDER / unit, key

    def put(self, name: str, data: bytes) -> None:
        write_to_stick(self.folder / name, seal(data, self._key, name))

    def get(self, name: str) -> bytes:
        return unseal(read_at_most(self.folder / name, MAX_UPLOAD_BYTES + 100), self._key, name)

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()


def sync_with_stick(session: "Session", stick: Path) -> "Outcome":
    """A trip on the stick counts as unsent until the trainer's answer comes back."""

    def fetch(digest: str, offset: int) -> bytes:
        try:
            return read_at_most(stick / FOLDER / FILES / digest, MAX_MODEL_BYTES)[offset:]
        except OSError as error:
            raise BundleError("one of its files is not on the stick") from error

    pouch = Pouch(stick, session.enrolment.unit, shared_key(session.enrolment.credential))
    if pouch.has(ANSWER):
        try:
            answer = decode(pouch.get(ANSWER), Answer)
        except SyncError as error:
            session.outcome.problems.append(f"{error} Write it again with `softpedal-trainer usb`.")
        else:
            session.heed(answer)
            session.take_release(replace(answer, release=None) if _overtaken(answer, session) else answer, fetch)
        (pouch.folder / ANSWER).unlink()
    # Before the trips, so that the unit's health gets through on a stick that others have nearly filled.
    pouch.put(HELLO, encode(session.hello()))
    for trip_id, data in session.uploads():
        try:
            pouch.put(trip_id + TRIP_SUFFIX, data)
        except OSError as error:
            session.outcome.problems.append(
                f"The stick takes no more trips ({error.strerror}), so the rest stay on the unit."
                " Empty it with `softpedal-trainer usb`, and sync again."
            )
            break
        session.outcome.uploaded += 1
    return session.finish()


def _overtaken(answer: Answer, session: "Session") -> bool:
    """The unit has had a newer release since the stick was written, which is nobody's fault."""
    with suppress(BundleError):
        if answer.release:
            manifest, had = authentic(answer.release, session.enrolment), session.hello()
            return manifest.sequence < had.highest and manifest.published < had.highest_published
    return False
