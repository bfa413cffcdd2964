"""The Ann Arbor fleet through `import` and `train`, with no powertrain stated"""

import csv
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow.csv
import pyarrow.parquet

from benchmarks.common import print_table, trainer
from trainer.training.ann_arbor import Listed, vehicles_in

METHOD = """\
Each vehicle's year is written as one plain CSV file and imported by its own command, after a list of vehicles that
gives only mass and displacement. A vehicle's economy is its total over its distance. The table gives the median and the
range.
"""


def import_fleet(fleet: list[Listed], home: Path, scratch: Path) -> None:
    with (scratch / "vehicles.csv").open("w", newline="") as file:
        rows = [(vehicle.id, vehicle.mass_kg, vehicle.displacement_l) for vehicle in fleet]
        csv.writer(file).writerows([("vehicle", "mass_kg", "displacement_l"), *rows])
    trainer("fleet", "import", "--vehicles", scratch / "vehicles.csv", "--home", home)
    for vehicle in fleet:
        pyarrow.csv.write_csv(pyarrow.parquet.read_table(vehicle.samples), scratch / "log.csv")
        trainer("import", scratch / "log.csv", "--vehicle", vehicle.id, "--home", home)


def print_results(fleet: list[Listed], home: Path) -> None:
    statuses = {one["id"]: one for one in json.loads(trainer("status", "--json", "--home", home))["vehicles"]}
    trips = defaultdict(list)
    for trip in json.loads(trainer("trips", "--json", "--home", home)):
        trips[trip["vehicle"]].append(trip)

    def economy(ids: list[str], key: str) -> str:
        known = ([trip for trip in trips[one] if trip[key] is not None] for one in ids)
        each = [100 * sum(t[key] for t in own) / sum(t["distance_km"] for t in own) for own in known if own]
        return f"{median(each):.1f} ({min(each):.1f} to {max(each):.1f})" if each else ""

    def row(kind: str) -> list[object]:
        ids = [vehicle.id for vehicle in fleet if vehicle.powertrain == kind]
        own = [trip for one in ids for trip in trips[one]]
        counted = sum(trip["fuel_l"] is not None or trip["battery_kwh"] is not None for trip in own)
        return [
            *(kind, len(ids), sum(statuses[one]["powertrain"] == kind for one in ids), f"{len(own):,}"),
            *(f"{counted / len(own):.1%}", economy(ids, "fuel_l"), economy(ids, "battery_kwh")),
            sum(statuses[one]["fuel_model"] == "own" for one in ids),
            sum(bool(statuses[one]["alerts"]) for one in ids),
        ]

    header = ["Powertrain", "Vehicles", "Named right", "Trips", "With litres or kWh", "L/100 km", "kWh/100 km"]
    print_table([*header, "Own model", "With an alert"], map(row, dict.fromkeys(one.powertrain for one in fleet)))


def run(drives: Path) -> None:
    fleet = vehicles_in(drives.parent / "ann-arbor")
    with TemporaryDirectory() as name:
        home, began = Path(name) / "home", time.perf_counter()
        import_fleet(fleet, home, Path(name))
        imported = time.perf_counter()
        trainer("train", "--home", home)
        print(f"Import took {imported - began:.0f} s and training {time.perf_counter() - imported:.0f} s.\n")
        print_results(fleet, home)
    print(METHOD)
