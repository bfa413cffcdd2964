"""Inputs of the fuel-rate models. None depends on the settings, so a model gets the same inputs on any unit."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns
from edge.signals.power import Body, wheel_kw

# The adapter reads these a moment before or after the fuel. Their recent changes let a model allow for that.
CHANGING = ("accel_ms2", "rpm", "load_pct", "throttle_pct", "pedal_pct", "map_kpa", "torque", "absolute_load_pct")
LAGS_S = (1, 2, 4)
MIN_RPM = 300.0


class EngineState(NamedTuple):
    tail: Array = np.full((len(CHANGING), max(LAGS_S)), np.nan)


def change_name(signal: str, lag_s: int) -> str:
    return f"{signal}_change_{lag_s}s"


_CHANGE_NAMES = [[change_name(signal, lag) for signal in CHANGING] for lag in LAGS_S]


def step(state: EngineState, values: Columns) -> tuple[EngineState, Columns]:
    krpm = np.maximum(values["rpm"], MIN_RPM) / 1000
    power = wheel_kw(values["speed_kmh"], values["smooth_accel_ms2"], values["slope_deg"], Body())
    found: Columns = {
        "krpm": krpm,
        "kmh_per_krpm": values["speed_kmh"] / krpm,
        "torque": power / krpm,
        "pulling_torque": np.maximum(power, 0) / krpm,
        "air_per_krpm": values["maf_gs"] / krpm,
    }
    now = np.array([found[name] if name in found else values[name] for name in CHANGING])
    joined = np.hstack((state.tail, now))
    for lag, names in zip(LAGS_S, _CHANGE_NAMES, strict=True):
        found.update(zip(names, now - joined[:, max(LAGS_S) - lag : -lag], strict=True))
    return EngineState(joined[:, -max(LAGS_S) :].copy()), found
