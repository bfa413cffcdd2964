"""What the coach has seen of the unit's own parts, kept across restarts until the trainer has heard it."""

import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.core.files import recall, remember
from edge.protocol.messages import Count, SentCheck, Tally, Text
from edge.store import log_tail

FILE_NAME, HEARD_NAME = "vitals.json", "vitals-heard.json"
# A tally is closed after this much driving, once the trainer has heard it. It is still reported beside the next.
TALLY_S = 4 * 3600
# After so many crashes in one boot, more would only wear the card.
CRASH_LOOP = 10
_CAUSES = {"watchdog": "it hung", "timeout": "it took too long to start or stop", "oom-kill": "it ran out of memory"}


class Vitals(msgspec.Struct, frozen=True):
    boot: str = ""
    """That of the coach's last start."""
    running: bool = False
    """It has started, and no stop has been noted since."""
    stopped_s: float = 0.0
    """When it last stopped, on the monotonic clock of `boot`."""
    crashes_in_boot: Count = 0
    last_crash: Text = ""
    idle_starts: Count = 0
    checks: list[SentCheck] = []
    tally_number: Count = 0
    tally: Tally = Tally()
    earlier: Tally = Tally()

    @property
    def reported(self) -> Tally:
        return _total(self.earlier, self.tally)

    def counting(self, more: Tally) -> "Vitals":
        return replace(self, tally=_total(self.tally, more))


def _total(one: Tally, other: Tally) -> Tally:
    return Tally(
        driven_s=one.driven_s + other.driven_s,
        dips=other.dips if one.dips is None else one.dips + (other.dips or 0),
        power_cuts=one.power_cuts + other.power_cuts,
        hottest_c=max((c for c in (one.hottest_c, other.hottest_c) if c is not None), default=None),
        hot_s=one.hot_s + other.hot_s,
        crashes=one.crashes + other.crashes,
    )


def load(data: Path) -> Vitals:
    return recall(data / FILE_NAME, Vitals) or Vitals()


def save(data: Path, vitals: Vitals) -> None:
    remember(data / FILE_NAME, vitals)


def note_heard(data: Path) -> None:
    """Lets the coach close a tally that is full. It is a file apart, as the coach alone writes the vitals."""
    if (vitals := load(data)).tally.driven_s >= TALLY_S:
        remember(data / HEARD_NAME, vitals.tally_number)


def with_fresh_tally(data: Path, vitals: Vitals) -> Vitals:
    if vitals.tally.driven_s < TALLY_S or recall(data / HEARD_NAME, int) != vitals.tally_number:
        return vitals
    return replace(vitals, tally_number=vitals.tally_number + 1, tally=Tally(), earlier=vitals.tally)


def forget_crashes(data: Path) -> None:
    """Call it at a change of version, with the coach stopped. They were the other one's, and the log keeps them."""
    kept = load(data)
    tally, earlier = (replace(one, crashes=0) for one in (kept.tally, kept.earlier))
    save(data, replace(kept, crashes_in_boot=0, last_crash="", tally=tally, earlier=earlier))


def erase(data: Path) -> None:
    for name in (HEARD_NAME, FILE_NAME):
        (data / name).unlink(missing_ok=True)


def in_crash_loop(vitals: Vitals, boot: str) -> bool:
    return vitals.boot == boot and vitals.crashes_in_boot >= CRASH_LOOP


def note_stop(data: Path, boot: str, result: str, status: str = "") -> None:
    """Notes how the coach ended, given as systemd's SERVICE_RESULT and EXIT_STATUS."""
    vitals, stacks = load(data), log_tail.take_stacks(data)
    if not in_crash_loop(vitals, boot):
        vitals = replace(vitals, stopped_s=time.monotonic())
    if result == "success" or in_crash_loop(vitals, boot):
        save(data, replace(vitals, running=False))
        return
    if result in ("signal", "core-dump"):
        cause = f"signal {status} ended it"
    else:
        cause = _CAUSES.get(result) or (f"it failed with status {status}" if status else "it ended without a word")
    cause, crashes = log_tail.scrubbed(cause), 1 + (vitals.crashes_in_boot if vitals.boot == boot else 0)
    log_tail.append(data, [log_tail.stamped(f"The coach stopped: {cause}."), *stacks])
    vitals = replace(vitals, boot=boot, running=False, crashes_in_boot=crashes, last_crash=cause)
    save(data, vitals.counting(Tally(crashes=1)))
