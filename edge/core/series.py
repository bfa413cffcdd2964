"""Operations on a series: an array with a value for each second, or a NumPy scalar for a single second.

Arithmetic on a scalar takes a tenth of the time that it takes on an array of one, so the cab runs each step on
scalars. NumPy's functions would lose that gain, and `np.where` would give an array back. Steps call these instead.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

# Never a Python float, which raises on a division by zero, and whose comparisons `~` does not negate.
scalar: Callable[[Any], Array] = np.float64  # type: ignore[assignment]
_ZERO, _ONE = scalar(0), scalar(1)


def missing(values: Array) -> Mask:
    found: Mask = values != values
    return found


def known(values: Array) -> Mask:
    found: Mask = values == values
    return found


def where(mask: Mask, chosen: Array | float, other: Array | float) -> Array:
    return np.where(mask, chosen, other) if type(mask) is ndarray else scalar(chosen if mask else other)


def or_else(values: Array, fallback: Array | float) -> Array:
    if type(values) is ndarray:
        return np.where(np.isnan(values), fallback, values)
    return values if values == values else scalar(fallback)


def as_number(mask: Mask) -> Array:
    """1 where it holds, and else 0."""
    return mask.astype(float) if type(mask) is ndarray else _ONE if mask else _ZERO


def anywhere(mask: Mask) -> bool:
    return bool(np.count_nonzero(mask) if type(mask) is ndarray else mask)


def maximum(one: Array, other: Array | float) -> Array:
    if type(one) is ndarray or type(other) is ndarray:
        return np.maximum(one, other)
    return scalar(other) if one < other or other != other else one


def minimum(one: Array, other: Array | float) -> Array:
    if type(one) is ndarray or type(other) is ndarray:
        return np.minimum(one, other)
    return scalar(other) if one > other or other != other else one


def fmax(one: Array, other: Array | float) -> Array:
    """The greater, or whichever is known."""
    if type(one) is ndarray or type(other) is ndarray:
        return np.fmax(one, other)
    return scalar(other) if one < other or one != one else one


def fmin(one: Array, other: Array | float) -> Array:
    """The lesser, or whichever is known."""
    if type(one) is ndarray or type(other) is ndarray:
        return np.fmin(one, other)
    return scalar(other) if one > other or one != one else one


def clip(values: Array, low: float, high: float) -> Array:
    return minimum(maximum(values, low), high)


def full_like(series: Array | Mask, value: float) -> Array:
    return np.full(len(series), value, float) if type(series) is ndarray else scalar(value)


def series_like(series: Array | Mask, values: Array | Sequence[float]) -> Array:
    """A value for each second of `series`, as a series of its kind."""
    return np.asarray(values, float) if type(series) is ndarray else scalar(values[0])


def each(series: Array | Mask) -> list[Any]:
    """Its seconds as Python's own numbers, for a step that must loop."""
    found: list[Any] = series.tolist() if type(series) is ndarray else [series.item()]
    return found


def newest(series: Array) -> float:
    found: float = series[-1] if type(series) is ndarray else series  # type: ignore[assignment]
    return found


def pick(mask: Mask, series: NDArray[Any]) -> NDArray[Any]:
    """The seconds in which the mask holds. It must hold `anywhere`."""
    return series[mask] if type(mask) is ndarray else series


def spread(mask: Mask, picked: Array, other: Array | float = np.nan) -> Array:
    """Undoes `pick`, with `other` in the seconds that were left out."""
    if type(mask) is not ndarray:
        return picked
    found = np.full(len(mask), other, float)
    found[mask] = picked
    return found


def carried(mask: Mask, picked: Array, before: float) -> Array:
    """Undoes `pick`, and repeats the last value in the seconds that were left out."""
    return np.append(before, picked)[mask.cumsum()] if type(mask) is ndarray else picked
