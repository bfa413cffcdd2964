"""Scoring zone classifiers and thresholds so that neither an empty grid nor a lucky choice looks good."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import RepeatedKFold

from edge.core.readings import Array

Index = NDArray[np.intp]
# With nothing to learn, coverage alone decides.
_LEAST_GAIN = 0.1


def folds(rows: Index, count: int, repeats: int = 1) -> Iterator[tuple[Index, Index]]:
    for train, test in RepeatedKFold(n_splits=count, n_repeats=repeats, random_state=0).split(rows):
        yield rows[train], rows[test]


def chance(zones: Index) -> float:
    return 1 / len(np.unique(zones))


def shares(zones: Index) -> Array:
    """Each vehicle's part in the balanced accuracy, in which every occupied zone counts alike."""
    return chance(zones) / np.bincount(zones)[zones]


def coverage(zones: Index, possible: int) -> float:
    occupied = np.unique(zones, return_counts=True)[1] / len(zones)
    return float(np.exp(-occupied @ np.log(occupied)) / possible)


def merit(zones: Index, predicted: Index, possible: int) -> float:
    luck = chance(zones)
    gain = (shares(zones) @ (zones == predicted) - luck) / max(1 - luck, 1e-9)
    return float((max(gain, 0) + _LEAST_GAIN) * coverage(zones, possible) ** 2)


class OuterScore:
    """Balanced accuracy over the outer folds of a nested cross-validation. Each may use another threshold method."""

    def __init__(self, zones: Mapping[str, Index]) -> None:
        self._zones, self._sums = zones, np.zeros(3)

    def add(self, method: str, test: Index, predicted: Index) -> None:
        zones = self._zones[method]
        own = shares(zones)[test]
        self._sums += own @ (zones[test] == predicted), own.sum() * chance(zones), own.sum()

    def result(self) -> tuple[float, float]:
        """The balanced accuracy, and that of guessing."""
        hits, luck, total = self._sums.tolist()
        return round(hits / total, 3), round(luck / total, 3)
