"""Keeping the cores busy with tasks that each go back and forth between workers and the catalogue.

A task is a generator in this process, so one thread does all the writing. It yields a Future when it must wait, and
another task has its turn meanwhile.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import chain
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Waiting = Future[Any]
Job = Callable[[Sequence[Item]], list[Result]]
# For each worker. These bound memory.
QUEUED_JOBS, TASKS_AT_ONCE = 2, 4


class Crew:
    """Without a pool, jobs run in this process, and no task ever waits."""

    def __init__(self, pool: Executor | None = None, size: int = 1) -> None:
        self._pool, self.size = pool, size
        self._jobs: list[Waiting] = []

    def results(self, job: Job[Item, Result], chunks: Iterable[Sequence[Item]]) -> Iterator[Result | Waiting]:
        """The job's results for each chunk in order, or the Future to wait for before them."""
        if self._pool is None:
            yield from chain.from_iterable(map(job, chunks))
            return
        futures = [self._pool.submit(job, chunk) for chunk in chunks]
        self._jobs = [*self._unfinished(), *futures]
        while futures:
            if not futures[0].done():
                yield futures[0]
            yield from futures.pop(0).result()

    def share(self, job: Job[Item, Result], trips: Sequence[Item]) -> Iterator[Result]:
        """The job's results, from all the workers. No other task has a turn meanwhile."""
        return (result for result in self.results(job, self.shares(trips)) if not isinstance(result, Future))

    def shares(self, trips: Sequence[Item]) -> Iterator[Sequence[Item]]:
        """Chunks that are worth sending, and that dwindle so that the workers finish together."""
        first = 0
        while first < len(trips):
            count = min(max((len(trips) - first) // (2 * self.size), 3), 50)
            yield trips[first : first + count]
            first += count

    def in_turns(self, tasks: Iterable[Iterator[Result | Waiting]]) -> Iterator[Result]:
        """All that the tasks yield, but for their Futures."""
        unstarted = iter(tasks)
        paused: dict[Waiting, Iterator[Result | Waiting]] = {}
        while True:
            has_room = len(self._unfinished()) < QUEUED_JOBS * self.size and len(paused) < TASKS_AT_ONCE * self.size
            task = next(unstarted, None) if has_room or not paused else None
            if task is None:
                if not paused:
                    return
                done = wait(paused, return_when=FIRST_COMPLETED).done
                task = paused.pop(next(future for future in paused if future in done))
            for step in task:
                if isinstance(step, Future):
                    paused[step] = task
                    break
                yield step

    def _unfinished(self) -> list[Waiting]:
        return [future for future in self._jobs if not future.done()]
