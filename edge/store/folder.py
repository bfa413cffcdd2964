"""The data folder: who may write to it, and opening it for a command."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from edge.core.errors import DamagedStoreError, StoreError
from edge.store.rescue import salvage, set_aside
from edge.store.store import FILE_NAME, Store

T = TypeVar("T")


def sole_agent(folder: Path) -> AbstractContextManager[None]:
    return _lock(folder, "agent.lock", "run", wait_s=0.5)


def sole_sync(folder: Path) -> AbstractContextManager[None]:
    return _lock(folder, "sync.lock", "sync", wait_s=120)


def agent_runs(folder: Path) -> bool:
    with suppress(StoreError), _lock(folder, "agent.lock", "run", wait_s=0.05):
        return False
    return True


@contextmanager
def _lock(folder: Path, name: str, command: str, wait_s: float) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with its process."""
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context(closing(sqlite3.connect(folder / name, timeout=wait_s)))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except (sqlite3.Error, OSError) as error:
            # Any other failure is the disk's, and must not stop the coaching.
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise StoreError(f"`softpedal {command}` is using {folder}. Stop it first.") from error
        yield


def with_store(folder: Path, job: Callable[[Store], T]) -> T:
    """Runs the job, and once more on a new database if the old one turns out to be damaged."""
    path = folder / FILE_NAME
    with suppress(DamagedStoreError), Store(path) as store:
        salvage(store)
        return job(store)
    try:
        with sole_agent(folder):
            set_aside(path)
    except StoreError as error:
        raise StoreError(f"{path} is damaged, and cannot be set aside now. {error}") from error
    with Store(path) as store:
        salvage(store)
        return job(store)
