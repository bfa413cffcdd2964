"""When the Pi's sync service starts a sync."""

import json
import socket
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from threading import Timer

import pytest

from edge.store.handover import GO_AHEAD_S
from edge.store.sync_request import ask_for_sync
from edge.sync import lookout
from tests.support.cab import DRIVING, KEY_OFF, STANDING, Unit


class Yard:
    """A lookout on a fake clock, with a trainer that can come and go."""

    def __init__(self, data):
        self.now, self.in_reach, self.result, self.syncs, self.probes = 0, True, "done", [], 0
        self.during_probe = self.during_sync = lambda: None
        self.lookout = lookout.Lookout(data, self.probe, self.sync, lambda: self.now)

    def probe(self):
        self.probes += 1
        self.during_probe()
        return self.in_reach

    def sync(self):
        self.syncs.append(self.now)
        self.during_sync()
        return self.result

    def pauses_in(self, seconds):
        """The time from now to the next sync, and those between the later ones."""
        self.syncs = [self.now]
        for _ in range(seconds // lookout.LOOK_EVERY_S):
            self.lookout.look()
            self.now += lookout.LOOK_EVERY_S
        return [later - earlier for earlier, later in pairwise(self.syncs)]


@pytest.fixture
def yard(tmp_path, monkeypatch):
    monkeypatch.setattr(lookout, "NETWORK_CAME_UP", tmp_path / "network")
    return Yard(tmp_path)


def test_no_sync_starts_until_the_trainer_answers_and_then_one_does_at_once(yard):
    yard.in_reach = False
    assert yard.pauses_in(3600) == []
    yard.in_reach = True
    assert yard.pauses_in(3) == [0]


def test_a_parked_unit_syncs_ever_more_seldom_and_starts_afresh_after_a_drive(yard):
    assert yard.pauses_in(1100) == [0, 30, 60, 120, 240, 300, 300]
    assert yard.probes == 7 and lookout.LONGEST_PAUSE_S <= GO_AHEAD_S / 2
    yard.in_reach = False
    yard.pauses_in(600)
    yard.in_reach = True
    assert yard.pauses_in(60) == [0, 30]


@pytest.mark.parametrize(("result", "pauses"), [("updating", [0, 30, 30, 30]), ("cut off", [0, 3, 6, 12, 24, 30])])
def test_unfinished_work_is_taken_up_sooner(yard, result, pauses):
    yard.result = result
    assert yard.pauses_in(100) == pauses


@pytest.mark.parametrize("name", ["network", "enrolment.json"])
def test_a_new_network_or_enrolment_ends_the_pause(yard, tmp_path, name):
    yard.pauses_in(500)
    (tmp_path / name).touch()
    assert yard.pauses_in(10) == [0]


def test_a_trip_ends_the_pause_once_it_is_closed_even_by_the_next_start(yard, tmp_path, models):
    yard.pauses_in(500)
    unit = Unit(tmp_path, models)
    unit.feed(DRIVING, STANDING)
    assert yard.pauses_in(10) == []
    unit.feed(KEY_OFF)
    assert yard.pauses_in(10) == [0]
    unit.feed(DRIVING)
    Unit(tmp_path, models)
    assert yard.pauses_in(10) == [0]


def test_a_trip_that_ends_during_a_sync_gets_another(yard, tmp_path):
    yard.during_sync = lambda: ask_for_sync(tmp_path)
    assert yard.pauses_in(6) == [0, 3]


def test_a_network_that_comes_up_during_the_wait_for_the_trainer_brings_only_one_sync(yard, tmp_path):
    yard.during_probe = (tmp_path / "network").touch
    assert yard.pauses_in(20) == [0]


def test_the_probe_finds_any_address_that_listens_and_sends_nothing(tmp_path, monkeypatch):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as listening:
        closed.bind(("127.0.0.1", 0))
        urls = [f"https://127.0.0.1:{one.getsockname()[1]}" for one in (closed, listening)]
        (tmp_path / "enrolment.json").write_text(json.dumps({"urls": urls}))
        assert lookout.trainer_answers(tmp_path)
        with listening.accept()[0] as caller:
            assert caller.recv(1) == b""
        monkeypatch.setattr(lookout, "PROBING_S", 0.05)
        (tmp_path / "enrolment.json").write_text(json.dumps({"urls": urls[:1]}))
        assert not lookout.trainer_answers(tmp_path)


def test_the_probe_keeps_trying(tmp_path, monkeypatch):
    monkeypatch.setattr(lookout, "LOOK_EVERY_S", 0.02)
    with socket.socket() as late:
        late.bind(("127.0.0.1", 0))
        (tmp_path / "enrolment.json").write_text(json.dumps({"urls": [f"https://127.0.0.1:{late.getsockname()[1]}"]}))
        Timer(0.1, late.listen).start()
        assert lookout.trainer_answers(tmp_path)


def test_a_forwarded_port_that_hangs_up_is_no_trainer(tmp_path, monkeypatch):
    monkeypatch.setattr(lookout, "PROBING_S", 0.4)
    monkeypatch.setattr(lookout, "HANG_UP_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as port:
        (tmp_path / "enrolment.json").write_text(json.dumps({"urls": [f"https://127.0.0.1:{port.getsockname()[1]}"]}))
        Timer(0, lambda: port.accept()[0].close()).start()
        assert not lookout.trainer_answers(tmp_path)


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"urls": [7]}', '{"urls": ["https://desk:99999"]}'])
def test_a_spoilt_enrolment_is_left_to_the_sync_to_report(tmp_path, content):
    (tmp_path / "enrolment.json").write_text(content)
    assert lookout.trainer_answers(tmp_path)


@pytest.mark.parametrize(
    ("code", "said", "result"),
    [
        (0, '{"new_settings": false, "software": null}', "done"),
        (0, '{"new_settings": false, "software": {"state": "fetching"}}', "updating"),
        (1, '{"new_settings": false, "software": {"state": "trying"}}', "updating"),
        (1, '{"new_settings": false, "software": {"state": "refused"}}', "done"),
        (0, '{"new_settings": true, "software": null}', "updating"),
        (1, "", "done"),
        (75, "", "cut off"),
    ],
)
def test_how_a_sync_ended_is_read_from_its_output(tmp_path, monkeypatch, code, said, result):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, code, said))
    assert lookout.run_sync(tmp_path) == result


def test_it_runs_the_real_sync(depot):
    van = depot.unit().drive(0, seconds=60)
    assert lookout.trainer_answers(van.data) and lookout.run_sync(van.data) == "done"
    assert set(depot.trips()) == van.ids()


def test_it_needs_only_the_standard_library():
    root = Path(lookout.__file__).parents[2]
    subprocess.run([sys.executable, "-S", "-c", "import edge.sync.lookout"], cwd=root, check=True)
