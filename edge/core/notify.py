"""Telling systemd how a service is."""

import os
import socket
from contextlib import suppress
from functools import cache


def tell_systemd(message: bytes) -> None:
    """Sends an sd_notify message. It never waits, and does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError):
            _sender().sendto(message, socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


@cache
def _sender() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
