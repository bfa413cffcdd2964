"""The one place that decides which cue, if any, the driver sees."""

from typing import NamedTuple

import numpy as np

from edge.coach.cues import CUES, Wanted
from edge.readings import Array

SHOW_S = 5
# Drivers prefer advice now and then to advice all the time.
QUIET_S = 60


class ArbiterState(NamedTuple):
    second: int = 0
    showing: int = 0
    showing_until: int = 0
    quiet_until: int = 0
    resting_until: tuple[int, ...] = (0,) * len(CUES)


def step(state: ArbiterState, wanted: Wanted) -> tuple[ArbiterState, Array]:
    """For each second, an index into CUES or NaN."""
    first, showing, showing_until, quiet_until, resting = state
    resting_until = list(resting)
    shown = np.full(len(wanted.busy), np.nan)
    shown[: max(showing_until - first, 0)] = showing
    for row in np.flatnonzero(wanted.cues.any(axis=0) & ~wanted.busy).tolist():
        now = first + row
        if now < quiet_until:
            continue
        for cue in np.flatnonzero(wanted.cues[:, row]).tolist():
            if now >= resting_until[cue]:
                showing, showing_until, quiet_until = cue, now + SHOW_S, now + QUIET_S
                resting_until[cue] = now + CUES[cue].rest_s
                shown[row : row + SHOW_S] = cue
                break
    shown[wanted.busy] = np.nan
    return ArbiterState(first + len(shown), showing, showing_until, quiet_until, tuple(resting_until)), shown
