"""For each second of a finished trip: whether the vehicle then slowed, to what speed, where, and why."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import or_else
from edge.signals.history import filled

Rows = NDArray[np.intp]

# The vehicle slowed if it lost this much speed within this time.
FALL_KMH, AHEAD_S = 20.0, 25
# A slower pass is in a queue, and says nothing of what a vehicle at speed will meet.
FAST_KMH = 35.0
# Speed creeps on down by this much after the braking is over.
CREEP_KMH = 2.0
STILL_SLOWING_S = 22
# More than a vehicle in gear slows by itself.
BRAKING_MS2 = 0.7
STOP_KMH, TURN_KMH, TURN_DEG, TURN_S = 18.0, 32.0, 55.0, 4
BEND_MS2 = 1.0
# At a crest, the road is this steep uphill some seconds before the lowest speed, and downhill after it.
CREST_DEG, CREST_S = 1.0, 8
# Past a lower limit, the speed rises again by less than this.
REGAINED_KMH = 12.0


def ahead_of(values: Columns, slope_deg: Array) -> Columns:
    """The fields of the road memory that tell of slowing down."""
    speed = or_else(filled(values["speed_kmh"]), 0.0)
    coming = sliding_window_view(np.append(speed, np.full(AHEAD_S, speed[-1])), len(speed))
    now, lowest = np.arange(len(speed)), coming.min(axis=0)
    slowest = np.minimum(now + (coming <= lowest + CREEP_KMH).argmax(axis=0), now[-1])
    # A slowdown that is still going on when the window ends is followed to its end. That place is the same whether the
    # driver rolls or brakes, so heeding the sign does not bring it on sooner each time.
    bottom, goes_on = slowest, slowest - now >= STILL_SLOWING_S
    for following in (goes_on, goes_on & goes_on[slowest]):
        bottom = np.where(following, slowest[bottom], bottom)
    kmh = np.minimum(lowest, speed[bottom])
    reasons = _reasons(bottom, speed, lowest, coming.max(axis=0), values["heading_deg"], slope_deg)
    # Rolling, and then speeding up again, may only be the answer to a sign that is out of date.
    brakings = (or_else(values["smooth_accel_ms2"], -np.inf) < -BRAKING_MS2).cumsum()
    had_to = (brakings[bottom] > brakings) | (kmh < TURN_KMH) | np.any(list(reasons.values()), axis=0)
    fast = speed >= FAST_KMH
    slowed = fast & (speed - lowest >= FALL_KMH) & had_to
    metres, height_m = (speed / KMH_PER_MS).cumsum(), (speed / KMH_PER_MS * np.radians(or_else(slope_deg, 0))).cumsum()
    return {
        "fast": 1.0 * fast,
        "lowest_kmh": fast * lowest,
        "lowest_kmh_squared": fast * lowest**2,
        "slowed": 1.0 * slowed,
        "slowed_to_kmh": slowed * kmh,
        "slowed_after_m": slowed * (metres[bottom] - metres),
        "slowed_climb_m": slowed * (height_m[bottom] - height_m),
    } | {name: 1.0 * (slowed & applies) for name, applies in reasons.items()}


def _reasons(
    bottom: Rows, speed: Array, lowest: Array, highest: Array, heading: Array, slope_deg: Array
) -> dict[str, NDArray[np.bool_]]:
    """Why the speed was lowest at `bottom`. The rest are junctions: a stop, a turn, or a dip for a light or a queue."""

    def around(values: Array, seconds: int) -> Array:
        return values.take(bottom + seconds, mode="clip")

    heading, kmh = filled(heading), speed[bottom]
    turn_deg = np.abs((around(heading, TURN_S) - around(heading, -TURN_S) + 180) % 360 - 180)
    open_road = (kmh >= STOP_KMH) & ~((turn_deg >= TURN_DEG) & (kmh < TURN_KMH))
    bend = open_road & (np.radians(turn_deg) / (2 * TURN_S) * kmh / KMH_PER_MS >= BEND_MS2)
    crest = open_road & ~bend & (around(slope_deg, -CREST_S) > CREST_DEG) & (around(slope_deg, CREST_S) < -CREST_DEG)
    stayed_slow = (highest[bottom] - kmh < REGAINED_KMH) & (lowest[bottom] >= STOP_KMH)
    return {"for_bend": bend, "for_crest": crest, "for_lower_limit": open_road & ~bend & ~crest & stayed_slow}
