"""Backing up a home that is being served, and restoring it with `tar`."""

import errno
import gzip
import shutil
import subprocess
import tarfile

import numpy as np
import pytest

from edge.core.readings import take
from tests.support.depot import Depot
from tests.support.helpers import START, simulated, write_plain
from tests.support.releases import demand_model, graph_in_use, install
from trainer.archive.catalogue import Catalogue
from trainer.hub.erasure import erase_driver
from trainer.services import backup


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


@pytest.fixture
def archive(office, tmp_path):
    """A good backup of the office, which has a unit, a release and settings."""
    (tmp_path / "disk").mkdir()
    office.run("enrol", "van", "--url", "127.0.0.1", "--out", tmp_path / "join.json")
    (office.home / "config.toml").write_text('[display]\ncurrency = "EUR"\n')
    office.run("publish")
    office.run("backup", "--out", file := tmp_path / "disk/b.tar.gz")
    return file


def declined(office, archive, beside="b.new.tar.gz"):
    """What it says. Trying again makes no further file."""
    before = archive.read_bytes()
    for _ in range(2):
        result = office.run("backup", "--out", archive, code=1)
        assert archive.read_bytes() == before and {path.name for path in archive.parent.iterdir()} == {
            archive.name,
            beside,
        }
    assert beside in result.stdout and "left as it was" in result.stderr
    return result.stderr


def trips_in(file):
    with tarfile.open(file) as archive:
        return sum(name.endswith(".parquet") for name in archive.getnames())


