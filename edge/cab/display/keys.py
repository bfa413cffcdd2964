"""Single keys from the terminal, without waiting for any."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Keys = Callable[[], str]


@contextmanager
def open_keys() -> Iterator[Keys]:
    """A function that gives the keys typed since its last call. It needs a POSIX terminal in the foreground."""
    if sys.platform == "win32" or not _in_foreground():
        yield str
        return
    import termios
    import tty

    terminal = sys.stdin.fileno()

    def typed() -> str:
        with suppress(OSError):
            if select.select([terminal], [], [], 0)[0]:
                keys = os.read(terminal, 256).decode(errors="ignore")
                # Function and arrow keys send digits after an escape.
                return keys.partition("\x1b")[0]
        return ""

    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield typed
    finally:
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, before)


def _in_foreground() -> bool:
    """Whether this is the terminal's foreground job. A background job that touches the terminal is stopped."""
    with suppress(OSError, ValueError, AttributeError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False
