"""`softpedal-trainer` on one vehicle with 100 hours of simulated driving"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import measured, print_table
from benchmarks.simulated import trip
from edge.simulator.car import CARS
from edge.simulator.sense import sense

HOURS, DISTINCT_DRIVES = 100, 40
START = 1_700_000_000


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
