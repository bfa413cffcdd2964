"""What the fleet's pool shares, and how its layers change."""

import pytest

from edge.core.measures import DAY_S
from edge.roads.layers import Carried, layers_among
from edge.roads.memory import pack, unpack
from tests.support.roads import counts, one_pass
from trainer.archive.passes import Listed
from trainer.roads import pool_gate, pool_layers
from trainer.roads.pool_layers import Pool, extended, within_budget

NOON = 20_000 * DAY_S + 12 * 3600
NEW = Pool("fleet", {})


def add(pool, *trips):
    """Each trip as its day, vehicle, driver and stretches."""
    listed = [Listed(n, vehicle, driver, NOON + day * DAY_S) for n, (day, vehicle, driver, _) in enumerate(trips)]
    pool = extended(pool, listed, lambda trip: pack(one_pass(*trips[trip.number][3])))
    return pool._replace(withheld=pool_gate.unpack(pool_gate.pack(pool.withheld)))


def shared(pool, moment=float("inf")):
    return counts(Carried(pool.files, "fleet").before(moment)[0])


def three_vans(days, road=lambda day: [day, 10_000]):
    return [(day, vehicle, None, road(day)) for day in days for vehicle in (1, 2, 3)]


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("who", "passes"),
    [
        ([(1, None)] * 5 + [(2, None)] * 5, None),
        ([(1, None), (1, None), (2, None), (3, None)], 4),
        ([(1, "Ana"), (2, "Ana"), (3, "Ana"), (4, "Ana")], None),
        ([(1, "Ana"), (2, "Ana"), (3, "Ana"), (1, "Ben")], 4),
        ([(1, "Ana"), (2, "Ben"), (1, "Cy")], None),
    ],
)
def test_a_stretch_is_shared_once_three_vehicles_and_more_than_one_driver_have_passed(who, passes, at_once):
    trips, pool = [(day, *one, [7, 100 + day]) for day, one in enumerate(who)], NEW
    for some in [trips] if at_once else zip(trips):
        pool = add(pool, *some)
    assert shared(pool) == ({7: passes} if passes else {})


def test_one_vans_later_trip_changes_nothing_that_others_get():
    before = add(NEW, *three_vans([0]))
    after = add(before, (1, 1, None, [0, 10_000]))
    assert list(after.files.values()) == list(before.files.values())
    assert shared(add(after, (2, 2, None, [0]), (2, 3, None, [0]))) == {0: 6, 10_000: 3}


def test_day_by_day_gives_the_same_layers_as_all_at_once_and_keeps_the_old_bytes():
    pool, fetched = NEW, 0
    for day in range(43):
        had, pool = set(pool.files.values()), add(pool, *three_vans([day]))
        fetched += len(set(pool.files.values()) - had)
    assert pool.files == add(NEW, *three_vans(range(43))).files
    assert [layer.first_day for layer in layers_among(pool.files, "fleet")] == [0, 32, 40, 41, 42]
    assert fetched == 43 + 5


def test_a_layer_is_for_logs_that_start_after_it_and_only_the_newest_tells_an_hour():
    pool = add(NEW, *three_vans([0, 1]))
    assert [layer.usable_from for layer in layers_among(pool.files, "fleet")] == [NOON + DAY_S // 2, NOON + DAY_S]
    assert [shared(pool, NOON + after).get(10_000) for after in (-1, DAY_S - 1, DAY_S)] == [None, 3, 6]


def test_a_late_trip_does_not_date_newer_passes_back():
    pool = add(add(NEW, (5, 1, None, [7]), (5, 2, None, [7])), (0, 3, None, [7]), (6, 1, None, [8]))
    assert shared(pool, NOON + 5 * DAY_S - 1) == {} and shared(pool) == {7: 3}


def test_roads_are_forgotten_by_days_of_driving_and_not_by_the_calendar(monkeypatch):
    monkeypatch.setattr(pool_layers, "KEPT_DAYS", 4)
    pool = add(NEW, (0, 1, None, [77]), *three_vans([0, 5000]))
    assert 0 in shared(pool) and counts(pool.withheld.passes) == {77: 1}
    pool = add(pool, *three_vans(range(5001, 5011)))
    assert 0 not in shared(pool) and counts(pool.withheld.passes) == {}


def test_a_large_fleet_keeps_its_most_driven_stretches_and_newest_layers(monkeypatch):
    monkeypatch.setattr(pool_layers, "MAX_IN_LAYER", 2)
    monkeypatch.setattr(pool_layers, "MAX_IN_POOL", 5)
    days = [three_vans([day], lambda _: [1, 2, 3]) + three_vans([day], lambda _: [1, 3]) for day in range(3)]
    pool, stretches = within_budget(add(NEW, *(trip for day in days for trip in day)))
    assert [counts(unpack(data)) for data in pool.files.values()] == [{1: 6, 3: 6}] * 2 and stretches == 2
    assert [layer.first_day for layer in layers_among(pool.files, "fleet")] == [1, 2]
