"""A connected car: which PIDs it supports, and which of them to request each second."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import msgspec
from msgspec.structs import replace

from edge.core.errors import NoReplyError
from edge.core.readings import CHANNELS
from edge.core.vehicle import FuelType
from edge.sensors import pids

CAN_PROTOCOLS = ("6", "7", "8", "9")
BATCH = 6
FUEL_SIGNALS = (pids.FUEL_GS, pids.FUEL_LPH, pids.MAF, pids.MAP)
# Seconds of running after which a fuel signal that never gave a value makes way for the next.
DEAD_AFTER = 8
# A fact that was lost to a bad reply is asked for again, but not for ever: old cars have no VIN.
ATTEMPTS = 4
MAX_HANGS = 2
_FACT_EVERY = 4


class Link(Protocol):
    def request(self, command: str) -> list[bytes]: ...


class CarFacts(msgspec.Struct, frozen=True):
    protocol: str | None = None
    vin: str | None = None
    fuel: FuelType | None = None
    check_engine: bool | None = None
    fault_codes: tuple[str, ...] | None = None


def ask(request: Callable[[str], list[bytes]], wanted: Sequence[int]) -> list[dict[int, bytes]]:
    """Requests these PIDs, and gives the valid answer of each ECU."""
    messages = request("01" + "".join(f"{pid:02X}" for pid in wanted))
    return [answer for message in messages if (answer := pids.split_reply(message, wanted))]


def list_supported(link: Link) -> set[int]:
    """The PIDs that the car supports. Empty if no ECU answers `0100`, which is the only proof of a connection."""
    offered: set[int] = set()
    for first in pids.SUPPORT_LISTS:
        if first == 0 or first in offered:
            for answer in ask(link.request, [first]) or ask(link.request, [first]):
                offered |= pids.supported(first, answer[first])
    return offered


class Ecu:
    def __init__(self, link: Link, protocol: str, offered: set[int], hangs: Counter[str]) -> None:
        """`hangs` counts the optional requests that have hung the adapter. It outlives a connection."""
        self._link, self._hangs = link, hangs
        self.offered = offered
        self.facts = CarFacts(protocol=protocol)
        self.batched = protocol in CAN_PROTOCOLS and (self._takes_batches() or self._takes_batches())
        self._round = 0
        self._blanks: Counter[int] = Counter()
        self._working_fuel_pids: set[int] = set()
        self._code_count: int | None = None
        self._facts_to_ask = deque(("vin", "codes") * ATTEMPTS)
        slow = (pids.COOLANT, pids.IAT, pids.LONG_TRIM, pids.BARO, pids.MONITORS, pids.FUEL_TYPE)
        self._slow = deque(self._offered(*slow, *(() if self.batched else (pids.MAP, pids.THROTTLE))))
        for pid in self._offered(pids.FUEL_TYPE, pids.MONITORS):
            self._read([pid])
        self._ask_next_fact()
        self._ask_next_fact()

    def poll(self, hurried: bool = False) -> Iterator[dict[int, float]]:
        """One second's requests, yielding each one's values as they come. `hurried` sends only the core."""
        self._round += 1
        fuel = next(iter(self._offered(*FUEL_SIGNALS)), None)
        running = False
        for wanted in self._requests(fuel, hurried):
            values = self._read(wanted)
            running = running or values.get(pids.RPM, 0) > 500
            if fuel is not None and fuel in wanted and fuel not in self._working_fuel_pids:
                self._check_fuel_signal(fuel, values.get(fuel, 0), running)
            yield values
        if self._round % _FACT_EVERY == 1 and not hurried:
            self._ask_next_fact()

    def _requests(self, fuel: int | None, hurried: bool) -> list[list[int]]:
        core = self._offered(pids.SPEED, pids.RPM, fuel, pids.LOAD)
        if not self.batched:
            # K-line carries about five requests a second.
            return [[pid] for pid in core + ([] if hurried else self._next_slow(1))]
        first = core + self._offered(pids.STATUS, pids.PEDAL, pids.THROTTLE)
        if self._round % 2 or hurried:
            return [first[:BATCH]]
        mixture = (pids.SHORT_TRIM, pids.LAMBDA) if fuel in (pids.MAF, pids.MAP) else ()
        second = [pid for pid in self._offered(*mixture, pids.MAP, pids.MAF, pids.THROTTLE) if pid not in first[:BATCH]]
        second += self._next_slow(BATCH - len(second))
        return [first[:BATCH], second] if second else [first[:BATCH]]

    def _ask_optional(self, command: str) -> list[bytes]:
        if self._hangs[command] >= MAX_HANGS:
            return []
        try:
            return self._link.request(command)
        except NoReplyError:
            self._hangs[command] += 1
            raise

    def _offered(self, *wanted: int | None) -> list[int]:
        return [pid for pid in wanted if pid is not None and pid in self.offered]

    def _next_slow(self, count: int) -> list[int]:
        if self.facts.fuel and pids.FUEL_TYPE in self._slow:
            self._slow.remove(pids.FUEL_TYPE)
        chosen = list(self._slow)[:count]
        self._slow.rotate(-len(chosen))
        return chosen

    def _takes_batches(self) -> bool:
        """Whether several PIDs can be requested at once. Clones often answer only the first PID or frame."""
        wanted = self._offered(pids.SPEED, pids.RPM, pids.LOAD, pids.COOLANT, pids.THROTTLE, pids.MAF, pids.IAT)[:BATCH]
        answered = {pid for answer in ask(self._ask_optional, wanted) for pid in answer} if len(wanted) > 1 else set()
        return len(answered) >= max(2, len(wanted) - 2)

    def _check_fuel_signal(self, fuel: int, value: float, running: bool) -> None:
        if 0 < value <= CHANNELS[pids.PIDS[fuel].channel].high:
            self._working_fuel_pids.add(fuel)
        elif running:
            self._blanks[fuel] += 1
            if self._blanks[fuel] >= DEAD_AFTER and len(self._offered(*FUEL_SIGNALS)) > 1:
                self.offered.remove(fuel)

    def _read(self, wanted: Sequence[int]) -> dict[int, float]:
        answers = ask(self._link.request, wanted) if wanted else []
        # The engine's answer comes first, so in reverse it overwrites the others.
        found = {pid: data for answer in reversed(answers) for pid, data in answer.items()}
        if pids.FUEL_TYPE in found:
            self.facts = replace(self.facts, fuel=pids.fuel_type(found[pids.FUEL_TYPE]))
        if monitors := [answer[pids.MONITORS][0] for answer in answers if pids.MONITORS in answer]:
            self.facts = replace(self.facts, check_engine=max(monitors) >= 0x80)
            count = sum(byte & 0x7F for byte in monitors)
            if self._code_count not in (None, count):
                self.facts = replace(self.facts, fault_codes=None)
                self._facts_to_ask.extend(("codes",) * ATTEMPTS)
            self._code_count = count
        return {pid: pids.PIDS[pid].value(data) for pid, data in found.items() if pid in pids.PIDS}

    def _ask_next_fact(self) -> None:
        while self._facts_to_ask:
            fact = self._facts_to_ask.popleft()
            if fact == "vin" and self.facts.vin is None:
                self.facts = replace(self.facts, vin=pids.vin(self._ask_optional("0902")))
                return
            if fact == "codes" and self.facts.fault_codes is None:
                codes = pids.fault_codes(self._ask_optional("03"))
                # With none stored, many cars on the older buses do not answer at all.
                codes = () if codes is None and self._code_count == 0 else codes
                self.facts = replace(self.facts, fault_codes=codes)
                return
