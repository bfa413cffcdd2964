"""What a release stored must open in every later one. The archives in released/ are never rewritten."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from edge.inference.runtime import load_models
from tests.helpers import table


@pytest.fixture(autouse=True)
def unpacked(request, tmp_path):
    archive = Path(__file__).parent / "released" / f"formats-{getattr(request, 'param', 1)}.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)


def test_a_units_database_opens_whole(cli):
    (trip,) = cli.trips()
    assert (trip["id"], trip["distance_km"], trip["fuel_l"]) == ("49a51795786b", 10.671, 0.8858)
    assert trip["id"] in cli("trip").stdout and trip["grade_version"] is None
    assert len(table(cli("export").stdout)) == 747
    assert [(fill["litres"], fill["price"]) for fill in json.loads(cli("fills", "--json").stdout)] == [(41.5, 1.7)]


def test_a_damaged_database_of_an_earlier_version_keeps_its_trips(cli, tmp_path):
    (tmp_path / "data" / "softpedal.db").rename(tmp_path / "data" / "damaged-1-softpedal.db")
    assert "1 trip in" in cli("doctor").stdout


def test_a_trainers_home_opens_with_its_trips_fills_and_models(trainer):
    (van,) = json.loads(trainer("status", "--json").stdout)["vehicles"]
    assert (van["trips"], van["distance_km"], van["fuel_model"]) == (3, 34.3, "own")
    assert [trip["grade"] > 0 for trip in json.loads(trainer("trips", "--json").stdout)] == [True] * 3
    (report,) = json.loads(trainer("train", "--json").stdout)["vehicles"]
    assert (report["hours"], report["calibration"]["tanks_left_out"]) == (0.58, 1)


@pytest.mark.parametrize("unpacked", [2], indirect=True)
def test_an_enrolled_unit_its_stick_and_its_trainer_carry_on(cli, trainer, tmp_path):
    assert sorted(str(trip["driver"]) for trip in cli.trips()) == ["Driver 2", "None"]
    assert json.loads(cli("models", "--json").stdout)["sequence"] == 1
    trainer("usb", tmp_path / "stick")
    trainer("rollback", "--vehicle", "Van 01")
    trainer("usb", tmp_path / "stick")
    outcome = json.loads(cli("sync", "--usb", tmp_path / "stick", "--json").stdout)
    assert (outcome["waiting"], outcome["sequence"]) == (0, 2)
    status = json.loads(trainer("status", "--json").stdout)
    van = next(vehicle for vehicle in status["vehicles"] if vehicle["id"] == "Van 01")
    assert (len(status["vehicles"]), status["repair_cost"], van["trips"]) == (30, 247025.16, 5)
    assert len(json.loads(trainer("trips", "--driver", "Driver 1", "--json").stdout)) == 3
    assert json.loads(trainer("fleet", "analyse", "--json").stdout)["grids"]["all"]["levers"][0] == "harsh_braking"
    trainer("fleet", "undo", "1")
    assert json.loads(trainer("status", "--json").stdout)["repair_cost"] == 0


@pytest.mark.parametrize("unpacked", [2], indirect=True)
def test_a_bundle_with_style_and_grid_models_still_loads(tmp_path):
    models = load_models(tmp_path / "bundle")
    assert models.grid and len(models.fuel_rates) == 2 and models.demand.entry.trained_on == "ecu"


@pytest.mark.parametrize("unpacked", [2], indirect=True)
def test_a_drivers_name_in_an_earlier_home_can_be_erased(trainer, tmp_path):
    with closing(sqlite3.connect(tmp_path / "home" / "catalogue.db")) as db, db:
        db.execute("INSERT INTO imported_files VALUES (1, 'abc None None Quintilla de Vries')")
    trainer("erase", "--driver", "Quintilla de Vries", "--yes")
    assert not [path for path in (tmp_path / "home").glob("catalogue*") if b"uintilla" in path.read_bytes()]


@pytest.mark.parametrize("unpacked", [3], indirect=True)
def test_a_backup_restores_and_still_knows_a_joined_trip_by_its_units_id(cli, trainer, tmp_path):
    subprocess.run(["tar", "-xf", tmp_path / "backup.tar.gz", "-C", tmp_path], check=True)
    (tmp_path / "softpedal-trainer").rename(tmp_path / "home")
    trips = json.loads(trainer("trips", "--json").stdout)
    assert [(trip["distance_km"], trip["grade"]) for trip in trips if trip["driver"]] == [(10.674, 74)]
    assert len(trips) == len(cli.trips()) == 2
    trainer("erase", "--driver", "Driver 3", "--yes")
    trainer("usb", tmp_path / "stick")
    cli("sync", "--usb", tmp_path / "stick")
    assert [trip["id"] for trip in cli.trips()] == ["b583f113bee8"]


def test_a_bundle_still_runs(cli, tmp_path):
    (tmp_path / "trip.csv").write_text(cli("export").stdout)
    cli("replay", tmp_path / "trip.csv", "--models", tmp_path / "bundle", "--data", tmp_path / "other")
    rows = table(cli("export", "--data", tmp_path / "other").stdout)
    assert sum(float(row["fuel_model_lph"]) for row in rows) / 3600 == pytest.approx(0.8858, rel=0.05)
