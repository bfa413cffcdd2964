"""Log files into the archive. Each is read, derived and graded in one pass, on several cores where there are many."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import ErasedError, LogError, UnreadableTripError
from edge.core.settings import LogSettings
from edge.logs.read import digest_of, file_bytes, read_drives, without_collection
from trainer.archive import erasures
from trainer.archive.catalogue import Catalogue, TripRow, VehicleRow
from trainer.archive.filing import Packed, add_packed, pack
from trainer.services import workers
from trainer.training.grading import GEAR_HOURS, Grader, catch_up, history_of

# Below the first, starting processes costs more than they save. The second bounds memory.
PARALLEL_FROM_BYTES, BATCH_BYTES = 3_000_000, 100_000_000


class Added(NamedTuple):
    trips: list[TripRow]
    erased: int = 0
    """How many drives were left out because they have been erased."""


Outcome = Added | LogError


class _File(NamedTuple):
    path: Path
    data: bytes
    digest: str


@dataclass
class Importer:
    catalogue: Catalogue
    vehicle: VehicleRow
    settings: LogSettings
    driver: str | None = None
    restore_erased: bool = False

    def __post_init__(self) -> None:
        with self.catalogue.transaction(write=False):
            self._erasures_before = erasures.newest_number(self.catalogue)

    def outcomes(self, paths: list[Path]) -> Iterator[Outcome]:
        """For each file, the trips that were new, or why it has none."""
        waiting: dict[str, _File] = {}
        size = 0
        for number, path in enumerate(paths, 1):
            try:
                data = file_bytes(path)
            except LogError as error:
                yield error
            else:
                file = _File(path, data, digest_of(path, data))
                with self.catalogue.transaction(write=False):
                    seen = file.digest in waiting or self.catalogue.has_file(self.vehicle, self._mark(file))
                if seen:
                    yield Added([])
                else:
                    waiting[file.digest], size = file, size + len(data)
            if waiting and (size >= BATCH_BYTES or number == len(paths)):
                yield from self._add_all(list(waiting.values()))
                waiting, size = {}, 0
        catch_up(self.catalogue, self.vehicle)

    def _add_all(self, files: list[_File]) -> Iterator[Outcome]:
        # Grading needs the vehicle's gears and fuel, so a new vehicle's first hours are graded last.
        while files and self._stored_s() < 3600 * GEAR_HOURS:
            file = files.pop(0)
            yield self._add(file, _prepared(self.settings, self.driver, None, file), "")
        if files:
            grader = Grader(history_of(self.catalogue, self.vehicle))
            # Now, as storing may remove the samples that it reads.
            grader.learn_gears()
            many = len(files) > 1 and sum(len(file.data) for file in files) >= PARALLEL_FROM_BYTES
            job = partial(_prepared, self.settings, self.driver, grader)
            for file, found in zip(files, workers.in_order(job, files) if many else map(job, files), strict=True):
                yield self._add(file, found, grader.basis)

    def _add(self, file: _File, found: list[Packed] | LogError, basis: str) -> Outcome:
        if isinstance(found, LogError):
            return found
        added, erased, catalogue = [], 0, self.catalogue
        for packed in found:
            try:
                with catalogue.transaction():
                    if self._is_wanted(packed):
                        added += add_packed(catalogue, self.vehicle, packed, basis)
                    else:
                        erased += 1
                    if packed is found[-1] and not erased:
                        catalogue.note_file(self.vehicle, self._mark(file))
            except UnreadableTripError as error:
                return LogError(f"{file.path}: {error}")
        return Added(added, erased)

    def _is_wanted(self, packed: Packed) -> bool:
        catalogue, driver = self.catalogue, packed.row.driver
        catalogue.refuse_if_erased(self.vehicle)
        if driver and erasures.erased_since(catalogue, self._erasures_before, driver):
            raise ErasedError(f"{driver} was erased while this ran, so no more of these logs are stored.")
        if self.restore_erased:
            erasures.allow_again(catalogue, packed.ids, self.vehicle.id)
        return not erasures.is_erased(catalogue, packed.ids, self.vehicle.id, for_import=True)

    def _mark(self, file: _File) -> str:
        named = f" {hashlib.sha256(self.driver.encode()).hexdigest()}" if self.driver else ""
        return f"{file.digest} {self.settings.timezone} {self.settings.date_order}{named}"

    def _stored_s(self) -> int:
        with self.catalogue.transaction(write=False):
            return sum(seconds for _, seconds, _, _ in self.catalogue.totals(f"vehicle = {self.vehicle.key}").values())


def _prepared(settings: LogSettings, driver: str | None, grader: Grader | None, file: _File) -> list[Packed] | LogError:
    try:
        with without_collection():
            drives = read_drives(file.path, settings, file.data, file.digest)
    except LogError as error:
        return error
    named = (drive._replace(driver=driver or drive.driver) for drive in drives)
    return [pack(drive, *grader.graded(drive.readings)) if grader else pack(drive) for drive in named]
