"""The Vehicle Energy Dataset's vehicles (Oh, LeBlanc and Peng 2020), for the factory models and the benchmarks."""

import csv
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow.parquet as pq

from edge.core.readings import CHANNELS, length
from edge.core.vehicle import Specs, Vehicle, resolve_vehicle
from edge.logs.drives import drives_of
from edge.logs.log import Drive, Log

FOLDER = "ann-arbor"
"""Beside the folder of the public drives."""
# Its columns have the names of plain CSV, in which these two stand for channels.
_CHANNEL_OF = {"speed_kmh": "obd_speed_kmh", "fuel_lph": "ecu_fuel_lph"} | {name: name for name in CHANNELS}


class Listed(NamedTuple):
    """A vehicle as the dataset describes it."""

    id: str
    powertrain: str
    displacement_l: float | None
    mass_kg: float | None
    """A weight class."""
    transmission: str
    samples: Path

    def as_stated(self) -> Vehicle:
        facts = {"powertrain": self.powertrain, "mass_kg": self.mass_kg, "displacement_l": self.displacement_l}
        return resolve_vehicle(msgspec.convert(facts, Specs))


def vehicles_in(folder: Path) -> list[Listed]:
    with (folder / "vehicles.csv").open(newline="", encoding="utf-8") as file:
        return [
            Listed(
                row["vehicle"],
                row["powertrain"],
                float(row["displacement_l"] or 0) or None,
                float(row["mass_kg"] or 0) or None,
                row["transmission"],
                folder / "vehicles" / f"{row['vehicle']}.parquet",
            )
            for row in csv.DictReader(file)
        ]


def read_vehicle(vehicle: Listed) -> list[Drive]:
    """Its trips in time order, repaired and cut as a log of them would be."""
    table = pq.read_table(vehicle.samples)
    times = table["time"].to_numpy().astype("datetime64[ms]").astype(float) / 1000
    channels = {
        _CHANNEL_OF[name]: table[name].to_numpy().astype(float) for name in table.column_names if name in _CHANNEL_OF
    }
    return drives_of([Log(times, channels)])


def spread_over_the_year(drives: list[Drive], hours: float) -> list[Drive]:
    """About this many hours of these trips, evenly chosen."""
    count = round(len(drives) * hours * 3600 / max(sum(length(drive.readings) for drive in drives), 1))
    return [drives[at] for at in np.linspace(0, len(drives) - 1, min(max(count, 1), len(drives))).astype(int)]
