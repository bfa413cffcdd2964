"""The grid, its levers, the what-if simulator and the statistics beside them, on simulated fleets."""

import json
import time
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.fleet import records_of, write_rows
from edge.inference.grid import standing
from edge.inference.runtime import load_models
from tests.support.helpers import simulated, write_plain
from trainer.grid import classifiers, clusters, grid, survival
from trainer.grid.analyse import analyse
from trainer.grid.forecast import forecast
from trainer.grid.ledger import ledger_of
from trainer.grid.predictors import group_of
from trainer.grid.results import Options
from trainer.grid.simulated import make_fleet
from trainer.grid.thresholds import cut
from trainer.grid.what_if import what_if

CAUSE = "harsh_cornering"


def grid_of(vehicles, repairs, limits=None, habits=None, **options):
    records, limits = records_of(vehicles, repairs), [] if limits is None else limits
    records = records._replace(habits=records.habits if habits is None else habits)
    ledger = ledger_of(records, Options(**options), limits)
    return grid.build(group_of(records, ledger, options.get("fixed", ()), limits))


def line(vehicle, day, cost=100, **more):
    return {"vehicle": vehicle, "date": date.fromisoformat(day), "cost": cost, "description": "brake pads"} | more


@pytest.fixture(scope="module")
def planted():
    return analyse(records_of(*make_fleet(1, CAUSE)[:2]), Options())


@pytest.fixture
def imported(trainer, tmp_path):
    def run(vehicles, repairs):
        files = ["--repairs", write_rows(tmp_path / "repairs.csv", repairs)]
        trainer(
            "fleet",
            "import",
            *files,
            *(["--vehicles", write_rows(tmp_path / "vehicles.csv", vehicles)] if vehicles else []),
        )
        assert "Limits" in (told := trainer("fleet", "analyse").stdout) or len(repairs) > 100
        assert "nan" not in told.split() and told.count("associations") == 1
        return json.loads(trainer("fleet", "analyse", "--json").stdout)

    return run


@pytest.mark.parametrize("seed", range(6))
def test_a_fleet_whose_costs_are_noise_has_no_levers_and_says_why(seed):
    found = grid_of(*make_fleet(seed, None)[:2])
    assert found.levers == [] and "better than chance" in found.verdict
    assert abs(found.balanced_accuracy - found.chance) < 0.1


@pytest.mark.parametrize(
    ("seed", "cause"), list(enumerate(["harsh_braking", "idling_pct", "high_speed", "harsh_starts"]))
)
def test_a_planted_cause_ranks_first_among_habits_that_all_go_with_it(seed, cause):
    found = grid_of(*make_fleet(seed, cause)[:2])
    assert found.levers[0] == cause and found.balanced_accuracy > found.chance + 0.1
    assert found.ranges[cause]["high-high"][2] > found.ranges[cause]["low-low"][2]


def test_a_habit_gets_no_credit_for_the_mileage_that_it_goes_with():
    vehicles, repairs, _ = make_fleet(2, CAUSE)
    for number, vehicle in enumerate(vehicles):
        vehicle["km"] = 5000 * vehicle[CAUSE]
        vehicle[CAUSE] *= np.exp(0.25 * np.random.default_rng(number).normal())
    found = grid_of(vehicles, repairs)
    assert found.levers == [] and "follow km" in found.verdict


def test_a_fixed_predictor_is_no_lever():
    assert grid_of(*make_fleet(1, CAUSE)[:2], fixed=("Harsh Cornering",)).levers == []


def test_columns_that_come_from_the_repairs_predict_nothing():
    (vehicles, repairs, _), limits = make_fleet(3, None), []
    for vehicle in vehicles:
        spent = sum(repair["cost"] for repair in repairs if repair["vehicle"] == vehicle["vehicle"])
        vehicle |= {"Maintenance per km": spent / vehicle["km"], "T": spent / 1000}
    assert grid_of(vehicles, repairs, limits).levers == []
    assert "come from the repairs themselves: Maintenance per km, T" in " ".join(limits)


def test_time_spent_is_a_habit_and_no_expense():
    vehicles, repairs, _ = make_fleet(1, CAUSE)
    renamed = [{"Time spent idling" if key == CAUSE else key: value for key, value in one.items()} for one in vehicles]
    assert grid_of(renamed, repairs).levers == ["Time spent idling"]


