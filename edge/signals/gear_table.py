"""A gearbox's ratios, found as peaks in a histogram of road speed over engine speed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array, Mask
from edge.core.vehicle import Vehicle
from edge.signals.gear_numbers import number_gears

# Bins of ln(km/h per 1000 rpm), one percent wide, from a lorry's first gear to a tall overdrive.
LOWEST, BIN_WIDTH, BINS = 1.2, 0.01, 350
# The evidence is one array: a histogram of steady seconds under power, one of those coasting, the count of
# seconds spent gaining speed, and the count of those in which the revs rose in step.
EVIDENCE_SIZE = 2 * BINS + 2
_CENTRES = LOWEST + BIN_WIDTH * (np.arange(BINS) + 0.5)
# Whole km/h blur the low gears most, so their peaks are wider.
_HALF_WIDTH = np.rint((0.02 + 0.35 / np.exp(_CENTRES)) / BIN_WIDTH).astype(int)

MIN_PEAK_S = 5
MIN_PEAK_SHARE = 0.002
# Between two gears the histogram falls below this share of the lesser one.
VALLEY = 0.5
MIN_STEP = 0.08
# A CVT holds its revs while the speed rises: on most, under this share of such seconds are in step.
# Stepped gearboxes give 0.4 to 0.8, and 0.2 or less in logs with several seconds between samples.
IN_STEP_SHARE = 0.15
MIN_GAINING_S = 20
# What tells steps from a CVT's chance peaks: see _is_stepped. Set just above the most that any real CVT reached.
STEPPED_SCORE, ON_PEAK_WEIGHT, SHALLOW_VALLEY = 15.0, 12.0, 1.3
# A torque converter's slip smears more than this share off the peaks. A clutch does not.
RIGID_SHARE = 0.9
MAX_SLIP, CLOSE_STEP = 0.27, 0.132
_SAME_GEAR = 0.035
_OTHER_GEARBOX_S = 30
# More steady driving than most single trips have, so that one misfiled log changes nothing.
_LASTING_S = 3600
# A lorry may pull away in second, and its upper gears look just like a car's lower ones. So between these masses
# the gear taken for first must be too low to be a second: under so many km/h per 1000 rpm.
LORRY_KG, LORRY_FIRST_GEAR = (3500, 7500), (8.0, 5.5)


class GearTable(NamedTuple):
    log_ratios: Array = np.empty(0)
    numbers: Array = np.empty(0)
    """NaN for a ratio whose number is in doubt."""
    slips: bool = False


class _Peaks(NamedTuple):
    log_ratios: Array
    without_slip: Array
    seconds: Array
    coasting_s: Array
    flank_s: Array

    def sharp(self) -> Mask:
        return self.seconds >= 5 * self.flank_s


def gather(pulling: Array, coasting: Array, gaining_s: int, in_step_s: int) -> Array:
    """Builds the evidence array from the log ratios of steady seconds."""
    bins = [np.floor((ratios - LOWEST) / BIN_WIDTH).astype(int) for ratios in (pulling, coasting)]
    counts = [np.bincount(part[(part >= 0) & (part < BINS)], minlength=BINS) for part in bins]
    return np.concatenate((*counts, (gaining_s, in_step_s))).astype(float)


def steady_s(evidence: Array) -> float:
    return float(evidence[: 2 * BINS].sum())


def suits(table: GearTable, vehicle: Vehicle) -> bool:
    """Whether the table has gears, and its numbers can be trusted on a vehicle of this kind and mass."""
    if not len(table.numbers) or not vehicle.drivetrain.revs_follow_gears or vehicle.gearbox == "cvt":
        return False
    mass_kg = vehicle.mass_kg or 0
    if mass_kg <= LORRY_KG[0]:
        return True
    tallest_first = np.interp(mass_kg, LORRY_KG, LORRY_FIRST_GEAR, right=0)
    return bool(table.numbers[0] == 1 and np.exp(table.log_ratios[0]) < tallest_first)


def table_for(vehicle: Vehicle, evidence: Array) -> GearTable:
    table = fit_table(evidence)
    return table if suits(table, vehicle) else GearTable()


def fit_table(evidence: Array) -> GearTable:
    gaining_s, in_step_s = evidence[-2:]
    if gaining_s < MIN_GAINING_S or in_step_s - np.sqrt(in_step_s) < IN_STEP_SHARE * gaining_s:
        return GearTable()
    peaks = _peaks(evidence)
    if not len(peaks.seconds) or not _is_stepped(evidence, peaks):
        return GearTable()
    slip_odds = _slip_odds(peaks)
    slips = bool(peaks.seconds[slip_odds < 5].sum() < RIGID_SHARE * steady_s(evidence))
    # Faint peaks may be chance.
    chance = 3 * np.exp(
        -np.maximum(peaks.seconds - 0.6 * peaks.flank_s, 0) / np.sqrt(peaks.seconds + peaks.flank_s + 4)
        - peaks.seconds / 60
    )
    doubts = np.round(chance + slip_odds, 2)
    ratios = np.where(slips & (peaks.flank_s > peaks.seconds / 2), peaks.without_slip, peaks.log_ratios)
    # The more often the driver has gone up through the gears, the less likely that one has been missed.
    unseen = round(max(0.001 if slips else 0.004, min(0.2, (3 / gaining_s) ** (1.3 if slips else 1))), 4)
    found = number_gears(tuple(np.round(ratios, 2).tolist()), tuple(doubts.tolist()), unseen, slips)
    numbers = np.array(found, dtype=float)
    gears = (numbers != 0) & ~(np.isnan(numbers) & (slip_odds > 5))
    return GearTable(ratios[gears], numbers[gears], slips)


def combine(remembered: Array, this_trip: Array) -> Array:
    """All the evidence, or this trip's alone if it shows another gearbox or other wheels."""
    return this_trip if _is_other_gearbox(remembered, this_trip) else remembered + this_trip


