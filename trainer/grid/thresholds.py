"""The four ways to cut an axis in three, and what each zone calls for."""

import numpy as np

from edge.core.readings import Array

METHODS = ("quantile", "equal_count", "largest_gap", "hybrid")

# Labib's decision-making grid. The zones between the corners all get maintenance at fixed times, with another emphasis.
STRATEGIES = {
    "low-low": "Run to failure: repair it when something breaks",
    "low-medium": "Fixed-time maintenance: check that it is done at the right times",
    "low-high": "Condition-based maintenance: watch it, to catch the rare big failure early",
    "medium-low": "Fixed-time maintenance: check who does it",
    "medium-medium": "Fixed-time maintenance: keep to the schedule",
    "medium-high": "Fixed-time maintenance: check that the right things are done",
    "high-low": "Upgrade skills: teach the driver to prevent or mend the small faults",
    "high-medium": "Fixed-time maintenance: check how the work is done",
    "high-high": "Design out: change its duty, its driving or the vehicle",
    "low": "Run to failure, unless its rare repairs are dear",
    "medium": "Fixed-time maintenance",
    "high": "Upgrade skills if its repairs are cheap, and design them out if they are dear",
}


def cut(values: Array) -> dict[str, list[float]]:
    """Tied values are never parted, so a zone can be empty."""
    ordered, distinct = np.sort(values), np.unique(values)
    quantile = np.quantile(ordered, [0.33, 0.66])
    thirds = np.clip(np.rint(len(ordered) * np.array([1, 2]) / 3).astype(int), 1, len(ordered))
    equal_count = (ordered[thirds - 1] + ordered[np.minimum(thirds, len(ordered) - 1)]) / 2
    widest = np.sort(np.argsort(-np.diff(distinct), kind="stable")[:2])
    largest_gap = np.append((distinct[widest] + distinct[widest + 1]) / 2, [ordered[-1]] * 2)[:2]
    found = quantile, equal_count, largest_gap, (quantile + equal_count + largest_gap) / 3
    return {method: np.round(pair, 4).tolist() for method, pair in zip(METHODS, found, strict=True)}
