"""The style model's score for each second."""

from functools import lru_cache

import numpy as np

from edge.core.readings import Array, Columns, length
from edge.inference.runtime import Model
from edge.signals.road import ROADS
from edge.signals.style import FEATURES

# Surge is tabulated at the squares of these steps, which are finest where most driving is.
STEPS, STEPS_PER_ROOT = 2048, 256
# Fewer seconds than this are not worth a table.
BULK_S = 300
_HARSH = [name for name in FEATURES if name != "surge_wkg"]


def scores(model: Model, signals: Columns) -> Array:
    """As `model.predict`. Five seconds in six are calm but for their surge, and a whole trip looks those up."""
    if length(signals) < BULK_S:
        return model.predict(signals)
    table = _calm_scores(model, float(signals["weight_class"][0]))
    step = np.sqrt(signals["surge_wkg"], dtype=float) * STEPS_PER_ROOT
    calm = ~np.any([signals[name] for name in _HARSH], axis=0) & (signals["road"] >= 0) & (step < STEPS)
    found = np.full(len(step), np.nan)
    found[calm] = table[signals["road"][calm].astype(int), step[calm].astype(int)]
    rest = np.isnan(found)
    return np.where(rest, model.predict(signals, rest), found)


@lru_cache(maxsize=4)
def _calm_scores(model: Model, weight_class: float) -> Array:
    """By road and step. More surge never scores less, so a step that ends as it began has that score all through."""
    road, step = np.indices((len(ROADS), STEPS + 1), float).reshape(2, -1)
    calm = dict.fromkeys(_HARSH, 0 * step) | {"road": road, "weight_class": 0 * step + weight_class}
    edges = model.predict(calm | {"surge_wkg": (step / STEPS_PER_ROOT) ** 2}).reshape(len(ROADS), -1)
    return np.where(edges[:, 1:] == edges[:, :-1], edges[:, 1:], np.nan)
