"""Fitted models to ONNX, checked against their source, and written as a bundle."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from skl2onnx import to_onnx

from edge.errors import BundleError
from edge.inference.bundle import FORMAT, MANIFEST_NAME, Feature, Manifest, ModelEntry, SelfTest
from edge.inference.runtime import Model
from edge.readings import Array

SELF_TEST_ROWS = 8
_OPSETS = {"": 17, "ai.onnx.ml": 3}


class Fitted(NamedTuple):
    estimator: Any
    """A fitted scikit-learn regressor."""
    features: dict[str, str]
    """The unit of each input, in order."""
    unit: str
    rows: Array
    parameters: dict[str, float]
    scores: dict[str, float]


def export(name: str, fitted: Fitted) -> tuple[ModelEntry, bytes]:
    rows = fitted.rows.astype(np.float32)
    expected = fitted.estimator.predict(rows)
    # A fixed graph name keeps the bytes the same from one build to the next.
    onnx_model = to_onnx(fitted.estimator, rows[:1], name=name, target_opset=_OPSETS)
    graph = onnx_model.SerializeToString(deterministic=True)
    spread = np.argsort(expected, kind="stable")[np.linspace(0, len(rows) - 1, SELF_TEST_ROWS).astype(int)]
    entry = ModelEntry(
        file=f"{name}.onnx",
        size=len(graph),
        sha256=hashlib.sha256(graph).hexdigest(),
        unit=fitted.unit,
        features=[
            Feature(feature, unit, round(float(column.min()), 3), round(float(column.max()), 3))
            for (feature, unit), column in zip(fitted.features.items(), rows.T, strict=True)
        ],
        self_test=SelfTest(rows[spread].tolist(), np.round(expected[spread].astype(float), 5).tolist()),
        parameters={key: round(value, 4) for key, value in fitted.parameters.items()},
        scores={key: round(value, 4) for key, value in fitted.scores.items()},
    )
    agrees = np.isclose(Model(entry, graph).run(rows), expected, rtol=1e-3, atol=1e-3)
    # In 32 bits a tree's split can fall on the other side of a value that lies right on it.
    if agrees.mean() < 0.999:
        raise BundleError(f"The exported {name} model disagrees with its source on {(~agrees).sum()} rows.")
    return entry, graph


def write_bundle(folder: Path, models: dict[str, Fitted], description: str) -> Manifest:
    exported = {name: export(name, fitted) for name, fitted in models.items()}
    manifest = Manifest(FORMAT, 0, description, {name: entry for name, (entry, _) in exported.items()})
    folder.mkdir(parents=True, exist_ok=True)
    for entry, graph in exported.values():
        (folder / entry.file).write_bytes(graph)
    (folder / MANIFEST_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
    return manifest
