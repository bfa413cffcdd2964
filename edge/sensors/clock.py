"""The machine's own clocks."""

import secrets
import time
from functools import cache
from pathlib import Path
from threading import Event

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@cache
def boot_id() -> str:
    """Monotonic times compare only within one of these."""
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else secrets.token_hex(16)


class SystemClock:
    def __init__(self, stop: Event) -> None:
        self.boot, self._stop = boot_id(), stop

    def monotonic(self) -> float:
        return time.monotonic()

    def wall(self) -> float:
        return time.time()

    def wait(self, seconds: float) -> bool:
        time.sleep(max(seconds, 0))
        return not self._stop.is_set()
