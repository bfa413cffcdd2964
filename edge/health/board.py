"""What Linux tells an unprivileged service of a Pi's temperature, supply and Wi-Fi. Elsewhere each is None."""

import io
import re
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

_WIFI_LEVEL = re.compile(r"^ *\w+: +\w+ +\d+\.? +(-\d\d)\.? ", re.MULTILINE)
# A sensor that is not there is searched for at every so many readings.
_SEARCH_EVERY = 15


def is_installed() -> bool:
    """Whether the installer put this here, so that services run the coach and gpsd."""
    return Path(sys.prefix).is_relative_to("/opt/softpedal")


class Board:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._found: dict[str, Path] = {}
        self._misses: Counter[str] = Counter()

    def temperature_c(self) -> float | None:
        millidegrees = _number_in(self._sensor("thermal/thermal_zone*/type", "cpu-thermal", "temp"))
        return round(millidegrees / 1000, 1) if millidegrees is not None and -60_000 < millidegrees < 150_000 else None

    def under_voltage(self) -> bool | None:
        """Whether the supply dipped in the kernel's last period of two seconds. It keeps no older dip.

        The firmware's `get_throttled` is of no use: not every kernel has that file, and `vcgencmd` needs a device
        that the sandbox closes.
        """
        alarm = _number_in(self._sensor("hwmon/hwmon*/name", "rpi_volt", "in0_lcrit_alarm"))
        return None if alarm is None else bool(alarm)

    def dips_while_booting(self) -> int:
        """Those in the kernel's log when the coach's service started, which counts them with root's rights."""
        return max(_number_in(self._root / "run/softpedal-dips") or 0, 0)

    def wifi_dbm(self) -> int | None:
        level = _WIFI_LEVEL.search(_text_in(self._root / "proc/net/wireless"))
        return int(level[1]) if level else None

    def _sensor(self, pattern: str, name: str, value: str) -> Path | None:
        """Sensors are numbered as their drivers load, which can be after the coach has started."""
        if name not in self._found:
            if self._misses[name] % _SEARCH_EVERY == 0:
                for label in (self._root / "sys/class").glob(pattern):
                    if _text_in(label) == name:
                        self._found[name] = label.with_name(value)
            self._misses[name] += 1
        return self._found.get(name)


def _text_in(path: Path) -> str:
    with suppress(OSError, ValueError), io.FileIO(path) as file:
        return file.readall().decode().strip()
    return ""


def _number_in(path: Path | None) -> int | None:
    if path:
        with suppress(ValueError):
            return int(_text_in(path))
    return None
