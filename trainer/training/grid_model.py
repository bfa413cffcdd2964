"""The grid's classifier, exported into each vehicle's bundle."""

import msgspec
import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from edge.core.readings import Array
from edge.inference.bundle import GRID
from edge.inference.grid import LEVELS, ZONE_INPUT
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.models import learnt_of, save_learnt
from trainer.exporting.onnx_export import OPSETS, Fitted, export
from trainer.exporting.parts import Exported
from trainer.grid.results import ADD_REPAIRS, Grid, NoRecordsError, VehicleFigures
from trainer.grid.what_if import Outlook
from trainer.training.analysis import analysis_of


class GridReport(msgspec.Struct):
    message: str
    levers: list[str] = []
    needs_repairs: bool = False


def train_grid(catalogue: Catalogue, only: VehicleRow | None = None) -> GridReport:
    """Exports each vehicle's classifier. A grid with no levers has nothing to tell a driver, and is left out."""
    needs_repairs = False
    try:
        analysis = analysis_of(catalogue)
        grid = analysis.grids["all"]
    except NoRecordsError as error:
        analysis, grid, needs_repairs = None, Grid(verdict=str(error)), ADD_REPAIRS in error.remedies
    with catalogue.transaction(write=False):
        vehicles = [only] if only else catalogue.vehicles()
    exported = {
        row.key: _classifier(grid, analysis.vehicles[row.id])
        for row in vehicles
        if analysis and grid.levers and row.id in grid.zones
    }
    with catalogue.transaction():
        for row in vehicles:
            learnt = learnt_of(catalogue, row)
            parts = {name: part for name, part in learnt.parts.items() if name != GRID}
            if row.key in exported:
                parts[GRID] = exported[row.key]
            if parts != learnt.parts and not catalogue.was_erased(row):
                save_learnt(catalogue, row, learnt._replace(parts=parts))
    return GridReport(grid.verdict, grid.levers, needs_repairs)


def _classifier(grid: Grid, vehicle: VehicleFigures) -> Exported:
    """One vehicle's classifier. Its inputs are the levers, and all other predictors are folded into the intercept."""
    model = grid.model
    assert model is not None
    outlook, levers = Outlook(model, vehicle), [model.inputs.index(name) for name in grid.levers]
    low, high, zones = np.take(model.low, levers), np.take(model.high, levers), len(LEVELS) ** len(model.cuts)

    def predict(table: Array) -> Array:
        rows = np.tile(outlook.now, (len(table), 1))
        rows[:, levers] = table[:, :-1]
        return np.take_along_axis(outlook.chances(rows), table[:, -1:].astype(int), axis=1).ravel()

    rng = np.random.default_rng(0)
    rows = np.column_stack((rng.uniform(low, high, (6 * zones, len(levers))), np.tile(np.arange(zones), 6)))
    weights = np.array(model.weights)[:, levers].T
    draws = model.line(outlook.now) + outlook.shift + outlook.draws
    bends, now = np.take(model.bends, levers), model.straightened(outlook.now)[levers]
    graph = _graph(low, high, bends, now, weights, draws, np.array(model.cuts))
    parameters = {f"usual {name}": float(outlook.now[at]) for name, at in zip(grid.levers, levers, strict=True)}
    parameters |= {f"target {name}": model.targets[name] for name in grid.levers} | {"axes": len(model.cuts)}
    scores = {"balanced_accuracy": grid.balanced_accuracy or 0.0, "chance": grid.chance or 0.0}
    features = dict.fromkeys(grid.levers, "as recorded") | {ZONE_INPUT: "number"}
    answers = predict(rows.astype(np.float32))
    return export(GRID, Fitted(graph, answers, features, "probability", rows, parameters=parameters, scores=scores))


def _graph(low: Array, high: Array, bends: Array, now: Array, weights: Array, draws: Array, cuts: Array) -> ModelProto:
    """The ONNX graph. It gives the share of the draws that fall in the zone asked about."""
    axes = len(cuts)
    constants = {
        "low": np.append(low, 0),
        "high": np.append(high, len(LEVELS) ** axes),
        "bends": np.append(bends, 0),
        "zero": 0,
        "now": np.append(now, 0),
        "weights": np.vstack((weights, np.zeros(axes))),
        # For each draw, axis and threshold, the move that passes it; and what that adds to the zone's number.
        "room": cuts - draws[:, :, None],
        "steps": (len(LEVELS) ** np.arange(axes)[::-1])[:, None],
        "last": np.eye(len(low) + 1)[:, -1:],
    }
    tensors = [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()]
    tensors += [
        numpy_helper.from_array(np.array(value), name) for name, value in {"around": [1, 3], "inner": [2, 3]}.items()
    ]
    nodes = [
        helper.make_node("Max", ["X", "low"], ["floored"]),
        helper.make_node("Min", ["floored", "high"], ["bounded"]),
        helper.make_node("Greater", ["bends", "zero"], ["bent"]),
        helper.make_node("Add", ["bounded", "bends"], ["lifted"]),
        helper.make_node("Log", ["lifted"], ["logs"]),
        helper.make_node("Where", ["bent", "logs", "bounded"], ["straight"]),
        helper.make_node("Sub", ["straight", "now"], ["change"]),
        helper.make_node("MatMul", ["change", "weights"], ["moved"]),
        helper.make_node("Unsqueeze", ["moved", "around"], ["spread"]),
        helper.make_node("Greater", ["spread", "room"], ["passed"]),
        helper.make_node("Cast", ["passed"], ["counted"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["counted", "steps"], ["stepped"]),
        helper.make_node("ReduceSum", ["stepped", "inner"], ["zones"], keepdims=0),
        helper.make_node("MatMul", ["X", "last"], ["asked"]),
        helper.make_node("Equal", ["zones", "asked"], ["inside"]),
        helper.make_node("Cast", ["inside"], ["hits"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["hits"], ["probability"], axes=[1]),
    ]
    ends = {"X": len(low) + 1, "probability": 1}
    table, answer = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, n]) for name, n in ends.items())
    graph = helper.make_graph(nodes, "grid", [table], [answer], tensors)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSETS[""])])
