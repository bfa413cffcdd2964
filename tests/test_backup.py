"""Backing up a home that is being served, and restoring it with `tar`."""

import errno
import shutil
import subprocess
import tarfile

import numpy as np
import pytest

from tests.depot import Depot
from tests.helpers import START, simulated, write_plain
from tests.test_updates import demand_model, graph_in_use, install
from trainer import backup
from trainer.archive.catalogue import Catalogue
from trainer.hub.erasure import erase_driver


def restore(depot, file):
    depot.stop()
    shutil.rmtree(depot.home)
    subprocess.run(["tar", "-xf", file, "-C", depot.folder], check=True)
    depot.home = depot.folder / "softpedal-trainer"


@pytest.fixture
def office(tmp_path):
    """A home that is not served, with a trip of Ann's and one of Bo's."""
    office = Depot(tmp_path)
    for day, driver in enumerate(["Ann", "Bo"]):
        log = write_plain(tmp_path / "log.csv", simulated()[1], START + day * 86_400)
        office.run("import", log, "--vehicle", "van", "--driver", driver)
    return office


def test_a_restored_home_has_its_trips_and_models_and_its_unit_carries_on(depot, tmp_path):
    van, part, file = depot.unit().drive(0, 1), demand_model(padding=1), tmp_path / "home.tar.gz"
    (depot.home / "config.toml").write_text(settings := '[display]\ncurrency = "EUR"\n')
    van.sync()
    install(depot, part)
    before = depot.trips()
    assert "2 trips" in depot.run("backup", "--out", file).stdout
    assert van.drive(2).sync()["sequence"] == 1

    restore(depot, file)
    assert [path.stat().st_mode & 0o077 for path in (file, depot.home, depot.home / "keys/signing.pem")] == [0, 0, 0]
    np.testing.assert_equal(depot.trips(), before)
    assert (depot.home / "config.toml").read_text() == settings
    depot.start().run("publish")
    outcome = van.sync()
    assert (outcome["uploaded"], outcome["sequence"], graph_in_use(van)) == (1, 2, part.graph)
    assert depot.trips().keys() == van.ids()


def test_a_trip_erased_meanwhile_leaves_no_row_without_its_file(office, tmp_path, monkeypatch):
    pack = backup._pack

    def erase_first(*arguments):
        with Catalogue(office.home) as catalogue:
            erase_driver(catalogue, "Ann")
        return pack(*arguments)

    monkeypatch.setattr(backup, "_pack", erase_first)
    office.run("backup", "--out", tmp_path / "b.tar.gz")
    restore(office, tmp_path / "b.tar.gz")
    assert len(office.trips()) == 1


def test_lost_files_are_named_and_the_rest_is_kept(office, tmp_path):
    office.run("enrol", "van", "--url", "127.0.0.1", "--out", tmp_path / "join.json")
    lost, kept = office.home.rglob("*.parquet")
    lost.unlink()
    (office.home / "keys/tls.pem").unlink()
    told = office.run("backup", "--out", tmp_path / "b.tar.gz", code=1).stderr
    assert lost.name in told and "tls.pem" in told
    with tarfile.open(tmp_path / "b.tar.gz") as archive:
        assert any(name.endswith(kept.name) for name in archive.getnames())


@pytest.mark.parametrize("fault", ["No space", "damaged"])
def test_a_failed_backup_leaves_the_earlier_one(office, tmp_path, monkeypatch, fault):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (file := tmp_path / "b.tar.gz").write_text("earlier")
    if fault == "damaged":
        path = office.home / "catalogue.db"
        with Catalogue(office.home) as catalogue:
            query = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = 'models'"
            offset = catalogue.db.execute(query).fetchone()[0]
        with path.open("r+b") as database:
            database.seek(offset)
            database.write(b"\xff" * 100)
    else:
        monkeypatch.setattr(tarfile.TarFile, "addfile", full)
    told = office.run("backup", "--out", file, code=1).stderr
    assert fault in told and ".part" not in told
    assert list(tmp_path.glob("b.tar.gz*")) == [file] and file.read_text() == "earlier"


@pytest.mark.parametrize(("out", "advice"), [("home/b", "outside"), ("link/samples/b", "outside"), ("no/b", "exists")])
def test_a_place_that_will_not_do_is_refused(office, tmp_path, out, advice):
    (tmp_path / "link").symlink_to(office.home)
    assert advice in office.run("backup", "--out", tmp_path / out, code=1).stderr
    assert not (tmp_path / out).exists()
