"""LightGBM's trees as one ONNX operator. onnxmltools walks them in Python, which takes a third as long as the fit."""

import re

import lightgbm
import numpy as np
import onnx
from onnx import TensorProto, helper

from edge.core.readings import Array
from trainer.exporting.onnx_export import OPSETS

# The bits of LightGBM's `decision_type`.
_NAN_GOES_LEFT, _HAS_SEEN_NAN = 2, 8
# The version of the file format that came with OPSETS.
_IR_VERSION = 8


def trees_graph(trees: lightgbm.Booster) -> onnx.ModelProto:
    """For regression on inputs that are numbers, of which only NaN counts as missing."""
    text = trees.model_to_string()

    def listed(key: str) -> Array:
        return np.array(" ".join(re.findall(rf"\n{key}=(.*)", text)).split(), float)

    leaves = listed("num_leaves").astype(int)
    # Each tree numbers its splits first, and then its leaves.
    tree = np.repeat(np.arange(len(leaves)), 2 * leaves - 1)
    node, splits = np.arange(len(tree)) - tree.searchsorted(tree), (leaves - 1)[tree]
    is_split = node < splits

    def of_splits(values: Array, kind: type = int) -> list[float]:
        table: Array = np.zeros(len(node), kind)
        table[is_split] = values
        return list(table.tolist())

    def children(key: str) -> list[float]:
        child = listed(key)
        return of_splits(np.where(child >= 0, child, splits[is_split] - 1 - child))

    thresholds, decisions = listed("threshold"), listed("decision_type").astype(int)
    # A split that saw no NaN takes it for zero.
    nan_goes_left = np.where(decisions & _HAS_SEEN_NAN, decisions & _NAN_GOES_LEFT > 0, thresholds >= 0)
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["X"],
        ["variable"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=tree.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_modes=[b"BRANCH_LEQ" if one else b"LEAF" for one in is_split.tolist()],
        nodes_featureids=of_splits(listed("split_feature")),
        nodes_values=of_splits(_rounded_down(thresholds), float),
        nodes_truenodeids=children("left_child"),
        nodes_falsenodeids=children("right_child"),
        nodes_missing_value_tracks_true=of_splits(nan_goes_left),
        target_treeids=tree[~is_split].tolist(),
        target_nodeids=node[~is_split].tolist(),
        target_ids=[0] * int(leaves.sum()),
        target_weights=listed("leaf_value").tolist(),
    )
    widths = {"X": trees.num_feature(), "variable": 1}
    table, answer = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, n]) for name, n in widths.items())
    opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    graph = helper.make_graph([ensemble], "model", [table], [answer])
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _rounded_down(thresholds: Array) -> Array:
    """To 32 bits. Rounded to the nearest, one could land on an input, which would then take the other branch."""
    exact = np.clip(thresholds, -1e30, 1e30)
    near = exact.astype(np.float32)
    return np.where(near > exact, np.nextafter(near, -np.inf), near)
