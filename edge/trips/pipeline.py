"""Readings in; signals, model outputs and advice out. One step serves a second or a whole trip."""

from typing import NamedTuple

import numpy as np

from edge.coach import advise
from edge.coach.advise import CoachState
from edge.coach.lift import LiftState, Signs
from edge.core.calibration import key_of
from edge.core.readings import FUEL_SOURCES, Array, Columns
from edge.core.series import full_like, known, missing, newest, or_else, where
from edge.core.trip import Setup
from edge.core.vehicle import Vehicle
from edge.inference.fuel import model_lph
from edge.inference.runtime import Models
from edge.inference.size import guesses_size
from edge.roads import limits
from edge.roads.known import NO_ROADS, KnownRoads
from edge.roads.limit_map import LimitMap
from edge.roads.limits import LimitState
from edge.roads.recall import recalled
from edge.signals import derive, gear
from edge.signals.derive import SignalState
from edge.signals.fuel import MAP, MODEL
from edge.signals.gear_table import EVIDENCE_SIZE
from edge.signals.history import Last, hold, running_sum

_NOTHING_SHOWN = {"cue": np.nan, "shift": 0.0, "lift": 0.0, "lift_reason": np.nan}


class PipelineState(NamedTuple):
    signals: SignalState
    coach: CoachState = CoachState()
    source: Last = Last()
    totals: tuple[float, ...] = (0.0,) * 7
    limits: LimitState = LimitState()


def dense(counts: dict[int, float]) -> Array:
    histogram = np.zeros(EVIDENCE_SIZE)
    histogram[list(counts)] = list(counts.values())
    return histogram


def sparse(histogram: Array) -> dict[int, float]:
    return {index: count for index, count in enumerate(histogram.tolist()) if count}


def fuel_keys(vehicle: Vehicle, models: Models) -> list[str]:
    """The calibration key of each of FUEL_SOURCES. A fitted model takes the key of the source that it learnt from."""
    taught_by = [*models.fuel_rates, models.demand][0].entry.trained_on or "model"
    keys = [key_of(taught_by if source == "model" else source, vehicle) for source in FUEL_SOURCES]
    # A factor that made up for a wrongly assumed size does not hold for a model that guesses the size.
    if taught_by == "model" and not vehicle.displacement_l and guesses_size(models.demand.entry.parameters):
        keys[int(MODEL)] += "/sized"
    return keys


def start(setup: Setup) -> PipelineState:
    signals = SignalState(gear.start(dense(setup.gear_evidence), learning=not setup.studied))
    return PipelineState(signals, CoachState(lift=LiftState(Signs(setup.signs_ignored))))


def step(
    state: PipelineState,
    readings: Columns,
    setup: Setup,
    models: Models,
    roads: KnownRoads = NO_ROADS,
    *,
    for_summary: bool = False,
    for_screen: bool = False,
) -> tuple[PipelineState, Columns]:
    """Runs a chunk of readings, or a single second's as scalars.

    `for_screen` skips the model in seconds whose fuel is measured. `for_summary` skips that and the cues.
    """
    state, values = signals_step(state, readings, setup.vehicle, models.limits, roads)
    return models_step(state, values, setup, models, for_summary=for_summary, for_screen=for_screen)


def signals_step(
    state: PipelineState, readings: Columns, vehicle: Vehicle, limit_map: LimitMap | None, roads: KnownRoads = NO_ROADS
) -> tuple[PipelineState, Columns]:
    """The first half of `step`, which needs no model. Training fits the models between the two halves."""
    limit_state, mapped = limits.step(state.limits, readings, limit_map)
    signals, values = derive.step(state.signals, readings | recalled(readings, roads) | mapped, vehicle)
    return PipelineState(signals, state.coach, state.source, state.totals, limit_state), values


def models_step(
    state: PipelineState,
    values: Columns,
    setup: Setup,
    models: Models,
    *,
    for_summary: bool = False,
    for_screen: bool = False,
) -> tuple[PipelineState, Columns]:
    vehicle = setup.vehicle
    wanted = missing(values["sensed_lph"]) if for_summary or for_screen else np.True_
    modelled = model_lph(models, values, vehicle, wanted)

    if vehicle.drivetrain.plugs_in:
        # Without its revs there is no telling whether the engine runs.
        modelled = where(missing(values["rpm"]), np.nan, modelled)

    # A stopped engine burns nothing. That zero keeps the last source, so that it does not count as an estimate.
    last_source, sensed_by = hold(state.source, values["sensed_source"])
    stopped = values["rpm"] == 0
    raw = or_else(values["sensed_lph"], where(stopped, 0.0, modelled))
    if not vehicle.drivetrain.burns_fuel:
        raw = modelled = np.nan * raw
    source = or_else(values["sensed_source"], where(stopped, or_else(sensed_by.value, MODEL), MODEL))
    factors = np.array([setup.calibration.get(key, 1.0) for key in fuel_keys(vehicle, models)])
    fuel = raw * factors[np.intp(source)]
    values |= {"fuel_lph": fuel, "fuel_source": source + 0 * fuel, "fuel_model_lph": modelled * factors[int(MODEL)]}

    litres = or_else(fuel, 0.0) / 3600
    increments = {
        "trip_km": (values["driven_m"] + values["bridged_m"]) / 1000,
        "trip_fuel_l": litres,
        "trip_raw_fuel_l": or_else(raw, 0.0) / 3600,
        "trip_estimated_l": litres * (values["fuel_source"] >= MAP),
        "trip_fuelled_km": values["driven_m"] / 1000 * known(fuel),
        "trip_battery_kwh": or_else(values["battery_kw"], 0.0) / 3600,
        "trip_metered_km": values["driven_m"] / 1000 * known(values["battery_kw"]),
    }
    for (name, increment), before in zip(increments.items(), state.totals, strict=True):
        values[name] = running_sum(before, increment)

    coach, values = advise.step(state.coach, values, vehicle, models, cued=not (for_summary or setup.silent))
    if setup.silent:
        values |= {name: full_like(fuel, nothing) for name, nothing in _NOTHING_SHOWN.items()}
    totals = tuple(newest(values[name]) for name in increments)
    return PipelineState(state.signals, coach, last_source, totals, state.limits), values


def whole_trip(readings: Columns, setup: Setup, models: Models, roads: KnownRoads = NO_ROADS) -> Columns:
    return step(start(setup), readings, setup, models, roads)[1]
