"""Helpers with which a signal's step carries earlier seconds over from one chunk to the next."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns, Mask


class Last(NamedTuple):
    """The newest value that a signal had, and its age in seconds."""

    value: float = np.nan
    age_s: float = np.inf


class Held(NamedTuple):
    """Newest values and their ages. Element 0 is the second before the chunk."""

    values: Array
    ages_s: Array

    def within(self, max_age_s: float) -> Array:
        return np.where(self.ages_s[1:] <= max_age_s, self.values[1:], np.nan)


def hold(last: Last, values: Array) -> tuple[Last, Held]:
    """Fills each missing second with the newest value before it, and gives that value's age."""
    joined = np.concatenate(((last.value,), values))
    held = Held(joined, np.zeros(len(joined)))
    held.ages_s[0] = last.age_s
    if np.isnan(values).any():
        rows = np.arange(len(joined))
        newest = np.maximum.accumulate(rows * (joined == joined))
        held = Held(joined[newest], held.ages_s[newest] + (rows - newest))
    return Last(float(held.values[-1]), float(held.ages_s[-1])), held


def empty_tail(window: int) -> Array:
    return np.full(window - 1, np.nan)


def trailing(tail: Array, values: Array) -> tuple[Array, Array]:
    """Sliding windows: the tail to keep for the next chunk, and for each value a row that ends with it."""
    joined = np.concatenate((tail, values))
    # A view like sliding_window_view's, at a twentieth of its cost on the cab's one-row chunks.
    windows: Array = np.ndarray((len(values), len(tail) + 1), joined.dtype, joined, strides=joined.strides * 2)
    # Laid out by column, a short window's sum or minimum takes a fifth of the time.
    return joined[len(values) :].copy(), np.asfortranarray(windows)


def empty_tails(**window_s: int) -> Columns:
    return {name: empty_tail(seconds) for name, seconds in window_s.items()}


class Windows:
    """`trailing` for several named signals. The new tails collect in `tails`; those passed in are not changed."""

    def __init__(self, tails: Columns) -> None:
        self.tails = dict(tails)

    def __call__(self, name: str, values: Array | Mask) -> Array:
        self.tails[name], windows = trailing(self.tails[name], values.astype(float, copy=False))
        return windows

    def count(self, name: str, flags: Mask) -> Array:
        """How many seconds of each window are flagged. It costs the same for any length of window."""
        joined = np.concatenate((self.tails[name] > 0, flags))
        totals: Array = np.concatenate(((0.0,), joined.cumsum()))
        self.tails[name] = 1.0 * joined[len(flags) :]
        return totals[-len(flags) :] - totals[: len(flags)]


def running_sum(before: float, values: Array) -> Array:
    """A cumulative sum from `before`. It adds in one order, so any chunking gives the same bits."""
    return np.concatenate(((before,), values)).cumsum()[1:]


def or_else(values: Array, fallback: Array | float) -> Array:
    return np.where(np.isnan(values), fallback, values)


def known_mean(windows: Array) -> Array:
    """The mean of each row's known values, or 0 if it has none."""
    return np.asarray(or_else(windows, 0.0).sum(axis=1) / np.maximum((windows == windows).sum(axis=1), 1))


def steps(values: Array, before: float = np.nan) -> Array:
    """`np.diff` with `prepend`, at a fifth of its cost on a trip's worth."""
    return values - np.concatenate(((before,), values[:-1]))[: len(values)]
