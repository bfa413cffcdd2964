"""The anomaly scorer: an isolation forest teaches a small tree model, which is all that the cab runs."""

import numpy as np
from scipy.stats import spearmanr
from sklearn.ensemble import GradientBoostingRegressor, IsolationForest

from edge.readings import Array, Columns
from trainer.export import Fitted, from_sklearn

FEATURES = {
    "launch_ms2": "m/s2",
    "braking_ms2": "m/s2",
    "cornering_ms2": "m/s2",
    "rough_ms2": "m/s2",
    "swing_ms2": "m/s2",
    "excess_kmh": "km/h",
    "excess_rpm": "rpm",
}
UNUSUAL_SHARE = 0.1
MAX_ROWS = 60_000


def fit(trips: list[Columns], seed: int = 0) -> Fitted:
    """One trip in four is held out, to score the student against its teacher."""
    rng = np.random.default_rng(seed)
    windows = [_moving_windows(values) for values in trips]
    held_out = np.vstack(windows[3::4])
    rows = np.vstack([part for number, part in enumerate(windows) if number % 4 != 3])
    rows = rows[rng.permutation(len(rows))[:MAX_ROWS]]
    teacher = IsolationForest(n_estimators=200, max_samples=min(2048, len(rows)), random_state=seed).fit(rows)
    labels = -teacher.score_samples(rows)
    student = GradientBoostingRegressor(n_estimators=120, max_depth=4, random_state=seed).fit(rows, labels)
    usual = student.predict(rows)
    truth = -teacher.score_samples(held_out)
    scores = {
        "rank_correlation": float(spearmanr(student.predict(held_out), truth).statistic),
        "baseline_rank_correlation": float(spearmanr(held_out[:, list(FEATURES).index("rough_ms2")], truth).statistic),
    }
    parameters = {
        "ordinary": float(np.median(usual)),
        "threshold": float(np.quantile(usual, 1 - UNUSUAL_SHARE)),
    }
    return from_sklearn(student, FEATURES, "score", rows)._replace(parameters=parameters, scores=scores)


def _moving_windows(values: Columns) -> Array:
    return np.array([values[name][values["speed_kmh"] >= 5] for name in FEATURES]).T
