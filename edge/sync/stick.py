"""Syncing by USB stick: the same messages, as sealed files in a folder for each unit."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from edge.core.errors import BundleError, Run, SyncError
from edge.core.files import read_at_most
from edge.protocol.enrolment import shared_key
from edge.protocol.messages import WHEEL_PIECE_BYTES, Answer, decode, encode
from edge.protocol.signing import authentic
from edge.sync.stick_files import (
    ANSWER,
    DISTRESS,
    FILES,
    FOLDER,
    HELLO,
    PRIVATE_SUFFIX,
    TRIP_SUFFIX,
    UnitFolder,
    remove_private_files,
)

if TYPE_CHECKING:
    from edge.sync.session import Outcome, Session


class UnreadAnswerError(SyncError):
    """The stick has an answer for this unit, which is spoilt or which this version cannot read."""


def sync_with_stick(session: "Session", stick: Path) -> "Outcome":
    """Takes the trainer's answer, and writes the unsent trips. They count as unsent until an answer says otherwise."""

    def fetch(digest: str, offset: int) -> bytes:
        try:
            if unit_folder.has(digest + PRIVATE_SUFFIX):
                return unit_folder.get(digest + PRIVATE_SUFFIX)[offset:]
            return read_at_most(stick / FOLDER / FILES / digest, WHEEL_PIECE_BYTES, offset)
        except OSError as error:
            raise BundleError("one of its files is not on the stick") from error
        except SyncError as error:
            raise BundleError("one of its files on the stick is cut short or altered") from error

    unit_folder = UnitFolder(stick, session.enrolment.unit, shared_key(session.enrolment.credential))
    if unit_folder.has(ANSWER):
        try:
            answer = decode(unit_folder.get(ANSWER), Answer)
        except SyncError as error:
            session.outcome.problems.append(UnreadAnswerError(error.message, Run("trainer", "usb", "write it again")))
        else:
            session.apply_answer(answer, by_stick=True)
            session.take_release(replace(answer, release=None) if _overtaken(answer, session) else answer, fetch)
            session.take_software(answer, fetch, by_stick=True)
        (unit_folder.path / ANSWER).unlink()
        remove_private_files(unit_folder.path)
    # Before the trips, so that the unit's health gets through on a stick that others have nearly filled.
    unit_folder.put(HELLO, encode(session.hello()))
    (unit_folder.path / DISTRESS).unlink(missing_ok=True)
    for trip_id, data in session.uploads():
        try:
            unit_folder.put(trip_id + TRIP_SUFFIX, data)
        except OSError as error:
            full = f"The stick takes no more trips ({error.strerror}), so the rest stay on the unit for the next sync."
            session.outcome.problems.append(SyncError(full, Run("trainer", "usb", "empty the stick")))
            break
        session.outcome.uploaded += 1
    return session.finish()


def _overtaken(answer: Answer, session: "Session") -> bool:
    """Whether the unit has had a newer release since the stick was written, which is no fault."""
    with suppress(BundleError):
        if answer.release:
            manifest, had = authentic(answer.release, session.trust, session.enrolment.vehicle), session.hello()
            return manifest.sequence < had.highest and manifest.published < had.highest_published
    return False
