"""A serial line to a fake adapter on a fake clock, so that hours of waiting and listening pass in a moment."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

from edge.sensors import elm
from edge.sensors.obd import ObdSource
from edge.simulator.adapter import FakeElm

RESET_S, SETTING_S, CAN_S, K_LINE_S, SLOW_START_S, FAILED_SEARCH_S = 0.8, 0.01, 0.06, 0.17, 2.7, 8.0


class TimedWire:
    """Stands in for both the port and the `time` module of the adapter's link. Replies take as long as real ones."""

    timeout = write_timeout = 0.01
    baudrate, portstr = 38400, "/dev/rfcomm0"

    def __init__(self, adapter: FakeElm) -> None:
        self.adapter, self.now = adapter, 0.0
        adapter.clock = self.monotonic
        self.loses: Callable[[bytes], bool] = lambda line: False
        """Whether a command is lost on its way to the adapter."""
        self.requested_at: list[float] = []
        """The time of each request on the vehicle's bus."""
        self._coming: deque[tuple[float, bytes]] = deque()
        self._started = False

    def monotonic(self) -> float:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds

    def write(self, data: bytes) -> None:
        line = data.removesuffix(b"\r")
        if self.loses(line):
            return
        if line == b"ATZ":
            self.now += RESET_S
        before = self.adapter.bus_requests
        reply = self.adapter.answer(line)
        if self.adapter.bus_requests == before:
            self._started = self._started and not line.startswith((b"ATZ", b"ATTP", b"ATSP", b"ATPC"))
            self._coming.append((self.now + SETTING_S, reply))
            return
        self.requested_at.append(self.now)
        searching, word, rest = reply.rpartition(b"SEARCHING...")
        self._coming += [(self.now, searching + word), (self.now + self._bus_s(reply), rest)]

    def _bus_s(self, reply: bytes) -> float:
        if b"UNABLE" in reply:
            return FAILED_SEARCH_S
        if self.adapter.protocol in "6789":
            return CAN_S
        started, self._started = self._started, True
        return K_LINE_S if started else SLOW_START_S

    def read(self, size: int) -> bytes:
        self.now += self.timeout
        return self._coming.popleft()[1] if self._coming and self._coming[0][0] <= self.now else b""

    def reset_input_buffer(self) -> None:
        self._coming.clear()

    def close(self) -> None:
        pass

    def poll(self, source: ObdSource, seconds: float) -> dict[int, dict[str, float]]:
        """Polls once a second, as the sensor's thread does, and gives what each tick would take."""
        taken, until = {}, self.now + seconds
        while self.now < until:
            source.poll()
            self.now = int(self.now) + 1
            taken[int(self.now)] = source.take()
        return taken


@contextmanager
def on_timed_wire(adapter: FakeElm) -> Iterator[tuple[TimedWire, ObdSource]]:
    wire = TimedWire(adapter)
    with patch.object(elm, "time", wire), patch("serial.serial_for_url", return_value=wire):
        yield wire, ObdSource(lambda: elm.Elm(wire.portstr), wire.monotonic)
