"""`softpedal-trainer` on one vehicle with 100 hours of simulated driving"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from benchmarks.common import SOFTPEDAL, measured, print_table, seconds
from benchmarks.simulated import trip
from edge.simulator.car import CARS
from edge.simulator.sense import sense

HOURS, DISTINCT_DRIVES, RACES = 100, 40, 5
START = 1_700_000_000
PLAIN = f"""\
Each is the median of {RACES} runs, taken in turn, with start-up. The plain way is pandas' rolling windows and
scikit-learn's isolation forest, at their defaults. It repairs and stores nothing, and works out no gear, slope
or fuel. It uses one core, and `import` uses both.\
"""


def run(drives: Path) -> None:
    with TemporaryDirectory() as scratch:
        logs, home = Path(scratch, "logs"), Path(scratch, "home")
        write_logs(logs)
        commands = {
            "import": ("import", logs, "--vehicle", "car"),
            "trips": ("trips", "--json"),
            "import again": ("import", logs, "--vehicle", "car"),
            "train": ("train",),
            "train with nothing new": ("train",),
            "train --study": ("train", "--study"),
            "status": ("status",),
        }
        rows = [(name, *measured(*arguments, "--home", home)) for name, arguments in commands.items()]
        print_table(("Command", "Seconds", "Peak MB"), rows)
        races = [(f"{HOURS} hours", *_race(logs, scratch))]
        for hours in (HOURS // 10, HOURS * 10):
            write_logs(more := Path(scratch, str(hours)), hours, "diesel", first_seed=900)
            races.append((f"{hours:,} hours of a diesel", *_race(more, scratch)))
        print_table(("Importing, deriving and scoring, seconds", "`import`", "The plain way", "Times as fast"), races)
        print(PLAIN)


def _race(logs: Path, scratch: str) -> tuple[str, str, str]:
    runs = [
        (
            seconds(f"{SOFTPEDAL}-trainer", "import", logs, "--vehicle", "car", "--home", mkdtemp(dir=scratch)),
            seconds(sys.executable, "-m", "benchmarks.plain_scoring", logs),
        )
        for _ in range(RACES)
    ]
    ours, plain = np.median(runs, axis=0)
    return f"{ours:.1f}", f"{plain:.1f}", f"{plain / ours:.1f}"


def write_logs(folder: Path, hours: float = HOURS, car: str = "petrol", first_seed: int = 0) -> None:
    folder.mkdir()
    truths = [trip(CARS[car], first_seed + seed)[0] for seed in range(DISTINCT_DRIVES)]
    number = written_s = 0
    while written_s < hours * 3600:
        readings = sense(truths[number % DISTINCT_DRIVES], CARS[car], seed=first_seed + number)
        columns = {name: values for name, values in readings.items() if not np.isnan(values).all()}
        times = START + number * 20_000 + np.arange(len(readings["rpm"]))
        table = np.column_stack((times, *columns.values()))
        np.savetxt(folder / f"{number}.csv", table, "%.10g", ",", header=",".join(["time", *columns]), comments="")
        number, written_s = number + 1, written_s + len(times)
