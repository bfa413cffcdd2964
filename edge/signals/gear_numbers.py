"""Which gear is which, given the ratios that have been seen.

The lowest ratio seen need not be first gear, one in the middle may be missing, and a faint one may be no
gear at all. So every way of numbering them is scored against how gearboxes are built, and a number is
given only when the likely ways agree on it.
"""

from functools import cache, lru_cache
from itertools import chain, combinations
from math import log

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array

# Share of vehicles, km/h per 1000 rpm in first gear, and the natural log of each step up.
_FAMILIES = (
    (0.62, 7.8, (0.60, 0.44, 0.32, 0.24, 0.18, 0.16)),  # manual and dual-clutch
    (0.12, 8.4, (0.55, 0.39, 0.31, 0.30, 0.21)),  # six-speed automatic
    (0.05, 8.0, (0.44, 0.43, 0.29, 0.35, 0.28)),  # the same, with evenly spaced gears
    (0.03, 10.0, (0.55, 0.30, 0.34, 0.32, 0.17)),  # the same, with two close overdrives
    (0.06, 10.5, (0.58, 0.41, 0.35, 0.33)),  # four- and five-speed automatic
    (0.09, 7.4, (0.44, 0.38, 0.25, 0.23, 0.23, 0.19, 0.21, 0.15, 0.10)),  # eight and ten speeds
    (0.03, 6.8, (0.50, 0.39, 0.32, 0.32, 0.21, 0.16, 0.18, 0.19)),  # nine speeds
)
# How much gearboxes of a family differ: overall, in their spread, and in each single step.
_SHIFT_SD, _SPREAD_SD, _STEP_SD = 0.14, 0.09, 0.05
# First gear is often over too soon to be seen.
_UNSEEN_FIRST = 0.5
_CERTAIN = 0.93
# Past this mean squared error in standard deviations, the ratios belong to no known gearbox.
_MAX_MISFIT = 5.0
_MAX_DOUBTFUL = 5
_MOST_GEARS = 10


@lru_cache(maxsize=64)
def number_gears(
    log_ratios: tuple[float, ...], doubts: tuple[float, ...], unseen: float = 0.03, slips: bool = False
) -> tuple[int | None, ...]:
    """The gear number of each rising ratio: 0 where it is no gear, and None where that is unclear.

    `doubts` are the odds, as a density over log ratio, that each is no gear. `unseen` are the odds
    that a gear above first has never been driven.
    """
    count = len(log_ratios)
    doubtful = sorted((at for at in range(count) if doubts[at] > 0), key=lambda at: -doubts[at])[:_MAX_DOUBTFUL]
    numberings, scores, misfits = [], [], []
    for dropped in chain.from_iterable(combinations(doubtful, size) for size in range(len(doubtful) + 1)):
        kept = [at for at in range(count) if at not in dropped]
        if not 2 <= len(kept) <= _MOST_GEARS:
            continue
        numbers, means, precisions, log_priors, skips = _numberings(len(kept), slips)
        error = np.array(log_ratios)[kept] - means
        misfit = np.einsum("ni,nij,nj->n", error, precisions, error)
        numberings.append(np.zeros((len(numbers), count), int))
        numberings[-1][:, kept] = numbers
        scores.append(log_priors + skips * log(unseen) - misfit / 2 + sum(log(doubts[at]) for at in dropped))
        misfits.append(misfit / len(kept))
    if not scores:
        return (None,) * count
    every, score = np.vstack(numberings), np.concatenate(scores)
    best = score.argmax()
    weight = np.exp(score - score[best])
    agreement = weight @ (every == every[best]) / weight.sum()
    # Two ratios fit too many places in too many gearboxes.
    fits = np.concatenate(misfits)[best] <= _MAX_MISFIT and np.count_nonzero(every[best]) >= 3
    certain = fits & (agreement >= _CERTAIN)
    return tuple(int(number) if sure else None for number, sure in zip(every[best], certain, strict=True))


@cache
def _numberings(count: int, slips: bool) -> tuple[NDArray[np.int_], Array, Array, Array, Array]:
    """Every way to pick `count` gears from a family of gearboxes, each as a Gaussian over their log ratios."""
    numbers, means, covariances, priors, skips = [], [], [], [], []
    for family, (usual_share, first, steps) in enumerate(_FAMILIES):
        # A sparse log can blur a manual's peaks as slip does, so that family is made rarer and not ruled out.
        share = usual_share * (0.15 if slips and family == 0 else 1)
        rise = np.concatenate(([0.0], np.cumsum(steps)))
        order = np.arange(len(rise))
        covariance = _SHIFT_SD**2 + _SPREAD_SD**2 * np.outer(rise, rise) + _STEP_SD**2 * np.minimum.outer(order, order)
        for chosen in map(list, combinations(range(len(rise)), count)):
            skipped = set(range(chosen[-1])) - set(chosen)
            numbers.append(order[chosen] + 1)
            means.append(np.log(first) + rise[chosen])
            covariances.append(covariance[np.ix_(chosen, chosen)])
            priors.append(share * (_UNSEEN_FIRST if 0 in skipped else 1))
            skips.append(len(skipped - {0}))
    log_priors = np.log(priors) - np.linalg.slogdet(2 * np.pi * np.array(covariances))[1] / 2
    return np.array(numbers), np.array(means), np.linalg.inv(np.array(covariances)), log_priors, np.array(skips)