def spoil(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("fault", ["a bit of the data", "a bit of a column's name", "emptied", "deleted"])
def test_a_home_with_a_spoilt_trip_does_not_replace_a_good_archive(office, archive, fault):
    path = next(office.home.rglob("*.parquet"))
    if fault == "deleted":
        path.unlink()
    elif fault == "emptied":
        path.write_bytes(b"")
    else:
        spoil(path, 1000 if fault == "a bit of the data" else path.read_bytes().index(b"rpm"))
    assert "(1 trip)" in declined(office, archive)


def test_a_trip_that_is_rotten_in_both_is_named_and_holds_up_nothing(office, tmp_path):
    spoil(path := next(office.home.rglob("*.parquet")), 1000)
    for _ in range(2):
        result = office.run("backup", "--out", tmp_path / "b.tar.gz", code=1)
        assert "b.tar.gz, with 1 trip" in result.stdout and f"{path} is damaged" in result.stderr


@pytest.mark.parametrize("fault", ["emptied", "deleted", "a bad page"])
def test_the_remains_of_a_home_with_a_damaged_catalogue_are_saved_beside(office, archive, fault):
    path = office.home / "catalogue.db"
    if fault == "deleted":
        path.unlink()
    elif fault == "emptied":
        path.write_bytes(b"")
    else:
        with Catalogue(office.home) as catalogue:
            query = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = 'models'"
            offset = catalogue.db.execute(query).fetchone()[0]
        with path.open("r+b") as database:
            database.seek(offset)
            database.write(b"\xff" * 100)
    assert "catalogue.db is" in declined(office, archive, "b.damaged.tar.gz")
    assert trips_in(archive.with_name("b.damaged.tar.gz")) == 2


@pytest.mark.parametrize(
    ("name", "left", "told"),
    [("keys/tls.pem", None, "(keys)"), ("keys/signing.pem", "x", "(keys)"), ("config.toml", None, "(config.toml)")],
)
def test_lost_keys_or_settings_do_not_replace_good_ones(office, archive, name, left, told):
    (office.home / name).unlink()
    if left:
        (office.home / name).write_text(left)
    assert told in declined(office, archive)


def test_keys_that_were_renewed_on_purpose_do(office, archive, tmp_path):
    office.run("revoke", "van")
    shutil.rmtree(office.home / "keys")
    office.run("enrol", "van", "--url", "127.0.0.1", "--out", tmp_path / "again.json")
    office.run("backup", "--out", archive)


def test_a_mistyped_home_writes_nothing(office, archive, tmp_path):
    office.home, before = tmp_path / "hom", archive.read_bytes()
    assert "--home" in office.run("backup", "--out", archive, code=1).stderr
    assert list(archive.parent.iterdir()) == [archive] and archive.read_bytes() == before and not office.home.exists()


@pytest.mark.parametrize("trips", [0, 3])
def test_an_empty_home_or_another_fleet_does_not_replace_the_archive(office, archive, tmp_path, trips):
    office.home = tmp_path / "other"
    Catalogue(office.home).close()
    for day in range(trips):
        log = write_plain(tmp_path / "log.csv", simulated(seed=2)[1], START + day * 86_400)
        office.run("import", log, "--vehicle", "van")
    assert "2 trips" in declined(office, archive)
    assert trips_in(archive.with_name("b.new.tar.gz")) == trips


@pytest.mark.parametrize("lacks", ["trip", "release", "revocation", "record import", "erasure"])
def test_an_older_restored_home_does_not_replace_a_later_archive(office, archive, tmp_path, lacks):
    shutil.copy(archive, older := tmp_path / "older.tar.gz")
    (tmp_path / "fills.csv").write_text("vehicle,date,litres\nvan,2024-11-02,40\n")
    since = {
        "trip": ("import", write_plain(tmp_path / "log.csv", simulated()[1], START - 86_400), "--vehicle", "van"),
        "release": ("publish",),
        "revocation": ("revoke", "van"),
        "record import": ("fleet", "import", "--fills", tmp_path / "fills.csv"),
        "erasure": ("erase", "--driver", "Ann", "--yes"),
    }
    office.run(*since[lacks])
    office.run("backup", "--out", archive)
    restore(office, older)
    assert f"(1 {lacks})" in declined(office, archive)


@pytest.mark.parametrize("revoked", [False, True])
@pytest.mark.parametrize(("whose", "left"), [(("--driver", "Ann"), 1), (("--vehicle", "van"), 0)])
def test_a_backup_after_an_erasure_replaces_the_archive(office, archive, whose, left, revoked):
    if revoked:
        office.run("revoke", "van")
    office.run("erase", *whose, "--yes")
    office.run("backup", "--out", archive)
    assert trips_in(archive) == left and list(archive.parent.iterdir()) == [archive]


def test_a_backup_after_erasing_a_vehicle_without_trips_replaces_the_archive(office, archive, tmp_path):
    office.run("enrol", "bus", "--url", "127.0.0.1", "--out", tmp_path / "bus.json")
    office.run("revoke", "bus")
    office.run("backup", "--out", archive)
    office.run("erase", "--vehicle", "bus", "--yes")
    office.run("backup", "--out", archive)


@pytest.mark.parametrize("then_erased", [False, True])
def test_a_trip_that_was_joined_into_a_longer_one_is_no_loss(office, tmp_path, then_erased):
    ids, file = [], tmp_path / "b.tar.gz"
    for seconds in (300, 600):
        log = write_plain(tmp_path / "log.csv", take(simulated()[1], slice(seconds)), START - 86_400)
        office.run("import", log, "--vehicle", "van", "--driver", "Cy")
        ids.append(office.trips().keys())
        if seconds == 600 and then_erased:
            office.run("erase", "--driver", "Cy", "--yes")
        office.run("backup", "--out", file)
    assert ids[0] - ids[1] and trips_in(file) == 3 - then_erased


@pytest.mark.parametrize("content", [b"my thesis", gzip.compress(b"my thesis"), gzip.compress(bytes(10_240))], ids=len)
def test_a_file_that_is_no_backup_stays(office, archive, content):
    archive.write_bytes(content)
    assert "no backup" in declined(office, archive)


@pytest.mark.parametrize("kept", [0, -300])
def test_an_empty_file_or_a_cut_off_archive_of_this_home_is_replaced(office, archive, kept):
    archive.write_bytes(archive.read_bytes()[:kept])
    office.run("backup", "--out", archive)
    assert trips_in(archive) == 2


@pytest.mark.parametrize("fault", ["No space", "read back"])
def test_a_failing_disk_leaves_the_earlier_archive(office, archive, monkeypatch, fault):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def badly_written(home, needed, scratch, snapshot, pack=backup._pack):
        unread = pack(home, needed, scratch, snapshot)
        spoil(scratch / "archive", -6)
        return unread

    before = archive.read_bytes()
    monkeypatch.setattr(
        *((tarfile.TarFile, "addfile", full) if fault == "No space" else (backup, "_pack", badly_written))
    )
    told = office.run("backup", "--out", archive, code=1).stderr
    assert fault in told and ".part" not in told
    assert list(archive.parent.iterdir()) == [archive] and archive.read_bytes() == before


@pytest.mark.parametrize(("out", "advice"), [("home/b", "outside"), ("link/samples/b", "outside"), ("no/b", "exists")])
def test_a_place_that_will_not_do_is_refused(office, tmp_path, out, advice):
    (tmp_path / "link").symlink_to(office.home)
    assert advice in office.run("backup", "--out", tmp_path / out, code=1).stderr
    assert not (tmp_path / out).exists()
