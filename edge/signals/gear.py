"""The gear in use, from a table of ratios that is learnt while driving."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array, Columns, take
from edge.core.vehicle import Vehicle
from edge.signals.gear_table import EVIDENCE_SIZE, GearTable, combine, fit_table, gather, steady_s, suits
from edge.signals.history import or_else, steps
from edge.signals.power import Body, wheel_kw

# A new table changes with every minute of driving, and a settled one hardly at all.
REFIT_S, SETTLED_REFIT_S, SETTLED_AFTER_S = 15, 120, 2000
MIN_KMH = 5.0
# Below this the engine may be idling with the clutch down, at any ratio at all.
IDLE_RPM = 950.0
LAUNCH_RPM = 1500.0
GAINING_KMH = 18.0
# Only a hybrid speeds up with its engine stopped. Each such second counts as several with the revs out of step.
ON_BATTERY_MS2, ON_BATTERY_WEIGHT = 0.2, 5
STEADY = 0.015
ON_RATIO = 0.04
COASTING_KW = 1.0
# Slowing this fast, the engine is not pulling even up a usual hill.
COASTING_MS2 = -0.45
# How far a torque converter lets the engine run ahead, and how clear of the gear below that must stay.
COASTING_SLIP, PULLING_SLIP, CLEAR_OF_LOWER = 0.08, 0.22, 0.06


class GearState(NamedTuple):
    remembered: Array
    table: GearTable
    refit_in_s: float
    this_trip: Array = np.zeros(EVIDENCE_SIZE)
    last_ratio: float = np.nan
    last_kmh: float = np.nan


def start(remembered: Array | None = None, learning: bool = True) -> GearState:
    evidence = np.zeros(EVIDENCE_SIZE) if remembered is None else remembered
    return GearState(evidence, fit_table(evidence), REFIT_S if learning else np.inf)


def study(remembered: Array, values: Columns) -> Array:
    """The remembered evidence of gear ratios, with that of one whole trip added."""
    return combine(remembered, evidence_of(values))


def evidence_of(values: Columns) -> Array:
    return _evidence(_observe(np.nan, np.nan, values))


def step(state: GearState, values: Columns, vehicle: Vehicle) -> tuple[GearState, Columns]:
    """Names the `gear`, 0 when out of gear. `upshift_rpm` is the revs in the next gear up, if the driver has one."""
    seen = _observe(state.last_ratio, state.last_kmh, values)
    count = len(seen["rpm"])
    gear, upshift_rpm, nearest_gear = np.full((3, count), np.nan)
    shiftable = np.zeros(count)
    done = 0
    while done < count:
        rows = slice(done, int(min(done + state.refit_in_s, count)))
        block = seen if rows.stop - done == count else take(seen, rows)
        if suits(state.table, vehicle):
            automatic = vehicle.gearbox == "automatic" or (vehicle.gearbox is None and state.table.slips)
            nearest_gear[rows] = _nearest_place(state.table, block["ratio"])
            if automatic:
                gear[rows] = _name_automatic(state.table, block)
            else:
                gear[rows], upshift_rpm[rows] = _name_manual(state.table, block)
                shiftable[rows] = 1
        if np.isfinite(state.refit_in_s):
            state = _learn(state, block)
        done = rows.stop
    gear[(values["wheel_kmh"] < 1) & (values["rpm"] >= 0)] = 0
    state = state._replace(last_ratio=seen["ratio"][-1], last_kmh=seen["kmh"][-1])
    return state, {"gear": gear, "upshift_rpm": upshift_rpm, "shiftable": shiftable, "nearest_gear": nearest_gear}


def _learn(state: GearState, block: Columns) -> GearState:
    this_trip = state.this_trip + _evidence(block)
    if left_s := state.refit_in_s - len(block["rpm"]):
        return state._replace(this_trip=this_trip, refit_in_s=left_s)
    evidence = combine(state.remembered, this_trip)
    pause_s = SETTLED_REFIT_S if steady_s(evidence) > SETTLED_AFTER_S else REFIT_S
    return state._replace(this_trip=this_trip, table=fit_table(evidence), refit_in_s=pause_s)


def _observe(last_ratio: float, last_kmh: float, values: Columns) -> Columns:
    """Each second's log `ratio` of road to engine speed, its `drift` since the last, and the log `gain` in speed."""
    rpm = values["rpm"]
    kmh = np.where((values["wheel_kmh"] >= MIN_KMH) & (rpm >= 400), values["wheel_kmh"], np.nan)
    ratio = np.log(1000 * kmh / np.maximum(rpm, 1))
    drift = np.abs(steps(ratio, last_ratio))
    gain = np.log(kmh / np.concatenate(((last_kmh,), kmh[:-1])))
    accel = values["smooth_accel_ms2"]
    # The default body is close enough here, and depends on nothing that is still being learnt.
    power = wheel_kw(kmh, accel, np.zeros(len(kmh)), Body())
    seen = {"rpm": rpm, "kmh": kmh, "ratio": ratio, "drift": drift, "gain": gain, "kw": power, "accel": accel}
    return seen | {"on_battery": 1.0 * ((rpm == 0) & (values["wheel_kmh"] > GAINING_KMH) & (accel > ON_BATTERY_MS2))}