def in_hindsight(trips: Iterable[Array]) -> Array:
    """Adds up the evidence of many trips, oldest first. Another gearbox's ratios take over only once they last."""
    settled: Array = np.zeros(EVIDENCE_SIZE)
    other = settled
    for trip in trips:
        if not _is_other_gearbox(settled, trip):
            settled, other = settled + trip, other * (not _is_other_gearbox(other, trip))
        elif steady_s(other := combine(other, trip)) >= min(steady_s(settled), _LASTING_S):
            settled, other = other, 0 * other
    return settled


def _is_other_gearbox(remembered: Array, this_trip: Array) -> bool:
    if not remembered.any():
        return False
    needed_s = max(_OTHER_GEARBOX_S, 0.2 * steady_s(this_trip))
    seen = _peaks(this_trip)
    if seen.seconds[seen.sharp()].sum() < needed_s or not (known := _peaks(remembered)).sharp().any():
        return False
    apart = np.abs(seen.log_ratios[:, None] - known.log_ratios[known.sharp()]).min(axis=1)
    # A sharp peak this close to a known one, yet not on it, cannot be of the same gearbox.
    beside = seen.sharp() & (apart > _SAME_GEAR + 0.35 / np.exp(seen.log_ratios)) & (apart < 0.12)
    return bool(seen.seconds[beside].sum() >= needed_s)


def _is_stepped(evidence: Array, peaks: _Peaks) -> bool:
    """Whether the histogram has a deep valley between two peaks, and much of its time on the peaks.

    A CVT's is one broad hill, often with a spike at its tallest ratio. One sign makes up for the other.
    """
    # In square roots, chance dips are about as deep however much has been driven.
    height = np.sqrt(_sum_within(evidence[:BINS] + evidence[BINS : 2 * BINS], np.full(BINS, 3)))
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    depth = (rim - SHALLOW_VALLEY * height).max()
    return bool(depth + ON_PEAK_WEIGHT * peaks.seconds.sum() / steady_s(evidence) >= STEPPED_SCORE)


