import json
from datetime import date

import numpy as np
import pytest

from edge.core.measures import DAY_S
from edge.core.vehicle import Specs
from edge.logs.log import Drive
from edge.trips.debrief import Terms
from edge.trips.energy import Tariff
from tests.support.helpers import START, readings
from trainer.archive.catalogue import Catalogue
from trainer.archive.conditions import Conditions, MeasuredTrip
from trainer.archive.filing import add_recording
from trainer.archive.fills import FillRow
from trainer.savings.measuring import ROAD
from trainer.savings.planning import Noise, expected_width_pct
from trainer.savings.reckoning import Start, reckon
from trainer.services.savings import kept_savings
from trainer.wording.savings import json_of_savings, lines_of_savings

DAYS, NEVER = 112, 10_000
HALF = [56] * 6 + [NEVER] * 6


def fleet(starts=HALF, saved=lambda days: 0.08, seed=0, noise=0.02, powertrain="combustion", hilly=lambda *_: 0.3):
    """A trip every second day. Vehicles differ widely, a hill costs 40% more, and the season takes off 20%."""
    rng, rows = np.random.default_rng(seed), []
    for vehicle, start in enumerate(starts):
        thirst = rng.uniform(0.05, 0.15)
        for day in range(vehicle % 2, DAYS, 2):
            coached, hill = day >= start, rng.random() < hilly(vehicle, day)
            litres = 10 * thirst * (1 + 0.4 * hill) * (1 - 0.2 * day / DAYS) * np.exp(rng.normal(0, noise))
            idled = litres * (0.1 - (saved(day - start) if coached else 0))
            litres = float(0.9 * litres + idled)
            roads = np.array([(hill, 10, litres, 0)], ROAD).tobytes()
            conditions = Conditions(10, "ecu", litres, None, None, None, None, 0, roads)
            figures = coached, litres, 2.35 * litres, json.dumps({"idling": idled})
            if powertrain == "electric":
                conditions = conditions._replace(meter="battery", litres=None, battery_kwh=3 * litres)
                figures = (coached,)
            rows.append(MeasuredTrip(vehicle, START + day * DAY_S, 50_000, powertrain, conditions, *figures))
    return rows


def saving(rows, fills=None, start=None):
    return reckon(rows, fills or {}, Tariff(2.0, 0.3), 100, start)


def changed(rows, factor, **fields):
    """With the coached trips' litres changed."""
    return [
        row._replace(conditions=row.conditions._replace(litres=factor * row.conditions.litres, **fields))
        if row.coached
        else row
        for row in rows
    ]


def test_a_saving_is_found_in_every_unit_and_under_its_habit():
    rows = fleet()
    found, burnt = saving(rows), sum(row.fuel_l for row in rows if row.coached)
    share, litres = found.main.share, burnt * 0.08 / 0.92
    assert share.low < 0.08 < share.high < share.low + 0.03 and found.main.verdict == "saved"
    amounts = found.amounts
    assert [amounts.litres.value, amounts.money.value / 2, amounts.co2_kg.value / 2.35] == pytest.approx(
        [litres] * 3, rel=0.1
    )
    assert found.payback.months == pytest.approx(100 / (2 * litres / 6 / (55 / 30.4)), rel=0.1)
    assert found.payback.soonest < found.payback.months < found.payback.latest
    (habit,) = found.main.habits
    assert habit.habit == "idling" and habit.share.value == pytest.approx(0.08, abs=0.005)
    assert "A unit pays back in" in "\n".join(lines_of_savings(found, Terms(), None))
    assert json.loads(json.dumps(json_of_savings(found)["litres"]))["low"] < litres


def test_the_season_is_no_saving_and_small_fleets_claim_few():
    shares = [saving(fleet([56] * 3 + [NEVER] * 3, lambda _: 0, seed, 0.1)).main.share for seed in range(40)]
    assert sum(not share.low < 0 < share.high for share in shares) <= 4
    assert abs(np.mean([share.value for share in shares])) < 0.01


def test_easier_roads_are_no_saving():
    rows = fleet(saved=lambda _: 0, hilly=lambda vehicle, day: 0.1 if vehicle < 6 and day >= 56 else 0.6)
    assert abs(saving(rows).main.share.value) < 0.025


def test_a_saving_that_grows_is_not_cancelled_by_the_vehicles_that_started_first():
    starts = [28, 56, 84] * 4
    found = saving(fleet(starts, lambda days: 0.002 * days, noise=0.005)).main
    # Only until the last stage starts: 5.4% on average in the first stage and 2.7% in the second.
    assert 0.04 < found.share.value < 0.05
    assert found.compared_until < START + 84 * DAY_S and found.compared_trips < found.coached_trips
    sooner = [row for row in fleet(starts, lambda days: 0.002 * days, noise=0.005) if row.start < START + 90 * DAY_S]
    assert saving(sooner).main.share == pytest.approx(found.share)


def test_a_new_meter_or_calibration_is_no_saving():
    rows = fleet(saved=lambda _: 0)
    assert saving(changed(rows, 0.8, meter="maf")).main.lacking == "baseline"
    modelled = saving(changed(rows, 0.8, meter=None))
    assert modelled.main.lacking == "measured fuel" and modelled.left_out.modelled == 6 * 28
    recalibrated = [row._replace(fuel_l=0.8 * row.fuel_l) if row.coached else row for row in rows]
    assert saving(recalibrated).main.share == pytest.approx(saving(rows).main.share)


