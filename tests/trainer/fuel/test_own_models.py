import numpy as np
import pytest

from edge.core.vehicle import Vehicle
from tests.support.helpers import simulated, without
from trainer.fuel import rate
from trainer.fuel.inputs import teaching_rows
from trainer.fuel.selection import select
from trainer.training.history import derive_history


@pytest.mark.parametrize(("lacking", "given_load"), [((), True), (("maf_gs",), False)])
def test_a_model_takes_absolute_load_unless_its_fuel_figure_came_from_it(lacking, given_load, monkeypatch):
    monkeypatch.setattr(rate, "ROUNDS", 4)
    drive = simulated(fuel_signal="maf")[1]
    drive = drive | {"absolute_load_pct": 100 * drive["maf_gs"] / (1.6 * 1.184 * np.fmax(drive["rpm"], 1) / 120)}
    history = derive_history(Vehicle(displacement_l=1.6), [(0, without(drive, *lacking))])
    rows, source = teaching_rows(history.rows)
    assert source == "maf"
    assert ("absolute_load_pct" in rate.fit(rows, history.vehicle, source, False)["fuel_rate"].features) == given_load


def test_an_electric_car_is_told_that_it_needs_no_fuel_model():
    report, parts = select({}, None, Vehicle(powertrain="electric"), {}, None, 0)
    assert (report.message, report.would_help, parts) == ("It is electric, so it needs no fuel model.", (), {})
