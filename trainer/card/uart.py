"""Freeing the UART on pins 8 and 10 for a receiver or an adapter."""

import re
from pathlib import Path

from edge.core.files import write_whole

PORT = "/dev/serial0"
# Each is those pins on some models only: on a Pi 3 or 4, ttyAMA0 is Bluetooth's, and a Pi 5 has no ttyS0.
_OTHER_NAMES = ("/dev/ttyAMA0", "/dev/ttyS0")
_CONSOLE = re.compile(rb"(?<!\S)(?:console|kgdboc)=(?:serial0|ttyAMA0|ttyS0)(?:,\S*)?(?!\S) ?")
# It goes last, so that it wins. A Pi 5's serial0 is its debug socket, until uart0_console moves it to the pins.
_LINES = b"""
# Softpedal: the UART on pins 8 and 10, as /dev/serial0.
[all]
enable_uart=1
[pi5]
dtparam=uart0=on
dtparam=uart0_console
[all]
"""


def on_any_model(port: str) -> str:
    return PORT if port in _OTHER_NAMES else port


def free_uart(boot: Path) -> None:
    """Turns the UART on, and takes the kernel's messages and the login prompt off it. All else in both files stays."""
    config, cmdline = (boot / "config.txt").read_bytes(), (boot / "cmdline.txt").read_bytes()
    freed = _CONSOLE.sub(b"", cmdline)
    # With no console named, the kernel takes the UART.
    if not re.search(rb"(?<!\S)console=", freed):
        freed = b"console=tty1 " + freed
    if freed != cmdline:
        write_whole(boot / "cmdline.txt", freed)
    if _LINES not in config.replace(b"\r\n", b"\n"):
        write_whole(boot / "config.txt", config + _LINES)
