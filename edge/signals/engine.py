"""Inputs of the fuel-rate models. None depends on the settings, so a model gets the same inputs on any unit."""

from typing import NamedTuple

from edge.core.readings import Columns
from edge.core.series import maximum
from edge.signals.history import Windows, empty_tails
from edge.signals.power import Body, wheel_kw

# The adapter reads these a moment before or after the fuel. Their recent changes let a model allow for that.
CHANGING = ("accel_ms2", "rpm", "load_pct", "throttle_pct", "pedal_pct", "map_kpa", "torque", "absolute_load_pct")
LAGS_S = (1, 2, 4)
MIN_RPM = 300.0
_NO_TAILS = empty_tails(**dict.fromkeys(CHANGING, max(LAGS_S) + 1))


class EngineState(NamedTuple):
    tails: Columns = _NO_TAILS


def change_name(signal: str, lag_s: int) -> str:
    return f"{signal}_change_{lag_s}s"


_CHANGE_NAMES = {signal: [(change_name(signal, lag), lag) for lag in LAGS_S] for signal in CHANGING}


def step(state: EngineState, values: Columns) -> tuple[EngineState, Columns]:
    krpm = maximum(values["rpm"], MIN_RPM) / 1000
    power = wheel_kw(values["speed_kmh"], values["smooth_accel_ms2"], values["slope_deg"], Body())
    found: Columns = {
        "krpm": krpm,
        "kmh_per_krpm": values["speed_kmh"] / krpm,
        "torque": power / krpm,
        "pulling_torque": maximum(power, 0) / krpm,
        "air_per_krpm": values["maf_gs"] / krpm,
    }
    recent = Windows(state.tails)
    for signal, names in _CHANGE_NAMES.items():
        now = found[signal] if signal in found else values[signal]
        window = recent(signal, now)
        for name, lag in names:
            found[name] = now - window[-1 - lag]
    return EngineState(recent.tails), found
