import json
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.support.helpers import START, iso, simulated, write_plain
from trainer.archive.catalogue import Catalogue
from trainer.services import importer, importing
from trainer.services.folder_names import is_period

DAY = 86_400


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(name, *days):
    """A short trip on each of these days, counted from 28 October 2024."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    rows = (f"{iso(START + day * DAY + n)},{40 + n % 7}\n" for day in days or [0] for n in range(90))
    path.write_text("time,speed_kmh\n" + "".join(rows))
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), path)


def stored():
    with Catalogue(Path("home")) as catalogue:
        return dict(
            catalogue.db.execute("SELECT id, (SELECT count(*) FROM trips WHERE vehicle = v.key) FROM vehicles v")
        )


def listed(trainer, *ids):
    Path("list.csv").write_text("vehicle,mass_kg\n" + "".join(f"{one},1500\n" for one in ids))
    trainer("fleet", "import", "--vehicles", "list.csv")


def test_each_folder_is_a_vehicle_and_a_second_run_adds_nothing(trainer):
    log("f/Van 7/2024-10/a.csv")
    log("f/Van 7/2024-11/b.parquet", 5, 6)
    log("f/vehicle=12/part-0.parquet")
    for clutter in (
        ".git/x.csv",
        "Van 7/.Trash/x.csv",
        "__MACOSX/x.csv",
        "Van 7/Thumbs.db",
        "Van 7/~$a.xlsx",
        "README",
    ):
        log(f"f/{clutter}", 9)
    Path("f/vehicles.csv").write_text("vehicle,mass_kg\n12,1500\n")
    done = trainer("import", "f")
    assert done.stdout.splitlines() == [
        "12 (new vehicle): 1 new trip, 0.0 h, 1 km.",
        "Van 7 (new vehicle): 3 new trips, 0.1 h, 3 km.",
        "In all, 2 vehicles: 4 new trips, 0.1 h, 4 km.",
    ]
    assert "vehicles.csv is in no vehicle's folder" in done.stderr
    assert "Van 7: 0 new trips, 0.0 h, 0 km. 2 files held nothing new." in trainer("import", "f").stdout
    assert "2 vehicles: 0 new trips" in trainer("import", "f/Van 7", "f/vehicle=12").stdout
    assert stored() == {"Van 7": 3, "12": 1}


def test_the_same_drives_as_csv_and_as_parquet_are_stored_once(trainer):
    log("f/a/log.csv", 0, 1)
    log("f/a/log.parquet", 0, 1)
    assert "2 new trips" in trainer("import", "f").stdout and stored() == {"a": 2}


def test_a_bad_file_stops_nothing_and_a_folder_without_trips_makes_no_vehicle(trainer):
    log("f/a/1.csv")
    log("f/stray.csv", 3)
    Path("f/a/0.parquet").write_bytes(b"PAR1 cut")
    Path("f/photos").mkdir()
    Path("f/photos/door.jpg").write_bytes(b"\xff\xd8\xff")
    done = trainer("import", "f", code=1)
    assert "a (new vehicle): 1 new trip, 0.0 h, 1 km. 1 error." in done.stdout and stored() == {"a": 1}
    assert all(name in done.stderr for name in ("0.parquet: it is damaged", "door.jpg", "stray.csv is in no vehicle's"))


@pytest.mark.parametrize(
    "layout",
    [
        {"2024-10/a.csv": 0, "2024-11/a.csv": 9},
        {"October/a.csv": 0, "holiday/a.csv": 9},
        {"10/a.csv": 0, "11/a.csv": 9, "holiday/a.csv": 20},
        {"2023/a.csv": 0, "2024/a.csv": 9},
        {"Torque/a.csv": 0, "gpx/a.csv": 9},
        {"vehicles/1.csv": 0, "vehicles/2.csv": 9},
        {"year=2024/a.parquet": 0},
        {"a.csv": 0, "b.csv": 1, "holiday/a.csv": 9},
        {"trackLog.csv": 0},
        {"1.csv": 0, "2.csv": 1},
    ],
)
def test_a_forgotten_vehicle_is_asked_for_and_nothing_is_stored(trainer, layout):
    listed(trainer, 1, 2)
    for name, day in layout.items():
        log(f"van/{name}", day)
    assert "give --vehicle ID" in trainer("import", "van", code=1).stderr
    assert stored() == {"1": 0, "2": 0}


def test_the_folder_of_a_known_vehicle_is_no_fleet_and_nor_are_two_depots(trainer):
    listed(trainer, "van")
    log("van/holiday/a.csv")
    log("north/x/a.csv")
    log("south/y/a.csv")
    assert "named for one vehicle" in trainer("import", "van", code=1).stderr
    log("all/depot/van/a.csv")
    assert "depot does not look like" in trainer("import", "all", code=1).stderr
    assert "north does not look like" in trainer("import", "north", "south", code=1).stderr


def test_fleet_numbers_are_not_taken_for_months(trainer):
    log("f/10/a.csv")
    log("f/11/a.csv")
    trainer("import", "f")
    assert stored() == {"10": 1, "11": 1}


@pytest.mark.parametrize(
    "name", ["2025_03", "202503", "03.2025", "2025-03-14", "März 25", "03 Mar", "KW 12", "2025-W07"]
)
def test_names_of_periods(name):
    assert is_period(name)


@pytest.mark.parametrize("name", ["Martin", "Van 3", "12", "2025-117", "M-AB 2024", "Maybach", "Q7", "Transit 2019"])
def test_names_of_vehicles(name):
    assert not is_period(name)


def test_files_go_by_their_names_if_those_are_known_or_it_is_asked_for(trainer):
    log("f/8.parquet")
    log("f/12.parquet")
    assert "--by-name" in trainer("import", "f", code=1).stderr
    trainer("import", "f", "--by-name")
    log("f/8.csv", 1)
    trainer("import", "f")
    assert stored() == {"8": 2, "12": 1}


def test_a_name_that_is_nearly_a_known_one(trainer):
    listed(trainer, 7, 9, "AB-123")
    trainer("import", "--vehicle", "Van 1", "--fuel", "diesel")
    for day, name in enumerate(("007", "9", "009", "ab 123", "VAN 1", "Van 01")):
        log(f"f/{name}/a.csv", day)
    said = trainer("import", "f", code=1).stderr
    assert stored() == {"7": 1, "9": 1, "AB-123": 1, "Van 1": 1}
    assert "007 is taken as vehicle 7" in said and "009: it is left out" in said and "Van 01: it is left out" in said


@pytest.mark.parametrize("option", [("--fuel", "diesel"), ("--driver", "Ana")])
def test_what_is_said_of_one_vehicle_is_not_put_on_a_fleet(trainer, option):
    log("f/a/1.csv")
    assert "--vehicle" in trainer("import", "f", *option, code=2).stderr


def test_an_erased_vehicle_does_not_come_back_with_its_folder(trainer):
    log("f/a/1.csv")
    log("f/b/1.csv", 1)
    trainer("import", "f")
    trainer("erase", "--vehicle", "a", "--yes")
    assert "Left out 1 trip" in trainer("import", "f").stderr and stored() == {"b": 1}


def test_workers_give_a_fleet_the_same_trips_as_one_command_for_each_vehicle(trainer, monkeypatch):
    monkeypatch.setattr(importer, "GEAR_HOURS", 0.01)
    monkeypatch.setattr(importer, "TRIPS_PER_COMMIT", 3)
    monkeypatch.setattr(importing, "FORK_FROM_BYTES", 10**9)
    log("f/large/year.csv", *range(20))
    for name in "abc":
        Path(f"f/{name}").mkdir()
        for day in range(2):
            write_plain(Path(f"f/{name}/{day}.csv"), simulated(parts=(("urban", 1),))[1], START + day * DAY)
    for folder in Path("f").iterdir():
        trainer("import", folder, "--vehicle", folder.name, "--home", "alone")
    monkeypatch.setattr(importing, "FORK_FROM_BYTES", 0)
    monkeypatch.setattr(importer, "LARGE_BYTES", 40_000)
    trainer("import", "f")
    alone, together = (json.loads(trainer("trips", "--json", "--home", home).stdout) for home in ("alone", "home"))
    assert len(alone) == 26 and sorted(map(str, together)) == sorted(map(str, alone))
