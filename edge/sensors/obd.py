"""The adapter as a source of readings: connecting, polling, recovering and leaving a parked car alone."""

import logging
from collections import Counter
from collections.abc import Callable
from math import inf
from threading import Lock
from typing import Literal, Protocol

from edge.core.errors import NoReplyError, SensorError
from edge.core.parking import PARKED_AFTER_S, STOPPING_KMH
from edge.core.settings import BLUETOOTH_PORT
from edge.sensors import frames, pids
from edge.sensors.ecu import MAX_HANGS, CarFacts, Ecu, Link, list_supported
from edge.sensors.key_off import RUN_TIME_PID, KeyWatch, is_active
from edge.sensors.profile_reader import ProfileReader
from edge.sensors.wake import ASK_S, CHARGING_VOLTS, Findings, TrafficSign, VoltageSign, WakeSchedule

log = logging.getLogger(__name__)

ObdStatus = Literal["connecting", "no adapter", "no car", "ok"]

NO_CAR = "the adapter works, and the car is off or does not answer"
SILENT_ROUNDS = 4
REOPEN_S = (0, 1, 2, 4, 5)
# At a boot the port may come after the agent, so for this long it is tried at every poll.
PORT_COMING_S = 30
# For this long after the car fell silent, a charging voltage means that its bus is at fault, and the trip goes on.
CHARGING_DOUBT_S = 60
LISTEN_EVERY_S, VOLTS_EVERY_S = 2, 10


class Adapter(Link, Protocol):
    repeats_lost: bool
    heard_reply: bool
    dialect: pids.Dialect

    def connect(self, protocol: str | None, maker_answers: Callable[[], bool]) -> str | None: ...
    def listen(self, protocol: str) -> list[int] | None: ...
    def volts(self) -> float | None: ...
    def leave_bus(self) -> None: ...
    def close(self) -> None: ...


def open_elm(port: str, baud: int | None, bluetooth: str | None = None) -> Adapter:
    """Opens the adapter. If the one at the `bluetooth` address has only BLE, that stands in for the Bluetooth port."""
    if bluetooth and port == BLUETOOTH_PORT:
        from edge.sensors.protocol_ble import is_ble_only

        port = f"ble://{bluetooth}" if is_ble_only(bluetooth) else port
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


def battery_volts(adapter: Adapter) -> float | None:
    return _of_one_battery(adapter.volts())


def _of_one_battery(volts: float | None) -> float | None:
    """The voltage of one 12 V battery. Lorries have two in series."""
    return volts / 2 if volts is not None and volts > 18 else volts


def is_charging(volts: float | None) -> bool:
    return volts is not None and volts >= CHARGING_VOLTS


