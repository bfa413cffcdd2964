"""Replacing the trainer's keys. A thief here is a copy of the home, which lacks the recovery key."""

import json
import shutil
import sys
import tarfile
from contextlib import contextmanager
from threading import Thread

import msgspec
import pytest
import uvicorn

from edge.core.errors import ConfigError, SyncError
from edge.protocol.messages import MAX_SEQUENCE, Signed
from edge.protocol.trust import LIST_PURPOSE, first_trust, follow, verified
from edge.store.enrolment_file import enrolment_of
from edge.store.installed_bundles import InstalledBundles
from edge.store.trust_file import FILE_NAME, anchored_trust, pin_anchor, take_lists, trust_of
from edge.sync.link import Link
from tests.support.depot import Depot
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import wait_for
from trainer.archive import keys
from trainer.archive.catalogue import Catalogue
from trainer.archive.releases import release_of
from trainer.console.serving import _listen
from trainer.hub import endpoint
from trainer.hub.tls import renewing
from trainer.releases import publishing


@pytest.fixture(autouse=True)
def without_trial_drives(monkeypatch):
    for module in ("edge.sync.update", "trainer.releases.publishing"):
        monkeypatch.setattr(f"{module}.try_out", lambda bundle: None)


@pytest.fixture
def office(tmp_path, monkeypatch):
    return DirectDepot(tmp_path, monkeypatch)


@contextmanager
def serving(depot):
    """The real endpoint over TLS, in a thread."""
    with Catalogue(depot.home) as catalogue, _listen("127.0.0.1", depot.port, "port") as listener:
        with catalogue.transaction():
            file = keys.keys_of(catalogue).tls_file
        depot.port = listener.getsockname()[1]
        depot.url = f"https://127.0.0.1:{depot.port}"
        config = uvicorn.Config(endpoint.endpoint(catalogue), log_config=None, timeout_graceful_shutdown=0)
        config.load()
        config.ssl, server = renewing(file), uvicorn.Server(config)
        (thread := Thread(target=server.run, args=([listener],))).start()
        try:
            wait_for(lambda: server.started)
            yield depot
        finally:
            server.should_exit = True
            thread.join()


def copy_of(depot, name):
    copy = Depot(depot.folder / name)
    shutil.copytree(depot.home, copy.home)
    copy.port = depot.port
    return copy


def trust(van):
    return trust_of(van.data, enrolment_of(van.data))


def standings(depot):
    return [unit["standing"] for unit in json.loads(depot.run("keys", "--json").stdout)["units"]]


def synced(depot, name="van"):
    van = depot.unit(name)
    van.sync()
    return van


def as_enrolled_by_010(van):
    van.amend(key_list=0, origin=None, software_key=None, recovery_key=None)
    return van


def forged(home, signer, listed):
    return keys.sign_with(keys.read_key(keys.key_file(home, signer)), LIST_PURPOSE, msgspec.json.encode(listed))


def release_numbered(depot, number):
    depot.run("publish")
    with Catalogue(depot.home) as catalogue, catalogue.transaction():
        newest = release_of(catalogue, vehicle := catalogue.vehicle("van"))
        publishing._sign(catalogue, vehicle, publishing.parse_manifest(newest.manifest), newest.origin, number - 1)


def by_stick(depot, van):
    (stick := depot.folder / "stick").mkdir(exist_ok=True)
    van.sync("--usb", stick)
    depot.run("usb", stick)
    outcome = van.sync("--usb", stick)
    depot.run("usb", stick)
    return outcome


def test_a_unit_that_slept_through_new_keys_is_not_stranded_and_serve_needs_no_restart(tmp_path):
    with serving(Depot(tmp_path)) as depot:
        van = synced(depot)
        depot.run("publish")
        for kinds in (["certificate"], ["recovery", "models"], ["certificate", "software"]):
            depot.run("keys", "replace", *kinds)
        assert standings(depot) == ["behind"]
        assert van.sync()["sequence"] == 1 and standings(depot) == ["newest"] and trust(van).number == 4


def test_a_leaked_certificate_is_told_nothing_after_one_contact_and_what_it_heard_is_useless(tmp_path, monkeypatch):
    heard, identify = [], endpoint.identify
    monkeypatch.setattr(endpoint, "identify", lambda home, token: heard.append(token) or identify(home, token))
    with serving(Depot(tmp_path)) as depot:
        van = synced(depot)
        thief, stolen = copy_of(depot, "thief"), heard[-1]
        depot.run("keys", "replace", "certificate", "--leaked")
        van.link()
        assert enrolment_of(van.data).credential not in "".join(heard)
        with pytest.raises(SyncError, match="not known"):
            Link(depot.url, trust(van).certificate, stolen).ping()
    heard.clear()
    with serving(thief):
        assert "another certificate" in van("sync", code=1).stderr and not heard