def test_a_week_of_habits_is_not_set_against_years_of_repairs():
    vehicles, repairs, _ = make_fleet(1, CAUSE)
    habits = pd.DataFrame({CAUSE: {vehicle["vehicle"]: vehicle[CAUSE] for vehicle in vehicles}})
    listed, limits = [{"vehicle": vehicle["vehicle"]} for vehicle in vehicles], []
    assert grid_of(listed, repairs, limits, habits.assign(days=7)).levers == [] and "span 7 days" in " ".join(limits)
    assert grid_of(listed, repairs, habits=habits.assign(days=90)).levers == [CAUSE]


def test_the_four_ways_to_cut_an_axis():
    found = cut(np.array([1, 2, 3, 4, 5, 6, 20, 21, 50.0]))
    assert found["quantile"] == pytest.approx([3.64, 9.92]) and found["equal_count"] == [3.5, 13]
    assert found["largest_gap"] == [13, 35.5] and found["hybrid"] == pytest.approx([20.14 / 3, 58.42 / 3], abs=1e-4)


def test_one_dear_vehicle_does_not_win_the_thresholds_by_emptying_the_grid():
    vehicles, repairs, _ = make_fleet(4, CAUSE)
    found = grid_of(vehicles, [*repairs, *(line("Van 01", f"2025-{month:02}-03", 90_000) for month in range(1, 13))])
    assert found.method in ("quantile", "equal_count") and found.methods["largest_gap"].coverage < 0.4


def test_visits_costs_and_time_in_service(imported):
    vehicles = [{"vehicle": "whole"}, {"vehicle": "half", "in_service": "2024-07-02"}, {"vehicle": "sound"}]
    vehicles += [{"vehicle": "sold", "retired": "2023-05-05"}]
    repairs = [line("whole", "2024-01-01"), line("whole", "2024-01-01", 50), line("whole", "2024-03-01", -30)]
    repairs += [line("whole", day, invoice="A7") for day in ("2024-06-01", "2024-06-03")]
    repairs += [line("half", "2024-12-31", 500), line("sound", "2024-04-04", 55, description="MOT test")]
    found = imported(vehicles, repairs)
    assert found["period"] == {"start": "2024-01-01", "end": "2024-12-31", "years": 1.0}
    yearly = {name: list(own["yearly"].values()) for name, own in found["vehicles"].items()}
    assert yearly == {"whole": pytest.approx([2, 320], 0.01), "half": pytest.approx([2, 1000], 0.01), "sound": [0, 0]}
    assert found["grids"]["all"]["zones"]["sound"] == "low-low" and found["costs"]["mandatory"] == {"2024": 55}
    assert (
        found["grids"]["all"]["balanced_accuracy"] is None
        and "it takes 12 vehicles" in found["grids"]["all"]["verdict"]
    )
    assert "in the period: sold" in " ".join(found["limits"]) and "nothing can be said of age" in " ".join(
        found["limits"]
    )


def test_a_word_in_the_invoice_column_does_not_make_a_year_one_visit(imported):
    repairs = [line("van", day, invoice="cash") for day in ("2024-01-01", "2024-06-01", "2024-12-31")]
    assert imported([], repairs)["vehicles"]["van"]["yearly"]["frequency"] == pytest.approx(3, 0.01)


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_a_repair_keeps_its_day_in_any_time_zone(imported, monkeypatch, request, zone):
    request.addfinalizer(time.tzset)
    repairs = [line("van", "2024-01-01") | {"date": when} for when in ("2024-01-01 08:00", "2024-12-31 17:30")]
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TZ", zone)
        time.tzset()
        found = imported([], repairs)
    assert found["period"] == {"start": "2024-01-01", "end": "2024-12-31", "years": 1.0}


@pytest.mark.parametrize("count", [1, 3, 20])
def test_vehicles_that_are_all_alike_share_one_zone(imported, count):
    vehicles = [{"vehicle": f"v{n}", "harsh_braking": n, "year": 2020} for n in range(count)]
    found = imported(vehicles, [line(f"v{n}", "2024-05-05") for n in range(count)])["grids"]
    assert (
        set(found["all"]["zones"].values()) == {"low-low"}
        and found["all"]["levers"] == []
        and found["large"]["zones"] == {}
    )


