"""Random kills during logging, upload, import, update, USB sync and a change of settings"""

from collections import Counter
from hashlib import sha256
from pathlib import Path

import onnx
from msgspec.structs import replace

from benchmarks.common import print_table
from benchmarks.killing import (
    PATIENCE_S,
    START,
    Faults,
    Syncing,
    Work,
    compare,
    drive,
    finish,
    fork,
    on_trainer,
    on_unit,
    rpm_of,
    torment,
)
from benchmarks.settings_kills import Configuring
from benchmarks.stick_kills import StickAtTrainer, StickAtUnit
from edge.core.measures import iso_time
from edge.core.settings import LogSettings
from edge.inference.bundle import DEMAND
from edge.store.installed_bundles import InstalledBundles
from trainer.archive.catalogue import Catalogue
from trainer.archive.models import learnt_of, save_learnt
from trainer.exporting.parts import Exported, factory_parts
from trainer.releases.publishing import publish_alone
from trainer.services.importer import Importer

KILLS_EACH = 200
METHOD = """\
Each job is forked from a process that has done the imports, and gets SIGKILL at a random moment of its usual
duration. It is started again on what it left, and killed again, until a run finishes; the next round starts afresh. A
kill counts only if the work was still under way. Every second of driving has an engine speed of its own, and after
each kill all that was acknowledged must be stored exactly once, in databases that pass SQLite's check. At the end of
a round all of it must be there. A unit must load its newest release or the one before, and never go back. Uploads go
over TLS on loopback, in pieces of 256 bytes. A kill leaves the system's disk cache alone, so this does not test a
card that loses writes. A stick goes on to the other side as it was left. Settings must be all old or all new, and new
ones that share more positions must have limited the stored trip and have a notice for the driver. "Not coaching" is
checked after each kill of a stick's sync or of settings, by driving a copy of the unit: it must show the fuel and
store the trip.
"""


class Logging(Work):
    """Logging on the unit"""

    def job(self) -> None:
        first = 60 * self.runs
        drive(self.data, [range(first, first + 12), range(first + 30, first + 42)], self.acknowledge)

    def faults(self, copy: Path, finished: bool) -> Faults:
        stuck = finished and bool(on_unit(copy / "data", only_open=True) or not self.acknowledged())
        return compare(on_unit(copy / "data"), map(rpm_of, self.acknowledged())) + Counter(stuck=stuck)


class Importing(Work):
    """Import on the trainer"""

    # The third log joins the first two into one trip, which replaces theirs.
    LOGS = (range(200), range(300, 500), range(100, 400), range(2000, 2300), range(4000, 4300))

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        for number, seconds in enumerate(self.LOGS):
            rows = (f"{iso_time(START + second)},{40 + second % 7},{rpm_of(second)}\n" for second in seconds)
            (folder / f"{number}.csv").write_text("time,obd_speed_kmh,rpm\n" + "".join(rows))

    def job(self) -> None:
        with Catalogue(self.home) as catalogue:
            with catalogue.transaction():
                vehicle = catalogue.ensure_vehicle("van")
            for number, seconds in enumerate(self.LOGS):
                (outcome,) = Importer(catalogue, vehicle, LogSettings()).outcomes([self.folder / f"{number}.csv"])
                if isinstance(outcome, Exception):
                    raise outcome
                self.acknowledge(seconds)

    def faults(self, copy: Path, finished: bool) -> Faults:
        return compare(on_trainer(copy / "home"), map(rpm_of, self.acknowledged()))


class Uploading(Syncing):
    """Upload, killing the unit"""

    TRIPS = tuple(range(first, first + 30) for first in range(0, 400, 100))

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        finish(fork(lambda: drive(self.data, self.TRIPS)), 0)

    def faults(self, copy: Path, finished: bool) -> Faults:
        driven = [rpm_of(second) for trip in self.TRIPS for second in trip]
        sent = [rpm for trip in on_unit(copy / "data", only_sent=True) for rpm in trip["rpm"].tolist()]
        faults = compare(on_unit(copy / "data"), driven) + compare(on_trainer(copy / "home"), sent)
        return faults + Counter(stuck=finished and sent != driven)


class Receiving(Uploading):
    """Upload, killing the trainer"""

    kills_trainer = True


class Updating(Syncing):
    """Update on the unit"""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # The unit starts with two releases, so that taking the third also deletes the first.
        for sequence in (1, 2, 3):
            finish(fork(lambda sequence=sequence: self.release(sequence)), 0)
            if sequence < 3:
                self.attempt(PATIENCE_S)

    @staticmethod
    def graph(sequence: int) -> bytes:
        """The factory's, padded so that it comes in several pieces."""
        model = onnx.load_from_string(factory_parts()[DEMAND].graph)
        model.doc_string = str(sequence) * 500_000
        return model.SerializeToString()

    def release(self, sequence: int) -> None:
        graph = self.graph(sequence)
        entry = replace(factory_parts()[DEMAND].entry, size=len(graph), sha256=sha256(graph).hexdigest())
        with Catalogue(self.home) as catalogue:
            with catalogue.transaction():
                van = catalogue.vehicle("van")
                save_learnt(catalogue, van, learnt_of(catalogue, van)._replace(parts={DEMAND: Exported(entry, graph)}))
            publish_alone(catalogue, van)

    def faults(self, copy: Path, finished: bool) -> Faults:
        bundles = InstalledBundles(copy / "data")
        sequence, before = bundles.models.manifest.sequence, max(self.acknowledged(), default=2)
        self.acknowledge([sequence])
        sound = (
            sequence >= before
            and not bundles.failure()
            and bundles.models.bundle.graphs[DEMAND] == self.graph(sequence)
        )
        return Counter(bundle=not sound, stuck=finished and sequence != 3)


WORKS = (Logging, Uploading, Receiving, Importing, Updating, StickAtUnit, StickAtTrainer, Configuring)
FAULTS = {"lost": "Seconds lost", "doubled": "Seconds doubled", "bundle": "Bad bundles", "stuck": "Left undone"}
FAULTS |= {"settings": "Bad settings", "mute": "Not coaching"}


def run(drives: Path) -> None:
    tallies = {kind.__doc__: torment(kind, KILLS_EACH, seed=1) for kind in WORKS}
    tallies["All"] = sum(tallies.values(), Counter())
    rows = ((name, *(f"{tally[key]:,}" for key in ("kills", *FAULTS))) for name, tally in tallies.items())
    print_table(["Work", "Kills", *FAULTS.values()], rows)
    print(METHOD)
