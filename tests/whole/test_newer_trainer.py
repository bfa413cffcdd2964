"""A unit ignores the settings and facts that only a newer Softpedal knows, and says so."""

import json

import msgspec
import numpy as np
import pytest

from edge.core.trip import Setup, Trip
from edge.core.vehicle import Specs
from edge.inference.bundle import parse_manifest
from edge.inference.runtime import FACTORY_DIR
from edge.protocol.messages import Health
from edge.protocol.packing import pack, unpack
from edge.store.enrolment_file import load_config
from tests.support.depot import Van
from tests.support.helpers import readings
from trainer.archive.catalogue import Catalogue

NEWER = {
    "vehicle": {"mass_kg": 1800, "roof_box": True, "gearbox": "flywheel"},
    "sensors": {"obd": "ble://adapter", "gps": "phone", "baud": 38400},
    "display": {"units": "furlongs", "night": "off"},
    "horn": {"volume": 3},
    "revision": 7,
}
IGNORED = ["vehicle.roof_box", "vehicle.gearbox", "sensors.obd", "sensors.gps", "display.units", "horn", "revision"]


def enrolled(depot, settings):
    """The unit, and what `enrol` printed."""
    file, van = depot.folder / "join.json", Van(depot.folder / "van")
    depot.run("enrol", "van", "--url", depot.url, "--out", file)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"settings": settings, "newer_field": 1}))
    return van, van("enrol", file)


def test_unknown_settings_are_ignored_and_named_everywhere(depot):
    van, printed = enrolled(depot, NEWER)
    config = load_config(None, van.data)
    assert (config.vehicle, config.sensors.baud, config.display.night) == (Specs(mass_kg=1800), 38400, "off")
    assert ", ".join(IGNORED) in printed.stderr
    assert ", ".join(IGNORED) in json.loads(van("doctor", "--json").stdout)["checks"][-1]["detail"]
    assert van.drive(0).sync()["uploaded"] == 1
    with Catalogue(depot.home) as catalogue:
        (health,) = catalogue.db.execute("SELECT health FROM units").fetchone()
    assert msgspec.json.decode(health, type=Health).ignored_settings == IGNORED


@pytest.mark.parametrize("privacy", [{"positions": "coarse"}, "strict"])
def test_an_unknown_privacy_setting_sends_no_positions(depot, privacy):
    van, printed = enrolled(depot, {"privacy": privacy})
    assert "positions is set to none" in printed.stderr and van.drive(0).sync()["uploaded"] == 1
    assert np.isnan(depot.trips().popitem()[1]["lat"]).all()


@pytest.mark.parametrize("text", ["[vehicle]\nmas_kg = 1500", "[coach]\nvolume = 3", "[horn]\nvolume = 3"])
def test_a_users_own_file_still_refuses_them(cli, tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    assert "There is no setting" in cli("trips", "--config", tmp_path / "own.toml", code=1).stderr


def test_specs_with_an_unknown_fact_are_read_from_uploads_and_manifests():
    newer = {"specs": {"mass_kg": 1800, "roof_box": True}}
    upload = msgspec.msgpack.decode(pack(Trip("a" * 12, "live", "", Setup()), readings(rpm=[800, 900])))
    manifest = json.loads((FACTORY_DIR / "manifest.json").read_text())
    assert unpack(msgspec.msgpack.encode(upload | newer))[0].specs == Specs(mass_kg=1800)
    assert parse_manifest(json.dumps(manifest | newer).encode()).specs == Specs(mass_kg=1800)
