"""import, train and bundle on the desktop, and then the bundle in the cab."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge.core.readings import join, take
from edge.inference.runtime import load_models
from edge.simulator.car import CARS, steady_lph
from tests.support.helpers import START, Cli, derived, iso, simulated, table, without, write_plain
from tests.support.training import LOGGED, VAN, write_trips
from trainer.commands.main import main


def train(trainer, *arguments):
    return json.loads(trainer("train", "--json", *arguments).stdout)["vehicles"][0]


@pytest.fixture(scope="module")
def trained_home(tmp_path_factory):
    folder, trainer = tmp_path_factory.mktemp("trained"), Cli(main)
    home = ("--home", folder / "home")
    trainer("import", write_trips(folder / "logs", range(1, 6)), "--vehicle", "van", "--fuel", "diesel", *home)
    report = train(trainer, *home)
    trainer("bundle", "--vehicle", "van", "--out", folder / "bundle", *home)
    return folder, report


@pytest.fixture
def trained(trained_home, tmp_path):
    shutil.copytree(trained_home[0] / "home", tmp_path / "home")
    return trained_home


def test_an_hour_of_driving_beats_the_factory_model(trained):
    fuel = trained[1]["fuel"]
    assert fuel["source"] == "ecu" and fuel["rate"]["replaced"] and fuel["demand"]["replaced"]
    assert fuel["rate"]["candidate"]["mae_l_per_100km"] < 0.3 * fuel["rate"]["in_service"]["mae_l_per_100km"]
    entry = load_models(trained[0] / "bundle").fuel_rates[0].entry
    assert (entry.unit, entry.scores) == ("L/h", fuel["rate"]["candidate"])
    assert {feature.name: feature.unit for feature in entry.features}["load_pct"] == "%"


@pytest.mark.parametrize(
    ("lacking", "most_lph", "total"),
    [
        ((), 0.25, 0.02),
        (("alt_m",), 0.25, 0.02),
        (("throttle_pct",), 0.35, 0.03),
        (("load_pct", "throttle_pct"), 1.6, 0.08),
        (("load_pct", "throttle_pct", "rpm", "obd_speed_kmh"), 2.0, 0.12),
    ],
    ids=["all", "no-slope", "load-alone", "no-load", "gps-only"],
)
def test_the_cab_fills_in_with_whatever_inputs_it_has(trained, cli, tmp_path, lacking, most_lph, total):
    truth, unseen = simulated(VAN, 0.45, 9, "ecu")
    names = [name for name in LOGGED if name not in ("ecu_fuel_lph", *lacking)]
    cli("replay", write_plain(tmp_path / "log.csv", unseen, names=names), "--models", trained[0] / "bundle")
    (trip,) = cli.trips()
    assert (trip["fuel_source"], trip["fuel_type"]) == ("model", "diesel")
    assert trip["fuel_l"] == pytest.approx(truth["fuel_lph"].sum() / 3600, rel=total)
    predicted = np.array([row["fuel_model_lph"] for row in table(cli("export").stdout)], dtype=float)
    assert np.abs(predicted - truth["fuel_lph"]).mean() < most_lph


def test_the_prediction_never_reads_the_fuel_figure_that_it_predicts(trained):
    models, source = load_models(trained[0] / "bundle"), simulated(VAN, 0.45, 9, "ecu")[1]
    with_it, without_it = (derived(s, models, fuel="diesel") for s in (source, without(source, "ecu_fuel_lph")))
    np.testing.assert_array_equal(with_it["fuel_model_lph"], without_it["fuel_model_lph"])


def test_what_if_answers_have_the_right_sign_and_size(trained, trainer):
    asked = trainer("demand", "--vehicle", "van", "--speed", 70, "--gear", 5, "--accel", 0.4, "--json")
    given, *others = answers = json.loads(asked.stdout)["answers"]
    assert [answer["change"] for answer in others] == ["one gear up", "10 km/h slower", "half the acceleration"]
    assert all(answer["l_per_100km"] < given["l_per_100km"] for answer in others)
    for answer in answers:
        truth = steady_lph(CARS[VAN], answer["speed_kmh"], answer["gear"], answer["accel_ms2"])
        assert answer["lph"] == pytest.approx(truth, rel=0.15)
    assert "The gears that are" in trainer("demand", "--vehicle", "van", "--speed", 120, "--gear", 1, code=1).stderr


def test_nothing_new_changes_nothing(trained, trainer, tmp_path):
    assert train(trainer)["fuel"]["needs_s"] == 600
    trainer("bundle", "--vehicle", "van", "--out", tmp_path / "again")
    assert load_models(tmp_path / "again").id == load_models(trained[0] / "bundle").id


def test_a_candidate_spoilt_by_bad_logs_does_not_replace_the_model_in_service(trained, trainer, tmp_path):
    write_trips(tmp_path / "more", range(6, 10), scale=1.6)
    trainer("import", write_trips(tmp_path / "more", range(10, 14)), "--vehicle", "van")
    fuel = train(trainer)["fuel"]
    assert not fuel["rate"]["replaced"] and not fuel["demand"]["replaced"]
    trainer("bundle", "--vehicle", "van", "--out", tmp_path / "again")
    assert load_models(tmp_path / "again").bundle.graphs == load_models(trained[0] / "bundle").bundle.graphs


def test_too_little_driving_says_how_much_more_and_keeps_the_factory_model(trainer, tmp_path):
    trainer("import", write_trips(tmp_path / "logs", [1]), "--vehicle", "van")
    moving_s = (simulated(VAN, 0.2 + 0.1, 1, "ecu")[0]["speed_kmh"] >= 5).sum()
    assert train(trainer)["fuel"]["needs_s"] == pytest.approx(1200 - moving_s, abs=10)
    assert "more minutes of driving" in trainer("train").stdout
    trainer("bundle", "--vehicle", "van", "--out", tmp_path / "out")
    assert load_models(tmp_path / "out").bundle.graphs == load_models().bundle.graphs


def test_one_long_trip_is_enough(trainer, tmp_path):
    hour = join([simulated(VAN, 0.2 + 0.1 * (seed % 5), seed, "ecu")[1] for seed in range(1, 5)])
    trainer("import", write_plain(tmp_path / "log.csv", take(hour, slice(3600)), names=LOGGED), "--vehicle", "van")
    assert train(trainer)["fuel"]["rate"]["replaced"]


def test_no_model_learns_from_an_estimate_but_fills_calibrate_the_factorys(trainer, cli, tmp_path):
    names = ("obd_speed_kmh", "rpm", "map_kpa")
    truth, source = simulated(VAN, 0.4, 1, "ecu")
    (tmp_path / "logs").mkdir()
    for day in range(24):
        write_plain(tmp_path / "logs" / f"{day}.csv", source, START + day * 86_400, names)
    litres = truth["burnt_l"].sum()
    fills = [f"van,{iso(START + day * 86_400 - 600)},{12 * litres}" for day in (0, 12, 24)]
    (tmp_path / "fills.csv").write_text("\n".join(["vehicle,date,litres", *fills]))
    trainer("import", tmp_path / "logs", "--vehicle", "van")
    trainer("fleet", "import", "--fills", tmp_path / "fills.csv")
    report = train(trainer)
    assert (report["fuel"]["source"], report["fuel_type"], report["calibration"]["tanks_used"]) == (None, "diesel", 2)
    trainer("bundle", "--vehicle", "van", "--out", tmp_path / "out")
    truth, unseen = simulated(VAN, 0.3, 2, "ecu")
    log = write_plain(tmp_path / "log.csv", unseen, names=names)
    cli("replay", log)
    assert cli.trips()[0]["fuel_l"] < 0.8 * truth["burnt_l"].sum()
    cli("replay", log, "--models", tmp_path / "out")
    assert cli.trips()[0]["fuel_l"] == pytest.approx(truth["burnt_l"].sum(), rel=0.06)


def test_only_a_new_fill_is_calibrated_again_and_it_regrades_only_the_newest_trips(trainer, tmp_path, monkeypatch):
    source = simulated(VAN, 0.4, 1, "ecu")[1]

    def litres_after(days, fills):
        for day in days:
            log = write_plain(tmp_path / "log.csv", source, START + day * 86_400, ("obd_speed_kmh", "ecu_fuel_lph"))
            trainer("import", log, "--vehicle", "van")
        rows = [f"van,{iso(START + day * 86_400 - 600)},{litres}" for day, litres in fills]
        (tmp_path / "fills.csv").write_text("\n".join(["vehicle,date,litres", *rows]))
        trainer("fleet", "import", "--fills", tmp_path / "fills.csv")
        assert train(trainer)["calibration"]["tanks_used"] == len(fills) - 1
        return [trip["fuel_l"] for trip in json.loads(trainer("trips", "--json").stdout)]

    source["ecu_fuel_lph"] = np.full(len(source["rpm"]), 5 * 3600 / len(source["rpm"]))
    monkeypatch.setattr("trainer.training.grading.RECENT_TRIPS", 2)
    fills = [(0, 11), (2, 11)]
    assert litres_after(range(3), fills) == pytest.approx([5.5] * 3, rel=0.02)
    with monkeypatch.context() as patch:
        patch.setattr("trainer.training.vehicle._calibrate", lambda *_: pytest.fail("the tanks were read again"))
        assert litres_after([3], fills) == pytest.approx([5.5] * 4, rel=0.02)
    assert litres_after([], [*fills, (4, 12)]) == pytest.approx([5.5, 5.5, 5.75, 5.75], rel=0.02)


def test_the_papers_study_and_each_of_its_models_in_the_cab(trained, trainer, cli, tmp_path, monkeypatch):
    assert (
        "train --study"
        in trainer("bundle", "--vehicle", "van", "--out", tmp_path, "--paper-model", "mlp", code=1).stderr
    )
    monkeypatch.setattr("trainer.fuel.study.NEURONS", (5,))
    study = train(trainer, "--study")["study"]
    fit = study["regression"]
    assert fit["coefficients"]["load_pct"]["value"] > 0 and fit["coefficients"]["load_pct"]["p"] < 0.001
    assert 0.5 < fit["r2"] < 1 and fit["reset"]["p"] < 0.001 and fit["white"]["p"] < 0.001 and fit["durbin_watson"] < 2
    assert study["gear_tests"][0]["lower_median"] > study["gear_tests"][-1]["upper_median"]
    assert study["sensitivity"]["load_pct"] > 2 > study["sensitivity"]["slope_deg"]
    assert max(study["importances"]["forest"].values()) == 100
    assert "Durbin-Watson" in trainer("train", "--study").stdout

    truth, unseen = simulated(VAN, 0.45, 9, "ecu")
    log, errors = write_plain(tmp_path / "log.csv", unseen, names=LOGGED), {}
    for name in study["errors"]:
        trainer("bundle", "--vehicle", "van", "--out", tmp_path / "out", "--paper-model", name)
        cli("replay", log, "--models", tmp_path / "out")
        predicted = np.array([row["fuel_model_lph"] for row in table(cli("export").stdout)], dtype=float)
        errors[name] = np.abs(predicted - truth["fuel_lph"]).mean()
    assert len(set(errors.values())) == 4 and errors["mlp"] < errors["linear"] < 2
    assert len(list((tmp_path / "out").glob("*.onnx"))) == 3


def test_a_drift_alert_is_raised_and_stands_until_the_fault_is_mended(trainer, tmp_path, monkeypatch):
    monkeypatch.setitem(CARS, "faulty", replace(CARS[VAN], thirst=1.1))
    monkeypatch.setattr("trainer.fuel.selection.MIN_FIRST_S", 10**9)

    def after(seeds, car):
        trainer("import", write_trips(tmp_path / "logs", seeds, car, (*LOGGED, "coolant_c")), "--vehicle", "van")
        return train(trainer)["drift"]

    assert "more trips" in after(range(1, 6), VAN)["message"]
    assert not after(range(6, 11), VAN)["alert"]
    found = after(range(11, 16), "faulty")
    assert found["alert"] and found["since"] == START + 11 * 86_400 and 7 < found["excess_pct"] < 20
    assert "fuel drift since 2024-11-08" in trainer("status").stdout
    assert after(range(16, 28), "faulty")["alert"]
    assert not after(range(28, 35), VAN)["alert"]


def test_a_fault_early_in_a_large_batch_does_not_pass_for_usual(trainer, tmp_path, monkeypatch):
    monkeypatch.setitem(CARS, "faulty", replace(CARS[VAN], thirst=1.1))
    monkeypatch.setattr("trainer.fuel.selection.MIN_FIRST_S", 10**9)
    write_trips(tmp_path / "logs", range(1, 11), VAN, (*LOGGED, "coolant_c"))
    write_trips(tmp_path / "logs", range(11, 46), "faulty", (*LOGGED, "coolant_c"))
    trainer("import", tmp_path / "logs", "--vehicle", "van")
    assert train(trainer)["drift"]["since"] == START + 11 * 86_400


def test_correcting_the_vehicles_mass_refits_its_models(trained, trainer):
    trainer("import", "--vehicle", "van", "--mass-kg", 2400)
    assert train(trainer)["fuel"]["rate"]["replaced"]


def test_older_trips_that_come_late_are_tried_too(trainer, tmp_path):
    trainer("import", write_trips(tmp_path / "logs", range(11, 14)), "--vehicle", "van", "--fuel", "diesel")
    assert train(trainer)["fuel"]["rate"]["replaced"]
    trainer("import", write_trips(tmp_path / "logs", range(1, 11)), "--vehicle", "van")
    assert train(trainer)["fuel"]["demand"]["replaced"]


def test_the_load_model_is_kept_when_only_the_newest_trip_lacks_load(trainer, tmp_path):
    write_trips(tmp_path / "logs", range(1, 4))
    write_trips(tmp_path / "logs", [4], names=[name for name in LOGGED if name not in ("load_pct", "throttle_pct")])
    trainer("import", tmp_path / "logs", "--vehicle", "van", "--fuel", "diesel")
    train(trainer)
    trainer("bundle", "--vehicle", "van", "--out", tmp_path / "out")
    entry = load_models(tmp_path / "out").fuel_rates[0].entry
    assert entry.trained_on == "ecu" and "load_pct" in [feature.name for feature in entry.features]


def test_a_units_calibration_comes_along_with_its_export(trainer, cli, tmp_path):
    (log,) = write_trips(tmp_path / "logs", [1]).iterdir()
    cli("replay", log)
    header, *lines = cli("export").stdout.splitlines()
    at, rows = header.split(",").index("calibration"), [line.split(",") for line in lines]
    log.write_text("\n".join([header, *(",".join([*row[:at], "ecu=1.2", *row[at + 1 :]]) for row in rows)]))
    trainer("import", log, "--vehicle", "van")
    train(trainer)
    trainer("bundle", "--vehicle", "van", "--out", tmp_path / "out")
    assert load_models(tmp_path / "out").manifest.calibration == {"ecu": 1.2}
