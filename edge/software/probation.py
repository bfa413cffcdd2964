"""Judging a new version by what is seen of it. It counts boots and running time, and does no I/O."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

# The words of the agent's pulse. The first five are parts that work, and the last two tell what the vehicle does.
ADAPTER, ECU, GPSD, GPS, STORAGE, TRIP, MOVING = "adapter", "ecu", "gpsd", "gps", "storage", "trip", "moving"
TRAINER = "trainer"
_WORDS = {
    STORAGE: "save trips",
    ADAPTER: "reach the adapter",
    ECU: "read the car",
    GPSD: "reach gpsd",
    GPS: "read GPS",
    TRAINER: "sync with the trainer",
}
# A unit starts when the key is turned, so this soon afterwards an adapter is awake.
KEY_ON_S = 300
# A sync that has had its answer may be busy with a week's trips, so its time counts at this share.
ANSWERED_SHARE = 0.1
# A parcel van makes many short hops, so a short boot in which the agent ticked counts at this share.
TICKED_SHARE = 0.125
STICK_FAILURES = 2
# As long as the agent's watchdog allows.
STALL_S = 30


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    parked_s: float = 60
    steady_s: float = 120
    down_s: float = 240
    crashes: int = 3
    short_boots: int = 8
    round_s: float = 60
    proven_s: float = 180
    blind_s: float = 900
    unheard_s: float = 400 * 3600
    cut_off_s: float = 20 * 3600


class Look(NamedTuple):
    """What was seen of the unit since the look before."""

    seconds: float
    uptime_s: float
    pulse: Collection[str] | None
    """None if the agent has not ticked."""
    crashes: int = 0
    stick_failures: int = 0
    answered: bool = False
    synced: bool = False


class Record(msgspec.Struct):
    lacking: list[str] = []
    """The parts that worked under the old version, and have not yet under the new."""
    gps_only: bool = False
    same_system: bool = False
    """Both versions have the same system files, so a GPS that neither reads is not the new one's fault."""
    by_stick: bool = False
    running_s: float = 0
    unbroken_s: float = 0
    steady_s: float = 0
    """The part of `unbroken_s` with all sensors read."""
    down_s: float = 0
    crashes: int = 0
    short_boots: float = 0
    has_ticked: bool = True
    """In this boot."""
    stick_failures: int = 0
    proven_s: dict[str, float] = {}
    """By part, how long it has lacked while the old version could use it."""
    blind_s: dict[str, float] = {}
    """By part, how long it has lacked while it should have worked."""

    def note_boot(self) -> None:
        self.short_boots, self.has_ticked = self.short_boots + 1, False
        self.unbroken_s = self.steady_s = 0

    def add(self, look: Look, old_can_use: Collection[str], limits: Limits) -> None:
        self.running_s += look.seconds
        self.crashes += look.crashes
        self.stick_failures += look.stick_failures
        self.down_s = self.down_s + look.seconds if look.pulse is None else 0
        working = {*(look.pulse or ()), *([TRAINER] if look.answered and look.synced else [])}
        self.lacking = [part for part in self.lacking if part not in working and f"no-{part}" not in old_can_use]
        if look.crashes or self.down_s >= STALL_S:
            self.unbroken_s = self.steady_s = 0
        if look.pulse is None or look.crashes:
            return
        if not self.has_ticked:
            self.short_boots, self.has_ticked = self.short_boots - 1 + TICKED_SHARE, True
        self.unbroken_s += look.seconds
        self.steady_s = self.steady_s + look.seconds if set(self.lacking) <= {TRAINER} else 0
        if self.unbroken_s >= limits.steady_s:
            self.short_boots = 0
        for part in self.lacking:
            if part in old_can_use or part == STORAGE:
                share = ANSWERED_SHARE if part == TRAINER and look.answered else 1
                self.proven_s[part] = self.proven_s.get(part, 0) + share * look.seconds
            elif self._should_work(part, look.uptime_s < KEY_ON_S, MOVING in look.pulse):
                self.blind_s[part] = self.blind_s.get(part, 0) + look.seconds
        if self.same_system:
            dead = [part for part in (GPSD, GPS) if self.blind_s.get(part, 0) >= limits.blind_s]
            self.lacking = [part for part in self.lacking if part not in dead]

    def has_passed(self, limits: Limits) -> bool:
        return not self.lacking and self.steady_s >= limits.steady_s

    def breakdown(self, limits: Limits) -> str | None:
        """Why it must go back at once, as it is of no use to a trip under way."""
        if self.crashes >= limits.crashes:
            return f"it stopped {self.crashes} times"
        if self.down_s >= limits.down_s:
            return "it did not start, or it hung"
        if self.short_boots > limits.short_boots:
            return "it did not keep running, start after start"
        if STORAGE in self.lacking and self.proven_s.get(STORAGE, 0) >= limits.proven_s:
            return "it could not save trips"
        return None

    def shortfall(self, limits: Limits) -> str | None:
        """Why it must go back, once the vehicle is parked."""
        for part in self.lacking:
            if self.proven_s.get(part, 0) >= limits.proven_s:
                return f"it could not {_WORDS[part]}, and the version before could"
            if self.blind_s.get(part, 0) >= limits.blind_s:
                return f"it could not {_WORDS[part]}, as the version before had done"
        if TRAINER in self.lacking and self.stick_failures >= STICK_FAILURES:
            return f"its sync with a stick failed {self.stick_failures} times"
        # New system files can break the network for the old release too, which then proves nothing.
        patience_s = limits.unheard_s if self.same_system or self.by_stick else limits.cut_off_s
        if TRAINER in self.lacking and self.running_s >= patience_s:
            return f"it did not sync in {patience_s / 3600:.0f} hours of running"
        return None

    def awaited(self) -> str:
        return "it has yet to " + (", ".join(_WORDS[part] for part in self.lacking) or "run for a while")

    def _should_work(self, part: str, key_on: bool, moving: bool) -> bool:
        """A parked car's ECU and adapter sleep, and its garage hides the sky. With no OBD, only GPS shows driving."""
        if part == GPS and self.gps_only:
            return key_on
        return {GPSD: True, ADAPTER: key_on or moving, ECU: moving, GPS: moving}.get(part, False)
