"""A connected car: what it is known to be, and what to request from it each second."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from edge.core.channels import in_range
from edge.core.errors import NoReplyError
from edge.core.vehicle import FuelType, PowertrainType
from edge.sensors import pids
from edge.sensors.address import Address
from edge.sensors.profile_reader import ProfileReader
from edge.sensors.support import SupportLists, powertrain

CAN_PROTOCOLS = ("6", "7", "8", "9")
FUEL_SIGNALS = (pids.FUEL_GS, pids.FUEL_LPH, pids.MAF, pids.MAF_SENSORS, pids.ABSOLUTE_LOAD, pids.MAP)
SLOW = (
    *(pids.COOLANT, pids.COOLANT_SENSORS, pids.IAT, pids.IAT_SENSORS, pids.LONG_TRIM, pids.MONITORS, pids.CHARGE),
    *(pids.BARO, pids.AMBIENT, pids.ETHANOL, pids.ODOMETER),
)
# Seconds of running after which a fuel signal that never gave a value makes way for the next.
DEAD_AFTER = 8
# A fact that was lost to a bad reply is asked for again, but not for ever: old cars have no VIN.
ATTEMPTS = 4
MAX_HANGS = 2
# The support lists are asked for again in these seconds of a connection, and then at this interval.
EARLY_LISTS_S, LISTS_EVERY_S = (1, 5, 13), 30
# Seconds that the standard PIDs have to give a channel, before the profile is asked for it.
STANDARD_FIRST_S = 12
_FACT_PIDS = {pids.MAXIMA, pids.MAF_MAXIMUM, pids.FUEL_TYPE, pids.MONITORS}
_FACT_EVERY_S = 4
_SLOW_EVERY_S = 10

Values = dict[str, float]


class Link(Protocol):
    def request(self, command: str) -> list[bytes]: ...
    def request_from(self, address: Address, command: str) -> list[bytes]: ...


class CarFacts(msgspec.Struct, frozen=True):
    protocol: str | None = None
    vin: str | None = None
    fuel: FuelType | None = None
    check_engine: bool | None = None
    fault_codes: tuple[str, ...] | None = None
    powertrain: PowertrainType | None = None


def ask(
    request: Callable[[str], list[bytes]], wanted: Sequence[int], dialect: pids.Dialect = pids.CLASSIC
) -> list[dict[int, bytes]]:
    """Requests these PIDs, and gives the valid answer of each ECU."""
    messages = request(dialect.request(wanted))
    return [answer for message in messages if (answer := pids.split_reply(message, wanted, dialect))]


def list_supported(link: Link, dialect: pids.Dialect = pids.CLASSIC) -> SupportLists:
    """What the car supports. Nothing if no ECU gives its first list, which is the only proof of a connection."""
    lists = SupportLists()
    # The first list is asked for twice, since nothing shows that an ECU has missed it.
    while lists.times_asked[0] < 2 or lists.owed:
        _ask_list(link, dialect, lists, 0 if lists.times_asked[0] < 2 else lists.owed[0])
    return lists


def _ask_list(link: Link, dialect: pids.Dialect, lists: SupportLists, first: int) -> None:
    lists.note(first, (answer[first] for answer in ask(link.request, [first], dialect)))


class _Plan(NamedTuple):
    fuel: int | None
    core: list[int]
    """The PIDs to read every second."""
    others: dict[int, float]
    """With the seconds between two readings."""


class Ecu:
    def __init__(
        self,
        link: Link,
        protocol: str,
        lists: SupportLists,
        hangs: Counter[str],
        dialect: pids.Dialect = pids.CLASSIC,
        profile: ProfileReader | None = None,
    ) -> None:
        """`hangs` counts the optional requests that have hung the adapter. It outlives a connection."""
        self._link, self._lists, self._hangs, self.dialect = link, lists, hangs, dialect
        self._profile = profile if protocol in CAN_PROTOCOLS else None
        self.facts = CarFacts(protocol=protocol)
        self._second = 0
        self._asked_at: dict[int | str, int] = {}
        self._blanks: Counter[int] = Counter()
        self._working: set[int] = set()
        self._given: set[str] = set()
        self._fixed: dict[int, bytes] = {}
        """The answers that do not change: the scales and the fuel type."""
        self._battery_volts = 0.0
        self._code_count: int | None = None
        self._facts_to_ask = deque(("vin", "codes") * ATTEMPTS)
        self._lists_due = False
        self._named_by: object = None
        self._planned: tuple[object, _Plan] | None = None
        self.batched = False
        self._batch_tries: Counter[int] = Counter()
        while self._should_try_batches():
            self._try_batches()
        for pid in [*self._unread_fixed(), *self._offered(pids.MONITORS)]:
            self._read([pid])
        self._ask_next_fact()
        self._ask_next_fact()

    @property
    def offered(self) -> set[int]:
        return self._lists.offered

    @property
    def fuel_signal(self) -> int | None:
        """The best PID for fuel that the car offers and that has not proved dead. The last is never given up."""
        signals = self._offered(*FUEL_SIGNALS)
        return next((pid for pid in signals if self._blanks[pid] < DEAD_AFTER), signals[-1] if signals else None)

    def poll(self, hurried: bool = False) -> Iterator[Values]:
        """One second's requests, yielding each one's values as they come. `hurried` sends only the core."""
        self._second += 1
        self._lists_due |= self._second in EARLY_LISTS_S or self._second % LISTS_EVERY_S == LISTS_EVERY_S - 1
        (fuel, core, others), second = self._plan(), Values()
        from_profile = self._profile_periods()
        requests = [partial(self._read, batch) for batch in ([core] if self.batched else [[pid] for pid in core])]
        if from_profile.get("obd_speed_kmh") == 1 and not fuel:
            # Speed matters most, so it has the first request, and the battery waits its turn for the second.
            requests = [partial(self._read_profile, "obd_speed_kmh")]
            core, others = [], dict.fromkeys(core, 1.0) | others
        elif not core:
            requests = [partial(self._read_overdue, others, second)]
        for request in requests:
            second |= (values := request())
            yield values
        if fuel in core and fuel not in self._working and second.get("rpm", 0) > 500:
            self._blanks[fuel] += 1
        if not hurried:
            # Upkeep takes at most every other second, so that no value expires.
            second |= (values := {} if self._second % 2 and self._keep_up() else self._read_overdue(others, second))
            yield values
        if self._profile:
            self._profile.end_second(second)
        self._battery_volts = max(self._battery_volts, second.get("battery_v", 0))
        self._name_drive()

    def _plan(self) -> _Plan:
        """It is made again only when more has become known of the car."""
        growing = len(self.offered), len(self._working), len(self._fixed), sum(self._blanks.values())
        known = growing, self._lists.owed, self.batched
        if self._planned is None or self._planned[0] != known:
            self._planned = known, self._new_plan(self.fuel_signal)
        return self._planned[1]

    def _new_plan(self, fuel: int | None) -> _Plan:
        mixture = (pids.SHORT_TRIM, pids.LAMBDA)
        fast = self._offered(pids.SPEED, pids.RPM, fuel, pids.BATTERY, pids.LOAD)
        slow = self._offered(*SLOW)
        if not self.batched:
            # K-line carries about five requests a second.
            width, slow = 4, slow + self._offered(pids.MAP, pids.THROTTLE)
            slow, fast = slow + fast[width:], fast[:width]
        elif (width := self.dialect.batch) == pids.CLASSIC.batch:
            fast += self._offered(pids.STATUS, pids.PEDAL, pids.THROTTLE, *mixture)
            fast += self._offered(pids.MAP, pids.MAF, pids.MAF_SENSORS, pids.ABSOLUTE_LOAD)
        else:
            # With three PIDs to a request, the mixture is read only where fuel is worked out from it.
            from_air = fuel not in (pids.FUEL_GS, pids.FUEL_LPH)
            fast += self._offered(pids.THROTTLE, *((pids.STATUS, *mixture) if from_air else ()))
            slow += self._offered(pids.MAP, pids.ABSOLUTE_LOAD)
        fast = list(dict.fromkeys(fast))
        others = {pid: pids.every_s(pids.PIDS[pid].channel) for pid in fast[width:]}
        if pids.BATTERY in others:
            # Energy is summed from it, so it goes before the rest.
            others[pids.BATTERY] = 0.5
        others |= {pid: 1 if pid in (pids.MAXIMA, pids.MAF_MAXIMUM) else _SLOW_EVERY_S for pid in self._unread_fixed()}
        for pid in (pid for pid in slow if pid not in fast):
            others[pid] = max(pids.every_s(pids.PIDS[pid].channel) if pid in pids.PIDS else 0, _SLOW_EVERY_S)
        return _Plan(fuel, fast[:width], others)

    def _read_overdue(self, others: dict[int, float], so_far: Values) -> Values:
        """One request for whatever is most overdue, from these PIDs or the profile. None if nothing is due."""
        every_s: dict[int | str, float] = dict([*others.items(), *self._profile_periods().items()])
        # In periods since it was last asked for. What has never been is due from the start, however slow it is.
        now, asked_at, never = self._second, self._asked_at, 1 + self._second / _SLOW_EVERY_S
        lateness = {key: (now - asked_at[key]) / gap if key in asked_at else never for key, gap in every_s.items()}
        ranked = sorted(lateness, key=lateness.__getitem__, reverse=True)
        # A profile may have only slow signals, and a second without any answer would look like the key turned off.
        if not ranked or (lateness[ranked[0]] < 1 and (so_far or not self._profile)):
            return {}
        if isinstance(ranked[0], str):
            return self._read_profile(ranked[0])
        return self._read([pid for pid in ranked if isinstance(pid, int)][: self.dialect.batch if self.batched else 1])

    def _keep_up(self) -> bool:
        """Sends one request for a support list or a fact, if one is due."""
        if self._should_try_batches():
            self._try_batches()
        elif self._lists.owed or self._lists_due:
            self._lists_due = False
            _ask_list(self._link, self.dialect, self._lists, self._lists.next_to_ask())
        else:
            return self._second % _FACT_EVERY_S == 3 and self._ask_next_fact()
        return True

    def _offered(self, *wanted: int | None) -> list[int]:
        """Those that the car supports, that are needed, and whose scale is known."""
        return [
            pid
            for pid in wanted
            if pid in self.offered and pids.NEWER_FORMS.get(pid) not in self._working and self._has_scale(pid)
        ]

    def _has_scale(self, pid: int) -> bool:
        maximum = pids.RESCALED_BY.get(pid)
        return maximum is None or maximum.pid in self._fixed or not self._lists.may_offer(maximum.pid)

    def _unread_fixed(self) -> list[int]:
        return [pid for pid in self._offered(pids.MAXIMA, pids.MAF_MAXIMUM, pids.FUEL_TYPE) if pid not in self._fixed]

    def _ask_optional(self, command: str) -> list[bytes]:
        if self._hangs[command] >= MAX_HANGS:
            return []
        try:
            return self._link.request(command)
        except NoReplyError:
            self._hangs[command] += 1
            raise

    def _batch_to_try(self) -> list[int]:
        usual = (pids.SPEED, pids.RPM, pids.LOAD, pids.COOLANT, pids.THROTTLE, pids.MAF, pids.IAT)
        return self._offered(*usual, pids.BATTERY, pids.CHARGE, pids.MONITORS)[: self.dialect.batch]

    def _should_try_batches(self) -> bool:
        """Two tries, and two more whenever a late support list gives a longer batch to try."""
        if self.batched or self.facts.protocol not in CAN_PROTOCOLS:
            return False
        return (size := len(self._batch_to_try())) > 1 and self._batch_tries[size] < 2

    def _try_batches(self) -> None:
        """Finds whether several PIDs can be requested at once. Clones often answer only the first PID or frame."""
        wanted = self._batch_to_try()
        self._batch_tries[len(wanted)] += 1
        answered = {pid for answer in ask(self._ask_optional, wanted, self.dialect) for pid in answer}
        self.batched = len(answered) >= max(2, len(wanted) - 2)

    def _read(self, wanted: Sequence[int]) -> Values:
        self._asked_at |= dict.fromkeys(wanted, self._second)
        answers = ask(self._link.request, wanted, self.dialect)
        if not _FACT_PIDS.isdisjoint(wanted):
            self._note_facts(answers)
        values = Values()
        # The engine's answer comes first, and an older PID before its newer form. The first good value is taken.
        for answer in answers:
            for pid in sorted(answer.keys() & pids.PIDS.keys()):
                for channel, value in pids.values(pid, answer[pid], self._fixed).items():
                    if channel not in values or not in_range(channel, values[channel]):
                        values[channel] = value
                    # A fuel signal that reads zero may be a missing sensor.
                    is_new = pid not in self._working or channel not in self._given
                    if is_new and in_range(channel, value) and (value or pid not in FUEL_SIGNALS):
                        self._working.add(pid)
                        self._given.add(channel)
        return values

    def _note_facts(self, answers: list[dict[int, bytes]]) -> None:
        for answer in answers:
            for pid in self._unread_fixed():
                if pid in answer and set(answer[pid]) != {0xFF}:
                    self._fixed[pid] = answer[pid]
        if pids.FUEL_TYPE in self._fixed:
            self._name_drive()
        if monitors := [answer[pids.MONITORS][0] for answer in answers if pids.MONITORS in answer]:
            self.facts = replace(self.facts, check_engine=max(monitors) >= 0x80)
            count = sum(byte & 0x7F for byte in monitors)
            if self._code_count not in (None, count):
                self.facts = replace(self.facts, fault_codes=None)
                self._facts_to_ask.extend(("codes",) * ATTEMPTS)
            self._code_count = count

    def _name_drive(self) -> None:
        """Names the fuel and the powertrain, by all that is known so far."""
        stated = self._fixed.get(pids.FUEL_TYPE, b"")
        certain = self._second > EARLY_LISTS_S[1] and not self._lists.owed
        if (known := (stated, len(self.offered), self._battery_volts, certain)) != self._named_by:
            fuel = pids.fuel_type(stated, pids.ETHANOL in self.offered) if stated else None
            kind = powertrain(self.offered, stated[0] if stated else 0, self._battery_volts, certain)
            self.facts, self._named_by = replace(self.facts, fuel=fuel, powertrain=kind), known

    def _ask_next_fact(self) -> bool:
        while self._facts_to_ask and self.offered:
            fact = self._facts_to_ask.popleft()
            if fact == "vin" and self.facts.vin is None:
                self.facts = replace(self.facts, vin=pids.vin(self._ask_optional(self.dialect.vin_request)))
                return True
            if fact == "codes" and self.facts.fault_codes is None:
                codes = pids.fault_codes(self._ask_optional(self.dialect.codes_request))
                # With none stored, many cars on the older buses do not answer at all.
                codes = () if codes is None and self._code_count == 0 else codes
                self.facts = replace(self.facts, fault_codes=codes)
                return True
        return False

    def _profile_channels(self) -> list[str]:
        """The channels that the profile has and the standard PIDs do not give."""
        standard = self._given
        if self._second < STANDARD_FIRST_S:
            standard = {field.channel for pid in self._offered(*pids.PIDS) for field in pids.PIDS[pid].fields}
        return [name for name in self._profile.profile.sources if name not in standard] if self._profile else []

    def _profile_periods(self) -> dict[str, float]:
        return {name: self._profile.every_s(name) for name in self._profile_channels()} if self._profile else {}

    def _read_profile(self, channel: str) -> Values:
        assert self._profile
        values = self._profile.read(self._link.request_from, channel, self._profile_channels())
        self._asked_at |= dict.fromkeys([channel, *values], self._second)
        return values
