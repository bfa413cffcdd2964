"""What 0.2.0 stored must open in every later version. `tests/support/released.py` made the archive."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from edge.inference import bundle
from edge.inference.runtime import load_models
from edge.protocol.enrolment import Enrolment
from edge.protocol.packing import Upload
from edge.protocol.software import SoftwareManifest, authentic_software
from edge.roads import limit_map, memory
from edge.sensors.profile import load_profile
from edge.store import schema as unit_schema
from edge.store.enrolment_file import enrolment_of, load_config
from edge.store.trust_file import trust_of
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import START, table, write_plain
from tests.support.osm import along
from tests.support.released import FOLDER, ROAD, VAN, formats_in, stand_in_for_updater
from trainer.archive import schema as home_schema
from trainer.archive.catalogue import Catalogue
from trainer.card import version_folder
from trainer.hub.intake import receive

FIGURES = ("id", "start", "duration_s", "distance_km", "driver", "clock", "fuel_source")


@pytest.fixture(autouse=True)
def printed(tmp_path, monkeypatch):
    """Unpacks a unit, its trainer, their sticks and more, and gives what 0.2.0 listed for them."""
    subprocess.run(["tar", "-xf", FOLDER / "0.2.0.tar.xz", "-C", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    stand_in_for_updater(monkeypatch)
    return json.loads(Path("printed.json").read_text())


def listed(command, name, *arguments):
    return json.loads(command(*name.split(), *arguments, "--json").stdout)


def assert_same(then, now, *keys):
    assert then and [[row[key] for key in keys] for row in now] == [[row[key] for key in keys] for row in then]


def assert_has_the_settings(data, fuel_price=1.75):
    config = load_config(None, Path(data))
    assert (config.vehicle.mass_kg, config.coach.fuel_price) == (1900, fuel_price)
    assert config.coach.numbered_drivers() == {1: "Driver 1", 2: "Driver 2"}
    sources = load_profile(Path(config.sensors.profile)).sources
    assert len(sources) == 4 and sources == load_profile(Path("signals.json")).sources


def test_no_format_has_moved_on_without_a_fixture(tmp_path):
    def number_of(message):
        return max(get_args(msgspec.structs.fields(message)[0].type))

    assert formats_in(tmp_path) == {
        "unit": max(unit_schema.MIGRATIONS),
        "home": max(home_schema.MIGRATIONS),
        "bundle": bundle.FORMAT_WITH_DATA,
        "road memory": memory.FORMAT,
        "limits": limit_map.FORMAT,
        "upload": number_of(Upload),
        "enrolment": number_of(Enrolment),
        "software": number_of(SoftwareManifest),
    }, "A new format needs a new version with its own archive. See tests/released/README.md."


def test_a_units_folder_opens_whole(cli, printed):
    assert_same(printed["unit trips"], cli.trips(), *FIGURES, "fuel_l", "grade", "bundle")
    assert_same(printed["unit fills"], listed(cli, "fills"), "litres", "price", "time")
    assert_same([printed["unit models"]], [listed(cli, "models")], "id", "sequence", "roads", "failure")
    assert cli("export").stdout.count("\n") == printed["unit export rows"]
    assert_has_the_settings("data")


@pytest.mark.parametrize("from_backup", [False, True])
def test_a_trainers_home_opens_whole(trainer, printed, from_backup):
    if from_backup:
        shutil.rmtree("home")
        subprocess.run(["tar", "-xf", "backup.tar.gz"], check=True)
        Path("softpedal-trainer").rename("home")
    for name, part, keys in (
        ("status", "vehicles", ("id", "trips", "distance_km", "sequence", "published", "fuel_model", "vin")),
        ("trips", None, FIGURES),
        ("drivers", None, ("driver", "trips")),
        ("keys", "keys", ("kind", "public", "since_list")),
        ("roads list", "maps", ("file", "road_km", "limit_km")),
        ("fleet imports", None, ("files", "added")),
        ("people list", None, ("name", "role")),
        ("service list", "vehicles", ("vehicle", "due_on")),
        ("software status", "versions", ("number", "build", "to_all")),
    ):
        then, now = printed[name], listed(trainer, name)
        assert_same(then[part] if part else then, now[part] if part else now, *keys)
    assert listed(trainer, "status")["repair_cost"] == 330
    assert "2 Driver 2" in trainer("configure", "--vehicle", VAN).stdout
    assert listed(trainer, "roads waste")["places"]
    # The erased driver's log stays out.
    trainer("import", write_plain(Path("erased.csv"), along(ROAD, 43), START + 13 * 86_400), "--vehicle", "Van 4")
    assert len(listed(trainer, "trips")) == len(printed["trips"])


def test_both_sticks_and_an_upload_are_still_taken(cli, trainer, printed):
    assert listed(cli, "sync", "--usb", "stick-to-unit")["new_settings"]
    assert_has_the_settings("data", fuel_price=1.8)
    assert "Took 1 new trip" in trainer("usb", "stick-to-trainer").stdout
    with Catalogue(Path("home")) as catalogue:
        assert receive(catalogue, catalogue.vehicle(VAN).key, Path("upload.bin").read_bytes()) == "stored"
    added = listed(trainer, "trips")[len(printed["trips"]) :]
    assert [trip["distance_km"] for trip in added] == pytest.approx([2, 2], abs=0.03)


def test_an_enrolment_follows_the_keys_to_the_release_and_the_software(cli, trainer, tmp_path, monkeypatch, printed):
    DirectDepot(tmp_path, monkeypatch)
    cli("enrol", "enrolment.json", "--data", "fresh")
    assert_has_the_settings("fresh")
    trainer("keys", "replace", "certificate", "--recovery-key", next(Path("keys").iterdir()))
    outcome = listed(cli, "sync", "--data", "fresh")
    assert (outcome["sequence"], outcome["software"]["state"]) == (1, "waiting")
    trust = trust_of(Path("fresh"), enrolment_of(Path("fresh")))
    manifest, signed = version_folder.read(Path("software"))
    assert trust.number > printed["keys"]["key_list"] and authentic_software(signed, trust) == manifest


def test_a_bundle_still_runs_with_its_limits_and_road_memory(cli, printed):
    models = load_models(Path("bundle"))
    assert models.manifest.models["fuel_rate"].trained_on == "ecu"
    assert len(models.fleet_roads.before(2**32)[0].keys) == printed["unit models"]["roads"]["fleet_stretches"] > 0
    assert len(models.own_roads.before(2**32)[0].keys) > 1000
    cli("replay", write_plain(Path("road.csv"), along(ROAD, 45)), "--models", "bundle", "--data", "other")
    rows = table(cli("export", "--data", "other").stdout)
    assert rows[60]["limit_kmh"] == "50" and 1 < float(rows[60]["fuel_model_lph"]) < 6


def test_a_settings_file_and_its_profile_are_still_taken(cli, trainer, tmp_path, monkeypatch):
    DirectDepot(tmp_path, monkeypatch)
    trainer("configure", "settings.toml", "--vehicle", VAN)
    assert listed(cli, "sync")["uploaded"] == 1
    assert load_config(None, Path("data")).coach.numbered_drivers()[3] == "Driver 3"
