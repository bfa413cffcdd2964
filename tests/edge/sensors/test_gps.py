"""Each way in which gpsd and gpsd-py3 go wrong, against a scripted server. One test runs the real one."""

import json
import socket
import time
from contextlib import ExitStack, closing, suppress
from threading import Thread

import pytest

from edge.sensors.gps import GpsSource, parse_address
from edge.simulator.ports import Pty
from edge.simulator.receiver import sentences
from tests.support.daemons import needs_gpsd, start_gpsd
from tests.support.helpers import START, FakeClock, iso

FIX = {"mode": 3, "lat": 48.2, "lon": 11.3, "alt": 500.0, "speed": 10.0, "track": 90.0, "eps": 30.0}


class Gpsd:
    def __init__(self):
        self.server = socket.create_server(("127.0.0.1", 0))
        self.fix, self.utc, self.behaviour = dict(FIX), START, "answer"
        self.clock = FakeClock()
        self.source = GpsSource(self.server.getsockname(), self.clock, reply_s=0.5)
        Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with suppress(OSError):
            while True:
                client = self.server.accept()[0]
                with client, suppress(OSError):
                    self.converse(client)

    def converse(self, client):
        def send(kind, **fields):
            if self.behaviour != "hang":
                client.sendall(json.dumps({"class": kind, **fields}).encode() + b"\r\n")

        send("VERSION")
        for line in client.makefile():
            if self.behaviour == "exit":
                return
            if "WATCH" in line:
                send("DEVICES", devices=[])
                send("WATCH")
            elif self.fix is None:
                send("POLL", active=0, tpv=[], sky=[])
            else:
                send("POLL", active=1, tpv=[self.fix | {"time": iso(self.utc)}], sky=[{"satellites": []}])

    def tick(self, count=1, advance=1):
        for _ in range(count):
            self.clock.now += 1
            self.utc += advance
            self.source.poll()
            taken = self.source.take()
        return taken


@pytest.fixture
def gpsd():
    server = Gpsd()
    yield server
    server.source.close()
    server.server.close()


def test_speed_is_read_despite_a_large_error_estimate_and_no_satellite_count(gpsd):
    assert gpsd.tick(2) == {"lat": 48.2, "lon": 11.3, "alt_m": 500, "gps_speed_kmh": 36, "heading_deg": 90}


@pytest.mark.parametrize(
    ("fix", "channels"),
    [
        ({"mode": 1}, set()),
        (None, set()),
        (FIX | {"mode": 2}, {"lat", "lon", "gps_speed_kmh", "heading_deg"}),
        ({"mode": 3, "lat": 48.2, "lon": 11.3}, {"lat", "lon"}),
        (FIX | {"speed": 1.0}, {"lat", "lon", "alt_m", "gps_speed_kmh"}),
        (FIX | {"track": 0.0}, {"lat", "lon", "alt_m", "gps_speed_kmh", "heading_deg"}),
    ],
    ids=["no-fix", "no-receiver", "2d", "missing-fields", "walking-pace", "due-north"],
)
def test_what_is_missing_is_not_zero(gpsd, fix, channels):
    gpsd.fix = fix
    assert gpsd.tick(2).keys() == channels


def test_a_fix_whose_time_stands_still_is_no_fix(gpsd):
    assert gpsd.tick(5, advance=0) == {}
    assert gpsd.tick() != {}
    assert gpsd.tick(advance=0) == {}
    gpsd.tick(3, advance=0)
    assert gpsd.source.status == "no fix"


@pytest.mark.parametrize("behaviour", ["hang", "exit"])
def test_it_reconnects_after_gpsd_fails(gpsd, behaviour):
    gpsd.tick(2)
    gpsd.behaviour = behaviour
    assert gpsd.tick(4) == {}
    assert gpsd.source.status == "no gpsd"
    gpsd.behaviour = "answer"
    assert gpsd.tick(4)["lat"] == 48.2


def test_gps_time_is_trusted_after_three_3d_fixes_in_a_row(gpsd):
    gpsd.tick(3)
    gpsd.fix["mode"] = 2
    gpsd.tick()
    gpsd.fix["mode"] = 3
    gpsd.tick(2)
    assert gpsd.source.trusted is None
    gpsd.tick()
    assert gpsd.source.trusted.utc_s == gpsd.utc


def test_two_fixes_in_one_tick_are_taken_a_second_apart(gpsd):
    gpsd.tick(2)
    for speed in (11.0, 12.0):
        gpsd.fix["speed"], gpsd.utc = speed, gpsd.utc + 1
        gpsd.source.poll()
    assert [gpsd.source.take()["gps_speed_kmh"] for _ in range(2)] == pytest.approx([39.6, 43.2])


@needs_gpsd
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)], ids=["heading-last", "altitude-last"])
def test_a_fix_that_the_real_gpsd_gets_in_parts_is_taken_whole(order):
    clock, taken = FakeClock(), []
    with ExitStack() as stack:
        receiver = stack.enter_context(closing(Pty()))
        source = stack.enter_context(closing(GpsSource(parse_address(start_gpsd(stack, receiver.name)), clock)))
        for second in range(600):
            fix = {"lat": 48 + second / 5560, "lon": 11, "alt_m": 400, "gps_speed_kmh": 72, "heading_deg": 10}
            lines = sentences(fix, START + second).splitlines(keepends=True)
            for place in order:
                receiver.write(lines[place])
                time.sleep(0.02)
                clock.now += 1 / 3
                source.poll()
                # The tick comes when only the first sentence is in.
                if place == order[0] and source.status == "ok":
                    taken.append(source.take())
            if len(taken) > 10 and all(len(values) == 5 for values in taken[-8:]):
                break
            assert len(taken) < 40
    assert {(values["alt_m"], values["heading_deg"]) for values in taken[-8:]} == {(400, 10)}
    assert len({values["lat"] for values in taken[-8:]}) == 8


def test_gpsd_is_polled_more_often_only_while_a_fix_lacks_something(gpsd):
    gpsd.tick(2)
    assert not gpsd.source.watchful
    del gpsd.fix["track"]
    gpsd.tick()
    assert gpsd.source.watchful
    gpsd.tick(advance=0)
    assert not gpsd.source.watchful


def test_gpsd_is_polled_twice_a_second_unless_the_fixes_come_in_step(gpsd):
    gpsd.tick(5)
    assert gpsd.source.period_s() == 0.5
    gpsd.tick(10)
    assert gpsd.source.period_s() == 1
    gpsd.tick(advance=0)
    gpsd.tick(60)
    assert gpsd.source.period_s() == 0.5
