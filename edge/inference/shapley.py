"""Exact Shapley values from one batch of coalitions, so that the cab needs no explainer library."""

from collections.abc import Callable
from math import comb

import numpy as np

from edge.core.readings import Array


def shapley_values(predict: Callable[[Array], Array], row: Array, reference: Array) -> Array:
    """Each input's share of the rise from the reference's score to the row's."""
    players = np.flatnonzero(row != reference)
    count = len(players)
    coalitions = np.arange(2**count)
    members = coalitions[:, None] >> np.arange(count) & 1
    rows = np.tile(reference, (len(coalitions), 1))
    rows[:, players] = np.where(members, row[players], reference[players])
    worth, sizes = predict(rows), members.sum(axis=1)
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    values = np.zeros(len(row))
    for place, player in enumerate(players):
        without = coalitions[members[:, place] == 0]
        values[player] = weights[sizes[without]] @ (worth[without + 2**place] - worth[without])
    return values
