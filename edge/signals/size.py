"""What a trip's signals say of the engine's size so far: its displacement if they measure it, and else hints."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns, Mask
from edge.core.series import as_number, full_like, newest, where
from edge.core.vehicle import Vehicle
from edge.signals.history import running_least, running_sum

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


class SizeState(NamedTuple):
    measuring: tuple[float, ...] = (0.0, 0.0, 0.0)
    pulling: tuple[float, ...] = (0.0, 0.0)
    breathing: tuple[float, ...] = (0.0, 0.0)
    idle_rpm: float = np.nan
    """The slowest so far, as a cold engine idles fast."""


def air_gs_per_litre(values: Columns) -> Array:
    """The air flow for each litre of displacement, by absolute load. A load of zero has not been read yet."""
    load = values["absolute_load_pct"]
    return where(load > 0, load, np.nan) * values["rpm"] * (STANDARD_AIR_G_PER_L / 100 / 120)


def step(state: SizeState, values: Columns, vehicle: Vehicle) -> tuple[SizeState, Columns]:
    """Gives `air_gs_per_litre` and SIGNALS. The hints are missing where they are not needed, or do not hold."""
    per_litre, air = air_gs_per_litre(values), values["maf_gs"]
    both = air * per_litre > 0
    measuring, (all_air, all_per_litre, seconds) = _summed(state.measuring, both, air, per_litre, as_number(both))
    litres: Array = all_air / where(seconds >= MEASURED_AFTER_S, all_per_litre, np.nan)
    litres = where((litres < BELIEVABLE_LITRES[0]) | (litres > BELIEVABLE_LITRES[1]), np.nan, litres)
    state = SizeState(measuring, *state[1:])
    if vehicle.displacement_l or vehicle.engine.unthrottled or not vehicle.drivetrain.idles:
        hints = dict.fromkeys((*MOTION_HINTS, AIR_HINT), full_like(air, np.nan))
    else:
        state, hints = _hints(state, values)
    return state, hints | {"air_gs_per_litre": per_litre, "measured_litres": litres}


def _hints(state: SizeState, values: Columns) -> tuple[SizeState, Columns]:
    rpm, speed, air = values["rpm"], values["speed_kmh"], values["maf_gs"]
    running = rpm > RUNNING_RPM
    idling = running & (speed < 1) & (rpm < FASTEST_IDLE_RPM) & (abs(values["rpm_change_2s"]) < STEADY_RPM)
    idle_rpm = running_least(state.idle_rpm, where(idling, rpm, np.nan))

    kw = values["pulling_torque"] * values["krpm"]
    # The revs at which the usual car gives this power, and the air that it then takes.
    usual_rpm, usual_air = 1300 + 55 * kw, 1.7 + 0.0028 * rpm + 0.72 * kw
    pulls = running & (kw > PULLING_KW) & (speed > 15)
    pulling, (revs, pulled_s) = _summed(state.pulling, pulls, rpm / usual_rpm, as_number(pulls))
    breathing, (all_air, all_usual_air) = _summed(state.breathing, running & (air * usual_air > 0), air, usual_air)
    by_air = np.log((all_air + PRIOR_AIR_G) / (all_usual_air + PRIOR_AIR_G))
    return SizeState(state.measuring, pulling, breathing, newest(idle_rpm)), {
        "idle_hint": where(idle_rpm > 0, np.log(idle_rpm / USUAL_IDLE_RPM), 0.0),
        "pull_hint": np.log((revs + PRIOR_PULL_S) / (pulled_s + PRIOR_PULL_S)),
        AIR_HINT: where(all_air > 0, by_air, np.nan),
    }


def _summed(before: tuple[float, ...], counted: Mask, *terms: Array) -> tuple[tuple[float, ...], list[Array]]:
    """The running sum of each term over the seconds that count, and first the sums to keep."""
    sums = [running_sum(so_far, where(counted, term, 0.0)) for so_far, term in zip(before, terms, strict=True)]
    return tuple(map(newest, sums)), sums
