"""Watching the unit's own parts while the coach runs, off the tick's thread."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from edge.core.errors import StoreError
from edge.core.parking import STOPPING_KMH
from edge.core.settings import BLUETOOTH_PORT
from edge.health.board import Board
from edge.health.verdict import ECU_UNASKED, J1939, NO_FIX_ADVICE, UNREADABLE, Check, as_sent
from edge.protocol.messages import HOT_C, Tally
from edge.store import vitals
from edge.store.store import FILE_NAME, Store

log = logging.getLogger(__name__)

# The kernel looks at the supply this often, and keeps what it saw until the next look.
PERIOD_S = 2
# A fault counts once it has lasted so long. A search for the car's protocol, a cold start of the receiver, a tunnel
# and finding a BLE adapter all end sooner.
PATIENCE_S = {"adapter": 15, "ecu": 60, "gps": 30, "storage": 15}
NO_FIX_S, WIRELESS_S = 300, 90
# Power that lasts this long was switched on for more than a look at the dashboard.
IDLE_START_S = 180
SAVE_NEWS_EVERY_S, SAVE_EVERY_DRIVEN_S = 30, 300


class Seen(NamedTuple):
    """What the coach's newest tick found."""

    checks: Sequence[Check] = ()
    driving: bool = False
    """The engine runs, or the vehicle moves."""
    words: Sequence[str] = ()
    """Those by which the updater judges a new version, and knows when the vehicle is parked."""


class Watch:
    """Call `poll` every PERIOD_S. It writes when there is news, and every five minutes of driving."""

    watchful = False

    def __init__(
        self, data: Path, boot: str, board: Board, seen: Callable[[], Seen], obd_port: Callable[[], str | None]
    ) -> None:
        self._data, self._board, self._seen, self._obd_port = data, board, seen, obd_port
        if (before := vitals.load(data)).running and before.boot == boot:
            vitals.note_stop(data, boot, "unknown")
        before = self._saved = vitals.load(data)
        self._vitals = replace(before, boot=boot, running=True)
        self._may_be_idle_start = self._key_is_on = before.boot != boot
        if before.boot != boot:
            cut = before.running and _last_speed_kmh(data, before.boot) >= STOPPING_KMH
            found = Tally(dips=board.dips_while_booting() or None, power_cuts=int(cut))
            self._vitals = replace(self._vitals, crashes_in_boot=0).counting(found)
        self._failing_s: Counter[str] = Counter()
        self._seconds = self._saved_at = 0
        self._was_low = self._was_hot = False
        if not vitals.in_crash_loop(before, boot):
            self._save()

    def poll(self, hurried: bool = False) -> None:
        seen = self._seen()
        self._seconds += PERIOD_S
        self._measure(seen.driving)
        for check in seen.checks:
            if check.name in PATIENCE_S:
                self._judge(check, seen.driving)
        if seen.driving:
            self._may_be_idle_start, self._vitals = False, replace(self._vitals, idle_starts=0)
        elif self._may_be_idle_start and self._seconds == IDLE_START_S:
            self._vitals = replace(self._vitals, idle_starts=self._vitals.idle_starts + 1)
        if self._is_worth_saving():
            self._save()

    def close(self) -> None:
        self._save()

    def note_clean_stop(self) -> None:
        self._vitals = replace(self._vitals, running=False)
        self._save()

    def _measure(self, driving: bool) -> None:
        low, celsius = self._board.under_voltage(), self._board.temperature_c()
        dipped, hot = bool(low) and not self._was_low, celsius is not None and celsius >= HOT_C
        if dipped:
            log.warning("The supply is under voltage.")
        if hot and not self._was_hot:
            log.warning("The processor has reached %d °C.", HOT_C)
        self._was_low, self._was_hot = bool(low), hot
        # A supply that stays low counts again each minute.
        dips = None if low is None else int(dipped or (low and self._seconds % 60 == 0))
        self._vitals = self._vitals.counting(Tally(PERIOD_S * driving, dips, hottest_c=celsius, hot_s=PERIOD_S * hot))

    def _judge(self, check: Check, driving: bool) -> None:
        """Takes the verdict, unless a parked vehicle would give it too, or it may yet pass."""
        name, patience_s, counts = check.name, PATIENCE_S[check.name], True
        if name == "adapter" and ((port := self._obd_port() or "") == BLUETOOTH_PORT or "://" in port):
            # A wireless one may sleep while parked. But power comes with the key, so it must answer once in a boot.
            self._key_is_on = self._key_is_on and check.status != "ok"
            patience_s, counts = WIRELESS_S, driving or self._key_is_on
        elif name == "ecu":
            counts = driving or check in (UNREADABLE, J1939)
        elif check.advice.startswith(NO_FIX_ADVICE):
            patience_s, counts = NO_FIX_S, driving
        if check.status == "ok":
            self._failing_s[name] = 0
        elif counts or (check == ECU_UNASKED and self._failing_s["adapter"]):
            self._failing_s[name] += PERIOD_S
        if (check.status == "ok" or self._failing_s[name] >= patience_s) and as_sent(check) not in self._vitals.checks:
            kept = {one.name: one for one in self._vitals.checks} | {name: as_sent(check)}
            self._vitals = replace(self._vitals, checks=list(kept.values()))

    def _is_worth_saving(self) -> bool:
        # A dip may be the last thing before the power goes. Each of the first few counts, and then each doubling.
        dips, saved_dips = self._vitals.tally.dips or 0, self._saved.tally.dips or 0
        if dips > saved_dips and (dips <= 8 or dips >= 2 * saved_dips):
            return True
        # The first verdicts should make the first sync.
        if self._seconds - self._saved_at < (PERIOD_S if self._seconds < SAVE_NEWS_EVERY_S else SAVE_NEWS_EVERY_S):
            return False
        driven_s = self._vitals.tally.driven_s - self._saved.tally.driven_s
        return _news_in(self._vitals) != _news_in(self._saved) or driven_s >= SAVE_EVERY_DRIVEN_S

    def _save(self) -> None:
        self._saved = self._vitals = vitals.with_fresh_tally(self._data, self._vitals)
        self._saved_at = self._seconds
        vitals.save(self._data, self._saved)


def _news_in(found: vitals.Vitals) -> tuple[object, ...]:
    """What should not wait for the next regular write, since the power can go before it."""
    tally = found.tally
    heat = tally.hottest_c and tally.hottest_c // 2, tally.hot_s // SAVE_EVERY_DRIVEN_S
    return found.running, found.idle_starts, found.checks, heat


def _last_speed_kmh(data: Path, boot: str) -> float:
    with suppress(StoreError), Store(data / FILE_NAME) as store, store.transaction(write=False):
        return store.last_speed_kmh(boot) or 0.0
    return 0.0
