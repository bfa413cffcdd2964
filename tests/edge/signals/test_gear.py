import numpy as np
import pytest

from edge.core.vehicle import Vehicle
from edge.signals import derive, gear
from edge.signals.gear_numbers import number_gears
from edge.signals.gear_table import EVIDENCE_SIZE, GearTable, fit_table, gather, in_hindsight, suits
from edge.simulator.car import CARS
from tests.support.helpers import readings, simulated


def movement(car, seed):
    return derive.movement(simulated(car, seed=seed)[1])[2]


def after_three_trips(car, evidence=None):
    evidence = np.zeros(EVIDENCE_SIZE) if evidence is None else evidence
    for seed in (1, 2, 3):
        evidence = gear.study(evidence, movement(car, seed))
    return evidence


def named(car, evidence, vehicle=Vehicle()):  # noqa: B008
    return gear.step(gear.start(evidence), movement(car, 4), vehicle)[1]


@pytest.mark.parametrize(("car", "right"), [("petrol", 0.98), ("diesel", 0.98), ("petrol-automatic", 0.92)])
def test_gears_are_named_with_no_set_up(car, right):
    truth = simulated(car, seed=4)[0]
    gears = named(car, after_three_trips(car))["gear"]
    moving = truth["speed_kmh"] >= 10
    assert (gears > 0)[moving].mean() > 0.7
    assert (gears == truth["gear"])[moving & (gears > 0)].mean() >= right


def test_gears_come_during_the_very_first_trip():
    truth = simulated(seed=4)[0]
    gears = named("petrol", None)["gear"]
    assert not (gears[:20] > 0).any()
    assert (gears == truth["gear"])[gears > 0].mean() > 0.98
    assert (gears[-300:] > 0).mean() > 0.6


def test_a_cvt_gets_no_gears():
    assert not (named("petrol-cvt", after_three_trips("petrol-cvt"))["gear"] > 0).any()


def test_only_a_manual_is_offered_a_higher_gear():
    evidence = after_three_trips("petrol")
    assert (named("petrol", evidence)["upshift_rpm"] > 0).any()
    assert np.isnan(named("petrol", evidence, Vehicle(gearbox="automatic"))["upshift_rpm"]).all()


@pytest.mark.parametrize("driven", [(2, 3, 4, 5), (1, 2, 4, 5), (1, 3, 4, 5), (2, 3, 5), (3, 4, 5), (4, 5), (1, 2)])
def test_a_gear_that_was_never_driven_does_not_shift_the_others(driven):
    ratios = tuple(np.log(CARS["petrol"].kmh_per_1000_rpm)[np.array(driven) - 1])
    numbers = number_gears(ratios, (0,) * len(driven))
    assert all(number in (true, None) for number, true in zip(numbers, driven, strict=True))
    assert len(driven) < 4 or numbers == driven
    assert len(driven) > 2 or numbers == (None, None)


def test_another_gearbox_replaces_the_remembered_one():
    table = fit_table(after_three_trips("diesel", after_three_trips("petrol")))
    np.testing.assert_allclose(
        np.exp(table.log_ratios[-5:]), 1.02 * np.array(CARS["diesel"].kmh_per_1000_rpm[1:]), 0.02
    )


@pytest.mark.parametrize(
    ("cars", "kept"),
    [("pppd", "petrol"), ("ppdp", "petrol"), ("dppp", "petrol"), ("pppddddd", "diesel")],
    ids=["misfiled last", "misfiled between", "misfiled first", "a new gearbox"],
)
def test_in_hindsight_other_ratios_must_last(cars, kept):
    trips = [movement({"p": "petrol", "d": "diesel"}[car], 1 + n % 4) for n, car in enumerate(cars)]
    table = fit_table(in_hindsight(map(gear.evidence_of, trips)))
    np.testing.assert_allclose(np.exp(table.log_ratios[-4:]), 1.02 * np.array(CARS[kept].kmh_per_1000_rpm[-4:]), 0.02)


def test_coasting_and_standing_are_out_of_gear():
    values = derive.movement(readings(obd_speed_kmh=[70, 60, 50, 40, 20, 0], rpm=800))[2]
    gears = gear.step(gear.start(after_three_trips("petrol")), values, Vehicle())[1]["gear"]
    assert (gears == 0).all()


def test_a_lorry_is_not_given_a_cars_gear_numbers():
    assert not (named("diesel", after_three_trips("diesel"), Vehicle(mass_kg=7500))["gear"] > 0).any()


def test_a_light_lorry_is_numbered_only_once_its_first_gear_is_seen():
    ratios = np.log([4.6, 8.0, 13.5, 20.5, 28.5, 37.0])
    assert suits(GearTable(ratios, np.arange(1.0, 7)), Vehicle(mass_kg=7500))
    assert not suits(GearTable(ratios[1:], np.arange(1.0, 6)), Vehicle(mass_kg=4500))


def test_chance_peaks_on_a_cvts_hill_are_not_gears():
    rng = np.random.default_rng(0)
    for _ in range(30):
        # Each spell of cruising holds one ratio for some seconds.
        ratios = np.repeat(np.log(50) - rng.exponential(0.5, 150), 4) + rng.normal(0, 0.01, 600)
        assert not len(fit_table(gather(ratios[30:], ratios[:30], 100, 25)).numbers)


def test_speeding_up_with_the_engine_stopped_rules_gears_out():
    on_battery = derive.movement(readings(obd_speed_kmh=np.tile([*range(20, 60), *range(60, 20, -1)], 8), rpm=0))[2]
    assert not len(fit_table(gear.study(after_three_trips("petrol"), on_battery)).numbers)
