"""The fleet analysis"""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from benchmarks.common import measured, print_table, trainer
from trainer.grid import grid
from trainer.grid.classifiers import balanced
from trainer.grid.ledger import Records, ledger_of
from trainer.grid.predictors import group_of
from trainer.grid.results import Analysis, Options
from trainer.grid.simulated import HABITS, Rows, as_csv, make_fleet
from trainer.grid.survival import mean_cumulative, weibull
from trainer.grid.what_if import what_if

FLEETS = 40
METHOD = f"""\
Each row is {FLEETS} simulated fleets of 91 vehicles, whose six habits all go together. The paper's way is extra trees
on hybrid thresholds, augmented before the split, with total expenses and cost a kilometre among the predictors, and
scored by plain accuracy.
"""


def write_rows(path: Path, rows: Rows) -> Path:
    path.write_bytes(as_csv(rows))
    return path


def records_of(vehicles: Rows, repairs: Rows) -> Records:
    """As the importer and the sorter would leave them."""
    lines = pd.DataFrame(repairs).reindex(columns=["vehicle", "date", "cost", "downtime_h", "invoice", "description"])
    lines["day"] = lines.date.to_numpy("datetime64[D]").astype(int)
    lines["system"] = np.where(lines.description == "MOT test", "mandatory", "other")
    facts = (
        pd.DataFrame(vehicles).set_index("vehicle").assign(listed=1)
        if vehicles
        else pd.DataFrame(index=lines.vehicle.unique())
    )
    return Records(
        lines.rename(columns={"downtime_h": "downtime"}), facts.astype(float), pd.DataFrame(), pd.DataFrame()
    )


def one_fleet(seed: int, cause: str | None, effect: float) -> list[float]:
    records = records_of(*make_fleet(seed, cause, effect=effect)[:2])
    group = group_of(records, ledger_of(records, Options(), []), (), [])
    ours, gridded = grid.build(group), grid.Gridded(group)
    leaky = np.column_stack((gridded.rows, group.yearly.cost, group.yearly.cost / group.predictors.km))
    papers = cross_val_score(
        ExtraTreesClassifier(60, random_state=0), *balanced(scale(leaky), gridded.zones["hybrid"]), cv=4
    )
    return [bool(ours.levers), ours.levers[:1] == [cause], ours.balanced_accuracy, ours.chance, papers.mean()]


def honesty() -> None:
    rows = []
    for name, effect in {"Noise": 0, "A weak cause": 0.15, "A strong cause": 0.45}.items():
        found = np.mean([one_fleet(100 + n, HABITS[n % 6] if effect else None, effect) for n in range(FLEETS)], axis=0)
        rows.append((name, f"{found[0]:.0%}", f"{found[1]:.0%}" if effect else "-", *(f"{x:.2f}" for x in found[2:])))
    print_table(["Costs are", "Any lever", "The cause first", "Balanced accuracy", "Chance", "The paper's way"], rows)
    print(METHOD)


def references(folder: Path) -> None:
    shock, cage, valves = (pd.read_csv(folder / f"{name}.csv") for name in ("shock", "bearingcage", "valveSeat"))
    fits = (
        weibull(shock.distance.to_numpy(), shock.status.to_numpy() == 1),
        weibull(cage.hours.to_numpy(), cage.event.to_numpy() == "Failed", cage["count"].to_numpy()),
    )
    repairs, ends = (valves.time[valves.status == status].to_numpy() for status in (1, 0))
    print_table(
        ["Textbook data (Meeker and Escobar 1998; Nelson 1995)", "Ours", "Reference"],
        [
            ["Shock absorbers, Weibull shape and scale", "{:.5f}, {:,.1f}".format(*fits[0]), "3.16047, 27,718.7"],
            ["Bearing cages", "{:.5f}, {:,.1f}".format(*fits[1]), "2.03532, 11,792.2"],
            [
                "Valve seats, mean repairs by days 377 and 653",
                "{:.3f}, {:.3f}".format(*mean_cumulative(repairs, ends, np.array([377, 653]))),
                "0.659, 1.543",
            ],
        ],
    )


def speed(orders: Path, scratch: Path) -> None:
    vehicles, repairs, _ = make_fleet(7, "harsh_braking")
    files = (
        "--vehicles",
        write_rows(scratch / "vehicles.csv", vehicles),
        "--repairs",
        write_rows(scratch / "repairs.csv", repairs),
    )
    small, large = ("--home", scratch / "small"), ("--home", scratch / "large")
    commands = {
        "91 simulated vehicles: import": ("fleet", "import", *files, *small),
        "analyse": ("fleet", "analyse", *small),
        "analyse again": ("fleet", "analyse", *small),
        "analyse --compare": ("fleet", "analyse", "--compare", *small),
        "whatif": ("fleet", "whatif", "Van 01", "harsh_braking=4", *small),
        "332,420 Cincinnati orders: import": ("fleet", "import", "--repairs", orders, *large),
        "analyse those": ("fleet", "analyse", *large),
    }
    print_table(
        ["`softpedal-trainer fleet`", "Seconds", "Peak MB"],
        ((name, *measured(*words)) for name, words in commands.items()),
    )
    loaded = msgspec.json.decode(trainer("fleet", "analyse", "--json", *small), type=Analysis)
    began = time.perf_counter()
    for name in loaded.vehicles:
        what_if(loaded, name, {"harsh_braking": 4})
    print(f"Once loaded, a what-if takes {1000 * (time.perf_counter() - began) / len(loaded.vehicles):.1f} ms.\n")

    days = ("2013-12-31", "2016-12-31", "2019-12-31", "2021-12-31")
    tests = (json.loads(trainer("fleet", "analyse", "--json", "--until", day, *large))["back_test"] for day in days)
    print_table(
        ["A repair in the 90 days from", "Vehicles", "Brier score", "One rate for all", "Each vehicle's own rate"],
        ([test[key] for key in ("date", "vehicles", "brier", "fleet_rate_brier", "own_rate_brier")] for test in tests),
    )
    print(
        "The orders are the City of Cincinnati's, via jrodrigues250/fleet-maintenance-analytics (MIT). Lower is better."
    )


def run(drives: Path) -> None:
    honesty()
    references(drives.parent / "fleet/reference")
    with TemporaryDirectory() as scratch:
        speed(drives.parent / "fleet/cincinnati/work_orders.csv.gz", Path(scratch))
