"""The data folder: who may write to it, and opening it for a command."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from edge.core.errors import DamagedStoreError, StoreError

if TYPE_CHECKING:
    from edge.store.store import Store

T = TypeVar("T")


def sole_agent(folder: Path) -> AbstractContextManager[None]:
    stop = "Stop it first, on an installed Pi with: sudo systemctl stop softpedal-agent"
    return _lock(folder / "agent.lock", "The live coach", stop, wait_s=0.5)


def sole_sync(folder: Path) -> AbstractContextManager[None]:
    return _lock(folder / "sync.lock", "A sync", "Try again in a few minutes.", wait_s=120)


def agent_runs(folder: Path) -> bool:
    with suppress(StoreError), _lock(folder / "agent.lock", "The live coach", "", wait_s=0.05):
        return False
    return True


@contextmanager
def _lock(path: Path, holder: str, advice: str, wait_s: float) -> Iterator[None]:
    """Holds the system's lock on a file, which ends with its process."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A soft lock would outlast a power cut.
            stack.enter_context(FileLock(path, wait_s, fallback_to_soft=False))
        except Timeout as error:
            raise StoreError(f"{holder} is using {path.parent}. {advice}") from error
        except OSError:
            # A fault of the disk must not stop the coaching.
            pass
        yield


def with_store(folder: Path, job: Callable[["Store"], T]) -> T:
    """Runs the job, and once more on a new database if the old one turns out to be damaged."""
    # Not above, as the agent takes its lock before it loads NumPy.
    from edge.store.rescue import salvage, set_aside
    from edge.store.store import FILE_NAME, Store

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
