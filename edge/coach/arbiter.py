"""The one place that decides which cue, if any, the driver sees."""

from typing import NamedTuple

import numpy as np

from edge.coach.cues import CUES, Wanted
from edge.core.readings import Array

SHOW_S = 5
# Drivers prefer advice now and then to advice all the time.
QUIET_S = 125
# A cue that is needed again between these times after it was shown was ignored, and then rests twice as long.
GRACE_S, WATCH_S, MAX_DOUBLINGS = 20, 120, 3
_BITS = 1 << np.arange(len(CUES))


class CueHistory(NamedTuple):
    given_at: float = -np.inf
    doublings: int = 0
    ignored: bool = False


class ArbiterState(NamedTuple):
    second: int = 0
    showing: int | None = None
    histories: tuple[CueHistory, ...] = (CueHistory(),) * len(CUES)


def step(state: ArbiterState, wanted: Wanted) -> tuple[ArbiterState, Array]:
    """The cue shown in each second, as an index into CUES, or NaN for none."""
    showing, histories = state.showing, list(state.histories)
    latest = max(range(len(CUES)), key=lambda cue: histories[cue].given_at)
    shown = np.full(len(wanted.shift), np.nan)
    # One bit for each cue, as this loop runs for every second of a trip.
    wanted_by_row, barred_by_row = (_BITS @ wanted.cues).tolist(), (_BITS @ wanted.barred).tolist()
    for row, (wanted_bits, barred) in enumerate(zip(wanted_by_row, barred_by_row, strict=True)):
        now = state.second + row
        age = now - histories[latest].given_at
        if showing is not None and (age >= SHOW_S or barred >> showing & 1):
            showing = None
        if GRACE_S <= age <= WATCH_S and wanted_bits >> latest & 1 and not histories[latest].ignored:
            given_at, doublings, _ = histories[latest]
            histories[latest] = CueHistory(given_at, min(doublings + 1, MAX_DOUBLINGS), ignored=True)
        if wanted_bits and age >= QUIET_S:
            for cue, (given_at, doublings, ignored) in enumerate(histories):
                doublings = doublings if ignored else 0
                if wanted_bits >> cue & 1 and now - given_at >= CUES[cue].rest_s * 2**doublings:
                    showing, latest, histories[cue] = cue, cue, CueHistory(now, doublings)
                    break
        if showing is not None:
            shown[row] = showing
    return ArbiterState(state.second + len(shown), showing, tuple(histories)), shown
