"""Helpers with which a signal's step carries earlier seconds over from one chunk, or single second, to the next."""

import msgspec
import numpy as np
from numpy import ndarray

from edge.core.readings import Array, Columns, Mask
from edge.core.series import anywhere, as_number, fmax, fmin, known, maximum, missing, or_else, scalar, where

_FRESH = scalar(0)


class Last(msgspec.Struct, frozen=True, gc=False):
    """The newest value that a signal had, and its age in seconds."""

    value: float = np.nan
    age_s: float = np.inf


class Held(msgspec.Struct, frozen=True, gc=False):
    """The newest value and its age, as of each second and as of the second before it."""

    value: Array
    age_s: Array
    before: Array
    age_before_s: Array

    def within(self, max_age_s: float) -> Array:
        return where(self.age_s <= max_age_s, self.value, np.nan)


def hold(last: Last, values: Array) -> tuple[Last, Held]:
    """Fills each missing second with the newest value before it, and gives that value's age."""
    if type(values) is not ndarray:
        before, age_before_s = scalar(last.value), scalar(last.age_s)
        value, age_s = (values, _FRESH) if values == values else (before, age_before_s + 1)
        return Last(value, age_s), Held(value, age_s, before, age_before_s)  # type: ignore[arg-type]
    joined = np.concatenate(((last.value,), values))
    ages_s = np.zeros(len(joined))
    ages_s[0] = last.age_s
    if np.isnan(values).any():
        rows = np.arange(len(joined))
        newest = np.maximum.accumulate(rows * (joined == joined))
        joined, ages_s = joined[newest], ages_s[newest] + (rows - newest)
    return Last(float(joined[-1]), float(ages_s[-1])), Held(joined[1:], ages_s[1:], joined[:-1], ages_s[:-1])


def filled(values: Array) -> Array:
    """A whole trip's values, with the newest known one in each missing second."""
    return hold(Last(), values)[1].value


def earlier(before: float, values: Array) -> Array:
    """For each second, the value of the one before."""
    return np.concatenate(((before,), values))[:-1] if type(values) is ndarray else scalar(before)


def steps(values: Array, before: float = np.nan) -> Array:
    """`np.diff` with `prepend`, at a fifth of its cost on a trip's worth."""
    return values - earlier(before, values)


def running_sum(before: float, values: Array) -> Array:
    """A cumulative sum from `before`. It adds in one order, so any chunking gives the same bits."""
    return np.concatenate(((before,), values)).cumsum()[1:] if type(values) is ndarray else values + before


def running_least(before: float, values: Array) -> Array:
    return fmin(np.fmin.accumulate(values) if type(values) is ndarray else values, before)


def running_most(before: float, values: Array) -> Array:
    return fmax(np.fmax.accumulate(values) if type(values) is ndarray else values, before)


def empty_tail(window: int, value: float = np.nan) -> Array:
    return np.full(window - 1, value)


def empty_tails(**window_s: int) -> Columns:
    return {name: empty_tail(seconds) for name, seconds in window_s.items()}


def trailing(tail: Array, values: Array) -> tuple[Array, Array]:
    """The tail to keep for the next chunk, and a sliding window: a series for each of its seconds, oldest first."""
    if type(values) is not ndarray:
        window = np.empty(len(tail) + 1)
        window[:-1], window[-1] = tail, values
        return window[1:], window
    joined = np.concatenate((tail, values))
    # A view like sliding_window_view's, at a twentieth of its cost.
    window = ndarray((len(tail) + 1, len(values)), joined.dtype, joined, strides=joined.strides * 2)
    return joined[len(values) :].copy(), window


class Windows:
    """`trailing` for several named signals. The new tails collect in `tails`; those passed in are not changed."""

    def __init__(self, tails: Columns) -> None:
        self.tails = dict(tails)

    def __call__(self, name: str, values: Array) -> Array:
        self.tails[name], window = trailing(self.tails[name], values)
        return window


def total(window: Array) -> Array:
    found: Array = np.add.reduce(window)
    return found


def lowest(window: Array) -> Array:
    found: Array = np.minimum.reduce(window)
    return found


def highest(window: Array) -> Array:
    found: Array = np.maximum.reduce(window)
    return found


def known_mean(window: Array, if_none: float = 0.0) -> Array:
    """The mean of each window's known values."""
    if not anywhere(missing(whole := total(window))):
        mean: Array = whole / len(window)
        return mean
    seconds = total(as_number(known(window)))
    return where(seconds > 0, total(or_else(window, 0.0)) / maximum(seconds, 1), if_none)


def no_flags(**window_s: int) -> dict[str, bytes]:
    return {name: bytes(seconds - 1) for name, seconds in window_s.items()}


class Counts:
    """How many of the last seconds were flagged, for several named flags. It keeps `tails` as `Windows` does."""

    def __init__(self, tails: dict[str, bytes]) -> None:
        self.tails = dict(tails)

    def __call__(self, name: str, flags: Mask) -> Array:
        if type(flags) is not ndarray:
            window = self.tails[name] + (b"\1" if flags else b"\0")
            self.tails[name] = window[1:]
            return scalar(window.count(1))
        joined = b"\0" + self.tails[name] + flags.tobytes()
        totals: Array = np.frombuffer(joined, np.uint8).cumsum(dtype=float)
        self.tails[name] = joined[len(flags) + 1 :]
        return totals[-len(flags) :] - totals[: len(flags)]
