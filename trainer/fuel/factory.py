"""The fuel model for a car that has never been seen: a Willans line, fitted across cars.

With few cars to learn from, four physical coefficients travel as well as boosted trees do, and unlike
trees they go on rising at speeds that training never saw.
"""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression

from edge.core.readings import Array, Columns
from edge.core.vehicle import EngineKind, Vehicle
from edge.signals.fuel import MEASURED_SOURCES
from edge.signals.power import body_of, engine_terms
from trainer.exporting.onnx_export import Fitted, from_sklearn

FEATURES = {"petrol_fired_lps": "L/s", "petrol_work_kw": "kW", "diesel_fired_lps": "L/s", "diesel_work_kw": "kW"}
# Well past the training cars, and short of lorries, whose gearing and drag are another matter.
LIMITS = {"min_mass_kg": 600.0, "max_mass_kg": 3500.0, "max_displacement_l": 4.0}
MIN_TRIP_S = 120

Fleet = dict[str, list[tuple[Vehicle, Columns]]]


class Sample(NamedTuple):
    car: str
    engine: EngineKind
    inputs: Array
    lph: Array
    kmh: Array


class HeldOut(NamedTuple):
    car: str
    hours: float
    whole_car: bool
    """False where it is the only car of its fuel, so that only its trips could be held out."""
    mae_lph: float
    baseline_mae_lph: float
    total_error_pct: float
    baseline_total_error_pct: float


def fit(fleet: Fleet) -> tuple[Fitted, list[HeldOut]]:
    samples = [sample for car, trips in fleet.items() for trip in trips if (sample := _sample(car, *trip))]
    held_out = [_hold_out(car, samples) for car in dict.fromkeys(sample.car for sample in samples)]
    scores = {
        "mae_lph": float(np.mean([result.mae_lph for result in held_out])),
        "baseline_mae_lph": float(np.mean([result.baseline_mae_lph for result in held_out])),
        "worst_total_error_pct": max(abs(result.total_error_pct) for result in held_out),
    }
    rows = np.vstack([sample.inputs for sample in samples])
    return from_sklearn(_regress(samples), FEATURES, "L/h", rows)._replace(parameters=LIMITS, scores=scores), held_out


def _sample(car: str, vehicle: Vehicle, values: Columns) -> Sample | None:
    terms = engine_terms(values, body_of(vehicle), vehicle.engine)
    inputs = np.array([terms[name] for name in FEATURES]).T
    # Fuel worked out from manifold pressure would only teach the model that formula.
    rows = np.isin(values["sensed_source"], MEASURED_SOURCES) & np.isfinite(inputs).all(axis=1)
    if rows.sum() < MIN_TRIP_S:
        return None
    return Sample(car, vehicle.engine, inputs[rows], values["sensed_lph"][rows], values["speed_kmh"][rows])


def _regress(samples: list[Sample]) -> LinearRegression:
    cars = np.concatenate([[sample.car] * len(sample.lph) for sample in samples])
    _, car_of_row, seconds = np.unique(cars, return_inverse=True, return_counts=True)
    # A car with more hours counts for more, but does not drown the others.
    weights = seconds[car_of_row] ** -0.5
    inputs, lph = np.vstack([s.inputs for s in samples]), np.concatenate([s.lph for s in samples])
    return LinearRegression(fit_intercept=False, positive=True).fit(inputs, lph, weights)


def _hold_out(car: str, samples: list[Sample]) -> HeldOut:
    """Tests on one car a model fitted without it, beside a baseline of constant litres per kilometre."""
    own = [sample for sample in samples if sample.car == car]
    whole_car = any(sample.engine == own[0].engine and sample.car != car for sample in samples)
    predicted, baseline = [], []
    for held in own:
        train = [s for s in samples if s.engine == held.engine and (s.car != car if whole_car else s is not held)]
        predicted.append(_regress(train).predict(held.inputs))
        baseline.append(held.kmh * sum(s.lph.sum() for s in train) / sum(s.kmh.sum() for s in train))
    true = np.concatenate([sample.lph for sample in own])
    errors = [np.concatenate(answers) - true for answers in (predicted, baseline)]
    mae, baseline_mae = (float(np.abs(error).mean()) for error in errors)
    total, baseline_total = (float(100 * error.sum() / true.sum()) for error in errors)
    return HeldOut(car, len(true) / 3600, whole_car, mae, baseline_mae, total, baseline_total)
