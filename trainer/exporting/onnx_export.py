"""Fitted models to ONNX, checked against their source, and put together as a bundle."""

import hashlib
import re
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import onnx
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx

from edge.core.errors import BundleError
from edge.core.readings import Array
from edge.inference.bundle import Feature, ModelEntry, SelfTest, TrainedOn
from edge.inference.runtime import Graph
from trainer.exporting.parts import Exported

SELF_TEST_ROWS = 8
CHECKED_ROWS = 10_000
OPSETS = {"": 15, "ai.onnx.ml": 3}


class Fitted(NamedTuple):
    graph: onnx.ModelProto
    answers: Array
    """What the source model gives for `rows`, which the graph must agree with."""
    features: dict[str, str]
    """The unit of each input, in order."""
    unit: str
    rows: Array
    optional: tuple[str, ...] = ()
    parameters: dict[str, float] = {}  # noqa: RUF012 - never changed
    scores: dict[str, float] = {}  # noqa: RUF012
    trained_on: TrainedOn | None = None


def from_sklearn(estimator: Any, features: dict[str, str], unit: str, rows: Array) -> Fitted:
    # A fixed graph name keeps the bytes the same from one build to the next.
    graph = to_onnx(estimator, rows[:1].astype(np.float32), name="model", target_opset=OPSETS)
    return Fitted(graph, estimator.predict(rows.astype(np.float32)), features, unit, rows)


def trees_graph(trees: lightgbm.Booster) -> onnx.ModelProto:
    inputs = [("X", FloatTensorType([None, trees.num_feature()]))]
    graph: onnx.ModelProto = convert_lightgbm(_in_32_bits(trees), "model", inputs, target_opset=OPSETS[""])
    return graph


def _in_32_bits(trees: lightgbm.Booster) -> lightgbm.Booster:
    """The trees with thresholds rounded down to float32. Rounded to the nearest, ONNX could take the other branch."""

    def floored(line: re.Match[str]) -> str:
        exact = np.clip(np.array(line[1].split(), dtype=float), -1e30, 1e30)
        near = exact.astype(np.float32)
        return "threshold=" + " ".join(map(repr, np.where(near > exact, np.nextafter(near, -np.inf), near).tolist()))

    text = re.sub(r"(?m)^tree_sizes=.*\n", "", trees.model_to_string())
    return lightgbm.Booster(model_str=re.sub(r"(?m)^threshold=(.+)$", floored, text))


def export(name: str, fitted: Fitted) -> Exported:
    checked = slice(None, None, 1 + len(fitted.rows) // CHECKED_ROWS)
    rows, expected = fitted.rows[checked].astype(np.float32), fitted.answers[checked]
    graph = fitted.graph.SerializeToString(deterministic=True)
    spread = np.argsort(expected, kind="stable")[np.linspace(0, len(rows) - 1, 4 * SELF_TEST_ROWS).astype(int)]
    lows, highs = (np.round(np.nan_to_num(end.reduce(fitted.rows).astype(float)), 3) for end in (np.fmin, np.fmax))
    features = [
        Feature(feature, unit, float(low), float(high), feature in fitted.optional)
        for (feature, unit), low, high in zip(fitted.features.items(), lows, highs, strict=True)
    ]
    answers = Graph(graph).run(rows)
    agrees = np.isclose(answers, expected, rtol=5e-4, atol=5e-4)
    # In 32 bits a tree's split can fall on the other side of a value that lies right on it.
    if agrees.mean() < 0.999:
        raise BundleError(f"The exported {name} model disagrees with its source on {(~agrees).sum()} rows.")
    spread = spread[agrees[spread]][::4]
    inputs = [[None if value != value else value for value in row] for row in rows[spread].tolist()]
    entry = ModelEntry(
        file=f"{name}.onnx",
        size=len(graph),
        sha256=hashlib.sha256(graph).hexdigest(),
        unit=fitted.unit,
        features=features,
        self_test=SelfTest(inputs, np.round(expected[spread].astype(float), 5).tolist()),
        parameters={key: round(value, 5) for key, value in fitted.parameters.items()},
        scores={key: round(value, 4) for key, value in fitted.scores.items()},
        trained_on=fitted.trained_on,
    )
    return Exported(entry, graph)
