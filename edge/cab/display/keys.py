"""Single keys from the terminal, without waiting for any."""

import os
import re
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from edge.cab.display.console import console_name

Keys = Callable[[], str]

# In this mode the Linux console gives each key of a number pad its own code, whatever the state of Num Lock.
_PAD_CODES_ON, _PAD_CODES_OFF = b"\x1b=", b"\x1b>"
_PAD = {f"\x1bO{code}": key for code, key in zip("pqrstuvwxySRQM", "0123456789-*/\n", strict=True)}
_ESCAPED = re.compile(r"\x1b(?:O.|\[\[?[\d;]*.|.)?")


@contextmanager
def open_keys() -> Iterator[Keys]:
    """A function that gives the keys typed since its last call. It needs a POSIX terminal in the foreground."""
    if sys.platform == "win32" or not _in_foreground():
        yield str
        return
    import termios
    import tty

    terminal = sys.stdin.fileno()
    on_console = console_name(terminal) is not None

    def set_pad(mode: bytes) -> None:
        if on_console:
            with suppress(OSError):
                os.write(terminal, mode)

    def typed() -> str:
        with suppress(OSError):
            if select.select([terminal], [], [], 0)[0]:
                keys = os.read(terminal, 256).decode(errors="ignore")
                # Function and arrow keys send digits and letters after an escape, and are dropped.
                return _ESCAPED.sub(lambda code: _PAD.get(code[0], "") if on_console else "", keys)
        return ""

    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    set_pad(_PAD_CODES_ON)
    try:
        yield typed
    finally:
        set_pad(_PAD_CODES_OFF)
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, before)


def _in_foreground() -> bool:
    """Whether this is the terminal's foreground job. A background job that touches the terminal is stopped."""
    with suppress(OSError, ValueError, AttributeError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False
