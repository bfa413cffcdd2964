"""Kinds of vehicle by K-means, and whether their repairs differ."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.libqsturng import psturng
from statsmodels.stats.multitest import multipletests

from edge.core.readings import Array
from edge.tabular.cells import fold
from trainer.grid.results import SIGNIFICANT, Association, Clustering, Difference, Regression
from trainer.repair_notes.systems import SYSTEMS

MIN_VEHICLES, MAX_CLUSTERS = 8, 8
EXPLAINED_SHARE = 0.8
# Below this silhouette the clusters are slices of one cloud.
DISTINCT = 0.7
# The paper's sets, by the words in a predictor's name.
FEATURE_SETS = {
    "harsh events": "harsh|brak|corner|curve|accel|start|overload|impact|uneven|fluent",
    "driving": "^(?!age_years$|mass_kg$)",
    "braking": "brak|frein|brems|fran",
    "usage": "^km|dist|time|hour|trips|idl",
    "fuel": "fuel|litre|l_per|consum",
}


def standardised(table: pd.DataFrame) -> Array:
    filled = table.fillna(table.median())
    return np.asarray((filled - filled.mean()) / filled.std(), float)


def clusterings(predictors: pd.DataFrame, outcomes: pd.DataFrame) -> dict[str, Clustering]:
    found: dict[str, Clustering] = {}
    for name, words in FEATURE_SETS.items():
        features = [feature for feature in predictors if re.search(words, fold(feature))]
        distinct = len(predictors[features].drop_duplicates()) if features else 0
        if distinct >= MIN_VEHICLES and all(features != other.features for other in found.values()):
            found[name] = _cluster(predictors[features], outcomes, min(MAX_CLUSTERS, distinct // 3))
    return found


def _cluster(table: pd.DataFrame, outcomes: pd.DataFrame, most: int) -> Clustering:
    rows = standardised(table)
    fits = {k: KMeans(k, n_init=4, random_state=0).fit(rows) for k in range(1, most + 1)}
    sample = min(len(rows), 1500)
    silhouette = {k: _silhouette(rows, fit.labels_, sample) for k, fit in fits.items() if k > 1}
    inertia = np.array([fit.inertia_ for fit in fits.values()])
    # The elbow is the point furthest below the chord.
    elbow = 1 + int((np.linspace(inertia[0], inertia[-1], most) - inertia).argmax())
    k = max(silhouette, key=silhouette.__getitem__)
    # Numbered by size, so that the first is the usual kind.
    labels = np.argsort(np.argsort(-np.bincount(fits[k].labels_), kind="stable"))[fits[k].labels_]
    pca = PCA(min(2, rows.shape[1])).fit(rows)
    anova = _differences(outcomes, labels)
    differing = [name for name, test in anova.items() if test.adjusted_p < SIGNIFICANT]
    kinds = f"{k} distinct kinds" if silhouette[k] >= DISTINCT else f"{k} loose groups"
    repairs = (
        f"they differ in {', '.join(SYSTEMS.get(name, name).lower() for name in differing[:3])}"
        if differing
        else "their repairs do not clearly differ"
    )
    return Clustering(
        features=table.columns.tolist(),
        k=k,
        elbow_k=elbow,
        inertia=dict(zip(fits, inertia.round(2).tolist(), strict=True)),
        silhouette=silhouette,
        members=dict(zip(table.index, (labels + 1).tolist(), strict=True)),
        explained=pca.explained_variance_ratio_.round(3).tolist(),
        loadings=dict(zip(table.columns, pca.components_.T.round(3).tolist(), strict=True)),
        places=dict(zip(table.index, pca.transform(rows).round(3).tolist(), strict=True)),
        anova=anova,
        meaning=f"The vehicles fall into {kinds}, and {repairs}.",
    )


def _silhouette(rows: Array, labels: Array, sample: int) -> float:
    # Each cluster keeps a member, as a sample could miss a small one.
    kept = np.union1d(np.linspace(0, len(rows) - 1, sample).astype(int), np.unique(labels, return_index=True)[1])
    return round(float(silhouette_score(rows[kept], labels[kept])), 3)


def _differences(outcomes: pd.DataFrame, labels: Array) -> dict[str, Difference]:
    """ANOVA of each outcome between the clusters of three or more vehicles, with Holm's correction."""
    numbers = [number for number, size in enumerate(np.bincount(labels)) if size >= 3]
    groups = {name: [values.to_numpy()[labels == number] for number in numbers] for name, values in outcomes.items()}
    groups = {name: own for name, own in groups.items() if len(own) > 1 and any(np.ptp(part) for part in own)}
    tests = {name: stats.f_oneway(*own) for name, own in groups.items()}
    adjusted = multipletests([test.pvalue for test in tests.values()], method="holm")[1] if tests else []
    found = {}
    for (name, test), p in zip(tests.items(), adjusted, strict=True):
        means = outcomes[name].groupby(labels).mean().round(2).tolist()
        found[name] = Difference(round(float(test.statistic), 3), float(test.pvalue), float(p), means)
        if p < SIGNIFICANT:
            pairs = tukey(groups[name]).items()
            found[name].tukey = [(numbers[a] + 1, numbers[b] + 1, p) for (a, b), p in pairs if p < SIGNIFICANT]
    return found


