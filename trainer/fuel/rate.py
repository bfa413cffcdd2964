"""A vehicle's fuel-rate models, which fill in when it reports no fuel.

Each predicts fuel per revolution, which is nearly a straight line in load, as that line plus boosted trees
on what the line misses. The line carries on where the trees have seen nothing. There is a model for each
set of load signals, so a signal that fails is done without, never taken for zero.
"""

from typing import Any

import lightgbm
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from sklearn.linear_model import Ridge

from edge.core.readings import Array, Columns, take
from edge.core.vehicle import Vehicle
from edge.inference.bundle import FUEL_RATE_PREFIX, TrainedOn
from edge.signals import engine
from trainer.exporting.onnx_export import OPSETS, Fitted, trees_graph
from trainer.fuel.inputs import UNITS, matrix

LOAD_SIGNALS = ("load_pct", "map_kpa", "throttle_pct", "pedal_pct", "air_per_krpm", "absolute_load_pct")
_MOTION = ("krpm", "pulling_torque", "speed_kmh", "kmh_per_krpm", "torque")
_MAY_LACK = ("accel_ms2", "smooth_accel_ms2", "slope_deg", "coolant_c", "iat_c", "battery_kw")
# A signal seen less than this is too rare to build a model round.
MIN_COVER = 0.3
# With air flow in fewer of its seconds than this, the figure of the others came from absolute load.
MOSTLY = 0.9
MIN_ROWS = 300
# A trial, or a model that is only a fallback, gains little from more.
MAX_ROWS, MAX_QUICK_ROWS = 60_000, 20_000
HIDDEN_SHARE = 0.05
# The error that matters is in L/100 km. This floor keeps idling from outweighing the road.
FLOOR_KMH = 15
# Misses beyond this share of the mean count by their size, and not by its square.
HUBER_SHARE = 0.12
# Boosting ends when so many more rounds take less than this share off the error.
ROUNDS, ROUNDS_AT_ONCE, LEAST_GAIN = 160, 20, 0.02
_TREES = {
    "objective": "huber",
    "learning_rate": 0.2,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.7,
    "max_bin": 127,
    "bin_construct_sample_cnt": 5000,
    "metric": "None",
    "deterministic": True,
    "force_col_wise": True,
    # More threads than free cores slow it down many times over.
    "num_threads": 1,
    "verbose": -1,
}


