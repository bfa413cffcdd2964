"""The units as a tech sees them: each one's condition, what it runs, and its log."""

from collections import Counter
from typing import NamedTuple, get_args

from edge.core.names import counting_key
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.keys import history
from trainer.archive.releases import newest_sequences
from trainer.archive.unit_logs import log_of
from trainer.archive.units import Unit, find_unit, list_units
from trainer.services import software_status
from trainer.services.alerts import Alert, Part
from trainer.services.configuring import SettingsState, settings_states
from trainer.services.diagnosis import CONDITIONS, Condition, diagnose
from trainer.services.keys import Standing, standing_of
from trainer.services.rollout import UnitState, state_of
from trainer.services.searching import matches
from trainer.services.software_status import UnitSoftware


class UnitReport(NamedTuple):
    vehicle_id: str
    unit: Unit
    condition: Condition
    part: Part | None
    faults: list[Alert]
    is_heard: bool
    state: UnitState
    """Of its models."""
    software: UnitSoftware | None
    settings: SettingsState
    keys: Standing

    @property
    def version(self) -> str:
        """With the build, where the unit knows it. Empty if it has not reported one, or is revoked."""
        return " ".join(filter(None, (self.software.version, self.software.build))) if self.software else ""


class UnitList(NamedTuple):
    units: list[UnitReport]
    """Those that were asked for, the neediest first."""
    conditions: dict[Condition, int]
    versions: dict[str, int]
    """Like `conditions`, it counts the whole fleet."""


class UnitInFull(NamedTuple):
    report: UnitReport
    log: list[str] | None
    """None if it was not asked for."""


def list_reports(catalogue: Catalogue, *, search: str = "", condition: Condition | None = None) -> UnitList:
    with catalogue.transaction(write=False):
        every = _reports(catalogue)
    every.sort(key=_place)
    found = [
        one
        for one in every
        if condition in (None, one.condition)
        and (
            search.strip() == one.unit.id
            or matches(search, one.vehicle_id, one.condition, one.part or "", one.state, one.version)
        )
    ]
    versions = Counter(one.version for one in every if one.version and one.condition != "replaced")
    return UnitList(found, Counter(one.condition for one in every), dict(versions.most_common()))


def unit_in_full(catalogue: Catalogue, *, name: str, with_log: bool) -> UnitInFull | None:
    """`name` is a unit's id, or that of a vehicle for the unit that was heard last."""
    with catalogue.transaction(write=False):
        unit = find_unit(catalogue, name)
        vehicle = catalogue.vehicle_by_key(unit.vehicle) if unit else catalogue.find_vehicle(name)
        own = [one for one in (_reports(catalogue, vehicle) if vehicle else ()) if not unit or one.unit.id == name]
        if not own:
            return None
        report = max(reversed(own), key=lambda one: not one.unit.revoked)
        return UnitInFull(report, log_of(catalogue, report.unit) if with_log else None)


def conditions(catalogue: Catalogue) -> dict[str, Condition]:
    """Each unit's, by id, for a page that is about something else."""
    with catalogue.transaction(write=False):
        return {unit_id: one.condition for unit_id, one in diagnose(catalogue, list_units(catalogue)).items()}


def _place(one: UnitReport) -> tuple[int, int, str]:
    """By condition, by part, and then with Van 3 before Van 20."""
    name = counting_key(one.vehicle_id)
    return CONDITIONS.index(one.condition), get_args(Part).index(one.part) if one.part else 0, name


def _reports(catalogue: Catalogue, only: VehicleRow | None = None) -> list[UnitReport]:
    units, names, published = list_units(catalogue, only), catalogue.vehicle_ids(), newest_sequences(catalogue)
    found, software = diagnose(catalogue, units, only), software_status.standings(catalogue, units)
    settings, key_lists = settings_states(catalogue, units), history(catalogue.home)
    return [
        UnitReport(
            vehicle_id=names[unit.vehicle],
            unit=unit,
            condition=found[unit.id].condition,
            part=found[unit.id].part,
            faults=found[unit.id].faults,
            is_heard=found[unit.id].is_heard,
            state=state_of(unit, published.get(unit.vehicle, 0)),
            software=software.get(unit.id),
            settings=settings[unit.id],
            keys=standing_of(unit, key_lists),
        )
        for unit in units
    ]
