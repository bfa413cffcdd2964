"""The adapter and the receiver, each polled on its thread, and started again when its settings change."""

import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

from edge.core.errors import ConfigError, SensorError
from edge.core.settings import BLUETOOTH_PORT, SensorSettings, sensor_address
from edge.sensors.gps import GpsSource, parse_address
from edge.sensors.obd import Adapter, ObdSource, open_elm
from edge.sensors.profile import load_profile
from edge.sensors.profile_reader import ProfileReader
from edge.sensors.worker import start_polling

log = logging.getLogger(__name__)

# Time enough for a CAN round, or for speed and rpm on K-line, before the tick takes them.
OBD_LEAD_S = 0.55
GPS_LEAD_S = 0.05
# The longest that a poll takes is a search for the car's protocol.
CLOSING_S = 60
BOUND_ADDRESS = Path("/sys/class/tty/rfcomm0/address")


class SensorThreads:
    def __init__(self, protocol: str | None) -> None:
        """`protocol` is the one that the car last spoke."""
        self.obd: ObdSource | None = None
        self.gps: GpsSource | None = None
        self._protocol = protocol
        self._running: dict[str, tuple[Thread, Event]] = {}

    def answers(self, sensor: str) -> bool | None:
        """None while it is off, or has yet to fail or answer. A parked car or a covered sky is not its fault."""
        source = self.obd if sensor == "obd" else self.gps
        if source is None or source.status == "connecting":
            return None
        return source.status not in ("no adapter", "no gpsd")

    def start(self, sensor: str, settings: SensorSettings, on_trial: bool) -> None:
        """Waits until the sensor's earlier thread has let go of its port."""
        if earlier := self._running.pop(sensor, None):
            earlier[1].set()
            earlier[0].join(CLOSING_S)
        stop = Event()
        if sensor == "obd":
            self.obd = self._adapter(settings, on_trial)
            thread = start_polling(self.obd, 1.0, OBD_LEAD_S, stop) if self.obd else None
        else:
            address = sensor_address(settings.gps)
            self.gps = GpsSource(parse_address(address), time.monotonic) if address else None
            thread = start_polling(self.gps, self.gps.period_s, GPS_LEAD_S, stop) if self.gps else None
        if thread:
            self._running[sensor] = thread, stop

    def stop(self) -> None:
        for _, stop in list(self._running.values()):
            stop.set()

    def _adapter(self, settings: SensorSettings, on_trial: bool) -> ObdSource | None:
        if (port := sensor_address(settings.obd)) is None:
            return None
        self._protocol = (self.obd and self.obd.protocol) or self._protocol
        obd = ObdSource(partial(_open, port, settings, on_trial), time.monotonic)
        obd.protocol, obd.schedule.asks_when_parked = self._protocol, settings.ask_when_parked
        try:
            if profile := sensor_address(settings.profile):
                obd.profile = ProfileReader(load_profile(Path(profile), settings.profile_year))
        except ConfigError as error:
            log.warning("The maker's profile is not used. %s", error)
        return obd


def _open(port: str, settings: SensorSettings, on_trial: bool) -> Adapter:
    if on_trial and port == BLUETOOTH_PORT and settings.bluetooth:
        # Until the Bluetooth service has bound the port anew, the old adapter would answer for the new one.
        with suppress(OSError):
            if BOUND_ADDRESS.read_text().strip().upper() != settings.bluetooth.upper().replace("-", ":"):
                raise SensorError(f"{port} is not bound to {settings.bluetooth} yet.")
    return open_elm(port, settings.baud, settings.bluetooth)