def fit(rows: Columns, vehicle: Vehicle, source: TrainedOn, fallbacks: bool = True) -> dict[str, Fitted]:
    """Fits a model for each set of load signals, from the fullest set down to motion alone."""
    # A model that is given the signal behind the fuel figure learns only the formula, and is no use without it.
    allowed = {"map_kpa": source != "map", "air_per_krpm": vehicle.engine.unthrottled and source == "ecu"}
    allowed["absolute_load_pct"] = source != "maf" or _coverage(rows, ["air_per_krpm"]) >= MOSTLY
    offered = [name for name in LOAD_SIGNALS if allowed.get(name, True) and _coverage(rows, [name]) >= MIN_COVER]
    fullest: list[str] = []
    for name in sorted(offered, key=lambda name: -round(_coverage(rows, [name]), 1)):
        if _coverage(rows, [*fullest, name]) >= MIN_COVER:
            fullest.append(name)
    single = [min(offered, key=lambda name: _line_error(rows, name))] if offered else []
    sets = {"": fullest, "_load": ["load_pct"] if "load_pct" in offered else single, "_motion": []}
    models: dict[str, Fitted] = {}
    for number, (suffix, signals) in enumerate(sets.items()):
        covered = np.flatnonzero(np.isfinite(matrix(rows, ["krpm", *signals]).sum(axis=1)))
        repeated = signals in list(sets.values())[:number]
        needed = fallbacks or not models or _coverage(rows, fullest) < 0.98
        if needed and not repeated and len(covered) >= MIN_ROWS:
            most = MAX_ROWS if fallbacks and not models else MAX_QUICK_ROWS
            chosen = take(rows, covered[np.linspace(0, len(covered) - 1, min(most, len(covered))).astype(int)])
            models[FUEL_RATE_PREFIX + suffix] = _fit_one(chosen, signals, ROUNDS // (2 if models else 1))
    return models


def _coverage(rows: Columns, names: list[str]) -> float:
    """The share of seconds that have all of these signals, or 0 if one of them never changes."""
    table = matrix(rows, ["krpm", *names])
    alive = (np.fmax.reduce(table) > np.fmin.reduce(table))[1:].all()
    return float(np.isfinite(table).all(axis=1).mean()) if alive else 0.0


def _line_error(rows: Columns, name: str) -> float:
    known = np.isfinite(rows[name])
    return -abs(float(np.corrcoef(rows[name][known], (rows["sensed_lph"] / rows["krpm"])[known])[0, 1]))


def _fit_one(rows: Columns, signals: list[str], rounds: int) -> Fitted:
    changing = [name for name in engine.CHANGING if name in (*signals, "accel_ms2", "rpm", "torque")]
    changes = [engine.change_name(name, lag) for name in changing for lag in engine.LAGS_S]
    optional = [name for name in (*_MAY_LACK, *changes) if np.isfinite(rows[name]).mean() > 0.05]
    # The line's inputs come first. Overrun is worked out from the load signals, so it goes with them.
    names = [*signals, *_MOTION, *(["overrun"] if signals else []), *optional]
    inputs = matrix(rows, names)
    on_line = len(signals) + 2
    rng = np.random.default_rng(0)
    for group in (changes, ["slope_deg"], ["coolant_c", "iat_c"], ["battery_kw"], ["accel_ms2", "smooth_accel_ms2"]):
        hidden = rng.random(len(inputs)) < HIDDEN_SHARE / (5 if group is changes or "accel_ms2" in group else 1)
        inputs[hidden[:, None] & np.isin(names, group)] = np.nan

    krpm_at = names.index("krpm")
    per_krpm = rows["sensed_lph"] / rows["krpm"]
    weights = 40 * rows["krpm"] / np.maximum(rows["speed_kmh"], FLOOR_KMH)
    cut = inputs[:, names.index("overrun")] if signals else np.zeros(len(inputs))
    line = Ridge(1.0).fit(inputs[:, :on_line].astype(float), per_krpm, weights * (1 - cut))
    slopes = np.zeros(len(names))
    slopes[:on_line] = line.coef_
    cut_at = np.eye(len(names))[names.index("overrun")] if signals else 0 * slopes
    on_the_line = (inputs[:, :on_line] @ line.coef_ + line.intercept_) * (1 - cut)

    size = {"num_leaves": 15 if len(inputs) <= MAX_QUICK_ROWS else 24, "alpha": HUBER_SHARE * float(per_krpm.mean())}
    trees, missed = _boosted(_TREES | size, inputs, per_krpm - on_the_line, weights, rounds)
    lph = (on_the_line + missed) * inputs[:, krpm_at]
    # The Huber loss fits the typical second and totals need the mean one, so the output is rescaled.
    scale = float(rows["sensed_lph"].sum() / np.maximum(lph, 0).sum())
    graph = _graph(trees, slopes, float(line.intercept_), cut_at, scale * np.eye(len(names))[krpm_at])
    return Fitted(graph, scale * lph, {name: UNITS[name] for name in names}, "L/h", inputs, tuple(optional))


def _boosted(
    settings: dict[str, Any], inputs: Array, targets: Array, weights: Array, rounds: int
) -> tuple[lightgbm.Booster, Array]:
    """The trees, and their answers for these inputs. They stop growing once little but noise is left to fit."""
    trees, seen = lightgbm.Booster(settings, lightgbm.Dataset(inputs, targets, weight=weights, params=settings)), []

    def error(answers: Array, _: lightgbm.Dataset) -> tuple[str, float, bool]:
        # LightGBM keeps these as it fits. Predicting them again would take a third as long as the fit.
        seen.append(answers.copy())
        return "error", float(np.average(np.abs(answers - targets), weights=weights)), False

    before = np.inf
    for left in range(rounds, 0, -ROUNDS_AT_ONCE):
        for _ in range(min(left, ROUNDS_AT_ONCE)):
            trees.update()
        if (now := trees.eval_train(error)[0][2]) > (1 - LEAST_GAIN) * before:
            break
        before = now
    return trees, seen[-1]


def _graph(trees: lightgbm.Booster, slopes: Array, intercept: float, cut: Array, krpm: Array) -> onnx.ModelProto:
    """((line x not cut) + trees) x krpm. Each vector picks or weighs the input's columns."""
    model = trees_graph(trees)
    graph = model.graph
    constants = {"slopes": slopes[:, None], "intercept": intercept, "cut": cut[:, None], "krpm": krpm[:, None]}
    for name, value in (constants | {"zero": 0, "one": 1}).items():
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    steps = (
        ("IsNaN", "X", "lacking"),
        ("Where", "lacking", "zero", "X", "known"),
        ("MatMul", "known", "slopes", "sloped"),
        ("Add", "sloped", "intercept", "line"),
        ("MatMul", "known", "cut", "is_cut"),
        ("Sub", "one", "is_cut", "is_fired"),
        ("Mul", "line", "is_fired", "fired_line"),
        ("Add", "fired_line", graph.output[0].name, "per_krpm"),
        ("MatMul", "known", "krpm", "speed"),
        ("Mul", "per_krpm", "speed", "lph"),
    )
    graph.node.extend(helper.make_node(operator, inputs, [output]) for operator, *inputs, output in steps)
    graph.output[0].CopyFrom(helper.make_tensor_value_info("lph", TensorProto.FLOAT, [None, 1]))
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(domain, version) for domain, version in OPSETS.items())
    model.ir_version = max(model.ir_version, 8)
    return model
