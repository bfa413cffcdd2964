"""Adapters and cars that are hard to connect to, on a fake clock."""

import json
from collections import deque

import pytest

from benchmarks.parking import lost_request_s
from benchmarks.timed_wire import on_timed_wire
from edge.sensors.elm import Elm
from edge.sensors.frames import by_message, is_j1939
from edge.simulator.adapter import FakeElm
from edge.simulator.bench import fit_faults
from edge.simulator.ecus import ENGINE, GEARBOX
from tests.support.adapter import CAR


@pytest.mark.parametrize("protocol", ["6", "7", "9", "3", "5", "1"])
@pytest.mark.parametrize("quirk", ["no-checksum", "doubled", "search-fails", "search-refused", "deaf"])
def test_a_quirk_of_the_adapter_costs_no_reading(protocol, quirk):
    elm = FakeElm(protocol, values=CAR, fault_codes=(0x0301, 0x0420), ecus=(ENGINE, GEARBOX))
    fit_faults(elm, [quirk])
    with on_timed_wire(elm) as (wire, source):
        *_, taken = wire.poll(source, 50).values()
    assert (taken["obd_speed_kmh"], taken["rpm"], taken["maf_gs"]) == (50, 2000, 12.5)
    assert (source.protocol, source.facts.vin, source.facts.fault_codes) == (protocol, elm.vin, ("P0301", "P0420"))
    assert elm.commands.count("ATZ") == 1


def test_a_cut_reply_from_a_clone_without_checksums_is_no_value():
    elm = FakeElm("3", values=CAR, prints_checksum=False)
    with on_timed_wire(elm) as (wire, source):
        wire.poll(source, 10)
        elm.faults.extend(["cut"] * 20)
        assert {taken.get("rpm") for taken in wire.poll(source, 10).values()} == {2000, None}


def test_a_message_printed_twice_counts_once_and_a_long_one_keeps_its_like_frames():
    long = ["7E81080" + "00" * 6, *(f"7E82{number % 16:X}" + "00" * 7 for number in range(1, 19))]
    assert by_message([*long, "7E903410D32", *long], "6") == [long, ["7E903410D32"]]


def test_a_clone_without_attp_is_told_its_protocol_all_the_same():
    elm = FakeElm("7", values=CAR, search="fails", unknown_commands=tuple(f"ATTP{n}" for n in range(10)))
    with on_timed_wire(elm) as (wire, _):
        assert Elm(wire.portstr).connect(None) == "7"


@pytest.mark.parametrize("protocol", ["6", "3"])
def test_any_request_lost_while_reconnecting_costs_at_most_5_s(protocol):
    assert 3 <= lost_request_s(protocol) <= 5


def test_listening_sends_nothing_and_leaves_the_adapter_usable():
    elm = FakeElm(values=CAR, chatter=True)
    with on_timed_wire(elm) as (wire, _):
        link = Elm(wire.portstr)
        assert (link.listen("6"), link.listen("8"), link.listen("3")) == ([0x1A0] * 3, [], None)
        assert elm.bus_requests == 0
        assert link.connect("6") == "6"


def test_an_adapter_that_cannot_promise_silence_is_not_asked_to_listen():
    elm = FakeElm(chatter=True, unknown_commands=("ATCSM1",))
    with on_timed_wire(elm) as (wire, _):
        assert Elm(wire.portstr).listen("6") is None
    assert "ATMA" not in elm.commands


@pytest.mark.parametrize("j1939", [True, False])
def test_j1939_is_told_from_a_cars_29_bit_traffic_and_never_asked_at_the_wrong_speed(j1939):
    elm = FakeElm("9", j1939=j1939, ignition=j1939, chatter=True)
    with on_timed_wire(elm) as (wire, _):
        link = Elm(wire.portstr)
        assert is_j1939(link.listen("9")) == j1939
        assert link.connect(None) is None
    sent = " ".join(elm.commands)
    assert "ATTP9 0100" in sent and "ATTP6 0100" not in sent


def doctors_view(cli, elm, code):
    with on_timed_wire(elm) as (wire, _):
        return json.loads(cli("doctor", "--json", "--obd", wire.portstr, code=code).stdout)["checks"][:2]


@pytest.mark.parametrize(
    ("car", "told"),
    [
        ({"ignition": False, "volts": 12.4}, "Turn the ignition on"),
        ({"protocol": "9", "j1939": True}, "speaks J1939, which cannot be read"),
        ({"protocol": "7", "j1939": True, "volts": 24.8}, "speaks J1939, which cannot be read"),
        ({"ignition": False, "volts": 14.1}, "seems on"),
        ({"faults": deque(["refusal"] * 99), "volts": 12.4}, "seems on"),
        ({"faults": deque(["silent"] * 99), "volts": 12.4}, "The fault is the adapter's"),
    ],
)
def test_doctor_blames_the_ignition_only_when_nothing_shows_that_it_is_on(cli, car, told):
    _, ecu = doctors_view(cli, FakeElm(values=CAR, **car), code=1)
    words = f"{ecu['detail']} {ecu['advice']}"
    assert told in words and ("ignition" in words) == ("ignition" in told)


@pytest.mark.parametrize(
    ("volts", "chatter", "warns"), [(12.6, False, True), (12.6, True, False), (14.1, False, False)]
)
def test_doctor_says_when_nothing_would_wake_the_unit(cli, volts, chatter, warns):
    adapter, _ = doctors_view(cli, FakeElm(values=CAR, volts=volts, chatter=chatter), code=0)
    assert ("No sign would wake" in adapter["advice"]) == warns
