"""How a trip moved along each stretch, from speed alone, so that it compares with any other vehicle's pass."""

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Columns
from edge.core.series import or_else
from edge.roads.stretches import Keys
from edge.signals.braking import braked_w_per_kg

# `air` is the distance times the square of the speed in m/s. `pace_kmh` is the mean speed of the minutes around.
MOTION = np.dtype(
    [("key", "<i8"), *((name, "<f4") for name in ("km", "seconds", "air", "braked_j_per_kg", "pace_kmh"))]
)
PACE_S, PACE_STEP_KMH = 120, 10
# No road holds a vehicle up for longer at one spot. The rest of such a stop is under the key IDLING.
LONGEST_WAIT_S = 180
IDLING = -1


def motion_of(values: Columns, stretches: Keys) -> np.ndarray:
    """An array of MOTION. `stretches` is negative for a second with no position, and those are grouped by pace."""
    speed = or_else(values["speed_kmh"], 0.0)
    second, so_far = np.arange(len(speed)), np.append(0, speed.cumsum())
    first, stop = np.maximum(second - PACE_S // 2, 0), np.minimum(second + PACE_S // 2, len(speed))
    pace = (so_far[stop] - so_far[first]) / (stop - first)
    waited_s = second - np.maximum.accumulate(np.where(speed > 0, second, 0))
    keys = np.where(stretches >= 0, stretches, IDLING - 1 - (pace // PACE_STEP_KMH).astype(int))
    keys = np.where(waited_s > LONGEST_WAIT_S, IDLING, keys)
    counted = ~np.isnan(values["speed_kmh"]) & ((keys != IDLING) | (values["rpm"] > 0))
    found, at = np.unique(keys[counted], return_inverse=True)
    km = speed / 3600
    sums = {
        "km": km,
        "seconds": np.ones(len(km)),
        "air": km * (speed / KMH_PER_MS) ** 2,
        "braked_j_per_kg": braked_w_per_kg(speed, values["smooth_accel_ms2"]),
        "pace_kmh": pace,
    }
    motion = np.empty(len(found), MOTION)
    motion["key"] = found
    for name, amounts in sums.items():
        motion[name] = np.bincount(at, amounts[counted], len(found))
    motion["pace_kmh"] /= motion["seconds"]
    return motion
