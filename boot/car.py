"""The bench car of `softpedal simulate` on its two pseudo-terminals, with a key and a pedal for the checks."""

import time
from collections import deque
from math import isnan, nan
from threading import Event, Thread

from edge.commands.simulate import CAN_REPLY_S
from edge.core.readings import ENGINE_CHANNELS, length
from edge.simulator.adapter import FakeElm
from edge.simulator.bench import CHARGING_VOLTS, PARKED_VOLTS
from edge.simulator.car import CARS
from edge.simulator.choices import PROTOCOLS
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.ports import AdapterPort, Pty
from edge.simulator.receiver import sentences
from edge.simulator.route import make_route
from edge.simulator.sense import sense

SEED, ROUTE_KM = 1, 1


class Car:
    def __init__(self) -> None:
        model = CARS["petrol"]
        readings = sense(drive(model, tempered(1), make_route([("urban", ROUTE_KM)], SEED)), model, SEED, "maf")
        self._route = [{name: float(column[at]) for name, column in readings.items()} for at in range(length(readings))]
        self._ahead = deque[dict[str, float]]()
        self._now = self._route[0]
        self._elm = FakeElm(PROTOCOLS["can"], "1SPDL0BENCH000000")
        self._elm.fuel_code = model.fuel_code
        self.engine_on = False
        self.driven_km = 0.0
        self.first_read_at: float | None = None
        """When the adapter first gave the speed, by this computer's monotonic clock."""
        self.adapter, self.receiver = AdapterPort(self._answer, delay_s=CAN_REPLY_S), Pty()
        self._stop = Event()
        self._thread = Thread(target=self._play, daemon=True)
        self._thread.start()

    @property
    def driving(self) -> bool:
        return bool(self._ahead)

    def drive(self) -> None:
        """Sets off harshly, and idles at the route's end."""
        self.engine_on = True
        self._ahead.extend(self._route)

    def cruise(self) -> None:
        """Holds the route's top speed, and the receiver has no fix yet."""
        self.engine_on = True
        self._now = max(self._route, key=lambda second: second["obd_speed_kmh"]) | {"lat": nan}

    def park(self) -> None:
        self._ahead.clear()
        self._now = self._now | {"obd_speed_kmh": 0, "gps_speed_kmh": 0}
        self.engine_on = False

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self.adapter.close()
        self.receiver.close()

    def _answer(self, line: bytes) -> bytes:
        reply = self._elm.answer(line)
        asks_speed = line.startswith(b"01") and b"0D" in line
        if self.first_read_at is None and asks_speed and self._elm.ignition:
            self.first_read_at = time.monotonic()
        return reply

    def _play(self) -> None:
        while not self._stop.wait(1 - time.monotonic() % 1):
            if self._ahead:
                self._now = self._ahead.popleft()
            self.driven_km += self._now["obd_speed_kmh"] / 3600
            self._elm.ignition = self.engine_on
            self._elm.volts = CHARGING_VOLTS if self.engine_on else PARKED_VOLTS
            self._elm.values = {name: self._now[name] for name in ENGINE_CHANNELS if not isnan(self._now[name])}
            self.receiver.drop_unread()
            self.receiver.write(sentences(self._now, int(time.time())))
