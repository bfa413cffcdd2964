"""Readings in; signals, model outputs and advice out. One step serves a second or a whole trip."""

from typing import NamedTuple

import msgspec
import numpy as np

from edge.coach import arbiter, cues
from edge.coach.arbiter import ArbiterState
from edge.coach.cues import CueState
from edge.inference.fuel import predict_lph
from edge.inference.runtime import Models
from edge.readings import Array, Columns
from edge.signals import derive, gear
from edge.signals.derive import SignalState
from edge.signals.fuel import MAP, MODEL
from edge.signals.gear_table import EVIDENCE_SIZE
from edge.signals.history import Last, hold, or_else, running_sum
from edge.signals.power import usual_rpm
from edge.vehicle import Vehicle


class Setup(msgspec.Struct, frozen=True):
    """All that a trip's values rest on, beside its readings and the models."""

    vehicle: Vehicle = Vehicle()
    gear_evidence: dict[int, float] = {}
    """The evidence on gears at the start, without its zeros."""
    studied: bool = False
    """The evidence has this trip in it already, as a log can be read to its end first."""


class PipelineState(NamedTuple):
    signals: SignalState
    cues: CueState = CueState()
    arbiter: ArbiterState = ArbiterState()
    source: Last = Last()
    totals: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)


def dense(counts: dict[int, float]) -> Array:
    histogram = np.zeros(EVIDENCE_SIZE)
    histogram[list(counts)] = list(counts.values())
    return histogram


def sparse(histogram: Array) -> dict[int, float]:
    return {index: count for index, count in enumerate(histogram.tolist()) if count}


def start(setup: Setup) -> PipelineState:
    return PipelineState(SignalState(gear.start(dense(setup.gear_evidence), learning=not setup.studied)))


def step(state: PipelineState, readings: Columns, vehicle: Vehicle, models: Models) -> tuple[PipelineState, Columns]:
    signals, values = derive.step(state.signals, readings, vehicle)
    rpm = or_else(values["rpm"], usual_rpm(values["speed_kmh"], vehicle))
    values["fuel_model_lph"] = predict_lph(models.fuel, values, rpm, vehicle)
    values["anomaly"] = models.anomaly.predict(values) + 0 * values["speed_kmh"]

    # With the engine stopped there is no air flow to read, and zero fuel is no estimate.
    last_source, sensed_by = hold(state.source, values["sensed_source"])
    stopped = rpm == 0
    fuel = or_else(values["sensed_lph"], np.where(stopped, 0.0, values["fuel_model_lph"]))
    fallback = np.where(stopped, or_else(sensed_by.values[1:], MODEL), MODEL)
    values["fuel_lph"] = fuel
    values["fuel_source"] = or_else(values["sensed_source"], fallback) + 0 * fuel

    litres = or_else(fuel, 0.0) / 3600
    increments = {
        "trip_km": (values["driven_m"] + values["bridged_m"]) / 1000,
        "trip_fuel_l": litres,
        "trip_estimated_l": litres * (values["fuel_source"] >= MAP),
        "trip_fuelled_km": values["driven_m"] / 1000 * ~np.isnan(fuel),
    }
    for (name, increment), before in zip(increments.items(), state.totals, strict=True):
        values[name] = running_sum(before, increment)

    cue_state, wanted = cues.step(state.cues, values, vehicle, models)
    arbiter_state, values["cue"] = arbiter.step(state.arbiter, wanted)
    values["shift"] = wanted.shift
    totals = tuple(values[name][-1] for name in increments)
    return PipelineState(signals, cue_state, arbiter_state, last_source, totals), values


def whole_trip(readings: Columns, setup: Setup, models: Models) -> Columns:
    return step(start(setup), readings, setup.vehicle, models)[1]
