"""The bare Linux console: its font, and whether anybody can see it."""

import logging
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from edge.cab.display.compact import MIN_HEIGHT, MIN_WIDTH

log = logging.getLogger(__name__)

# Fonts with more than 256 letters cost the console its bright colours.
_FONT_FILE = "/usr/share/consolefonts/Lat15-TerminusBold{}.psf.gz"
_SIZES = ("32x16", "28x14", "24x12", "22x11", "20x10", "18x10")
# Largest first. `-d` doubles a font, and a setfont older than 2.6 loads it as it is.
FONTS = [[*option, _FONT_FILE.format(size)] for option in (["-d"], []) for size in _SIZES] + [[_FONT_FILE.format(16)]]
LONGEST_S = 5


def console_name(descriptor: int) -> str | None:
    """Such as `tty1`. None for any other kind of terminal."""
    with suppress(OSError):
        if sys.platform == "linux" and (found := re.fullmatch(r"/dev/(tty\d+)", os.ttyname(descriptor))):
            return found[1]
    return None


def is_in_view(name: str, sysfs: Path = Path("/sys/class")) -> bool:
    """Whether that console is the one in front, with a display plugged in."""
    try:
        plugs = {path.read_text().strip() for path in sysfs.glob("drm/*/status")}
        # A small SPI display has a frame buffer and no plug.
        others = [path for path in sysfs.glob("graphics/fb*/name") if "drm" not in path.read_text()]
        return (sysfs / "tty/tty0/active").read_text().strip() == name and bool(others or "connected" in plugs)
    except OSError:
        return False


class LargeLetters:
    """Keeps the console in the largest font that leaves room for the compact layout."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._fitted: tuple[int, int] | None = None
        self._fitting: Thread | None = None

    def follow(self, size: tuple[int, int]) -> None:
        """Fits again, without waiting, if a display has come late or the system has loaded its own font."""
        if size != self._fitted and not (self._fitting and self._fitting.is_alive()):
            self._fitting = Thread(target=self.fit, daemon=True, name="Font")
            self._fitting.start()

    def fit(self) -> None:
        try:
            for font in FONTS:
                done = subprocess.run(
                    ["setfont", *font], stdin=self._descriptor, capture_output=True, timeout=LONGEST_S, check=False
                )
                width, height = os.get_terminal_size(self._descriptor)
                if done.returncode == 0 and width >= MIN_WIDTH and height >= MIN_HEIGHT:
                    break
            else:
                log.warning("The screen's letters stay small. %s", done.stderr.decode(errors="replace").strip())
        except (OSError, subprocess.SubprocessError) as error:
            log.warning("The screen's letters stay small (%s).", error)
        with suppress(OSError):
            width, height = os.get_terminal_size(self._descriptor)
            self._fitted = width, height
