"""Timing trainers on the Ann Arbor vehicles: this one, and the first release."""

import csv
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

from benchmarks.common import SOFTPEDAL
from trainer.training.ann_arbor import FOLDER, Listed, vehicles_in

ROOT = Path(__file__).resolve().parents[1]
FIRST_RELEASE = "12e4f9e"
SAMPLE_EVERY_S = 1.0


class Cost(NamedTuple):
    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_mb: float = 0.0
    """Of a command with its workers, counting the pages that they share once."""

    def then(self, other: "Cost") -> "Cost":
        return Cost(self.wall_s + other.wall_s, self.cpu_s + other.cpu_s, max(self.peak_mb, other.peak_mb))


class Trainer:
    """One home. With an `environment`, the trainer that is installed there works on it."""

    def __init__(self, home: Path, environment: Path | None = None) -> None:
        self.home, self.output = home, ""
        self._program = environment / "bin/softpedal-trainer" if environment else f"{SOFTPEDAL}-trainer"
        self._variables = {k: v for k, v in os.environ.items() if not environment or k != "PYTHONPATH"}

    def __call__(self, *arguments: object) -> Cost:
        command = list(map(str, (self._program, *arguments, "--home", self.home)))
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            began, before, peak = time.perf_counter(), os.times(), 0
            process = psutil.Popen(command, stdout=output, stderr=errors, env=self._variables)
            while True:
                with suppress(psutil.TimeoutExpired):
                    code = process.wait(SAMPLE_EVERY_S)
                    break
                with suppress(psutil.Error):
                    peak = max(peak, sum(one.memory_full_info().pss for one in (process, *process.children(True))))
            wall_s, after = time.perf_counter() - began, os.times()
            output.seek(0), errors.seek(0)
            if code:
                raise RuntimeError(errors.read())
            self.output = output.read()
        cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
        return Cost(wall_s, cpu_s, peak / 1e6)

    def list_vehicles(self, fleet: list[Listed]) -> Cost:
        """Gives it their mass and displacement, and nothing else."""
        with (listing := self.home.with_suffix(".csv")).open("w", newline="") as file:
            rows = [(vehicle.id, vehicle.mass_kg, vehicle.displacement_l) for vehicle in fleet]
            csv.writer(file).writerows([("vehicle", "mass_kg", "displacement_l"), *rows])
        return self("fleet", "import", "--vehicles", listing)


def chosen_vehicles(drives: Path) -> list[Listed]:
    """All, or every Nth where SOFTPEDAL_EVERY is N."""
    return vehicles_in(drives.parent / FOLDER)[:: int(os.environ.get("SOFTPEDAL_EVERY", 1))]


def first_release(scratch: Path) -> Path:
    """An environment with it: the folder that SOFTPEDAL_RELEASED names, or one installed from git."""
    if named := os.environ.get("SOFTPEDAL_RELEASED"):
        return Path(named)
    source, environment = scratch / "released-source", scratch / "released-environment"
    pip = environment / "bin/python", "-I", "-m", "pip", "install", "-q"
    for command in (
        ("git", "clone", "-q", "--no-checkout", ROOT, source),
        ("git", "-C", source, "checkout", "-q", FIRST_RELEASE),
        (sys.executable, "-m", "venv", environment),
        (*pip, "-c", source / "constraints.txt", f"{source}[trainer]"),
    ):
        subprocess.run(list(map(str, command)), check=True)
    return environment
