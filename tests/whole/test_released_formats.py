"""What a release stored must open in every later one. The archives in released/ are never rewritten."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from edge.inference.runtime import load_models
from edge.store.store import FILE_NAME
from tests.support.helpers import table
from trainer.archive.catalogue import Catalogue
from trainer.hub.intake import receive

FIGURES = ("id", "start", "duration_s", "distance_km", "driver", "clock")


@pytest.fixture(autouse=True)
def printed(tmp_path):
    """Unpacks a unit, its trainer, their stick and more, and gives what the release listed for them."""
    subprocess.run(
        ["tar", "-xf", Path(__file__).parents[1] / "released" / "12e4f9e.tar.xz", "-C", tmp_path], check=True
    )
    return json.loads((tmp_path / "printed.json").read_text())


def within(then, now):
    """`now` without the keys that have been added since."""
    if isinstance(then, dict):
        return {key: within(value, now[key]) for key, value in then.items()}
    return [within(*pair) for pair in zip(then, now, strict=True)] if isinstance(then, list) else now


def figures(trips):
    return [[trip[key] for key in FIGURES] for trip in trips]


def listed(command, *arguments):
    return json.loads(command(*arguments, "--json").stdout)


@pytest.mark.parametrize("name", [FILE_NAME, f"damaged-1-{FILE_NAME}"], ids=["as it was", "rescued"])
def test_a_units_database_opens_whole(cli, printed, tmp_path, name):
    (tmp_path / "data" / FILE_NAME).rename(tmp_path / "data" / name)
    cli("fills", "--remove", "99", code=1)
    keys = (*FIGURES, "fuel_l", "co2_kg", "grade", "vehicle", "bundle")
    assert [[trip[key] for key in keys] for trip in cli.trips()] == [
        [trip[key] for key in keys] for trip in printed["unit_trips"]
    ]
    assert len(table(cli("export").stdout)) == printed["unit_export_rows"]
    assert [(fill["litres"], fill["price"]) for fill in listed(cli, "fills")] == [(40, 1.7), (1.1, 1.8)]
    assert listed(cli, "models")["sequence"] == 1


@pytest.mark.parametrize("from_backup", [False, True])
def test_a_trainers_home_opens_whole(trainer, printed, tmp_path, from_backup):
    if from_backup:
        shutil.rmtree(tmp_path / "home")
        subprocess.run(["tar", "-xf", tmp_path / "backup.tar.gz", "-C", tmp_path], check=True)
        (tmp_path / "softpedal-trainer").rename(tmp_path / "home")
    status = listed(trainer, "status")
    # Alerts come and go with the date.
    for vehicle in printed["status"]["vehicles"]:
        del vehicle["alerts"]
    assert within(printed["status"], status) == printed["status"]
    assert figures(listed(trainer, "trips")) == figures(printed["trainer_trips"])
    trainer("reassign", "Van 1", "--to", "Van 2")
    trainer("fleet", "undo", "1")
    assert listed(trainer, "status")["repair_cost"] == 0


def test_a_unit_its_stick_and_its_trainer_carry_on(cli, trainer, tmp_path):
    assert "Took 2 new trips" in trainer("usb", tmp_path / "stick").stdout
    trainer("rollback", "--vehicle", "Van 1")
    trainer("usb", tmp_path / "stick")
    outcome = listed(cli, "sync", "--usb", tmp_path / "stick")
    assert (outcome["waiting"], outcome["sequence"], outcome["erased"]) == (0, 2, 0)
    van = listed(trainer, "status")["vehicles"][0]
    assert (van["trips"], van["held_trips"]) == (8, {"WVWZZZ1KZ6W000002": 1, "Hire car": 1})


def test_a_joined_trip_is_still_erased_by_its_units_id(cli, trainer, tmp_path):
    trainer("erase", "--driver", "Driver 2", "--yes")
    trainer("usb", tmp_path / "stick")
    assert listed(cli, "sync", "--usb", tmp_path / "stick")["erased"] == 2


def test_an_upload_and_an_enrolment_are_still_taken(cli, trainer, tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        assert receive(catalogue, 1, (tmp_path / "upload.bin").read_bytes()) == "stored"
    assert listed(trainer, "trips")[-1]["distance_km"] == pytest.approx(0.5, abs=0.02)
    assert "Van 1" in cli("enrol", tmp_path / "enrolment.json", "--data", tmp_path / "fresh").stdout


def test_a_bundle_still_runs(cli, tmp_path):
    assert len(load_models(tmp_path / "bundle").fuel_rates) == 3
    (tmp_path / "trip.csv").write_text(cli("export", "--trip", "a00000000001").stdout)
    cli("replay", tmp_path / "trip.csv", "--models", tmp_path / "bundle", "--data", tmp_path / "other")
    rows = table(cli("export", "--data", tmp_path / "other").stdout)
    assert sum(float(row["fuel_model_lph"]) for row in rows) / 3600 == pytest.approx(0.92, rel=0.05)
