"""The grid's classifier: a line for the logarithm of each axis, and the scatter about it.

Nine zones among a few dozen vehicles leave a handful in each. Two lines learn from all of them at once, and answer in
money as well as in zones.
"""

from functools import cache
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edge.core.readings import Array
from edge.inference.grid import LEVELS

DRAWS = 233


@cache
def _standard_draws() -> Array:
    """A Fibonacci lattice, which covers the plane more evenly than random points do."""
    steps = np.arange(DRAWS)
    return np.asarray(np.vectorize(NormalDist().inv_cdf)((np.column_stack((steps, steps * 144 % DRAWS)) + 0.5) / DRAWS))


class ZoneModel(Struct):
    inputs: list[str]
    usual: list[float]
    low: list[float]
    high: list[float]
    bends: list[float]
    """Above 0, an input is taken as the logarithm of itself plus this."""
    weights: list[list[float]]
    """A row for each axis."""
    weight_errors: list[list[float]]
    intercepts: list[float]
    offsets: list[float]
    """Added before the logarithm, for vehicles with no repairs."""
    scatter: list[list[float]]
    """The covariance about the lines."""
    cuts: list[list[float]] = []
    luck: list[float] = []
    """The share of the scatter that does not last from one month to the next."""
    means: list[float] = []
    """For each axis, the factor from a vehicle's median year to its mean year."""
    targets: dict[str, float] = {}
    """For each lever, the level of the fleet's best quarter."""

    def bounded(self, rows: Array) -> Array:
        """The rows with gaps filled, clipped to the fleet's range so that nothing is extrapolated."""
        return np.clip(np.where(np.isnan(rows), self.usual, rows), self.low, self.high)

    def straightened(self, rows: Array) -> Array:
        return straighten(self.bounded(rows), np.array(self.bends))

    def line(self, rows: Array) -> Array:
        return np.asarray(self.straightened(rows) @ np.array(self.weights).T + self.intercepts)

    def draws(self, shrink: Array | float = 1.0) -> Array:
        axes = len(self.offsets)
        return _standard_draws()[:, :axes] @ np.linalg.cholesky(self.scatter + 1e-9 * np.eye(axes)).T * shrink


def logarithms(yearly: Array, offsets: Array | list[float]) -> Array:
    return np.log(np.maximum(yearly, 0) + offsets)


def straighten(rows: Array, bends: Array) -> Array:
    return np.where(bends > 0, np.log(np.where(bends > 0, rows + bends, 1)), rows)


def zone_numbers(values: Array, cuts: list[list[float]]) -> NDArray[np.intp]:
    """The zones of `values`, whose last dimension is the axes. A value on a threshold belongs below it."""
    numbers = np.zeros(values.shape[:-1], np.intp)
    for axis, (first, second) in enumerate(cuts):
        numbers = len(LEVELS) * numbers + (values[..., axis] > first) + (values[..., axis] > second)
    return numbers


def chances(centres: Array, draws: Array, cuts: list[list[float]]) -> Array:
    """For each row of `centres`, each zone's probability."""
    zones, count = len(LEVELS) ** len(cuts), len(centres)
    numbers = zone_numbers(centres[:, None] + draws, cuts) + zones * np.arange(count)[:, None]
    return np.bincount(numbers.ravel(), minlength=count * zones).reshape(count, zones) / len(draws)
