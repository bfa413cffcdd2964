"""The fuel paper's whole study, for one vehicle."""

from itertools import product
from typing import Any

import numpy as np

from edge.core.readings import Array, Columns, length, take
from edge.inference.fuel import PER_DISTANCE
from trainer.exporting.onnx_export import Fitted, from_sklearn
from trainer.fuel import paper, statistics
from trainer.fuel.holdout import split_newest
from trainer.fuel.inputs import UNITS, matrix, thinned

MIN_ROWS = 600
MAX_ROWS, MAX_SEARCH_ROWS = 20_000, 6000
NEURONS = (5, 15, 25, 35)
# The paper's third is an exponential, which scikit-learn lacks. ReLU is as unbounded.
ACTIVATIONS = ("logistic", "tanh", "relu")
PRUNINGS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1)
SENSITIVITY_NETWORKS = 5


def run(rows: Columns) -> tuple[dict[str, Any], dict[str, Fitted]] | None:
    """Runs the study, and gives its findings and four models. None if there are too few seconds in gear."""
    names, kept = paper.usable(rows)
    if kept.sum() < MIN_ROWS:
        return None
    # In long runs, so that neighbours in the table are neighbours in time.
    rows = thinned(take(rows, kept), MAX_ROWS, block_s=300)
    train, test = split_newest(rows)
    # Settings are chosen on a part of the training trips, so that the test trips choose nothing.
    inner, choosing = (thinned(part, MAX_SEARCH_ROWS) for part in split_newest(train))

    def table(part: Columns) -> tuple[Array, Array]:
        return matrix(part, names).astype(float), paper.per_100km(part)

    def error(model: Any, inputs: Array | None = None) -> float:
        return paper.errors(model.predict(table(choosing)[0] if inputs is None else inputs), table(choosing)[1]).mse

    pruning = min(PRUNINGS, key=lambda alpha: error(paper.fitted(paper.cart(alpha), *table(inner))))
    networks = {shape: paper.fitted(paper.mlp(*shape), *table(inner)) for shape in product(NEURONS, ACTIVATIONS)}
    ranked = sorted(networks, key=lambda shape: error(networks[shape]))
    # The paper's sensitivity: the error with one input held at its mean, over the error with it.
    means, choosing_inputs = table(inner)[0].mean(axis=0), table(choosing)[0]
    held = [np.where(column, means, choosing_inputs) for column in np.eye(len(names), dtype=bool)]
    best = [networks[shape] for shape in ranked[:SENSITIVITY_NETWORKS]]
    sensitivity = [float(np.mean([error(network, inputs) / error(network) for network in best])) for inputs in held]

    unfitted = paper.as_published() | {"cart": paper.cart(pruning), "mlp": paper.mlp(*ranked[0])}
    models = {name: paper.fitted(model, *table(train)) for name, model in unfitted.items()}
    scores = {name: paper.errors(m.predict(table(test)[0]), table(test)[1])._asdict() for name, m in models.items()}
    inputs, fuel = table(rows)
    columns = dict(zip(names, inputs.T, strict=True)) | {"fuel_l_per_100km": fuel}
    findings = {
        "seconds": length(rows),
        "held_out_seconds": length(test),
        "inputs_lacking": [name for name in paper.INPUTS if name not in names],
        "description": statistics.describe(columns),
        "correlations": statistics.correlations(columns),
        "gear_tests": statistics.gear_tests(columns["nearest_gear"], fuel) if "nearest_gear" in names else [],
        "regression": statistics.regression(names, inputs, fuel),
        "importances": {name: _ranking(names, models[name].feature_importances_) for name in ("cart", "forest")},
        "networks": [{"neurons": n, "activation": a, "mse": error(networks[n, a])} for n, a in ranked],
        "sensitivity": dict(zip(names, sensitivity, strict=True)),
        "errors": scores,
    }
    features = {name: UNITS[name] for name in names}
    exportable = {
        name: from_sklearn(model, features, PER_DISTANCE, table(train)[0])._replace(scores=scores[name])
        for name, model in models.items()
    }
    return findings, exportable


def _ranking(names: list[str], importances: Array) -> dict[str, float]:
    """Importances scaled as in the paper, so that the strongest is 100."""
    return dict(zip(names, np.round(100 * importances / max(importances.max(), 1e-12)).tolist(), strict=True))
