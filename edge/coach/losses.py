"""The energy that each habit costs: the demand model's burn, less its burn on the same road driven as advised."""

from typing import NamedTuple

import numpy as np

from edge.coach.events import emergency_ms2
from edge.coach.shifting import may_shift_up
from edge.core.readings import Array, Columns
from edge.core.vehicle import USUAL_RPM_AT_KMH, Vehicle
from edge.inference.fuel import demand_lph
from edge.inference.runtime import Models
from edge.signals import style
from edge.signals.history import empty_tail, or_else, trailing
from edge.signals.power import body_of, engine_drag_kw, wheel_kw

HABITS = ("late_lift", "late_shift", "hard_pull", "uneven", "speed", "idling")
# A shorter wait is a red light.
FREE_IDLE_S = 60
# A calm driver gets up to speed below this share of the busy revs.
CALM_SHARE_OF_BUSY, PULLING_MS2 = 0.85, 0.5
# From lifting off to the end of the braking, for a driver who looks far ahead.
FORESIGHT_S = 40
# A vehicle with a motor takes what its wheels need, and this much for all else.
ACCESSORIES_KW = 1.0
# The work that a litre of petrol does. It puts such a vehicle's demand in the units of the cues' thresholds.
KWH_PER_LITRE = 3.0


class LossState(NamedTuple):
    spare_kw: Array = empty_tail(FORESIGHT_S)
    pulling_lph: Array = empty_tail(FORESIGHT_S)


def step(state: LossState, values: Columns, vehicle: Vehicle, models: Models) -> tuple[LossState, Columns]:
    """Gives `demand_lph`, and each `lost_HABIT` in litres an hour. No fuel is counted under two habits."""
    speed, accel = values["speed_kmh"], values["smooth_accel_ms2"]
    drivetrain = vehicle.drivetrain
    # With a motor, lifting off slows the vehicle about as an engine in gear would.
    in_gear_rpm: Array = np.interp(speed, USUAL_RPM_AT_KMH, vehicle.engine.usual_rpm)
    rpm = in_gear_rpm if drivetrain.has_motor else or_else(values["rpm"], in_gear_rpm)
    shiftable = may_shift_up(values, vehicle)
    calm_rpm = np.maximum(CALM_SHARE_OF_BUSY * style.busy_rpm(vehicle), style.top_gear_rpm(speed, vehicle))
    eased_rpm = np.where(
        shiftable, values["upshift_rpm"], np.where(accel > PULLING_MS2, np.minimum(rpm, calm_rpm), rpm)
    )
    speed_share = style.norms(vehicle).thrifty_kmh / np.fmax(speed, style.norms(vehicle).thrifty_kmh)
    motion = {
        "speed_kmh": np.concatenate((speed, speed, speed * speed_share)),
        "rpm": np.concatenate((rpm, eased_rpm, eased_rpm * speed_share)),
        "smooth_accel_ms2": np.concatenate((accel, accel, accel * (speed_share == 1))),
        "slope_deg": np.tile(values["slope_deg"], 3),
    }
    demand = _motor_demand_lph(motion, vehicle) if drivetrain.has_motor else demand_lph(models, motion, vehicle)
    now, eased, slowed = or_else(demand, 0.0).reshape(3, -1)
    # The slower vehicle takes longer over the same road.
    slowed /= speed_share

    power = values["wheel_kw"]
    emergency = (values["excused"] > 0) | (accel <= -emergency_ms2(vehicle))
    spare_kw = np.where(emergency, np.nan, power + engine_drag_kw(rpm, body_of(vehicle)))
    spare_tail, spare = trailing(state.spare_kw, spare_kw)
    pulling_tail, pulling = trailing(state.pulling_lph, slowed * (power > 0))
    wasted, swinging = np.zeros(len(speed)), values["swing_ms2"] > 0
    if (braking := spare_kw < 0).any():
        unrecovered = 1 - drivetrain.recovered_braking_share
        wasted[braking] = unrecovered * _braked_away_lph(spare[braking], pulling[braking])
    return LossState(spare_tail, pulling_tail), {
        "demand_lph": now,
        "recovered_lph": drivetrain.recovered_braking_share * np.fmax(-power, 0) / KWH_PER_LITRE,
        "lost_late_lift": wasted * ~swinging,
        "lost_late_shift": (now - eased) * shiftable,
        "lost_hard_pull": (now - eased) * ~shiftable,
        "lost_uneven": wasted * swinging,
        "lost_speed": eased - slowed,
        "lost_idling": or_else(values["fuel_lph"], 0.0) * (values["idle_s"] > FREE_IDLE_S),
    }


def _motor_demand_lph(motion: Columns, vehicle: Vehicle) -> Array:
    kw = wheel_kw(motion["speed_kmh"], motion["smooth_accel_ms2"], motion["slope_deg"], body_of(vehicle))
    return (np.maximum(kw, 0) + ACCESSORIES_KW) / KWH_PER_LITRE


def _braked_away_lph(spare_kw: Array, lph: Array) -> Array:
    """For each window, the fuel of the earlier seconds whose work has just been lost to the brakes."""
    # A huge value in an unknown second stops the search from going back past it.
    spare_kw = or_else(spare_kw, 1e6)
    after = spare_kw.cumsum(axis=1)
    before = (after - spare_kw)[:, :-1]
    lowest_since = np.minimum.accumulate(after[:, -2::-1], axis=1)[:, ::-1]
    undone = (after[:, -1:] < before) & (lowest_since >= before)
    return np.asarray(np.where(undone, lph[:, :-1], 0.0).sum(axis=1))


def lost_by_habit(values: Columns, rate: str = "fuel_lph") -> dict[str, float]:
    """What each habit lost, largest first, scaled from the demand's total to what the trip really used.

    The answer is in litres, or in kWh for the rate `battery_kw`.
    """
    used = values[rate]
    moving = (values["speed_kmh"] >= 1) & ~np.isnan(used)
    # A long descent recovers more than it demands, which would leave nothing to scale by.
    gross = values["demand_lph"][moving].sum()
    demand = max(gross - values["recovered_lph"][moving].sum(), gross / 2)
    scale = max(used[moving].sum(), 0) / demand if demand else 0.0
    lost = {habit: values[f"lost_{habit}"].sum() / 3600 * (1 if habit == "idling" else scale) for habit in HABITS}
    ranked = sorted(lost.items(), key=lambda pair: -pair[1])
    return {habit: round(float(amount), 4) for habit, amount in ranked if amount >= 0.0005}
