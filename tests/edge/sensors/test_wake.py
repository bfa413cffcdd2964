"""Leaving a parked car alone and noticing its next start, on a fake clock."""

import random

import pytest

from benchmarks.parking import DRIVING, PARKED, WAITING, Car, driven
from benchmarks.timed_wire import on_timed_wire
from edge.health.verdict import J1939, NO_ECU, NO_WAKE_SIGN, of_obd
from edge.sensors.key_off import KeyWatch
from edge.sensors.wake import TrafficSign, VoltageSign
from edge.simulator.adapter import FakeElm

NO_SIGN = "smart alternator, no sign at all"


@pytest.mark.parametrize("name", [name for name in PARKED if "no sign" not in name])
def test_requests_stop_within_30_s_and_the_drive_after_six_minutes_is_noticed(name):
    with driven(PARKED[name]) as drive:
        assert drive.park(360) <= 30
        adapter, ecu = of_obd(drive.source.status, drive.source.findings)
        assert (adapter.advice, ecu) == ("", NO_ECU)
        assert drive.source.take()["ecu_silent"] == 1
        assert drive.seconds_to_notice(8)


def test_a_unit_with_no_sign_stops_too_and_says_so_unless_it_is_set_to_ask():
    with driven(PARKED[NO_SIGN]) as drive:
        assert drive.park(100) <= 30
        assert of_obd(drive.source.status, drive.source.findings)[0].advice == NO_WAKE_SIGN
        drive.source.schedule.asks_when_parked = True
        assert drive.seconds_to_notice(25)


@pytest.mark.parametrize("name", WAITING)
def test_a_long_light_never_ends_the_trip(name):
    with driven(WAITING[name]) as drive:
        taken = drive.wait_at_light(120)
        assert not any("ecu_silent" in values for values in taken)
        assert name == "stop-start without" or all("obd_speed_kmh" in values for values in taken)
        assert drive.seconds_to_notice(3)


def test_a_run_time_that_stops_shows_key_off_even_while_the_converter_runs():
    with driven(Car(run_time=True, answers_when_off=True, waiting_volts=14.1)) as drive:
        drive.wait_at_light(20)
        key_off, drive.car = drive.wire.now, drive.car._replace(run_time=False)
        assert drive.wait_at_light(60)[-1]["ecu_silent"] == 1
        assert drive.wire.requested_at[-1] - key_off <= 30


@pytest.mark.parametrize(("amps", "left_after_s"), [(-16, 24), (2, 1820)])
def test_a_car_on_the_mains_is_left_at_once_and_one_that_seems_ready_in_the_end(amps, left_after_s):
    key = KeyWatch(0)
    for now in range(0, 4000, 4):
        key.note_readings(now, {"battery_a": amps}, moving=False)
        key.look(now, 14.0, None)
        if key.may_leave(now, would_wake=lambda: True):
            break
    assert now == left_after_s


def test_a_bus_that_fails_at_speed_is_asked_until_it_is_back():
    with driven(Car()) as drive:
        drive.elm.ignition = False
        drive.wire.poll(drive.source, 100)
        assert drive.seconds_to_notice(7)


def test_a_running_car_that_is_slow_to_answer_is_asked_until_it_does():
    with on_timed_wire(FakeElm(values=DRIVING, ignition=False)) as (wire, source):
        wire.poll(source, 100)
        wire.adapter.ignition = True
        wire.poll(source, 20)
        assert source.status == "ok"


@pytest.mark.parametrize("answers_when_off", [False, True])
def test_a_start_is_noticed_whenever_it_comes(answers_when_off):
    for stop_s in range(3, 40):
        with driven(Car(volts=12.4, chatter=True, answers_when_off=answers_when_off)) as drive:
            drive.park(stop_s)
            assert drive.seconds_to_notice(8), stop_s


def test_a_bus_that_our_own_requests_wake_is_left_to_sleep():
    with driven(Car(volts=12.4)) as drive:
        wire, key_off, drive.elm.ignition = drive.wire, drive.wire.now, False
        for _ in range(200):
            drive.elm.chatter = wire.now - wire.requested_at[-1] < 2.5 and wire.now > key_off + 15
            wire.poll(drive.source, 1)
        assert wire.requested_at[-1] - key_off <= 30


@pytest.mark.parametrize("restarts", [True, False])
def test_an_adapter_that_restarts_is_a_sign_and_one_that_loses_a_command_is_none(restarts):
    with driven(Car()) as drive:
        drive.park(40)
        before, until = len(drive.wire.requested_at), drive.wire.now + 6
        if restarts:
            drive.elm.answer(b"ATZ")
        else:
            drive.wire.loses = lambda line: drive.wire.now < until
        drive.wire.poll(drive.source, 20)
        assert drive.source.status == "no car"
        assert (len(drive.wire.requested_at) > before) == restarts


def test_a_unit_moved_to_a_j1939_lorry_says_so():
    with driven(Car()) as drive:
        drive.park(40)
        drive.wire.loses = lambda line: True
        drive.wire.poll(drive.source, 40)
        drive.wire.loses, drive.elm.protocol, drive.elm.j1939 = lambda line: False, "9", True
        drive.drive(40)
        assert of_obd(drive.source.status, drive.source.findings)[1] == J1939


def starts(volts, seconds=900):
    sign = VoltageSign()
    return [now / 5 for now in range(seconds * 5) if sign.shows_start(now / 5, volts(now / 5), asking=now < 120)]


def test_a_starters_dip_and_a_slow_rise_are_signs():
    assert starts(lambda now: 11.4 if 100 <= now < 100.4 else 12.4, 200) == [100.4]
    assert starts(lambda now: min(14.2, 12.5 + max(now - 100, 0) / 20), 200)[0] <= 110


def test_a_battery_that_settles_recovers_or_is_read_noisily_keeps_nothing_awake():
    noise = random.Random(1)
    assert not starts(lambda now: 13.9 - now / 3600)
    assert not starts(lambda now: 12.1 + min(now, 10) * 0.06 + now / 7200)
    assert len(starts(lambda now: 12.4 + noise.uniform(-0.3, 0.3))) <= 3


def test_on_a_bus_that_has_not_gone_to_sleep_only_new_senders_are_a_sign():
    sign, chance = TrafficSign(), random.Random(1)
    assert not any(sign.shows_start(chance.sample(range(60), 15)) for _ in range(300))
    assert any(sign.shows_start([100, 101, *chance.sample(range(60), 13)]) for _ in range(3))
