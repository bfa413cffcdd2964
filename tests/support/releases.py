"""Models that tell one release from another."""

import hashlib

import numpy as np
import onnx
from msgspec.structs import replace
from onnx import TensorProto, helper, numpy_helper

from edge.inference.bundle import DEMAND
from edge.store.installed_bundles import InstalledBundles
from trainer.archive.catalogue import Catalogue
from trainer.archive.models import learnt_of, save_learnt
from trainer.exporting.parts import Exported, factory_parts
from trainer.releases import publishing


def install(depot, part, monkeypatch=None, vehicle="van"):
    """Publishes with this demand model. With `monkeypatch`, even if the trainer's own check would refuse it."""
    with Catalogue(depot.home) as catalogue, catalogue.transaction():
        row = catalogue.vehicle(vehicle)
        save_learnt(catalogue, row, learnt_of(catalogue, row)._replace(parts={DEMAND: part}))
    if monkeypatch:
        monkeypatch.setattr(publishing, "try_out", lambda _: None)
    depot.run("publish", "--vehicle", vehicle)


def demand_model(nan_between=(-2.0, -1.0), padding=0):
    """The factory's, but it gives NaN where the petrol engine's work in kW is in this range."""
    entry, graph = factory_parts()[DEMAND]
    model = onnx.load_from_string(graph)
    table, answer = model.graph.input[0].name, model.graph.output[0].name
    model.graph.node[-1].output[0] = "plain"
    pick = [[feature.name == "petrol_work_kw"] for feature in entry.features]
    constants = {"pick": pick, "low": nan_between[0], "high": nan_between[1], "nan": np.nan}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()
    )
    steps = [("MatMul", table, "pick", "kw"), ("Greater", "kw", "low", "a"), ("Less", "kw", "high", "b")]
    steps += [("And", "a", "b", "bad"), ("Where", "bad", "nan", "plain", answer)]
    model.graph.node.extend(helper.make_node(kind, names[:-1], names[-1:]) for kind, *names in steps)
    assert model.graph.output[0].type.tensor_type.elem_type == TensorProto.FLOAT
    model.doc_string = "x" * padding
    graph = model.SerializeToString()
    return Exported(replace(entry, size=len(graph), sha256=hashlib.sha256(graph).hexdigest()), graph)


def graph_in_use(van):
    return InstalledBundles(van.data).models.bundle.graphs[DEMAND]
