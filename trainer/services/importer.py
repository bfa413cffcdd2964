"""One vehicle's log files into the archive. Workers read, derive and grade them, and this process stores them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import ErasedError, LogError, UnreadableTripError
from edge.core.settings import LogSettings
from edge.core.trip import Summary
from edge.core.vehicle import Specs
from edge.logs.read import digest_of, file_bytes
from trainer.archive import erasures
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.filing import Packed, add_packed
from trainer.archive.log_files import has_file, note_file
from trainer.archive.summaries import save_summaries
from trainer.archive.trips import TripRow, trip_totals
from trainer.services.crew import Crew, Waiting
from trainer.services.log_preparing import LogFile, Preparing, ready_to_send
from trainer.training.grading import GEAR_HOURS, Grader, catch_up, history_of

# So many bytes of a vehicle's files are in memory at once.
BATCH_BYTES = 100_000_000
# By weight: small files go to a worker together, and the trips of a large one are shared among the workers.
CHUNK_BYTES, LARGE_BYTES = 1_000_000, 25_000_000
# More would keep uploads waiting for the catalogue.
TRIPS_PER_COMMIT = 50
_PARQUET_PACKING = 8
_NO_KEY = -1


class Added(NamedTuple):
    """What one file added."""

    trips: list[TripRow]
    erased: int = 0


Outcome = Added | LogError


def weight_of(path: Path) -> int:
    """About the bytes that a log would have as text, which tell the work of reading it."""
    with suppress(OSError):
        return path.stat().st_size * (_PARQUET_PACKING if path.suffix.lower() == ".parquet" else 1)
    return 0


def unsaved_vehicle(vehicle_id: str) -> VehicleRow:
    """A vehicle that the importer creates once it has a trip to store."""
    return VehicleRow(_NO_KEY, vehicle_id, Specs(), None)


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

    def outcomes(
        self, paths: list[Path], crew: Crew | None = None, whole_weight: int = 0
    ) -> Iterator[Outcome | Waiting]:
        """For each file, the trips that were new, or why it has none. `whole_weight` is all that the crew has to do."""
        self._crew, self._fair_share = crew or Crew(), whole_weight // (2 * crew.size) if crew else 0
        batch: dict[str, LogFile] = {}
        size = 0
        for number, path in enumerate(paths, 1):
            try:
                data = file_bytes(path)
            except LogError as error:
                yield error
            else:
                file = LogFile(path, data, digest_of(path, data), weight_of(path))
                with self.catalogue.transaction(write=False):
                    seen = file.digest in batch or has_file(self.catalogue, self.vehicle, self._mark(file))
                if seen:
                    yield Added([])
                else:
                    batch[file.digest], size = file, size + len(data)
            if batch and (size >= BATCH_BYTES or number == len(paths)):
                yield from self._add_batch(list(batch.values()), last=number == len(paths))
                batch, size = {}, 0
        yield from self._grade_the_rest()

    def _add_batch(self, files: list[LogFile], last: bool) -> Iterator[Outcome | Waiting]:
        preparing = Preparing(self.settings, self.driver)
        # Grading needs the vehicle's gears and fuel, so a new vehicle's first hours are graded last.
        while files and (stored_s := self._stored_s()) < 3600 * GEAR_HOURS:
            if last and len(files) == 1 and not stored_s:
                preparing = preparing._replace(empty_history=history_of(self.catalogue, self.vehicle))
            yield from self._add_files([files.pop(0)], preparing)
        if files:
            grader = ready_to_send(Grader(history_of(self.catalogue, self.vehicle)))
            yield from self._add_files(files, preparing._replace(grader=grader))

    def _add_files(self, files: list[LogFile], preparing: Preparing) -> Iterator[Outcome | Waiting]:
        for large, alike in groupby(files, lambda file: file.weight > min(self._fair_share, LARGE_BYTES)):
            group = list(alike)
            if large:
                yield from (self._add(file, preparing.shared(file, self._crew)) for file in group)
                continue
            left = iter(group)
            for found in self._crew.results(preparing.whole, self._chunks(group)):
                yield found if isinstance(found, Future) else self._add(next(left), found)

    def _chunks(self, files: list[LogFile]) -> Iterator[list[LogFile]]:
        chunk, weight = [], 0
        for file in files:
            chunk.append(file)
            if (weight := weight + file.weight) >= min(self._fair_share // 4, CHUNK_BYTES) or file is files[-1]:
                yield chunk
                chunk, weight = [], 0

    def _add(self, file: LogFile, found: Iterable[Packed] | LogError) -> Outcome:
        if isinstance(found, LogError):
            return found
        added: list[TripRow] = []
        erased, left = 0, iter(found)
        # Taken before the transaction, which must not wait for a worker. One more tells whether the file goes on.
        ready = list(islice(left, TRIPS_PER_COMMIT + 1))
        while ready:
            with self.catalogue.transaction():
                for _ in range(min(len(ready), TRIPS_PER_COMMIT)):
                    if not self._is_wanted(packed := ready.pop(0)):
                        erased += 1
                        continue
                    try:
                        added += (stored := add_packed(self.catalogue, self._saved_vehicle(), packed))
                    except UnreadableTripError as error:
                        return LogError(error.message, *error.remedies).about(file.path)
                    # The files of the trips that it replaced go at the commit, and the next may want their names.
                    if stored != [packed.row]:
                        break
                if not ready and not erased:
                    note_file(self.catalogue, self.vehicle, self._mark(file))
            ready += islice(left, TRIPS_PER_COMMIT + 1 - len(ready))
        return Added(added, erased)

    def _grade_the_rest(self) -> Iterator[Waiting]:
        grader = Grader(history_of(self.catalogue, self.vehicle))
        if not (due := grader.due()):
            return
        summaries: dict[str, Summary] = {}
        for found in self._crew.results(partial(_summaries_of, ready_to_send(grader)), self._crew.shares(due)):
            if isinstance(found, Future):
                yield found
            else:
                summaries.update([found])
        with self.catalogue.transaction():
            save_summaries(self.catalogue, self.vehicle, grader.basis, summaries)
        if len(summaries) < len(due) or grader.history.samples.lost:
            # This notes which trips are lost.
            catch_up(self.catalogue, self.vehicle)

    def _saved_vehicle(self) -> VehicleRow:
        if self.vehicle.key == _NO_KEY:
            self.vehicle = self.catalogue.ensure_vehicle(self.vehicle.id)
        return self.vehicle

    def _is_wanted(self, packed: Packed) -> bool:
        catalogue, driver = self.catalogue, packed.row.driver
        if self.vehicle.key != _NO_KEY:
            catalogue.refuse_if_erased(self.vehicle)
        if driver and erasures.erased_since(catalogue, self._erasures_before, driver):
            raise ErasedError(f"{driver} was erased while this ran, so no more of these logs are stored.")
        if self.restore_erased:
            erasures.allow_again(catalogue, packed.ids, self.vehicle.id)
        return not erasures.is_erased(catalogue, packed.ids, self.vehicle.id, for_import=True)

    def _mark(self, file: LogFile) -> str:
        named = f" {hashlib.sha256(self.driver.encode()).hexdigest()}" if self.driver else ""
        return f"{file.digest} {self.settings.timezone} {self.settings.date_order}{named}"

    def _stored_s(self) -> int:
        with self.catalogue.transaction(write=False):
            return sum(totals.seconds for totals in trip_totals(self.catalogue, self.vehicle).values())


def _summaries_of(grader: Grader, trips: Sequence[TripRow]) -> list[tuple[str, Summary]]:
    """Each with its trip's id. Those that cannot be read are left out."""
    return [(row.id, grader.graded(readings)[1]) for row, readings in list(grader.history.samples.readable(trips))]
