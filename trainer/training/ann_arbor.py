"""The Vehicle Energy Dataset's vehicles (Oh, LeBlanc and Peng 2020), for the factory models and the benchmarks."""

import csv
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from edge.core.readings import CHANNELS
from edge.logs.drives import drives_of
from edge.logs.log import Drive, Log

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
