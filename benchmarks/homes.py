"""Trainers' homes with the Ann Arbor vehicles, for the benchmarks that time commands and pages.

With SOFTPEDAL_HOMES naming a folder, they are kept there, and those that it has already are not built again.
"""

import os
import shutil
import time
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import trainer
from edge.core.measures import DAY_S
from edge.protocol.messages import Diagnosis, Health, SentCheck, SettingsReport, SoftwareReport
from trainer.archive.catalogue import Catalogue
from trainer.archive.units import list_units, note_health
from trainer.services.units import enrol
from trainer.training import ann_arbor

USUAL, TEN_TIMES, COPIED = 20, 195, 1000
# Both fleets have it, with 34 hours.
SHOWN_VEHICLE = "462"
WEEK_S, COACHED_DAYS, FAULTY_EVERY = 7 * DAY_S, 200, 10
METHOD = f"""\
The usual fleet is every tenth Ann Arbor vehicle, {USUAL} in all, and ten times that is all {TEN_TIMES}. Their trips are
real, and are moved by whole weeks so that the year ends now. The rest is made up: as many drivers as vehicles, who
change vehicles each week, coaching of every second vehicle for the last {COACHED_DAYS} days, three years of repairs,
and a unit in each vehicle, of which one in {FAULTY_EVERY} has a fault.
"""
_TEMPORARY = cache(TemporaryDirectory)


def folder() -> Path:
    return Path(os.environ.get("SOFTPEDAL_HOMES") or _TEMPORARY().name)


def trained(drives: Path, vehicles: int) -> Path:
    """The home of so many vehicles after `import` and `train`. Work on a copy of it."""
    if not (home := folder() / f"trained-{vehicles}").exists():
        fleet = ann_arbor.vehicles_in(drives.parent / ann_arbor.FOLDER)
        with TemporaryDirectory(dir=folder()) as scratch:
            (logs := Path(scratch, "logs")).mkdir()
            for vehicle in fleet[3::10] if vehicles == USUAL else fleet:
                shutil.copy(vehicle.samples, logs)
            trainer("import", logs, "--by-name", "--home", unfinished := Path(scratch, "home"))
            trainer("train", "--home", unfinished)
            unfinished.rename(home)
    return home


def copy_of(home: Path, name: str) -> Path:
    """It shares the files of samples, which are only ever replaced whole."""
    shutil.rmtree(copy := folder() / name, ignore_errors=True)
    return shutil.copytree(
        home, copy, copy_function=lambda a, b: (os.link if a.endswith(".parquet") else shutil.copy)(a, b)
    )


def put_into_service(home: Path) -> None:
    """Adds what the data set lacks, as METHOD says, but for the repairs."""
    now = int(time.time())
    with Catalogue(home) as catalogue:
        vehicles, run = catalogue.vehicles(), catalogue.db.execute
        with catalogue.transaction():
            moved_s = (now - run("SELECT max(start) FROM trips").fetchone()[0]) // WEEK_S * WEEK_S
            run(f"UPDATE trips SET start = start + {moved_s}, day = day + {moved_s // DAY_S}")
            run(f"UPDATE trips SET driver = 'Driver ' || (1 + (vehicle + start / {WEEK_S} % 2) % {len(vehicles)})")
            run(f"UPDATE trips SET coached = vehicle % 2 AND start > {now - COACHED_DAYS * DAY_S}")
        for row in vehicles:
            enrol(catalogue, vehicle_id=row.id, urls=["https://127.0.0.1:1"])
        with catalogue.transaction():
            for unit in list_units(catalogue):
                note_health(catalogue, unit, _health(unit.vehicle), now)


def _health(key: int) -> Health:
    faulty = key % FAULTY_EVERY == 0
    names = ("adapter", "ecu", "gps", "storage", "coach", "supply", "heat")
    checks = [SentCheck(name, "fail" if faulty and name == "gps" else "ok", "as it was last time") for name in names]
    return Health(
        version=version("softpedal"),
        fault_codes=["P0401"] if faulty else [],
        free_bytes=20 * 10**9 + 1000 * key,
        trial_revision=0,
        diagnosis=Diagnosis(checks),
        software=SoftwareReport(python="3.13", machine="aarch64"),
        settings=SettingsReport(),
    )


def multiply(home: Path, vehicles: int, without: Iterable[str] = ("passes", "data_files", "pools")) -> None:
    """Copies each vehicle's rows until there are so many. The copies have drivers and units of their own.

    They share its samples, and have no rows in the tables `without`.
    """
    with Catalogue(home) as catalogue, catalogue.transaction():
        run = catalogue.db.execute
        run("CREATE TEMP TABLE copies (original INTEGER, times INTEGER)")
        keys = list(catalogue.vehicle_ids())
        count, step = len(keys), max(keys)
        copies = [(keys[number % count], number // count) for number in range(count, vehicles)]
        catalogue.db.conn.executemany("INSERT INTO copies VALUES (?, ?)", copies)
        for key, times in copies:
            (home / "samples" / str(key + times * step)).symlink_to(str(key))
        run("PRAGMA defer_foreign_keys = ON")
        run("PRAGMA cache_size = -1000000")
        for table in catalogue.db.tables:
            owner = "key" if table.name == "vehicles" else "vehicle"
            if owner in table.columns_dict and table.name not in {*without, "jobs"}:
                numbered = {column.name: "NULL" for column in table.columns if [column.name] == table.pks}
                changed = numbered | {owner: f"{owner} + times * {step}", "driver": "driver || '-' || times"}
                if table.name in ("vehicles", "units", "unit_fills"):
                    changed["id"] = "id || '-' || times"
                if table.name == "units":
                    changed["health"] = "json_set(health, '$.free_bytes', json_extract(health, '$.free_bytes') + times)"
                values = ", ".join(changed.get(name, f'"{name}"') for name in table.columns_dict)
                run(f"INSERT INTO {table.name} SELECT {values} FROM copies JOIN {table.name} ON {owner} = original")
