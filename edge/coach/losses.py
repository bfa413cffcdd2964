"""The energy that each habit costs: the demand model's burn, less the better drivers' on the same road."""

from typing import NamedTuple

import numpy as np

from edge.coach import better_drivers, revs, shifting
from edge.coach.events import emergency_ms2
from edge.coach.revs import RevsState
from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns, Mask
from edge.core.series import anywhere, fmax, fmin, full_like, maximum, minimum, or_else, pick, spread, where
from edge.core.vehicle import Vehicle
from edge.inference.fuel import demand_lph
from edge.inference.runtime import Models
from edge.signals.braking import braked_w_per_kg
from edge.signals.history import Last, Windows, empty_tails, hold, total
from edge.signals.power import ROTATING_MASS, body_of, wheel_kw

HABITS = ("late_lift", "late_shift", "hard_pull", "uneven", "speed", "idling")
BRAKING_HABITS = ("late_lift", "uneven")
# Longer than nearly all red lights, through which the better drivers idle too.
LONG_IDLE_S = 120
# Braking wastes fuel only if the engine gave the speed this lately, and not a hill.
PAID_WITHIN_S = 60
# Braking this soon after speeding up is uneven speed.
SURGE_MS2, AFTER_SURGE_S = 0.3, 15
# Slowing gently saves this share of the energy of firm braking, even at a place where everyone must stop.
FIRM_MS2, SHARE_OF_FIRM = 2.5, 0.2
# A vehicle with a motor takes what its wheels need, and this much for all else.
ACCESSORIES_KW = 1.0
# The work that a litre of petrol does. It puts such a vehicle's demand in the units of the cues' thresholds.
KWH_PER_LITRE = 3.0
# Two seconds of driving that differ only in their work, from which the demand model gives the fuel that work takes.
_PROBE = {"speed_kmh": (50.0, 50.0), "rpm": (1800.0, 1800.0), "smooth_accel_ms2": (0.0, 0.5), "slope_deg": (0.0, 0.0)}
_PROBE_W_KG = ROTATING_MASS * 0.5 * 50 / KMH_PER_MS
_NO_TAILS = empty_tails(pulled=PAID_WITHIN_S, braked=PAID_WITHIN_S)


class LossState(NamedTuple):
    tails: Columns = _NO_TAILS
    revs: RevsState = RevsState()
    surge: Last = Last()
    lph_per_w_kg: float | None = None


def step(state: LossState, values: Columns, vehicle: Vehicle, models: Models) -> tuple[LossState, Columns]:
    """Gives `demand_lph`, and each `lost_HABIT` in litres an hour. No fuel is counted under two habits.

    BRAKING_HABITS have all the braking, as only a whole trip shows how much of it was needless.
    """
    speed, accel, power = values["speed_kmh"], values["smooth_accel_ms2"], values["wheel_kw"]
    drivetrain, recent = vehicle.drivetrain, Windows(state.tails)
    shiftable = shifting.may_shift_up(values, vehicle)
    revs_state, rpm, calm_rpm = revs.step(state.revs, values, vehicle)
    eased_rpm = where(shiftable, values["upshift_rpm"], calm_rpm)

    cruise_kmh = better_drivers.cruise_kmh(values, vehicle)
    speed_share = cruise_kmh / fmax(speed, cruise_kmh)
    motion = {"speed_kmh": speed, "rpm": rpm, "smooth_accel_ms2": accel, "slope_deg": values["slope_deg"]}
    now = _demand_lph(models, motion, vehicle)
    eased = _demand_where(eased_rpm != rpm, motion | {"rpm": eased_rpm}, now, models, vehicle)
    # The slower vehicle speeds up just as often, since the braking habits pay for that.
    slower = motion | {"speed_kmh": speed * speed_share, "rpm": eased_rpm * speed_share}
    slowed = _demand_where(speed_share != 1, slower, eased, models, vehicle)
    lph_per_w_kg = _lph_per_braked_w_kg(models, vehicle) if state.lph_per_w_kg is None else state.lph_per_w_kg

    emergency = (values["excused"] > 0) | (accel <= -emergency_ms2(vehicle))
    # Uphill, gravity does some of the slowing.
    w_per_kg = 1000 * power / body_of(vehicle).mass_kg
    braked = minimum(braked_w_per_kg(speed, accel), fmax(-w_per_kg, 0)) * ~emergency
    # Unknown early in a trip, when all speed counts as paid for.
    paid_share = total(recent("pulled", fmax(w_per_kg, 0))) / (total(recent("braked", braked)) + 1e-9)
    wasted = lph_per_w_kg * braked * fmin(paid_share, 1)
    last_surge, surge = hold(state.surge, where(accel > SURGE_MS2, 1.0, np.nan))
    uneven = (values["swing_ms2"] > 0) | (surge.age_s <= AFTER_SURGE_S)
    return LossState(recent.tails, revs_state, last_surge, lph_per_w_kg), {
        "demand_lph": now,
        "recovered_lph": drivetrain.recovered_braking_share * fmax(-power, 0) / KWH_PER_LITRE,
        "braked_lph_per_w_kg": full_like(speed, lph_per_w_kg),
        "lost_late_lift": wasted * ~uneven,
        "lost_late_shift": (now - eased) * shiftable,
        "lost_hard_pull": (now - eased) * ~shiftable,
        "lost_uneven": wasted * uneven,
        # The slower vehicle takes longer over the same road.
        "lost_speed": eased - slowed / speed_share,
        "lost_idling": or_else(values["fuel_lph"], 0.0) * (values["idle_s"] > LONG_IDLE_S),
    }