def _evidence(seen: Columns) -> Array:
    coupled = seen["rpm"] >= IDLE_RPM
    # First gear is over in two or three seconds, and is known by revs that rise in step with the speed.
    launching = (seen["rpm"] >= LAUNCH_RPM) & (seen["drift"] < 0.25 * seen["gain"])
    steady = launching | (coupled & (seen["drift"] <= STEADY + 0.6 / seen["kmh"]))
    coasting = seen["accel"] < COASTING_MS2
    gaining = coupled & (seen["gain"] > 0.03) & (seen["kmh"] > GAINING_KMH)
    in_step = gaining & (seen["drift"] < 0.4 * seen["gain"])
    ratio = seen["ratio"]
    gaining_s = int(gaining.sum() + ON_BATTERY_WEIGHT * seen["on_battery"].sum())
    return gather(ratio[steady & ~coasting], ratio[steady & coasting], gaining_s, int(in_step.sum()))


def _nearest(table: GearTable, ratio: Array) -> NDArray[np.intp]:
    return np.searchsorted((table.log_ratios[1:] + table.log_ratios[:-1]) / 2, ratio)


def _nearest_place(table: GearTable, ratio: Array) -> Array:
    """The gear as the fuel paper defines it: the nearest ratio however far off, with doubtful numbers filled in."""
    places = np.arange(1, len(table.numbers) + 1)
    numbers = or_else(table.numbers, places + np.fmax.reduce(table.numbers - places, initial=0))
    return numbers[_nearest(table, ratio)] + 0 * ratio


def _name_manual(table: GearTable, seen: Columns) -> tuple[Array, Array]:
    ratio, rpm = seen["ratio"], seen["rpm"]
    nearest = _nearest(table, ratio)
    on_ratio = np.abs(ratio - table.log_ratios[nearest]) <= ON_RATIO + 0.5 / seen["kmh"]
    number = table.numbers[nearest]
    idling = rpm < IDLE_RPM
    # During a shift the revs sweep past other gears' ratios, so the ratio must have settled.
    settled = seen["drift"] <= 2 * ON_RATIO + 0.6 / seen["kmh"]
    gear = np.where(on_ratio & settled & (~idling | (number <= 2)), number, np.nan)
    gear[idling & ~on_ratio & ~np.isnan(ratio)] = 0
    above = np.minimum(nearest + 1, len(table.numbers) - 1)
    drop = np.exp(table.log_ratios[nearest] - table.log_ratios[above])
    return gear, np.where((gear > 0) & (table.numbers[above] == gear + 1), rpm * drop, np.nan)


def _name_automatic(table: GearTable, seen: Columns) -> Array:
    """Names an automatic's gear. Converter slip only raises the revs, so it is the gear at or above the ratio seen."""
    ratio = seen["ratio"]
    tolerance = ON_RATIO + 0.5 / seen["kmh"]
    above = np.minimum(np.searchsorted(table.log_ratios, ratio - tolerance), len(table.numbers) - 1)
    slip = table.log_ratios[above] - ratio
    # If the gear below is not learnt yet, assume that it is a typical step away.
    known_below = np.diff(table.numbers, prepend=0) == 1
    room = np.where(known_below, np.diff(table.log_ratios, prepend=-np.inf), 0.2) - CLEAR_OF_LOWER
    most = np.minimum(room[above], np.where(seen["kw"] < COASTING_KW, COASTING_SLIP, PULLING_SLIP))
    return np.where((slip >= -tolerance) & (slip <= most) & (seen["rpm"] >= IDLE_RPM), table.numbers[above], np.nan)
