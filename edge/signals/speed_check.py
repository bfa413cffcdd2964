"""Checking the car's speed against the receiver's, over the last two minutes on the move."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Mask
from edge.signals.history import Last, hold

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


class CheckState(NamedTuple):
    recent: Array = np.zeros((2, WINDOW_S))
    """The car's and the receiver's speeds in the newest seconds that were compared, in hundredths of a km/h."""
    uncounted: Array = np.zeros(WINDOW_S)
    """For those seconds, the km/h by which the distance so far falls short of the receiver's."""
    disbelieved: float = 0.0
    ratio: float = 1.0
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
    last_gps, gps_changed = _changes(state.gps, np.where(gps < GPS_STILL_KMH, 0.0, gps))
    gps_changed |= (fix_move_m > 0) & (gps >= GPS_STILL_KMH)
    obd_change, obd_held = hold(state.obd_change, np.where(obd_changed, 1.0, np.nan))
    gps_change, gps_held = hold(state.gps_change, np.where(gps_changed, 1.0, np.nan))
    frozen = (gps_held.ages_s[1:] > FROZEN_AFTER_S) & (obd_held.ages_s[1:] < gps_held.ages_s[1:])
    compared = (np.maximum(obd, gps) > MIN_KMH) & ~frozen

    recent, uncounted = state.recent, state.uncounted
    verdicts, ratios, correction = np.array([state.disbelieved]), np.array([state.ratio]), np.zeros(len(obd))
    if len(rows := np.flatnonzero(compared)):
        # Whole numbers add up exactly, so no chunking can tip a verdict.
        recent = np.hstack((recent, np.rint(100 * np.array((obd[rows], gps[rows])))))
        measured, verdicts = _compare(recent, state.disbelieved)
        ratios = np.append(ratios, measured)
        uncounted = np.append(uncounted, (gps[rows] - used[rows]) * (verdicts[1:] == 0))
        for onset in np.flatnonzero(verdicts[1:] > verdicts[:-1]).tolist():
            correction[rows[onset]] = uncounted[onset : onset + WINDOW_S].sum()
            uncounted[onset : onset + WINDOW_S] = 0
    newest = compared.cumsum()
    windows = recent[:, -WINDOW_S:].copy(), uncounted[-WINDOW_S:].copy()
    state = CheckState(*windows, verdicts[-1], ratios[-1], last_obd, last_gps, obd_change, gps_change)
    return state, Verdict(verdicts[newest] == 1, ratios[newest], frozen, correction)


def _changes(last: Last, values: Array) -> tuple[Last, Mask]:
    last, held = hold(last, values)
    return last, ~np.isnan(values) & (values != held.values[:-1])


def sides(obd: Array, gps: Array) -> Array:
    """1 where the receiver's speed is well above the car's, -1 where it is well below, and else 0."""
    return np.sign(gps - obd) * (np.abs(gps - obd) > DISBELIEVED_FROM * obd)


def _compare(recent: Array, before: float) -> tuple[Array, Array]:
    """The ratio of GPS to OBD speed in each new second, and the verdicts (1 for disbelieved) with `before` in front."""
    obd, gps = recent
    terms = np.array((obd, gps, obd + gps > 0, sides(obd, gps), obd * obd, gps * gps, obd * gps)).cumsum(axis=1)
    by_obd, by_gps, seconds, votes, obd_squares, gps_squares, products = terms[:, WINDOW_S:] - terms[:, :-WINDOW_S]
    # A lag shifts the sums by as much as the speed has changed from one end of the window to the other.
    changed = np.abs(recent[:, WINDOW_S:] - recent[:, :-WINDOW_S]).max(axis=0)
    apart, slack = np.abs(by_obd - by_gps), LAG_S * changed + 100 * NOISE_KMH_S
    # Most of the window must disagree, as a GPS glitch lasts only seconds.
    lasting = votes * np.sign(by_gps - by_obd) > seconds / 2
    agreed = np.where(apart < BELIEVED_WITHIN * by_obd, 0.0, np.nan)
    verdicts = np.where(lasting & (apart > DISBELIEVED_FROM * by_obd + slack), 1.0, agreed)

    ratios = by_gps / np.maximum(by_obd, 1)
    steady = products**2 > (1 - STEADY_WITHIN**2) * obd_squares * gps_squares
    # The largest mix-up of units is m/s for km/h, a factor of 3.6.
    ratios = np.where((ratios > 1 / 4) & (ratios < 4), np.where(steady, ratios, 1.0), np.nan)
    return ratios, hold(Last(before), verdicts)[1].values
