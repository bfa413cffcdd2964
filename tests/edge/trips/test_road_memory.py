"""A unit's own road memory: only earlier trips inform a second."""

import numpy as np
import pytest
from msgspec.structs import replace

from edge.core.vehicle import Specs
from edge.inference.runtime import Models
from edge.roads.layers import Layer
from edge.roads.memory import OWN_PASSES, merged, pack
from edge.roads.passes import passes_of
from edge.store import erasure
from edge.store.store import FILE_NAME, Store
from edge.trips import pipeline, road_memory
from edge.trips.journal import all_values
from edge.trips.replay import Options, store_drives
from tests.support.cab import KEY_OFF, STANDING, Unit
from tests.support.helpers import START
from tests.support.roads import drive_on, most_passes, northwards


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / FILE_NAME) as opened:
        yield opened


@pytest.fixture
def used(monkeypatch):
    """The most own passes of any stretch, for each trip that is derived."""
    seen, whole_trip = [], pipeline.whole_trip

    def noting(readings, setup, models, roads):
        seen.append(most_passes(roads.own))
        return whole_trip(readings, setup, models, roads)

    monkeypatch.setattr(pipeline, "whole_trip", noting)
    return seen


def replay(store, models, *drives):
    return [trip for trip, _ in store_drives(store, models, list(drives), Options(Specs(), "boot", 0)).trips]


def known(store, models):
    with store.transaction(write=False):
        return road_memory.known_now(store, models).own


def test_a_log_knows_the_trips_that_ended_before_it_whenever_they_were_replayed(store, models, used):
    replay(store, models, drive_on(3), drive_on(1))
    replay(store, models, drive_on(2))
    replay(store, models, drive_on(0), drive_on(4), drive_on(5, "another"), drive_on(6, "a third"))
    assert used == [0, 1, 1, 0, 4, 5, 5]
    used.clear()
    for trip in store.trips()[:5]:
        all_values(store, trip, models)
    assert used == [0, 1, 2, 3, 4]


def test_passes_outlive_pruning_and_leave_with_an_erasure(store, models):
    first, second = replay(store, models, drive_on(0), drive_on(1))
    with store.transaction():
        store.delete_readings(first.id)
    assert most_passes(known(store, models)) == 2
    with store.transaction():
        erasure.erase(store, [second.id])
    assert most_passes(known(store, models)) == 1


def test_a_spoilt_blob_is_left_out_and_one_of_another_version_is_learnt_again(store, models, used):
    replay(store, models, drive_on(0), drive_on(1), drive_on(2))
    with store.transaction():
        store.db.execute("UPDATE passes SET data = substr(data, 1, 20) WHERE number = 1")
        store.db.execute("UPDATE passes SET format = 0, data = NULL WHERE number = 2")
    with Store(store.path) as again:
        replay(again, models, drive_on(3))
    assert used[-1] == 2


def test_a_road_that_the_newest_trips_did_not_take_is_forgotten(store, models, monkeypatch):
    monkeypatch.setattr(road_memory, "MAX_PASSES", 3 * road_memory.LEAST_PER_TRIP)
    monkeypatch.setattr(road_memory, "GIVEN_UP_TOGETHER", road_memory.LEAST_PER_TRIP)
    old_road = passes_of(northwards(lon=12.0)).keys
    replay(store, models, drive_on(0, lon=12.0), drive_on(1), drive_on(2))
    assert np.isin(old_road, known(store, models).keys).all()
    replay(store, models, drive_on(3))
    assert not np.isin(old_road, known(store, models).keys).any() and most_passes(known(store, models)) == 3


@pytest.mark.parametrize(("stored_days", "passes"), [((), 2), ((0, 1), 2), ((0, 1, 2), 3), ((2,), 3)])
def test_trips_that_the_bundle_carries_too_count_once(store, models, stored_days, passes):
    layer = {str(Layer("own", 0, START + 90_000)): pack(merged([passes_of(northwards())] * 2, OWN_PASSES))}
    carrying = Models(models.bundle._replace(data=layer))
    replay(store, carrying, *map(drive_on, stored_days))
    assert most_passes(known(store, carrying)) == passes


def test_a_closed_live_trip_never_meets_itself_in_a_later_bundle(store, models, used):
    [trip] = replay(store, models, drive_on(0))
    layer = {str(Layer("own", 0, START + 80)): pack(passes_of(northwards()))}
    all_values(store, replace(trip, origin="live"), Models(models.bundle._replace(data=layer)))
    assert used == [0, 0]


def test_a_running_agent_learns_each_trip_and_forgets_an_erased_one(tmp_path, models, monkeypatch):
    seen, step = [], pipeline.step
    monkeypatch.setattr(pipeline, "step", lambda *a, **how: seen.append(most_passes(a[4].own)) or step(*a, **how))
    cab = Unit(tmp_path, models, gps=True)
    cab.feed(northwards(20))
    assert seen[-1] == 0
    cab.feed(STANDING, KEY_OFF, northwards(5))
    assert seen[-1] == 1
    with Store(tmp_path / FILE_NAME) as store, store.transaction():
        erasure.erase(store, [store.trips()[0].id])
    cab.feed(northwards(4))
    assert seen[-1] == 0
    cab.recorder.stop()