def test_records_without_costs_give_a_grid_of_frequency_alone(imported):
    repairs = [{"vehicle": repair["vehicle"], "date": repair["date"]} for repair in make_fleet(1, CAUSE, 30)[1]]
    found = imported([], repairs)
    assert set(found["grids"]["all"]["zones"].values()) == {"low", "medium", "high"} and "no cost" in " ".join(
        found["limits"]
    )


def test_a_vehicle_known_only_from_repairs_is_not_in_service_for_its_silent_years():
    repairs = [
        line(name, f"{year}-{month:02}-01")
        for name, last in (("gone", 2016), ("here", 2024))
        for year in range(2015, last + 1)
        for month in (2, 5, 8, 11)
    ]
    yearly = ledger_of(records_of([], repairs), Options(), []).yearly.frequency
    assert yearly["gone"] == pytest.approx(yearly["here"], rel=0.15)


def test_what_if_agrees_with_the_planted_effect_and_is_sure_of_no_change(planted):
    name = max(
        planted.vehicles,
        key=lambda name: planted.vehicles[name].predictors[CAUSE] * (planted.vehicles[name].predictors[CAUSE] < 10),
    )
    answer = what_if(planted, name, {CAUSE: 6, "idling_pct": 1})
    truth = np.exp(-1.5 * 0.45 * np.log(answer.changes[CAUSE][0] / 6) / 0.35)
    assert answer.after.yearly["cost"].value / answer.before.yearly["cost"].value == pytest.approx(truth, abs=0.12)
    assert (
        0 < answer.saving.low < answer.saving.value < answer.saving.high
        and "idling_pct shows no link" in answer.notes[0]
    )
    assert sum(answer.after.probabilities.values()) == pytest.approx(1, abs=0.01)
    assert answer.after.probabilities["high-high"] < answer.before.probabilities["high-high"]
    assert (
        what_if(planted, name, {}).saving.value == 0
        and "nearer of those" in what_if(planted, name, {CAUSE: 1e9}).notes[0]
    )


def test_the_least_change_reaches_a_better_zone_and_no_smaller_one_does(planted):
    found = planted.grids["all"].improvements
    assert [one.saving for one in found] == sorted((one.saving for one in found), reverse=True)
    for one in [one for one in found if one.better_zone][:10]:
        now, then = one.change[CAUSE]
        step = (now - planted.grids["all"].model.targets[CAUSE]) / 20
        assert what_if(planted, one.vehicle, {CAUSE: then - 1e-3}).after.zone != one.zone
        assert what_if(planted, one.vehicle, {CAUSE: then + step + 1e-3}).after.zone == one.zone
    assert all(one.saving < planted.vehicles[one.vehicle].yearly["cost"] for one in found[:10])
    assert sum(bool(one.better_zone) for one in found) > 20


def test_clusters_and_tests_find_what_was_planted_and_not_what_was_not(planted):
    harsh = planted.clusters["harsh events"]
    assert (
        harsh.anova["cost"].adjusted_p < 0.01
        and harsh.anova["cost"].tukey
        and harsh.silhouette[harsh.k] == max(harsh.silhouette.values())
    )
    assert np.linalg.norm(list(harsh.loadings.values()), axis=0) == pytest.approx([1, 1], abs=0.01)
    assert planted.regressions["cost"].p < 0.001 and all(test.p > 0.01 for test in planted.age_tests["all"].values())


def test_tukey_agrees_with_scipy():
    groups = [np.random.default_rng(size).normal(mean, 1, size) for mean, size in ((0, 9), (0.6, 14), (1.3, 6))]
    theirs = stats.tukey_hsd(*groups).pvalue.clip(0.001, 0.9)
    assert all(p == pytest.approx(theirs[pair], rel=0.05, abs=0.002) for pair, p in clusters.tukey(groups).items())


def test_weibull_with_censoring_agrees_with_scipy():
    rng = np.random.default_rng(0)
    life, watched = 200 * rng.weibull(2.5, 300), rng.uniform(20, 300, 300)
    times, failed = np.minimum(life, watched), life < watched
    shape, _, scale = stats.weibull_min.fit(stats.CensoredData.right_censored(times, ~failed), floc=0)
    assert survival.weibull(times, failed) == pytest.approx((shape, scale), rel=1e-4)
    assert survival.mean_cumulative(np.array([1.0, 3, 3]), np.array([2.0, 5, 5]), np.array([0, 1, 4])) == pytest.approx(
        [0, 1 / 3, 4 / 3]
    )


