"""The advice that there is, and the seconds in which each piece applies."""

from typing import NamedTuple

import numpy as np

from edge.coach import events
from edge.inference.fuel import MOTION, demand_lph
from edge.inference.runtime import Models
from edge.readings import Array, Columns, Mask
from edge.signals.history import empty_tail, trailing
from edge.signals.power import body_of
from edge.vehicle import Vehicle


class Cue(NamedTuple):
    key: str
    words: str
    rest_s: int
    """The least time before it is given again."""


# In order of priority. Stored trips refer to a cue by its key.
CUES = (
    Cue("shift_down", "SHIFT DOWN", 120),
    Cue("ease_off", "EASE OFF", 180),
    Cue("shift_up", "SHIFT UP", 180),
    Cue("slow_down", "SLOW DOWN", 600),
    Cue("look_ahead", "LOOK AHEAD", 300),
    Cue("slow_for_bends", "SLOW FOR BENDS", 300),
    Cue("hold_speed", "HOLD SPEED", 300),
    Cue("stop_idling", "STOP IDLING", 600),
)

SHIFT_AFTER_S = 3
MIN_SHIFT_SAVING = 0.04
# Engine speeds that a higher gear must keep, and below which pulling hard is lugging.
SMOOTH_RPM = {"diesel": 1350.0}
SMOOTH_PETROL_RPM = 1500.0
LUGGING_RPM = 1150.0
# About half of what a small engine without boost gives.
EASY_NM_PER_LITRE = 50.0
STEEP_DEG = 3.0
# Advice on a manoeuvre waits until it is over, and none follows an emergency stop.
AFTERWARDS_S = 12
EMERGENCY_MS2 = 5.5
BUSY_MS2 = 2.0
# Longer than most red lights.
LONG_IDLE_S = 120


class CueState(NamedTuple):
    shift: Array = empty_tail(SHIFT_AFTER_S)
    braking: Array = empty_tail(2 * AFTERWARDS_S)
    cornering: Array = empty_tail(AFTERWARDS_S)


class Wanted(NamedTuple):
    cues: Mask
    """A row for each of CUES."""
    busy: Mask
    """The driver has no glance to spare."""
    shift: Array


def step(state: CueState, values: Columns, vehicle: Vehicle, models: Models) -> tuple[CueState, Wanted]:
    harsh = events.flag(values, models.anomaly.entry.parameters["threshold"])
    shift_tail, shifts = trailing(state.shift, _better_gear(values, vehicle, models))
    braking_tail, braking = trailing(state.braking, harsh["brake"] * values["braking_ms2"])
    cornering_tail, cornering = trailing(state.cornering, harsh["corner"] * 1.0)
    busy = (values["accel_ms2"] < -BUSY_MS2) | (np.abs(values["lateral_ms2"]) > BUSY_MS2)
    shift = np.where((shifts == shifts[:, -1:]).all(axis=1) & ~busy, shifts[:, -1], 0.0)
    braked = (braking[:, -AFTERWARDS_S:] > 0).any(axis=1) & ~(braking >= EMERGENCY_MS2).any(axis=1)
    wanted = {
        "shift_down": shift < 0,
        "ease_off": harsh["start"] | harsh["revs"],
        "shift_up": shift > 0,
        "slow_down": harsh["speed"],
        "look_ahead": braked & (values["braking_ms2"] < 1),
        "slow_for_bends": (cornering > 0).any(axis=1),
        "hold_speed": harsh["fluctuation"],
        "stop_idling": values["idle_s"] >= LONG_IDLE_S,
    }
    state = CueState(shift_tail, braking_tail, cornering_tail)
    return state, Wanted(np.array([wanted[cue.key] for cue in CUES]), busy, shift)


def _better_gear(values: Columns, vehicle: Vehicle, models: Models) -> Array:
    """1 where the demand model finds a saving one gear up, and -1 where the engine labours."""
    power, higher = values["wheel_kw"], values["upshift_rpm"]
    easy_kw_per_rpm = EASY_NM_PER_LITRE * body_of(vehicle).displacement_l * 2 * np.pi / 60_000
    up = (
        (higher >= SMOOTH_RPM.get(vehicle.fuel, SMOOTH_PETROL_RPM))
        & (power > 0)
        & (power < easy_kw_per_rpm * higher)
        & ~(values["slope_deg"] > STEEP_DEG)
    )
    if up.any():
        motion = {name: values[name][up] for name in MOTION}
        now, then = (demand_lph(models, motion | {"rpm": rpm[up]}, vehicle) for rpm in (values["rpm"], higher))
        up[up] = then < (1 - MIN_SHIFT_SAVING) * now
    rpm = values["rpm"]
    down = (values["shiftable"] > 0) & (values["gear"] >= 3) & (rpm < LUGGING_RPM) & (power > easy_kw_per_rpm * rpm)
    return up * 1.0 - down
