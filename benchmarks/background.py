"""What one more day costs the saving, the league and the rest of the background's work"""

import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from benchmarks import growth, homes
from benchmarks.common import print_table
from edge.core.measures import DAY_S
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.conditions import count_trips
from trainer.archive.samples import read_samples
from trainer.archive.trips import TripRow, add_trip, delete_trip, trips_of
from trainer.services import conditions, needs, road_norms, servicing
from trainer.services.grading import grade_waiting
from trainer.services.savings import savings
from trainer.training.analysis import analysis_of

HISTORY_DAYS, FLEETS = (36, 360), (homes.TEN_TIMES, homes.COPIED)
WORK: dict[str, Callable[[Catalogue], object]] = {
    "Grading": grade_waiting,
    "Measuring": conditions.update,
    "The saving": savings,
    "The league": needs.update,
    "Placing on the roads": road_norms.update,
    "Services": servicing.plan,
    "The repair analysis": analysis_of,
}
METHOD = f"""\
Each figure is CPU time in seconds, without start-up. The day is the year's last, and is the same after either history.
Every second vehicle is coached for the newer half of the history. The {homes.COPIED:,} vehicles are copies of the rows
of the {homes.TEN_TIMES}.
"""


def cut_history(catalogue: Catalogue, days: int, until: int) -> None:
    run = catalogue.db.execute
    run(
        "DELETE FROM summaries WHERE (vehicle, trip) IN (SELECT vehicle, id FROM trips WHERE start < ?)",
        [until - days * DAY_S],
    )
    run("DELETE FROM trips WHERE start < ?", [until - days * DAY_S])
    run("UPDATE trips SET coached = vehicle % 2 AND start > ?", [until - days * DAY_S // 2])


def take_out(catalogue: Catalogue, since: int) -> list[tuple[VehicleRow, TripRow]]:
    taken = [(row, trip) for row in catalogue.vehicles() for trip in trips_of(catalogue, row) if trip.start >= since]
    for row, trip in taken:
        delete_trip(catalogue, row, trip.id)
    return taken


def costs_of(source: Path, vehicles: int, days: int) -> dict[str, str]:
    with Catalogue(home := homes.copy_of(source, "history")) as catalogue:
        with catalogue.transaction():
            midnight = catalogue.db.execute("SELECT max(start) FROM trips").fetchone()[0] - DAY_S
            cut_history(catalogue, days, midnight)
        homes.multiply(home, vehicles)
        with catalogue.transaction():
            day = take_out(catalogue, midnight)
        for work in WORK.values():
            work(catalogue)
        with catalogue.transaction():
            found = {"Trips before": f"{count_trips(catalogue):,}", "New trips": str(len(day))}
            for row, trip in day:
                add_trip(catalogue, row, trip)
        with patch("trainer.training.history.read_samples", wraps=read_samples) as reading:
            for name, work in WORK.items():
                began = time.process_time()
                work(catalogue)
                found[name] = f"{time.process_time() - began:.2f}"
    return found | {"Files of samples read": str(reading.call_count)}


def run(drives: Path) -> None:
    source = growth.in_use(drives, homes.TEN_TIMES)
    found = {
        f"{size:,} vehicles, {days} days": costs_of(source, size, days) for size in FLEETS for days in HISTORY_DAYS
    }
    names = next(iter(found.values()))
    print_table(["", *found], ((name, *(costs[name] for costs in found.values())) for name in names))
    print(METHOD)