def _slip_odds(peaks: _Peaks) -> Array:
    """The odds that each peak is no gear, but the gear above with its converter slipping under power."""
    usual = np.clip(0.55 * peaks.seconds * peaks.coasting_s.sum() / peaks.seconds.sum(), 0.2, 6)
    stray = 0.2 + 0.002 * peaks.seconds
    # Poisson odds of the peak's coasting seconds: a slip peak has a stray few, and a gear has its usual share.
    odds = np.exp(
        np.minimum(peaks.coasting_s, 20) * np.log(np.minimum(stray / usual, 0.6)) + np.maximum(usual - stray, 0)
    )
    gap, sharp = np.diff(peaks.log_ratios, append=np.inf), peaks.sharp()
    coasted = peaks.coasting_s / peaks.seconds
    # Gears are seldom this close, and hardly ever with only the upper one coasted in.
    too_close = np.where((gap < CLOSE_STEP) & (coasted < np.append(coasted[1:], 0) / 3), 100, 0)
    return np.where(gap < MAX_SLIP, np.where(sharp, 0.2, 4) * odds + too_close, 0.0)


def _peaks(evidence: Array) -> _Peaks:
    coasting = evidence[BINS : 2 * BINS]
    counts = evidence[:BINS] + coasting
    core = _sum_within(counts, _HALF_WIDTH)
    # Coasting has no slip, so it marks the true ratios best. The second term rounds the tops off.
    weighted = counts + 4 * coasting
    height = (_sum_within(weighted, _HALF_WIDTH) + 2 * _sum_within(weighted, _HALF_WIDTH // 2)) / _HALF_WIDTH
    tops = (height >= np.roll(height, 1)) & (height > np.roll(height, -1))
    candidates = np.flatnonzero(tops & (core >= max(MIN_PEAK_S, MIN_PEAK_SHARE * counts.sum())))
    found: list[int] = []
    for top in candidates[np.argsort(-height[candidates], kind="stable")].tolist():
        reach = max(MIN_STEP / BIN_WIDTH, 3 * _HALF_WIDTH[top])
        if all(
            abs(top - peak) > reach and height[min(top, peak) : max(top, peak)].min() < VALLEY * height[top]
            for peak in found
        ):
            found.append(top)
    found.sort()
    spans = [slice(max(peak - _HALF_WIDTH[peak], 0), peak + _HALF_WIDTH[peak] + 1) for peak in found]
    centres = np.array([weighted[span] @ _CENTRES[span] / weighted[span].sum() for span in spans])
    flanks = _sum_within(counts, 2 * _HALF_WIDTH + 1) - core
    edges, coasting_s = [], []
    for peak, next_peak in zip(found, [*found[1:], BINS], strict=False):
        # From the peak to the valley above it, but no further than slip could reach.
        above = slice(peak, peak + 1 + int(height[peak : min(next_peak, peak + 20)].argmin()))
        own = slice(max(peak - _HALF_WIDTH[peak], 0), above.stop)
        coasting_s.append(coasting[own].sum())
        # The ratio without slip comes from coasting seconds or, if they are few, from the peak's upper edge.
        span, weights, share = (own, coasting, 0.6) if coasting_s[-1] >= MIN_PEAK_S else (above, counts, 0.8)
        shares = weights[span].cumsum() / max(weights[span].sum(), 1)
        edges.append(_CENTRES[span][min(int(np.searchsorted(shares, share)), len(shares) - 1)])
    return _Peaks(centres, np.maximum(edges, centres), core[found], np.array(coasting_s), flanks[found])


def _sum_within(counts: Array, reach: NDArray[np.int_]) -> Array:
    totals, bins = np.concatenate(([0.0], counts.cumsum())), np.arange(BINS)
    seconds: Array = totals[np.minimum(bins + reach + 1, BINS)] - totals[np.maximum(bins - reach, 0)]
    return seconds
