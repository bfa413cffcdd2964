"""How the better drivers brake and cruise: on these stretches if they are known, or else in driving like this."""

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import anywhere, clip, fmin, full_like, maximum, minimum, or_else
from edge.core.vehicle import Vehicle
from edge.signals import style

# The joules braked away per kg and metre at each pace, which one Ann Arbor trip in seven stays under.
PACES_KMH, BRAKED_MS2 = (10, 30, 50, 70, 90, 110), (0.052, 0.048, 0.044, 0.032, 0.018, 0.005)
PACE_S = 120
# The better drivers are this many standard deviations below a stretch's mean. In braking it is less than in speed,
# because much of the spread is the luck of the lights, which evens out over a trip.
BRAKING_SPREADS, SPEED_SPREADS = 0.4, 0.7
# A vehicle's own passes may all be by one poor driver. The better drivers brake away this share of what others do.
SHARE_OF_OWN_BRAKING = 0.75
# A stretch with this many passes counts as much as the kind of driving.
EVEN_PASSES = 3.0
# Below this speed, going slower saves next to nothing. Nor is a road excused much above the thrifty speed.
LEAST_CRUISE_KMH, MOST_ABOVE_THRIFTY_KMH = 70.0, 10.0


def braked_w_per_kg(values: Columns) -> Array:
    """What they brake away over the road of each second of a whole trip."""
    speed = or_else(values["speed_kmh"], 0.0)
    seconds, so_far = np.arange(len(speed)), np.append(0, speed.cumsum())
    first, stop = np.maximum(seconds - PACE_S // 2, 0), np.minimum(seconds + PACE_S // 2, len(speed))
    by_kind = np.interp((so_far[stop] - so_far[first]) / (stop - first), PACES_KMH, BRAKED_MS2)
    own, fleet = (_below_mean(values, f"{whose}_braked_ms2", BRAKING_SPREADS) for whose in ("own", "fleet"))
    return _by_passes(values, by_kind, SHARE_OF_OWN_BRAKING * own, fleet) * speed / KMH_PER_MS


def cruise_kmh(values: Columns, vehicle: Vehicle) -> Array:
    """The speed above which they do not cruise here."""
    thrifty = style.norms(vehicle).thrifty_kmh
    if not anywhere(values["speed_kmh"] > LEAST_CRUISE_KMH):
        return full_like(values["speed_kmh"], thrifty)
    own, fleet = (_below_mean(values, f"{whose}_kmh", SPEED_SPREADS) for whose in ("own", "fleet"))
    known = fmin(_by_passes(values, thrifty, minimum(own, thrifty), fleet), values["limit_kmh"])
    return clip(known, LEAST_CRUISE_KMH, thrifty + MOST_ABOVE_THRIFTY_KMH)


def _below_mean(values: Columns, field: str, spreads: float) -> Array:
    mean = values[field]
    return maximum(mean - spreads * np.sqrt(maximum(values[f"{field}_squared"] - mean**2, 0)), 0)


def _by_passes(values: Columns, by_kind: Array | float, own: Array, fleet: Array) -> Array:
    """The fleet's value, or else the vehicle's own, each trusted as far as its passes allow."""

    def towards(value: Array, passes: Array, before: Array | float) -> Array:
        blended: Array = before + (value - before) * passes / (passes + EVEN_PASSES)
        return blended

    return towards(fleet, values["fleet_passes"], towards(own, values["own_passes"], by_kind))
