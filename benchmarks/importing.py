"""`import` against the plain pandas way, on real vehicles"""

import resource
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pyarrow.csv
import pyarrow.parquet

from benchmarks.common import SOFTPEDAL, print_table, seconds
from benchmarks.training import write_logs
from edge.core.measures import counted
from trainer.training.ann_arbor import Listed, vehicles_in

# The number of vehicles, the format, and the runs of each side.
INPUTS = ((1, "CSV", 5), (1, "Parquet", 5), (10, "CSV", 3), (10, "Parquet", 3), (100, "Parquet", 1))
SIMULATED_HOURS, SIMULATED_RUNS = 100, 3
METHOD = """\
Each vehicle's year is one file in its own folder. The vehicles are spread evenly over the Ann Arbor fleet by size, so
one alone is its median. Times are the median of the runs, taken in turn, with start-up and into a new home. The plain
way thins the rows to one a second, and uses pandas' rolling windows and scikit-learn's isolation forest at their
defaults. It repairs and stores nothing, and works out no gear, slope or fuel. It uses one core, and `import` both.\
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
            rows.append((f"{counted(count, 'vehicle')}, {size:,} rows of {form}", *_race(logs, runs, scratch)))
        (logs := Path(scratch, "simulated")).mkdir()
        write_logs(logs / "car", SIMULATED_HOURS)
        rows.append((f"{SIMULATED_HOURS} simulated hours, a CSV file a trip", *_race(logs, SIMULATED_RUNS, scratch)))
    print_table(header, rows)
    print(METHOD)


def _write(vehicle: Listed, folder: Path, form: str) -> int:
    """Gives the number of rows."""
    folder.mkdir(parents=True)
    if form == "CSV":
        pyarrow.csv.write_csv(pyarrow.parquet.read_table(vehicle.samples), folder / "log.csv")
    else:
        shutil.copy(vehicle.samples, folder)
    return int(pyarrow.parquet.read_metadata(vehicle.samples).num_rows)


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
