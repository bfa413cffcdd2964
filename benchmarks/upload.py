"""Uploads: their size, and a depot's worth at once"""

import gzip
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from benchmarks.common import SOFTPEDAL, print_table
from benchmarks.simulated import trip
from edge.core.measures import iso_time
from edge.core.readings import Columns, join, length, take
from edge.core.trip import Setup, Trip
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import Health, Hello, decode, encode
from edge.protocol.packing import Upload, pack, unpack
from edge.simulator.car import CARS
from edge.sync.link import reach
from trainer.archive.catalogue import Catalogue
from trainer.hub.enrolment import enrol_unit
from trainer.training.public_drives import files_by_car, read_car

UNITS, TRIPS_A_DAY, START = 200, 8, 1_730_000_000
METHOD = """\
The CSV has a time and each channel that the trip has, at the stored decimals, under `gzip -9`. Uploads hold all
positions here, and each is checked to unpack to the same readings. Logs that were interpolated to one row a second
have more digits than an adapter gives.
"""


def hour(seed: int) -> Columns:
    return take(join([trip(CARS["petrol"], seed + part)[1] for part in range(6)]), slice(3600))


def through_an_adapter(readings: Columns) -> Columns:
    """In the steps of each PID's bytes."""
    steps = {"load_pct": 100 / 255, "throttle_pct": 100 / 255, "pedal_pct": 100 / 255, "rpm": 0.25}
    return readings | {name: np.round(np.rint(readings[name] / step) * step, 2) for name, step in steps.items()}


def sizes(readings: Columns) -> tuple[int, int]:
    columns = {name: values.tolist() for name, values in readings.items() if not np.isnan(values).all()}
    rows = (
        [iso_time(START + second), *("" if value != value else f"{value:.10g}" for value in row)]
        for second, row in enumerate(zip(*columns.values(), strict=True))
    )
    text = "\n".join(map(",".join, [["time", *columns], *rows]))
    packed = pack(Trip("0" * 12, "live", "", Setup(), START), readings)
    np.testing.assert_equal(unpack(packed)[1], readings)
    return len(packed), len(gzip.compress(text.encode(), 9))


def rush(home: Path) -> tuple[float, int]:
    """Each unit is a thread with its own credential and connection. Packing is its Pi's work, and is done first."""
    hours = [
        decode(pack(Trip("0" * 12, "live", "", Setup(), clock="gps"), hour(10 * n)), Upload) for n in range(TRIPS_A_DAY)
    ]
    command = [
        f"{SOFTPEDAL}-trainer",
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        "0",
        "--console-port",
        "0",
        "--home",
        home,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[-1]
        with Catalogue(home) as catalogue, catalogue.transaction():
            files = [enrol_unit(catalogue, f"van {number}", [url], {}) for number in range(UNITS)]

        def come_home(number: int) -> None:
            day = [
                msgspec.structs.replace(one, id=f"{number:06x}{n:06x}", start=START + 4000 * n)
                for n, one in enumerate(hours)
            ]
            link, hello = (
                reach(msgspec.json.decode(files[number], type=Enrolment), home / "no unit"),
                Hello(Health(), [one.id for one in day]),
            )
            answer = link.greet(hello)
            for one in day:
                link.upload(encode(one), answer)
            assert len(link.greet(hello).safe) == TRIPS_A_DAY

        began = time.perf_counter()
        try:
            with ThreadPoolExecutor(UNITS) as threads:
                list(threads.map(come_home, range(UNITS)))
        finally:
            server.terminate()
        seconds = time.perf_counter() - began
    status = subprocess.run(
        [f"{SOFTPEDAL}-trainer", "status", "--json", "--home", home], capture_output=True, check=True
    )
    return seconds, sum(vehicle["trips"] for vehicle in json.loads(status.stdout)["vehicles"])


def run(drives: Path) -> None:
    cars = files_by_car(drives)
    sources = {"Bench car, every channel (simulated)": [through_an_adapter(hour(0))]}
    for car in ("leon", "omaha", "nmea-mountains", "astra", "carscanner-v40-diesel"):
        sources[car] = [drive.readings for _, drive in read_car(car, cars[car]) if length(drive.readings) > 600]
    rows = []
    for name, trips in sources.items():
        ours, theirs = np.sum([sizes(readings) for readings in trips], axis=0) / sum(map(length, trips)) * 3.6
        rows.append((name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"))
    print_table(["kB an hour", "Upload", "Gzipped CSV", "Ratio"], rows)
    print(METHOD)
    with TemporaryDirectory() as home:
        seconds, stored = rush(Path(home))
    print(f"{UNITS} simulated units, with {TRIPS_A_DAY} hours each, at once: {stored:,} trips in {seconds:.0f} s.")
