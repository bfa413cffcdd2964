"""What a car's ECUs say that they support, merged, and what that tells of its powertrain."""

from collections import Counter
from collections.abc import Collection, Iterable

from edge.core.vehicle import PowertrainType
from edge.sensors import pids

# Some ECUs announce a further list and never give it.
ATTEMPTS = 4
# Only an engine has these. An electric car may offer rpm, load, throttle or coolant.
_ENGINE_PIDS = {pids.STATUS, pids.SHORT_TRIM, pids.MAP, pids.MAF, pids.MAF_SENSORS, pids.ABSOLUTE_LOAD, pids.LAMBDA}
_ELECTRIC_CODE, _HYBRID_CODES = 8, range(17, 23)
# Above the 48 V of a mild hybrid, which drives like any other car.
TRACTION_VOLTS = 90


class SupportLists:
    """Every list that any ECU has given. A missed reply takes nothing away, and a later one adds to it."""

    def __init__(self) -> None:
        self.offered: set[int] = set()
        self.times_asked: Counter[int] = Counter()
        self._answers: dict[int, Counter[bytes]] = {first: Counter() for first in pids.SUPPORT_LISTS}
        self._attempts: Counter[int] = Counter()
        self.owed: list[int] = []
        """The lists that more ECUs have announced than have given."""

    def note(self, first: int, answers: Iterable[bytes]) -> None:
        """Takes the ECUs' answers to one request for the list that starts at `first`."""
        announced = self._announcers(first + 0x20)
        self._answers[first] |= Counter(answers)
        self.offered.update(*(pids.supported(first, bits) for bits in self._answers[first]))
        self.times_asked[first] += 1
        self._attempts[first] += 1
        if self._announcers(first + 0x20) > announced:
            self._attempts[first + 0x20] = 0
        self.owed = [one for one in self._incomplete() if self._attempts[one] < ATTEMPTS]

    def next_to_ask(self) -> int:
        """An owed list, or else the first one, which shows an ECU that was missed altogether."""
        return min(self.owed or [0, *self._incomplete()], key=self.times_asked.__getitem__)

    def may_offer(self, pid: int) -> bool:
        """Whether the car offers this PID, or a list that could name it is still owed."""
        return pid in self.offered or any(first < pid for first in self.owed)

    def _incomplete(self) -> list[int]:
        return [first for first in pids.SUPPORT_LISTS if self._answers[first].total() < self._announcers(first)]

    def _announcers(self, first: int) -> int:
        return sum(count for bits, count in self._answers.get(first - 0x20, Counter()).items() if bits[-1] & 1)


def powertrain(
    offered: Collection[int], fuel_code: int | None, battery_volts: float, lists_certain: bool
) -> PowertrainType | None:
    """The powertrain, where the ECUs leave no doubt. A plug-in calls itself a hybrid, and many hybrids say petrol."""
    has_engine = not _ENGINE_PIDS.isdisjoint(offered)
    if fuel_code in _HYBRID_CODES or (has_engine and battery_volts > TRACTION_VOLTS):
        return "hybrid"
    if fuel_code == _ELECTRIC_CODE:
        return None if has_engine else "electric"
    no_sign_of_fuel = lists_certain and not (has_engine or fuel_code or pids.RPM in offered)
    return "electric" if no_sign_of_fuel and battery_volts > TRACTION_VOLTS else None
