"""Releases from a real trainer process to a unit, and what the unit refuses."""

import json
import shutil
import sqlite3

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from edge.core.errors import BundleError, OutOfReachError, SyncError
from edge.inference.bundle import DEMAND
from edge.protocol.messages import Health, Hello, Release
from edge.protocol.trust import first_trust
from edge.store.enrolment_file import enrolment_of
from edge.store.folder import sole_agent
from edge.store.installed_bundles import InstalledBundles
from edge.sync import update
from edge.sync.link import Link
from tests.support.cab import DRIVING, KEY_OFF, STANDING, Unit
from tests.support.forked import exit_code
from tests.support.helpers import readings, wait_for
from tests.support.releases import demand_model, graph_in_use, install
from tests.support.training import write_trips
from trainer.exporting.parts import Exported, factory_parts


def offered(van):
    return van.link().greet(Hello(Health(), [])).release


def take(van, release):
    enrolment = enrolment_of(van.data)
    update.take(release, first_trust(enrolment), enrolment.vehicle, InstalledBundles(van.data), van.link().fetch)


def test_publishing_is_the_operators_act_and_rollback_returns_under_higher_numbers(depot):
    van, other = depot.unit(), depot.unit("other")
    assert (
        van.sync()["sequence"] == 0 and "no earlier release" in depot.run("rollback", "--vehicle", "van", code=1).stderr
    )
    first, second = demand_model(padding=1), demand_model(padding=2)
    install(depot, first)
    install(depot, second)
    depot.run("publish", "--vehicle", "van")
    assert (van.sync()["sequence"], other.sync()["sequence"], graph_in_use(van)) == (3, 0, second.graph)
    for sequence, part in [(4, first), (5, factory_parts()[DEMAND])]:
        depot.run("rollback")
        assert (van.sync()["sequence"], graph_in_use(van), depot.status()["sequence"]) == (
            sequence,
            part.graph,
            sequence,
        )
    depot.run("rollback", code=1)
    assert [entry.sequence for entry in InstalledBundles(van.data).entries()] == [4, 5]


def test_a_wrong_key_is_refused_and_reported(depot):
    van = depot.unit()
    van.amend(signing_keys=[Ed25519PrivateKey.generate().public_key().public_bytes_raw().hex()])
    depot.run("publish")
    assert "not signed" in van("sync", code=1).stderr and van.sequence() == 0
    assert "not signed" in depot.status()["alerts"][0]


def test_an_altered_manifest_is_refused_before_it_is_parsed(depot):
    van = depot.unit()
    depot.run("publish")
    release = offered(van)
    for manifest in (release.manifest.replace(b'"sequence": 1', b'"sequence": 9'), b"[" * 100_000):
        with pytest.raises(BundleError, match="not signed"):
            take(van, Release(manifest, release.signature))
    assert van.sync()["sequence"] == 1


def test_an_altered_file_is_refused_and_taken_once_it_is_whole(depot):
    van, part = depot.unit(), demand_model()
    install(depot, part)
    for content, code in [
        (part.graph[:-1] + b"?", 1),
        (part.graph[:-9], 1),
        (part.graph + b"?" * 99_999, 1),
        (part.graph, 0),
    ]:
        with sqlite3.connect(depot.home / "catalogue.db") as db:
            db.execute("UPDATE released_files SET content = ? WHERE digest = ?", [content, part.entry.sha256])
        assert van.sync(code=code)["sequence"] == 1 - code


def test_an_older_sequence_and_another_vehicles_release_are_refused(depot):
    van, other = depot.unit(), depot.unit("other")
    depot.run("publish")
    older = offered(van)
    depot.run("publish")
    van.sync()
    theirs = demand_model()
    install(depot, theirs, vehicle="other")
    for release, cause in [(older, "has had 2"), (offered(other), "is for 'other'")]:
        with pytest.raises(BundleError, match=cause):
            take(van, release)
    with pytest.raises(SyncError, match="not in this vehicle's"):
        van.link().fetch(theirs.entry.sha256, 0)
    assert van.sequence() == 2


@pytest.mark.parametrize("fault", ["wrong features", "NaN in its self-test", "NaN on the road"])
def test_a_bad_model_is_never_activated_and_is_reported(depot, monkeypatch, fault):
    van, (entry, graph) = depot.unit(), demand_model()
    depot.run("publish")
    van.sync()
    renamed = replace(entry, features=[replace(entry.features[0], name="tyre_kpa"), *entry.features[1:]])
    tested_kw = sorted(row[1] for row in entry.self_test.inputs)
    gap = int(np.diff(tested_kw).argmax())
    bad = {
        "wrong features": Exported(renamed, graph),
        "NaN in its self-test": demand_model((-1, 1e9)),
        "NaN on the road": demand_model((tested_kw[gap] + 0.1, tested_kw[gap + 1] - 0.1)),
    }[fault]
    with pytest.raises(AssertionError, match=r"fuel_demand\.onnx"):
        install(depot, bad)
    install(depot, bad, monkeypatch)
    assert van.sync(code=1)["sequence"] == van.sync()["sequence"] == 1
    assert "release 2 failed" in depot.status()["alerts"][0] and "release 2 failed" in van("doctor", code=1).stdout
    depot.run("rollback")
    assert van.sync()["sequence"] == 3 and not depot.status()["alerts"]


