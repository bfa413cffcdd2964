"""Erasure takes all of what was named, on the trainer and on the unit, and nothing else."""

import json
import sqlite3
import time

import numpy as np
import pytest

from edge.core.errors import ErasedError
from edge.core.settings import LogSettings
from edge.store.store import FILE_NAME, Store
from tests.support.cab import DRIVING, KEY_OFF, OTHER_VIN, STANDING, VIN, Unit
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import START, FakeClock, simulated, write_plain
from trainer.archive.catalogue import Catalogue
from trainer.archive.trips import trip_totals
from trainer.services.importer import Importer
from trainer.training.road_memory import train_roads

ANA = ("--driver", "Quintilla")
ROAD_BLOBS = ("data FROM passes", "content FROM data_files", "withheld FROM pools WHERE vehicle = 0")


@pytest.fixture
def depot(tmp_path, monkeypatch):
    return DirectDepot(tmp_path, monkeypatch)


def live_trip(van, models, vin=VIN, wall_s=START):
    cab = Unit(van.data, models, FakeClock(wall_offset=wall_s), vin=vin)
    cab.feed(DRIVING, STANDING, KEY_OFF)
    cab.recorder.stop()


def files_with(marker, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if marker in path.read_bytes()]


def break_a_page(van):
    database = van.data / FILE_NAME
    database.write_bytes(database.read_bytes()[:-1024] + b"\xff" * 1024)
    van("doctor", code=1)


def test_no_byte_of_an_erased_vehicle_is_left_in_either_folder(depot, models, tmp_path):
    van = depot.unit("van").drive(0, options=ANA)
    van("fill", "41.37", "--price", "1.7391")
    live_trip(van, models)
    van.sync()
    break_a_page(van)
    (tmp_path / "repairs.csv").write_text("vehicle,date,cost,description\nvan,2024-03-14,120,Zorblat pads\n")
    depot.run("fleet", "import", "--repairs", tmp_path / "repairs.csv")
    with Catalogue(depot.home) as catalogue:
        train_roads(catalogue)
        roads = [catalogue.db.execute(f"SELECT {blob}").fetchone()[0] for blob in ROAD_BLOBS]
    depot.run("publish")
    # Enrolled again, the unit is told its VIN.
    assert depot.unit("van").sync()["sequence"] == 1
    van.drive(1, options=ANA)
    numbers = (41.37, 1.7391, simulated()[1]["lat"][150], simulated(seed=2)[1]["lat"][150])
    markers = [b"uintilla", VIN.encode(), b"Zorblat", *(np.array(number, ">f8").tobytes() for number in numbers)]
    with Store(van.data / FILE_NAME) as store:
        roads.append(store.db.execute("SELECT data FROM passes ORDER BY number DESC").fetchone()[0])
    markers += [blob[10:40] for blob in roads]
    assert all(files_with(marker, depot.home, van.data) for marker in markers)

    depot.run("erase", "--vehicle", "van", "--yes")
    assert (van.sync()["erased"], van.sequence()) == (3, 0)
    assert {marker: found for marker in markers if (found := files_with(marker, depot.home, van.data))} == {}
    assert not [*depot.home.rglob("*.parquet"), *van.data.rglob("*.onnx"), *van.data.glob("damaged*")]
    assert json.loads(van("fills", "--json").stdout) == []


def test_no_byte_of_an_erased_driver_is_left_and_other_trips_stay(depot):
    van = depot.unit().drive(0, options=ANA).drive(1)
    van.sync()
    break_a_page(van.drive(2, options=("--driver", "quintilla")))
    assert "Erased 1 trip" in depot.run("erase", "--driver", "QUINTILLA", "--yes").stdout
    assert van.sync()["erased"] == 2 and len(van.ids()) == 1 and depot.trips().keys() == van.ids()
    for marker in (b"uintilla", np.array(simulated()[1]["lat"][150], ">f8").tobytes()):
        assert not files_with(marker, depot.home, van.data)
    assert len(list(depot.home.rglob("*.parquet"))) == 1


def test_a_damaged_database_stays_if_it_holds_nothing_erased(depot):
    van = depot.unit().drive(0)
    break_a_page(van)
    van.drive(1, options=ANA).sync()
    depot.run("erase", *ANA, "--yes")
    assert van.sync()["erased"] == 1 and (van.data / f"damaged-1-{FILE_NAME}").exists()


