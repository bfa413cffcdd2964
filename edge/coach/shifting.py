"""When a shift up is safe, and when the engine labours. Both need a manual gearbox in a known gear."""

import numpy as np

from edge.core.readings import Columns, Mask
from edge.core.vehicle import Vehicle
from edge.signals.power import body_of

# The revs that a higher gear must keep, and those below which pulling hard is lugging.
SMOOTH_RPM, LUGGING_RPM = 1300.0, 1150.0
STEEP_DEG = 3.0
# The ECU's load includes hills, trailers and wind that the worked-out power misses.
HEAVY_LOAD_PCT = 70.0


def may_shift_up(values: Columns, vehicle: Vehicle) -> Mask:
    power, higher = values["wheel_kw"], values["upshift_rpm"]
    heavy = (values["slope_deg"] > STEEP_DEG) | (values["load_pct"] > HEAVY_LOAD_PCT)
    return (higher >= SMOOTH_RPM) & (power > 0) & (power < _easy_kw_per_rpm(vehicle) * higher) & ~heavy


def labours(values: Columns, vehicle: Vehicle) -> Mask:
    rpm = values["rpm"]
    pulling_hard = values["wheel_kw"] > _easy_kw_per_rpm(vehicle) * rpm
    return (values["shiftable"] > 0) & (values["gear"] >= 3) & (rpm < LUGGING_RPM) & pulling_hard


def _easy_kw_per_rpm(vehicle: Vehicle) -> float:
    return vehicle.engine.easy_nm_per_litre * body_of(vehicle).displacement_l * 2 * np.pi / 60_000
