"""When to ask a silent car whether it is awake. Asking a parked one drains it, and can set off its alarm."""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from math import inf
from typing import NamedTuple

# After key-off, or a sign of a start, the car is asked for this long. On K-line the last try adds 3 s.
ASK_S = 24
PAUSES_S = (2, 3, 5)
OWN_TRAFFIC_S = 3
# For a unit that is set to ask a parked car: each pause, and for how long after parking it holds.
PARKED_PAUSES_S = ((20, 900), (60, 4 * 3600), (300, inf))

# An alternator, or a hybrid's converter, is at work.
CHARGING_VOLTS = 13.3
CRANKING_VOLTS = 11.0
# The least rise that means a start, and one that neither a noisy adapter nor lights going off can explain.
SMALL_STEP_VOLTS, CLEAR_STEP_VOLTS = 0.4, 0.8
# Some alternators take many seconds to come up. A battery that recovers or warms is slower still.
RISE_S = 30

# In numbers of listens: a sleeping bus is silent for this many in a row, and a new sender is heard in as many.
IN_A_ROW = 3
# A listen catches only some of the senders, so one is new only after this many without it.
MIN_HISTORY, MAX_HISTORY = 10, 30


class Findings(NamedTuple):
    """What shows why a vehicle gives no answers, and whether its next start would be noticed."""

    j1939: bool = False
    seems_on: bool = False
    """The car is being charged, moves, or replies with something unusable."""
    would_wake: bool = True


class WakeSchedule:
    """Allows requests for a short while after each sign, and while the vehicle moves."""

    def __init__(self) -> None:
        self.asks_when_parked = False
        self._tries = 0
        self._last_try = self._until = -inf

    def ask_until(self, until: float) -> None:
        """Starts a series of tries, the first at once."""
        self._tries, self._last_try, self._until = 0, -inf, until

    def prolong(self, until: float) -> None:
        self._until = max(self._until, until)

    def note_traffic(self, now: float) -> None:
        """Takes traffic as a sign. Our own request can wake the bus, so traffic just after one earns a single try."""
        self.ask_until(max(self._until, now + 1) if now - self._last_try < OWN_TRAFFIC_S else now + ASK_S)

    def is_asking(self, now: float) -> bool:
        return now <= self._until

    def due(self, now: float, moving: bool) -> bool:
        pause = inf
        if moving or self.is_asking(now):
            pause = PAUSES_S[min(self._tries, len(PAUSES_S)) - 1]
        elif self.asks_when_parked:
            pause = next(pause for pause, until in PARKED_PAUSES_S if now - max(self._until, 0) < until)
        return pause < inf and now - self._last_try >= pause

    def tried(self, now: float) -> None:
        self._tries += 1
        self._last_try = now


class VoltageSign:
    """Sees a start in the battery's voltage: the starter's dip, the recovery from it, or the onset of charging."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()
        self._lowest, self._highest = inf, -inf
        self._false_starts = 0
        self._asking = False

    @property
    def works(self) -> bool:
        """Whether the voltage has been seen to tell a running car from a parked one."""
        return self._highest - self._lowest >= CLEAR_STEP_VOLTS

    @property
    def shows_charging(self) -> bool:
        return self._highest >= CHARGING_VOLTS

    def note(self, now: float, volts: float | None) -> None:
        if volts is not None:
            self._lowest, self._highest = min(self._lowest, volts), max(self._highest, volts)
            self._recent.append((now, volts))
            # The previous reading stays, however long a search has taken.
            while len(self._recent) > 2 and now - self._recent[0][0] > RISE_S:
                self._recent.popleft()

    def forget_recent(self) -> None:
        self._recent.clear()

    def note_driving(self) -> None:
        self._false_starts = 0

    def shows_start(self, now: float, volts: float | None, asking: bool) -> bool:
        """Notes a parked car's voltage. `asking` is true just after key-off or a sign, while the battery settles."""
        self.note(now, volts)
        if volts is None:
            return False
        recent = [earlier for _, earlier in self._recent]
        settling, self._asking = (asking or self._asking) and volts < CHARGING_VOLTS, asking
        # Each false start asks for more, so that a noisy adapter does not keep the bus awake.
        step = CLEAR_STEP_VOLTS if settling else min(SMALL_STEP_VOLTS + 0.1 * self._false_starts, CLEAR_STEP_VOLTS)
        change = max(recent) - min(recent) if volts < CRANKING_VOLTS else volts - min(recent)
        started = round(change - step, 2) >= 0
        self._false_starts += started
        if started or (settling and not asking):
            self._recent = deque([(now, volts)])
        return started


class TrafficSign:
    """Sees a start on the CAN bus: traffic after silence, or new senders on a bus that has not yet gone to sleep."""

    def __init__(self) -> None:
        self.works = False
        """Whether any traffic has been heard. On many cars a gateway keeps it from the socket."""
        self._heard: deque[frozenset[int]] = deque(maxlen=MAX_HISTORY + IN_A_ROW)

    def forget_recent(self) -> None:
        self._heard.clear()

    def shows_start(self, ids: Iterable[int]) -> bool:
        heard = frozenset(ids)
        self.works = self.works or bool(heard)
        woke = bool(heard and self._heard) and not any(islice(self._heard, IN_A_ROW))
        self._heard.appendleft(heard)
        latest, before = list(self._heard)[:IN_A_ROW], list(self._heard)[IN_A_ROW:]
        new_senders = heard.intersection(*latest).difference(*before)
        grew = len(before) >= MIN_HISTORY and any(before[:IN_A_ROW]) and len(new_senders) > 1
        return woke or grew
