"""Connecting, key-off and waking, with a fake adapter on a fake clock (simulated)"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks.timed_wire import on_timed_wire
from edge.simulator.adapter import FakeElm

DRIVING = {"obd_speed_kmh": 50.0, "rpm": 2000.0, "load_pct": 40.0, "maf_gs": 12.5}
PARKED_VOLTS = 12.4


class Car(NamedTuple):
    protocol: str = "6"
    volts: float = 14.1
    """While the engine or the converter runs."""
    waiting_volts: float = PARKED_VOLTS
    """At a light, with the engine stopped."""
    gps: bool = False
    chatter: bool = False
    answers_when_off: bool = False
    run_time: bool = False
    """Whether it has a run time, which counts on at a light."""
    electric: bool = False
    surges: bool = False
    """Whether a smart alternator charges for a while, as it does downhill."""


class Drive:
    """Puts a car through its states, and keeps what the unit takes and sends."""

    def __init__(self, car: Car, wire, source) -> None:
        self.car, self.wire, self.source, self.elm = car, wire, source, wire.adapter
        source.protocol = car.protocol

    def _hold(self, seconds: int, kmh: float, rpm: float, volts: float, on: bool = True) -> list[dict[str, float]]:
        car, elm = self.car, self.elm
        elm.values = DRIVING | {"obd_speed_kmh": kmh, "rpm": 0 if car.electric else rpm}
        elm.ignition, elm.volts, elm.chatter = on or car.answers_when_off, volts, on and car.chatter
        self.source.moving = kmh > 15 if car.gps else None
        taken = []
        for _ in range(seconds):
            if car.run_time:
                elm.run_s = (elm.run_s or 0) + on
            before = self.wire.now
            values = self.wire.poll(self.source, 1).popitem()[1]
            taken += [{}] * int(self.wire.now - before - 1) + [values]
            if len(taken) >= seconds:
                break
        return taken

    def drive(self, seconds: int, volts: float | None = None) -> list[dict[str, float]]:
        return self._hold(seconds, 50, 2000, volts or self.car.volts)

    def wait_at_light(self, seconds: int) -> list[dict[str, float]]:
        return self._hold(2, 0, 800, self.car.volts) + self._hold(seconds, 0, 0, self.car.waiting_volts)

    def park(self, seconds: int) -> float:
        """Switches off, and gives the seconds until the last request on the bus."""
        self._hold(2, 0, 800, self.car.volts)
        key_off = self.wire.now
        self._hold(seconds, 0, 0, PARKED_VOLTS, on=False)
        return self.wire.requested_at[-1] - key_off

    def seconds_to_notice(self, within: int = 60) -> int | None:
        return next((n for n, values in enumerate(self.drive(within), 1) if values.get("obd_speed_kmh")), None)


@contextmanager
def driven(car: Car) -> Iterator[Drive]:
    with on_timed_wire(FakeElm(car.protocol)) as (wire, source):
        drive = Drive(car, wire, source)
        drive.drive(40)
        if car.surges:
            drive.drive(40, volts=14.6)
        yield drive


def lost_request_s(protocol: str) -> int:
    """The most that one lost command, whichever it is, adds to reconnecting."""

    def seconds_to_reconnect(is_lost: Callable[[int], bool]) -> int:
        with on_timed_wire(FakeElm(protocol, values=DRIVING)) as (wire, source):
            source.protocol, sent = protocol, count()
            wire.loses = lambda line: is_lost(next(sent)) and source.status != "ok"
            while "rpm" not in wire.poll(source, 1).popitem()[1] and wire.now < 60:
                pass
            return int(wire.now)

    return max(seconds_to_reconnect(lost.__eq__) for lost in range(25)) - seconds_to_reconnect(lambda _: False)


PARKED = {
    "ordinary alternator": Car(),
    "the same on K-line": Car(protocol="3"),
    "smart alternator, GPS": Car(volts=12.6, gps=True),
    "smart alternator, traffic on the bus": Car(volts=12.6, chatter=True),
    "the same, having charged once on the way": Car(volts=12.6, chatter=True, surges=True),
    "smart alternator, no sign at all": Car(volts=12.6),
    "ECU answers when off": Car(answers_when_off=True),
    "the same, smart alternator, GPS": Car(volts=12.6, gps=True, answers_when_off=True),
    "the same, smart alternator, traffic on the bus": Car(volts=12.6, chatter=True, answers_when_off=True),
    "the same, no sign at all": Car(volts=12.6, answers_when_off=True),
    "electric, ECU answers when off": Car(electric=True, answers_when_off=True),
}
WAITING = {
    "hybrid": Car(waiting_volts=14.1, gps=True),
    "electric, converter at 13 V": Car(volts=14.4, waiting_volts=13.0, electric=True, gps=True),
    "stop-start with run time": Car(run_time=True, gps=True),
    "stop-start without, and no sign": Car(volts=12.6),
    "stop-start without": Car(),
}


def run(_: Path) -> None:
    print("| Parked for six minutes | Last request after key-off, s | Next drive noticed after, s |\n|---|---|---|")
    for name, car in PARKED.items():
        with driven(car) as drive:
            print(f"| {name} | {drive.park(360):.0f} | {drive.seconds_to_notice() or 'never'} |")
    print("\n| Two minutes at a light | Seconds read | Read again after, s |\n|---|---|---|")
    for name, car in WAITING.items():
        with driven(car) as drive:
            read = sum("obd_speed_kmh" in values for values in drive.wait_at_light(120)[2:])
            print(f"| {name} | {read} | {drive.seconds_to_notice() or 'never'} |")
    print(f"\nA request lost while reconnecting: {lost_request_s('6')} s on CAN, {lost_request_s('3')} s on K-line.")
