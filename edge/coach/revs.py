"""The revs at which a calm driver would hold or gain the same speed."""

from typing import NamedTuple

import numpy as np

from edge.coach import shifting
from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import fmax, maximum, minimum, newest, or_else, where
from edge.core.vehicle import USUAL_RPM_AT_KMH, Vehicle
from edge.signals import style
from edge.signals.history import empty_tail, lowest, running_most, trailing
from edge.signals.power import body_of, wheel_kw

# With a manual gearbox, a calm driver gets up to speed below this share of the busy revs.
CALM_SHARE_OF_BUSY, PULLING_MS2 = 0.85, 0.5
# An automatic stays below these revs for a light foot, unless the road or its top gear needs more.
LIGHT_FOOT_RPM = 1500.0
# Its converter lets the revs run this much ahead of the top gear's. Revs while slowing faster than this are free.
SLIP, HOLDING_MS2 = 1.05, -0.15
# In the Ann Arbor fleet, revs rise by this much for each W/kg that goes into speed, beyond what a light foot puts in.
RPM_PER_W_KG, LIGHT_FOOT_W_KG = 55.0, 5.0
# A gear counts as driven after pulling in it for this long, above idle.
IN_GEAR_S, IN_GEAR_RPM = 3, 1000.0


class RevsState(NamedTuple):
    kmh_per_rpm: Array = empty_tail(IN_GEAR_S)
    top_kmh_per_rpm: float = 1e-9
    """The highest gear of the trip so far."""


def step(state: RevsState, values: Columns, vehicle: Vehicle) -> tuple[RevsState, Array, Array]:
    """Gives the revs, which are guessed if they are not reported, and the calm driver's."""
    speed, accel, rpm = values["speed_kmh"], values["smooth_accel_ms2"], values["rpm"]
    usual: Array = np.interp(speed, USUAL_RPM_AT_KMH, vehicle.engine.usual_rpm)
    if vehicle.drivetrain.has_motor:
        return state, usual, usual
    pulling = values["wheel_kw"] > 0
    gearing = where(pulling & (rpm > IN_GEAR_RPM), speed / fmax(rpm, IN_GEAR_RPM), 0.0)
    tail, gearings = trailing(state.kmh_per_rpm, gearing)
    top_gearing = running_most(state.top_kmh_per_rpm, lowest(gearings))

    by_hand = maximum(style.top_gear_rpm(speed, vehicle), CALM_SHARE_OF_BUSY * style.busy_rpm(vehicle))
    calm = where(accel > PULLING_MS2, by_hand, np.inf)
    gentle_kw = wheel_kw(speed, minimum(accel, PULLING_MS2), values["slope_deg"], body_of(vehicle))
    needed = maximum(SLIP * speed / top_gearing, gentle_kw / shifting.easy_kw_per_rpm(vehicle))
    # A high load with little to show for it is a hill, a trailer or the wind.
    burdened = (values["load_pct"] > shifting.HEAVY_LOAD_PCT) & (accel < PULLING_MS2)
    manual = (values["shiftable"] > 0) | np.bool_(vehicle.gearbox == "manual")
    by_foot = (accel > HOLDING_MS2) & pulling & ~(manual | burdened)
    calm = where(by_foot, minimum(maximum(needed, LIGHT_FOOT_RPM), calm), calm)
    guessed = usual + RPM_PER_W_KG * fmax(accel * speed / KMH_PER_MS - LIGHT_FOOT_W_KG, 0)
    return RevsState(tail, newest(top_gearing)), or_else(rpm, guessed), or_else(minimum(rpm, calm), usual)
