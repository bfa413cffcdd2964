"""The loop, the recorder and the store together, on a fake clock and with sensors that replay a script."""

import sqlite3
from threading import Event

import numpy as np
import pytest

from edge.sensors.gps import Fix
from edge.store.folder import with_store
from edge.store.store import FILE_NAME, Store
from edge.trips.views import Driving, Parked, Waiting
from tests.support.cab import DRIVING, KEY_OFF, OTHER_VIN, STANDING, VIN, Unit
from tests.support.helpers import START, FakeClock, readings, simulated


@pytest.fixture
def unit(tmp_path, models):
    return lambda **options: Unit(tmp_path / "data", models, **options)


def test_the_summary_comes_when_parked_and_never_at_a_light(unit):
    cab = unit()
    assert isinstance(cab.feed(KEY_OFF).view, Waiting)
    cab.feed(DRIVING, STANDING, readings(150, obd_speed_kmh=0, rpm=0), STANDING, DRIVING, STANDING)
    assert all(isinstance(frame.view, Driving) for frame in cab.frames[20:])
    view = cab.feed(KEY_OFF).view
    assert (view.title, view.km) == ("TRIP ENDED", pytest.approx(1.0, abs=0.05))
    (trip,) = cab.trips()
    assert (trip.summary.duration_s, trip.start, trip.vehicle_id) == (245, START + 21, VIN)
    assert cab.open_trips() == []


def test_after_a_power_cut_the_trip_is_closed_and_shown_until_the_vehicle_moves(unit):
    first = unit()
    first.feed(DRIVING)
    assert len(first.open_trips()) == 1
    cab = unit()
    assert cab.open_trips() == [] and cab.trips()[0].summary.duration_s == 40
    view = cab.feed(readings(30, obd_speed_kmh=0, rpm=800)).view
    assert isinstance(view, Parked) and (view.title, view.km) == ("LAST TRIP", 0.5)
    assert isinstance(cab.feed(readings(1, obd_speed_kmh=6, rpm=1200)).view, Driving)


def test_gears_are_remembered_for_each_vehicle_across_a_power_cut(unit):
    unit().feed(simulated()[1])
    in_fourth = readings(3, obd_speed_kmh=58, rpm=2015)
    assert unit().feed(in_fourth).view.gear == 4
    assert unit(vin=OTHER_VIN).feed(in_fourth).view.gear is None


def test_evidence_of_a_diesel_corrects_this_trip_and_the_stored_ones(unit):
    cab = unit()
    assert cab.feed(DRIVING, STANDING).view.petrol_assumed
    cab.feed(KEY_OFF)
    assert cab.trips()[0].summary.fuel_source == "maf"
    view = cab.feed(DRIVING, readings(obd_speed_kmh=[20] + [0] * 20, rpm=800, maf_gs=9, map_kpa=101)).view
    assert view.estimate and view.trip_estimate and not view.petrol_assumed
    cab.feed(KEY_OFF)
    assert [(t.setup.vehicle.fuel, t.summary.fuel_source) for t in cab.trips()] == [("diesel", "model")] * 2


def test_a_lost_sensor_gets_a_sign_and_fuel_becomes_an_estimate(unit):
    cab = unit(gps=True)
    both = DRIVING | {"gps_speed_kmh": DRIVING["obd_speed_kmh"]}
    assert cab.feed(both).signs == ()
    frame = cab.feed(readings(5, gps_speed_kmh=45))
    assert (frame.signs, frame.view.estimate, frame.view.gear) == (("NO OBD",), True, None)
    frame = cab.feed(readings(5))
    assert (frame.signs, frame.view.recent, frame.view.speed_kmh) == (("NO OBD", "NO GPS"), None, None)


def test_gps_time_dates_the_trips_of_a_unit_that_woke_in_1970(unit):
    cab = unit(clock=FakeClock(1000, wall_offset=0), gps=True)
    cab.feed(DRIVING, STANDING, KEY_OFF, DRIVING)
    cab.gps.trusted = Fix(START, cab.clock.now, {})
    cab.feed(DRIVING)
    assert [(trip.start - START, trip.clock) for trip in cab.trips()] == [(-104, "gps"), (-39, "gps")]


@pytest.mark.parametrize(("jump", "moved"), [(10**6, 10**6), (-(10**6), 0)])
def test_a_clock_that_jumps_neither_splits_nor_stretches_the_trip(unit, jump, moved):
    cab = unit()
    cab.feed(DRIVING)
    cab.clock.wall_offset += jump
    cab.feed(DRIVING)
    assert [(trip.start, trip.summary.duration_s) for trip in cab.trips()] == [(START + 1 + moved, 80)]


