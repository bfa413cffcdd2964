"""Sharing seconds of work among this computer's cores. joblib, which `train` uses, takes too long to start for that."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import parent_process
from threading import Thread
from typing import Any, TypeVar

from edge.core.errors import SoftpedalError

Item = TypeVar("Item")
Result = TypeVar("Result")
# One process stores what they return, and can keep up with no more.
MAX_WORKERS = 6
CHUNKS_PER_WORKER = 40
_job: Callable[[Any], Any]


def in_order(job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, with `job` sent to each worker only once."""
    count = min(os.cpu_count() or 1, MAX_WORKERS, len(items))
    pool = ProcessPoolExecutor(count, initializer=_begin, initargs=(job,))
    try:
        yield from pool.map(_do, items, chunksize=1 + len(items) // (CHUNKS_PER_WORKER * count))
    except BrokenExecutor as error:
        raise SoftpedalError("A worker was killed, perhaps for want of memory. Run the command again.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job
    end_with_parent()


def end_with_parent() -> None:
    """Makes this process leave Ctrl-C to its parent, and end when that one does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_wait_for_parent, daemon=True).start()


def _wait_for_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> Any:
    return _job(item)
