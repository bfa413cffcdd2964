"""Random kills during software updates"""

import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from benchmarks.common import print_table
from benchmarks.killing import (
    PATIENCE_S,
    Faults,
    Syncing,
    coaches,
    compare,
    drive,
    finish,
    fork,
    on_unit,
    rpm_of,
    torment,
)
from benchmarks.made_up_unit import EVERYTHING, KIT, MadeUpUnit, as_next_version, write_wheels
from benchmarks.software import publish
from edge.software import intake, report
from edge.software.releases import CURRENT
from edge.software.state import state_in
from edge.store import handover
from edge.store.enrolment_file import enrolment_of
from edge.sync import software

KILLS_EACH = 40
METHOD = """\
As for the other random kills. Each job is one boot of a unit: it fetches a version over TLS on loopback, builds it,
switches, drives on probation, and confirms or goes back. The version that goes back renames a table and two columns of
the database. The updater, the sync and the stores are the real ones; systemd, pip, the self-test and the clock are
stand-ins. After each kill a copy of the unit is started: the release in use must have its own service files, hold every
acknowledged second once, show the fuel of a new trip and store it. A version that is on probation and is to fail is
first made to go back. A good version goes back by design if the power is cut in eight starts in a row before it runs.
"""
AGENT = "etc/systemd/system/softpedal-agent.service"


class Confirming(Syncing):
    """Software that is confirmed"""

    fails = False

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        unit = MadeUpUnit(folder / "root", self.data)
        unit.install(write_wheels(folder / "old"))
        intake.pin(folder / "root", enrolment_of(self.data))
        new = write_wheels(folder / "new", kit={Path(AGENT).name: KIT[Path(AGENT).name] + "\n# new"})
        finish(fork(lambda: publish(self.home, new, folder / "version")), 0)
        finish(fork(lambda: drive(self.data, [range(10)], self.acknowledge)), 0)

    def sync(self, unit: MadeUpUnit) -> None:
        report.RELEASE = (unit.releases.opt / CURRENT).resolve()
        software.INSTALLED_WHEELS = report.RELEASE / "wheels"
        # The go-ahead is dated by the unit's made-up clock.
        handover.boot_id, handover.time = lambda: unit.boot, SimpleNamespace(monotonic=unit.uptime_s)
        try:
            super().job()
        except SystemExit as end:
            if end.code:
                raise

    def job(self) -> None:
        """One boot. Its trip is driven on probation, and by the failing version it is stored in the next format."""
        unit = MadeUpUnit(self.folder / "root", self.data)
        unit.power_up()
        trip = [range(60 * self.runs, 60 * self.runs + 8)]
        for _ in range(PATIENCE_S):
            state = state_in(unit.releases.opt)
            if _is_over(unit):
                return
            if state.step == "trying" and self.fails:
                with as_next_version(self.data):
                    drive(self.data, trip, self.acknowledge)
                unit.restarts += 3
            elif state.step == "trying" and trip:
                drive(self.data, [trip.pop()], self.acknowledge)
                self.sync(unit)
            elif state.step in ("", "building", "waiting"):
                self.sync(unit)
            unit.run(160)
        sys.exit("The update does not end.")

    def faults(self, copy: Path, finished: bool) -> Faults:
        def start() -> None:
            unit = MadeUpUnit(copy / "root", copy / "data")
            unit.power_up()
            if self.fails and state_in(unit.releases.opt).step == "trying":
                unit.restarts += 3
                unit.run(0)
            own = unit.releases.system_files(unit.releases.linked(CURRENT))[AGENT].content
            sys.exit(not (unit.running and unit.can() == EVERYTHING and (copy / "root" / AGENT).read_bytes() == own))

        (process := fork(start)).join(PATIENCE_S)
        ended = state_in(copy / "root/opt/softpedal").report
        wary = finished and not self.fails and "start after start" in ended.why
        stuck = finished and not wary and (ended.state, ended.number) != (("went_back", 0) if self.fails else ("", 1))
        faults = compare(on_unit(copy / "data"), map(rpm_of, self.acknowledged()))
        return faults + Counter(stuck=stuck, wary=wary, mute=process.exitcode != 0 or not coaches(copy / "data"))


class Undoing(Confirming):
    """Software that migrates and goes back"""

    fails = True


def _is_over(unit: MadeUpUnit) -> bool:
    state = state_in(unit.releases.opt)
    return not state.step and bool(state.report.target)


def run(drives: Path) -> None:
    tallies = {kind.__doc__: torment(kind, KILLS_EACH, seed=1) for kind in (Confirming, Undoing)}
    keys = ("kills", "lost", "doubled", "stuck", "mute", "wary")
    rows = ((name, *(str(tally[key]) for key in keys)) for name, tally in tallies.items())
    print_table(
        ["Work", "Kills", "Seconds lost", "Seconds doubled", "Left undone", "Not coaching", "Good, went back"], rows
    )
    print(METHOD)
