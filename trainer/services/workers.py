"""Sharing work among this computer's cores, or the workers of a Dask cluster.

Jobs read samples and return results. Only the caller writes, so a worker that dies loses nothing.
"""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import islice
from multiprocessing import parent_process
from operator import length_hint
from pathlib import Path
from threading import Thread
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from threadpoolctl import threadpool_limits

from edge.core.errors import SoftpedalError
from trainer.archive.catalogue import FILE_NAME

Item = TypeVar("Item")
Result = TypeVar("Result")
# One process stores what they return, and can keep up with no more.
MAX_WORKERS = 6
CHUNKS_PER_WORKER = 40
# Enough that one long job leaves no worker idle, and few enough that a large fleet is never in memory at once.
WAITING_PER_WORKER = 16
# To read fewer trips, starting processes costs more than they save.
SHARED_FROM_TRIPS = 1000
_job: Callable[[Any], Any]


class InOrder(Protocol):
    """`map`, shared among workers. Without `many`, the work is too little to start processes for."""

    def __call__(self, job: Callable[[Item], Result], items: Iterable[Item], many: bool = True) -> Iterator[Result]: ...


def in_order(job: Callable[[Item], Result], items: Iterable[Item], many: bool = True) -> Iterator[Result]:
    """`map` on this computer's cores. `job` goes to each worker once, and items are taken only as they are needed."""
    size = length_hint(items)
    count = min(_cores(), MAX_WORKERS, size or MAX_WORKERS) if many else 1
    if count == 1:
        yield from map(job, items)
        return
    left, chunk_size = iter(items), 1 + size // (CHUNKS_PER_WORKER * count)
    chunks = iter(lambda: list(islice(left, chunk_size)), [])
    with pool(count, job) as executor:
        for results in _results((executor.submit(_do, chunk) for chunk in chunks), count):
            yield from results


@contextmanager
def pool(count: int, job: Any = None) -> Iterator[ProcessPoolExecutor]:
    """Worker processes that end with this one. `job` is for `in_order`."""
    executor = ProcessPoolExecutor(count, initializer=_begin, initargs=(job,))
    try:
        yield executor
    except BrokenExecutor as error:
        raise SoftpedalError("A worker was killed, perhaps for want of memory. Run the command again.") from error
    finally:
        executor.shutdown(cancel_futures=True)


def worth_sharing(vehicles: int, trips: int) -> bool:
    """`many`, for a job for each vehicle that reads these trips in all."""
    return vehicles > 1 and trips >= SHARED_FROM_TRIPS


@contextmanager
def sharing(cluster: str | None, home: Path) -> Iterator[InOrder]:
    """The `in_order` of the Dask scheduler at this address, whose workers must see the home. Without one, our own."""
    if cluster is None:
        yield in_order
        return
    if not find_spec("distributed"):
        raise SoftpedalError('A cluster needs Dask. In the Softpedal folder, run: pip install ".[trainer,cluster]"')
    from distributed import Client, KilledWorker

    try:
        client = Client(cluster, timeout=10)
        client.wait_for_workers(1, timeout=30)
    except (OSError, ValueError) as error:
        raise SoftpedalError(
            f"No Dask scheduler with a worker answers at {cluster}. Start them, or do without a cluster."
        ) from error
    with client:
        # Or each worker would report every trip as lost.
        if not all(client.run((home / FILE_NAME).resolve().exists).values()):
            raise SoftpedalError(f"A worker cannot see {home.resolve()}. Share it with each under that path.")
        try:
            yield partial(_on_cluster, client)
        except KilledWorker as error:
            raise SoftpedalError("One job keeps killing its workers. Give each 1 GB, and try again.") from error


def end_with_parent() -> None:
    """Makes this process leave Ctrl-C to its parent, and end when that one does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_wait_for_parent, daemon=True).start()


def _on_cluster(client: Any, job: Callable[[Item], Result], items: Iterable[Item], many: bool = True) -> Iterator[Any]:
    from dask.utils import funcname

    # As a task's result the job reaches each worker once, and unlike scattered data it outlives a worker's death.
    shared, name = client.submit(lambda: job, pure=False), funcname(job)
    # Dask would search an argument for tasks, and rebuild it. It leaves a partial alone.
    futures = (client.submit(partial(_apply, item), shared, key=f"{name}-{uuid4().hex}") for item in items)
    return _results(futures, sum(client.nthreads().values()))


def _results(futures: Iterator[Future[Result]], workers: int) -> Iterator[Result]:
    waiting = deque(islice(futures, WAITING_PER_WORKER * max(workers, 1)))
    while waiting:
        yield waiting.popleft().result()
        waiting.extend(islice(futures, 1))


def _cores() -> int:
    # Unlike `os`, it knows a container's share.
    from joblib import cpu_count

    return int(cpu_count())


def _begin(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job
    # Each core has its process, so a library's own threads would only spin.
    threadpool_limits(1)
    # Or each full collection would walk all that the libraries have loaded.
    gc.freeze()
    end_with_parent()


def _wait_for_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(chunk: list[Any]) -> list[Any]:
    return list(map(_job, chunk))


def _apply(item: Item, job: Callable[[Item], Result]) -> Result:
    return job(item)
