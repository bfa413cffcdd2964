"""`softpedal-trainer` on one vehicle with 100 hours of simulated driving"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import measured, print_table
from benchmarks.simulated import trip
from edge.simulator.car import CARS
from edge.simulator.sense import sense

HOURS, DISTINCT_DRIVES = 100, 40
START = 1_700_000_000
PLAIN = """\
That is pandas' rolling windows and scikit-learn's isolation forest. It repairs and stores nothing, and works out no
gear, slope or fuel.\
"""


def run(drives: Path) -> None:
    with TemporaryDirectory() as scratch:
        logs, home = Path(scratch, "logs"), Path(scratch, "home")
        write_logs(logs)
        commands = {
            "import": ("import", logs, "--vehicle", "car"),
            "trips, which derives and scores them": ("trips", "--json"),
            "import again": ("import", logs, "--vehicle", "car"),
            "train": ("train",),
            "train with nothing new": ("train",),
            "train --study": ("train", "--study"),
            "status": ("status",),
        }
        rows = [(name, *measured(*arguments, "--home", home)) for name, arguments in commands.items()]
        print_table(("Command", "Seconds", "Peak MB"), rows)
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "benchmarks.plain_scoring", logs], check=True, capture_output=True)
        plain, ours = time.perf_counter() - began, float(rows[0][1]) + float(rows[1][1])
        print(f"Importing and scoring take {ours:.1f} s, and the plain way {plain:.1f} s on the same files.\n{PLAIN}")


def write_logs(folder: Path) -> None:
    folder.mkdir()
    truths = [trip(CARS["petrol"], seed)[0] for seed in range(DISTINCT_DRIVES)]
    number = seconds = 0
    while seconds < HOURS * 3600:
        readings = sense(truths[number % DISTINCT_DRIVES], CARS["petrol"], seed=number)
        columns = {name: values for name, values in readings.items() if not np.isnan(values).all()}
        times = START + number * 20_000 + np.arange(len(readings["rpm"]))
        table = np.column_stack((times, *columns.values()))
        np.savetxt(folder / f"{number}.csv", table, "%.10g", ",", header=",".join(["time", *columns]), comments="")
        number, seconds = number + 1, seconds + len(times)