def test_a_unit_with_no_list_takes_none_from_a_stranger_but_does_from_its_stick(tmp_path):
    with serving(Depot(tmp_path)) as depot:
        van = as_enrolled_by_010(depot.unit())
        assert "cut 1 unit off" in depot.run("keys", "replace", "certificate", "models", "--leaked").stdout
        assert "another certificate" in van("sync", code=1).stderr and trust(van).number == 0
        by_stick(depot, van)
        assert van.sync()["problems"] == [] and trust(van).number == 2


def test_a_restored_backup_does_not_lose_its_units_for_good(tmp_path):
    with serving(Depot(tmp_path)) as depot:
        van = synced(depot)
        depot.run("publish")
        restored = copy_of(depot, "restored")
        for _ in range(2):
            depot.run("keys", "replace", "certificate", "models")
        van.sync()
    with serving(restored):
        assert "keys replace --restored" in van("sync", code=1).stderr
        restored.run("keys", "replace", "--restored")
        assert van.sync()["problems"] == [] and standings(restored) == ["newest"]


def test_a_restored_home_does_not_fork_the_list_in_silence(office):
    van, restored = synced(office), copy_of(office, "restored")
    office.run("keys", "replace", "software")
    van.sync()
    office.home = restored.home
    van.sync()
    assert standings(office) == ["unknown_list"] and "van (" in office.run("keys", "replace", "software", code=1).stderr


@pytest.mark.parametrize("signer", ["models", "software"])
def test_a_leaked_signing_key_cannot_change_the_list(office, signer):
    van = office.unit()
    first = trust(van)
    lie = forged(office.home, signer, msgspec.structs.replace(first, number=2, certificate="0" * 64))
    assert take_lists(van.data, enrolment_of(van.data), [lie, Signed(b"x", b"y")]) == first


def test_neither_an_earlier_list_nor_a_replaced_recovery_key_leads_back(office):
    first, thief = trust(office.unit()), copy_of(office, "thief")
    office.run("keys", "replace", "recovery")
    office.run("keys", "replace", "software")
    newest, _ = follow(first, lists := keys.signed_lists(office.home))
    replayed = [forged(office.home, "recovery", first), *lists]
    higher = forged(thief.home, "recovery", msgspec.structs.replace(first, number=99))
    assert newest.number == 3 and follow(newest, [*replayed, higher]) == (newest, [])


def test_one_key_cannot_sign_in_the_role_or_for_the_purpose_of_another(office):
    first = trust(office.unit())
    with Catalogue(office.home) as catalogue, catalogue.transaction():
        signed = keys.sign(catalogue, "models", b"a\0", b"body")
    assert verified(signed, first, "models", b"a\0") == b"body"
    for role, purpose in (("software", b"a\0"), ("models", b"b\0")):
        with pytest.raises(SyncError, match="not signed"):
            verified(signed, first, role, purpose)


@pytest.mark.parametrize("way", ["network", "stick"])
def test_a_thiefs_huge_release_number_does_not_lock_a_unit_out(office, way):
    van, home, thief = synced(office), office.home, copy_of(office, "thief")
    release_numbered(thief, MAX_SEQUENCE)
    office.home = thief.home
    assert van.sync()["sequence"] == MAX_SEQUENCE
    office.home = home
    van.sync()
    office.run("publish")
    office.run("keys", "replace", "models", "--leaked")
    assert (van.sync() if way == "network" else by_stick(office, van))["sequence"] == 1
    assert [entry.sequence for entry in InstalledBundles(van.data).entries()] == [1] and standings(office) == ["newest"]


def test_a_thiefs_release_does_not_stay_where_the_trainer_has_none(office):
    van, home, thief = synced(office), office.home, copy_of(office, "thief")
    thief.run("publish")
    office.home = thief.home
    assert van.sync()["sequence"] == 1
    office.home = home
    office.run("keys", "replace", "models", "--leaked")
    assert van.sync()["sequence"] == 0


def test_a_staged_release_of_a_dropped_key_never_starts(tmp_path):
    bundles = InstalledBundles(tmp_path)
    for name in ("1-" + "a" * 12, "2-" + "b" * 12, "3-" + "c" * 12 + ".ready"):
        (bundles.root / name).mkdir(parents=True)
    bundles.count_under("new", "old")
    bundles.promote()
    assert [entry.path.name for entry in bundles.entries()] == ["0-" + "b" * 12]


def test_an_upgraded_unit_and_home_gain_a_list_once(office):
    van = as_enrolled_by_010(office.unit())
    for name in ("software.pem", "recovery.pem", keys.LISTS):
        (office.home / "keys" / name).unlink()
    van.sync()
    assert standings(office) == ["too_old"]
    van.sync()
    first = trust(van)
    assert standings(office) == ["newest"] and first.software
    second = forged(office.home, "models", msgspec.structs.replace(first, number=2))
    assert take_lists(van.data, enrolment_of(van.data), [second]) == first
    (office.home / "keys" / keys.LISTS).unlink()
    assert "is missing" in office.run("keys", code=1).stderr


