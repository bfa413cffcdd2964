"""Carrying a driver's name from trip to trip of one shift, and no further."""

from typing import TYPE_CHECKING

import msgspec

from edge.core.names import name_hash
from edge.core.settings import CoachSettings

# The updater's jobs read a shift, and should not wait for the models' runtime to load.
if TYPE_CHECKING:
    from edge.cab.live import Live

# Each renewal is a write to the card. An older moment only makes the next break look longer.
RENEW_EVERY_S = 60
# Without GPS, coolant this hot so soon after the boot shows that the stop was short. It is counted as an hour.
WARM_C, JUST_BOOTED_S, WARM_BREAK_S = 70.0, 180.0, 3600.0


class Moment(msgspec.Struct, frozen=True):
    boot: str
    monotonic_s: float
    gps_utc_s: float | None
    """The system clock will not do: a Pi wakes up at the time when it lost power, so a night looks like no break."""

    def back_to(self, monotonic_s: float) -> "Moment":
        return Moment(self.boot, monotonic_s, self.gps_utc_s and self.gps_utc_s + monotonic_s - self.monotonic_s)


class Shift(msgspec.Struct, frozen=True):
    driver_mark: str
    """The hash of the name."""
    lasted_s: float
    last_used: Moment


class ShiftKeeper:
    def __init__(self, settings: CoachSettings) -> None:
        self._longest_s, self._longest_break_s = 3600 * settings.shift_hours, 60 * settings.shift_break_minutes
        self._names = {name_hash("driver", name): name for name in settings.numbered_drivers().values()}
        self.shift: Shift | None = None
        self.unconfirmed: str | None = None
        """The last driver, while it is not certain that their shift goes on."""
        self._named_trip: str | None = None
        self._keyed_ahead = self._started_warm = False

    def name_driver(self, live: "Live", name: str | None, now: Moment) -> None:
        """Begins a shift, or with no name ends it."""
        live.name_driver(name)
        self.shift = Shift(name_hash("driver", name), 0, now) if name else None
        self._named_trip, self.unconfirmed = live.open.trip.id if live.open else None, None
        self._keyed_ahead = live.open is None

    def follow(self, live: "Live", now: Moment, coolant_c: float) -> None:
        """Gives the trip under way, or the next, its driver. A trip keeps the name that it began with."""
        self._started_warm |= coolant_c >= WARM_C and now.monotonic_s < JUST_BOOTED_S
        shift, trip = self.shift, live.open.trip if live.open else None
        if shift is None:
            return
        if trip and trip.id == self._named_trip:
            self._keyed_ahead = False
            if (since_s := now.monotonic_s - shift.last_used.monotonic_s) >= RENEW_EVERY_S:
                self.shift = Shift(shift.driver_mark, shift.lasted_s + since_s, now)
            return
        began = now.back_to(trip.monotonic_s) if trip and trip.monotonic_s else now
        name, break_s = self._names.get(shift.driver_mark), self._break_s(shift.last_used, began)
        if name is None or (break_s is not None and break_s > self._longest_break_s):
            self.shift = self.unconfirmed = name = None
        elif break_s is None or shift.lasted_s + break_s > self._longest_s:
            self.unconfirmed, name = name, None
        else:
            self.unconfirmed = None
            if trip:
                self._named_trip, self.shift = trip.id, Shift(shift.driver_mark, shift.lasted_s + break_s, began)
        live.carry_driver(name, keyed=self._keyed_ahead)

    def _break_s(self, before: Moment, now: Moment) -> float | None:
        """None while nothing tells how long it was."""
        by_gps = now.gps_utc_s - before.gps_utc_s if now.gps_utc_s and before.gps_utc_s else None
        if now.boot == before.boot:
            # The monotonic clock stands still while a laptop sleeps.
            return max(now.monotonic_s - before.monotonic_s, by_gps or 0)
        if by_gps is not None:
            return by_gps if by_gps >= 0 else None
        return WARM_BREAK_S if self._started_warm and before.gps_utc_s is None else None
