"""The kind of road, from the speeds driven on it, and the time spent idling."""

from typing import NamedTuple

import numpy as np

from edge.readings import Array, Columns
from edge.signals.history import Last, empty_tail, hold, trailing

ROADS = ("urban", "rural", "motorway")
URBAN, RURAL, MOTORWAY = map(float, range(len(ROADS)))
WINDOW_S = 90
# A road that has been slow for this long is no longer the fast one that the window remembers.
LEFT_AFTER_S = 25
RURAL_KMH, MOTORWAY_KMH = 62.0, 98.0


class RoadState(NamedTuple):
    speed: Array = empty_tail(WINDOW_S)
    not_idle: Last = Last(0.0, 0.0)


def step(state: RoadState, values: Columns) -> tuple[RoadState, Columns]:
    speed = values["speed_kmh"]
    tail, speeds = trailing(state.speed, speed)
    moving = np.maximum((speeds > 5).sum(axis=1), 20)
    rural, motorway = ((speeds > limit).sum(axis=1) / moving for limit in (RURAL_KMH, MOTORWAY_KMH))
    lately = np.fmax.reduce(speeds[:, -LEFT_AFTER_S:], axis=1)
    road = np.where((rural > 0.35) & (lately > 45), RURAL, URBAN)
    road[(motorway > 0.5) & (lately > 75)] = MOTORWAY
    not_idle, busy = hold(state.not_idle, np.where((speed < 1) & (values["rpm"] > 300), np.nan, 0.0))
    return RoadState(tail, not_idle), {"road": road + 0 * speed, "idle_s": busy.ages_s[1:]}
