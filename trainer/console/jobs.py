"""Long work, off the pages' time: one command at a time, and grading the trips that come in."""

import logging
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

from edge.core.errors import SoftpedalError
from trainer.archive.catalogue import Catalogue
from trainer.training.grading import catch_up

log = logging.getLogger(__name__)

KEPT_JOBS, LOOK_EVERY_S = 20, 1.0


@dataclass
class Job:
    title: str
    arguments: tuple[str, ...]
    back: str
    """The page that shows its result."""
    lines: list[str] = field(default_factory=list)
    code: int | None = None

    def progress(self) -> tuple[int, int] | None:
        steps = (re.match(r"\[(\d+)/(\d+)\] ", line) for line in reversed(self.lines))
        return next(((int(step[1]), int(step[2])) for step in steps if step), None)


class Jobs:
    """Each is the trainer's own command, in a process that gives its memory back."""

    def __init__(self, home: Path) -> None:
        self._home, self._worker, self._count = home, ThreadPoolExecutor(1), 0
        self._process: subprocess.Popen[str] | None = None
        self.by_number: dict[int, Job] = {}

    def start(self, title: str, arguments: Sequence[str], back: str, after: Callable[[], object] = tuple) -> int:
        """A command that is waiting or running already is not started again."""
        for number, job in list(self.by_number.items()):
            if job.code is None and job.arguments == tuple(arguments):
                return number
        self._count += 1
        self.by_number[self._count] = job = Job(title, tuple(arguments), back)
        self.by_number.pop(self._count - KEPT_JOBS, None)
        self._worker.submit(self._run, job, after)
        return self._count

    def stop(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)
        if self._process:
            self._process.terminate()

    def _run(self, job: Job, after: Callable[[], object]) -> None:
        settings = os.environ | {"SOFTPEDAL_HOME": str(self._home), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
        command, code = [sys.executable, "-m", "trainer", *job.arguments], 1
        try:
            with subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                env=settings,
            ) as process:
                self._process = process
                for line in process.stdout or ():
                    job.lines.append(line.rstrip())
            code = process.returncode
        except OSError as error:
            job.lines.append(str(error))
        finally:
            after()
            job.code = code


def keep_grading(home: Path, stopped: Callable[[], bool]) -> None:
    def work() -> None:
        tried: list[tuple[int]] = []
        while not stopped():
            try:
                with Catalogue(home) as catalogue:
                    with catalogue.transaction(write=False):
                        waiting = catalogue.db.execute("SELECT key FROM trips WHERE day IS NULL").fetchall()
                        # A trip whose samples are lost stays waiting, and is tried once.
                        vehicles = catalogue.ungraded_vehicles() if set(waiting) - set(tried) else []
                    tried = waiting
                    for vehicle in vehicles:
                        catch_up(catalogue, vehicle)
            except (SoftpedalError, OSError) as error:
                log.error("%s", error)
            time.sleep(LOOK_EVERY_S)

    Thread(target=work, daemon=True, name="Grader").start()
