"""Pseudo-terminals and loopback sockets for the fake devices. Only `simulate` and the tests use these."""

import os
import select
import socket
import termios
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Self

Answer = Callable[[bytes], bytes]


class Pty:
    def __init__(self) -> None:
        # Holding the far end open too keeps the terminal alive between clients.
        self.fd, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self.fd, False)
        self.name = os.ttyname(self._far)

    def write(self, data: bytes) -> None:
        """Writes, and like a serial line drops the data if nobody is reading."""
        with suppress(BlockingIOError):
            os.write(self.fd, data)

    def drop_unread(self) -> None:
        """Discards unread output, so that a gpsd that starts late gets no old fixes."""
        termios.tcflush(self._far, termios.TCIFLUSH)

    def close(self) -> None:
        os.close(self.fd)
        os.close(self._far)


class AdapterPort:
    """Serves an adapter on a pseudo-terminal, or like a Wi-Fi one on a loopback port."""

    def __init__(self, answer: Answer, wifi: bool = False, delay_s: float = 0.0, split: bool = False) -> None:
        self._answer, self._delay_s, self._split = answer, delay_s, split
        self._stop = Event()
        self._port = socket.create_server(("127.0.0.1", 0)) if wifi else Pty()
        port = self._port
        self.name = port.name if isinstance(port, Pty) else f"socket://127.0.0.1:{port.getsockname()[1]}"
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            self._port.close()

    def _readable(self, fd: int) -> bool:
        while not self._stop.is_set():
            if select.select([fd], [], [], 0.05)[0]:
                return True
        return False

    def _serve(self) -> None:
        if isinstance(self._port, Pty):
            self._converse(self._port.fd)
            return
        while self._readable(self._port.fileno()):
            with self._port.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with suppress(ConnectionError):
                    self._converse(client.fileno())

    def _converse(self, fd: int) -> None:
        typed = b""
        while self._readable(fd) and (data := os.read(fd, 256)):
            *lines, typed = (typed + data).split(b"\r")
            if typed == b" ":
                # This ends listening, and needs no carriage return.
                lines, typed = [*lines, typed], b""
            for line in lines:
                reply = self._answer(line)
                time.sleep(0 if line.upper().startswith(b"AT") else self._delay_s)
                # Bluetooth breaks a reply wherever it likes.
                size = 7 if self._split else max(len(reply), 1)
                for at in range(0, len(reply), size):
                    with suppress(BlockingIOError):
                        os.write(fd, reply[at : at + size])
                    time.sleep(0.004 if self._split else 0)
