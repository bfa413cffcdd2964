"""Checking the car's speed against the receiver's, over the last two minutes on the move."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Mask
from edge.core.series import anywhere, as_number, carried, full_like, known, maximum, newest, pick, spread, where
from edge.signals.history import Last, empty_tail, hold, running_sum, trailing

WINDOW_S = 120
# Below this a receiver wanders, or holds its position while the car creeps.
MIN_KMH = 15.0
# Tyre wear explains less than the first share. A disbelieved speed is believed again within the second.
DISBELIEVED_FROM, BELIEVED_WITHIN = 0.12, 0.07
# Either source may trail the other by this long, and the sums differ by this much (55 m) through noise alone.
LAG_S, NOISE_KMH_S = 5.0, 200.0
# Two speeds are in proportion if they stray from a fixed ratio by less than this share.
STEADY_WITHIN = 0.2
# A parked receiver wanders at up to this speed.
GPS_STILL_KMH = 2.5
# A receiver whose output has not changed for this long, while the car's has, is repeating its last fix.
FROZEN_AFTER_S = 3


class Comparison(NamedTuple):
    """What the newest seconds that were compared have shown. Speeds are in hundredths of a km/h."""

    obd_tail: Array = empty_tail(WINDOW_S + 1, 0)
    gps_tail: Array = empty_tail(WINDOW_S + 1, 0)
    sums: tuple[float, ...] = (0.0,) * 7
    """Of each of `_terms`, over the window."""
    disbelieved: float = 0.0
    ratio: float = 1.0
    uncounted_tail: Array = empty_tail(WINDOW_S + 2, 0)
    """The km/h, summed since the trip began, by which the distance fell short of the receiver's."""
    uncounted_at_onset: Last = Last()


class CheckState(NamedTuple):
    comparison: Comparison = Comparison()
    obd: Last = Last()
    gps: Last = Last()
    obd_change: Last = Last()
    gps_change: Last = Last()


class Verdict(NamedTuple):
    disbelieved: Mask
    ratio: Array
    """The receiver's speed over the car's, where they keep in proportion. Else 1, or NaN if they are far apart."""
    gps_frozen: Mask
    correction_kmh_s: Array
    """In the second in which OBD becomes disbelieved, the distance that it had miscounted."""


def step(state: CheckState, obd: Array, gps: Array, used: Array, fix_move_m: Array) -> tuple[CheckState, Verdict]:
    """Decides each second whether the OBD speed is believed. `used` is the speed that distance counts while it is."""
    last_obd, obd_changed = _changes(state.obd, obd)
    last_gps, gps_changed = _changes(state.gps, where(gps < GPS_STILL_KMH, 0.0, gps))
    gps_changed |= (fix_move_m > 0) & (gps >= GPS_STILL_KMH)
    obd_change, obd_held = hold(state.obd_change, where(obd_changed, 1.0, np.nan))
    gps_change, gps_held = hold(state.gps_change, where(gps_changed, 1.0, np.nan))
    frozen = (gps_held.age_s > FROZEN_AFTER_S) & (obd_held.age_s < gps_held.age_s)

    before = after = state.comparison
    if anywhere(compared := (maximum(obd, gps) > MIN_KMH) & ~frozen):
        after, verdicts, ratios, correction = _compare(before, *(pick(compared, kmh) for kmh in (obd, gps, used)))
        verdicts, ratios = carried(compared, verdicts, before.disbelieved), carried(compared, ratios, before.ratio)
        correction = spread(compared, correction, 0.0)
    else:
        verdicts, ratios, correction = (full_like(obd, same) for same in (before.disbelieved, before.ratio, 0))
    state = CheckState(after, last_obd, last_gps, obd_change, gps_change)
    return state, Verdict(verdicts == 1, ratios, frozen, correction)


def _changes(last: Last, values: Array) -> tuple[Last, Mask]:
    last, held = hold(last, values)
    return last, known(values) & (values != held.before)


def sides(obd: Array, gps: Array) -> Array:
    """1 where the receiver's speed is well above the car's, -1 where it is well below, and else 0."""
    return np.sign(gps - obd) * (abs(gps - obd) > DISBELIEVED_FROM * obd)


def _terms(obd: Array, gps: Array) -> tuple[Array, ...]:
    return obd, gps, as_number(obd + gps > 0), sides(obd, gps), obd * obd, gps * gps, obd * gps


def _compare(before: Comparison, obd: Array, gps: Array, used: Array) -> tuple[Comparison, Array, Array, Array]:
    """For each second that is compared: 1 if OBD is disbelieved, the ratio of GPS to OBD speed, and the correction."""
    # Whole numbers add up exactly, so no chunking can tip a verdict.
    obd_tail, obds = trailing(before.obd_tail, np.rint(100 * obd))
    gps_tail, gpss = trailing(before.gps_tail, np.rint(100 * gps))
    entering, leaving = _terms(obds[-1], gpss[-1]), _terms(obds[0], gpss[0])
    sums = [running_sum(so_far, new - old) for so_far, new, old in zip(before.sums, entering, leaving, strict=True)]
    by_obd, by_gps, seconds, votes, obd_squares, gps_squares, products = sums
    # A lag shifts the sums by as much as the speed has changed from one end of the window to the other.
    changed = maximum(abs(obds[-1] - obds[0]), abs(gpss[-1] - gpss[0]))
    apart, slack = abs(by_obd - by_gps), LAG_S * changed + 100 * NOISE_KMH_S
    # Most of the window must disagree, as a GPS glitch lasts only seconds.
    lasting = votes * np.sign(by_gps - by_obd) > seconds / 2
    agreed = where(apart < BELIEVED_WITHIN * by_obd, 0.0, np.nan)
    decided = where(lasting & (apart > DISBELIEVED_FROM * by_obd + slack), 1.0, agreed)
    last, verdicts = hold(Last(before.disbelieved), decided)

    ratios: Array = by_gps / maximum(by_obd, 1)
    steady = products**2 > (1 - STEADY_WITHIN**2) * obd_squares * gps_squares
    # The largest mix-up of units is m/s for km/h, a factor of 3.6.
    ratios = where((ratios > 1 / 4) & (ratios < 4), where(steady, ratios, 1.0), np.nan)

    uncounted = running_sum(before.uncounted_tail[-1], (gps - used) * (verdicts.value == 0))
    uncounted_tail, window = trailing(before.uncounted_tail, uncounted)
    onsets = verdicts.value > verdicts.before
    at_onset, corrected = hold(before.uncounted_at_onset, where(onsets, uncounted, np.nan))
    # Seconds of the window that an earlier onset has corrected are not corrected again.
    correction = (uncounted - where(corrected.age_before_s < WINDOW_S, corrected.before, window[0])) * onsets
    sums_now = tuple(map(newest, sums))
    after = Comparison(obd_tail, gps_tail, sums_now, last.value, newest(ratios), uncounted_tail, at_onset)
    return after, verdicts.value, ratios, correction
