"""Each way in which gpsd and gpsd-py3 go wrong, against a scripted server. test_live.py runs the real one."""

import json
import socket
from contextlib import suppress
from threading import Thread

import pytest

from edge.sensors.gps import GpsSource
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
