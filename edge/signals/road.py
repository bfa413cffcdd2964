"""The kind of road, from the map or else from the speeds driven on it, and the time spent idling."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Columns
from edge.core.series import maximum, or_else, where
from edge.core.vehicle import Vehicle
from edge.signals.history import Counts, Last, hold, no_flags

ROADS = ("urban", "rural", "motorway")
URBAN, RURAL, MOTORWAY = map(float, range(len(ROADS)))
WINDOW_S = 90
# After this long at low speed the vehicle has left the fast road, whatever the longer window says.
LEFT_AFTER_S = 25
RURAL_KMH, MOTORWAY_KMH = 62.0, 98.0
_NO_FLAGS = no_flags(moving=WINDOW_S, rural=WINDOW_S, motorway=WINDOW_S, brisk=LEFT_AFTER_S, fast=LEFT_AFTER_S)


class RoadState(NamedTuple):
    flags: dict[str, bytes] = _NO_FLAGS
    not_idle: Last = Last(0.0, 0.0)


def step(state: RoadState, values: Columns, vehicle: Vehicle) -> tuple[RoadState, Columns]:
    speed, count = values["speed_kmh"], Counts(state.flags)
    moving = maximum(count("moving", speed > 5), 20)
    rural = (count("rural", speed > RURAL_KMH) / moving > 0.35) & (count("brisk", speed > 45) > 0)
    motorway = (count("motorway", speed > MOTORWAY_KMH) / moving > 0.5) & (count("fast", speed > 75) > 0)
    road = where(motorway, MOTORWAY, where(rural, RURAL, URBAN))
    if "map_road" in values:
        road = or_else(values["map_road"], road)
    # A hybrid runs its engine at a stop to warm or charge itself, which is not the driver's doing.
    idling = (speed < 1) & (values["rpm"] > 300) & np.bool_(vehicle.drivetrain.idles)
    not_idle, busy = hold(state.not_idle, where(idling, np.nan, 0.0))
    return RoadState(count.tails, not_idle), {"road": road + 0 * speed, "idle_s": busy.age_s}
