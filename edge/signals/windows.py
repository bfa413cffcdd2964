"""Features of the last few seconds: driving style, road type and idling."""

from typing import NamedTuple

import numpy as np

from edge.readings import Array, Columns
from edge.signals.history import Last, empty_tail, hold, or_else, trailing
from edge.vehicle import Vehicle

ROADS = ("urban", "rural", "motorway")
ROAD_WINDOW_S = 90
SWING_WINDOW_S = 30
ROUGH_WINDOW_S = 10
SWING_MS2 = 0.7
# One dip is a junction or a bend. Fluctuation is speeding up and slowing down again and again.
MIN_REVERSALS = 4
FAST_KMH = 110.0
BUSY_RPM = {"diesel": 2200.0}
BUSY_PETROL_RPM = 2800.0


class WindowState(NamedTuple):
    speed: Array = empty_tail(ROAD_WINDOW_S)
    accel: Array = empty_tail(SWING_WINDOW_S)
    lateral: Array = empty_tail(2)
    rpm: Array = empty_tail(2)
    push: Last = Last()
    reversals: Array = empty_tail(SWING_WINDOW_S)
    not_idle: Last = Last(0.0, 0.0)


def step(state: WindowState, values: Columns, vehicle: Vehicle) -> tuple[WindowState, Columns]:
    """Style features are one-sided: zero is calm, or no evidence, and more is always harsher."""
    speed, accel = values["speed_kmh"], values["accel_ms2"]
    speed_tail, speeds = trailing(state.speed, speed)
    accel_tail, accels = trailing(state.accel, or_else(accel, 0.0))
    lateral_tail, laterals = trailing(state.lateral, values["lateral_ms2"])
    rpm_tail, rpms = trailing(state.rpm, values["rpm"])
    last_push, push = hold(state.push, np.where(np.abs(accel) > SWING_MS2, np.sign(accel), np.nan))
    reversal_tail, reversals = trailing(state.reversals, (push.values[1:] * push.values[:-1] < 0) * 1.0)
    idling = (speed < 1) & (values["rpm"] > 300)
    not_idle, busy = hold(state.not_idle, np.where(idling, np.nan, 0.0))

    along = _sustained(accels[:, -2:])
    accels = or_else(accels, 0.0)
    swinging = ((reversals > 0).sum(axis=1) >= MIN_REVERSALS) & (speeds[:, -SWING_WINDOW_S:].min(axis=1) > 30)
    # Engine braking down a hill burns nothing, so high revs count only under power.
    revs = np.where(values["wheel_kw"] >= 0, rpms.min(axis=1), 0.0)
    return WindowState(speed_tail, accel_tail, lateral_tail, rpm_tail, last_push, reversal_tail, not_idle), {
        "launch_ms2": np.fmax(along, 0),
        "braking_ms2": np.fmax(-along, 0),
        "cornering_ms2": np.fmax(np.abs(_sustained(laterals)), 0),
        "rough_ms2": np.sqrt((accels[:, -ROUGH_WINDOW_S:] ** 2).mean(axis=1)),
        "swing_ms2": np.where(swinging, np.abs(accels).mean(axis=1), 0.0),
        "excess_kmh": np.fmax(speeds[:, -3:].min(axis=1) - FAST_KMH, 0),
        "excess_rpm": np.fmax(revs - BUSY_RPM.get(vehicle.fuel, BUSY_PETROL_RPM), 0),
        "road": np.where(np.isnan(speed), np.nan, _road(speeds)),
        "idle_s": busy.ages_s[1:],
    }


def _sustained(pairs: Array) -> Array:
    """The mean of two seconds that agree. One bad reading moves only one of them, or both apart."""
    before, now = pairs[:, 0], pairs[:, 1]
    size = np.minimum(np.abs(before + now) / 2, 3 * np.minimum(np.abs(before), np.abs(now)))
    return np.where(before * now > 0, np.sign(now) * size, 0.0)


def _road(speeds: Array) -> Array:
    moving = np.maximum((speeds > 5).sum(axis=1), 20)
    rural, motorway = ((speeds > limit).sum(axis=1) / moving for limit in (62, 95))
    return np.where(motorway > 0.5, 2.0, np.where(rural > 0.35, 1.0, 0.0))
