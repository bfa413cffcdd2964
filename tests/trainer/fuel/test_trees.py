"""LightGBM's trees give the same answers in ONNX."""

import lightgbm
import numpy as np
import onnx
import pytest

from edge.inference.runtime import Graph
from trainer.exporting.onnx_export import trees_graph


@pytest.mark.parametrize("gain", [1, 0], ids=["trees", "a single leaf"])
def test_the_graph_agrees_with_the_trees_also_on_missing_inputs_and_right_at_a_split(gain):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 3)).astype(np.float32)
    # Neighbours in 32 bits, between which a split cannot be held.
    rows[:, 2] = 1 + rng.integers(4, size=len(rows)) * np.finfo(np.float32).eps
    targets = np.sin(3 * rows[:, 0]) + rows[:, 1] + 4e6 * (rows[:, 2] - 1)
    rows[::7, 0], targets[::7] = np.nan, 2
    settings = {"objective": "huber", "num_threads": 1, "verbose": -1}
    trees = lightgbm.train(settings, lightgbm.Dataset(rows, 5 + gain * targets), 30)
    # The second input was never missing in training.
    rows[::5, 1] = np.nan
    onnx.checker.check_model(graph := trees_graph(trees))
    assert Graph(graph.SerializeToString()).run(rows) == pytest.approx(trees.predict(rows, num_threads=1), abs=1e-4)