def test_repairs_at_random_times_have_a_weibull_shape_of_one():
    found = analyse(records_of(*make_fleet(0, None)[:2]), Options()).survival
    assert found["all"].shape_range[0] < 1.02 and found["all"].shape_range[1] > 0.98 and found["all"].censored == 91
    assert found["all"].scale_days == pytest.approx(365 / 4, rel=0.12) and found.keys() == {
        "all",
        "small",
        "midsize",
        "large",
    }


def test_the_chance_of_a_repair_beats_one_rate_for_all_and_never_sees_the_future():
    ledger = ledger_of(records_of(*make_fleet(5, CAUSE, 400, effect=0.8)[:2]), Options(), [])
    _, test = forecast(ledger.service, ledger.visits)
    assert test.brier < 0.9 * test.fleet_rate_brier
    # With the last 90 days' repairs dealt out at random, only a leak could do well on them.
    visits = ledger.visits.copy()
    last = visits.day >= ledger.service.end.max() - 90
    visits.loc[last, "vehicle"] = np.random.default_rng(0).choice(ledger.service.index, last.sum())
    assert (shuffled := forecast(ledger.service, visits)[1]).brier > shuffled.fleet_rate_brier


def test_all_fourteen_classifiers_learn_from_zones_of_one_member():
    zones = np.array([0] * 12 + [4] * 12 + [8] + [0, 4] * 3)
    rows = zones[:, None] + np.random.default_rng(0).normal(0, 0.3, (len(zones), 3))
    found = classifiers.predictions(rows, zones, np.arange(25), np.arange(25, 31))
    assert len(found) == 14 and all((predicted == zones[25:]).mean() > 0.8 for predicted in found.values())


def test_the_comparison_scores_its_choice_at_chance_on_noise(monkeypatch):
    quick = {name: classifiers.CLASSIFIERS[name] for name in ("naive Bayes", "nearest neighbours", "decision tree")}
    monkeypatch.setattr(classifiers, "CLASSIFIERS", quick)
    monkeypatch.setattr(classifiers, "Parallel", lambda _: lambda jobs: [job(*arguments) for job, arguments, _ in jobs])
    noise, real = (
        analyse(records_of(*make_fleet(1, cause)[:2]), Options(compare=True)).comparison for cause in (None, CAUSE)
    )
    assert noise.balanced_accuracy < noise.chance + 0.08 and real.balanced_accuracy > real.chance + 0.05
    assert real.scores.keys() == {"all", "actionable"}


def test_from_records_to_the_zone_and_lever_in_the_cab(imported, trainer, cli, tmp_path):
    found = imported(*make_fleet(1, CAUSE)[:2])
    assert json.loads(trainer("status", "--json").stdout)["repair_cost"] == pytest.approx(
        sum(sum(own.values()) for own in found["costs"].values())
    )
    worst = found["grids"]["all"]["improvements"][0]["vehicle"]
    answer = json.loads(trainer("fleet", "whatif", worst.lower(), "Harsh Cornering=-50%", "--json").stdout)
    assert (
        answer["saving"]["value"] > 1000
        and "expected after" in trainer("fleet", "whatif", worst, f"{CAUSE}=4,5").stdout
    )
    assert "harsh_braking" in trainer("fleet", "whatif", worst, "tyres=3", code=1).stderr
    assert json.loads(trainer("fleet", "analyse", "--axis", "downtime", "--json").stdout)["axes"] == [
        "frequency",
        "downtime",
    ]

    assert json.loads(trainer("train", "--json").stdout)["grid"]["levers"] == [CAUSE]
    trainer("bundle", "--vehicle", worst, "--out", tmp_path / "bundle")
    model = load_models(tmp_path / "bundle").grid
    assert standing(model, {}) == (answer["before"]["zone"], CAUSE)
    assert standing(model, {CAUSE: answer["changes"][CAUSE][1]}).zone == answer["after"]["zone"]
    told = cli("replay", write_plain(tmp_path / "log.csv", simulated()[1]), "--models", tmp_path / "bundle").stdout
    assert "Repair zone: high frequency, high cost. Lever: harsh cornering" in told

    (tmp_path / "home" / "config.toml").write_text(f'[fleet]\nfixed = ["{CAUSE}"]')
    trainer("train")
    trainer("bundle", "--vehicle", worst, "--out", tmp_path / "bundle")
    assert load_models(tmp_path / "bundle").grid is None
