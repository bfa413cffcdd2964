"""The style model's score for each second."""

from functools import lru_cache

import numpy as np

from edge.core.readings import Array, Columns
from edge.core.series import anywhere, full_like, missing, newest, or_else, pick, spread
from edge.inference.runtime import Model
from edge.signals.road import ROADS
from edge.signals.style import FEATURES

# Surge is tabulated at the squares of these steps, which are finest where most driving is.
STEPS, STEPS_PER_ROOT = 2048, 256
_HARSH = [name for name in FEATURES if name != "surge_wkg"]


def scores(model: Model, signals: Columns) -> Array:
    """As `model.predict`. Five seconds in six are calm but for their surge, and those are looked up."""
    road, step = signals["road"], np.sqrt(signals["surge_wkg"]) * STEPS_PER_ROOT
    calm = (road >= 0) & (step < STEPS)
    for name in _HARSH:
        calm &= signals[name] == 0
    found = full_like(step, np.nan)
    if anywhere(calm):
        table = _calm_scores(model, newest(signals["weight_class"]))
        found = spread(calm, table[np.intp(pick(calm, road)), np.intp(pick(calm, step))])
    return or_else(found, model.predict(signals, missing(found))) if anywhere(missing(found)) else found


@lru_cache(maxsize=4)
def _calm_scores(model: Model, weight_class: float) -> Array:
    """By road and step. More surge never scores less, so a step that ends as it began has that score all through."""
    road, step = np.indices((len(ROADS), STEPS + 1), float).reshape(2, -1)
    calm = dict.fromkeys(_HARSH, 0 * step) | {"road": road, "weight_class": 0 * step + weight_class}
    edges = model.predict(calm | {"surge_wkg": (step / STEPS_PER_ROOT) ** 2}).reshape(len(ROADS), -1)
    return np.where(edges[:, 1:] == edges[:, :-1], edges[:, 1:], np.nan)
