"""Training 100 vehicles with 100 hours each (simulated)"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import measured, print_table, trainer
from benchmarks.training import write_logs
from edge.core.measures import DAY_S
from trainer.archive.catalogue import Catalogue
from trainer.archive.trips import TripRow, add_trip, trips_of
from trainer.training.history import newest

VEHICLES, DAY_HOURS = 100, 3
METHOD = (
    "Every vehicle has the same trips, and is fitted and graded on its own. The first run also grades every trip.\n"
)


def stored_trips(home: Path) -> dict[Path, TripRow]:
    with Catalogue(home) as catalogue:
        row = catalogue.vehicle("van")
        return {catalogue.samples_path(row, trip.id): trip for trip in trips_of(catalogue, row)}


def newest_hours(trips: dict[Path, TripRow], hours: float) -> dict[Path, TripRow]:
    return dict(list(trips.items())[-len(newest(list(trips.values()), hours)) :])


def give_each(home: Path, vehicles: list[str], trips: dict[Path, TripRow], later_s: int = 0) -> None:
    with Catalogue(home) as catalogue, catalogue.transaction():
        for row in map(catalogue.ensure_vehicle, vehicles):
            catalogue.samples_path(row, "any").parent.mkdir(parents=True, exist_ok=True)
            for path, trip in trips.items():
                copy = trip._replace(id=f"{trip.start + later_s:012x}", start=trip.start + later_s)
                os.link(path, catalogue.samples_path(row, copy.id))
                add_trip(catalogue, row, copy)


def run(drives: Path) -> None:
    with TemporaryDirectory() as scratch:
        logs, first, home = (Path(scratch, name) for name in ("logs", "first", "home"))
        write_logs(logs)
        trainer("import", logs, "--vehicle", "van", "--home", first)
        everything, vans = stored_trips(first), [f"van {number}" for number in range(VEHICLES)]
        give_each(home, vans, everything)
        rows = [("First training", *measured("train", "--home", home))]
        rows.append(("With nothing new", *measured("train", "--home", home)))
        give_each(home, vans, newest_hours(everything, DAY_HOURS), later_s=10 * DAY_S)
        rows.append((f"With {DAY_HOURS} new hours each", *measured("train", "--home", home)))
        print_table(("`train`", "Seconds", "Peak MB"), rows)
        print(METHOD)
        megabytes = sum(path.stat().st_size for path in everything) / 1e6
        kept = (home / "catalogue.db").stat().st_size / 1e6 / VEHICLES
        print(f"A vehicle's 100 hours take {megabytes:.0f} MB of samples, and {kept:.1f} MB of the catalogue.")
