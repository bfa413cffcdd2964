"""The bundles that a unit has taken, and which of them runs.

A folder's name is all the state that there is, so one rename switches: `7-ID.ready` waits for the trip to end, `7-ID`
may run, and `7-ID.failed` does not under this version. The highest that may run is the active one. `0-ID` was signed
by a key that has been replaced, and runs only until the next release.
"""

import logging
import re
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import NamedTuple, TypeVar

import msgspec

from edge.core.errors import BundleError
from edge.core.files import recall, remember, rename, write_whole
from edge.inference.bundle import FileEntry
from edge.inference.runtime import Models, load_models
from edge.roads.layers import SUFFIX, is_layer
from edge.store.vin_check import VinCheck

log = logging.getLogger(__name__)
T = TypeVar("T")

READY, USABLE, FAILED = ".ready", "", ".failed"
_NAME = re.compile(r"(\d+)-([0-9a-f]{12})(|\.ready|\.failed)")
_REASON, _SIGNER = "reason.json", "models_key.json"


class Entry(NamedTuple):
    sequence: int
    id: str
    state: str
    path: Path


class InstalledBundles:
    def __init__(self, data: Path, chosen: Path | None = None) -> None:
        """A `chosen` bundle runs in place of all others."""
        self.root, self._chosen, self._vin_check = data / "bundles", chosen, VinCheck(data)
        self._lock = RLock()
        self._loaded: tuple[Path | None, Models] | None = None
        self._failed: set[Path] = set()
        self.moved = self._vin_check.moved()

    @property
    def models(self) -> Models:
        return (self._loaded or self.refresh())[1]

    @property
    def path(self) -> Path | None:
        """The folder of the bundle in use. None for the factory's."""
        return (self._loaded or self.refresh())[0]

    def run(self, job: Callable[[Models], T]) -> T:
        """Runs a job with the active models. While they fail, it falls back to the bundle before and tries again."""
        while True:
            path, models = self._loaded or self.refresh()
            try:
                return job(models)
            except BundleError as error:
                self._fail(path, error)
                self.refresh()

    def refresh(self) -> tuple[Path | None, Models]:
        with self._lock:
            while True:
                self.moved = self._vin_check.moved()
                usable = [e.path for e in self.entries() if e.state == USABLE and e.path not in self._failed]
                path = self._chosen or (usable[-1] if usable and not self.moved else None)
                if self._loaded and self._loaded[0] == path:
                    return self._loaded
                try:
                    models = load_models(path)
                    if path and not self._chosen and not path.name.endswith(models.id):
                        raise BundleError("its manifest has changed on the disk")
                    self._loaded = path, models
                except BundleError as error:
                    self._fail(path, error)

    def see(self, vin: str) -> None:
        """Notes the VIN that the car gave. In another vehicle the factory models take over at once."""
        self._vin_check.see(vin)
        if self._vin_check.moved() != self.moved:
            self.refresh()

    def entries(self) -> list[Entry]:
        """The installed bundles, oldest first."""
        found = ((_NAME.fullmatch(path.name), path) for path in self.root.glob("*-*"))
        return sorted(Entry(int(name[1]), name[2], name[3], path) for name, path in found if name)

    def failure(self) -> str | None:
        """Why the newest bundle does not run."""
        newest = self.entries()[-1:]
        if newest and newest[0].state == FAILED:
            return f"release {newest[0].sequence} failed: {recall(newest[0].path / _REASON, str) or 'no reason kept'}"
        return None

    def stage(self, files: dict[str, bytes], sequence: int, bundle_id: str, failure: str | None) -> None:
        staging = self.root / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        for name, content in files.items():
            write_whole(staging / name, content)
        if failure:
            remember(staging / _REASON, failure)
        rename(staging, self.root / f"{sequence}-{bundle_id}{FAILED if failure else READY}")

    def holders_of(self, file: FileEntry) -> list[Path]:
        """The installed files that may have this content. A layer of the road memory can have had another name."""
        if is_layer(file.file):
            return [path for path in self.root.glob(f"*-*/*{SUFFIX}") if path.stat().st_size == file.size]
        return [entry.path / file.file for entry in self.entries()]

    def keep_only_roads(self, kept: Collection[bytes]) -> None:
        """Deletes all other layers of the road memory, which may hold erased trips. A bundle runs without them."""
        for path in list(self.root.glob(f"*/*{SUFFIX}*")):
            with suppress(FileNotFoundError):
                if path.read_bytes() not in kept:
                    path.unlink()

    def promote(self) -> None:
        """Activates the newest ready bundle; call it between trips. It keeps one to fall back on, and the highest."""
        entries = self.entries()
        if not (ready := [entry for entry in entries if entry.state == READY]):
            return
        # Another process may be doing the same.
        with suppress(OSError):
            rename(ready[-1].path, ready[-1].path.with_suffix(USABLE))
            kept = {
                ready[-1],
                entries[-1],
                *[entry for entry in entries if entry.state == USABLE and entry.sequence][-1:],
            }
            for entry in set(entries) - kept:
                shutil.rmtree(entry.path)

    def count_under(self, key: str, first_key: str) -> None:
        """Starts the numbers afresh if the models key has changed, or its thief could have used them all up."""
        signer = self.root.with_name(_SIGNER)
        if (recall(signer, str) or first_key) == key:
            return
        in_use = [entry for entry in self.entries() if entry.state == USABLE][-1:]
        # Listed again each time, as the agent may be promoting one.
        while others := [entry for entry in self.entries() if entry not in in_use]:
            with suppress(FileNotFoundError):
                shutil.rmtree(others[-1].path)
        for entry in in_use:
            rename(entry.path, self.root / f"0-{entry.id}")
        write_whole(signer, msgspec.json.encode(key))

    def forget_failed(self) -> None:
        """Lets the next sync bring them again. Call it at a change of version, as the fault may be the software's."""
        for entry in self.entries():
            if entry.state == FAILED:
                shutil.rmtree(entry.path, ignore_errors=True)

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            gone = self.root.with_suffix(".old")
            shutil.rmtree(gone, ignore_errors=True)
            rename(self.root, gone)
            shutil.rmtree(gone)

    def _fail(self, path: Path | None, error: BundleError) -> None:
        if path is None or self._chosen:
            raise error
        log.warning("Bundle %s failed, so the one before runs: %s", path.name, error)
        self._failed.add(path)
        with suppress(OSError):
            rename(path, path.with_suffix(FAILED))
            remember(path.with_suffix(FAILED) / _REASON, str(error.__cause__ or error))
