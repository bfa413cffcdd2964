from dataclasses import replace

import numpy as np
import pytest

from edge.core.readings import take
from edge.core.vehicle import Vehicle
from edge.simulator.car import CARS
from tests.support.helpers import simulated
from trainer.fuel import drift
from trainer.fuel.inputs import teaching_rows
from trainer.training.history import derive_history

LONG = (("urban", 4), ("rural", 5), ("urban", 2))


@pytest.mark.parametrize(
    ("change", "alert"),
    [
        ({"thirst": 1.1}, True),
        ({"mass_kg": 2300}, False),
        ({"start_coolant_c": -5}, False),
        ({"headwind_ms": 4}, False),
    ],
    ids=["fault", "a-tonne-more", "cold-starts", "wind"],
)
def test_a_petrol_engines_fault_is_told_from_payload_cold_and_wind(monkeypatch, change, alert):
    monkeypatch.setitem(CARS, str(change), replace(CARS["petrol"], **change))
    cars = ["petrol"] * 8 + [str(change)] * 6
    drives = [(seed * 10**5, simulated(car, 0.3, seed, parts=LONG)[1]) for seed, car in enumerate(cars)]
    report = drift.check(teaching_rows(derive_history(Vehicle(), drives).rows)[0], Vehicle())
    assert report.excess_pct is not None and report.alert == alert


def short_trips(outside_c, thirsts, thermometer="ambient_c"):
    """Five minutes from the middle of a drive each day, with no coolant reading."""
    drives = []
    for day, (celsius, thirst) in enumerate(zip(outside_c, thirsts, strict=True)):
        readings = take(simulated("petrol", 0.3, day % 4, parts=LONG)[1], slice(60 + 7 * day, 360 + 7 * day))
        missing = np.full(300, np.nan)
        readings |= {"coolant_c": missing, "iat_c": missing, "maf_gs": thirst * readings["maf_gs"]}
        drives.append((day * 86_400, readings | {thermometer: np.full(300, float(celsius))}))
    return teaching_rows(derive_history(Vehicle(), drives).rows)[0]


def test_a_fault_shows_on_short_trips_without_a_coolant_reading():
    report = drift.follow(short_trips([18] * 36, [1] * 24 + [1.12] * 12), Vehicle(), None, 0)
    assert report.alert and 8 < report.excess_pct < 16 and abs(report.since / 86_400 - 24) <= 2


@pytest.mark.parametrize("thermometer", ["ambient_c", "iat_c"])
def test_the_same_rise_in_a_hard_frost_is_no_fault(thermometer):
    rows = short_trips([18] * 24 + [-20] * 12, [1] * 24 + [1.12] * 12, thermometer)
    assert not drift.follow(rows, Vehicle(), None, 0).alert


def test_trips_that_scatter_too_much_to_tell_are_not_called_usual():
    report = drift.check(short_trips([18] * 12, [1.2, 0.8] * 6), Vehicle())
    assert not report.alert and "cannot be told" in report.message


def test_an_engine_that_hardly_runs_is_not_judged():
    rows = short_trips([18] * 10, [1] * 10)
    for seconds in (0, 3, 30):
        assert "9 more trips" in drift.check(take(rows, rows["time"] - rows["trip"] < seconds), Vehicle()).message


def test_a_plug_in_gets_no_drift_alert(monkeypatch):
    monkeypatch.setitem(CARS, "thirsty", replace(CARS["petrol"], thirst=1.3))
    cars = ["petrol"] * 8 + ["thirsty"] * 6
    drives = [(seed * 10**5, simulated(car, 0.3, seed, parts=LONG)[1]) for seed, car in enumerate(cars)]
    rows = teaching_rows(derive_history(Vehicle(), drives).rows)[0]
    alerts = [drift.follow(rows, Vehicle(powertrain=kind), None, 0).alert for kind in ("hybrid", "plug-in")]
    assert alerts == [True, False]
