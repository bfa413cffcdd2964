from dataclasses import replace

import pytest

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
