import csv
import io
import json
import time
from datetime import UTC, datetime
from functools import cache

import numpy as np
from click.testing import CliRunner

from edge.commands.main import main
from edge.core.readings import believable, length, take
from edge.core.vehicle import Vehicle
from edge.simulator.car import CARS
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.route import make_route
from edge.simulator.sense import sense
from edge.trips import pipeline

START = int(datetime(2024, 10, 28, 12, 57, 30, tzinfo=UTC).timestamp())
MIXED = (("urban", 2), ("rural", 3), ("motorway", 3), ("urban", 1))
PLAIN = (
    "obd_speed_kmh",
    "gps_speed_kmh",
    "rpm",
    "load_pct",
    "maf_gs",
    "map_kpa",
    "throttle_pct",
    "lat",
    "lon",
    "alt_m",
)


@cache
def simulated(car="petrol", aggression=0.4, seed=1, fuel_signal="maf", parts=MIXED):
    """The truth and the readings. They are shared, so copy before changing them."""
    truth = drive(CARS[car], tempered(aggression), make_route(list(parts), seed))
    return truth, sense(truth, CARS[car], seed, fuel_signal)


def readings(count=None, **channels):
    count = count or max(np.size(values) for values in channels.values())
    return believable({name: np.array(values, dtype=float) for name, values in channels.items()}, count)


def without(source, *names):
    return {name: column * np.nan if name in names else column.copy() for name, column in source.items()}


def derived(source, models, **vehicle):
    return pipeline.whole_trip(source, pipeline.Setup(Vehicle(**vehicle)), models)


def second_by_second(step, state, source):
    """What `step(state, second)` gives for each second as scalars, which it must keep to scalars."""
    seconds = []
    for row in range(length(source)):
        state, values = step(state, take(source, row))
        assert {type(value) for value in values.values()} == {np.float64}
        seconds.append(values)
    return {name: np.array([second[name] for second in seconds]) for name in seconds[0]}


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def write_plain(path, source, start=START, names=(*PLAIN, "heading_deg")):
    rows = zip(*(source[name].tolist() for name in names), strict=True)
    lines = [",".join([iso(start + n), *("" if v != v else str(v) for v in row)]) for n, row in enumerate(rows)]
    path.write_text("\n".join([",".join(["time", *names]), *lines]) + "\n")
    return path


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


class FakeClock:
    boot = "boot-1"

    def __init__(self, now=1000.0, wall_offset=START - 1000.0):
        self.now, self.wall_offset = now, wall_offset

    def monotonic(self):
        return self.now

    __call__ = monotonic

    def wall(self):
        return self.now + self.wall_offset


class Cli:
    def __init__(self, command=main):
        self.command = command

    def __call__(self, *arguments, code=0):
        result = CliRunner().invoke(self.command, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def trips(self, *arguments):
        return json.loads(self("trips", "--json", *arguments).stdout)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)
