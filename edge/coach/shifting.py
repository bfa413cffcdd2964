"""When a shift up is safe, when the engine labours, and the arrow that says so. All need a manual in a known gear."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns, Mask
from edge.core.series import where
from edge.core.vehicle import Vehicle
from edge.signals.history import Last, Windows, empty_tails, highest, hold, lowest
from edge.signals.power import body_of

# The revs that a higher gear must keep, and those below which pulling hard is lugging.
SMOOTH_RPM, LUGGING_RPM = 1300.0, 1150.0
STEEP_DEG = 3.0
# The ECU's load includes hills, trailers and wind that the worked-out power misses.
HEAVY_LOAD_PCT = 70.0
# A shift up is called for once it would save this share of the fuel rate for this long.
SHIFT_SAVING, SHIFT_AFTER_S = 0.04, 3
# A driver who gains speed faster than this is about to shift anyway.
ABOUT_TO_SHIFT_MS2 = 0.4
# Nor is it called for on a climb that may be steep a second later.
NEARLY_STEEP_DEG = 2.0
_NO_TAILS = empty_tails(called=SHIFT_AFTER_S, due=3)


class ArrowState(NamedTuple):
    tails: Columns = _NO_TAILS
    due: Last = Last(0.0, 0.0)


def arrow(
    state: ArrowState, values: Columns, vehicle: Vehicle, settled: Mask, barred: Mask
) -> tuple[ArrowState, Array, Array]:
    """The arrow, and the shift that is due: 1 for up, -1 for down, and else 0.

    A shift falls due only in `settled` seconds, and stays so while it is possible in the same gear.
    """
    recent = Windows(state.tails)
    # The gear is part of the value, so that a gear change restarts the wait.
    possible = where(barred, 0, values["gear"] * may_shift_up(values, vehicle) - labours(values, vehicle))
    saves = values["lost_late_shift"] > SHIFT_SAVING * values["demand_lph"]
    fleeting = (values["smooth_accel_ms2"] > ABOUT_TO_SHIFT_MS2) | (values["slope_deg"] > NEARLY_STEEP_DEG)
    called = recent("called", possible)
    falls_due = (lowest(called) == highest(called)) & settled & ((possible < 0) | (saves & ~fleeting))
    kept = where(called[-2] == possible, np.nan, 0.0)
    last_due, held = hold(state.due, where(falls_due, np.sign(possible), kept))
    due = recent("due", held.value)
    # An arrow that has just appeared stays for a second more, as a flash would only distract.
    lingering = where((abs(due[1]) > 0) & (due[1] != due[0]) & ~barred, due[1], due[2])
    return ArrowState(recent.tails, last_due), lingering, held.value


def may_shift_up(values: Columns, vehicle: Vehicle) -> Mask:
    power, higher = values["wheel_kw"], values["upshift_rpm"]
    heavy = (values["slope_deg"] > STEEP_DEG) | (values["load_pct"] > HEAVY_LOAD_PCT)
    return (higher >= SMOOTH_RPM) & (power > 0) & (power < easy_kw_per_rpm(vehicle) * higher) & ~heavy


def labours(values: Columns, vehicle: Vehicle) -> Mask:
    rpm = values["rpm"]
    pulling_hard = values["wheel_kw"] > easy_kw_per_rpm(vehicle) * rpm
    return (values["shiftable"] > 0) & (values["gear"] >= 3) & (rpm < LUGGING_RPM) & pulling_hard


def easy_kw_per_rpm(vehicle: Vehicle) -> float:
    return vehicle.engine.easy_nm_per_litre * body_of(vehicle).displacement_l * 2 * np.pi / 60_000
