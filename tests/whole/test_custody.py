"""No repair, import, clock or enrolment destroys, misdates, misfiles or exposes a trip."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge.core.errors import StoreError
from edge.core.readings import take
from edge.store.enrolment_file import enrolment_of
from edge.store.folder import with_store
from edge.store.store import FILE_NAME, Store
from tests.support.cab import DRIVING, KEY_OFF, STANDING, Unit
from tests.support.depot import Van
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import START, FakeClock, iso, simulated, table, write_plain


@pytest.fixture
def depot(tmp_path, monkeypatch):
    return DirectDepot(tmp_path, monkeypatch)


def spoil_page(van, holding):
    content = (van.data / FILE_NAME).read_bytes()
    page = content.index(holding) // 1024 * 1024
    (van.data / FILE_NAME).write_bytes(content[:page] + b"\xff" * 1024 + content[page + 1024 :])


def test_a_bad_page_of_readings_costs_only_its_own_seconds(tmp_path):
    van = Van(tmp_path / "data").drive(0, 1, 2)
    before, rows = van("trips", "--json").stdout, table(van("export").stdout)
    spoil_page(van, np.array(simulated(seed=2)[1]["lat"][150], ">f8").tobytes())
    after = table(van("export").stdout)
    assert van("trips", "--json").stdout == before and (van.data / f"damaged-1-{FILE_NAME}").exists()
    changed = [new for old, new in zip(rows, after, strict=True) if old != new]
    assert 0 < len(changed) < 12 and not any(row["rpm"] for row in changed)


def test_no_single_bad_page_costs_a_trip_or_gives_it_to_another_vehicle(tmp_path):
    van = Van(tmp_path / "data").drive(0, seconds=60, options=("--vehicle", "a"))
    van.drive(1, seconds=60, options=("--vehicle", "b"))
    database = van.data / FILE_NAME
    with closing(sqlite3.connect(database)) as db:
        owners = dict(db.execute("SELECT id, vehicle_id FROM trips"))
        # Every page of the trips and of their readings but for the top one, below which nothing can be found.
        pages = db.execute("SELECT pageno FROM dbstat WHERE name IN ('trips', 'samples') AND path != '/'").fetchall()
    content = database.read_bytes()
    for (page,) in pages:
        for path in van.data.iterdir():
            path.unlink()
        database.write_bytes(content[: (page - 1) * 1024] + b"\xff" * 1024 + content[page * 1024 :])
        van("export")
        with Store(database) as store:
            assert {trip.id for trip in store.trips()} == owners.keys(), page
            for trip in store.trips():
                assert np.isfinite(store.readings(trip.id)["rpm"]).sum() > 45
                assert trip.vehicle_id == owners[trip.id] or store.custody(trip.id).recorded_for == "an unknown vehicle"
    assert len(pages) > 10


def test_a_rescued_trip_stays_with_the_vehicle_that_drove_it(depot):
    van = depot.unit().drive(0)
    van.sync()
    van.drive(1)
    depot.unit("lorry", "van").drive(2)
    spoil_page(van, np.array(simulated(seed=3)[1]["lat"][150], ">f8").tobytes())
    van.sync()
    assert (len(depot.trips()), len(depot.trips("lorry")), depot.status("lorry")["held_trips"]) == (1, 1, {"van": 1})


@pytest.mark.parametrize(
    "statement", ["SELECT nothing FROM trips", "SELECT json('{')", "INSERT INTO trips (seq) VALUES (1)"]
)
def test_a_refused_statement_is_not_taken_for_damage(tmp_path, statement):
    def job(store):
        with store.transaction():
            store.db.execute(statement)

    van = Van(tmp_path / "data").drive(0, seconds=60)
    with pytest.raises(StoreError, match="refused"):
        with_store(van.data, job)
    assert not list(van.data.glob("damaged*"))


def test_a_read_only_database_gets_a_plain_message(depot, monkeypatch):
    van, connect = depot.unit().drive(0), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **more: connect(f"file:{path}?mode=ro", uri=True, **more))
    assert (
        "readonly" in van("fill", "30", code=1).stderr
        and "readonly" in depot.run("erase", "--driver", "x", "--yes", code=1).stderr
    )


def test_an_emptied_database_fails_doctor_and_an_emptied_catalogue_is_refused(depot):
    van = depot.unit().drive(0)
    van.sync()
    (van.data / FILE_NAME).write_bytes(b"")
    checks = {check["name"]: check for check in json.loads(van("doctor", "--json", code=1).stdout)["checks"]}
    assert checks["storage"]["status"] == "fail"
    (depot.home / "catalogue.db").write_bytes(b"")
    assert "emptied" in depot.run("status", code=1).stderr
    (depot.home / "catalogue.db").unlink()
    refused = depot.run("import", van.data.with_suffix(".csv"), "--vehicle", "new", code=1)
    assert "Restore it from a backup" in refused.stderr and len(list(depot.home.rglob("*.parquet"))) == 1


@pytest.mark.parametrize("fault", [PermissionError(13, "Permission denied"), FileNotFoundError(2, "No such file")])
def test_an_import_never_deletes_a_trip_that_it_cannot_read(depot, tmp_path, monkeypatch, fault):
    depot.run("import", write_plain(tmp_path / "whole.csv", simulated()[1]), "--vehicle", "van")
    before, part = depot.trips().keys(), write_plain(tmp_path / "part.csv", take(simulated()[1], slice(200)))
    read_bytes = Path.read_bytes

    def failing(path):
        if path.suffix == ".parquet":
            raise fault
        return read_bytes(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", failing)
        assert "cannot be compared" in depot.run("import", part, "--vehicle", "van", code=1).stderr
    assert depot.trips().keys() == before
    assert "0 new trips" in depot.run("import", part, "--vehicle", "van").stdout


@pytest.mark.parametrize("trainers_s", [86_400, START - 400 * 86_400], ids=["1970", "a year slow"])
def test_a_slow_trainer_clock_changes_no_date(depot, models, monkeypatch, trainers_s):
    van, clock = depot.unit().drive(5), FakeClock(time.monotonic() - 100)
    clock.wall_offset = START - clock.now
    monkeypatch.setattr("edge.sync.session.boot_id", lambda: clock.boot)
    Unit(van.data, models, clock).feed(DRIVING, STANDING, KEY_OFF)
    monkeypatch.setattr(time, "time", lambda: trainers_s)
    van.sync()
    for side in (van, depot.run):
        starts = [trip["start"] for trip in json.loads(side("trips", "--json").stdout)]
        assert starts == [iso(START + 1), iso(START + 5 * 86_400)]


def test_logs_replayed_for_another_vehicle_are_held_and_get_none_of_this_ones_facts(depot, tmp_path):
    (tmp_path / "unit.toml").write_text('[vehicle]\nfuel = "diesel"\nmass_kg = 3000')
    van = depot.unit("van", None, "--settings", tmp_path / "unit.toml")
    van.drive(0, options=("--vehicle", "Hire car")).drive(1, options=("--vehicle", "VAN")).sync()
    assert (len(depot.trips()), depot.status()["held_trips"]) == (1, {"Hire car": 1})
    assert [trip["fuel_type"] for trip in json.loads(van("trips", "--json").stdout)] == ["petrol", "diesel"]


def test_withheld_positions_are_shared_again_only_when_an_enrolment_says_so(depot, tmp_path):
    def enrolled(vehicle, folder, stated=None):
        (tmp_path / "unit.toml").write_text(f'[privacy]\npositions = "{stated}"' if stated else "")
        unit = depot.unit(vehicle, folder, "--settings", tmp_path / "unit.toml")
        return enrolment_of(unit.data).settings.get("privacy", {}).get("positions")

    assert enrolled("van", "card", "none") == enrolled("van", "card") == enrolled("van", "fresh card") == "none"
    (tmp_path / "card" / "enrolment.json").write_text("spoilt")
    assert enrolled("lorry", "card") == "none"
    Van(tmp_path / "card").drive(0).sync()
    assert np.isnan(depot.trips("lorry").popitem()[1]["lat"]).all()
    assert (enrolled("lorry", "card", "full"), enrolled("lorry", "card")) == ("full", None)


def test_another_trainer_gets_nothing_of_the_vehicles_that_a_unit_has_left(tmp_path, monkeypatch):
    first = DirectDepot(tmp_path / "first", monkeypatch)
    first.folder.mkdir()
    van = first.unit().drive(0)
    van.sync()
    second = DirectDepot(tmp_path / "second", monkeypatch)
    second.run("enrol", "lorry", "--url", second.url, "--out", tmp_path / "join.json")
    van("enrol", tmp_path / "join.json")
    assert van.sync()["uploaded"] == 0 and second.status("lorry")["held_trips"] == {}
