"""The updater's steps, from an order to a confirmed or undone version. It runs as root, from the old release."""

import logging
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from edge.core.errors import SoftpedalError
from edge.core.files import lack_of_room
from edge.protocol.messages import as_text
from edge.protocol.software import (
    ROOM_PER_BYTE,
    SoftwareManifest,
    authentic_software,
    claimed_number,
    gave_up,
    under_key_in_force,
    why_not,
)
from edge.protocol.trust import Trust
from edge.software import intake
from edge.software.machine import Machine
from edge.software.probation import ADAPTER, ECU, GPS, GPSD, STORAGE, TRAINER, TRIP, Limits, Record
from edge.software.releases import CURRENT, TRUSTED, ReleaseError, hashes_in
from edge.software.report import report_of
from edge.software.state import State, save_state, state_in
from edge.software.watch import Watch

log = logging.getLogger(__name__)

SPARE_BYTES = 200_000_000
RETRY_S = 600
_BY_CARD = "a card's version was installed in its place"


class Updater:
    def __init__(self, machine: Machine, limits: Limits) -> None:
        self._machine, self._releases, self._limits = machine, machine.releases, limits
        self._watch = Watch(machine)
        self._state = self._saved = State()
        self._round_due_s = self._retry_s = 0.0
        self._old_can_use: set[str] = set()
        self._asked_car = False

    def start(self) -> None:
        """What is done at a boot before the agent starts, as no trip is under way then."""
        self._load()
        boot_before, state = self._state.boot, self._state
        if boot_before == self._machine.boot or not state.step:
            return
        state.record.note_boot()
        self._save(boot=self._machine.boot)
        if not self._machine.is_starting():
            return
        if state.step == "waiting" and self._may_switch(boot_before):
            self._begin_switch()
        elif state.step == "trying" and (why := self._failure()):
            self._begin_going_back(why)
        self._finish_step()

    def step(self) -> bool:
        """Does what is due, and says whether there is more to come."""
        self._load()
        if self._state.step in ("", "building"):
            self._take_order()
        elif self._state.step == "waiting":
            self._wait()
        elif self._state.step == "trying":
            self._judge()
        self._finish_step()
        return bool(self._state.step)

    def give_way(self) -> None:
        """Undoes any update that is not confirmed, so that a card's version finds the data as the old one left it."""
        self._load()
        if self._state.step in ("building", "waiting"):
            self._drop()
        elif self._state.step in ("switching", "trying"):
            self._begin_going_back(_BY_CARD)
        self._finish_step()

    def _take_order(self) -> None:
        if (given := intake.go_ahead(self._machine)) is None:
            self._save(step="tidying" if self._state.step else "")
            return
        order, current = given.order, self._releases.linked(CURRENT) or ""
        try:
            trust = self._trust()
            own = under_key_in_force(report_of(self._releases.folder / current, self._state), trust)
            self._state = replace(self._state, report=replace(own, key=trust.software or ""))
            manifest = authentic_software(order.signed, trust)
            if manifest.number == own.number or gave_up(own, manifest.number, order.attempt):
                self._save(step="tidying")
                return
            lowest = intake.lowest_number(self._releases.root, trust)
            if reason := why_not(manifest, own, version("softpedal"), lowest):
                raise ReleaseError(reason)
            self._report(state="waiting", target=manifest.number, attempt=order.attempt, why="it is being built")
            self._save(step="building", old=current, new=current)
            new = self._build(manifest, own.python, current)
        except (ReleaseError, SoftpedalError, OSError) as error:
            self._report(target=claimed_number(order), attempt=order.attempt)
            self._drop("refused", str(error))
            return
        self._report(why="it switches once parked")
        step = "confirming" if new == current else "waiting"
        self._save(step=step, version=manifest.version, new=new, boot=self._machine.boot, record=Record())

    def _build(self, manifest: SoftwareManifest, python: str, current: str) -> str:
        wheels, releases = manifest.wheels_for(python), self._releases
        # A card may have brought the wheels for other Pythons too.
        if {wheel.sha256 for wheel in wheels} <= set(hashes_in(releases.folder / current / "wheels").values()):
            return current
        log.info("Building version %s.", manifest.version)
        shutil.rmtree(incoming := releases.opt / "incoming", ignore_errors=True)
        releases.clear(releases.name_for(wheel.sha256 for wheel in wheels))
        needed = SPARE_BYTES + ROOM_PER_BYTE * sum(wheel.size for wheel in wheels)
        if lack := lack_of_room(releases.opt, needed):
            raise ReleaseError(lack)
        incoming.mkdir()
        for wheel in wheels:
            intake.copy_wheel(self._machine, wheel, incoming)
        new = releases.build(incoming)
        shutil.rmtree(incoming)
        self._machine.job(new, "self-test", failure="it fails its self-test")
        self._machine.job(current, "copy", failure="the data cannot be copied")
        return new

    def _wait(self) -> None:
        self._watch.look()
        given, report = intake.go_ahead(self._machine), self._state.report
        if given is None or (claimed_number(given.order), given.order.attempt) != (report.target, report.attempt):
            self._drop()
            self._finish_step()
            self._take_order()
        elif self._watch.parked_s >= self._limits.parked_s and self._may_switch():
            self._begin_switch()
        else:
            self._round()

    def _may_switch(self, boot_before: str | None = None) -> bool:
        """Whether the trainer still wants this version, and its key has not been replaced meanwhile."""
        given, machine = intake.go_ahead(self._machine), self._machine
        if given is None or not (given.stands(machine.boot, machine.uptime_s()) or given.boot == boot_before):
            return False
        try:
            if (trust := self._trust()).software == self._state.report.key:
                return authentic_software(given.order.signed, trust).number == self._state.report.target
            # Even if it has been signed again, its number and outcome would be reported under the old key.
            self._drop()
        except SoftpedalError as error:
            self._drop("refused", str(error))
        return False

    def _begin_switch(self) -> None:
        state, releases = self._state, self._releases
        self._machine.stop()
        try:
            worked = self._machine.job(state.old, "leave", state.version, failure="the data cannot be copied")
        except ReleaseError as error:
            self._drop("refused", str(error))
            self._machine.start()
            return
        given = intake.go_ahead(self._machine)
        record = Record(
            by_stick=bool(given and given.by_stick),
            lacking=[part for part in (ADAPTER, ECU, GPSD, GPS) if part in {*worked, *self._watch.last_pulse}],
            same_system=releases.system_files(state.old) == releases.system_files(state.new),
        )
        record.gps_only = ADAPTER not in record.lacking
        record.lacking += [STORAGE, TRAINER]
        self._report(state="trying", why=record.awaited())
        self._save(step="switching", record=record)

    def _judge(self) -> None:
        record, limits = self._state.record, self._limits
        before = (record.crashes, record.short_boots, record.stick_failures, self._failure())
        record.add(self._watch.look(), self._old_can_use, limits)
        if (why := self._failure()) and (record.breakdown(limits) or TRIP not in self._watch.last_pulse):
            self._begin_going_back(why)
            return
        if record.has_passed(limits):
            self._save(step="confirming")
            return
        self._report(why=f"it goes back once parked, as {why}" if why else record.awaited())
        news = before != (record.crashes, record.short_boots, record.stick_failures, why)
        # The card is spared a write at each look.
        if self._round() or news or self._state.report != self._saved.report:
            self._save()

    def _failure(self) -> str | None:
        return self._state.record.breakdown(self._limits) or self._state.record.shortfall(self._limits)

    def _round(self) -> bool:
        """Now and then the old release brings its copy of the data up to date, and tries what the new one lacks."""
        machine, state = self._machine, self._state
        if machine.uptime_s() < self._round_due_s:
            return False
        lacking = set(state.record.lacking)
        self._try_job("follow")
        self._old_can_use = self._old_can_use & {ADAPTER, ECU} | (self._try_job("try", *lacking) if lacking else set())
        # The adapter takes one program at a time, and a parked car must not be kept awake. So this is once in a boot.
        settled = state.record.unbroken_s >= self._limits.steady_s and TRIP not in self._watch.last_pulse
        if lacking & {ADAPTER, ECU} and settled and not self._asked_car:
            self._asked_car = True
            machine.stop()
            self._old_can_use |= self._try_job("try", "car")
            machine.start()
        self._round_due_s = machine.uptime_s() + self._limits.round_s
        return True

    def _try_job(self, job: str, *arguments: str, release: str | None = None) -> set[str]:
        try:
            return set(self._machine.job(release or self._state.old, job, *arguments, failure=f"{job} failed"))
        except ReleaseError as error:
            log.warning("The job %s.", error)
            return set()

    def _begin_going_back(self, why: str) -> None:
        self._report(state="went_back", why=why)
        self._save(step="going back")

    def _finish_step(self) -> None:
        state, releases, machine = self._state, self._releases, self._machine
        if state.step == "switching":
            machine.stop()
            try:
                releases.switch(state.new, trusted=state.old)
            except OSError as error:
                self._begin_going_back(f"its system files cannot be written ({error.strerror})")
                self._finish_step()
                return
            self._save(step="trying")
            machine.reload(state.old, state.new)
            self._watch = Watch(machine)
        elif state.step == "confirming":
            releases.switch(state.new, trusted=state.new)
            machine.reload_updater()
            self._report(number=state.report.target)
            self._drop()
        elif state.step == "going back":
            self._go_back()
        if self._state.step == "tidying":
            self._tidy()

    def _go_back(self) -> None:
        """The old code comes first, so that the unit coaches even if its data cannot be put back just now."""
        state, machine = self._state, self._machine
        if self._retry_s and (TRIP in (self._watch.look().pulse or ()) or machine.uptime_s() < self._retry_s):
            return
        machine.stop()
        self._releases.switch(state.old, trusted=state.old)
        try:
            machine.job(state.old, "restore", state.version, failure="the data cannot be put back")
        except ReleaseError as error:
            log.error("Going back is tried again later, as %s.", error)
            self._retry_s = machine.uptime_s() + RETRY_S
        else:
            self._retry_s = 0
        machine.reload(state.new, state.old)
        # This also makes room, which a second try may need.
        self._releases.clear()
        if not self._retry_s:
            self._save(step="tidying")

    def _drop(self, outcome: str = "", why: str = "") -> None:
        self._report(state=outcome, why=as_text(why))
        self._save(step="tidying")

    def _tidy(self) -> None:
        given, report = intake.go_ahead(self._machine), self._state.report
        done_with = given and (claimed_number(given.order), given.order.attempt) == (report.target, report.attempt)
        self._try_job("tidy", "order" if done_with else "", release=self._releases.linked(CURRENT))
        shutil.rmtree(self._releases.opt / "incoming", ignore_errors=True)
        self._releases.clear()
        self._save(step="", record=Record())

    def _trust(self) -> Trust:
        with tempfile.TemporaryDirectory() as scratch:
            return intake.trust_in_force(self._machine, Path(scratch))

    def _report(self, **changes: Any) -> None:
        self._state = replace(self._state, report=replace(self._state.report, **changes))

    def _load(self) -> None:
        """The installer may have changed the state since the last step. Otherwise the one in memory is newer."""
        if (on_disk := state_in(self._releases.opt)) != self._saved:
            self._saved, self._state = on_disk, state_in(self._releases.opt)
        state, trusted = self._state, self._releases.linked(TRUSTED) or ""
        # The installer went ahead although this had not given way. Its version stays, and takes over the data.
        if state.step not in ("", "tidying") and trusted not in (state.old, state.new):
            self._report(state="went_back", why=_BY_CARD)
            self._save(step="going back", old=trusted)

    def _save(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        if (report := self._state.report) != self._saved.report or self._state.step != self._saved.step:
            log.info("Software %d, %s: %s", report.target or report.number, self._state.step or "done", report.why)
        save_state(self._releases.opt, self._state)
        self._saved = state_in(self._releases.opt)
