"""The one place that decides which cue, if any, the driver sees."""

from typing import NamedTuple

import numpy as np

from edge.coach.cues import CUES, Wanted
from edge.core.readings import Array

SHOW_S = 5
# Drivers prefer advice now and then to advice all the time.
QUIET_S = 125
# A cue that is called for again between these times after it was given has been ignored. Its rest then doubles.
GRACE_S, WATCH_S, MAX_DOUBLINGS = 20, 120, 3
_BITS = 1 << np.arange(len(CUES))


class Record(NamedTuple):
    given_at: float = -np.inf
    doublings: int = 0
    ignored: bool = False


class ArbiterState(NamedTuple):
    second: int = 0
    showing: int | None = None
    records: tuple[Record, ...] = (Record(),) * len(CUES)


def step(state: ArbiterState, wanted: Wanted) -> tuple[ArbiterState, Array]:
    """For each second, an index into CUES or NaN."""
    showing, records = state.showing, list(state.records)
    latest = max(range(len(CUES)), key=lambda cue: records[cue].given_at)
    shown = np.full(len(wanted.shift), np.nan)
    for row, (called, barred) in enumerate(
        zip((_BITS @ wanted.cues).tolist(), (_BITS @ wanted.barred).tolist(), strict=True)
    ):
        now = state.second + row
        age = now - records[latest].given_at
        if showing is not None and (age >= SHOW_S or barred >> showing & 1):
            showing = None
        if GRACE_S <= age <= WATCH_S and called >> latest & 1 and not records[latest].ignored:
            record = records[latest]
            records[latest] = Record(record.given_at, min(record.doublings + 1, MAX_DOUBLINGS), True)
        if called and age >= QUIET_S:
            for cue, (given_at, doublings, ignored) in enumerate(records):
                doublings *= ignored
                if called >> cue & 1 and now - given_at >= CUES[cue].rest_s * 2**doublings:
                    showing, latest, records[cue] = cue, cue, Record(now, doublings)
                    break
        if showing is not None:
            shown[row] = showing
    return ArbiterState(state.second + len(shown), showing, tuple(records)), shown
