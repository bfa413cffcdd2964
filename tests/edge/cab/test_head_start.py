"""The sensors start before the coach has loaded, and what they read meanwhile is kept."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from edge.cab.early_readings import EarlyReadings
from edge.core.errors import SensorError
from edge.sensors.obd import PORT_COMING_S, ObdSource
from edge.store.folder import with_store
from edge.store.last_car import FILE_NAME, last_protocol
from tests.support.cab import DRIVING, OTHER_VIN, Unit
from tests.support.helpers import FakeClock


class ShortClock(FakeClock):
    def wait(self, seconds):
        self.now += max(seconds, 0)
        return self.now < 1020


def early_readings(cab, speeds):
    """`speeds` has one for each second in which the thread got its turn."""
    early = EarlyReadings(SimpleNamespace(obd=cab.obd, gps=None), cab.clock)
    for cab.clock.now, speed in speeds.items():
        cab.obd.values = {"obd_speed_kmh": speed, "rpm": 2000}
        early.keep()
    return early


def test_the_seconds_before_the_first_tick_are_recorded_in_their_places_and_not_shown(tmp_path, models):
    cab = Unit(tmp_path, models, ShortClock())
    early = early_readings(cab, {1001.0: 41, 1002.0: 42, 1002.9: 99, 1005.2: 45})
    cab.obd.values["obd_speed_kmh"] = 46
    cab.agent.run(earlier=early.hand_over())
    cab.recorder.stop()
    (trip,) = cab.trips()
    speeds = with_store(tmp_path, lambda store: store.readings(trip.id))["obd_speed_kmh"]
    np.testing.assert_array_equal(speeds, [41, 42, np.nan, np.nan, 45, *[46] * 14])
    assert (trip.monotonic_s, len(cab.frames)) == (1001, 14)


def test_seconds_that_pass_during_the_hand_over_are_kept_too(tmp_path, models):
    cab = Unit(tmp_path, models)
    seconds = (early := early_readings(cab, {1001.0: 41})).hand_over()
    assert next(seconds)[0] == 1001
    cab.clock.now = 1002
    early.keep()
    assert [second for second, *_ in seconds] == [1002]


def test_early_seconds_in_a_car_without_a_vin_do_not_go_to_the_last_car(tmp_path, models):
    Unit(tmp_path, models, vin=OTHER_VIN).feed(DRIVING)
    cab = Unit(tmp_path, models, ShortClock(), vin=None)
    cab.agent.run(earlier=early_readings(cab, {1001.0: 41}).hand_over())
    cab.recorder.stop()
    assert sorted(trip.vehicle_id for trip in cab.trips()) == ["", OTHER_VIN]


def test_the_last_protocol_is_read_after_a_power_cut(tmp_path, models):
    Unit(data := tmp_path / "a #folder?", models).feed(DRIVING)
    assert last_protocol(data) == "6"


@pytest.mark.parametrize("content", [None, b"", b"no database" * 500])
def test_looking_for_the_last_protocol_leaves_a_missing_or_damaged_database_alone(tmp_path, content):
    files = {} if content is None else {FILE_NAME: content, f"{FILE_NAME}-wal": b"the last seconds"}
    (data := tmp_path / "unit").mkdir()
    for name, held in files.items():
        (data / name).write_bytes(held)
    assert last_protocol(data) is None
    assert {path.name: path.read_bytes() for path in data.iterdir() if "-shm" not in path.name} == files


def test_a_port_that_is_not_there_at_the_start_is_tried_at_every_poll_for_a_while():
    clock, tried = FakeClock(0), []

    def open_adapter():
        tried.append(clock.now)
        raise SensorError("no such port")

    source = ObdSource(open_adapter, clock)
    for clock.now in range(PORT_COMING_S + 12):
        source.poll()
    assert tried == [*range(PORT_COMING_S), PORT_COMING_S + 4, PORT_COMING_S + 9]


def test_the_sensors_start_without_the_slow_imports():
    needed = "edge.commands.main, edge.store.vitals, edge.cab.head_start, edge.sensors.elm"
    command = [sys.executable, "-c", f"import sys, {needed}; print(*sys.modules)"]
    loaded = subprocess.check_output(command, text=True).split()
    assert not {"numpy", "onnxruntime", "rich", "sqlite_utils", "pint"} & set(loaded)
