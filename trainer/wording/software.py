"""Versions of the software and their rollouts, as text."""

from edge.core.measures import counted
from edge.protocol.software import SoftwareManifest
from edge.terminal.output import table_lines
from trainer.services.software_rollout import Change
from trainer.services.software_status import SoftwareStatus, SoftwareVersion, UnitSoftware
from trainer.services.software_versions import Added

_STOPS = {
    "operator": "stopped",
    "went_back": "stopped, as a unit went back",
    "unheard": "stopped, as a unit is unheard",
}
_FLAWS = {"no_wheels": "its wheels are gone", "old_key": "sign it again: its key was replaced"}
_MEANINGS = {
    "needs its card": "Upgrade its card once, and it takes software from then on.",
    "unheard": "Not heard since it was about to switch.",
}


def name_of(one: SoftwareManifest | Change | SoftwareVersion) -> str:
    return f"number {one.number} (version {one.version}, build {one.build})"


def lines_of_manifest(manifest: SoftwareManifest, done: str) -> list[str]:
    sizes = [
        f"Python {python} ({sum(wheel.size for wheel in manifest.wheels_for(python)) / 1e6:.0f} MB)"
        for python in manifest.own_wheel.pythons
    ]
    lines = [f"{done} {name_of(manifest)}, for {' and '.join(sizes)} on {manifest.machine}."]
    if manifest.replaces_up_to != manifest.version:
        lines.append(f"It goes back: it also replaces newer versions, up to {manifest.replaces_up_to}.")
    return lines


def lines_of_added(added: Added) -> list[str]:
    lines = lines_of_manifest(added.manifest, "Stored again" if added.was_known else "Stored")
    if added.cleared:
        lines.append(f"The wheels of number {', '.join(map(str, added.cleared))} are cleared, as no unit runs them.")
    return lines


def lines_of_publishing(change: Change) -> list[str]:
    more = counted(len(change.units), "more unit") if change.units else "no more units than it did"
    stopped = ["Its rollout is stopped, so none takes it until you resume that."] if change.stopped else []
    return [f"{_title(change)} goes to {more}.", *stopped, *_lines_of_units(change)]


def lines_of_stopping(change: Change) -> list[str]:
    return [
        f"{_title(change)} goes to no more units.",
        "Units that run it keep it, and those on probation carry on. A stick that is written already still gives it.",
        *_lines_of_units(change),
    ]


def lines_of_resuming(change: Change) -> list[str]:
    return [f"{_title(change)} goes to its units again.", *_lines_of_units(change)]


def state_of_rollout(one: SoftwareVersion) -> str:
    if one.flaw:
        return _FLAWS[one.flaw]
    if not one.units:
        return "not being rolled out"
    if one.stopped:
        return _STOPS[one.stopped]
    return "published to all" if one.to_all else f"published to {counted(sum(one.units.values()), 'unit')}"


def progress_of(one: SoftwareVersion) -> str:
    return ", ".join(f"{state}: {count}" for state, count in one.units.items())


def runs(one: UnitSoftware) -> str:
    return " ".join(filter(None, (one.version, one.build))) or "–"


def detail_of(one: UnitSoftware) -> str:
    return f"{one.fetched_pct:.0f}%" if one.fetched_pct is not None else one.why or _MEANINGS.get(one.state, "")


def lines_of_status(status: SoftwareStatus, every_unit: bool) -> list[str]:
    versions = [
        (str(one.number), one.version, one.build, str(one.running), state_of_rollout(one), progress_of(one))
        for one in status.versions
    ]
    header = ("Number", "Version", "Build", "Run by", "Rollout", "Its units")
    lines = table_lines([header, *versions], "><<><<") if versions else ["No version is stored yet."]
    shown = [one for one in status.units if every_unit or one.state != "up to date"]
    rows = [(one.vehicle, one.unit, runs(one), str(one.target or "–"), one.state, detail_of(one)) for one in shown]
    if rows:
        lines += ["", *table_lines([("Vehicle", "Unit", "Runs", "Target", "State", ""), *rows], "<<<><<")]
    if rest := len(status.units) - len(shown):
        lines += ["", f"{counted(rest, 'unit')} with nothing to take. To list them, give --all."]
    return lines


def _title(change: Change) -> str:
    return f"N{name_of(change)[1:]}"


def _lines_of_units(change: Change) -> list[str]:
    return [f"{one.vehicle}, unit {one.unit}: {one.state}{one.why and f' ({one.why})'}." for one in change.units]
