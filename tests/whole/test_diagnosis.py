"""Faults are put into a unit, which then syncs. The trainer must name the part."""

import itertools
import json
import logging
import socket
import sqlite3
from contextlib import nullcontext
from functools import partial

import pytest

from edge.health import report
from edge.health.board import Board
from edge.health.watch import PERIOD_S, Watch
from edge.sensors.clock import boot_id
from edge.sensors.gps import GpsSource
from edge.sensors.obd import ObdSource, open_elm
from edge.sensors.wake import Findings
from edge.store import log_tail, vitals
from edge.store.folder import sole_agent
from tests.support.cab import Unit
from tests.support.console import signed_in
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import FakeClock, readings
from trainer.console.app import console

BOOTS = itertools.count()
DRIVING = readings(4, obd_speed_kmh=50, rpm=2000, maf_gs=10, gps_speed_kmh=50, lat=48.1, lon=11.5)
STOPPED = readings(2, obd_speed_kmh=0, rpm=800, maf_gs=3, gps_speed_kmh=0, lat=48.1, lon=11.5)
BY_GPS = readings(4, gps_speed_kmh=50, lat=48.1, lon=11.5)
PARKED = readings(1, ecu_silent=1)
ALARM, TEMPERATURE = "sys/class/hwmon/hwmon1/in0_lcrit_alarm", "sys/class/thermal/thermal_zone0/temp"
PI = {
    "sys/class/hwmon/hwmon0/name": "cpu_thermal",
    "sys/class/hwmon/hwmon1/name": "rpi_volt",
    "sys/class/thermal/thermal_zone0/type": "cpu-thermal",
    "run/softpedal-dips": 0,
    ALARM: 0,
    TEMPERATURE: 51_540,
}


class Pi:
    """The real agent, recorder and watch, on a made-up /sys. Each `boot` follows a power cut."""

    def __init__(self, folder, models, monkeypatch):
        self.depot, self.models, self.monkeypatch = DirectDepot(folder, monkeypatch), models, monkeypatch
        self.van, self.root, self.port, self.runs = self.depot.unit(), folder / "root", "/dev/ttyUSB0", True
        self.data = self.van.data
        for name, value in PI.items():
            self.set(name, value)

    def set(self, name, value):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{value}\n")

    def boot(self):
        self.clock = FakeClock()
        self.clock.boot = f"boot-{next(BOOTS)}"
        self.unit = Unit(self.data, self.models, self.clock, gps=True)
        return self.start()

    def start(self):
        self.watch = Watch(
            self.data, self.clock.boot, Board(self.root), lambda: self.unit.agent.seen, lambda: self.port
        )
        return self

    def run(self, part, seconds=31):
        """A few real ticks, and then so many seconds like the last of them."""
        self.unit.feed(part)
        return self.wait(seconds)

    def wait(self, seconds):
        for _ in range(0, seconds, PERIOD_S):
            self.watch.poll()
        return self

    def unplug(self):
        source = ObdSource(partial(open_elm, str(self.root / "no-such-port"), None), self.clock)
        source.poll()
        self.unit.obd.status = source.status
        return self

    def report(self, *options, code=0):
        with sole_agent(self.data) if self.runs else nullcontext():
            self.van("sync", *options, code=code)
        if options:
            self.depot.run("usb", options[1])
        return json.loads(self.depot.run("status", "--unit", "van", "--json").stdout)


@pytest.fixture
def pi(tmp_path, models, monkeypatch):
    return Pi(tmp_path, models, monkeypatch).boot()


def parked_overnight(pi):
    pi.run(DRIVING).run(STOPPED)
    pi.unit.obd.status, pi.unit.gps.status = "no car", "no fix"
    pi.run(PARKED, 400)


def wireless_adapter_asleep(pi):
    pi.port = "/dev/rfcomm0"
    pi.run(DRIVING).run(STOPPED).unplug().run(PARKED, 200)


def one_dip_and_a_tunnel(pi):
    dip(pi.run(DRIVING))
    pi.unit.gps.status = "no fix"
    pi.run(DRIVING, 200)


def key_off_twice(pi):
    for _ in range(2):
        pi.run(DRIVING).run(STOPPED).boot()


def adapter_unplugged(pi):
    pi.unplug().run(BY_GPS, 70)


