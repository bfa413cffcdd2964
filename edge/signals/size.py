"""What a trip's signals say of the engine's size so far: its displacement if they measure it, and else hints."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns
from edge.core.vehicle import Vehicle

# PID 43 is the air of one intake stroke, as a share of the displacement filled at this density (SAE J1979).
STANDARD_AIR_G_PER_L = 1.184
# Load is read a moment after air flow, which evens out over this long.
MEASURED_AFTER_S = 60
BELIEVABLE_LITRES = (0.5, 10.0)
# Each hint is a natural log, and zero for a usual 1.6 L petrol car. A large engine idles slower, needs fewer revs
# to pull, and breathes more air.
MOTION_HINTS = ("idle_hint", "pull_hint")
AIR_HINT = "air_hint"
SIGNALS = ("measured_litres", *MOTION_HINTS, AIR_HINT)
USUAL_IDLE_RPM = 780.0
RUNNING_RPM, FASTEST_IDLE_RPM, STEADY_RPM = 450.0, 1200.0, 25.0
PULLING_KW = 12.0
# The first seconds count for little beside this much of the usual car's pulling, and of its air.
PRIOR_PULL_S, PRIOR_AIR_G = 4.0, 100.0
_PRIORS = np.array([[PRIOR_PULL_S], [PRIOR_PULL_S], [PRIOR_AIR_G], [PRIOR_AIR_G]])


class SizeState(NamedTuple):
    measuring: Array = np.zeros((3, 1))
    hinting: Array = np.zeros((4, 1))
    idle_rpm: float = np.nan
    """The slowest so far, as a cold engine idles fast."""


def air_gs_per_litre(values: Columns) -> Array:
    """The air flow for each litre of displacement, by absolute load. A load of zero has not been read yet."""
    load = values["absolute_load_pct"]
    return np.where(load > 0, load, np.nan) * values["rpm"] * (STANDARD_AIR_G_PER_L / 100 / 120)


def step(state: SizeState, values: Columns, vehicle: Vehicle) -> tuple[SizeState, Columns]:
    """Gives `air_gs_per_litre` and SIGNALS. The hints are missing where they are not needed, or do not hold."""
    per_litre, air = air_gs_per_litre(values), values["maf_gs"]
    both = air * per_litre > 0
    sums = _summed(state.measuring, np.where(both, (air, per_litre, both), 0.0))
    litres = sums[0] / np.where(sums[2] >= MEASURED_AFTER_S, sums[1], np.nan)
    litres[(litres < BELIEVABLE_LITRES[0]) | (litres > BELIEVABLE_LITRES[1])] = np.nan
    state = state._replace(measuring=sums[:, -1:].copy())
    if vehicle.displacement_l or vehicle.engine.unthrottled or not vehicle.drivetrain.idles:
        hints = dict.fromkeys((*MOTION_HINTS, AIR_HINT), np.full(len(air), np.nan))
    else:
        state, hints = _hints(state, values)
    return state, hints | {"air_gs_per_litre": per_litre, "measured_litres": litres}


def _hints(state: SizeState, values: Columns) -> tuple[SizeState, Columns]:
    rpm, speed, air = values["rpm"], values["speed_kmh"], values["maf_gs"]
    running = rpm > RUNNING_RPM
    idling = running & (speed < 1) & (rpm < FASTEST_IDLE_RPM) & (np.abs(values["rpm_change_2s"]) < STEADY_RPM)
    idle_rpm = np.fmin(np.fmin.accumulate(np.where(idling, rpm, np.nan)), state.idle_rpm)

    kw = values["pulling_torque"] * values["krpm"]
    # The revs at which the usual car gives this power, and the air that it then takes.
    usual_rpm, usual_air = 1300 + 55 * kw, 1.7 + 0.0028 * rpm + 0.72 * kw
    pulling = (kw > PULLING_KW) & (speed > 15)
    breathing = air * usual_air > 0
    counted = np.array((pulling, pulling, breathing, breathing)) & running
    added = np.where(counted, (rpm / usual_rpm, pulling, air, usual_air), 0.0)
    sums = _summed(state.hinting, added)
    padded = sums + _PRIORS
    pull, by_air = np.log(padded[::2] / padded[1::2])
    return SizeState(state.measuring, sums[:, -1:].copy(), idle_rpm[-1]), {
        "idle_hint": np.where(idle_rpm > 0, np.log(idle_rpm / USUAL_IDLE_RPM), 0.0),
        "pull_hint": pull,
        AIR_HINT: np.where(sums[2] > 0, by_air, np.nan),
    }


def _summed(before: Array, added: Array) -> Array:
    """`running_sum` for several rows at once."""
    return np.concatenate((before, added), axis=1).cumsum(axis=1)[:, 1:]
