"""`import` against the plain pandas way, on real vehicles"""

import resource
import shutil
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pyarrow.csv
import pyarrow.parquet

from benchmarks.common import SOFTPEDAL, print_table, seconds
from benchmarks.training import write_logs
from edge.core.measures import counted
from trainer.training.ann_arbor import Listed, vehicles_in

BY_TRIP, CSV, PARQUET = "a CSV file a trip", "a CSV file a vehicle", "a Parquet file a vehicle"
# The number of vehicles, the form of their logs, and the runs of each side.
INPUTS = ((1, BY_TRIP, 5), (10, BY_TRIP, 3), (100, BY_TRIP, 1), (1, CSV, 5), (10, CSV, 3), (100, PARQUET, 1))
LEAST_MOVING_ROWS = 20
SIMULATED_HOURS, SIMULATED_RUNS = 100, 3
METHOD = """\
The vehicles are spread evenly over the Ann Arbor fleet by size, so one alone is its median. Times are the median of the
runs, taken in turn, with start-up and into a new home. The plain way thins each file's rows to one a second, and uses
pandas' rolling windows and scikit-learn's isolation forest at their defaults. It repairs and stores nothing, and works
out no gear, slope or fuel. It uses one core, and `import` uses both.\
"""


def run(drives: Path) -> None:
    fleet = sorted(vehicles_in(drives.parent / "ann-arbor"), key=lambda vehicle: vehicle.samples.stat().st_size)
    header = ("Logs", "Runs", "`import`, s", "Its CPU, s", "The plain way, s", "Its CPU, s", "Times as fast")
    with TemporaryDirectory() as scratch:
        rows = []
        for count, form, runs in INPUTS:
            chosen = [fleet[len(fleet) * (2 * number + 1) // (2 * count)] for number in range(count)]
            logs = Path(scratch, f"{count} as {form}")
            size = sum(_write(vehicle, logs / vehicle.id, form) for vehicle in chosen)
            rows.append((f"{counted(count, 'vehicle')}, {size:,} rows, {form}", *_race(logs, runs, scratch)))
        (logs := Path(scratch, "simulated")).mkdir()
        write_logs(logs / "car", SIMULATED_HOURS)
        rows.append((f"{SIMULATED_HOURS} simulated hours, {BY_TRIP}", *_race(logs, SIMULATED_RUNS, scratch)))
    print_table(header, rows)
    print(METHOD)


def _write(vehicle: Listed, folder: Path, form: str) -> int:
    """Gives the number of rows."""
    folder.mkdir(parents=True)
    table = pyarrow.parquet.read_table(vehicle.samples)
    if form == PARQUET:
        shutil.copy(vehicle.samples, folder)
    elif form == CSV:
        pyarrow.csv.write_csv(table, folder / "log.csv")
    else:
        # Some drives overlap in time, so their rows alternate.
        table = table.sort_by("drive")
        firsts = np.flatnonzero(np.diff(table["drive"].to_numpy(), prepend=-1)).tolist()
        for number, (first, stop) in enumerate(pairwise([*firsts, len(table)])):
            # A file that holds no trip would be an error to `import`.
            if np.count_nonzero(table["speed_kmh"][first:stop].to_numpy() > 0) >= LEAST_MOVING_ROWS:
                pyarrow.csv.write_csv(table[first:stop], folder / f"{number:05}.csv")
    return len(table)


def _race(logs: Path, runs: int, scratch: str) -> list[object]:
    times = [
        (
            *_timed(f"{SOFTPEDAL}-trainer", "import", logs, "--home", mkdtemp(dir=scratch)),
            *_timed(sys.executable, "-m", "benchmarks.plain_scoring", logs),
        )
        for _ in range(runs)
    ]
    medians = np.median(times, axis=0)
    return [runs, *(f"{median:.2f}" for median in medians), f"{medians[2] / medians[0]:.1f}"]


def _timed(*command: object) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    before = _cpu_of_children()
    return seconds(*command), _cpu_of_children() - before


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
