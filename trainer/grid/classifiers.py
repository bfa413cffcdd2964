"""The paper's fourteen classifiers, with its noise and SMOTE, applied inside each training fold alone."""

import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from joblib import Parallel, delayed
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from edge.core.readings import Array
from trainer.grid import scoring
from trainer.grid.grid import Gridded
from trainer.grid.results import Comparison
from trainer.grid.scoring import Index

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "random forest": lambda: ensemble.RandomForestClassifier(60, random_state=0),
    "AdaBoost": lambda: ensemble.AdaBoostClassifier(n_estimators=40, random_state=0),
    "logistic regression": lambda: LogisticRegression(max_iter=300),
    "nearest neighbours": lambda: KNeighborsClassifier(3),
    "naive Bayes": lambda: GaussianNB(var_smoothing=1e-3),
    "decision tree": lambda: DecisionTreeClassifier(random_state=0),
    "XGBoost": lambda: XGBClassifier(n_estimators=30, max_depth=3, n_jobs=1),
    "gradient boosting": lambda: ensemble.GradientBoostingClassifier(
        n_estimators=20, learning_rate=0.2, random_state=0
    ),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(60, random_state=0),
    "bagging": lambda: ensemble.BaggingClassifier(random_state=0),
    "MLP": lambda: MLPClassifier((32,), solver="lbfgs", alpha=1.0, max_iter=100, random_state=0),
    "linear SVC": lambda: SVC(kernel="linear"),
    "RBF SVC": SVC,
    "Fourier and logistic": lambda: make_pipeline(RBFSampler(gamma="scale", random_state=0), LogisticRegression()),
}
NOISE_SD, NEIGHBOURS = 0.01, 3
OUTER_FOLDS, INNER_FOLDS = 4, 3
# Past this many, more vehicles cost minutes and settle nothing.
MAX_TRAINING_VEHICLES = 600


def balanced(rows: Array, zones: Index) -> tuple[Array, Index]:
    """Evens out the zones' sizes with SMOTE, after noisy copies have given small zones enough members for it."""
    rng, sizes = np.random.default_rng(0), np.bincount(zones)
    copies = [
        rng.choice(np.flatnonzero(zones == zone), NEIGHBOURS + 1 - size)
        for zone, size in enumerate(sizes)
        if 0 < size <= NEIGHBOURS
    ]
    copied = np.concatenate([np.empty(0, np.intp), *copies])
    rows = np.vstack((rows, rows[copied] + rng.normal(0, NOISE_SD, (len(copied), rows.shape[1]))))
    rows, zones = SMOTE(k_neighbors=NEIGHBOURS, random_state=0).fit_resample(rows, np.append(zones, zones[copied]))
    return rows, zones


def predictions(rows: Array, zones: Index, train: Index, test: Index) -> dict[str, Index]:
    train = train[:: 1 + len(train) // MAX_TRAINING_VEHICLES]
    present, numbered = np.unique(zones[train], return_inverse=True)
    if len(present) == 1:
        return dict.fromkeys(CLASSIFIERS, present.repeat(len(test)))
    scaler = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()).fit(
        rows[train]
    )
    training = balanced(scaler.transform(rows[train]), numbered)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {
            name: present[make().fit(*training).predict(scaler.transform(rows[test]))]
            for name, make in CLASSIFIERS.items()
        }


def _held_out(rows: Array, zones: Index, among: Index, count: int) -> dict[str, Index]:
    found = {name: np.zeros(len(zones), np.intp) for name in CLASSIFIERS}
    for train, test in scoring.folds(among, count):
        for name, predicted in predictions(rows, zones, train, test).items():
            found[name][test] = predicted
    return found


def compare(gridded: Gridded) -> Comparison:
    sets = {"all": gridded.rows, "actionable": gridded.rows[:, gridded.group.actionable]}
    sets = {name: rows for name, rows in sets.items() if rows.size}
    zones, everyone, (*_, deciding) = gridded.zones, gridded.everyone, sets
    outer = list(scoring.folds(everyone, OUTER_FOLDS))
    jobs = {
        (name, method): (rows, zones[method], everyone, OUTER_FOLDS)
        for (name, rows), method in product(sets.items(), zones)
    }
    jobs |= {
        (str(fold), method): (sets[deciding], zones[method], train, INNER_FOLDS)
        for (fold, (train, _)), method in product(enumerate(outer), zones)
    }
    found = dict(zip(jobs, Parallel(-1)(delayed(_held_out)(*job) for job in jobs.values()), strict=True))

    def best(key: str, among: Index) -> tuple[str, str]:
        def merit(pair: tuple[str, str]) -> float:
            return scoring.merit(zones[pair[0]][among], found[key, pair[0]][pair[1]][among], len(gridded.names))

        return max(product(zones, CLASSIFIERS), key=merit)

    honest = scoring.OuterScore(zones)
    for fold, (train, test) in enumerate(outer):
        method, classifier = best(str(fold), train)
        honest.add(method, test, found[deciding, method][classifier][test])
    scores = {
        name: {
            classifier: {
                m: round(float(scoring.shares(own) @ (own == found[name, m][classifier])), 3)
                for m, own in zones.items()
            }
            for classifier in CLASSIFIERS
        }
        for name in sets
    }
    method, classifier = best(deciding, everyone)
    return Comparison(scores, f"{classifier} on {deciding} predictors, with {method} thresholds", *honest.result())
