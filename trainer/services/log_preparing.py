"""From a log's bytes to trips that are ready to store. It needs no catalogue, so workers can do it."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import LogError
from edge.core.readings import Columns, length
from edge.core.settings import LogSettings
from edge.logs.drives import Sharing
from edge.logs.log import Drive
from edge.logs.read import read_drives, without_collection
from trainer.archive.filing import Packed, pack, trip_row
from trainer.archive.samples import to_parquet
from trainer.archive.trips import TripRow
from trainer.services.crew import Crew
from trainer.training.grading import GEAR_HOURS, Grader, VehicleHistory
from trainer.training.history import Samples


class LogFile(NamedTuple):
    path: Path
    data: bytes
    digest: str
    weight: int


class Preparing(NamedTuple):
    settings: LogSettings
    driver: str | None
    grader: Grader | None = None
    empty_history: VehicleHistory | None = None
    """Given where the file is all of a vehicle's driving, which can then be graded by what the file itself shows."""

    def whole(self, files: Sequence[LogFile]) -> list[list[Packed] | LogError]:
        """Each file's trips, or why it has none."""
        read = [self._drives(file) for file in files]
        drives = [drive for found in read if not isinstance(found, LogError) for drive in found]
        packed = iter(_packed(self._grader_for(drives), drives) if drives else [])
        return [found if isinstance(found, LogError) else list(islice(packed, len(found))) for found in read]

    def shared(self, file: LogFile, crew: Crew) -> Iterable[Packed] | LogError:
        """The same for one file, which is parsed here while the crew works on its trips."""
        found = self._drives(file, crew.share)
        return found if isinstance(found, LogError) else crew.share(partial(_packed, self._grader_for(found)), found)

    def _drives(self, file: LogFile, sharing: Sharing | None = None) -> list[Drive] | LogError:
        try:
            with without_collection():
                drives = read_drives(file.path, self.settings, file.data, file.digest, sharing)
        except LogError as error:
            return error
        return [drive._replace(driver=self.driver or drive.driver) for drive in drives]

    def _grader_for(self, drives: list[Drive]) -> Grader | None:
        return _foreseen(self.empty_history, drives) if self.empty_history else self.grader


def ready_to_send(grader: Grader) -> Grader:
    """Learns its gears now, as storing may remove the samples that they come from, and drops its list of trips."""
    grader.learn_gears()
    grader.history = grader.history._replace(trips=[], bases={})
    return grader


class _Unstored(Samples):
    def __init__(self, readings: dict[str, Columns]) -> None:
        super().__init__(Path())
        self._readings = readings

    def of(self, trip: TripRow) -> Columns:
        return self._readings[trip.id]


def _foreseen(history: VehicleHistory, drives: list[Drive]) -> Grader:
    """The grader that the newest of these drives will give once they are stored. It saves deriving each trip twice.

    Where the older ones then show another fuel or powertrain, the basis differs, and all are graded again.
    """
    newest = sorted(drives, key=lambda drive: drive.start, reverse=True)
    count = 1 + sum(seconds < 3600 * GEAR_HOURS for seconds in accumulate(length(one.readings) for one in newest))
    recent = [(trip_row(drive), drive.readings) for drive in reversed(newest[:count])]
    samples = _Unstored({row.id: readings for row, readings in recent})
    grader = ready_to_send(Grader(history._replace(trips=[row for row, _ in recent], samples=samples)))
    grader.history = history
    return grader


def _packed(grader: Grader | None, drives: Sequence[Drive]) -> list[Packed]:
    # Writing Parquet between one trip's grading and the next empties the processor's caches, and costs a tenth more.
    written = zip(drives, [to_parquet(drive.readings) for drive in drives], strict=True)
    if grader is None:
        return [pack(drive, samples) for drive, samples in written]
    return [pack(drive, samples, *grader.graded(drive.readings), grader.basis) for drive, samples in written]
