"""What new days cost on the Ann Arbor fleet, after a year and after a tenth of one"""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.common import print_table
from benchmarks.fleet_commands import Trainer, chosen_vehicles
from trainer.archive.catalogue import Catalogue
from trainer.archive.trips import trip_totals
from trainer.training.ann_arbor import Listed

# In Ann Arbor this is midnight. The data's 375 days end just before it.
END, DAYS = datetime(2018, 11, 11, 5, tzinfo=UTC), 375
# The new days are the real ones of a year before, on the same weekdays.
MOVED = timedelta(weeks=52)
METHOD = f"""\
The short history is the last {DAYS // 10} of the data's {DAYS} days. The new days are real ones from a year before,
moved on by 52 weeks, and the ten follow the one. Each figure is wall seconds, with CPU seconds in brackets, and
includes start-up. The peak is that of `train` with its workers.
"""


def run(drives: Path) -> None:
    fleet = chosen_vehicles(drives)
    with TemporaryDirectory() as name:
        print_costs(fleet, _trained(fleet, Path(name), DAYS), Path(name))


def print_costs(fleet: list[Listed], year: Trainer, scratch: Path) -> None:
    """`year` has imported all of the data, and trained on it."""
    homes = {"A tenth": _trained(fleet, scratch, DAYS // 10), "A year": year}
    header = ("History", "New", "Hours", "Vehicles that drove", "`import`", "`train`", "`publish`", "Peak MB")
    print_table(header, ((label, *row) for label, home in homes.items() for row in _new_days(fleet, home, scratch)))
    print(METHOD)


def _trained(fleet: list[Listed], scratch: Path, days: int) -> Trainer:
    trainer = Trainer(scratch / f"last-{days}-days")
    trainer.list_vehicles(fleet)
    trainer("import", _logs(fleet, scratch, END - timedelta(days), END), "--by-name")
    trainer("train")
    return trainer


def _new_days(fleet: list[Listed], trainer: Trainer, scratch: Path) -> Iterator[tuple[object, ...]]:
    trainer("publish")
    first = END - MOVED
    for label, days in (("Nothing", 0), ("One day", 1), ("Ten days", 10)):
        before, logs = _seconds(trainer.home), _logs(fleet, scratch, first, first + timedelta(days), MOVED)
        costs = [trainer("import", logs, "--by-name") if any(logs.iterdir()) else None]
        costs += [trained := trainer("train"), trainer("publish")]
        added = [seconds - before.get(key, 0) for key, seconds in _seconds(trainer.home).items()]
        shown = (f"{cost.wall_s:.1f} ({cost.cpu_s:.1f})" if cost else "" for cost in costs)
        yield label, f"{sum(added) / 3600:.0f}", sum(map(bool, added)), *shown, f"{trained.peak_mb:.0f}"
        first += timedelta(days)


def _logs(fleet: list[Listed], scratch: Path, first: datetime, last: datetime, moved: timedelta = timedelta()) -> Path:
    """A file for each vehicle that drove in this time."""
    shutil.rmtree(folder := scratch / "days", ignore_errors=True)
    folder.mkdir()
    for vehicle in fleet:
        rows = pq.read_table(vehicle.samples, filters=[("time", ">=", first), ("time", "<", last)])
        if (pc.sum(pc.greater(rows["speed_kmh"], 0)).as_py() or 0) > 60:
            later = rows.set_column(0, "time", pc.add(rows["time"], moved))
            pq.write_table(later, folder / vehicle.samples.name)
    return folder


def _seconds(home: Path) -> dict[int, int]:
    with Catalogue(home) as catalogue:
        return {key: totals.seconds for key, totals in trip_totals(catalogue).items()}