def test_a_model_that_fails_in_mid_trip_gives_way_to_the_last_good_one(depot, models):
    van = depot.unit()
    depot.run("publish")
    van.sync()
    install(depot, demand_model((150, 1e9)))
    assert van.sync()["sequence"] == 2
    cab = Unit(van.data, models)
    cab.feed(DRIVING, readings(obd_speed_kmh=[*range(45, 240, 10), *range(240, 0, -20)], rpm=4000), STANDING, KEY_OFF)
    assert van.sequence() == 1 and cab.trips()[0].bundle == InstalledBundles(van.data).models.id
    assert all(frame.view.recent for frame in cab.frames[:70])
    van.sync()
    assert "release 2 failed: fuel_demand.onnx gives no number" in depot.status()["alerts"][0]


@pytest.mark.parametrize("name", ["fuel_demand.onnx", "manifest.json"])
def test_a_bundle_that_rots_on_the_card_gives_way_too(depot, name):
    van = depot.unit()
    for _ in range(2):
        depot.run("publish")
        van.sync()
    with (InstalledBundles(van.data).path / name).open("ab") as file:
        file.write(b" ")
    assert van.drive(0).sequence() == 1


def test_a_release_waits_for_the_trip_to_end(depot, models):
    van = depot.unit()
    depot.run("publish")
    with sole_agent(van.data):
        cab = Unit(van.data, models)
        cab.feed(DRIVING)
        outcome = van.sync()
        assert (outcome["sequence"], outcome["staged"], outcome["uploaded"]) == (0, 1, 0)
        cab.feed(DRIVING, STANDING)
        assert van.sequence() == 0
        cab.feed(KEY_OFF, KEY_OFF, DRIVING, STANDING, KEY_OFF)
    assert van.sequence() == 1 and [trip.bundle for trip in cab.trips()] == [
        models.id,
        InstalledBundles(van.data).models.id,
    ]


def test_a_download_goes_on_where_the_contact_ended(depot, monkeypatch):
    van, fetch, offsets = depot.unit(), Link.fetch, []
    install(depot, demand_model(padding=200_000))

    def every_other(self, digest, offset):
        offsets.append(offset)
        if len(offsets) % 2 == 0:
            raise OutOfReachError("The van has left.")
        return fetch(self, digest, offset)

    monkeypatch.setattr(Link, "fetch", every_other)
    for _ in range(3):
        van("sync", code=75)
    assert van.sync()["sequence"] == 1 and offsets == sorted(offsets)


def test_a_full_card_keeps_the_models_in_use(depot):
    van = depot.unit()
    van.sync()
    install(depot, demand_model(padding=900_000))
    errors = depot.folder / "errors"
    assert exit_code("edge", "sync", "--data", van.data, errors=errors, file_bytes=500_000) == 1
    assert "Traceback" not in errors.read_text() and van.sequence() == 0
    assert van.sync()["sequence"] == 1


@pytest.mark.parametrize("options", [(), ("--auto-publish",)], ids=["by hand", "automatic"])
def test_scheduled_training_publishes_only_if_asked(depot, tmp_path, options):
    depot.run("import", write_trips(tmp_path / "logs", range(1, 4)), "--vehicle", "van", "--fuel", "diesel")
    depot.start("--retrain-every", 24, *options, errors=tmp_path / "log")
    wait_for(lambda: ("published release" if options else "Trained") in (tmp_path / "log").read_text())
    assert (depot.status()["fuel_model"], depot.status()["published"]) == ("own", len(options))


def test_lost_keys_are_not_replaced_in_silence(depot):
    depot.unit()
    shutil.rmtree(depot.home / "keys")
    assert "Restore the keys" in depot.run("publish", code=1).stderr


@pytest.mark.parametrize("url", ["http://10.0.0.2", "https://0.0.0.0:8443", "https://a b", "https://x:99999", ""])
def test_an_address_that_no_unit_could_use_enrols_nothing(trainer, tmp_path, url):
    assert "no address for units" in trainer("enrol", "van", "--url", url, "--out", tmp_path / "out", code=1).stderr
    assert not (tmp_path / "out").exists() and not json.loads(trainer("status", "--json").stdout)["vehicles"]


def test_a_file_that_is_no_enrolment_changes_nothing(depot, tmp_path):
    van = depot.unit()
    (tmp_path / "bad.json").write_text('{"format": 1}')
    assert "is no enrolment" in van("enrol", tmp_path / "bad.json", code=1).stderr and van.sync()["problems"] == []
