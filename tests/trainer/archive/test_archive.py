import json
import os
import shutil
import stat
import subprocess
import sys
from functools import partial
from multiprocessing import get_context

import numpy as np
import openpyxl
import pytest

from tests.support.helpers import START, simulated, without, write_plain
from trainer.archive.catalogue import Catalogue
from trainer.archive.fills import fills_of
from trainer.archive.samples import read_samples
from trainer.archive.trips import trips_of
from trainer.services import importer, importing
from trainer.training import grading


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs" / "june").mkdir(parents=True)
    for seed in (1, 2, 3):
        write_plain(tmp_path / "logs" / "june" / f"{seed}.csv", simulated(seed=seed)[1], START + seed * 9000)
    return tmp_path / "logs"


def trips(trainer):
    return {vehicle["id"]: vehicle["trips"] for vehicle in json.loads(trainer("status", "--json").stdout)["vehicles"]}


@pytest.mark.parametrize("name", ["Van 7", "../é'; DROP TABLE trips;-- [b]"])
def test_a_folder_is_imported_whole_and_only_once(trainer, logs, tmp_path, name):
    assert "3 new trips" in trainer("import", logs, "--vehicle", name).stdout
    (logs / "june" / "1.csv").write_text((logs / "june" / "1.csv").read_text().replace(",", ";"))
    assert "0 new trips" in trainer("import", logs, "--vehicle", name).stdout
    assert trips(trainer) == {name: 3}
    with Catalogue(tmp_path / "home") as catalogue:
        vehicle = catalogue.vehicle(name)
        stored = read_samples(catalogue.samples_path(vehicle, trips_of(catalogue, vehicle)[0].id))
    np.testing.assert_array_equal(stored["maf_gs"], simulated(seed=1)[1]["maf_gs"])


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_files_read_side_by_side_give_the_same_trips_and_faults(trainer, logs, tmp_path, monkeypatch, start):
    monkeypatch.setattr(importer, "GEAR_HOURS", 0.01)
    monkeypatch.setattr("concurrent.futures.process.mp.get_context", partial(get_context, start))
    (logs / "notes.txt").write_text("oil changed")
    shutil.copy(logs / "june" / "1.csv", logs / "copy.csv")

    def imported(home):
        done = trainer("import", logs, "--vehicle", "a", "--home", tmp_path / home, code=1)
        return done.stdout, done.stderr, trainer("trips", "--json", "--home", tmp_path / home).stdout

    monkeypatch.setattr(importing, "FORK_FROM_BYTES", 10**9)
    alone = imported("alone")
    monkeypatch.setattr(importing, "FORK_FROM_BYTES", 0)
    assert imported("together") == alone and "3 new trips" in alone[0] and "notes.txt" in alone[1]
    monkeypatch.setattr(importer, "BATCH_BYTES", (logs / "copy.csv").stat().st_size * 2)
    assert sorted(imported("in batches")[1].splitlines()) == sorted(alone[1].splitlines())
    assert trainer("trips", "--json", "--home", tmp_path / "in batches").stdout == alone[2]


@pytest.mark.parametrize("gear_hours", [0.01, 2])
def test_an_import_leaves_no_trip_to_be_graded_later(trainer, logs, monkeypatch, gear_hours):
    monkeypatch.setattr(importer, "GEAR_HOURS", gear_hours)
    trainer("import", logs, "--vehicle", "a")
    monkeypatch.delattr(grading.Grader, "graded")
    assert [trip["grade"] > 0 for trip in json.loads(trainer("trips", "--json").stdout)] == [True] * 3


def test_two_records_of_one_drive_count_as_one_new_trip(trainer, tmp_path):
    track = write_plain(tmp_path / "phone.csv", without(simulated()[1], "obd_speed_kmh", "rpm", "maf_gs"))
    engine = write_plain(tmp_path / "adapter.csv", without(simulated()[1], "lat", "lon"))
    assert "1 new trip, 0.2 h" in trainer("import", track, engine, "--vehicle", "a").stdout


def test_new_facts_regrade_the_trips_and_a_wrong_fuel_is_pointed_out(trainer, logs, tmp_path):
    def after(*options):
        trainer("import", *options, "--vehicle", "a")
        with Catalogue(tmp_path / "home") as catalogue:
            litres = catalogue.db.execute("SELECT sum(fuel_l) FROM trips").fetchone()[0]
        return litres, json.loads(trainer("status", "--json").stdout)["vehicles"][0]["alerts"]

    as_petrol, as_diesel = after(logs), after("--fuel", "diesel")
    assert as_petrol[1] == [] and as_diesel[1] == ["stated as diesel, but runs like a petrol"]
    assert as_diesel[0] != pytest.approx(as_petrol[0], 0.03) and after("--fuel", "petrol") == as_petrol


def test_a_bad_file_is_named_and_the_rest_go_in(trainer, logs):
    (logs / "notes.txt").write_text("oil changed")
    assert "notes.txt: it is not a kind of log" in trainer("import", logs, "--vehicle", "a", code=1).stderr
    assert trips(trainer) == {"a": 3}


