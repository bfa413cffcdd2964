"""Labels for the style model, from an ensemble of isolation forests for each road type and weight class."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import IsolationForest

from edge.core.readings import Array, Mask
from edge.signals.style import FEATURES

# Rows for each tree, and the share of the features that it sees. No labels could choose among these, so all vote.
SETTINGS = ((256, 1.0), (512, 0.8), (1024, 1.0), (2048, 0.9), (4096, 1.0))
TREES = 40
# A context with fewer windows than this borrows from the rest.
MIN_ROWS = 3000
_SHARES = np.array([0, 0.1, 0.25, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997])
# A label of 1 is harsher than nine windows in ten, and 2 than 99 in a hundred.
RARITY = -np.log10(1 - _SHARES)


class Ensemble(NamedTuple):
    context: Array
    forests: list[IsolationForest]
    knots: tuple[Array, Array]
    """Mean forest scores, and the labels that they become."""


def fit(rows: Array, harsh: Array, rng: np.random.Generator, scale: Callable[[Array], Array] | None) -> list[Ensemble]:
    """Fits an ensemble for each context (road type and weight class) among the `harsh` windows.

    Those are made up, and a few join each sample, so that a forest can isolate what this fleet's sensors never showed.
    Labels are spread as `scale` scores the same windows, or without it by their rarity.
    """
    ensembles = []
    for context in np.unique(harsh[:, len(FEATURES) :], axis=0):
        own = rows[_within(rows, context)]
        borrowed = rng.choice(rows, max(MIN_ROWS - len(own), 0))
        borrowed[:, len(FEATURES) :] = context
        usual = np.vstack((own, borrowed))
        made_up = rng.choice(harsh[_within(harsh, context)], len(usual) // 200)
        sample = np.vstack((usual, made_up))[:, : len(FEATURES)]
        # A forest finds the rare, and very calm driving is rare too. Any sample, times a uniform number
        # from -1 to 1, is densest at zero and thins out from there, so only harsher driving is rarer.
        sample *= rng.uniform(-1, 1, sample.shape)
        forests = [
            IsolationForest(
                n_estimators=TREES,
                max_samples=min(size, len(sample)),
                max_features=share,
                random_state=int(rng.integers(2**31)),
            ).fit(sample)
            for size, share in SETTINGS
        ]
        scores = np.quantile(_score(forests, usual), _SHARES)
        labels = RARITY if scale is None else np.quantile(scale(usual), _SHARES)
        # Past the windows that there are, a label goes on rising with the score.
        ensembles.append(Ensemble(context, forests, (np.append(scores, 1), np.append(labels, labels[-1] + 4))))
    return ensembles


def label(ensembles: list[Ensemble], rows: Array) -> Array:
    labels = np.full(len(rows), np.nan)
    for ensemble in ensembles:
        if (inside := _within(rows, ensemble.context)).any():
            labels[inside] = np.interp(_score(ensemble.forests, rows[inside]), *ensemble.knots)
    return labels


def _within(rows: Array, context: Array) -> Mask:
    inside: Mask = (rows[:, len(FEATURES) :] == context).all(axis=1)
    return inside


def _score(forests: list[IsolationForest], rows: Array) -> Array:
    scores = [forest.score_samples(rows[:, : len(FEATURES)]) for forest in forests]
    return np.asarray(-np.mean(scores, axis=0))
