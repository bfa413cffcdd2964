from functools import partial

import numpy as np
import pytest

from edge.coach import lift
from edge.core.readings import join, take
from edge.core.trip import Setup, Trip
from edge.core.vehicle import Vehicle
from edge.roads.known import KnownRoads
from edge.roads.memory import FLEET_PASSES, OWN_PASSES, merged
from edge.roads.outlook import REASONS
from edge.roads.passes import passes_of
from edge.trips import journal, pipeline
from tests.support.cab import DRIVING, STANDING, Unit
from tests.support.helpers import second_by_second
from tests.support.roads import along_a_road, slowing

# The braking begins in second 45.
STOP, THROUGH = slowing(70, 0), np.full(80, 70.0)


def learnt(*trips, passes=OWN_PASSES):
    return merged([passes_of(trip) for trip in trips], passes)


def shown(models, trip, *earlier, vehicle=Vehicle()):  # noqa: B008
    return pipeline.whole_trip(trip, Setup(vehicle), models, KnownRoads(learnt(*earlier)))


def onsets(values):
    return np.flatnonzero(np.diff(values["lift"], prepend=0) > 0).tolist()


def test_one_sign_comes_before_a_known_stop_and_goes_when_the_driver_slows(models):
    trip = along_a_road(STOP)
    seconds = np.flatnonzero(shown(models, trip, *[trip] * 4)["lift"]).tolist()
    assert 45 - 20 <= seconds[0] <= 45 - 8 and seconds == list(range(seconds[0], 46))


@pytest.mark.parametrize(
    "earlier",
    [[], [STOP], [STOP, THROUGH] * 5, [STOP] * 30 + [THROUGH] * 8],
    ids=["an unknown road", "one pass", "a light that is as often green", "a stop that has been taken away"],
)
def test_no_sign_comes_for(models, earlier):
    assert not shown(models, along_a_road(STOP), *map(along_a_road, earlier))["lift"].any()


def test_a_new_stop_is_learnt_however_long_the_road_was_clear(models):
    assert onsets(shown(models, along_a_road(STOP), *map(along_a_road, [THROUGH] * 100 + [STOP] * 25)))


def test_the_other_direction_has_its_own_memory(models):
    trip = along_a_road(STOP)
    back = along_a_road(STOP, heading=180)
    back["lat"] += trip["lat"][-1] - trip["lat"][0]
    assert not shown(models, back, *[trip] * 6)["lift"].any()


def test_a_new_vehicle_gets_signs_from_the_fleet(models):
    trip = along_a_road(STOP)
    roads = KnownRoads(fleet=learnt(*[trip] * 6, passes=FLEET_PASSES))
    assert len(onsets(pipeline.whole_trip(trip, Setup(), models, roads))) == 1


def test_no_sign_comes_to_a_driver_who_is_already_rolling_or_slow(models):
    earlier = [along_a_road(STOP)] * 6
    rolling = np.concatenate((np.full(20, 70.0), np.linspace(70, 0, 50), np.zeros(5)))
    for speeds in (rolling, np.full(140, 35.0)):
        assert not shown(models, along_a_road(speeds), *earlier)["lift"].any()


def test_letting_go_of_the_pedal_puts_the_sign_out(models):
    trip = along_a_road(STOP, slope_deg=-2.5)
    first = onsets(shown(models, trip, *[trip] * 6))[0]
    pedal = np.where((np.arange(len(STOP)) < 3) | (np.arange(len(STOP)) >= first + 4), 15.0, 25.0)
    assert shown(models, trip | {"pedal_pct": pedal}, *[trip] * 6)["lift"].sum() == 4


def test_a_false_sign_goes_once_the_place_is_near(models):
    values = shown(models, along_a_road(THROUGH), *[along_a_road(STOP)] * 6)
    assert len(onsets(values)) == 1 and not values["lift"][51:].any()


@pytest.mark.parametrize(
    ("reason", "trip"),
    [
        ("junction", along_a_road(STOP)),
        ("junction", along_a_road(slowing(70, 22, again=True), turn_deg=90)),
        ("bend", along_a_road(slowing(90, 50, again=True), turn_deg=60)),
        ("lower_limit", along_a_road(slowing(90, 50))),
        ("crest", along_a_road(slowing(90, 50, again=True), slope_deg=np.repeat([2.0, -3.0], [52, 38]))),
    ],
)
def test_the_sign_names_its_reason(models, reason, trip):
    values = shown(models, trip, *[trip] * 6)
    assert {REASONS[int(place)] for place in values["lift_reason"][values["lift"] > 0]} == {reason}


