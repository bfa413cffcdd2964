"""The style model for the cab: boosted trees that learn the forests' labels, at a hundredth of their cost."""

from collections.abc import Callable
from typing import NamedTuple

import lightgbm
import numpy as np
from scipy.stats import spearmanr

from edge.core.readings import Array, Columns
from edge.signals.road import ROADS
from edge.signals.style import CONTEXT, FEATURES
from trainer.exporting.onnx_export import Fitted, trees_graph
from trainer.style import teacher

INPUTS = FEATURES | CONTEXT
_ROAD = list(INPUTS).index("road")
MAX_ROWS = 40_000
# On the labels' scale, about one window in six.
THRESHOLD = 0.8
# The span of each feature in the made-up windows: from the end of easy driving to the limit of a car.
_HARSH = {
    "launch_ms2": (1.3, 6),
    "braking_ms2": (1.3, 9),
    "cornering_ms2": (2, 8),
    "jerk_ms3": (0.8, 4),
    "surge_wkg": (10, 90),
    "swing_ms2": (0.3, 2),
    "excess_kmh": (0, 70),
    "excess_rpm": (0, 3500),
    "excess_load_pct": (0, 20),
    "stab_pct": (25, 90),
}
_SETTINGS = {
    "objective": "regression",
    "num_leaves": 16,
    "learning_rate": 0.12,
    "min_data_in_leaf": 20,
    # More of anything can never score as calmer.
    "monotone_constraints": [int(name in FEATURES) for name in INPUTS],
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
TREES = 140


class StyleFit(NamedTuple):
    fitted: Fitted
    trees: lightgbm.Booster
    held_out: Array
    held_out_labels: Array


def windows(values: Columns) -> Array:
    return np.array([values[name][values["judged"] > 0] for name in INPUTS], dtype=np.float32).T


def agreement(scores: Array, labels: Array) -> float:
    return float(spearmanr(scores, labels).statistic)


def learn(fleet: list[list[Array]], scale: Callable[[Array], Array] | None = None, seed: int = 0) -> StyleFit:
    """Fits the style model. Of every five trips, two fit the forests, two the trees, and one tests."""
    rng = np.random.default_rng(seed)
    # A vehicle with more hours counts for more, but does not drown the others.
    trips = [(trip, sum(map(len, own)) ** -0.5) for own in fleet for trip in own if len(trip)]
    for_forests, for_trees, held_out = (
        _sample([trip for number, trip in enumerate(trips) if number % 5 in places], rng)
        for places in ((0, 2), (1, 3), (4,))
    )
    harsh = _synthetic_harsh(np.vstack((for_forests, for_trees, held_out)), rng)
    ensembles = teacher.fit(for_forests, harsh, rng, scale)
    rows = np.vstack((for_trees, harsh))
    trees = lightgbm.train(_SETTINGS, lightgbm.Dataset(rows, teacher.label(ensembles, rows)), TREES)

    def predict(table: Array) -> Array:
        return np.asarray(trees.predict(table, num_threads=1))

    labels = teacher.label(ensembles, held_out)
    scores = {
        "rank_correlation": agreement(predict(held_out), labels),
        "baseline_rank_correlation": agreement(held_out[:, list(INPUTS).index("surge_wkg")], labels),
    }
    parameters = {"threshold": THRESHOLD}
    fitted = Fitted(trees_graph(trees), predict(rows), INPUTS, "score", rows, parameters=parameters, scores=scores)
    return StyleFit(fitted, trees, held_out, labels)


def _sample(trips: list[tuple[Array, float]], rng: np.random.Generator) -> Array:
    rows = np.vstack([trip for trip, _ in trips])
    weights = np.concatenate([np.full(len(trip), weight) for trip, weight in trips])
    # Each kind of road has norms of its own, so a fleet's few motorway hours must not get only a few rows.
    roads = rows[:, _ROAD].astype(int)
    weights /= np.bincount(roads, weights)[roads]
    return rows[rng.choice(len(rows), min(len(rows), MAX_ROWS), replace=False, p=weights / weights.sum())]


def _synthetic_harsh(rows: Array, rng: np.random.Generator, count: int = 6000) -> Array:
    """Synthetic harsh windows: real ones with a feature or two raised. A fleet's own driving has too few."""
    harsh = rng.choice(rows, count)
    harsh[:, _ROAD] = rng.integers(len(ROADS), size=count)
    lows, highs = np.array([_HARSH[name] for name in FEATURES]).T
    # Mostly mild, as that is where events begin.
    values = lows + (highs - lows) * rng.random((count, len(FEATURES))) ** 2
    chosen = rng.random(values.shape) < 0.08
    chosen[np.arange(count), rng.integers(len(FEATURES), size=count)] = True
    harsh[:, : len(FEATURES)][chosen] = values[chosen]
    return harsh
