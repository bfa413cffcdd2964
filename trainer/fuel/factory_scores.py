"""The factory fuel model's errors on vehicles that its fit did not see, beside two baselines."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, take
from edge.core.series import or_else
from edge.inference.size import body_by_facts
from edge.signals.power import kind_of
from trainer.fuel.factory import Sample, solve

FOLDS = 5


class HeldOut(NamedTuple):
    sample: Sample
    whole_car: bool
    """False where it is the only one of its kind, so that only its trips could be held out."""
    mae_lph: float
    baseline_mae_lph: float
    """Of constant litres per kilometre."""
    total_error_pct: float
    baseline_total_error_pct: float
    road_load_total_error_pct: float


def held_out(samples: list[Sample]) -> list[HeldOut]:
    """Each vehicle's errors, by five folds of the vehicles of its kind."""
    results = []
    for kind in dict.fromkeys(kind_of(sample.vehicle) for sample in samples):
        alike = [sample for sample in samples if kind_of(sample.vehicle) == kind]
        whole = len(alike) > 1
        pieces = alike if whole else _by_trip(alike[0])
        answers: dict[str, list[Array]] = {}
        for fold in range(min(FOLDS, len(pieces)) if len(pieces) > 1 else 0):
            train = [piece for at, piece in enumerate(pieces) if at % FOLDS != fold]
            coefficients, road_load = solve(train), solve_road_load(train)
            per_km = sum(s.rows["lph"].sum() for s in train) / sum(s.rows["speed_kmh"].sum() for s in train)
            for held in pieces[fold::FOLDS]:
                said = held.terms() @ coefficients, per_km * held.rows["speed_kmh"], road_load_terms(held) @ road_load
                answers.setdefault(held.name, []).append(np.array((*said, held.rows["lph"])))
        results += [_scored(one, whole, np.hstack(answers[one.name])) for one in alike if one.name in answers]
    return results


def _by_trip(sample: Sample) -> list[Sample]:
    trips = sample.rows["trip"]
    return [sample._replace(rows=take(sample.rows, trips == trip)) for trip in np.unique(trips)]


def _scored(sample: Sample, whole_car: bool, answers: Array) -> HeldOut:
    errors = answers[:-1] - answers[-1]
    maes, totals = np.abs(errors[:2]).mean(axis=1), 100 * errors.sum(axis=1) / answers[-1].sum()
    return HeldOut(sample, whole_car, *maes.tolist(), *totals.tolist())


def road_load_terms(sample: Sample) -> Array:
    """The plain baseline's inputs while the engine runs: idling, friction, rolling, drag and speeding up."""
    rows, body = sample.rows, body_by_facts(sample.vehicle)
    speed, krpm = rows["speed_kmh"] / KMH_PER_MS, rows["rpm"] / 1000
    gaining = np.maximum(or_else(rows["smooth_accel_ms2"], 0.0), 0)
    engine = [np.ones(len(speed)), *(body.displacement_l * krpm**power for power in range(3))]
    road = [body.mass_kg * speed, body.drag_area_m2 * speed**3, body.mass_kg * gaining * speed]
    terms: Array = np.array([*engine, *(watts / 1000 for watts in road)], dtype=float).T * (krpm > 0)[:, None]
    return terms


def solve_road_load(samples: list[Sample]) -> Array:
    """Non-negative least squares on single seconds, with each vehicle counting alike."""
    tables = [np.column_stack((road_load_terms(sample), sample.rows["lph"])) for sample in samples]
    system = np.vstack([np.linalg.qr(table / table[:, -1].mean() / np.sqrt(len(table)), mode="r") for table in tables])
    return np.asarray(nnls(system[:, :-1], system[:, -1])[0])
