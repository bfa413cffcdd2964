"""Reads a car through a maker's profile: picks a signal that works for each channel, and finds the current's sign."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from edge.core.channels import in_range
from edge.sensors import pids
from edge.sensors.address import Address
from edge.sensors.profile import MakerProfile, Source

Ask = Callable[[Address, str], list[bytes]]

# A signal that has given values is kept through this many failures in a row.
PATIENCE = 5
RETRY_S = 60
PROBES = 3
VOTES_NEEDED, MAX_VOTES = 5, 20
# Less than this can be the heater, or a hybrid's engine charging the battery.
CLEAR_AMPS = 15
# By header and request: makers' copies of PID 9A, and the battery controller of Hyundai and Kia.
_POSITIVE_ON_DISCHARGE = re.compile(r"\w+ (01|22F4|221F)9A|7E4 (2101|220101)")


class CurrentSign:
    """Which way a maker counts the battery's current. The format does not say, and makers differ."""

    def __init__(self, source: Source) -> None:
        self._votes = MAX_VOTES if _POSITIVE_ON_DISCHARGE.fullmatch(f"{source.address.header} {source.request}") else 0
        self._before: dict[str, float] = {}

    @property
    def on_discharge(self) -> int:
        """1 or -1, and 0 while it is not known."""
        return (self._votes >= VOTES_NEEDED) - (self._votes <= -VOTES_NEEDED)

    def note(self, second: dict[str, float]) -> None:
        """Takes one second's values. Discharge speeds the car up, and pulls the voltage down."""
        change = {name: value - self._before[name] for name, value in second.items() if name in self._before}
        self._before = second
        amps, gain_kmh = second.get("battery_a", 0), change.get("obd_speed_kmh", 0)
        if abs(amps) > CLEAR_AMPS and 2 <= abs(gain_kmh) <= 20:
            self._vote(amps * gain_kmh > 0)
        if abs(change.get("battery_a", 0)) > CLEAR_AMPS and abs(change.get("battery_v", 0)) >= 0.5:
            self._vote(change["battery_a"] * change["battery_v"] < 0)

    def _vote(self, positive: bool) -> None:
        self._votes = max(-MAX_VOTES, min(self._votes + (1 if positive else -1), MAX_VOTES))


class ProfileReader:
    """It outlives a connection, so that what it has learnt of the car is not lost with the adapter."""

    def __init__(self, profile: MakerProfile) -> None:
        self.profile = profile
        self.working: dict[str, Source] = {}
        """The signal that last gave each channel."""
        self._tries: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._credit: Counter[Source] = Counter()
        self._signs = {source: CurrentSign(source) for source in profile.sources.get("battery_a", [])}
        self._amps: float | None = None
        self._probes = 0

    def source(self, channel: str) -> Source:
        """The signal to ask for next."""
        ranked = self.profile.sources[channel]
        return ranked[self._tries[channel] % len(ranked)]

    def every_s(self, channel: str) -> float:
        """How often to ask for a channel. Seldom, once each of its signals has failed twice since the last value."""
        if self._failures[channel] >= 2 * len(self.profile.sources[channel]) + PATIENCE * (channel in self.working):
            return RETRY_S
        return 1 if channel in ("obd_speed_kmh", "battery_a") else pids.every_s(channel)

    def probe(self, ask: Ask) -> bool:
        """Whether one of the next few ECUs answers. This is the proof that the car is on."""
        every = [source for ranked in self.profile.sources.values() for source in ranked]
        by_ecu = list({source.address: source for source in reversed(every)}.values())[::-1]
        start, self._probes = self._probes % len(by_ecu), self._probes + PROBES - 1
        first = next(iter(self.working.values()), every[0])
        for source in list(dict.fromkeys([first, *by_ecu[start:], *by_ecu[:start]]))[:PROBES]:
            if any(source.value(message) is not None for message in ask(source.address, source.request)):
                # These failed because the car was off.
                for channel in self.working:
                    self._failures[channel] = 0
                return True
        return False

    def read(self, ask: Ask, channel: str, wanted: Collection[str]) -> dict[str, float]:
        """Asks for one channel, and gives whichever of the wanted ones come in the same reply."""
        asked = self.source(channel)
        messages = ask(asked.address, asked.request)
        sources = [s for s in map(self.source, wanted) if (s.address, s.request) == (asked.address, asked.request)]
        found = {source.channel: value for source in sources if (value := self._value(source, messages)) is not None}
        if "battery_a" in found:
            self._amps, source = found.pop("battery_a"), self.working["battery_a"]
            if sign := self._signs[source].on_discharge:
                found["battery_a"] = sign * self._amps
        return found

    def end_second(self, values: dict[str, float]) -> None:
        """Takes all that was read in this second, from the profile or not."""
        if "battery_a" in self.working:
            amps = {} if self._amps is None else {"battery_a": self._amps}
            self._signs[self.working["battery_a"]].note(values | amps)
        self._amps = None

    def _value(self, source: Source, messages: list[bytes]) -> float | None:
        channel = source.channel
        value = next((value for message in messages if (value := source.value(message)) is not None), None)
        if value is not None and channel == "obd_speed_kmh":
            # Some makers give a negative speed in reverse.
            value = abs(value)
        believable = value is not None and in_range(channel, value)
        # A signal that mostly gives impossible values is in the wrong place, so its possible ones are chance.
        if any(message[0] != 0x7F for message in messages):
            self._credit[source] = max(-PATIENCE, min(self._credit[source] + (1 if believable else -1), PATIENCE))
        if believable and self._credit[source] >= 0:
            self.working[channel], self._failures[channel] = source, 0
            return value
        self._failures[channel] += 1
        if self._failures[channel] >= (PATIENCE if self.working.get(channel) == source else 1):
            self._tries[channel] += 1
        return None
