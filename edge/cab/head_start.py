"""Starting the sensors first of all, so that the adapter is set up while NumPy and the models load."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from edge.cab.early_readings import EarlyReadings
from edge.cab.sensor_threads import SensorThreads
from edge.cab.settings_watch import SettingsWatch
from edge.core.settings import Flat
from edge.store.folder import sole_agent
from edge.store.last_car import last_protocol


class HeadStart(NamedTuple):
    sensors: SensorThreads
    settings: SettingsWatch
    readings: EarlyReadings


@contextmanager
def head_start(data: Path, settings_file: Path | None, options: Flat) -> Iterator[HeadStart]:
    """Claims the data folder too. `options` override all other settings."""
    with sole_agent(data), ExitStack() as stack:
        sensors = SensorThreads(last_protocol(data))
        stack.callback(sensors.stop)
        settings = SettingsWatch(data, settings_file, options, sensors, lambda: False, time.monotonic)
        readings = EarlyReadings(sensors)
        stack.callback(readings.stop)
        readings.start()
        yield HeadStart(sensors, settings, readings)