def test_the_sign_comes_later_where_the_vehicle_rolls_less_far(models):
    def first(slope_deg=0.0, **facts):
        trip = along_a_road(slowing(60, 0), slope_deg=slope_deg)
        return onsets(shown(models, trip, *[trip] * 8, vehicle=Vehicle(**facts)))[0]

    assert first(slope_deg=2.0) > first() + 3
    assert first(slope_deg=1.0, powertrain="electric") > first(slope_deg=1.0, powertrain="hybrid")


@pytest.fixture(scope="module")
def stop_after_stop():
    """An hour in which the driver brakes late for a stop every 90 s."""
    trip = along_a_road(np.tile(slowing(70, 0, again=True), 40))
    return trip, KnownRoads(learnt(*[trip] * 6))


def test_signs_are_rationed_and_back_off_when_ignored(models, stop_after_stop, monkeypatch):
    trip, roads = stop_after_stop
    began = np.array(onsets(pipeline.whole_trip(trip, Setup(), models, roads)))
    assert (began < 900).sum() >= 5 and (began >= 1800).sum() <= 2
    monkeypatch.setattr(lift, "HEEDED_WITHIN_S", 99)
    monkeypatch.setattr(lift, "BRAKING_KMH", 99)
    assert 18 <= len(onsets(pipeline.whole_trip(trip, Setup(), models, roads))) <= 24


def test_one_heeded_sign_ends_the_backing_off(models):
    trip, setup = along_a_road(STOP), Setup(signs_ignored=9)
    roads = KnownRoads(learnt(*[trip] * 6))
    ignoring = pipeline.whole_trip(trip, setup, models, roads)
    heeding = np.clip(70 - 1.4 * (np.arange(80) - onsets(ignoring)[0] - 1), 0, 70)
    assert ignoring["signs_ignored"][-1] == 10
    assert pipeline.whole_trip(along_a_road(heeding), setup, models, roads)["signs_ignored"][-1] == 0


def test_a_unit_remembers_who_ignored_signs_on_their_last_trip(tmp_path, models):
    unit = Unit(tmp_path, models, drivers=("Ana", "Ben"))
    trip = journal.derive(Trip("0" * 12, "live", "", Setup(signs_ignored=7), driver="Ana"), DRIVING, models)[0]
    unit.live.trips.append(trip)
    for key, ignored in (("1", 7), ("2", 0)):
        unit.keys.append(key)
        unit.feed(take(STANDING, slice(1, 4)))
        assert unit.live.open.trip.setup.signs_ignored == ignored


def heeding(models, own, stops):
    """The sign's place, and the trip of a driver who rolls from it on, and brakes only if he must."""
    start = onsets(pipeline.whole_trip(along_a_road(STOP), Setup(), models, KnownRoads(own)))
    speeds, metres = [70.0], 0.0
    for second in range(100):
        metres += speeds[-1] / 3.6
        rolls = start and second > start[0] + 1 and metres < 944
        most = 3.6 * (5 * max(944 - metres, 0)) ** 0.5 if stops else 70
        speeds.append(min(speeds[-1] + (-1.3 if rolls else 2), most, 70))
    return start, along_a_road(np.array(speeds))


def test_heeding_the_sign_neither_moves_it_nor_keeps_it_alive(models):
    own, starts = learnt(*[along_a_road(STOP)] * 6), []
    for stops in [True] * 8 + [False] * 8:
        start, trip = heeding(models, own, stops)
        own, starts = merged([own, *[passes_of(trip)] * 4], OWN_PASSES), [*starts, start]
    assert np.ptp(starts[:8]) <= 4 and starts[-4:] == [[]] * 4


def test_any_chunking_gives_the_same_signs_and_slopes(models, stop_after_stop):
    trip, roads = take(stop_after_stop[0], slice(150)), stop_after_stop[1]
    state, parts = pipeline.start(Setup()), []
    for seconds in np.split(np.arange(150), [20, *range(25, 50), 120, 121, 136]):
        state, values = pipeline.step(state, take(trip, seconds), Setup(), models, roads)
        parts.append(values)
    whole, chunked = pipeline.whole_trip(trip, Setup(), models, roads), join(parts)
    assert len(onsets(whole)) == 2
    step = partial(pipeline.step, setup=Setup(), models=models, roads=roads)
    for pieces in (chunked, second_by_second(step, pipeline.start(Setup()), trip)):
        for name in ("lift", "lift_reason", "signs_ignored", "slope_deg"):
            np.testing.assert_array_equal(pieces[name], whole[name])
