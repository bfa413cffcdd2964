"""The adapter as a source of readings: connecting, polling, recovering and leaving a parked car alone."""

import logging
from collections import Counter
from collections.abc import Callable
from threading import Lock
from typing import Literal, Protocol

from edge.core.errors import SensorError
from edge.sensors import pids
from edge.sensors.ecu import CarFacts, Ecu, Link, list_supported
from edge.sensors.profile_reader import ProfileReader
from edge.sensors.wake import WakeSchedule
from edge.signals.cuts import PARKED_AFTER_S

log = logging.getLogger(__name__)

ObdStatus = Literal["connecting", "no adapter", "no car", "ok"]

SILENT_ROUNDS = 4
REOPEN_S = (0, 1, 2, 4, 5)
# The alternator, or a hybrid's converter, is at work: the car is on, whatever its bus says.
CHARGING_VOLTS = 13.3
CHARGING_DOUBT_S = 60
# More than a parked car draws from its drive battery.
DRIVING_AMPS = 5


class Adapter(Link, Protocol):
    repeats_lost: bool
    dialect: pids.Dialect

    def connect(self, protocol: str | None, maker_answers: Callable[[], bool]) -> str | None: ...
    def listen(self, protocol: str) -> list[int] | None: ...
    def volts(self) -> float | None: ...
    def leave_bus(self) -> None: ...
    def close(self) -> None: ...


def open_elm(port: str, baud: int | None) -> Adapter:
    # Importing python-obd takes half a second, so it happens on the sensor's thread.
    from edge.sensors.elm import Elm

    return Elm(port, baud)


def connect_car(
    adapter: Adapter, protocol: str | None, hangs: Counter[str] | None = None, profile: ProfileReader | None = None
) -> Ecu | None:
    # Starting over for one lost request would cost several seconds of the drive.
    adapter.repeats_lost = True
    try:
        found = adapter.connect(protocol, lambda: profile is not None and profile.probe(adapter.request_from))
        if found and ((lists := list_supported(adapter, adapter.dialect)).offered or profile):
            return Ecu(adapter, found, lists, Counter() if hangs is None else hangs, adapter.dialect, profile)
        return None
    finally:
        adapter.repeats_lost = False


class ObdSource:
    """Readings from the adapter. `poll` runs on its own thread; the tick calls `take`, which never waits."""

    def __init__(self, open_adapter: Callable[[], Adapter], clock: Callable[[], float]) -> None:
        self._open_adapter, self._clock = open_adapter, clock
        self.status: ObdStatus = "connecting"
        self.facts = CarFacts()
        self.protocol: str | None = None
        """The protocol that last worked, which saves a search."""
        self.moving: bool | None = None
        self.profile: ProfileReader | None = None
        self._adapter: Adapter | None = None
        self._ecu: Ecu | None = None
        self._wake = WakeSchedule()
        self._lock = Lock()
        self._latest: dict[str, tuple[float, float]] = {}
        self._failures = self._empty_rounds = self._probes = 0
        self._reopen_at = self._silent_since = self._active_at = clock()
        self._awake_but_parked = False
        self._hangs: Counter[str] = Counter()
        self._problem = ""

    def take(self) -> dict[str, float]:
        now = self._clock()
        with self._lock:
            values = {channel: value for channel, (value, expiry) in self._latest.items() if now <= expiry}
            # Each speed is handed out once. A repeat would look like a pause and then a lurch.
            self._latest.pop("obd_speed_kmh", None)
        return values

    def poll(self, hurried: bool = False) -> None:
        try:
            if self._adapter is None:
                if self._clock() < self._reopen_at:
                    return
                self._adapter = self._open_adapter()
                self._wake.restart(self._clock(), at_once=True)
            if self._ecu is None:
                self._wait_for_car(self._adapter)
            else:
                self._read(self._adapter, self._ecu, hurried)
        except SensorError as error:
            self.close()
            self._reopen_at = self._clock() + REOPEN_S[min(self._failures, len(REOPEN_S) - 1)]
            self._failures += 1
            self._report("no adapter", str(error))

    def close(self) -> None:
        adapter, self._adapter, self._ecu = self._adapter, None, None
        if adapter is not None:
            adapter.close()

    def _wait_for_car(self, adapter: Adapter) -> None:
        volts = adapter.volts()
        self._wake.note_volts(self._clock(), volts, parked=True)
        if self._wake.due(self._clock(), self.moving):
            # The unit may be in another car now, so the first try is also a search.
            ecu = connect_car(adapter, self.protocol, self._hangs, self.profile) if self.protocol else None
            if ecu is None and (self.protocol is None or self._probes == 0):
                ecu = connect_car(adapter, None, self._hangs, self.profile)
            self._probes += 1
            self._wake.tried(self._clock())
            if ecu and (not self._awake_but_parked or self.moving or any(map(_is_active, ecu.poll(hurried=True)))):
                self._ecu, self.facts, self.protocol = ecu, ecu.facts, ecu.facts.protocol
                self._empty_rounds = 0
                self._active_at, self._awake_but_parked = self._clock(), False
                self._report("ok", "connected to the car")
                return
            self._awake_but_parked = ecu is not None
            adapter.leave_bus()
        self._failures = 0
        self._report("no car", "the adapter works, and the car is off or does not answer")
        if not _is_charging(volts) or self._clock() - self._silent_since > CHARGING_DOUBT_S:
            self._publish({"ecu_silent": (1.0, self._clock() + 30)})

    def _read(self, adapter: Adapter, ecu: Ecu, hurried: bool) -> None:
        self._empty_rounds += 1
        for values in ecu.poll(hurried):
            now = self._clock()
            self._publish({channel: (value, now + pids.hold_s(channel)) for channel, value in values.items()})
            if values:
                self._empty_rounds = self._failures = 0
            if _is_active(values):
                self._active_at = now
        self.facts = ecu.facts
        now = self._clock()
        # Some ECUs answer for as long as they are asked, hours after the key is out.
        self._awake_but_parked = now - self._active_at > PARKED_AFTER_S and not _is_charging(adapter.volts())
        if self._empty_rounds >= SILENT_ROUNDS or self._awake_but_parked:
            adapter.leave_bus()
            self._ecu, self._silent_since, self._probes = None, now, 1
            self._wake.restart(now, at_once=False)
        elif int(now) % 30 == 0:
            self._wake.note_volts(now, adapter.volts(), parked=False)

    def _publish(self, values: dict[str, tuple[float, float]]) -> None:
        with self._lock:
            self._latest |= values

    def _report(self, status: ObdStatus, problem: str) -> None:
        self.status = status
        if status != "no car":
            self._publish({"ecu_silent": (0.0, -float("inf"))})
        if problem != self._problem:
            self._problem = problem
            log.info("OBD: %s.", problem)


def _is_active(values: dict[str, float]) -> bool:
    # An electric car may give neither rpm nor speed.
    return values.get("rpm", 0) > 0 or values.get("obd_speed_kmh", 0) > 0 or values.get("battery_a", 0) > DRIVING_AMPS


def _is_charging(volts: float | None) -> bool:
    # Lorries have two batteries in series.
    return volts is not None and (volts / 2 if volts > 18 else volts) >= CHARGING_VOLTS
