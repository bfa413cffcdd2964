"""The fuel model for a vehicle that has never been seen: a Willans line, fitted across vehicles.

What it misses is how one vehicle differs from another of its size, which trees cannot learn either. Unlike trees,
physical coefficients go on rising at speeds and sizes that training never saw.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares, nnls
from sklearn.linear_model import LinearRegression

from edge.core.readings import Array, Columns, join, length
from edge.core.series import or_else
from edge.core.vehicle import Vehicle
from edge.inference.fuel import MOTION
from edge.inference.size import body_by_facts, body_for
from edge.signals import size
from edge.signals.fuel import MEASURED_SOURCES
from edge.signals.power import FACTORY_TERMS, engine_terms, kind_of
from trainer.exporting.onnx_export import Fitted, from_sklearn
from trainer.fuel.demand import BLOCK_S, TERMS
from trainer.fuel.inputs import matrix, thinned

FEATURES = {f"{kind}_{term}": TERMS[term] for kind, terms in FACTORY_TERMS.items() for term in terms}
# The heaviest vehicles that speak OBD-II. Beyond the data, at 2,700 kg and 6.8 L, the line follows physics alone.
LIMITS = {"min_mass_kg": 600.0, "max_mass_kg": 7500.0, "max_displacement_l": 8.5}
MIN_TRIP_S = 120
# A vehicle counts in full from this much driving on.
FULL_WEIGHT_S = 3600
# How much a vehicle's total counts, beside how its fuel follows its driving.
TOTAL_WEIGHT = 4.0
# A total that is further off than this counts by its size, and not by its square.
USUAL_MISS = 0.05
SIZE_ROWS = 400


class Sample(NamedTuple):
    """One vehicle's seconds with measured fuel."""

    name: str
    vehicle: Vehicle
    rows: Columns
    """MOTION, the size signals as if no fact were stated, `lph` and the `trip`'s number."""
    weight: float = 1.0

    def terms(self) -> Array:
        return matrix(engine_terms(self.rows, body_by_facts(self.vehicle), self.vehicle), FEATURES).astype(float)


def sample_of(name: str, trips: Iterable[tuple[Vehicle, Columns]], weight: float = 1.0) -> Sample | None:
    """None for a vehicle that does not measure its fuel. Manifold pressure would only teach the model that formula."""
    parts = []
    for number, (vehicle, values) in enumerate(trips):
        measured = np.isin(values["sensed_source"], MEASURED_SOURCES)
        if measured.sum() >= MIN_TRIP_S and vehicle.chemistry:
            hints = size.step(size.SizeState(), values, without_size(vehicle))[1]
            rows = {name: values[name] for name in MOTION} | {name: hints[name] for name in size.SIGNALS}
            rows |= {"lph": or_else(values["sensed_lph"], 0.0), "trip": np.full(len(measured), float(number))}
            kept = (measured | (values["rpm"] == 0)) & np.isfinite(values["speed_kmh"] + values["rpm"])
            parts.append({name: column[kept].astype(np.float32) for name, column in rows.items()})
    return Sample(name, vehicle, join(parts), weight) if any(part["lph"].any() for part in parts) else None


def without_size(vehicle: Vehicle) -> Vehicle:
    return replace(vehicle, mass_kg=None, displacement_l=None)


def fit(samples: list[Sample]) -> Fitted:
    line = LinearRegression()
    line.coef_, line.intercept_, line.n_features_in_ = solve(samples), 0.0, len(FEATURES)
    rows = np.vstack([sample._replace(rows=thinned(sample.rows, SIZE_ROWS)).terms() for sample in samples])
    parameters = LIMITS | _hint_weights(samples, line.coef_)
    return from_sklearn(line, FEATURES, "L/h", rows)._replace(parameters=parameters)


def solve(samples: list[Sample]) -> Array:
    """The coefficients of FEATURES. A hybrid has the petrol terms too, so its own are the difference from those."""
    found: dict[str, Array] = {}
    for kind, terms in FACTORY_TERMS.items():
        columns = [list(FEATURES).index(f"{kind}_{term}") for term in terms]
        own = [sample for sample in samples if kind_of(sample.vehicle) == kind]
        found[kind] = _regress(own, columns) if own else found.get("petrol", np.zeros(len(terms)))[: len(terms)]
    found["hybrid"] = found["hybrid"] - found["petrol"]
    return np.concatenate(list(found.values()))


def _regress(samples: list[Sample], columns: list[int]) -> Array:
    """Positive coefficients for the least relative error, in blocks of driving and in each vehicle's total."""
    blocks, totals, weights = [], [], []
    for sample in samples:
        table = np.column_stack((sample.terms()[:, columns], sample.rows["lph"]))
        summed = np.add.reduceat(table, np.arange(0, len(table), BLOCK_S))
        weights.append(np.sqrt(sample.weight * min(len(table) / FULL_WEIGHT_S, 1)))
        # R of the QR decomposition gives the same least squares as all the blocks, in a few rows.
        blocks.append(weights[-1] * np.linalg.qr(summed / summed[:, -1].mean() / np.sqrt(len(summed)), mode="r"))
        totals.append(summed.sum(axis=0) / summed[:, -1].sum())
    shares, misses = np.array(totals), np.zeros(len(samples))
    for _ in range(8):
        robust = TOTAL_WEIGHT * np.array(weights) / np.sqrt(np.maximum(np.abs(misses) / USUAL_MISS, 1))
        system = np.vstack((*blocks, shares * robust[:, None]))
        coefficients: Array = nnls(system[:, :-1], system[:, -1])[0]
        misses = shares[:, :-1] @ coefficients - 1
    return coefficients


def _hint_weights(samples: list[Sample], coefficients: Array) -> dict[str, float]:
    """The weights of the size hints that give the best totals with no facts stated: first without air flow."""
    petrol = [sample for sample in samples if kind_of(sample.vehicle) == "petrol"]
    parts = [thinned(sample.rows, SIZE_ROWS) for sample in petrol]
    weights = dict.fromkeys((*size.MOTION_HINTS, size.AIR_HINT), 0.0)
    if not parts:
        return weights
    rows, owner = join(parts), np.repeat(np.arange(len(parts)), [length(part) for part in parts])
    unknown, vehicle = np.full(len(owner), np.nan), Vehicle()
    counts = np.sqrt([sample.weight * min(length(sample.rows) / FULL_WEIGHT_S, 1) for sample in petrol])

    def misses(tried: Array, names: tuple[str, ...], seen: Columns) -> Array:
        body = body_for(weights | dict(zip(names, tried, strict=True)), vehicle, seen)
        lph = matrix(engine_terms(seen, body, vehicle), FEATURES) @ coefficients
        # The last entries keep the weights near zero where there are few vehicles.
        return np.append(counts * np.log(np.bincount(owner, lph) / np.bincount(owner, rows["lph"])), 0.05 * tried)

    rows = {name: column.astype(float) for name, column in rows.items()} | {"measured_litres": unknown}
    for names, seen in ((size.MOTION_HINTS, rows | {size.AIR_HINT: unknown}), ((size.AIR_HINT,), rows)):
        best = least_squares(misses, np.zeros(len(names)), args=(names, seen), xtol=1e-3).x
        weights |= dict(zip(names, best.tolist(), strict=True))
    return weights
