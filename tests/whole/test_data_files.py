"""A bundle's files that are not models go wherever the bundle goes."""

import json
import random

import pytest

from edge.core.errors import BundleError
from edge.inference.runtime import load_models
from edge.store.installed_bundles import InstalledBundles
from trainer.archive import data_files
from trainer.archive.catalogue import FLEET, Catalogue

# Several pieces of a download.
ROADS = random.Random(1).randbytes(100_000)


def save(depot, name, content, vehicle="van"):
    with Catalogue(depot.home) as catalogue, catalogue.transaction():
        data_files.save(catalogue, catalogue.vehicle(vehicle) if vehicle else FLEET, name, content)


def data_on(unit):
    return InstalledBundles(unit.data).models.bundle.data


def test_they_reach_units_by_https_and_by_stick_and_leave_with_a_rollback(depot, tmp_path):
    van, offline = depot.unit(), depot.unit("offline")
    depot.run("publish")
    save(depot, "roads.bin", b"the fleet's", vehicle=None)
    save(depot, "roads.bin", ROADS)
    depot.run("publish")
    assert van.sync()["sequence"] == 2 and data_on(van) == {"roads.bin": ROADS}
    (stick := tmp_path / "stick").mkdir()
    offline.sync("--usb", stick)
    depot.run("usb", stick)
    assert offline.sync("--usb", stick)["sequence"] == 2 and data_on(offline) == {"roads.bin": b"the fleet's"}
    depot.run("rollback")
    assert van.sync()["sequence"] == 3 and data_on(van) == {}


def test_a_bundle_folder_holds_them_and_only_then_has_the_later_format(depot, tmp_path):
    depot.unit()
    out = tmp_path / "out"

    def written_format():
        depot.run("bundle", "--vehicle", "van", "--out", out)
        return json.loads((out / "manifest.json").read_text())["format"]

    assert written_format() == 2
    save(depot, "roads.bin", ROADS)
    assert written_format() == 3 and load_models(out).bundle.data == {"roads.bin": ROADS}
    (out / "roads.bin").write_bytes(ROADS[::-1])
    with pytest.raises(BundleError, match=r"roads\.bin does not match its hash"):
        load_models(out)


def test_they_are_erased_with_their_vehicle_and_kept_when_another_is(depot):
    van, _ = depot.unit(), depot.unit("other")
    save(depot, "roads.bin", b"the van's roads")
    save(depot, "roads.bin", b"the other's roads", "other")
    depot.run("publish")
    depot.run("erase", "--vehicle", "other", "--yes")
    assert not any(b"the other's roads" in path.read_bytes() for path in depot.home.glob("catalogue.db*"))
    assert van.sync()["sequence"] == 1 and data_on(van) == {"roads.bin": b"the van's roads"}