def wireless_adapter_gone(pi):
    pi.port = "/dev/rfcomm0"
    pi.unplug().run(PARKED, 130)


def adapter_plugged_in_again(pi):
    adapter_unplugged(pi)
    pi.boot().run(DRIVING).run(DRIVING).run(DRIVING).run(STOPPED).boot()


def ecu_silent_on_the_road_then_parked(pi):
    pi.unit.obd.status = "no car"
    pi.run(BY_GPS, 100).run(PARKED)


def ecu_silent_while_charging(pi):
    pi.unit.obd.status, pi.unit.obd.findings = "no car", Findings(seems_on=True)
    pi.run(PARKED, 100)


def switched_on_thrice_with_no_sign_of_a_drive(pi):
    for _ in range(3):
        pi.boot().unit.obd.status, pi.unit.gps.status = "no car", "no fix"
        pi.run(PARKED, 215)


def gpsd_dead(pi):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        (source := GpsSource(unused.getsockname(), pi.clock)).poll()
    pi.unit.gps.status, pi.unit.gps.problem = source.status, source.problem
    pi.run(DRIVING, 70)


def receiver_blind(pi):
    pi.unit.gps.status = "no fix"
    pi.run(DRIVING, 340)


def dip(pi):
    for alarm in (1, 0):
        pi.set(ALARM, alarm)
        pi.wait(2)


def dips_and_then_a_reboot(pi):
    for _ in range(3):
        dip(pi.run(STOPPED))
    pi.boot()


def starter_dips_before_the_coach_is_up(pi):
    pi.set("run/softpedal-dips", 1)
    pi.boot().boot().boot()


def power_cut_twice_on_the_move(pi):
    pi.run(DRIVING).boot().run(DRIVING).boot()


def hot_afternoon_and_a_cool_morning(pi):
    pi.set(TEMPERATURE, 83_200)
    pi.run(STOPPED, 330).set(TEMPERATURE, 30_000)
    pi.boot()


def hangs_until_the_watchdog_comes(pi):
    for _ in range(3):
        vitals.note_stop(pi.data, pi.clock.boot, "watchdog", "ABRT")
        pi.start()


def killed_thrice_with_no_systemd(pi):
    pi.start().start().start()


def coach_not_running(pi):
    pi.run(DRIVING).runs = False


def card_full(pi):
    pi.monkeypatch.setattr("edge.store.outbox.room_bytes", lambda store: 30_000_000)


FAULTS = {
    parked_overnight: None,
    wireless_adapter_asleep: None,
    one_dip_and_a_tunnel: None,
    key_off_twice: None,
    adapter_plugged_in_again: None,
    adapter_unplugged: "adapter",
    wireless_adapter_gone: "adapter",
    ecu_silent_on_the_road_then_parked: "ECU",
    ecu_silent_while_charging: "ECU",
    switched_on_thrice_with_no_sign_of_a_drive: "ECU",
    gpsd_dead: "GPS",
    receiver_blind: "GPS",
    dips_and_then_a_reboot: "supply",
    starter_dips_before_the_coach_is_up: "supply",
    power_cut_twice_on_the_move: "supply",
    hot_afternoon_and_a_cool_morning: "cooling",
    hangs_until_the_watchdog_comes: "software",
    killed_thrice_with_no_systemd: "software",
    coach_not_running: "software",
    card_full: "card",
}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_the_part_is_named(pi, fault):
    fault(pi)
    unit, part = pi.report()["unit"], FAULTS[fault]
    assert [one["part"] for one in unit["faults"]] == ([part] if part else [])
    assert unit["condition"] == ("needs a visit" if part else "working")


@pytest.mark.parametrize("by_stick", [False, True])
def test_a_read_only_card_is_told_of_and_so_is_its_recovery(pi, tmp_path, by_stick):
    connect, options = sqlite3.connect, ("--usb", tmp_path) if by_stick else ()

    def read_only(path, **options):
        return connect(f"file:{path}?mode={'ro' if 'softpedal.db' in str(path) else 'rwc'}", uri=True, **options)

    pi.run(DRIVING).boot()
    with pi.monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", read_only)
        unit = pi.report(*options, code=1)["unit"]
    assert unit["part"] == "card" and "readonly" in unit["faults"][0]["headline"]
    assert pi.report(*options)["unit"]["condition"] == "working"


