"""The four models of the fuel paper: litres per 100 km from gear, slope, load, rpm, speed and acceleration."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from edge.core.readings import Array, Columns, Mask
from edge.inference.fuel import PER_DISTANCE_KMH
from trainer.fuel.inputs import matrix

INPUTS = ("nearest_gear", "slope_deg", "load_pct", "rpm", "speed_kmh", "accel_ms2")
NAMES = ("linear", "cart", "forest", "mlp")
# An input that the vehicle has for less of its driving than this is left out.
MIN_COVER = 0.5


class Errors(NamedTuple):
    mse: float
    mae: float
    mrae: float
    """Over the seconds that burnt fuel: a relative error is undefined during a fuel cut."""


def usable(rows: Columns) -> tuple[list[str], Mask]:
    """The inputs that this vehicle has, and the seconds in which it moves, is in gear and has them all."""
    moving = (rows["speed_kmh"] >= PER_DISTANCE_KMH) & (rows["gear"] != 0)
    known = {name: rows[name][moving & np.isfinite(rows[name])] for name in INPUTS}
    names = [name for name, values in known.items() if len(values) > MIN_COVER * moving.sum() and np.ptp(values) > 0]
    return names, moving & np.isfinite(matrix(rows, ["rpm", *names])).all(axis=1)


def per_100km(rows: Columns) -> Array:
    return np.asarray(100 * rows["sensed_lph"] / rows["speed_kmh"], dtype=float)


def errors(predicted: Array, measured: Array) -> Errors:
    misses, burning = np.abs(predicted - measured), measured > 0.1
    return Errors(float((misses**2).mean()), float(misses.mean()), float((misses[burning] / measured[burning]).mean()))


def cart(pruning: float = 0.0) -> DecisionTreeRegressor:
    return DecisionTreeRegressor(min_samples_split=100, max_leaf_nodes=500, ccp_alpha=pruning, random_state=0)


def forest() -> RandomForestRegressor:
    return RandomForestRegressor(20, max_depth=10, min_samples_leaf=5, max_leaf_nodes=500, random_state=0)


def mlp(neurons: int = 35, activation: str = "tanh") -> Any:
    network = MLPRegressor(hidden_layer_sizes=(neurons,), activation=activation, solver="lbfgs", random_state=0)
    return make_pipeline(StandardScaler(), network)


def as_published() -> dict[str, Any]:
    return dict(zip(NAMES, (LinearRegression(), cart(), forest(), mlp()), strict=True))


def fitted(model: Any, inputs: Array, target: Array) -> Any:
    with warnings.catch_warnings():
        # BFGS stops at its limit of steps long after the error has stopped falling by much.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(inputs, target)