def overhear(adapter: Adapter, protocol: str | None) -> list[int]:
    """The ids of the frames on the bus, listening in the car's protocol or else in each that CAN has."""
    return [can_id for one in ([protocol] if protocol else frames.KBITS) for can_id in adapter.listen(one) or ()]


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
        self.schedule = WakeSchedule()
        self._voltage, self._traffic, self._key = VoltageSign(), TrafficSign(), KeyWatch(clock())
        self._lock = Lock()
        self._latest: dict[str, tuple[float, float]] = {}
        self._failures = self._empty_rounds = self._tries = 0
        self._reopen_at = self._silent_since = clock()
        self._port_due_by = clock() + PORT_COMING_S
        self._listened_at = self._volts_at = self._may_be_waiting_until = -inf
        self._kmh = 0.0
        self._may_be_another_car = self._powered_up = True
        self._has_had_fix = self._j1939 = self._seems_on = False
        self._hangs: Counter[str] = Counter()
        self._problem = ""

    @property
    def watchful(self) -> bool:
        """Whether it waits for a start. The starter's dip in the voltage is over within a second."""
        return self.status == "no car"

    @property
    def findings(self) -> Findings:
        signs = (self._has_had_fix, self._voltage.works, self._voltage.shows_charging, self._traffic.works)
        # A car that has answered before is merely off, though it may be on a charger or a ferry.
        never_answered = self.facts.protocol is None
        return Findings(self._j1939, self._seems_on and never_answered, any(signs) or self.schedule.asks_when_parked)

    def take(self) -> dict[str, float]:
        now = self._clock()
        with self._lock:
            values = {channel: value for channel, (value, expiry) in self._latest.items() if now <= expiry}
            # Each speed is handed out once. A repeat would look like a pause and then a lurch.
            self._latest.pop("obd_speed_kmh", None)
        return values

    def poll(self, hurried: bool = False) -> None:
        self._has_had_fix = self._has_had_fix or self.moving is not None
        try:
            if self._adapter is None:
                if self._port_due_by <= self._clock() < self._reopen_at:
                    return
                self._adapter, self._port_due_by = self._open_adapter(), -inf
                self._after_opening(self._adapter)
            if self._ecu is None:
                self._wait_for_car(self._adapter)
            else:
                self._read(self._adapter, self._ecu, hurried)
        except SensorError as error:
            # One lost command is no sign of a start, as a restart is. An adapter that stays away may have been moved.
            parked = self.status == "no car" and not self.schedule.is_asking(self._clock())
            self._powered_up = not (parked and isinstance(error, NoReplyError))
            self._may_be_another_car = self._may_be_another_car or self._failures > 1
            self.close()
            self._reopen_at = self._clock() + REOPEN_S[min(self._failures, len(REOPEN_S) - 1)]
            self._failures += 1
            self._report("no adapter", str(error))

    def close(self) -> None:
        adapter, self._adapter, self._ecu = self._adapter, None, None
        if adapter is not None:
            adapter.close()

    def _after_opening(self, adapter: Adapter) -> None:
        if self._powered_up:
            # With nothing to show the engine's start, the driver gets some minutes between key and starter.
            blind = self.facts.protocol is None and self.moving is None and adapter.volts() is None
            self.schedule.ask_until(self._clock() + (PARKED_AFTER_S if blind else ASK_S))
            self._tries = 0

    def _wait_for_car(self, adapter: Adapter) -> None:
        volts = battery_volts(adapter)
        now, moving = self._clock(), bool(self.moving) and not self._j1939
        if self._voltage.shows_start(now, volts, self.schedule.is_asking(now)):
            self.schedule.ask_until(now + ASK_S)
        # Nobody parks at speed, and a car that runs as the unit starts has not been parked either.
        not_parked = self._kmh >= STOPPING_KMH or (self._may_be_another_car and not self._j1939)
        if not_parked and is_charging(volts) and now - self._silent_since < PARKED_AFTER_S:
            self.schedule.prolong(now + 1)
        # Listening would delay a try that is due anyway, but once is needed to learn whether it is of use.
        if (self._listened_at == -inf or not self.schedule.due(now, moving)) and self._hears_start(adapter):
            self.schedule.note_traffic(self._clock())
        if self.schedule.due(self._clock(), moving) and self._connect(adapter):
            return
        now, self._failures = self._clock(), 0
        self._seems_on = is_charging(volts) or bool(self.moving) or adapter.heard_reply
        self._report("no car", NO_CAR)
        bus_fault = is_charging(volts) and now - self._silent_since <= CHARGING_DOUBT_S
        if not bus_fault and now > self._may_be_waiting_until:
            self._publish({"ecu_silent": (1.0, now + 30)})

    def _hears_start(self, adapter: Adapter) -> bool:
        if self._clock() - self._listened_at < LISTEN_EVERY_S or self._hangs["listen"] >= MAX_HANGS:
            return False
        self._listened_at = self._clock()
        try:
            ids = overhear(adapter, None if self._may_be_another_car and self._seems_on else self.protocol)
        except SensorError:
            self._hangs["listen"] += 1
            raise
        self._hangs["listen"] = 0
        self._j1939 = self._j1939 or frames.is_j1939(ids)
        return self._traffic.shows_start(ids)

    def _connect(self, adapter: Adapter) -> bool:
        self._tries += 1
        had_sign = self.moving or self.schedule.is_asking(self._clock())
        ecu = connect_car(adapter, self.protocol, self._hangs, self.profile) if self.protocol else None
        # A search takes many seconds, so the protocol that last worked gets two tries before each.
        doubts_protocol = (self._may_be_another_car or self.moving) and self._tries % 2 == 0
        if ecu is None and (self.protocol is None or doubts_protocol):
            ecu = connect_car(adapter, None, self._hangs, self.profile)
        self.schedule.tried(self._clock())
        if ecu is None or not (had_sign or any(map(is_active, ecu.poll(hurried=True)))):
            adapter.leave_bus()
            return False
        self._ecu, self.facts, self.protocol = ecu, ecu.facts, ecu.facts.protocol
        self._empty_rounds = self._tries = 0
        self._may_be_another_car = self._j1939 = False
        self._key.restart(self._clock())
        self._traffic.forget_recent()
        self._report("ok", "connected to the car")
        return True

    def _read(self, adapter: Adapter, ecu: Ecu, hurried: bool) -> None:
        # The look takes the place of the second request, to stay within two a second.
        looks = self._empty_rounds == 0 and self._key.wants_look(self._clock())
        self._empty_rounds += 1
        for values in ecu.poll(hurried or (looks and RUN_TIME_PID in ecu.offered)):
            now = self._clock()
            self._publish({channel: (value, now + pids.hold_s(channel)) for channel, value in values.items()})
            if values:
                self._empty_rounds = self._failures = 0
                self._kmh = values.get("obd_speed_kmh", self._kmh)
                self._key.note_readings(now, values, bool(self.moving))
                if is_active(values):
                    self._voltage.note_driving()
        self.facts = ecu.facts
        now = self._clock()
        if looks or now - self._volts_at >= VOLTS_EVERY_S:
            if (supply := adapter.volts()) is not None:
                self._publish({"supply_v": (supply, now + pids.hold_s("supply_v"))})
            volts, self._volts_at = _of_one_battery(supply), now
            self._voltage.note(now, volts)
            if looks:
                self._key.look(now, volts, _run_time_s(adapter) if RUN_TIME_PID in ecu.offered else None)
        if self._empty_rounds >= SILENT_ROUNDS:
            last_on = self._key.on_at if now - self._key.on_at <= ASK_S else now - SILENT_ROUNDS
            self._leave(adapter, ask_until=last_on + ASK_S)
        # Some ECUs answer for as long as they are asked, hours after the key is out.
        elif self._key.may_leave(now, would_wake=lambda: self._would_wake(adapter, may_listen=looks)):
            # A car that may only be waiting at a light keeps its trip open.
            waiting_until = -inf if self._key.counts_at_rest else self._key.on_at + PARKED_AFTER_S
            self._leave(adapter, ask_until=-inf, may_be_waiting_until=waiting_until)

    def _would_wake(self, adapter: Adapter, may_listen: bool) -> bool:
        """Whether a sign would show the car drive on. Traffic does so only on a bus that has fallen silent."""
        if self.moving is not None or self._voltage.works:
            return True
        if not (may_listen and self._traffic.works):
            return False
        ids = overhear(adapter, self.protocol)
        self._traffic.shows_start(ids)
        return not ids

    def _leave(self, adapter: Adapter, ask_until: float, may_be_waiting_until: float = -inf) -> None:
        now = self._clock()
        self._ecu, self._may_be_waiting_until = None, may_be_waiting_until
        self._silent_since = now if self._empty_rounds >= SILENT_ROUNDS else -inf
        self.schedule.ask_until(max(ask_until, now - 1))
        self.schedule.tried(now)
        self._voltage.forget_recent()
        self._report("no car", NO_CAR)
        adapter.leave_bus()

    def _publish(self, values: dict[str, tuple[float, float]]) -> None:
        with self._lock:
            self._latest |= values

    def _report(self, status: ObdStatus, problem: str) -> None:
        self.status = status
        if status != "no car":
            self._publish({"ecu_silent": (0.0, -inf)})
        if problem != self._problem:
            self._problem = problem
            log.info("OBD: %s.", problem)


def _run_time_s(adapter: Adapter) -> int | None:
    dialect = adapter.dialect
    head = bytes([dialect.service + 0x40, *dialect.pid_prefix, RUN_TIME_PID])
    answers = adapter.request(dialect.request([RUN_TIME_PID]))
    return next((int.from_bytes(answer[-2:]) for answer in answers if answer[:-2] == head), None)
