"""Running a bundle's models. `edge/__init__.py` has turned onnxruntime's telemetry off by now."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime

from edge.core.errors import BundleError
from edge.core.files import read_at_most
from edge.core.readings import Array, Columns, Mask
from edge.core.series import anywhere, full_like, pick, series_like, spread
from edge.inference.bundle import ANOMALY, DEMAND, FUEL_RATE_PREFIX, GRID, Bundle, ModelEntry, verify
from edge.roads import limit_map
from edge.roads.layers import Carried, is_layer

_PACKAGE = Path(__file__).resolve().parents[1]
# Inside an installed wheel, or beside the package in a checkout.
FACTORY_DIR = _PACKAGE / "factory" if (_PACKAGE / "factory").is_dir() else _PACKAGE.parent / "models"
# No litres or score come near this, even for a wild reading.
ABSURD = 1e5


class Graph:
    """An ONNX graph from one table of rows to one value for each."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # A pool of threads would spin between ticks, for models that take microseconds.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Each session would keep a pool as large as its longest trip needed.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def run(self, rows: Array) -> Array:
        table = np.ascontiguousarray(rows, dtype=np.float32)
        return np.asarray(self._session.run(None, {self._input: table})[0], float).ravel()


class Model(Graph):
    def __init__(self, entry: ModelEntry, graph: bytes) -> None:
        self.entry = entry
        try:
            super().__init__(graph)
            answers = self.run(np.array(entry.self_test.inputs, dtype=float))
            passed = np.allclose(answers, entry.self_test.outputs, rtol=1e-3, atol=1e-3)
        # onnxruntime's errors share no base class below Exception.
        except Exception as error:
            raise BundleError(f"{entry.file} does not run ({error})") from error
        if not passed:
            raise BundleError(f"{entry.file} fails its self-test")

    def predict(self, features: Columns, wanted: Mask | None = None) -> Array:
        """NaN for each row that is not wanted, or lacks an input that the model needs."""
        try:
            inputs = [features[feature.name] for feature in self.entry.features]
        except KeyError as error:
            raise BundleError(f"{self.entry.file} needs {error}, which this Softpedal lacks; upgrade it") from error
        whole = full_like(inputs[0], 1) > 0 if wanted is None else wanted
        for feature, values in zip(self.entry.features, inputs, strict=True):
            if not feature.optional:
                whole = whole & (abs(values) < np.inf)
        if not anywhere(whole):
            return full_like(whole, np.nan)
        rows = pick(whole, np.array(inputs, np.float32).T).reshape(-1, len(inputs))
        return spread(whole, series_like(whole, self.checked(rows)))

    def checked(self, rows: Array) -> Array:
        try:
            answers = self.run(rows)
        except Exception as error:
            raise BundleError(f"{self.entry.file} does not run ({error})") from error
        if len(answers) != len(rows) or not (np.abs(answers) < ABSURD).all():
            raise BundleError(f"{self.entry.file} gives no number, or an absurd one")
        return answers


class Models:
    def __init__(self, bundle: Bundle, start: Callable[[ModelEntry, bytes], Model] = Model) -> None:
        self.bundle, self.id = bundle, bundle.id
        self.manifest = bundle.manifest
        models = {name: start(entry, bundle.graphs[name]) for name, entry in bundle.manifest.models.items()}
        self.demand, self.grid = models[DEMAND], models.get(GRID)
        self.anomaly = models[ANOMALY]
        self.own_roads, self.fleet_roads = Carried(bundle.data, "own"), Carried(bundle.data, "fleet")
        limits = bundle.data.get(limit_map.FILE_NAME)
        self.limits = limit_map.unpack(limits) if limits else None
        self.fuel_rates = [model for name, model in models.items() if name.startswith(FUEL_RATE_PREFIX)]
        if "threshold" not in self.anomaly.entry.parameters:
            raise BundleError("its anomaly model states no threshold")


def factory_bundle() -> Bundle:
    """The factory's bundle, verified but with none of its models started."""
    with _blamed(None):
        return _read(FACTORY_DIR)


def load_models(folder: Path | None = None) -> Models:
    """The bundle in a folder, by default the factory's."""
    with _blamed(folder):
        return Models(_read(folder or FACTORY_DIR))


def _read(folder: Path) -> Bundle:
    return verify(lambda name, limit: read_at_most(folder / name, limit), may_lack=is_layer)


@contextmanager
def _blamed(folder: Path | None) -> Iterator[None]:
    path = folder or FACTORY_DIR
    advice = "Write the bundle again" if folder else "Install Softpedal again"
    try:
        yield
    except OSError as error:
        raise BundleError(f"Cannot read {error.filename}: {error.strerror}. {advice}.") from error
    except BundleError as error:
        raise BundleError(f"Cannot use the models in {path}: {error}. {advice}.") from error
