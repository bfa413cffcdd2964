"""The machine's own clocks."""

import secrets
import sys
import time
from functools import cache
from pathlib import Path
from threading import Event

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")


@cache
def boot_id() -> str:
    """Identifies this boot. Monotonic times can be compared only within one."""
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else secrets.token_hex(16)


def is_synchronised() -> bool:
    """Whether a time server has set the system clock during this boot, as systemd-timesyncd notes."""
    return _SYNCHRONISED.exists()


def unbroken_run() -> str:
    """An id that changes when the monotonic clock misses time: at a reboot, or when the computer has slept."""
    if sys.platform != "linux":
        return secrets.token_hex(16)
    return f"{boot_id()} {round(time.clock_gettime(time.CLOCK_BOOTTIME) - time.clock_gettime(time.CLOCK_MONOTONIC))}"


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
