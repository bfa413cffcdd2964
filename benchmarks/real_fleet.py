"""The Ann Arbor fleet through `import` and `train`, with no powertrain stated, beside the first release"""

import json
import shutil
from collections import defaultdict
from functools import reduce
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.csv
import pyarrow.parquet

from benchmarks import new_day
from benchmarks.common import print_table, trainer
from benchmarks.fleet_commands import Cost, Trainer, chosen_vehicles, first_release
from trainer.training.ann_arbor import Listed

METHOD = """\
Each vehicle's year is one file, imported after a list of vehicles that gives only mass and displacement. The first
release takes one command for each vehicle. This version is trained once, after its import from CSV. Errors are
each version's own, on the newest quarter of the driving, over the vehicles that both fitted. A vehicle's economy is its
total over its distance, and the table gives the median and the range.
"""


def import_fleet(fleet: list[Listed], home: Path, scratch: Path) -> Cost:
    """From the data's own Parquet files, in one command."""
    shutil.rmtree(logs := scratch / "parquet", ignore_errors=True)
    logs.mkdir()
    for vehicle in fleet:
        shutil.copy(vehicle.samples, logs)
    return (ours := Trainer(home)).list_vehicles(fleet).then(ours("import", logs))


def print_accuracy(released: list[dict[str, Any]], ours: list[dict[str, Any]]) -> None:
    reports = [{one["id"]: one["fuel"] for one in each if one["fuel"]["rate"]} for each in (released, ours)]
    both = sorted(reports[0].keys() & reports[1].keys())

    def row(label: str, model: str, error: str) -> list[object]:
        then, now = ([fuels[one][model]["candidate"][error] for one in both] for fuels in reports)
        mean = geometric_mean if error == "mae_l_per_100km" else median
        return [
            label,
            f"{mean(then):.2f}",
            f"{mean(now):.2f}",
            sum(b > 1.05 * a for a, b in zip(then, now, strict=True)),
        ]

    rows = [
        ["Vehicles fitted", *map(len, reports), ""],
        row("Fuel rate, L/100 km, geometric mean", "rate", "mae_l_per_100km"),
        row("Its trip totals, %, median", "rate", "total_error_pct"),
        row("Demand, L/100 km, geometric mean", "demand", "mae_l_per_100km"),
        row("Its trip totals, %, median", "demand", "total_error_pct"),
    ]
    print_table((f"Held-out error on {len(both)} vehicles", "0.1.0", "Now", "Vehicles over 5% worse"), rows)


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
    fleet = chosen_vehicles(drives)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        (logs := scratch / "csv").mkdir()
        for vehicle in fleet:
            pyarrow.csv.write_csv(pyarrow.parquet.read_table(vehicle.samples), logs / f"{vehicle.id}.csv")
        released, ours = Trainer(scratch / "released", first_release(scratch)), Trainer(scratch / "ours")
        then = _one_by_one(released, fleet, logs), released("train", "--json")
        together, trained = ours.list_vehicles(fleet).then(ours("import", logs)), ours("train", "--json")
        costs = {
            "0.1.0, CSV": then,
            "Now, CSV in one command": (together, trained),
            "Now, Parquet in one command": (import_fleet(fleet, scratch / "from-parquet", scratch), trained),
            "Now, CSV, a command for each vehicle": (_one_by_one(Trainer(scratch / "singly"), fleet, logs), trained),
        }
        _print_costs(costs, Cost.then(*then))
        print_accuracy(*(json.loads(one.output)["vehicles"] for one in (released, ours)))
        print_results(fleet, ours.home)
        _print_sizes(ours.home)
        print(METHOD)
        new_day.print_costs(fleet, ours, scratch)


def _one_by_one(home: Trainer, fleet: list[Listed], logs: Path) -> Cost:
    listed = home.list_vehicles(fleet)
    return reduce(Cost.then, (home("import", logs / f"{one.id}.csv", "--vehicle", one.id) for one in fleet), listed)


def _print_costs(costs: dict[str, tuple[Cost, Cost]], released: Cost) -> None:
    def row(label: str, imported: Cost, trained: Cost) -> list[str]:
        both = imported.then(trained)
        seconds = (f"{cost.wall_s:.0f} ({cost.cpu_s:.0f})" for cost in (imported, trained, both))
        faster = f"{released.wall_s / both.wall_s:.2f} ({released.cpu_s / both.cpu_s:.2f})"
        return [label, *seconds, faster, f"{both.peak_mb:.0f}"]

    header = ("Wall seconds (CPU seconds)", "`import`", "`train`", "Together", "Times as fast", "Peak MB")
    print_table(header, (row(label, *pair) for label, pair in costs.items()))


def _print_sizes(home: Path) -> None:
    samples, catalogue = (sum(path.stat().st_size for path in home.glob(names)) for names in ("samples/*/*", "*.db*"))
    print(f"The trained home has {samples / 1e6:.0f} MB of samples, and a catalogue of {catalogue / 1e6:.0f} MB.\n")
