"""The gear in use, from a table of ratios that is learnt while driving."""

from typing import NamedTuple

import numpy as np

from edge.readings import Array, Columns, Mask
from edge.signals.gear_table import BINS, GearTable, combine, fit_table, histogram
from edge.vehicle import Vehicle

REFIT_EVERY_S = 15
MIN_KMH = 5.0
# Below this the engine may be idling with the clutch down, at any ratio at all.
IDLE_RPM = 950.0
STEADY = 0.015
ON_RATIO = 0.04
CONVERTER_SLIP = 0.06


class GearState(NamedTuple):
    remembered: Array
    table: GearTable
    learning: bool
    this_trip: Array = np.zeros(BINS)
    second: int = 0
    last_ratio: float = np.nan

    def counts(self) -> Array:
        """All that is worth remembering for the next trip."""
        return combine(self.remembered, self.this_trip)


def start(remembered: Array, learning: bool = True) -> GearState:
    return GearState(remembered, fit_table(remembered), learning)


def study(remembered: Array, values: Columns) -> Array:
    """The histogram after a whole trip, without naming its gears."""
    ratio, steady = _ratios(np.nan, values)
    return combine(remembered, histogram(ratio[steady & (values["rpm"] >= IDLE_RPM)]))


def step(state: GearState, values: Columns, vehicle: Vehicle) -> tuple[GearState, Columns]:
    """`gear` is 0 out of gear. `upshift_rpm` is set where the driver has a known gear to shift up to."""
    rpm, speed = values["rpm"], values["wheel_kmh"]
    ratio, steady = _ratios(state.last_ratio, values)
    gear, upshift_rpm = np.full((2, len(rpm)), np.nan)
    shiftable = np.zeros(len(rpm))
    done = 0
    while done < len(rpm):
        size = REFIT_EVERY_S - state.second % REFIT_EVERY_S if state.learning else len(rpm)
        rows = slice(done, min(done + size, len(rpm)))
        if len(state.table.numbers) and vehicle.gearbox != "cvt":
            automatic = vehicle.gearbox == "automatic" or (vehicle.gearbox is None and state.table.slips)
            shiftable[rows] = not automatic
            gear[rows], upshift_rpm[rows] = _name(
                state.table, ratio[rows], steady[rows], speed[rows], rpm[rows], automatic
            )
        state = state._replace(second=state.second + rows.stop - done)
        if state.learning:
            lesson = ratio[rows][steady[rows] & (rpm[rows] >= IDLE_RPM)]
            state = state._replace(this_trip=state.this_trip + histogram(lesson))
            if state.second % REFIT_EVERY_S == 0:
                state = state._replace(table=fit_table(state.counts()))
        done = rows.stop
    gear[(speed < 1) & (rpm >= 0)] = 0
    return state._replace(last_ratio=ratio[-1]), {
        "gear": gear,
        "upshift_rpm": upshift_rpm,
        "shiftable": shiftable,
    }


def _ratios(before: float, values: Columns) -> tuple[Array, Mask]:
    rpm, speed = values["rpm"], values["wheel_kmh"]
    speed = np.where((speed >= MIN_KMH) & (rpm >= 400), speed, np.nan)
    ratio = np.log(1000 * speed / np.maximum(rpm, 1))
    change = ratio - np.concatenate(((before,), ratio[:-1]))
    return ratio, np.abs(change) <= STEADY + 0.6 / speed


def _name(
    table: GearTable, ratio: Array, steady: Mask, speed: Array, rpm: Array, automatic: bool
) -> tuple[Array, Array]:
    nearest = np.searchsorted((table.log_ratios[1:] + table.log_ratios[:-1]) / 2, ratio)
    off = ratio - table.log_ratios[nearest]
    tolerance = ON_RATIO + 0.5 / np.maximum(speed, MIN_KMH)
    on_ratio = (off <= tolerance) & (off >= -tolerance - automatic * CONVERTER_SLIP)
    number = table.numbers[nearest]
    idling = rpm < IDLE_RPM
    gear = np.where(on_ratio & (~idling | (steady & (number <= 2))), number, np.nan)
    if automatic:
        return gear, np.full(len(gear), np.nan)
    gear[idling & ~on_ratio & ~np.isnan(ratio)] = 0
    above = np.minimum(nearest + 1, len(table.numbers) - 1)
    drop = np.exp(table.log_ratios[nearest] - table.log_ratios[above])
    return gear, np.where((gear > 0) & (table.numbers[above] == gear + 1), rpm * drop, np.nan)
