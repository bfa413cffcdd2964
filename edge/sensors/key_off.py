"""Telling a car that is switched off, and still answers, from one that waits at a light with its engine stopped."""

from collections.abc import Callable, Mapping

from edge.core.parking import PARKED_AFTER_S
from edge.sensors.wake import ASK_S, CHARGING_VOLTS

RUN_TIME_PID = 0x1F
LOOK_EVERY_S = 4
# With no engine the converter runs whenever the car is on, though it may only just hold the battery up.
CONVERTER_VOLTS = 12.9
# Of the drive battery: more than a parked car draws, and more than the sensor's offset.
DRIVING_AMPS, READY_AMPS = 5, 1
# A battery charger looks like a car that is ready, so a standstill is believed only for this long.
MAX_WAIT_S = 1800


def is_active(values: Mapping[str, float]) -> bool:
    """Whether the car is being driven or its engine runs. An electric car may give neither rpm nor speed."""
    return values.get("rpm", 0) > 0 or values.get("obd_speed_kmh", 0) > 0 or values.get("battery_a", 0) > DRIVING_AMPS


class KeyWatch:
    def __init__(self, now: float) -> None:
        self.on_at = now
        """When the car last showed that it is switched on."""
        self.counts_at_rest = False
        """Whether its run time has been seen to count with the engine stopped. Then it stops only at key-off."""
        self._active_at = self._looked_at = now
        self._has_engine = False
        self._run_s: int | None = None
        self._amps = 0.0

    def restart(self, now: float) -> None:
        self.on_at = self._active_at = now
        self._run_s, self._amps = None, 0.0

    def note_readings(self, now: float, values: Mapping[str, float], moving: bool) -> None:
        self._has_engine = self._has_engine or values.get("rpm", 0) > 0
        if moving or is_active(values):
            self.restart(now)
        self._amps = values.get("battery_a", self._amps)

    def wants_look(self, now: float) -> bool:
        """Whether the car has stood still, engine stopped, for long enough to ask for its voltage and run time."""
        return now - max(self._active_at, self._looked_at) >= LOOK_EVERY_S

    def look(self, now: float, volts: float | None, run_s: int | None) -> None:
        counts = run_s is not None and self._run_s is not None and run_s > self._run_s
        self._looked_at, self._run_s = now, run_s
        self.counts_at_rest = self.counts_at_rest or counts
        if self.counts_at_rest and run_s is not None:
            is_on = counts
        else:
            charging = volts is not None and volts >= (CHARGING_VOLTS if self._has_engine else CONVERTER_VOLTS)
            on_the_mains = self._amps < -READY_AMPS
            is_on = (charging or self._amps > READY_AMPS) and not on_the_mains
        if is_on and now - self._active_at < MAX_WAIT_S:
            self.on_at = now

    def may_leave(self, now: float, would_wake: Callable[[], bool]) -> bool:
        """Whether to stop asking. If the car may only be waiting, that needs a sign which would show it drive on."""
        quiet_s = now - self.on_at
        return quiet_s >= ASK_S and (self.counts_at_rest or quiet_s >= PARKED_AFTER_S or would_wake())
