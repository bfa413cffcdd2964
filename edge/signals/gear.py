"""The gear in use, from a table of ratios that is learnt while driving."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array, Columns, join, take
from edge.core.series import as_number, full_like, known, maximum, minimum, newest, or_else, where
from edge.core.vehicle import Vehicle
from edge.signals.gear_table import EVIDENCE_SIZE, GearTable, combine, fit_table, gather, steady_s, suits
from edge.signals.history import earlier, steps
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


class Gears(NamedTuple):
    """A table, and what naming needs of it every second."""

    table: GearTable
    borders: Array
    """The log ratios halfway between the gears."""
    places: Array
    """The gears as the fuel paper numbers them, with doubtful numbers filled in."""
    numbers_above: Array
    rpm_shares_above: Array
    room_to_slip: Array


class GearState(NamedTuple):
    remembered: Array
    gears: Gears
    refit_in_s: float
    this_trip: Array = np.zeros(EVIDENCE_SIZE)
    unlearnt: tuple[Columns, ...] = ()
    """What was seen since the last refit."""
    last_ratio: float = np.nan
    last_kmh: float = np.nan


def start(remembered: Array | None = None, learning: bool = True) -> GearState:
    evidence = np.zeros(EVIDENCE_SIZE) if remembered is None else remembered
    return GearState(evidence, _gears_of(fit_table(evidence)), REFIT_S if learning else np.inf)


def study(remembered: Array, values: Columns) -> Array:
    """The remembered evidence of gear ratios, with that of one whole trip added."""
    return combine(remembered, evidence_of(values))


def evidence_of(values: Columns) -> Array:
    return _evidence(_observe(np.nan, np.nan, values))


def step(state: GearState, values: Columns, vehicle: Vehicle) -> tuple[GearState, Columns]:
    """Names the `gear`, 0 when out of gear. `upshift_rpm` is the revs in the next gear up, if the driver has one."""
    seen = rest = _observe(state.last_ratio, state.last_kmh, values)
    blocks = []
    while rest["rpm"].size > state.refit_in_s:
        block, rest = take(rest, slice(int(state.refit_in_s))), take(rest, slice(int(state.refit_in_s), None))
        blocks.append(_name(state.gears, block, vehicle))
        state = _learn(state, block)
    named = _name(state.gears, rest, vehicle)
    named = join([*blocks, named]) if blocks else named
    named["gear"] = where((values["wheel_kmh"] < 1) & (values["rpm"] >= 0), 0.0, named["gear"])
    return _learn(state, rest)._replace(last_ratio=newest(seen["ratio"]), last_kmh=newest(seen["kmh"])), named


def _learn(state: GearState, block: Columns) -> GearState:
    if state.refit_in_s == np.inf:
        return state
    unlearnt = (*state.unlearnt, block)
    if left_s := state.refit_in_s - block["rpm"].size:
        return GearState(state.remembered, state.gears, left_s, state.this_trip, unlearnt)
    this_trip = state.this_trip + _evidence(join(unlearnt))
    evidence = combine(state.remembered, this_trip)
    pause_s = SETTLED_REFIT_S if steady_s(evidence) > SETTLED_AFTER_S else REFIT_S
    return GearState(state.remembered, _gears_of(fit_table(evidence)), pause_s, this_trip)


def _gears_of(table: GearTable) -> Gears:
    ratios, numbers = table.log_ratios, table.numbers
    places = np.arange(1, len(numbers) + 1)
    above = np.minimum(places, len(numbers) - 1)
    # If the gear below is not learnt yet, assume that it is a typical step away.
    step_below = np.where(steps(numbers, 0) == 1, steps(ratios, -np.inf), 0.2)
    return Gears(
        table,
        borders=(ratios[1:] + ratios[:-1]) / 2,
        places=or_else(numbers, places + np.fmax.reduce(numbers - places, initial=0)),
        numbers_above=numbers[above],
        rpm_shares_above=np.exp(ratios - ratios[above]),
        room_to_slip=step_below - CLEAR_OF_LOWER,
    )


def _observe(last_ratio: float, last_kmh: float, values: Columns) -> Columns:
    """Each second's log `ratio` of road to engine speed, its `drift` since the last, and the log `gain` in speed."""
    rpm = values["rpm"]
    kmh = where((values["wheel_kmh"] >= MIN_KMH) & (rpm >= 400), values["wheel_kmh"], np.nan)
    ratio = np.log(1000 * kmh / maximum(rpm, 1))
    drift = abs(steps(ratio, last_ratio))
    gain = np.log(kmh / earlier(last_kmh, kmh))
    accel = values["smooth_accel_ms2"]
    # The default body is close enough here, and depends on nothing that is still being learnt.
    power = wheel_kw(kmh, accel, full_like(kmh, 0), Body())
    seen = {"rpm": rpm, "kmh": kmh, "ratio": ratio, "drift": drift, "gain": gain, "kw": power, "accel": accel}
    seen["on_battery"] = as_number((rpm == 0) & (values["wheel_kmh"] > GAINING_KMH) & (accel > ON_BATTERY_MS2))
    return seen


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


def _name(gears: Gears, seen: Columns, vehicle: Vehicle) -> Columns:
    """`nearest_gear` is the gear as the fuel paper defines it: the nearest ratio, however far off."""
    ratio = seen["ratio"]
    gear = upshift_rpm = nearest_gear = full_like(ratio, np.nan)
    by_hand = False
    if suits(gears.table, vehicle):
        nearest = gears.borders.searchsorted(ratio)
        nearest_gear = gears.places[nearest] + 0 * ratio
        by_hand = not (vehicle.gearbox == "automatic" or (vehicle.gearbox is None and gears.table.slips))
        gear, upshift_rpm = _name_manual(gears, nearest, seen) if by_hand else (_name_automatic(gears, seen), gear)
    shiftable = full_like(ratio, by_hand)
    return {"gear": gear, "upshift_rpm": upshift_rpm, "shiftable": shiftable, "nearest_gear": nearest_gear}


def _name_manual(gears: Gears, nearest: NDArray[np.intp], seen: Columns) -> tuple[Array, Array]:
    ratio, rpm = seen["ratio"], seen["rpm"]
    on_ratio = abs(ratio - gears.table.log_ratios[nearest]) <= ON_RATIO + 0.5 / seen["kmh"]
    number = gears.table.numbers[nearest]
    idling = rpm < IDLE_RPM
    # During a shift the revs sweep past other gears' ratios, so the ratio must have settled.
    settled = seen["drift"] <= 2 * ON_RATIO + 0.6 / seen["kmh"]
    gear = where(on_ratio & settled & (~idling | (number <= 2)), number, np.nan)
    gear = where(idling & ~on_ratio & known(ratio), 0.0, gear)
    has_next = (gear > 0) & (gears.numbers_above[nearest] == gear + 1)
    return gear, where(has_next, rpm * gears.rpm_shares_above[nearest], np.nan)


def _name_automatic(gears: Gears, seen: Columns) -> Array:
    """Names an automatic's gear. Converter slip only raises the revs, so it is the gear at or above the ratio seen."""
    table, ratio = gears.table, seen["ratio"]
    tolerance = ON_RATIO + 0.5 / seen["kmh"]
    above = table.log_ratios[:-1].searchsorted(ratio - tolerance)
    slip = table.log_ratios[above] - ratio
    most = minimum(gears.room_to_slip[above], where(seen["kw"] < COASTING_KW, COASTING_SLIP, PULLING_SLIP))
    return where((slip >= -tolerance) & (slip <= most) & (seen["rpm"] >= IDLE_RPM), table.numbers[above], np.nan)
