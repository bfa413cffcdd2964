"""Where each unit stands with its software, and how far each rollout is."""

from collections import Counter
from typing import Literal, get_args

import msgspec

from edge.core.measures import iso_time
from edge.protocol.software import why_not
from trainer.archive import software
from trainer.archive.catalogue import Catalogue
from trainer.archive.listening import days_listened
from trainer.archive.software import Part, Version
from trainer.archive.units import Unit, list_units
from trainer.hub.software_orders import flaw_of, is_overdue
from trainer.services.searching import matches

# In the order in which they need attention.
State = Literal[
    "went back",
    "unheard",
    "refused",
    "needs its card",
    "on probation",
    "waits to switch",
    "fetching",
    "awaits sync",
    "held back",
    "never synced",
    "up to date",
]
STATES: tuple[State, ...] = get_args(State)


class UnitSoftware(msgspec.Struct, frozen=True):
    """`number` is the signed version that it last took, or 0. `target` is the newest that is published to it."""

    unit: str
    vehicle: str
    state: State
    version: str | None = None
    build: str | None = None
    number: int = 0
    target: int | None = None
    fetched_pct: float | None = None
    why: str = ""
    stopped: bool = False
    last_seen: str | None = None


class SoftwareVersion(msgspec.Struct, frozen=True):
    """A stored version. `units` counts, by state, those whose target it is. `running` counts all that run it."""

    number: int
    version: str
    build: str
    machine: str
    pythons: list[str]
    added: str
    to_all: bool
    stopped: str | None
    flaw: str | None
    running: int
    units: dict[State, int]


class SoftwareStatus(msgspec.Struct, frozen=True):
    versions: list[SoftwareVersion]
    """The newest first."""
    units: list[UnitSoftware]


def software_status(catalogue: Catalogue, search: str = "") -> SoftwareStatus:
    with catalogue.transaction(write=False):
        units = list(standings(catalogue, list_units(catalogue)).values())
        units.sort(key=lambda one: (STATES.index(one.state), one.vehicle.casefold()))
        versions = [_rollout(catalogue, version, units) for version in reversed(software.list_versions(catalogue))]
    found = [one for one in units if matches(search, one.vehicle, one.unit, one.state, one.version, one.build)]
    return SoftwareStatus(versions, found)


def standings(catalogue: Catalogue, units: list[Unit]) -> dict[str, UnitSoftware]:
    """Of those that are not revoked, by id, inside the caller's transaction."""
    units = [unit for unit in units if not unit.revoked]
    parts, names = software.newest_parts(catalogue, [unit.id for unit in units]), catalogue.vehicle_ids()
    versions = {number: software.find_version(catalogue, number) for number in {p.number for p in parts.values()}}
    flawed = {number for number, version in versions.items() if version and flaw_of(catalogue, version)}
    found, listened = {}, days_listened(catalogue)
    for unit in units:
        part, health = parts.get(unit.id), unit.health
        version, report = versions[part.number] if part else None, health.software if health else None
        state, why = _state(unit, part, version, listened)
        if state in ("awaits sync", "fetching", "waits to switch") and version:
            state = "held back" if version.stopped or version.number in flawed else state
            # A replaced key takes the units' numbers with it.
            if version.number in flawed and report and report.build == version.manifest.build:
                state = "up to date"
        found[unit.id] = UnitSoftware(
            unit=unit.id,
            vehicle=names[unit.vehicle],
            state=state,
            version=health.version if health else None,
            build=report.build if report else None,
            number=report.number if report else 0,
            target=part.number if part else None,
            fetched_pct=report.fetched_pct if report and state == "fetching" else None,
            why=why,
            stopped=bool(version and version.stopped),
            last_seen=iso_time(unit.last_seen) if unit.last_seen else None,
        )
    return found


def _state(unit: Unit, part: Part | None, version: Version | None, listened: int) -> tuple[State, str]:
    if unit.health is None:
        return "never synced", ""
    if (report := unit.health.software) is None:
        return "needs its card", ""
    if not (part and version) or report.number >= part.number:
        return "up to date", ""
    if part.went_back is not None:
        return "went back", part.went_back
    if is_overdue(part, listened):
        return "unheard", ""
    if report.target == part.number and report.attempt >= part.attempt:
        told: dict[str, State] = {
            "fetching": "fetching",
            "waiting": "waits to switch",
            "trying": "on probation",
            "refused": "refused",
        }
        if report.state in told:
            return told[report.state], report.why
    if reason := why_not(version.manifest, report, unit.health.version):
        return "refused", reason
    return "awaits sync", ""


def _rollout(catalogue: Catalogue, version: Version, units: list[UnitSoftware]) -> SoftwareVersion:
    manifest = version.manifest
    return SoftwareVersion(
        number=version.number,
        version=manifest.version,
        build=manifest.build,
        machine=manifest.machine,
        pythons=manifest.own_wheel.pythons,
        added=iso_time(version.added),
        to_all=bool(version.to_all),
        stopped=version.stopped,
        flaw=flaw_of(catalogue, version),
        running=sum(one.number in (0, version.number) and one.build == manifest.build for one in units),
        units=dict(Counter(one.state for one in units if one.target == version.number)),
    )