@pytest.mark.parametrize("whose", [("--vehicle", "van"), ANA])
@pytest.mark.parametrize("trainers_error_s", [0, -(10**9), 10**9])
def test_trips_after_an_erasure_are_kept_whatever_the_clocks_say(depot, models, monkeypatch, whose, trainers_error_s):
    van, now = depot.unit().drive(0, options=ANA), time.time()
    van.sync()
    monkeypatch.setattr(time, "time", lambda: now + trainers_error_s)
    depot.run("erase", *whose, "--yes")
    van.drive(-4000, 3001, options=ANA).sync()
    live_trip(van, models, wall_s=0)
    van.sync()
    assert len(van.ids()) == 3 and depot.trips().keys() == van.ids() and not depot.status()["doubted_trips"]


@pytest.mark.parametrize(("decision", "kept"), [("--keep", 1), ("--erase", 0)])
def test_the_operator_decides_on_a_trip_that_may_be_older_than_an_erasure(depot, monkeypatch, decision, kept):
    van = depot.unit().drive(0, options=ANA)
    depot.run("erase", *ANA, "--yes")
    monkeypatch.setattr("trainer.hub.holdings.unbroken_run", lambda: "the trainer has been restarted")
    # A new enrolment says nothing of what is on the card.
    depot.unit()
    van.sync()
    assert set(depot.status()["doubted_trips"]) == van.ids() == depot.trips().keys()
    assert "1 trip may be from before an erasure" in depot.run("status").stdout
    assert "Quintilla" in depot.run("doubted", "--vehicle", "van").stdout
    depot.run("doubted", "--vehicle", "van", decision)
    van.sync()
    assert len(van.ids()) == len(depot.trips()) == kept and not depot.status()["doubted_trips"]


def test_a_trip_that_waits_on_a_stick_is_erased_too(depot, tmp_path):
    van, stick = depot.unit().drive(0, options=ANA), tmp_path / "stick"
    stick.mkdir()
    van.sync("--usb", stick)
    depot.run("erase", *ANA, "--yes")
    depot.run("usb", stick)
    assert van.sync("--usb", stick)["erased"] == 1 and not depot.trips() and not list(stick.rglob("*.trip"))


@pytest.mark.parametrize("enrolled_again", [False, True])
def test_erasing_a_vehicle_spares_the_trips_that_its_unit_recorded_in_another(depot, models, enrolled_again):
    van = depot.unit()
    live_trip(van, models)
    van.sync()
    live_trip(van, models, OTHER_VIN)
    van.sync()
    live_trip(van, models, OTHER_VIN)
    if enrolled_again:
        depot.run("revoke", "van")
        depot.unit("lorry", "van")
    assert "Erased 1 trip" in depot.run("erase", "--vehicle", "van", "--yes").stdout
    assert van.sync()["erased"] == 1 and not depot.trips()
    for holder in ("van", "lorry") if enrolled_again else ("van",):
        depot.run("reassign", holder, "--to", "lorry")
    assert len(van.ids()) == 2 and depot.trips("lorry").keys() == van.ids()


@pytest.mark.parametrize("whose", [("--vehicle", "van"), ANA])
def test_an_erasure_follows_a_unit_to_its_next_vehicle(depot, whose):
    van = depot.unit().drive(0, options=ANA)
    van.sync()
    earlier = van.drive(1, options=ANA).ids()
    depot.unit("lorry", "van").drive(2).sync()
    assert "Erased 2 trips" in depot.run("erase", *whose, "--yes").stdout
    assert van.sync()["erased"] == 2 and not van.ids() & earlier
    assert depot.trips("lorry").keys() == van.ids() and depot.status("lorry")["held_trips"] == {}


def test_the_same_log_under_another_vehicle_is_not_erased(depot):
    van, other = depot.unit().drive(0), depot.unit("other").drive(0)
    van.sync(), other.sync()
    depot.run("erase", "--vehicle", "van", "--yes")
    assert (van.sync()["erased"], other.sync()["erased"], len(depot.trips("other"))) == (1, 0, 1)


@pytest.mark.parametrize("with_unit", [False, True])
def test_an_erasure_during_an_import_ends_it_and_no_later_vehicle_inherits_anything(depot, tmp_path, with_unit):
    logs = [write_plain(tmp_path / f"{day}.csv", simulated()[1], START + day * 86_400) for day in range(2)]
    if with_unit:
        depot.unit()
    with Catalogue(depot.home) as catalogue:
        with catalogue.transaction():
            van = catalogue.ensure_vehicle("van")
        outcomes = Importer(catalogue, van, LogSettings()).outcomes(logs)
        next(outcomes)
        depot.run("erase", "--vehicle", "van", "--yes")
        with pytest.raises(ErasedError, match="van was erased while this ran"):
            next(outcomes)
        with catalogue.transaction():
            assert catalogue.ensure_vehicle("new").key != van.key and trip_totals(catalogue) == {}
    assert not list(depot.home.rglob("*.parquet"))


