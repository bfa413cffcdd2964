"""Running a bundle's models. `edge/__init__.py` has turned onnxruntime's telemetry off by now."""

from pathlib import Path

import numpy as np
import onnxruntime

from edge.errors import BundleError
from edge.inference.bundle import Bundle, ModelEntry, verify
from edge.readings import Array, Columns

_PACKAGE = Path(__file__).resolve().parents[1]
# Inside an installed wheel, or beside the package in a checkout.
FACTORY_DIR = _PACKAGE / "factory" if (_PACKAGE / "factory").is_dir() else _PACKAGE.parent / "models"


class Model:
    def __init__(self, entry: ModelEntry, graph: bytes) -> None:
        self.entry = entry
        options = onnxruntime.SessionOptions()
        # A pool of threads would spin between ticks, for models that take microseconds.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            self._input = self._session.get_inputs()[0].name
            answers = self.run(np.array(entry.self_test.inputs))
            passed = np.allclose(answers, entry.self_test.outputs, rtol=1e-3, atol=1e-3)
        # onnxruntime's errors share no base class below Exception.
        except Exception as error:
            raise BundleError(f"{entry.file} does not run ({error})") from error
        if not passed:
            raise BundleError(f"{entry.file} fails its self-test")

    def run(self, rows: Array) -> Array:
        return np.asarray(self._session.run(None, {self._input: rows.astype(np.float32)})[0], float).ravel()

    def predict(self, features: Columns) -> Array:
        """NaN for each row that lacks one of the model's inputs."""
        try:
            rows = np.array([features[feature.name] for feature in self.entry.features]).T
        except KeyError as error:
            raise BundleError(f"{self.entry.file} needs {error}, which this Softpedal lacks; upgrade it") from error
        whole = np.isfinite(rows).all(axis=1)
        answers = np.full(len(rows), np.nan)
        if whole.any():
            answers[whole] = self.run(rows[whole])
        return answers


class Models:
    def __init__(self, bundle: Bundle) -> None:
        self.id = bundle.id
        self.manifest = bundle.manifest
        self.fuel = Model(bundle.manifest.models["fuel"], bundle.graphs["fuel"])
        self.anomaly = Model(bundle.manifest.models["anomaly"], bundle.graphs["anomaly"])
        if missing := {"ordinary", "threshold"} - self.anomaly.entry.parameters.keys():
            raise BundleError(f"its anomaly model states no {min(missing)} score")


def load_models(folder: Path | None = None) -> Models:
    """The bundle in a folder, by default the factory's."""
    path = folder or FACTORY_DIR

    def read(name: str, limit: int) -> bytes:
        with (path / name).open("rb") as file:
            return file.read(limit)

    advice = "Write the bundle again" if folder else "Install Softpedal again"
    try:
        return Models(verify(read))
    except OSError as error:
        raise BundleError(f"Cannot read {error.filename}: {error.strerror}. {advice}.") from error
    except BundleError as error:
        raise BundleError(f"Cannot use the models in {path}: {error}. {advice}.") from error
