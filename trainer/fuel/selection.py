"""Fitting a vehicle's fuel models, and deciding whether they replace those in service."""

from math import ceil
from typing import NamedTuple

import msgspec
import numpy as np

from edge.core.readings import Columns, length
from edge.core.vehicle import Vehicle
from edge.inference.bundle import DEMAND, FUEL_RATE_PREFIX, TrainedOn
from edge.inference.fuel import MOTION, PER_DISTANCE_KMH, demand_lph, model_lph
from trainer.exporting.onnx_export import Fitted, export
from trainer.exporting.parts import Parts, runnable, without_rates
from trainer.fuel import demand, rate
from trainer.fuel.holdout import split_newest
from trainer.fuel.scoring import Score, score

# Seconds on the move with a fuel figure: for a first model, and of new driving for another.
MIN_FIRST_S, MIN_NEW_S = 20 * 60, 10 * 60


class Comparison(msgspec.Struct):
    replaced: bool
    candidate: dict[str, float]
    in_service: dict[str, float]


class FuelReport(msgspec.Struct):
    message: str
    source: str | None = None
    held_out_s: int = 0
    needs_s: int = 0
    """How much more driving a fit needs."""
    rate: Comparison | None = None
    demand: Comparison | None = None
    would_help: tuple[str, ...] = ()
    """Names for `with_remedies`."""


class Outcome(NamedTuple):
    report: FuelReport
    parts: Parts
    """The models in service from now on."""


def fit_parts(rows: Columns, vehicle: Vehicle, source: TrainedOn, fallbacks: bool = True) -> Parts:
    fitted = rate.fit(rows, vehicle, source, fallbacks) | {DEMAND: demand.fit(rows, vehicle)}
    return _exported(fitted, source)


def select(
    rows: Columns,
    source: TrainedOn | None,
    vehicle: Vehicle,
    in_service: Parts,
    trained_until: int | None,
    trained_s: int,
) -> Outcome:
    """Fits candidates on `rows`, and keeps those that beat the models in service on the newest driving.

    `trained_until` is None while the factory model is in service.
    """
    if not vehicle.drivetrain.burns_fuel:
        return Outcome(FuelReport("It is electric, so it needs no fuel model."), in_service)
    if source is None:
        return Outcome(_no_source(vehicle), in_service)
    moving = rows["speed_kmh"] >= PER_DISTANCE_KMH
    first = trained_until is None
    newer = rows["time"] >= (trained_until or 0)
    needs_s = int(MIN_FIRST_S - moving.sum() if first else MIN_NEW_S - (moving & newer).sum())
    older_trips_added = not first and (~newer).sum() >= trained_s + MIN_NEW_S
    if needs_s <= 0 or older_trips_added:
        # With only older trips added, the model in service is tried on driving that it has seen, which favours it.
        train, held = split_newest(rows, trained_until if needs_s <= 0 else None)
        needs_s = max(120 - int((part["speed_kmh"] >= PER_DISTANCE_KMH).sum()) for part in (train, held))
    if needs_s > 0:
        return Outcome(waiting(source, needs_s, first), in_service)

    trial = fit_parts(train, vehicle, source, fallbacks=False)
    old_rate, old_demand = _scores(in_service, held, vehicle)
    new_rate, new_demand = _scores(without_rates(in_service) | trial, held, vehicle)
    has_trees = any(name.startswith(FUEL_RATE_PREFIX) for name in trial)
    # On little or poor data the trees can do worse than the demand model alone, which then fills in too.
    # They tie where the newest trips lack the trees' inputs, which is no reason to drop them.
    use_trees = has_trees and new_rate.mae_l_per_100km <= new_demand.mae_l_per_100km
    demand_wins = _demand_error(new_demand) < _demand_error(old_demand)
    if not use_trees:
        new_rate = new_demand if demand_wins else old_demand
    rate_wins = new_rate.mae_l_per_100km < old_rate.mae_l_per_100km

    # What won is fitted again with the held-out trips in, and keeps the score that it won with.
    parts = dict(in_service)
    if rate_wins:
        fitted = rate.fit(rows, vehicle, source) if use_trees else {}
        if fullest := next(iter(fitted), None):
            fitted[fullest] = fitted[fullest]._replace(scores=new_rate._asdict())
        parts = _exported(fitted, source) | without_rates(parts)
    if demand_wins:
        parts |= _exported({DEMAND: demand.fit(rows, vehicle)._replace(scores=new_demand._asdict())}, source)
    report = FuelReport(
        "New models are trained." if rate_wins or demand_wins else "The earlier models are better, and stay.",
        source,
        length(held),
        rate=Comparison(rate_wins, new_rate._asdict(), old_rate._asdict()),
        demand=Comparison(demand_wins, new_demand._asdict(), old_demand._asdict()),
    )
    return Outcome(report, parts)


def waiting(source: str | None, needs_s: int, first: bool) -> FuelReport:
    kept = "The factory model stays" if first else "The models stay as they are"
    lacking = f"{ceil(needs_s / 60)} more minutes" if needs_s < 7200 else f"{ceil(needs_s / 3600)} more hours"
    return FuelReport(f"{kept}: it takes {lacking} of driving with a fuel figure.", source, needs_s=needs_s)


def _demand_error(result: Score) -> float:
    """The error per second, raised for a bias, since advice rests on sums over many seconds."""
    return result.mae_l_per_100km * (1 + result.total_error_pct / 50)


def _scores(parts: Parts, held: Columns, vehicle: Vehicle) -> tuple[Score, Score]:
    models = runnable(parts)
    by_demand = demand_lph(models, {name: held[name].astype(np.float64) for name in MOTION}, vehicle)
    return score(held, model_lph(models, held, vehicle)), score(held, by_demand)


def _exported(fitted: dict[str, Fitted], source: TrainedOn) -> Parts:
    return {name: export(name, one._replace(trained_on=source)) for name, one in fitted.items()}


def _no_source(vehicle: Vehicle) -> FuelReport:
    message = "The factory model stays: no trip has rpm with a fuel figure to learn from."
    needs_displacement = vehicle.chemistry and not vehicle.engine.unthrottled and not vehicle.displacement_l
    return FuelReport(message, would_help=("fills", "displacement") if needs_displacement else ("fills",))