@pytest.mark.parametrize("name", [".", "..", "%", "_"])
def test_a_name_of_punctuation_matches_nobody_else(depot, name):
    van = depot.unit().drive(0).drive(1, options=("--driver", "..."))
    van.sync()
    van.drive(2)
    assert "No trip here" in depot.run("erase", "--driver", name, "--yes").stdout
    assert van.sync()["erased"] == 0 and len(depot.trips()) == 3


def test_a_driver_who_was_named_on_the_unit_after_the_upload_is_erased(depot):
    van = depot.unit().drive(0, options=("--driver", "Ben")).drive(1)
    van.sync()
    van.drive(0, 1, options=ANA)
    depot.run("erase", *ANA, "--yes")
    assert van.sync()["erased"] == 2 and not depot.trips() and not files_with(b"uintilla", depot.home, van.data)


def test_a_trip_given_to_another_driver_stays_on_the_trainer_and_leaves_the_unit_with_the_erased_name(depot):
    van = depot.unit().drive(0, options=ANA)
    van.sync()
    depot.run("assign", "Ben", "--vehicle", "van", "--trip", *van.ids())
    van.sync()
    depot.run("erase", *ANA, "--yes")
    assert van.sync()["erased"] == 1 and not files_with(b"uintilla", depot.home, van.data)
    assert [trip["driver"] for trip in json.loads(depot.run("trips", "--json").stdout)] == ["Ben"]


def test_a_trip_joined_with_a_log_is_erased_on_both_sides_and_neither_log_brings_it_back(depot):
    van = depot.unit().drive(0)
    van.sync()
    phone = write_plain(depot.folder / "phone.csv", simulated()[1])
    depot.run("import", phone, "--vehicle", "van", *ANA)
    assert len(depot.trips()) == 1 and depot.trips().keys() != van.ids()
    depot.run("erase", *ANA, "--yes")
    assert van.sync()["erased"] == 1 and not van.ids() and not files_with(b"uintilla", depot.home)
    assert "Left out 2 trips" in depot.run("import", phone, van.data.with_suffix(".csv"), "--vehicle", "van").stderr


@pytest.mark.parametrize("whose", [("--vehicle", "van"), ANA])
def test_an_erased_log_comes_back_only_when_asked_for(depot, whose):
    van = depot.unit().drive(0, options=ANA)
    van.sync()
    log, resaved = van.data.with_suffix(".csv"), depot.folder / "resaved.csv"
    resaved.write_bytes(log.read_bytes().replace(b"\n", b"\r\n"))
    depot.run("erase", *whose, "--yes")
    van.sync()
    for file in (log, resaved):
        assert "--restore-erased" in depot.run("import", file, "--vehicle", "van").stderr
        assert "--restore-erased" in van("replay", file).stderr
    assert not depot.trips() and not van.ids()
    depot.run("import", log, "--vehicle", "van", "--restore-erased")
    van("replay", log, "--restore-erased")
    assert van.sync()["erased"] == 0 and len(depot.trips()) == len(van.ids()) == 1


def test_single_trips_can_be_erased_and_a_misfiled_log_can_go_to_its_true_vehicle(depot):
    van = depot.unit().drive(1, options=ANA)
    (kept,) = van.ids()
    (gone,) = van.drive(0, options=ANA).ids() - {kept}
    van.sync()
    assert "No trip here is Anna's" in depot.run("erase", "--driver", "Anna", "--yes").stdout
    refused = depot.run("erase", "--vehicle", "van", "--trip", gone, "--trip", "x", "--yes", code=1)
    assert "no trip 'x'" in refused.stderr
    depot.run("erase", "--vehicle", "van", "--trip", gone.upper(), "--yes")
    assert van.sync()["erased"] == 1 and depot.trips().keys() == van.ids() == {kept}
    assert "1 new trip" in depot.run("import", van.data.with_suffix(".csv"), "--vehicle", "lorry").stdout


def test_an_erased_vehicle_without_a_unit_leaves_only_ids_and_hashes(depot):
    depot.unit().drive(0).sync()
    depot.run("publish")
    depot.run("revoke", "van")
    depot.run("erase", "--vehicle", "van", code=1)
    depot.run("erase", "--vehicle", "van", "--yes")
    with sqlite3.connect(depot.home / "catalogue.db") as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        used = {name for name in tables if db.execute(f"SELECT 1 FROM {name}").fetchone()}
        counters = {"sqlite_sequence", "listening_days", "fleet_passes"}
        assert used == {"erasures", "erased_trips", "sightings", *counters}
        for name in tables:
            if "vehicle" in [column[1] for column in db.execute(f"PRAGMA table_info({name})")]:
                assert "vehicles" in [key[2] for key in db.execute(f"PRAGMA foreign_key_list({name})")], name
