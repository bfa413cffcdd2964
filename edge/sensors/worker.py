"""A thread for each sensor, so that one that hangs never holds up the tick."""

import logging
import math
import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Protocol

log = logging.getLogger(__name__)

# A round that starts this late leaves out what can wait.
LATE_S = 0.2
# How many times more often a source is polled while it watches for something brief.
WATCHFUL_TIMES = 5


class Polled(Protocol):
    @property
    def watchful(self) -> bool: ...
    def poll(self, hurried: bool = False) -> None: ...
    def close(self) -> None: ...


def start_polling(source: Polled, period: float | Callable[[], float], lead_s: float, stop: Event) -> Thread:
    """Polls `lead_s` before each whole second of the monotonic clock, which is when the tick comes."""

    def work() -> None:
        due = time.monotonic()
        while not stop.wait(max(due - time.monotonic(), 0)):
            try:
                source.poll(hurried=time.monotonic() - due > LATE_S)
            # Faulty hardware can make a library raise anything, and a restart is better than a dead sensor.
            except Exception:
                log.exception("A sensor failed in an unforeseen way, and is started again.")
                source.close()
            period_s = period() if callable(period) else period
            step_s = period_s / WATCHFUL_TIMES if source.watchful else period_s
            earliest = max(due + period_s / WATCHFUL_TIMES / 2, time.monotonic() - step_s / 2)
            due = math.ceil((earliest + lead_s) / step_s) * step_s - lead_s
        source.close()

    thread = Thread(target=work, daemon=True, name=type(source).__name__)
    thread.start()
    return thread
