"""Taking new software: verify the order, gather the wheels, and hand them to the updater."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.core.errors import BundleError, OutOfReachError, SoftpedalError, SyncError
from edge.core.files import lack_of_room, recall, remember, rename, sha256_of
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import Answer, SoftwareOrder, SoftwareReport, as_text
from edge.protocol.software import (
    ROOM_PER_BYTE,
    SoftwareManifest,
    Wheel,
    authentic_software,
    claimed_number,
    gave_up,
    under_key_in_force,
    why_not,
)
from edge.software.report import installed
from edge.store.handover import Handover
from edge.store.outbox import LOW_BYTES
from edge.store.trust_file import trust_of
from edge.sync.update import Fetch, fetch_into

INSTALLED_WHEELS = Path(sys.prefix) / "wheels"
# Then the sync ends, and the next one sends new trips before it goes on.
TURN_S = 60
# A power cut can spoil a wheel once. Fetching a bad one for ever would wear out the card.
TRIES = 3


class _Progress(msgspec.Struct, frozen=True):
    report: SoftwareReport = SoftwareReport()
    """Only its state with the target counts."""
    held: SoftwareOrder | None = None
    """The order whose wheels were all on the unit."""
    fetched: list[str] = []
    """Those of its wheels that must still be in the hand-over folder, by their hashes."""
    spoilt: int = 0
    revision: int = 0
    """That of the last answer."""
    source: str = ""
    """The enrolment and software key under which that came. Under others, revisions begin anew."""


class SoftwareUpdate:
    def __init__(self, data: Path, enrolment: Enrolment, clock: Callable[[], float] = time.monotonic) -> None:
        self._data, self._enrolment, self._clock, self._handover = data, enrolment, clock, Handover(data)
        self._note = data / "software-order.json"
        self._progress = recall(self._note, _Progress) or _Progress()

    def report(self) -> SoftwareReport | None:
        """The updater's report, with how far an order is that it has not begun on."""
        own, order = self._own(), self._progress.report
        if own is None or not order.state or own.state == "trying" or _is_past(own, order.target, order.attempt):
            return own
        if own.state == order.state and (own.target, own.attempt) == (order.target, order.attempt):
            return own
        # An updater that trusts other keys than the sync refuses under those.
        if (told := installed()) and told.state == "refused" and gave_up(told, order.target, order.attempt):
            order = told
        return replace(order, build=own.build, number=own.number, key=own.key, python=own.python, machine=own.machine)

    def hear(self, answer: Answer, by_stick: bool = False) -> None:
        """Renews or withdraws the go-ahead. Call it for every answer, before anything that takes time."""
        if self._is_outdated(answer, by_stick):
            return
        order, progress = answer.software, self._progress
        with suppress(OSError):
            # An order that the updater has given up would wake it at every sync.
            if order and self._holds(order) and self._is_open():
                self._handover.give(order, by_stick)
            else:
                self._handover.withdraw()
        if order is None:
            # The wheels stay, in case the rollout is resumed.
            progress = replace(progress, report=replace(progress.report, state=""), held=None)
            if self._handover.files.exists() and not self._is_worth_keeping():
                shutil.rmtree(self._handover.files, ignore_errors=True)
        self._save(replace(progress, revision=answer.software_revision, source=self._source()))

    def take(self, answer: Answer, fetch: Fetch, by_stick: bool = False) -> SyncError | None:
        """Fetches for one turn, and gives any refusal. Once all is here, the next answer can give the go-ahead."""
        order, own = answer.software, self._own()
        if order is None or own is None or own.state == "trying" or self._is_outdated(answer, by_stick):
            return None
        trust = trust_of(self._data, self._enrolment)
        try:
            manifest = authentic_software(order.signed, trust)
        except SoftpedalError as error:
            # The number only says which version the report is about.
            self._begin(SoftwareReport(target=max(claimed_number(order), own.number + 1), attempt=order.attempt))
            return self._refusal(str(error))
        if _is_past(own, manifest.number, order.attempt):
            return None
        self._begin(SoftwareReport(target=manifest.number, attempt=order.attempt))
        lowest = self._enrolment.lowest_software if self._enrolment.software_key == trust.software else 0
        if reason := why_not(manifest, own, version("softpedal"), lowest):
            return self._refusal(reason)
        if self._holds(order):
            return None
        try:
            if not self._gather(manifest, own.python, fetch, float("inf") if by_stick else self._clock() + TURN_S):
                return None
        except OSError as error:
            return self._refusal(f"its wheels cannot be stored ({error.strerror})")
        except OutOfReachError:
            raise
        except (SyncError, BundleError) as error:
            return self._refusal(str(error))
        self._state("waiting", held=order)
        if by_stick:
            self.hear(answer, by_stick)
        return None

    def _gather(self, manifest: SoftwareManifest, python: str, fetch: Fetch, until: float) -> bool:
        """Whether all wheels are here. The updater takes those that the software in use has from there."""
        wheels, folder = manifest.wheels_for(python), self._handover.files
        new = [wheel for wheel in wheels if not _is_installed(wheel)]
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in list(folder.iterdir()):
            if path.stem not in {wheel.sha256 for wheel in new}:
                path.unlink()
        if self._progress.spoilt >= TRIES:
            raise SyncError(f"its wheels arrived spoilt {TRIES} times")
        self._save(replace(self._progress, held=None, fetched=[wheel.sha256 for wheel in new]))
        size = sum(wheel.size for wheel in new)
        needed = LOW_BYTES + ROOM_PER_BYTE * sum(wheel.size for wheel in wheels) + size - self._bytes_here()
        if lack := lack_of_room(folder, needed):
            raise SyncError(lack)
        try:
            return all(self._handover.file(wheel).exists() or self._obtain(wheel, fetch, until) for wheel in new)
        finally:
            self._state("fetching", fetched_pct=float(min(100 * self._bytes_here() // max(size, 1), 100)))

    def _obtain(self, wheel: Wheel, fetch: Fetch, until: float) -> bool:
        """A wheel has its hash for a name only once it has been checked and is on the disk."""
        unfinished = self._handover.file(wheel).with_suffix(".part")
        fetch_into(unfinished, wheel.sha256, wheel.size, fetch, lambda: self._clock() < until)
        if unfinished.stat().st_size < wheel.size and self._clock() >= until:
            return False
        if sha256_of(unfinished) != wheel.sha256:
            unfinished.unlink()
            self._save(replace(self._progress, spoilt=self._progress.spoilt + 1))
            raise SyncError(f"{wheel.name} does not match its hash")
        with unfinished.open("ab") as file:
            os.fsync(file.fileno())
        rename(unfinished, self._handover.file(wheel))
        return True

    def _own(self) -> SoftwareReport | None:
        own = installed()
        return own and under_key_in_force(own, trust_of(self._data, self._enrolment))

    def _holds(self, order: SoftwareOrder) -> bool:
        progress = self._progress
        return order == progress.held and all((self._handover.files / name).exists() for name in progress.fetched)

    def _bytes_here(self) -> int:
        return sum(path.stat().st_size for path in self._handover.files.iterdir())

    def _is_open(self) -> bool:
        """Whether the last order has yet to be confirmed or given up."""
        own, order = self._own(), self._progress.report
        return own is not None and not _is_past(own, order.target, order.attempt)

    def _is_worth_keeping(self) -> bool:
        return self._is_open() and shutil.disk_usage(self._data).free > 2 * LOW_BYTES

    def _is_outdated(self, answer: Answer, by_stick: bool) -> bool:
        """A stick may have been written before a stop that the unit has since heard of."""
        progress = self._progress
        return by_stick and answer.software_revision < progress.revision and progress.source == self._source()

    def _source(self) -> str:
        return f"{self._enrolment.unit} {trust_of(self._data, self._enrolment).software}"

    def _begin(self, order: SoftwareReport) -> None:
        if (order.target, order.attempt) != (self._progress.report.target, self._progress.report.attempt):
            # A wheel that has rotted on the card would fail each retry.
            with suppress(OSError):
                for path in list(self._handover.files.iterdir()):
                    if not path.suffix and sha256_of(path) != path.name:
                        path.unlink()
            self._save(replace(self._progress, report=order, held=None, spoilt=0))

    def _refusal(self, why: str) -> SyncError:
        self._handover.withdraw()
        self._state("refused", why=as_text(why))
        return SyncError(f"New software was refused: {why.rstrip('.')}.")

    def _state(self, state: str, fetched_pct: float = 0.0, why: str = "", held: SoftwareOrder | None = None) -> None:
        report = replace(self._progress.report, state=state, fetched_pct=fetched_pct, why=why)
        self._save(replace(self._progress, report=report, held=held))

    def _save(self, progress: _Progress) -> None:
        if progress != self._progress:
            remember(self._note, progress)
        self._progress = progress


def _is_installed(wheel: Wheel) -> bool:
    path = INSTALLED_WHEELS / wheel.name
    with suppress(OSError):
        return path.stat().st_size == wheel.size and sha256_of(path) == wheel.sha256
    return False


def _is_past(own: SoftwareReport, number: int, attempt: int) -> bool:
    """Whether the unit runs this or a later version, or gave it up and has not been asked to try again."""
    return own.number >= number or gave_up(own, number, attempt)
