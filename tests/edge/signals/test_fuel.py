import numpy as np
import pytest

from edge.core.readings import FUEL_SOURCES
from edge.core.vehicle import Specs, resolve_vehicle
from edge.signals import derive, fuel_type
from tests.support.helpers import derived, readings, simulated, without

CRUISE = {"obd_speed_kmh": 60, "rpm": 2000}


def rate(models, vehicle=None, **channels):
    values = derived(readings(5, **CRUISE | channels), models, **vehicle or {})
    return values["fuel_lph"][-1], FUEL_SOURCES[int(values["fuel_source"][-1])]


@pytest.mark.parametrize(
    ("channels", "vehicle", "lph", "source"),
    [
        ({"ecu_fuel_gs": 1, "ecu_fuel_lph": 9, "maf_gs": 10}, {}, 3600 / 745, "ecu"),
        ({"ecu_fuel_gs": 1}, {"fuel": "diesel"}, 3600 / 832, "ecu"),
        ({"ecu_fuel_lph": 9, "maf_gs": 10}, {}, 9, "ecu"),
        ({"maf_gs": 10, "map_kpa": 50}, {"displacement_l": 1.6}, 3.29, "maf"),
        ({"maf_gs": 10}, {"fuel": "e10"}, 3.41, "maf"),
        ({"maf_gs": 10, "short_trim_pct": 4, "long_trim_pct": 6, "lambda_ratio": 0.9}, {}, 3.29 * 1.1 / 0.9, "maf"),
        ({"maf_gs": 0, "map_kpa": 50, "iat_c": 27}, {"displacement_l": 1.6}, 4.33, "map"),
        ({"absolute_load_pct": 30, "map_kpa": 50}, {"displacement_l": 2}, 3.89, "maf"),
        ({"absolute_load_pct": 30, "maf_gs": 10}, {"displacement_l": 2}, 3.29, "maf"),
        ({"maf_gs": 10, "ethanol_pct": 10}, {}, 3.41, "maf"),
        ({"maf_gs": 10, "ethanol_pct": 85, "long_trim_pct": 2}, {}, 4.69 * 1.02, "maf"),
        ({"maf_gs": 10, "ethanol_pct": 10}, {"fuel": "e85"}, 3.41, "maf"),
        ({"maf_gs": 10, "ethanol_pct": 0}, {"fuel": "e85"}, 4.68, "maf"),
        ({"maf_gs": 10, "ethanol_pct": 85, "long_trim_pct": 35}, {}, 3.287 * 1.35, "maf"),
        ({"maf_gs": 10, "long_trim_pct": 35}, {"fuel": "e85"}, 3.287 * 1.35, "maf"),
        ({"ecu_fuel_gs": 1, "ethanol_pct": 85}, {}, 3600 / 782.4, "ecu"),
        ({"ecu_fuel_lph": 0, "maf_gs": 10}, {}, 3.29, "maf"),
        ({"ecu_fuel_lph": 3276.75, "maf_gs": 10}, {}, 3.29, "maf"),
        ({"logged_fuel_lph": 2, "logged_fuel_source": 1, "maf_gs": 20}, {"fuel": "diesel"}, 2, "app"),
    ],
)
def test_the_first_source_that_the_car_has_is_taken(models, channels, vehicle, lph, source):
    assert rate(models, vehicle, **channels) == (pytest.approx(lph, abs=0.01), source)


@pytest.mark.parametrize(
    ("channels", "vehicle"),
    [
        ({"maf_gs": 25, "map_kpa": 120}, {"fuel": "diesel", "displacement_l": 2}),
        ({"maf_gs": 25, "logged_fuel_lph": 8.2, "logged_fuel_source": 1}, {"fuel": "diesel"}),
        ({"map_kpa": 50, "absolute_load_pct": 30}, {}),
        ({"absolute_load_pct": 0}, {"displacement_l": 1.6}),
        ({"absolute_load_pct": 70}, {"fuel": "diesel", "displacement_l": 2}),
        ({"maf_gs": 0, "map_kpa": 0}, {"displacement_l": 1.6}),
    ],
    ids=[
        "diesel-air",
        "petrol-formula-in-a-diesel-log",
        "no-displacement",
        "no-load",
        "diesel-load",
        "zero-is-missing",
    ],
)
def test_otherwise_the_model_fills_in(models, channels, vehicle):
    lph, source = rate(models, vehicle, **channels)
    assert source == "model" and 1.5 < lph < 4.5


@pytest.mark.parametrize(
    ("last_second", "cut"),
    [
        ({"fuel_status": 4, "load_pct": 15}, True),
        ({"fuel_status": 4, "load_pct": 95, "obd_speed_kmh": 66}, False),
        ({"fuel_status": 2, "load_pct": 15, "obd_speed_kmh": 56}, False),
        ({"throttle_pct": 12, "obd_speed_kmh": 57}, True),
        ({"throttle_pct": 12, "obd_speed_kmh": 57, "rpm": 850}, False),
        ({"load_pct": 15}, False),
    ],
    ids=["status-cut", "status-enrichment", "closed-loop", "foot-off", "clutch-down", "low-load-alone"],
)
def test_overrun_needs_real_evidence(models, last_second, cut):
    before = CRUISE | {"maf_gs": 5, "load_pct": 15, "throttle_pct": 12}
    names = {"maf_gs", *CRUISE, *last_second}
    source = readings(**{name: [before.get(name, np.nan), (before | last_second)[name]] for name in names})
    assert (derived(source, models)["fuel_lph"][-1] == 0) == cut


@pytest.mark.parametrize("car", ["petrol", "diesel"])
@pytest.mark.parametrize(
    ("signal", "lost"),
    [("map", ()), ("maf", ("map_kpa", "throttle_pct")), ("ecu", ("map_kpa", "rpm"))],
    ids=["pressure", "air-flow", "mixture"],
)
def test_signals_tell_a_diesel_from_a_petrol_engine(car, signal, lost):
    votes = derive.movement(without(simulated(car, fuel_signal=signal)[1], *lost))[2]["diesel_vote"]
    assert fuel_type.verdict((votes > 0).sum(), (votes < 0).sum()) == car


@pytest.mark.parametrize("sign", [{"absolute_load_pct": 18}, {"short_trim_pct": -2.3}])
def test_a_large_petrol_engine_is_not_taken_for_a_diesel(sign):
    slowing = readings(obd_speed_kmh=range(90, 20, -3), rpm=1500, maf_gs=20, **sign)
    assert fuel_type.verdict(*fuel_type.tally(derive.movement(slowing)[2]["diesel_vote"])) == "petrol"


def test_a_diesel_in_the_mountains_is_not_taken_for_petrol():
    votes = derive.movement(readings(30, obd_speed_kmh=0, rpm=800, map_kpa=73))[2]["diesel_vote"]
    assert not (votes < 0).any()


def test_fuel_type_comes_from_the_most_trusted_source():
    evidence = {"ecu": "petrol", "log": Specs(fuel="e10"), "signals": "diesel", "remembered": "other"}
    assert resolve_vehicle(Specs(fuel="diesel"), **evidence).fuel_basis == "settings"
    for basis in list(evidence):
        assert resolve_vehicle(Specs(), **evidence).fuel_basis == basis
        del evidence[basis]
    vehicle = resolve_vehicle(Specs())
    assert (vehicle.fuel, vehicle.fuel_basis) == ("petrol", "assumed")
