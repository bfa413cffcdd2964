"""A gearbox's ratios, found as peaks in a histogram of road speed over engine speed."""

from typing import NamedTuple

import numpy as np

from edge.readings import Array
from edge.signals.gear_numbers import number_gears

# Bins of ln(km/h per 1000 rpm), one percent wide, from a lorry's first gear to a tall overdrive.
LOWEST, BIN_WIDTH, BINS = 1.2, 0.01, 350
_CENTRES = LOWEST + BIN_WIDTH * (np.arange(BINS) + 0.5)
# Whole km/h blur the low gears most, so their peaks are wider.
_HALF_WIDTH = np.rint((0.02 + 0.35 / np.exp(_CENTRES)) / BIN_WIDTH).astype(int)

MIN_PEAK_S = 5
MIN_PEAK_SHARE = 0.002
MIN_CONTRAST = 2.5
MIN_STEP = 0.10
# A CVT spends its steady seconds everywhere, a stepped gearbox on its peaks.
STEPPED_SHARE = 0.65
# A torque converter's slip smears more than this share off the peaks. A clutch does not.
RIGID_SHARE = 0.9
# A new peak this close to a known one, yet not on it, cannot be of the same gearbox.
_SAME_GEAR = 0.035
_FOREIGN_S = 30


class GearTable(NamedTuple):
    log_ratios: Array = np.empty(0)
    numbers: Array = np.empty(0)
    """NaN for a ratio whose number is in doubt."""
    slips: bool = False


def histogram(log_ratios: Array) -> Array:
    bins = np.floor((log_ratios - LOWEST) / BIN_WIDTH).astype(int)
    return np.bincount(bins[(bins >= 0) & (bins < BINS)], minlength=BINS).astype(float)


def fit_table(counts: Array) -> GearTable:
    ratios, seconds = _peaks(counts)
    if not len(ratios) or seconds.sum() < STEPPED_SHARE * counts.sum():
        return GearTable()
    numbers = number_gears(tuple(np.round(ratios, 2).tolist()))
    return GearTable(ratios, np.array(numbers, dtype=float), bool(seconds.sum() < RIGID_SHARE * counts.sum()))


def combine(remembered: Array, this_trip: Array) -> Array:
    """Both histograms, or this trip's alone if it shows another gearbox or other wheels."""
    known, _ = _peaks(remembered)
    seen, seconds = _peaks(this_trip)
    if len(known) and len(seen):
        apart = np.abs(seen[:, None] - known).min(axis=1)
        foreign = seconds[(apart > _SAME_GEAR + 0.35 / np.exp(seen)) & (apart < 1.2 * MIN_STEP)].sum()
        if foreign >= max(_FOREIGN_S, 0.2 * seconds.sum()):
            return this_trip
    return remembered + this_trip


def _peaks(counts: Array) -> tuple[Array, Array]:
    """Rising log ratios, and the seconds spent on each."""
    bins = np.arange(BINS)
    totals = np.concatenate(([0.0], counts.cumsum()))

    def within(half_width: Array) -> Array:
        reach = half_width.astype(int)
        seconds: Array = totals[np.minimum(bins + reach + 1, BINS)] - totals[np.maximum(bins - reach, 0)]
        return seconds

    core = within(_HALF_WIDTH)
    flanks = within(2 * _HALF_WIDTH + 1) - core
    enough = core >= max(MIN_PEAK_S, MIN_PEAK_SHARE * totals[-1])
    candidates = np.flatnonzero(enough & (core >= MIN_CONTRAST * flanks))
    peaks: list[int] = []
    for candidate in candidates[np.argsort(-core[candidates], kind="stable")].tolist():
        reach = max(MIN_STEP / BIN_WIDTH, 4 * _HALF_WIDTH[candidate])
        if all(abs(candidate - peak) > reach for peak in peaks):
            peaks.append(candidate)
    peaks.sort()
    spans = [slice(max(peak - _HALF_WIDTH[peak], 0), peak + _HALF_WIDTH[peak] + 1) for peak in peaks]
    return np.array([counts[span] @ _CENTRES[span] / counts[span].sum() for span in spans]), core[peaks]
