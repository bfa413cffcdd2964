"""How the newest trial stands: each vehicle's stage, and what its unit really does."""

import time
from datetime import date
from typing import Literal

import msgspec

from trainer.archive import trials
from trainer.archive.catalogue import Catalogue
from trainer.archive.periods import day_of
from trainer.archive.settings import settings_of
from trainer.archive.trials import Place, TrialRow
from trainer.archive.units import Unit, list_units

UnitState = Literal[
    "silent",
    "coaching",
    "switching",
    "ahead",
    "not_told",
    "too_old",
    "silent_by_settings",
    "moved",
    "not_told_of_end",
    "no_unit",
]


class VehicleInTrial(msgspec.Struct, frozen=True):
    id: str
    stage: int | None
    """None for a vehicle that was enrolled after the draw, or erased since."""
    coached_from: date | None
    unit: UnitState
    """As its unit last reported."""
    as_planned: bool
    last_seen: date | None
    last_trip_coached: bool | None
    unit_id: str | None = None


class Stage(msgspec.Struct, frozen=True):
    number: int
    vehicles: int
    coached_from: date


class TrialStatus(msgspec.Struct, frozen=True):
    number: int
    state: Literal["running", "stopped", "ended"]
    seed: int
    start: date
    end: date
    """The planned end, or the day of the stop."""
    stages: list[Stage]
    vehicles: list[VehicleInTrial]
    """Those that are not as planned come first."""


def trial_status(catalogue: Catalogue) -> TrialStatus | None:
    """None if no trial was ever started."""
    now, zone = time.time(), settings_of(catalogue.home).fleet.zone()
    with catalogue.transaction(write=False):
        if (trial := trials.newest_trial(catalogue)) is None:
            return None
        names, places = catalogue.vehicle_ids(), trials.places_in(catalogue, trial)
        units, coached = newest_units(catalogue), trials.last_trips_coached(catalogue)
        starts = {key: day_of(start, zone) for key, start in trials.planned_starts(catalogue).items()}
    vehicles = []
    for key in places.keys() | units.keys():
        place, unit = places.get(key), units.get(key)
        state = _state_of(unit, trial, place, now)
        planned = state in ("silent", "coaching", "switching") or (place is None and state != "not_told_of_end")
        seen = day_of(unit.last_seen, zone) if unit and unit.last_seen else None
        facts = place and place.stage, starts.get(key), state, planned, seen, coached.get(key)
        vehicles.append(VehicleInTrial(names[key], *facts, unit.id if unit else None))
    vehicles.sort(key=lambda one: (one.as_planned, one.stage or trial.stages + 1, one.id))
    stages = [
        Stage(number, len(keys), starts[keys[0]])
        for number in range(1, trial.stages + 1)
        if (keys := [key for key, place in places.items() if place.stage == number])
    ]
    return TrialStatus(
        trial.number,
        "running" if trial.runs_at(now) else "ended" if trial.stopped is None else "stopped",
        trial.seed,
        day_of(trial.start, zone),
        day_of(trial.stopped or trial.end, zone),
        stages,
        vehicles,
    )


def newest_units(catalogue: Catalogue) -> dict[int, Unit]:
    """For each vehicle's key, the unit that was heard from last, of those that are not revoked."""
    return {unit.vehicle: unit for unit in list_units(catalogue) if not unit.revoked}


def is_too_old(unit: Unit) -> bool:
    return unit.health is not None and unit.health.trial_revision is None


def _state_of(unit: Unit | None, trial: TrialRow, place: Place | None, now: float) -> UnitState:
    if unit is None:
        return "no_unit"
    due_silent = place is not None and trial.runs_at(now) and now < place.coached_from
    if (health := unit.health) is None or is_too_old(unit):
        return "coaching" if not due_silent else "too_old" if health else "not_told"
    if health.silenced_by == "settings":
        return "silent_by_settings"
    if health.moved:
        return "moved"
    told = health.trial_revision == trial.revision
    if due_silent:
        return "not_told" if not told else "silent" if health.silenced_by else "ahead"
    if health.silenced_by:
        return "switching" if place and told else "not_told_of_end"
    return "coaching"
