import numpy as np
import pytest

from edge.simulator.car import CARS, run_engine
from tests.support.helpers import simulated


def economy(truth):
    return truth["burnt_l"].sum() / truth["along_m"][-1] * 1e5


@pytest.mark.parametrize("car", [name for name, car in CARS.items() if not car.battery_kwh])
def test_every_car_finishes_its_route_on_believable_fuel(car):
    truth, _ = simulated(car)
    assert truth["along_m"][-1] > 9000
    assert truth["speed_kmh"][-1] == 0
    assert 4 < economy(truth) < 12
    assert truth["rpm"].min() >= 800 and truth["rpm"].max() < 6000


def test_a_motor_saves_fuel_and_takes_believable_energy():
    hybrid, electric = simulated("hybrid")[0], simulated("electric")[0]
    assert 0.6 < economy(hybrid) / economy(simulated("petrol-cvt")[0]) < 0.95
    assert hybrid["battery_pct"].min() > 40 and hybrid["battery_pct"].max() < 80
    kwh = (electric["battery_a"] * electric["battery_v"]).sum() / 3.6e6
    assert 13 < kwh / electric["along_m"][-1] * 100_000 < 24


def test_an_aggressive_driver_arrives_sooner_and_burns_more():
    calm, wild = simulated(aggression=0)[0], simulated(aggression=1)[0]
    assert len(wild["rpm"]) < 0.85 * len(calm["rpm"])
    assert economy(wild) > 1.25 * economy(calm)
    assert wild["accel_ms2"].min() < -3.5 < -2.1 < calm["accel_ms2"].min()


def test_overrun_breathes_air_and_burns_nothing():
    truth, _ = simulated()
    cut = truth["fuel_lph"] == 0
    assert cut.sum() > 20
    assert (truth["maf_gs"][cut] > 1).all() and (truth["rpm"][cut] > 1200).all()


def test_a_diesel_idles_near_ambient_pressure_and_a_petrol_engine_far_below():
    assert run_engine(CARS["diesel"], 800, 0, cut=False).map_kpa > 95
    assert run_engine(CARS["petrol"], 800, 0, cut=False).map_kpa < 45


def test_heights_follow_the_stated_slope():
    truth, _ = simulated()
    step = np.diff(truth["along_m"])
    slope = np.degrees(np.arctan(np.diff(truth["alt_m"])[step > 5] / step[step > 5]))
    assert np.abs(slope - truth["slope_deg"][1:][step > 5]).max() < 0.3
