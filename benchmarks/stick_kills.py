"""The jobs of a sync by USB stick, for the random kills."""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.killing import Enrolled, Faults, coaches, compare, drive, finish, fork, on_trainer, on_unit, rpm_of
from edge.store.enrolment_file import enrolment_of, load_config
from edge.store.folder import sole_sync, with_store
from edge.store.installed_bundles import InstalledBundles
from edge.sync.session import Session
from edge.sync.stick import sync_with_stick
from trainer.archive.catalogue import Catalogue
from trainer.hub.stick import exchange
from trainer.releases.publishing import publish_alone
from trainer.services.configuring import Wish, configure

EARLIER, LATER = (range(20), range(100, 120)), (range(200, 220), range(300, 320))
DRIVEN = [rpm_of(second) for trip in (*EARLIER, *LATER) for second in trip]


def at_unit(folder: Path) -> None:
    data = folder / "data"
    with sole_sync(data):
        done = with_store(
            data, lambda store: sync_with_stick(Session(data, store, enrolment_of(data)), folder / "stick")
        )
    sys.exit(" ".join(map(str, done.problems)) or 0)


def at_trainer(folder: Path) -> None:
    with Catalogue(folder / "home") as catalogue:
        sys.exit(" ".join(map(str, exchange(catalogue, folder / "stick").problems)) or 0)


class StickAtTrainer(Enrolled):
    """USB stick, killing the trainer"""

    def __init__(self, folder: Path) -> None:
        """The stick has the unit's first trips, and the trainer has a release and settings to put on it."""
        super().__init__(folder)
        (folder / "stick").mkdir()
        for step in (lambda: drive(self.data, EARLIER), lambda: at_unit(folder), self.publish):
            finish(fork(step), 0)
        finish(fork(lambda: drive(self.data, LATER)), 0)

    def publish(self) -> None:
        with Catalogue(self.home) as catalogue:
            publish_alone(catalogue, catalogue.vehicle("van"))
            configure(catalogue, wish=Wish({"coach.fuel_price": 2}))

    def job(self) -> None:
        at_trainer(self.folder)

    def faults(self, copy: Path, finished: bool) -> Faults:
        """The stick goes to the unit as it was left."""
        finish(fork(lambda: at_unit(copy)), 0)
        return self.faults_of_unit(copy, finished)

    def faults_of_unit(self, copy: Path, finished: bool) -> Faults:
        data = copy / "data"
        sent = [rpm for trip in on_unit(data, only_sent=True) for rpm in trip["rpm"].tolist()]
        faults = compare(on_unit(data), DRIVEN) + compare(on_trainer(copy / "home"), sent)
        faults += Counter(mute=not coaches(data), bundle=bool((bundles := InstalledBundles(data)).failure()))
        taken = len(sent), bundles.models.manifest.sequence, load_config(None, data).coach.fuel_price
        return faults + Counter(stuck=finished and taken != (sum(map(len, EARLIER)), 1, 2))


class StickAtUnit(StickAtTrainer):
    """USB stick, killing the unit"""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        finish(fork(lambda: at_trainer(folder)), 0)

    def job(self) -> None:
        at_unit(self.folder)

    def faults(self, copy: Path, finished: bool) -> Faults:
        """The stick goes to the trainer as it was left."""
        finish(fork(lambda: at_trainer(copy)), 0)
        return self.faults_of_unit(copy, finished) + compare(on_trainer(copy / "home"), DRIVEN if finished else ())
