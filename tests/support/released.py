"""Stores every format of this version, from simulated driving: `python -m tests.support.released`."""

import json
import sqlite3
import sys
import tarfile
from contextlib import chdir, closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import pytest

from edge.inference.runtime import load_models
from edge.protocol.messages import SoftwareReport
from edge.protocol.packing import pack
from tests.support.cab import KEY_OFF
from tests.support.depot import Van
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import START, FakeClock, write_plain
from tests.support.osm import along, street, write_osm
from tests.support.settings import FollowingUnit
from tests.support.signal_sets import PACK, SPEED, write_profile
from tests.support.training import write_trips
from tests.support.uploads import TRIP
from tests.support.wheels import write_wheels

FOLDER = Path(__file__).parents[1] / "released"
VAN, ROAD = "Van 1", ((0, 0), (2000, 0))
UPDATER = SoftwareReport("card", python="3.11", machine="aarch64")
SETTINGS = """[vehicle]
mass_kg = 1900
[sensors]
profile = "signals.json"
[coach]
drivers = ["Driver 1", "Driver 2", "Driver 3"]
fuel_price = 1.75
[privacy]
positions = "trimmed"
"""
RECORDS = {
    "vehicles": "vehicle,year,mass_kg\nVan 1,2019,1900\nVan 2,2020,1850\n",
    "repairs": "vehicle,date,cost,description\nVan 1,2024-09-02,240,Front brake pads\nVan 2,2024-09-20,90,Bulb\n",
    "fills": "vehicle,date,litres,cost\nVan 2,2024-10-01,50,85\nVan 2,2024-10-20,48,82\n",
}
# What each side prints of all that it stores.
UNIT_LISTS = ("trips", "fills", "models")
TRAINER_LISTS = ("status", "trips", "drivers", "keys", "roads list", "fleet imports", "people list", "service list")
TRAINER_LISTS += ("software status",)


def formats_in(folder):
    """Each format's number, as the files themselves state it."""

    def stored(name, query):
        with closing(sqlite3.connect(f"file:{folder / name}?immutable=1", uri=True)) as db:
            return db.execute(query).fetchone()[0]

    def stated(name):
        return json.loads((folder / name).read_bytes())["format"]

    return {
        "unit": stored("data/softpedal.db", "PRAGMA user_version"),
        "home": stored("home/catalogue.db", "PRAGMA user_version"),
        "bundle": stated("bundle/manifest.json"),
        "road memory": next((folder / "bundle").glob("*.roads")).read_bytes()[0],
        "limits": (folder / "bundle" / "limits.bin").read_bytes()[0],
        "upload": msgspec.msgpack.decode((folder / "upload.bin").read_bytes())["format"],
        "enrolment": stated("enrolment.json"),
        "software": stated("software/manifest.json"),
    }


def stand_in_for_updater(patch):
    patch.setattr("edge.sync.software.installed", lambda: UPDATER)
    patch.setattr("edge.sync.software.LOW_BYTES", 1)


def _fill_home(depot, scratch):
    depot.run("import", write_trips(scratch / "trips", range(1, 9)), "--vehicle", VAN, "--driver", "Driver 1")
    for day, vehicle in enumerate((VAN, "Van 2", "Van 3", "Van 4"), 10):
        log = write_plain(scratch / "road.csv", along(ROAD, 30 + day), START + day * 86_400)
        depot.run("import", log, "--vehicle", vehicle, "--driver", "Driver 3" if vehicle == "Van 4" else f"Hand {day}")
    for kind, text in RECORDS.items():
        (scratch / f"{kind}.csv").write_text(text)
        depot.run("fleet", "import", f"--{kind}", scratch / f"{kind}.csv")
    depot.run("roads", "import", write_osm(scratch / "town.osm", [street("Main", *ROAD, maxspeed="50")]))
    depot.run("people", "add", "Olga", "--role", "operator")
    depot.run("service", "interval", "--months", 12)
    depot.run("service", "record", "--vehicle", VAN, "--date", "2024-09-02")


def _drive(van, day, driver):
    cab = FollowingUnit(van.data, load_models(), FakeClock(wall_offset=START + day * 86_400), gps=True)
    cab.live.name_driver(driver)
    cab.feed(along(ROAD, 30 + day), KEY_OFF)
    cab.recorder.stop()


def _make(scratch, patch):
    """In the working folder, by relative paths, so that none of this machine's is stored."""
    depot, van, here = DirectDepot(Path(), patch), Van(Path("data")), Path()
    stand_in_for_updater(patch)
    _fill_home(depot, scratch)
    write_profile(here, SPEED, PACK)
    Path("settings.toml").write_text(SETTINGS)
    depot.run("configure", "settings.toml", "--vehicle", VAN)
    depot.run("erase", "--driver", "Driver 3", "--yes")
    depot.run("enrol", VAN, "--url", depot.url, "--out", "enrolment.json")
    van("enrol", "enrolment.json")
    _drive(van, 20, "Driver 1")
    van("fill", 40, "--price", 1.7)
    van.sync()
    depot.run("keys", "replace", "certificate", "models")
    depot.run("software", "make", "software", "--wheels", write_wheels(scratch / "wheels", "99.0"))
    for step in (("sign", "software"), ("add", "software"), ("publish", "--all")):
        depot.run("software", *step)
    for folder in ("keys", "stick-to-trainer", "stick-to-unit"):
        Path(folder).mkdir()
    depot.run("keys", "take-out", "recovery", "--out", "keys")
    depot.run("train", "--vehicle", VAN)
    depot.run("publish", "--vehicle", VAN)
    depot.run("bundle", "--vehicle", VAN, "--out", "bundle")
    van.sync()
    # One stick is on its way to the trainer with a trip, and one to the unit with a new price.
    _drive(van, 21, "Driver 2")
    van.sync("--usb", "stick-to-trainer")
    (scratch / "price.toml").write_text("coach.fuel_price = 1.8")
    depot.run("configure", scratch / "price.toml", "--vehicle", VAN)
    depot.run("usb", "stick-to-unit")
    depot.run("backup", "--out", "backup.tar.gz")
    Path("upload.bin").write_bytes(pack(msgspec.structs.replace(TRIP, start=START + 30 * 86_400), along(ROAD, 60)))
    printed = {f"unit {name}": json.loads(van(name, "--json").stdout) for name in UNIT_LISTS}
    printed |= {name: json.loads(depot.run(*name.split(), "--json").stdout) for name in TRAINER_LISTS}
    Path("printed.json").write_text(json.dumps(printed | {"unit export rows": van("export").stdout.count("\n")}))


def _without_owner(member):
    return None if member.name.endswith(".lock") else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    if (archive := FOLDER / f"{version('softpedal')}.tar.xz").exists():
        sys.exit(f"{archive} exists. A changed format needs a new version of Softpedal.")
    with TemporaryDirectory() as top, chdir(top), pytest.MonkeyPatch.context() as patch:
        (scratch := Path("scratch")).mkdir()
        (scratch / "empty.toml").touch()
        patch.setenv("SOFTPEDAL_CONFIG", str(scratch / "empty.toml"))
        _make(scratch, patch)
        kept = sorted(set(Path().iterdir()) - {scratch})
        for file in (path for path in Path().rglob("*") if path.is_file()):
            content = file.read_bytes()
            assert not any(str(path).encode() in content for path in (top, FOLDER.parents[1], sys.prefix)), file
        with tarfile.open(archive, "w:xz", preset=9) as tar:
            for path in kept:
                tar.add(path, filter=_without_owner)


if __name__ == "__main__":
    main()
