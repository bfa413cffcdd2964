"""Log files into the archive. Each is read, derived and graded in one pass, on several cores where there are many."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import ErasedError, LogError, SoftpedalError, UnreadableTripError
from edge.core.settings import LogSettings
from edge.core.vehicle import Specs
from edge.logs.folders import find_files
from edge.logs.read import digest_of, file_bytes, read_drives, without_collection
from trainer.archive import erasures
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.filing import Packed, add_packed, pack
from trainer.archive.log_files import has_file, note_file
from trainer.archive.trips import TripRow, trip_totals, trips_of
from trainer.services import workers
from trainer.services.progress import OnProgress, Progress, unwatched
from trainer.training.grading import GEAR_HOURS, Grader, catch_up, history_of

# Below the first, starting processes costs more than they save. The second bounds memory.
PARALLEL_FROM_BYTES, BATCH_BYTES = 3_000_000, 100_000_000


class ImportedLogs(NamedTuple):
    vehicle_id: str
    trips: list[TripRow]
    """The new ones."""
    known_files: int
    """How many files held nothing new."""
    erased: int
    """How many drives were left out because they have been erased."""
    failures: list[SoftpedalError | str]


def import_logs(
    catalogue: Catalogue,
    *,
    vehicle_id: str,
    paths: Sequence[Path],
    specs: Specs | None = None,
    settings: LogSettings | None = None,
    driver: str | None = None,
    restore_erased: bool = False,
    on_progress: OnProgress = unwatched,
) -> ImportedLogs:
    """Adds log files, or folders of them, to a vehicle that may be new. `specs` are facts to keep about it."""
    files, empty_folders = find_files(paths)
    with catalogue.transaction():
        vehicle = catalogue.ensure_vehicle(vehicle_id)
        vehicle = vehicle._replace(specs=vehicle.specs.updated(specs or Specs()))
        catalogue.save_vehicle(vehicle)
    failures: list[SoftpedalError | str] = [*empty_folders]
    read: list[Added] = []
    importer = Importer(catalogue, vehicle, settings or LogSettings(), driver, restore_erased)
    for done, outcome in enumerate(importer.outcomes(files), 1):
        if isinstance(outcome, LogError):
            failures.append(outcome)
        else:
            read.append(outcome)
        on_progress(Progress(done, len(files), "file"))
    new_ids = {trip.id for added in read for trip in added.trips}
    # A later file may have been joined with an earlier one's trip.
    with catalogue.transaction(write=False):
        kept = [trip for trip in trips_of(catalogue, vehicle) if trip.id in new_ids]
    known_files = sum(not added.trips and not added.erased for added in read)
    return ImportedLogs(vehicle.id, kept, known_files, sum(added.erased for added in read), failures)


class Added(NamedTuple):
    """What one file added."""

    trips: list[TripRow]
    erased: int = 0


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
                    seen = file.digest in waiting or has_file(self.catalogue, self.vehicle, self._mark(file))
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
                        note_file(catalogue, self.vehicle, self._mark(file))
            except UnreadableTripError as error:
                return LogError(error.message, *error.remedies).about(file.path)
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
            return sum(totals.seconds for totals in trip_totals(self.catalogue, self.vehicle).values())


def _prepared(settings: LogSettings, driver: str | None, grader: Grader | None, file: _File) -> list[Packed] | LogError:
    try:
        with without_collection():
            drives = read_drives(file.path, settings, file.data, file.digest)
    except LogError as error:
        return error
    named = (drive._replace(driver=driver or drive.driver) for drive in drives)
    return [pack(drive, *grader.graded(drive.readings)) if grader else pack(drive) for drive in named]