def _demand_lph(models: Models, motion: Columns, vehicle: Vehicle) -> Array:
    if not vehicle.drivetrain.has_motor:
        return or_else(demand_lph(models, motion, vehicle), 0.0)
    kw = wheel_kw(motion["speed_kmh"], motion["smooth_accel_ms2"], motion["slope_deg"], body_of(vehicle))
    return or_else((maximum(kw, 0) + ACCESSORIES_KW) / KWH_PER_LITRE, 0.0)


def _demand_where(differs: Mask, motion: Columns, elsewhere: Array, models: Models, vehicle: Vehicle) -> Array:
    """The demand of a motion that is, in most seconds, the same as one whose demand is known."""
    if not anywhere(differs):
        return elsewhere
    picked = {name: pick(differs, series) for name, series in motion.items()}
    return spread(differs, _demand_lph(models, picked, vehicle), elsewhere)


def _lph_per_braked_w_kg(models: Models, vehicle: Vehicle) -> float:
    steady, gaining = _demand_lph(models, {name: np.array(both) for name, both in _PROBE.items()}, vehicle).tolist()
    return float((1 - vehicle.drivetrain.recovered_braking_share) * (gaining - steady) / _PROBE_W_KG)


def needless_braking_share(values: Columns) -> float:
    """The share of a whole trip's braking that the better drivers would have done without."""
    braked = values["lost_late_lift"] + values["lost_uneven"]
    if not braked.any():
        return 0.0
    # A log may begin or end on the move. Speed counts in the trip that paid for it, wherever it is braked away.
    first_ms, last_ms = values["speed_kmh"][~np.isnan(values["speed_kmh"])][[0, -1]] / KMH_PER_MS
    needed = better_drivers.braked_w_per_kg(values).sum() - ROTATING_MASS * (last_ms**2 - first_ms**2) / 2
    needless = braked.sum() - values["braked_lph_per_w_kg"][0] * needed
    least = SHARE_OF_FIRM * braked[values["smooth_accel_ms2"] < -FIRM_MS2].sum()
    return float(min(max(needless, least) / braked.sum(), 1))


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
    scales = dict.fromkeys(BRAKING_HABITS, scale * needless_braking_share(values)) | {"idling": 1.0}
    lost = {habit: float(values[f"lost_{habit}"].sum() / 3600 * scales.get(habit, scale)) for habit in HABITS}
    ranked = sorted(lost.items(), key=lambda pair: -pair[1])
    return {habit: round(amount, 4) for habit, amount in ranked if amount >= 0.0005}