def test_on_a_full_disk_coaching_goes_on_and_the_trips_are_saved_once_there_is_room(unit, monkeypatch):
    cab = unit()
    real_init = Store.__init__

    def full(store, path):
        real_init(store, path)
        store.db.execute("PRAGMA max_page_count = 1")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "__init__", full)
        cab.recorder._close()
        frame = cab.feed(DRIVING, DRIVING, DRIVING, DRIVING, STANDING, KEY_OFF, DRIVING)
        assert "NOT SAVING" in frame.signs and frame.view.trip_km == pytest.approx(0.5)
    assert "NOT SAVING" not in cab.feed(DRIVING).signs
    assert [trip.summary.duration_s for trip in cab.trips()] == [165, 80]
    assert not list(cab.folder.glob("damaged*"))


def test_a_folder_that_cannot_be_made_does_not_stop_the_coaching(unit, tmp_path):
    (tmp_path / "data").touch()
    frame = unit().feed(DRIVING)
    assert frame.signs == ("NOT SAVING",) and frame.view.trip_km == pytest.approx(0.5)


def test_a_database_of_junk_is_set_aside_whole(unit, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / FILE_NAME).write_bytes(b"junk" * 5000)
    cab = unit()
    assert cab.feed(DRIVING).signs == ()
    assert (cab.folder / f"damaged-1-{FILE_NAME}").read_bytes() == b"junk" * 5000
    assert [trip.summary.duration_s for trip in cab.trips()] == [40]


def test_damage_in_mid_trip_loses_none_of_that_trip(unit):
    cab = unit()
    cab.feed(DRIVING)
    cab.recorder._close()
    with (cab.folder / FILE_NAME).open("r+b") as file:
        file.write(b"\xff" * 200)
    assert cab.feed(DRIVING).signs == ()
    assert [trip.summary.duration_s for trip in cab.trips()] == [80]


def test_a_database_from_a_newer_version_is_left_untouched(unit):
    first = unit()
    first.recorder.stop()
    with sqlite3.connect(first.folder / FILE_NAME) as db:
        db.execute("PRAGMA user_version = 99")
    cab = unit()
    assert cab.feed(DRIVING).signs == ("NOT SAVING",)
    assert "upgrade" in cab.recorder.problem and not list(cab.folder.glob("damaged*"))


def test_ticks_do_not_drift_and_a_stall_leaves_its_seconds_missing(unit):
    class SlowClock(FakeClock):
        def wait(self, seconds):
            self.now += max(seconds, 0) + (5.3 if 1050 <= self.now < 1051 else 0.3)
            return self.now < 1101

    cab = unit(clock=SlowClock())
    cab.obd.values = {"obd_speed_kmh": 45, "rpm": 2000}
    cab.agent.run()
    cab.recorder.stop()
    (trip,) = cab.trips()
    speeds = with_store(cab.folder, lambda store: store.readings(trip.id))["obd_speed_kmh"]
    assert len(speeds) == 100 and np.flatnonzero(np.isnan(speeds)).tolist() == [50, 51, 52, 53, 54]


def test_a_fill_recorded_beside_the_running_agent_takes_effect_at_once(unit):
    cab = unit()
    before = cab.feed(DRIVING).view.recent[1]
    with_store(cab.folder, lambda store: store.save_calibrations({VIN: {"maf/petrol": 1.1}}) or store.db.commit())
    assert cab.feed(DRIVING).view.recent[1] == pytest.approx(1.1 * before)


def test_a_speed_that_gps_contradicts_gets_a_sign_and_gives_way(unit, caplog):
    frame = unit(gps=True).feed(readings(60, obd_speed_kmh=45, gps_speed_kmh=72, rpm=2000, maf_gs=10))
    assert (frame.signs, frame.view.speed_kmh) == (("BAD OBD",), 72)
    assert frame.view.trip_km == pytest.approx(1.2)
    assert caplog.text.count("GPS contradicts") == 1


def test_the_pulse_tells_the_updater_what_works_and_whether_a_trip_is_under_way(unit):
    cab = unit()
    cab.feed(DRIVING)
    assert cab.agent.pulse().split()[1:] == ["adapter", "ecu", "trip", "moving"]
    cab.feed(STANDING, KEY_OFF)
    assert cab.agent.pulse().split()[1:] == ["adapter"]


def test_a_second_is_saved_though_its_tick_hangs_before_asking(unit, monkeypatch):
    monkeypatch.setattr("edge.cab.recorder.UNASKED_FLUSH_S", 0.01)
    cab, saved = unit(), Event()
    cab.feed(DRIVING)
    cab.agent.tick(cab.clock.now + 1)
    cab.recorder.notices.refresh = lambda _: saved.set()
    cab.recorder.start()
    assert saved.wait(30)
    assert with_store(cab.folder, Store.position)[1] == 41
    cab.recorder.stop()