@pytest.mark.parametrize(
    ("starts", "lacking"),
    [
        ([NEVER] * 4, "coached trips"),
        ([0, 0, NEVER, NEVER], "baseline"),
        ([56] * 4, "uncoached vehicles"),
        ([56, 56, 56, NEVER], "uncoached vehicles"),
        ([56, NEVER, NEVER], "coached vehicles"),
    ],
)
def test_it_says_what_is_lacking(starts, lacking):
    told = json_of_savings(saving(fleet(starts)))
    assert (told["lacking"], told["saving_pct"], told["litres"]) == (lacking, None, None)
    assert told["message"].startswith("Too early to tell.")


def test_vehicles_that_joined_after_the_start_cannot_show_the_season():
    rows = [row for row in fleet() if row.vehicle < 6 or row.start >= START + 56 * DAY_S]
    assert saving(rows).main.lacking == "uncoached vehicles"


def test_trips_without_positions_or_a_record_count_by_a_date():
    rows = fleet(hilly=lambda *_: 0)
    rows = [row._replace(coached=None, conditions=row.conditions._replace(roads=b"")) for row in rows]
    assert saving(rows).left_out.unknown == len(rows)
    assert saving(rows, start=Start(START + 56 * DAY_S, range(6))).main.share.value == pytest.approx(0.08, abs=0.01)


def test_electric_cars_are_judged_apart_and_save_kwh():
    electric = fleet([56, 56, NEVER, NEVER], lambda _: 0.03, powertrain="electric", noise=0.001, hilly=lambda *_: 0)
    found = saving([*fleet(), *(row._replace(vehicle=100 + row.vehicle) for row in electric)])
    assert found.main.share == saving(fleet()).main.share
    at_the_meter = sum(row.conditions.battery_kwh for row in electric if row.coached) / 0.9
    assert found.amounts.kwh.value == pytest.approx(at_the_meter * 0.03 / 0.97, rel=0.1)
    assert found.amounts.money.value == pytest.approx(2 * found.amounts.litres.value + 0.3 * found.amounts.kwh.value)


def test_fuel_cards_leave_out_tanks_that_straddle_the_start_or_lack_a_fill():
    def fills(*litres):
        return [
            FillRow(START + (20 * n - 10) * DAY_S, 0, bought, None, 1000 + 500 * n, False, False)
            for n, bought in enumerate(litres)
        ]

    coached, others = saving(fleet(), {0: fills(9, 50, 50, 50, 60, 45, 20), 7: fills(9, *[40] * 6)}).fuel_cards
    assert (coached.before_l_per_100km, coached.after_l_per_100km, coached.tanks) == (10, 9, 4)
    assert not others.coached and others.change == 0


def test_a_plan_is_surer_with_more_vehicles_and_hopeless_without_a_comparison():
    small, large = (expected_width_pct(Noise(), [(count, 28), (count, 56)], 56) for count in (10, 40))
    assert small / large == pytest.approx(2, rel=0.1)
    assert expected_width_pct(Noise(), [(40, 28)], 56) == np.inf


def test_the_command_reads_stored_trips_and_the_result_is_kept_until_they_change(trainer, tmp_path, monkeypatch):
    def add(catalogue, name, day, coached):
        drive = readings(90 + day, obd_speed_kmh=60, rpm=1800, ecu_fuel_lph=(4 + ord(name) % 2) * (1 - 0.1 * coached))
        trip_id = f"{name}{day}"
        with catalogue.transaction():
            vehicle = catalogue.ensure_vehicle(name)
            add_recording(
                catalogue, vehicle, Drive(START + day * DAY_S, drive, Specs(), "", True, trip_id, {}, "", None, coached)
            )

    with Catalogue(tmp_path / "home") as catalogue:
        for name in "abcd":
            add(catalogue, name, 0, False)
            add(catalogue, name, 10, name in "ab")
        assert kept_savings(catalogue) == (None, False)
        assert json.loads(trainer("savings", "--json").stdout)["saving_pct"] == pytest.approx(10)
        assert kept_savings(catalogue)[1]
        add(catalogue, "a", 11, True)
        assert not kept_savings(catalogue)[1]
        with monkeypatch.context() as large_fleet:
            large_fleet.setattr("trainer.services.savings.ALWAYS_FITTED_TRIPS", 4)
            large_fleet.setattr("trainer.services.savings.WAITING_SHARE", 0.5)
            assert "1 trip that came in since" in trainer("savings").stdout
            (catalogue.home / "config.toml").write_text("[display]\nfuel_price = 2")
            found = json.loads(trainer("savings", "--json").stdout)
            assert (found["coached_trips"], found["left_out"]["waiting"]) == (3, 0), "a new setting does not wait"
            add(catalogue, "c", 11, False)
            assert kept_savings(catalogue)[1]
            add(catalogue, "d", 11, False)
            assert not kept_savings(catalogue)[1]
    since = "--since", date(2024, 11, 2)
    assert "11.1% more fuel" in trainer("savings", *since, "--vehicle", "c", "--vehicle", "D").stdout
    assert "saved 10.0%" in trainer("savings", *since, "--vehicle", "a", "--vehicle", "b").stdout
    assert "no vehicle 'e'" in trainer("savings", *since, "--vehicle", "e", code=1).stderr
    assert "give --vehicle" in trainer("savings", *since, code=1).stderr
    assert "give --since" in trainer("savings", "--vehicle", "a", code=1).stderr