@pytest.mark.parametrize("step", ["pathlib.Path.replace", "trainer.archive.filing.add_trip"])
def test_a_kill_at_any_step_loses_and_doubles_nothing(trainer, logs, step):
    code = f"""
import os, pathlib, trainer.archive.filing
from trainer.commands.main import main
real, calls = {step}, []
def dying(*arguments):
    real(*arguments)
    calls.append(1)
    if len(calls) == 2:
        os._exit(9)
{step} = dying
main(["import", {str(logs)!r}, "--vehicle", "a"])
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    assert trips(trainer) == {"a": 1}
    assert "2 new trips" in trainer("import", logs, "--vehicle", "a").stdout


def test_a_damaged_sample_file_is_named_and_comes_back_with_its_log(trainer, logs, tmp_path, caplog):
    trainer("import", logs, "--vehicle", "a")
    damaged = min((tmp_path / "home").rglob("*.parquet"))
    damaged.write_bytes(damaged.read_bytes()[:500])
    trainer("train")
    assert damaged.name in caplog.text
    assert "1 new trip" in trainer("import", logs, "--vehicle", "a").stdout
    assert trips(trainer) == {"a": 3} and len(read_samples(damaged)["rpm"]) > 500


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("train",), "softpedal-trainer import"),
        (("import", "--vehicle", " ", "--fuel", "diesel"), "printable text"),
        (("import", "--vehicle", "a", "--displacement-l", "1598"), "--displacement-l"),
        (("import", "x", "--vehicle", "a", "--timezone", "Mars"), "Unknown time zone"),
    ],
)
def test_mistakes_get_advice(trainer, arguments, advice):
    assert advice in trainer(*arguments, code=1).stderr


def stored_fills(tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        return [
            (fill.time, round(fill.litres, 1), fill.partial) for fill in fills_of(catalogue, catalogue.vehicle("a"))
        ]


NOON = 1_730_116_800
FILLS = [(NOON, 37.9, False), (NOON + 86_400, 20.5, True)]


@pytest.mark.parametrize(
    "text",
    [
        "vehicle,date,litres,partial\na,2024-10-28,37.9,\na,2024-10-29,20.5,yes\n",
        "Fuel card\n\nPlate;Date;Liters;Partial\r\n a ;29.10.2024;20,5;TRUE\r\n;;;\r\na;28.10.2024;37,9;FALSE\r\n",
        "vehicle,date,gallons,partial\na,10/28/2024 12:00,10.012,0\na,Oct 29 2024,5.416,1\n",
    ],
    ids=["clean", "as-exported", "american"],
)
def test_fills_as_people_save_them(trainer, tmp_path, text):
    (tmp_path / "fills.csv").write_text(text)
    for _ in range(2):
        trainer("fleet", "import", "--fills", tmp_path / "fills.csv", "--timezone", "UTC")
    assert stored_fills(tmp_path) == FILLS


def test_a_bad_fill_is_listed_and_the_others_are_stored(trainer, tmp_path):
    workbook = openpyxl.Workbook()
    rows = [["vehicle", "date", "litres", "partial"], ["a", 45_593, 37.9], ["a", 45_594, 20.5, 1], ["a", 45_595, -4]]
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "fills.xlsx")
    result = trainer("fleet", "import", "--fills", tmp_path / "fills.xlsx", "--timezone", "UTC", code=1)
    assert "row 4: '-4.0' is no amount" in result.stderr
    assert stored_fills(tmp_path) == FILLS


def test_one_vehicle_typed_in_several_ways_keeps_all_its_fills_and_their_costs(trainer, tmp_path):
    trainer("import", "--vehicle", "Van 7", "--fuel", "diesel")
    rows = ["van 7,2025-01-02,40,€70.10", "VAN  7,2025-01-09,41,71.50 EUR", "Van 7.,2025-01-16,42,72"]
    rows.append("Van 7,2025-01-23,43,EUR 73")
    (tmp_path / "fills.csv").write_text("\n".join(["vehicle,date,litres,cost", *rows]))
    trainer("fleet", "import", "--fills", tmp_path / "fills.csv")
    with Catalogue(tmp_path / "home") as catalogue:
        (van,) = catalogue.vehicles()
        assert [fill.cost for fill in fills_of(catalogue, van)] == [70.1, 71.5, 72, 73]


def test_a_trips_file_and_its_name_are_on_the_disk_before_its_row_is(trainer, logs, tmp_path, monkeypatch):
    flushed = []

    def note(descriptor):
        with Catalogue(tmp_path / "home") as other:
            rows = other.db.execute("SELECT count(*) FROM trips").fetchone()[0]
        flushed.append(("folder" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "file", rows))

    monkeypatch.setattr(importing, "FORK_FROM_BYTES", 10**9)
    monkeypatch.setattr(os, "fsync", note)
    first, second = ((logs / "june" / name).read_text() for name in ("1.csv", "2.csv"))
    (tmp_path / "both.csv").write_text(first + second.partition("\n")[2])
    trainer("import", tmp_path / "both.csv", logs / "june" / "3.csv", "--vehicle", "a")
    assert flushed == [("file", 0), ("file", 0), ("folder", 0), ("file", 2), ("folder", 2)]