def test_a_unit_that_010_enrolled_after_a_replacement_still_gains_the_list(office):
    synced(office, "bus")
    office.run("keys", "replace", "models", "recovery")
    van = as_enrolled_by_010(office.unit())
    van.sync()
    assert trust(van) == keys.trust_in(office.home)


def test_a_routine_replacement_does_not_cut_off_a_unit_that_may_be_too_old(office):
    unit = enrolment_of(office.unit().data).unit
    before = {path.name: path.read_bytes() for path in (office.home / "keys").iterdir()}
    assert f"van ({unit})" in office.run("keys", "replace", "certificate", code=1).stderr
    assert f"van ({unit})" in office.run("keys", "replace", "certificate", "--leaked", "--dry-run").stdout
    assert {path.name: path.read_bytes() for path in (office.home / "keys").iterdir()} == before


def test_enrolling_again_after_new_keys_is_no_change_of_trainer(office, monkeypatch):
    van = synced(office)
    office.run("keys", "replace", "models")
    monkeypatch.setattr("edge.store.outbox.leave_trainer", lambda *_: pytest.fail("It left its trainer."))
    office.unit()
    assert trust(van).number == 2


def test_keys_that_were_taken_out_are_in_no_backup_and_do_not_come_back_by_accident(office, tmp_path):
    van, archive = synced(office), tmp_path / "backup.tar.gz"
    (safe := tmp_path / "safe").mkdir()
    office.run("backup", "--out", archive)
    office.run("keys", "take-out", "--out", office.home / "keys", code=1)
    office.run("keys", "take-out", "--out", safe)
    office.run("backup", "--out", archive)
    with tarfile.open(archive) as file:
        names = {name.rpartition("/")[2] for name in file.getnames()}
    assert keys.LISTS in names and not names & {"software.pem", "recovery.pem"}
    recovery, software = sorted(safe.iterdir())
    replace = ("keys", "replace", "software", "models")
    assert "--recovery-key" in office.run(*replace, code=1).stderr
    assert "not the recovery key" in office.run(*replace, "--recovery-key", software, code=1).stderr
    assert "--out" in office.run(*replace, "--recovery-key", recovery, code=1).stderr
    office.run(*replace, "--recovery-key", recovery, "--out", safe)
    office.run("backup", "--out", archive)
    van.sync()
    assert (safe / f"softpedal-software-{trust(van).software[:12]}.pem").exists() and software.exists()
    assert {path.name for path in (office.home / "keys").glob("*.pem")} == {"tls.pem", "signing.pem"}


@pytest.mark.parametrize("own", [True, False])
def test_a_backup_from_before_the_first_list_gives_way_to_one_with_replaced_keys(office, tmp_path, own):
    office.unit()
    backup = ("backup", "--out", tmp_path / "backup.tar.gz")
    for name in (keys.LISTS, "software.pem", "recovery.pem"):
        (office.home / "keys" / name).unlink()
    office.run(*backup)
    if not own:
        keys.key_file(office.home, "models").write_bytes(keys.new_secret("models"))
    office.run("keys", "replace", "certificate", "models", "--leaked")
    office.run(*backup, code=0 if own else 1)


def test_a_lost_recovery_key_does_not_replace_the_backup_that_has_it(office, tmp_path):
    office.unit()
    office.run("backup", "--out", tmp_path / "backup.tar.gz")
    keys.key_file(office.home, "recovery").unlink()
    assert "(keys)" in office.run("backup", "--out", tmp_path / "backup.tar.gz", code=1).stderr


@pytest.mark.parametrize("steps", range(5))
def test_a_power_cut_in_a_replacement_leaves_no_mix_of_keys(office, monkeypatch, steps):
    van, left = synced(office), iter(range(steps))

    def until_cut(step):
        return lambda *arguments: step(*arguments) if next(left, None) is not None else sys.exit(9)

    with monkeypatch.context() as patch:
        for name in ("write_whole", "rename"):
            patch.setattr(keys, name, until_cut(getattr(keys, name)))
        office.run("keys", "replace", "certificate", "models", code=9)
    office.run("publish")
    assert van.sync()["sequence"] == 1 and trust(van) == keys.checked_trust(office.home)


def test_the_service_user_can_neither_forge_nor_wind_back_the_updaters_keys(office, tmp_path):
    van, anchor = synced(office), tmp_path / "root" / "keys.json"
    with pytest.raises(ConfigError, match="no list"):
        anchored_trust(anchor, van.data)
    pin_anchor(anchor, first_trust(enrolment_of(van.data)))
    office.run("keys", "replace", "software")
    van.sync()
    newest = anchored_trust(anchor, van.data)
    assert newest.number == 2
    van.amend(recovery_key=newest.models)
    lie = forged(office.home, "models", msgspec.structs.replace(newest, number=3, software=newest.models))
    (van.data / FILE_NAME).write_bytes(msgspec.json.encode([lie]))
    assert trust(van).number == 3 and anchored_trust(anchor, van.data) == newest
