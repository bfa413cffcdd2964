"""The units' settings as text."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edge.core.measures import counted
from edge.core.settings import SETTING_NAMES, numbered_drivers, setting_as_text
from edge.terminal.settings_notes import notes_on_settings
from trainer.services.configuring import Configured, Overview, SettingsState, UnitSettings

NAMED_VEHICLES = 5
_SOURCES = {
    "enrolment": "the enrolment",
    "earlier": "the earlier settings, as the new ones gave no answer",
    "local": "the unit's config.toml",
    "option": "the unit's command line",
    "fleet": "the fleet",
    "vehicle": "this vehicle",
    "trainer": "settings given earlier",
}


class InForce(NamedTuple):
    name: str
    value: str
    source: str
    overrides: bool


def value_in_words(name: str, value: Any) -> str:
    """The drivers with the numbers that they type, for the operator who gave them."""
    if name != "coach.drivers" or not value:
        return "not set" if value is None else setting_as_text(name, value)
    numbered = numbered_drivers(value)
    return ", ".join(f"{number} {driver}" for number, driver in numbered.items())


def _some(vehicles: Sequence[str]) -> str:
    more = len(vehicles) - NAMED_VEHICLES
    return ", ".join(vehicles[:NAMED_VEHICLES]) + (f" and {more} more" if more > 0 else "")


def lines_of_configured(
    done: Configured, label: Callable[[str], str] = str, choice: Callable[[str, str], str] = lambda _, text: text
) -> list[str]:
    """`label` words a setting's name, and `choice` its value."""
    whose = done.vehicle_id or "the fleet"
    when = f"{counted(done.units, 'unit')} will get them at the next sync" if done.units else "No unit is enrolled yet"
    changing = f"{counted(len(done.changes), 'change')} to" if done.changes else "No change to"
    lines = [f"{changing} the settings of {whose}. {when}."]
    for name, *values in done.changes:
        old, new = (choice(name, value_in_words(name, value)) for value in values)
        lines.append(f"{label(name)}: {new} (was {old})")
    if done.only_vehicles_own:
        lines.append(
            f"Stored for the fleet's only vehicle, and not for later ones: {', '.join(done.only_vehicles_own)}."
        )
    for name, vehicles in done.kept_by_vehicle.items():
        lines.append(f"{label(name)} stays as it is for {_some(vehicles)}, where the vehicle has its own.")
    for name, vehicles in done.kept_by_unit.items():
        lines.append(
            f"{label(name)} has no effect in {_some(vehicles)}, where the unit's own file or command line sets it."
        )
    if done.too_old:
        lines.append(f"Too old to take settings, until its card is upgraded: the unit of {_some(done.too_old)}.")
    if done.share_more:
        lines.append(
            f"More positions will be uploaded from {_some(done.share_more)}. "
            "That begins with the first trip after the cab's screen has told the driver."
        )
    if done.profile_is_on_unit:
        lines.append("The profile is not on this computer. A unit that lacks that file refuses these settings.")
    return lines


def state_in_words(state: SettingsState) -> str:
    """A few words for a list of units. Empty where no settings were ever given."""
    return {"unset": "", "too old": "unit too old", "newer": "newer than the trainer's"}.get(state.stage, state.stage)


def notes_on(state: SettingsState) -> list[str]:
    stage, report = state
    notes = {
        "too old": ["Its software takes no settings. Upgrade its card."],
        "refused": [f"It keeps the old settings, as {report.problem}."],
        "newer": ["It has settings that this trainer has lost, as after a restore. Any change here replaces them all."],
    }.get(stage, [])
    return notes + notes_on_settings(report)


def in_force(found: Overview, unit: UnitSettings) -> list[InForce]:
    """What the unit last reported. Of a setting that is not listed, it uses the default."""
    report, rows = unit.state.report, []
    given = {(one.name, setting_as_text(one.name, one.value)): one.source for one in found.given}
    for name in sorted(report.in_force, key=lambda name: SETTING_NAMES.index(name) if name in SETTING_NAMES else -1):
        value, source = report.in_force[name]
        source = given.get((name, value), source) if source == "trainer" else source
        rows.append(InForce(name, value, _SOURCES.get(source, source), name in report.overridden))
    return rows


def lines_of_overview(found: Overview) -> list[str]:
    whose = found.vehicle_id or "the fleet"
    lines = [f"Given for {whose}:" if found.given else f"No settings are given for {whose}."]
    for name, value, source in found.given:
        lines.append(
            f"  {name} = {value_in_words(name, value)}" + (f"  (from {_SOURCES[source]})" if found.vehicle_id else "")
        )
    lines += [f"{vehicle} has its own {', '.join(names)}." for vehicle, names in found.with_own.items()]
    for unit in found.units:
        if found.vehicle_id or unit.state.stage != "unset":
            state = state_in_words(unit.state) or "nothing to take"
            lines.append(" ".join([f"{unit.vehicle_id}, unit {unit.unit_id}: {state}.", *notes_on(unit.state)]))
        if found.vehicle_id:
            lines += [f"  {row.name} = {row.value}  (from {row.source})" for row in in_force(found, unit)]
    return lines
