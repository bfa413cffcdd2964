"""The fleet grid's zones, and a vehicle's place in them by its bundle's classifier.

The classifier takes the levers and a zone's number, and gives that zone's probability. Its parameters hold each lever's
value on record, as `usual NAME`, and the level of the better vehicles, as `target NAME`.
"""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge.core.errors import BundleError
from edge.core.readings import Array

if TYPE_CHECKING:
    from edge.inference.runtime import Model

LEVELS = ("low", "medium", "high")
ZONE_INPUT = "zone"
# Of a step on either axis.
LEAST_GAIN = 0.05


class Standing(NamedTuple):
    zone: str
    lever: str | None


def zone_names(axes: int) -> list[str]:
    """The frequency's level, and then the cost's."""
    return ["-".join(levels) for levels in product(LEVELS, repeat=axes)]


def badness(axes: int) -> Array:
    """For each zone, its steps from the best."""
    return np.array([sum(steps) for steps in product(range(len(LEVELS)), repeat=axes)], dtype=float)


def standing(model: "Model", habits: dict[str, float]) -> Standing:
    parameters, levers = model.entry.parameters, [feature.name for feature in model.entry.features[:-1]]
    try:
        axes = 1 if parameters["axes"] == 1 else 2
        now = np.array([habits.get(name, parameters[f"usual {name}"]) for name in levers])
        targets = np.array([parameters[f"target {name}"] for name in levers])
    except KeyError as error:
        raise BundleError(f"its grid model states no {error}") from error
    ways = np.vstack((now, np.where(np.eye(len(levers)) > 0, targets, now)))
    zones = np.arange(len(LEVELS) ** axes)
    rows = np.column_stack((ways.repeat(len(zones), axis=0), np.tile(zones, len(ways))))
    chances = model.checked(rows).reshape(len(ways), -1)
    gains = (chances[0] - chances[1:]) @ badness(axes)
    return Standing(
        zone_names(axes)[chances[0].argmax()], levers[gains.argmax()] if gains.max() >= LEAST_GAIN else None
    )