def tukey(groups: list[Array]) -> dict[tuple[int, int], float]:
    """Each pair's p, from 0.001 to 0.9. The range is read from tables, as SciPy integrates it at 30 ms a pair."""
    freedom = sum(map(len, groups)) - len(groups)
    within = sum(group.var() * len(group) for group in groups) / freedom
    ranges = {
        (a, b): abs(one.mean() - other.mean()) / np.sqrt(within / 2 * (1 / len(one) + 1 / len(other)))
        for (a, one), (b, other) in combinations(enumerate(groups), 2)
    }
    return {pair: round(float(np.ravel(psturng(q, len(groups), freedom))[0]), 4) for pair, q in ranges.items()}


def regressions(predictors: pd.DataFrame, outcomes: pd.DataFrame) -> dict[str, Regression]:
    """Regresses each outcome on the principal components that hold 80% of the predictors' variance."""
    if predictors.columns.empty or len(predictors) < MIN_VEHICLES:
        return {}
    components = PCA(EXPLAINED_SHARE, svd_solver="full").fit_transform(standardised(predictors))[
        :, : len(predictors) // 4
    ]
    design = np.column_stack((np.ones(len(components)), components))
    fits = {name: OLS(values.to_numpy(), design).fit() for name, values in outcomes.items() if values.nunique() > 1}
    return {
        name: Regression(
            components.shape[1],
            round(float(fit.rsquared), 3),
            round(float(fit.rsquared_adj), 3),
            float(fit.f_pvalue),
            fit.params[1:].round(3).tolist(),
            fit.pvalues[1:].tolist(),
        )
        for name, fit in fits.items()
    }


def age_tests(ages: pd.Series, zones: dict[str, str], axes: list[str]) -> dict[str, Association]:
    """Thirds of age against each axis's level and the zone. Where cells are small, p comes from shuffling."""
    ages = ages.reindex(list(zones)).dropna()
    if len(ages) < MIN_VEHICLES:
        return {}
    thirds, named = np.searchsorted(ages.quantile([1 / 3, 2 / 3]), ages), pd.Series(zones)[ages.index]
    levels = {axis: named.str.split("-").str[at] for at, axis in enumerate(axes)} | {"zone": named}
    found = {}
    for name, level in levels.items():
        if min((table := pd.crosstab(thirds, level.to_numpy()).to_numpy()).shape) > 1:
            small = stats.contingency.expected_freq(table).min() < 5
            method = stats.MonteCarloMethod(1999, rng=np.random.default_rng(0)) if small else None
            test = stats.chi2_contingency(table, correction=False, method=method)
            found[name] = Association(round(float(test.statistic), 3), float(test.pvalue))
    return found
