"""One USB stick among several units and fleets."""

import errno
import os

import pytest

from edge.core.files import write_whole
from edge.store.enrolment_file import enrolment_of
from edge.sync import stick_files
from tests.support.depot import Depot
from tests.support.releases import demand_model, graph_in_use, install
from trainer.archive.catalogue import Catalogue
from trainer.hub.stick_models import CLAIM


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


def fleet(folder):
    """A trainer that is never served."""
    folder.mkdir()
    depot = Depot(folder)
    depot.url = "127.0.0.1"
    return depot


@pytest.fixture
def ours(tmp_path):
    return fleet(tmp_path / "ours")


@pytest.fixture
def theirs(tmp_path):
    return fleet(tmp_path / "theirs")


def folder_of(van, stick):
    return stick / "softpedal" / enrolment_of(van.data).unit


def holds(stick, part):
    return (stick / "softpedal/files" / part.entry.sha256).exists()


def limit_room(monkeypatch, stick, spare_bytes):
    def used():
        return sum(path.stat().st_size for path in stick.rglob("*") if path.is_file())

    size = used() + spare_bytes

    def write(path, data):
        if (room := size - used()) < len(data):
            write_whole(path.with_name(f"{path.name}.part"), data[:room])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write_whole(path, data)

    monkeypatch.setattr(stick_files, "write_whole", write)


@pytest.mark.parametrize("claimed", [True, False])
def test_two_fleets_leave_each_others_models_and_remove_their_own_old_ones(ours, theirs, stick, claimed):
    """An earlier trainer writes no claim."""
    our_van, their_van = ours.unit(), theirs.unit()
    old, new, foreign = (demand_model(padding=number) for number in (1, 2, 3))
    install(theirs, foreign)
    theirs.run("usb", stick)
    if not claimed:
        (folder_of(their_van, stick) / CLAIM).unlink()
    for part in (old, new):
        install(ours, part)
        ours.run("usb", stick)
    assert not holds(stick, old)
    for van, part in ((our_van, new), (their_van, foreign)):
        van.sync("--usb", stick)
        assert graph_in_use(van) == part.graph


def test_a_model_of_two_fleets_stays_until_neither_needs_it(ours, theirs, stick):
    vans, part = [ours.unit(), theirs.unit()], demand_model(padding=1)
    for depot in (ours, theirs):
        install(depot, part)
        depot.run("usb", stick)
    for van, depot, stays in zip(vans, (ours, theirs), (True, False), strict=True):
        van.sync("--usb", stick)
        depot.run("usb", stick)
        assert holds(stick, part) == stays


def test_another_fleets_trips_and_anyones_own_files_stay(ours, theirs, stick):
    ours.unit()
    van = theirs.unit().drive(0)
    theirs.run("usb", stick)
    van.sync("--usb", stick)
    (stick / "softpedal/files/notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in stick.rglob("*") if path.is_file()}
    ours.run("usb", stick)
    assert {path: path.read_bytes() for path in before} == before
    theirs.run("usb", stick)
    assert theirs.trips().keys() == van.ids()


@pytest.mark.parametrize("state", ["whole", "spoilt", "half written", "revoked"])
def test_an_erased_trips_copy_goes(ours, stick, state):
    van = ours.unit().drive(0)
    van.sync("--usb", stick)
    (copy,) = stick.rglob("*.trip")
    sealed = copy.read_bytes()
    ours.run("usb", stick)
    name = copy.name + ".part" if state == "half written" else copy.name
    copy.with_name(name).write_bytes(sealed[:-1] if state == "spoilt" else sealed)
    ours.run("erase", "--vehicle", "van", "--trip", copy.stem, "--yes")
    if state == "revoked":
        ours.run("revoke", "van")
    ours.run("usb", stick)
    assert not list(stick.rglob("*.trip*")) and not ours.trips()


def test_a_trip_from_after_an_erasure_is_taken_without_doubt(ours, stick):
    van = ours.unit()
    ours.run("erase", "--vehicle", "van", "--yes")
    van.drive(0).sync("--usb", stick)
    ours.run("usb", stick)
    with Catalogue(ours.home) as catalogue:
        assert catalogue.db.execute("SELECT trip, doubted FROM receipts").fetchall() == [(*van.ids(), False)]


def test_a_revoked_units_trips_stay_and_its_erased_vehicles_models_go(ours, stick):
    van, part = ours.unit().drive(0), demand_model(padding=1)
    van.sync("--usb", stick)
    (copy,) = stick.rglob("*.trip")
    sealed = copy.read_bytes()
    copy.unlink()
    install(ours, part)
    ours.run("usb", stick)
    copy.write_bytes(sealed)
    ours.run("revoke", "van")
    ours.run("erase", "--vehicle", "van", "--yes")
    assert holds(stick, part) and "revoked" in ours.run("usb", stick, code=1).stderr
    assert copy.exists() and not holds(stick, part)


def test_one_units_unreadable_file_holds_up_no_other(ours, stick):
    first, second = ours.unit("first"), ours.unit("second").drive(0)
    (folder_of(first, stick) / "0123456789ab.trip").mkdir(parents=True)
    second.sync("--usb", stick)
    assert "0123456789ab.trip" in ours.run("usb", stick, code=1).stderr
    assert second.sync("--usb", stick)["waiting"] == 0


def test_a_stick_that_one_unit_has_filled_is_emptied_and_serves_all(ours, stick, monkeypatch):
    first, second = ours.unit("first"), ours.unit("second").drive(0, 1, 2)
    second.sync("--usb", stick)
    max(stick.rglob("*.trip"), key=os.path.getmtime).unlink()
    # Room for a hello, and not for a trip.
    limit_room(monkeypatch, stick, (folder_of(second, stick) / "hello").stat().st_size + 200)
    outcome = second.sync("--usb", stick, code=1)
    assert "takes no more trips" in outcome["problems"][0] and not list(stick.rglob("*.part"))
    limit_room(monkeypatch, stick, 0)
    ours.run("usb", stick)
    assert len(ours.trips("second")) == 2 and (folder_of(first, stick) / "answer").exists()
    assert second.sync("--usb", stick)["waiting"] == 1
