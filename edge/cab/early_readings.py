"""Keeping what the sensors read while the coach is still loading."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from threading import Event, Thread

from edge.cab.sensor_threads import SensorThreads

Values = dict[str, float]
# A second of the monotonic clock, and what the adapter and the receiver gave in it.
Second = tuple[int, Values, Values]


class EarlyReadings:
    def __init__(self, sensors: SensorThreads, clock: Callable[[], float] = time.monotonic) -> None:
        self._sensors, self._clock = sensors, clock
        self._kept: deque[Second] = deque()
        self._next = int(clock()) + 1
        self._stop = Event()
        self._thread = Thread(target=self._work, daemon=True, name="EarlyReadings")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def keep(self) -> None:
        """Takes the readings of the second that has just begun. Any that it was too late for are missing."""
        if (now := int(self._clock())) >= self._next:
            obd, gps = self._sensors.obd, self._sensors.gps
            self._kept.extend((second, {}, {}) for second in range(self._next, now))
            self._kept.append((now, obd.take() if obd else {}, gps.take() if gps else {}))
            self._next = now + 1

    def hand_over(self) -> Iterator[Second]:
        """Each second in turn. It goes on keeping them until the caller has caught up."""
        while self._kept:
            yield self._kept.popleft()
        self.stop()
        yield from self._kept

    def _work(self) -> None:
        while not self._stop.wait(self._next - self._clock()):
            self.keep()
