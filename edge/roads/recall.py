"""Finding the stretch under the vehicle, and what is known of it."""

import numpy as np

from edge.core.readings import Columns
from edge.core.series import anywhere, full_like, known, maximum, or_else
from edge.roads.known import KnownRoads
from edge.roads.memory import FIELDS
from edge.roads.stretches import keys_of

_NAMES = {whose: [f"{whose}_{name}" for name in ("passes", *FIELDS)] for whose in ("own", "fleet")}


def recalled(readings: Columns, roads: KnownRoads) -> Columns:
    """Gives `own_passes` and `fleet_passes`, and `own_FIELD` and `fleet_FIELD`. All are 0 with no passes."""
    lat, lon, heading = readings["lat"], readings["lon"], readings["heading_deg"]
    placed = known(lat + heading)
    keys = keys_of(or_else(lat, 0.0), or_else(lon, 0.0), or_else(heading, 0.0))
    found: Columns = {}
    for names, memory in zip(_NAMES.values(), roads, strict=True):
        rows = memory.keys[:-1].searchsorted(keys)
        if len(memory.keys) and anywhere(passed := placed & (memory.keys[rows] == keys)):
            table = np.empty((len(names), *lat.shape))
            table[0], table[1:] = memory.passes[rows], memory.means[rows].T
            found.update(zip(names, table * passed, strict=True))
        else:
            found |= dict.fromkeys(names, full_like(lat, 0))
    own, fleet = found["own_passes"] * found["own_slope_known"], found["fleet_passes"] * found["fleet_slope_known"]
    found["slope_passes"] = own + fleet
    summed = found["own_passes"] * found["own_slope_deg"] + found["fleet_passes"] * found["fleet_slope_deg"]
    found["known_slope_deg"] = summed / maximum(own + fleet, 1e-9)
    return found
