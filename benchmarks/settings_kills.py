"""Taking new settings, as a job for the random kills."""

from collections import Counter
from pathlib import Path

from benchmarks.killing import PATIENCE_S, Faults, Syncing, coaches, drive, finish, fork
from edge.store import notices
from edge.store.enrolment_file import load_config
from edge.store.store import FILE_NAME, Store
from trainer.archive.catalogue import Catalogue
from trainer.services.configuring import Wish, configure

NAMES = ("coach.fuel_price", "vehicle.mass_kg", "privacy.positions", "sensors.profile")
OLD, NEW = (1, 1200, "none", "old"), (2, 2400, "full", "new")
PROFILE = """{"commands": [{"hdr": "797", "cmd": {"22": "1201"},
    "signals": [{"id": "%s", "suggestedMetric": "speed", "fmt": {"len": 8, "unit": "kilometersPerHour"}}]}]}"""


class Configuring(Syncing):
    """Settings on the unit"""

    def __init__(self, folder: Path) -> None:
        """The new settings replace a profile, and share more positions than a stored trip was recorded under."""
        super().__init__(folder)
        finish(fork(lambda: drive(self.data, [range(20)])), 0)
        self.give(OLD)
        self.attempt(PATIENCE_S)
        self.give(NEW)

    def give(self, values: tuple) -> None:
        with Catalogue(self.home) as catalogue:
            wish = Wish(dict(zip(NAMES, values, strict=True)), profile=PROFILE % values[-1])
            configure(catalogue, wish=wish, vehicle_id="van")

    def faults(self, copy: Path, finished: bool) -> Faults:
        config = load_config(None, data := copy / "data")
        profile = Path(config.sensors.profile or "")
        signal = next(
            (name for name in ("old", "new") if profile.is_file() and profile.read_text() == PROFILE % name), None
        )
        found = config.coach.fuel_price, config.vehicle.mass_kg, config.privacy.positions, signal
        allowed = (NEW,) if self.acknowledged() else (OLD, NEW)
        with Store(data / FILE_NAME) as store:
            limits = {store.custody(trip.id).positions for trip in store.trips()}
        faults = Counter(mute=not coaches(data), stuck=finished and found != NEW, settings=found not in allowed)
        if found == NEW:
            self.acknowledge([1])
            faults += Counter(settings=limits != {"none"} or "privacy" not in notices.due(data))
        return faults
