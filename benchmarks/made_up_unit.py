"""A unit under the real updater, with stand-ins for systemd, pip and time, and a made-up next version."""

import json
import platform
import secrets
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from edge.commands.update_jobs import JOBS
from edge.core.errors import SoftpedalError
from edge.software.machine import Machine, Services
from edge.software.probation import Limits
from edge.software.releases import CURRENT, ReleaseError, Releases
from edge.software.updater import Updater
from edge.store.fallback import FORMAT
from edge.store.store import FILE_NAME

EVERYTHING = "adapter ecu gpsd gps storage"
KIT = {
    "softpedal-agent.service": "[Install]\nWantedBy=multi-user.target",
    "update-softpedal.service": "",
    "packages.sh": "",
    "files.txt": "packages.sh 644 /etc/softpedal.rules",
}
# The next format renames a table and two columns, and shows the old layout through views.
UP = f"""
ALTER TABLE samples RENAME COLUMN rpm TO engine_rpm; ALTER TABLE samples RENAME TO readings;
ALTER TABLE trips RENAME COLUMN private TO hidden; ALTER TABLE trips ADD COLUMN weather TEXT;
CREATE VIEW samples_v{FORMAT} AS SELECT rowid AS rowid, *, engine_rpm AS rpm FROM readings;
CREATE VIEW trips_v{FORMAT} AS SELECT rowid AS rowid, *, hidden AS private FROM trips;
PRAGMA user_version = {FORMAT + 1};
"""
_DOWN = f"""
DROP VIEW IF EXISTS samples_v{FORMAT}; DROP VIEW IF EXISTS trips_v{FORMAT};
ALTER TABLE readings RENAME TO samples; ALTER TABLE samples RENAME COLUMN engine_rpm TO rpm;
ALTER TABLE trips RENAME COLUMN hidden TO private; ALTER TABLE trips DROP COLUMN weather;
PRAGMA user_version = {FORMAT};
"""


def run_sql(data: Path, script: str) -> None:
    with closing(sqlite3.connect(data / FILE_NAME)) as db:
        db.executescript(f"BEGIN; {script}; COMMIT")


@contextmanager
def as_next_version(data: Path) -> Iterator[None]:
    """Lets today's code stand in for the next version's. What it stores is left in the next format."""
    with closing(sqlite3.connect(data / FILE_NAME)) as db:
        migrated = db.execute("PRAGMA user_version").fetchone()[0] > FORMAT
    if migrated:
        run_sql(data, _DOWN)
    yield
    run_sql(data, UP)


def write_wheels(folder: Path, can: str | None = EVERYTHING, kit: dict[str, str] | None = None) -> Path:
    """A version that can use these parts, or with None does not start. `kit` replaces or adds system files."""
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / f"softpedal-{version('softpedal')}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("x.dist-info/METADATA", "Requires-Dist: lib\n")
        wheel.writestr("edge/software/__init__.py", f"# {folder.name}")
        wheel.writestr("can.json", json.dumps(can))
        for name, text in (KIT | (kit or {})).items():
            wheel.writestr(f"trainer/card/systemd/{name}", text)
    for name in ("pip-1-py3-none-any.whl", f"lib-1-py3-none-manylinux_2_28_{platform.machine()}.whl"):
        with zipfile.ZipFile(folder / name, "w") as wheel:
            wheel.writestr(zipfile.ZipInfo("x.dist-info/METADATA"), "")
    return folder


class UnzippedReleases(Releases):
    def _unpack(self, own: Path, pip: Path, release: Path) -> None:
        with zipfile.ZipFile(own) as wheel:
            wheel.extractall(release / "lib/python/site-packages")

    def run_as_user(self, *_: object) -> str:
        return ""


class MadeUpUnit(Machine):
    """Its agent reports what both `world` offers and the release in use can do."""

    def __init__(self, root: Path, data: Path, limits: Limits | None = None) -> None:
        super().__init__(UnzippedReleases(root))
        self.data, self.limits, self.world = data, limits or Limits(), set(EVERYTHING.split())
        self.now_s, self.restarts, self.hung, self.running = 0.0, 0, False, False
        self.failed_sticks: frozenset[str] = frozenset()
        self.updater = Updater(self, self.limits)

    def install(self, wheels: Path) -> None:
        self.releases.folder.mkdir(parents=True, exist_ok=True)
        name = self.releases.build(wheels)
        self.releases.switch(name, name)
        self.running = True

    def power_up(self) -> None:
        self.boot, self.now_s, self.restarts, self.running = secrets.token_hex(4), 0.0, 0, False
        self.updater = Updater(self, self.limits)
        self.updater.start()
        self.running = True

    def run(self, seconds: float, look_s: float = 20) -> bool:
        """Whether the updater is still at work after this time."""
        until = self.now_s + seconds
        while (busy := self.updater.step()) and self.now_s < until:
            self.now_s += look_s
        return busy

    def can(self) -> str | None:
        return json.loads((self.releases.opt / CURRENT / "lib/python/site-packages/can.json").read_text())

    def uptime_s(self) -> float:
        return self.now_s

    def job(self, release: str, *arguments: str, failure: str) -> list[str]:
        name, *rest = arguments
        if name == "try":
            return [*self.world & {*rest, *(("adapter", "ecu") if "car" in rest else ())} - self._not_asked(rest)]
        try:
            return [] if name == "self-test" else list(JOBS[name](self.data, *rest) or ())
        except SoftpedalError as error:
            raise ReleaseError(f"{failure} ({error})") from error

    def services(self) -> Services:
        if not self.running or (can := self.can()) is None:
            return Services(restarts=self.restarts)
        words = sorted(self.world & {*can.split(), "trip", "moving"})
        return Services(
            " ".join([str(0 if self.hung else self.now_s), *words]), self.restarts, False, self.failed_sticks
        )

    def is_starting(self) -> bool:
        return not self.running

    def stop(self) -> None:
        self.running = False

    def start(self) -> None:
        self.running = True

    def reload(self, old: str, new: str) -> None:
        super().reload(old, new)
        self.running, self.hung = True, False

    @staticmethod
    def _not_asked(parts: list[str]) -> set[str]:
        return set() if "car" in parts else {"adapter", "ecu", "storage"}
