"""Log files into the archive, for one vehicle or a whole fleet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import get_start_method
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import ErasedError, LogError, SoftpedalError
from edge.core.names import counting_key
from edge.core.settings import LogSettings
from edge.core.vehicle import Specs
from edge.logs.folders import find_files
from trainer.archive.catalogue import Catalogue
from trainer.archive.trips import trips_of
from trainer.services import workers
from trainer.services.crew import Crew, Waiting
from trainer.services.fleet_folders import sort_by_vehicle
from trainer.services.importer import Added, Importer, Outcome, unsaved_vehicle, weight_of
from trainer.services.progress import OnProgress, Progress, unwatched

# Below these weights of logs, starting processes costs more than they save. A forked one imports nothing again.
FORK_FROM_BYTES, SPAWN_FROM_BYTES = 500_000, 10_000_000


class ImportedLogs(NamedTuple):
    vehicle_id: str
    trips: int
    """How many are new. The time and the distance are theirs."""
    duration_s: int
    distance_km: float
    known_files: int
    """How many files held nothing new."""
    erased: int
    """How many drives were left out because they have been erased."""
    failures: list[SoftpedalError]
    is_new: bool = False
    """Whether a fleet's import has created the vehicle."""


class ImportedFleet(NamedTuple):
    vehicles: list[ImportedLogs]
    notes: list[SoftpedalError]
    failures: list[SoftpedalError]
    """Those of no one vehicle."""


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
    with catalogue.transaction():
        vehicle = catalogue.ensure_vehicle(vehicle_id)
        vehicle = vehicle._replace(specs=vehicle.specs.updated(specs or Specs()))
        catalogue.save_vehicle(vehicle)
    importer = Importer(catalogue, vehicle, settings or LogSettings(), driver, restore_erased)
    return _import_all([(importer, paths)], on_progress)[0]


def import_fleet(
    catalogue: Catalogue,
    *,
    paths: Sequence[Path],
    by_name: bool = False,
    settings: LogSettings | None = None,
    restore_erased: bool = False,
    on_progress: OnProgress = unwatched,
) -> ImportedFleet:
    """Adds a folder of logs for each vehicle. A new vehicle is created with its first trip."""
    settings = settings or LogSettings()
    fleet = sort_by_vehicle(catalogue, paths, settings, by_name)
    with catalogue.transaction(write=False):
        keys = {name: key for key, name in catalogue.vehicle_ids().items()}
        vehicles = [
            catalogue.vehicle_by_key(keys[name]) if name in keys else unsaved_vehicle(name) for name in fleet.paths
        ]
    work = [(Importer(catalogue, one, settings, None, restore_erased), fleet.paths[one.id]) for one in vehicles]
    imported = sorted(_import_all(work, on_progress), key=lambda one: counting_key(one.vehicle_id))
    return ImportedFleet(imported, fleet.notes, fleet.failures)


def _import_all(work: Sequence[tuple[Importer, Sequence[Path]]], on_progress: OnProgress) -> list[ImportedLogs]:
    # Each folder is listed again at its turn, as a large fleet has too many files to keep in memory.
    listed = (find_files(paths)[0] for _, paths in work)
    sizes = [(sum(map(weight_of, files)), len(files)) for files in listed]
    weight, total = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    # The largest first, so that the workers finish together.
    order = sorted(range(len(work)), key=lambda place: -sizes[place][0])
    imported, done = [], 0
    with _crew_for(weight) as crew:
        for step in crew.in_turns(_import_vehicle(*work[place], crew, weight) for place in order):
            if isinstance(step, ImportedLogs):
                imported.append(step)
            else:
                done += 1
                on_progress(Progress(done, max(done, total), "file"))
    return imported


@contextmanager
def _crew_for(weight: int) -> Iterator[Crew]:
    size = min(os.cpu_count() or 1, workers.MAX_WORKERS)
    if size == 1 or weight < (FORK_FROM_BYTES if get_start_method() == "fork" else SPAWN_FROM_BYTES):
        yield Crew()
    else:
        with workers.pool(size) as pool:
            yield Crew(pool, size)


def _import_vehicle(
    importer: Importer, paths: Sequence[Path], crew: Crew, whole_weight: int
) -> Iterator[Outcome | Waiting | ImportedLogs]:
    """Each file's outcome, and then the sum of them."""
    files, empty_folders = find_files(paths)
    failures: list[SoftpedalError] = [*empty_folders]
    new_ids: set[str] = set()
    known_files = erased = 0
    unsaved = importer.vehicle
    try:
        for step in importer.outcomes(files, crew, whole_weight):
            if isinstance(step, LogError):
                failures.append(step)
            elif isinstance(step, Added):
                new_ids.update(trip.id for trip in step.trips)
                known_files, erased = known_files + (not step.trips and not step.erased), erased + step.erased
            yield step
    except ErasedError as error:
        failures.append(error)
    # A later file may have been joined with an earlier one's trip.
    with importer.catalogue.transaction(write=False):
        new = [trip for trip in trips_of(importer.catalogue, importer.vehicle) if trip.id in new_ids]
    totals = len(new), sum(trip.duration_s for trip in new), sum(trip.distance_km for trip in new)
    yield ImportedLogs(unsaved.id, *totals, known_files, erased, failures, importer.vehicle.key != unsaved.key)
