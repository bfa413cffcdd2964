"""The one place that decides which cue, if any, the driver sees."""

from typing import NamedTuple

import numpy as np

from edge.coach.cues import CUES, Wanted
from edge.core.readings import Array
from edge.core.series import each, series_like

# A cue that goes stale sooner still stays for the second of these, as a flash would only distract.
SHOW_S, LEAST_SHOW_S = 5, 2
# Drivers prefer advice now and then to advice all the time.
QUIET_S = 125
# An urgent cue waits only this long after another.
URGENT_QUIET_S = 15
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
    latest: int = 0
    histories: tuple[CueHistory, ...] = (CueHistory(),) * len(CUES)


def step(state: ArbiterState, wanted: Wanted) -> tuple[ArbiterState, Array]:
    """The cue shown in each second, as an index into CUES, or NaN for none."""
    showing, latest, histories = state.showing, state.latest, list(state.histories)
    shown = [np.nan] * wanted.barred.size
    # One bit for each cue, as this loop runs for every second of a trip.
    bits = [each(_BITS @ masks) for masks in (wanted.cues, wanted.stale, wanted.urgent)]
    for row, (wanted_bits, stale, urgent, barred) in enumerate(zip(*bits, each(wanted.barred), strict=True)):
        now = state.second + row
        age = now - histories[latest].given_at
        if showing is not None and (barred or age >= (LEAST_SHOW_S if stale >> showing & 1 else SHOW_S)):
            showing = None
        if GRACE_S <= age <= WATCH_S and wanted_bits >> latest & 1 and not histories[latest].ignored:
            given_at, doublings, _ = histories[latest]
            histories[latest] = CueHistory(given_at, min(doublings + 1, MAX_DOUBLINGS), ignored=True)
        if due := wanted_bits if age >= QUIET_S else wanted_bits & urgent * (age >= URGENT_QUIET_S):
            for cue, (given_at, doublings, ignored) in enumerate(histories):
                doublings = doublings if ignored else 0
                rest_s = CUES[cue].urgent_rest_s if urgent >> cue & 1 else CUES[cue].rest_s * 2**doublings
                if due >> cue & 1 and now - given_at >= rest_s:
                    showing, latest, histories[cue] = cue, cue, CueHistory(now, doublings)
                    break
        if showing is not None:
            shown[row] = showing
    return ArbiterState(state.second + len(shown), showing, latest, tuple(histories)), series_like(wanted.barred, shown)