def test_a_board_without_sensors_reports_no_figures(pi):
    pi.root = pi.root / "nothing"
    (pi.data / vitals.FILE_NAME).write_text("{spoilt")
    tally = pi.boot().run(DRIVING).report()["unit"]["health"]["diagnosis"]["tally"]
    assert (tally["dips"], tally["hottest_c"]) == (None, None)


def test_a_fault_is_kept_until_it_has_been_heard_and_driven_off(pi, monkeypatch):
    monkeypatch.setattr(vitals, "TALLY_S", 200)
    dips_and_then_a_reboot(pi)
    pi.run(DRIVING, 1000)
    for _ in range(2):
        assert pi.report()["unit"]["part"] == "supply"
        pi.wait(600)
    assert pi.report()["unit"]["part"] is None


@pytest.mark.parametrize(("up_s", "status"), [(40, "skipped"), (400, "fail"), (1030, "skipped")])
def test_an_installed_coach_is_given_time_to_start_and_restart(tmp_path, monkeypatch, up_s, status):
    monkeypatch.setattr(report, "is_installed", lambda: True)
    monkeypatch.setattr(report, "time", FakeClock(up_s))
    if up_s > 1000:
        vitals.save(tmp_path, vitals.Vitals(boot_id(), stopped_s=1000))
    assert report.check_coach(tmp_path).status == status


def crash(pi):
    place = {"Ana Lee": 48.123456}
    with pytest.raises(KeyError), log_tail.kept(pi.data, ["Ana Lee"]):
        logging.getLogger("edge.test").warning("ana lee at 48.123456,-11.54321 <b>\x1b[2J with %s", "0f" * 16)
        logging.getLogger("edge.test").warning("socket://me:hunter2@192.168.100.200:35000 has no 'Bob'")
        place["Carla"]


def test_the_log_holds_a_crash_and_nothing_private_and_is_for_operators(pi, tmp_path):
    crash(pi)
    found = pi.report("--usb", tmp_path)
    log, path = "\n".join(found["log"]), f"/units/{found['unit']['id']}"
    assert "test_diagnosis.py" in log and log.endswith("in crash\nKeyError") and "192.168.100.200:35000" in log
    assert not [word for word in ("ana", "48.1", "11.5", "0f0f", "hunter2", "Bob", "Carla", "\x1b") if word in log]
    app = console(pi.depot.home, 8443)
    operator, viewer = signed_in(app, "Olga", "operator"), signed_in(app, "Vic", "viewer")
    assert "&lt;b&gt;" in operator.get(f"/data{path}").text and operator.get(f"/api/v1{path}").json()["log"]
    for address in (f"/data{path}", f"/api/v1{path}", "/api/v1/units"):
        assert viewer.get(address).status == 200 and "KeyError" not in viewer.get(address).text


@pytest.mark.parametrize("what", [("--driver", "Ana"), ("--vehicle", "van")])
def test_the_log_goes_with_an_erasure(pi, what):
    if what[0] == "--driver":
        pi.van.drive(1, seconds=60, options=what)
    crash(pi)
    assert pi.report()["log"]
    pi.depot.run("erase", *what, "--yes")
    assert pi.report()["log"] == [] and log_tail.read(pi.data) == []
    assert not any(b"KeyError" in path.read_bytes() for path in pi.depot.home.glob("catalogue.db*"))


def test_the_log_is_capped_and_a_loop_of_crashes_stops_writing(tmp_path):
    log_tail.append(tmp_path, [f"line {number} {'x' * 200}" for number in range(500)])
    assert (tmp_path / log_tail.FILE_NAME).stat().st_size <= log_tail.TAIL_BYTES
    assert log_tail.read(tmp_path)[-1].startswith("line 499")
    (tmp_path / log_tail.STACKS_NAME).write_text('Current thread 0x1:\n  File "/a/edge/cab/agent.py", line 7 in tick\n')
    for _ in range(30):
        vitals.note_stop(tmp_path, "boot", "watchdog")
    told = log_tail.read(tmp_path)
    assert sum("it hung" in line for line in told) == vitals.CRASH_LOOP and "at edge/cab/agent.py:7 in tick" in told
