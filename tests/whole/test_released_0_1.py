"""What a release stored must open in every later one. The archives in released/ are never rewritten."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from edge.inference.runtime import load_models
from edge.store import schema as unit_schema
from edge.store.sqlite import Database
from edge.store.store import FILE_NAME
from tests.support.helpers import table
from trainer.archive import schema as home_schema
from trainer.archive.catalogue import Catalogue
from trainer.exporting.parts import manifest_text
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
    assert "1 trip would go to Van 2" in trainer("reassign", "Van 1", "--to", "Van 2", "--dry-run").stdout
    assert "would be undone" in trainer("fleet", "undo", "1", "--dry-run").stdout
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


def test_a_manifest_without_data_files_keeps_its_bytes_and_so_its_id(tmp_path):
    bundle = tmp_path / "bundle"
    assert manifest_text(load_models(bundle).manifest) == (bundle / "manifest.json").read_bytes()


def layout(db):
    columns = {table.name: table.columns for table in db.tables}
    return columns, {(i.name, i.unique, i.partial, *i.columns) for table in db.tables for i in table.indexes}


@pytest.mark.parametrize(
    ("file", "create"),
    [(f"data/{FILE_NAME}", unit_schema.MIGRATIONS[3]), ("home/catalogue.db", home_schema.MIGRATIONS[4])],
)
def test_a_new_database_starts_with_the_released_tables(tmp_path, file, create):
    with closing(Database(memory=True)) as new, closing(Database(tmp_path / file)) as released:
        create(new)
        assert layout(new) == layout(released)


OTHER_LAYOUT = "DROP TABLE samples; CREATE TABLE samples (trip, second, rpm, PRIMARY KEY (trip, second)) WITHOUT ROWID"


@pytest.mark.parametrize(
    ("file", "change"),
    [
        (f"data/{FILE_NAME}", "PRAGMA user_version = 2"),
        (f"data/{FILE_NAME}", OTHER_LAYOUT),
        ("home/catalogue.db", "PRAGMA user_version = 3"),
    ],
)
def test_a_database_from_before_the_release_is_refused_and_untouched(cli, trainer, tmp_path, file, change):
    path = tmp_path / file
    with closing(sqlite3.connect(path)) as db:
        db.executescript(change)
    before = path.read_bytes()
    command = cli if path.name == FILE_NAME else trainer
    assert "older than any released Softpedal" in command("trips", code=1).stderr
    assert path.read_bytes() == before and not list(path.parent.glob("damaged*"))
