import numpy as np
import pytest

from edge.core.readings import join, take
from edge.signals.powertrain import PowertrainEvidence, evidence_of, verdict
from tests.support.helpers import without
from tests.support.powertrains import town


def named(*trips):
    return verdict(sum(map(evidence_of, trips), PowertrainEvidence()))


@pytest.mark.parametrize(
    ("car", "expected"),
    [
        *[(name, name) for name in ("combustion", "hybrid", "plug-in", "electric")],
        ("stop-start", "combustion"),
        ("sailing", "combustion"),
    ],
)
def test_each_kind_of_car_is_named(car, expected):
    assert named(town(car), town(car)) == expected


@pytest.mark.parametrize(("car", "expected"), [("hybrid", "hybrid"), ("plug-in", "plug-in"), ("electric", None)])
def test_without_a_reading_of_the_battery(car, expected):
    trip = town(car) if car == "electric" else join([town(car), town("stop-start")])
    assert named(without(trip, "battery_a", "battery_v")) == expected


@pytest.mark.parametrize("sensors", [(), ("maf_gs",)])
@pytest.mark.parametrize("seconds", [1, 8, 25])
def test_dropped_revs_make_no_hybrid(sensors, seconds):
    trip = without(town("stop-start", 40), *sensors)
    for first in np.random.default_rng(seconds).integers(len(trip["rpm"]), size=40):
        trip["rpm"][first : first + seconds] = 0
    assert named(trip) == "combustion"


def test_a_log_with_no_revs_or_only_zeros_shows_nothing():
    trip = town("combustion")
    assert named(without(trip, "rpm", "maf_gs", "obd_speed_kmh")) is None
    assert named(without(trip, "maf_gs") | {"rpm": 0 * trip["rpm"]}) is None


def test_a_plug_in_passes_for_electric_only_until_it_shows_an_engine():
    on_battery = without(town("plug-in"), "maf_gs")
    assert named(on_battery) == "electric"
    assert named(on_battery, town("hybrid")) == named(town("plug-in")) == "plug-in"


def test_a_hybrid_is_no_plug_in_however_far_it_goes_with_an_offset_in_its_current():
    trip = town("hybrid")
    assert named(*[trip | {"battery_a": trip["battery_a"] + 2}] * 200) == "hybrid"


def test_a_plug_in_that_is_never_charged_is_told_by_its_empty_battery():
    trip = town("hybrid", 20)
    assert named(trip | {"battery_pct": trip["battery_pct"] - 45}) == "plug-in"
    assert named(trip | {"battery_pct": 0 * trip["battery_pct"]}) == "hybrid"


def test_a_motors_speed_given_as_revs_is_no_engine():
    trip = town("electric")
    assert named(trip | {"rpm": 65 * trip["obd_speed_kmh"]}) == "electric"


def test_the_shortest_stretches_can_be_read():
    assert [named(take(town("electric"), slice(rows))) for rows in (1, 2, 5)] == ["electric"] * 3
