"""What a release stored must open in every later one. The archives in released/ are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import table


@pytest.fixture(autouse=True)
def unpacked(tmp_path):

    shutil.unpack_archive(Path(__file__).parent / "released" / "formats-1.tar.xz", tmp_path)


def test_a_units_database_opens_whole(cli):
    (trip,) = cli.trips()
    assert (trip["id"], trip["distance_km"], trip["fuel_l"]) == ("49a51795786b", 10.671, 0.8858)
    assert trip["id"] in cli("trip").stdout and trip["grade_version"] is None
    assert len(table(cli("export").stdout)) == 747
    assert [(fill["litres"], fill["price"]) for fill in json.loads(cli("fills", "--json").stdout)] == [(41.5, 1.7)]


def test_a_damaged_database_of_an_earlier_version_keeps_its_trips(cli, tmp_path):
    (tmp_path / "data" / "softpedal.db").rename(tmp_path / "data" / "damaged-1-softpedal.db")
    assert "1 trips in" in cli("doctor").stdout


def test_a_trainers_home_opens_with_its_trips_fills_and_models(trainer):
    (van,) = json.loads(trainer("status", "--json").stdout)["vehicles"]
    assert (van["trips"], van["distance_km"], van["fuel_model"]) == (3, 34.3, "own")
    assert [trip["grade"] > 0 for trip in json.loads(trainer("trips", "--json").stdout)] == [True] * 3
    (report,) = json.loads(trainer("train", "--json").stdout)["vehicles"]
    assert (report["hours"], report["calibration"]["tanks_left_out"]) == (0.58, 1)


def test_a_bundle_still_runs(cli, tmp_path):
    (tmp_path / "trip.csv").write_text(cli("export").stdout)
    cli("replay", tmp_path / "trip.csv", "--models", tmp_path / "bundle", "--data", tmp_path / "other")
    rows = table(cli("export", "--data", tmp_path / "other").stdout)
    assert sum(float(row["fuel_model_lph"]) for row in rows) / 3600 == pytest.approx(0.8858, rel=0.05)
