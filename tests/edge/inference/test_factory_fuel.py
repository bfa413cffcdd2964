import numpy as np
import pytest

from edge.core.vehicle import Vehicle
from edge.inference.fuel import demand_lph
from edge.signals.size import AIR_HINT
from edge.trips.pipeline import fuel_keys
from tests.support.helpers import derived, readings


def burn(models, vehicle, kmh=90, rpm=2000, accel=0):
    motion = {"speed_kmh": kmh, "rpm": rpm, "smooth_accel_ms2": accel, "slope_deg": 0}
    return demand_lph(models, {name: np.array([float(value)]) for name, value in motion.items()}, vehicle)[0]


@pytest.mark.parametrize(
    ("vehicle", "rpm", "low", "high"),
    [
        (Vehicle(mass_kg=1200, displacement_l=1.4), 2400, 4.5, 7),
        (Vehicle(mass_kg=2500, displacement_l=5.3), 1600, 10, 14),
        (Vehicle("diesel", mass_kg=3500, displacement_l=2.3), 2100, 8.5, 13),
        (Vehicle("diesel", mass_kg=7500), 2100, 17, 25),
        (Vehicle(mass_kg=1400, displacement_l=1.8, powertrain="hybrid"), 1400, 3.5, 5.5),
    ],
)
def test_cruising_costs_what_such_vehicles_burn_per_100_km(models, vehicle, rpm, low, high):
    assert low < burn(models, vehicle, 90, rpm) / 0.9 < high


@pytest.mark.parametrize("facts", [{}, {"fuel": "diesel"}, {"powertrain": "hybrid"}, {"powertrain": "plug-in"}])
def test_more_speed_revs_or_acceleration_always_burns_more(models, facts):
    vehicle = Vehicle(**facts)
    harder = burn(models, vehicle, kmh=110), burn(models, vehicle, rpm=2500), burn(models, vehicle, accel=0.3)
    assert min(harder) > burn(models, vehicle) > 0


def test_e85_takes_more_litres_for_the_same_work(models):
    assert burn(models, Vehicle("e85")) / burn(models, Vehicle()) == pytest.approx(1.42, abs=0.01)


def after_idling_at(models, idle_rpm, **vehicle):
    source = readings(obd_speed_kmh=[0] * 10 + [20, 40] + [60] * 10, rpm=[idle_rpm] * 10 + [1500] * 12)
    return derived(source, models, **vehicle)["fuel_lph"][-1]


def test_a_slow_idle_hints_at_a_large_engine_unless_its_size_is_stated(models):
    assert after_idling_at(models, 560) > 1.5 * after_idling_at(models, 800)
    assert after_idling_at(models, 560, displacement_l=2) == after_idling_at(models, 800, displacement_l=2)


@pytest.mark.parametrize("stated", [None, 2.0])
def test_air_flow_and_absolute_load_measure_the_engine_so_that_load_can_stand_in(models, stated):
    air_gs = 0.3 * 5.3 * 1.184 * 1500 / 120
    source = readings(obd_speed_kmh=[60] * 80, rpm=1500, absolute_load_pct=30, maf_gs=[air_gs] * 70 + [np.nan] * 10)
    values = derived(source, models, displacement_l=stated)
    assert values["measured_litres"][-1] == pytest.approx(5.3, abs=0.01)
    assert values["fuel_lph"][-1] == pytest.approx(values["fuel_lph"][0], rel=0.001)


def test_a_factor_found_before_sizes_were_guessed_is_not_applied_on_top(models, monkeypatch):
    sized, stated = fuel_keys(Vehicle(), models), fuel_keys(Vehicle(displacement_l=2), models)
    monkeypatch.delitem(models.demand.entry.parameters, AIR_HINT)
    assert fuel_keys(Vehicle(), models)[-1] == "model/petrol/0/0" != sized[-1]
    assert fuel_keys(Vehicle(displacement_l=2), models) == stated
