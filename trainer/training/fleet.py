"""Training the fleet: one job for each vehicle, on this computer's cores or on a Dask cluster.

Jobs read samples and return results. Only this process writes, so a worker that dies loses nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice

import msgspec
from joblib import Parallel, cpu_count, delayed, parallel_config

from edge.core.errors import SoftpedalError
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.training.grading import catch_up, history_of
from trainer.training.grid_model import GridReport, train_grid
from trainer.training.history import note_lost
from trainer.training.style_model import StyleReport, train_style
from trainer.training.vehicle import Done, Report, Work, has_news, train_vehicle

# Each holds a vehicle's models and trip list in memory until its turn.
BATCH = 200
# Each takes about 600 MB.
MAX_PROCESSES = 6
# Under this much new driving, starting processes costs more than they save.
PARALLEL_FROM_S = 4 * 3600


class FleetReport(msgspec.Struct):
    vehicles: list[Report]
    style: StyleReport
    grid: GridReport


def train_fleet(
    catalogue: Catalogue,
    only: VehicleRow | None,
    study: bool,
    cluster: str | None,
    told: Callable[[int, int, Report], None],
) -> FleetReport:
    with catalogue.transaction(write=False):
        # One that is known only from repair records has nothing of its own to train.
        recorded = "SELECT vehicle FROM facts UNION SELECT vehicle FROM repairs EXCEPT SELECT vehicle FROM trips"
        everyone = catalogue.vehicles(f"key NOT IN ({recorded})")
    vehicles, reports = [only] if only else everyone, {}
    with _backend(cluster, catalogue):
        # First, as the jobs grade with it.
        style, waiting = train_style(catalogue), iter(vehicles)
        while works := [work_for(catalogue, row, study) for row in islice(waiting, BATCH)]:
            for done in _run(works, bool(cluster)):
                save(catalogue, done)
                reports[done.row.key] = done.report
                told(len(reports), len(vehicles), done.report)
    for row in everyone if only and style.replaced else ():
        catch_up(catalogue, row)
    return FleetReport([reports[row.key] for row in vehicles], style, train_grid(catalogue, only))


def work_for(catalogue: Catalogue, row: VehicleRow, study: bool = False) -> Work:
    history = history_of(catalogue, row)
    with catalogue.transaction(write=False):
        last = catalogue.last_training(row, "id")
        return Work(history, catalogue.fills(row), study, msgspec.convert(last, Report | None, str_keys=True))


def save(catalogue: Catalogue, done: Done) -> None:
    with catalogue.transaction():
        # It may have been erased while its job ran.
        if catalogue.was_erased(done.row) or not catalogue.totals(f"vehicle = {done.row.key}"):
            return
        if done.learnt:
            catalogue.save_learnt(done.row, done.learnt)
            drift = done.report.drift
            catalogue.save_vehicle(
                catalogue.vehicle_by_key(done.row.key)._replace(drift_since=drift.since if drift else None)
            )
            catalogue.add_training(done.row, int(time.time()), done.report)
        catalogue.save_summaries(done.row, done.basis, done.summaries)
        note_lost(catalogue, done.row, done.lost)


def _run(works: list[Work], on_cluster: bool) -> Iterator[Done]:
    busy = []
    for work in works:
        if has_news(work):
            busy.append(work)
        else:
            yield train_vehicle(work)
    new_s = sum(
        trip.duration_s
        for work in busy
        for trip in work.history.trips
        if trip.start >= work.history.learnt.checked_until
    )
    processes = min(len(busy), cpu_count(), MAX_PROCESSES) if new_s >= PARALLEL_FROM_S else 1
    jobs = Parallel(-1 if on_cluster else processes, return_as="generator_unordered", batch_size=1)
    yield from jobs(map(delayed(train_vehicle), busy)) if busy else ()


@contextmanager
def _backend(cluster: str | None, catalogue: Catalogue) -> Iterator[None]:
    if cluster is None:
        yield
        return
    if not find_spec("distributed"):
        raise SoftpedalError('--cluster needs Dask. In the Softpedal folder, run: pip install ".[trainer,cluster]"')
    from distributed import Client, KilledWorker

    try:
        client = Client(cluster, timeout=10)
        client.wait_for_workers(1, timeout=30)
    except (OSError, ValueError) as error:
        raise SoftpedalError(
            f"No Dask scheduler with a worker answers at {cluster}. Start them, or leave it out."
        ) from error
    with client, parallel_config("dask"):
        # Or each worker would report every trip as lost.
        if not all(client.run(catalogue.path.resolve().exists).values()):
            raise SoftpedalError(f"A worker cannot see {catalogue.home.resolve()}. Share it with each under that path.")
        try:
            yield
        except KilledWorker as error:
            raise SoftpedalError("One job keeps killing its workers. Give each 1 GB, and train again.") from error
