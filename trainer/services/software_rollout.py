"""Publishing a version of the software to units, and stopping and resuming that."""

import hashlib
import math
from typing import NamedTuple

from edge.core.errors import Run, SoftpedalError
from edge.protocol.messages import MAX_SEQUENCE
from trainer.archive import software
from trainer.archive.catalogue import Catalogue
from trainer.archive.listening import days_listened
from trainer.archive.software import Part, Version
from trainer.archive.units import Unit, list_units
from trainer.hub.software_orders import flaw_of, is_overdue
from trainer.services.previews import GO_AHEAD, Consent, carry_out
from trainer.services.software_status import State, standings
from trainer.services.software_versions import stored


class Audience(NamedTuple):
    """Give one of them."""

    share_pct: int | None = None
    """100 also takes in the units that are enrolled later."""
    vehicle_id: str | None = None
    unit_id: str | None = None


class Touched(NamedTuple):
    vehicle: str
    unit: str
    state: State
    why: str


class Change(NamedTuple):
    number: int
    version: str
    build: str
    units: list[Touched]
    """Those that the change reaches, each as it stands afterwards."""
    stopped: bool


def publish(
    catalogue: Catalogue, audience: Audience, *, number: int | None = None, consent: Consent = GO_AHEAD
) -> Change:
    """Adds units to a version's rollout. It takes none out, and resumes none that is stopped."""

    def change() -> Change:
        version = _usable(catalogue, _chosen(catalogue, number, published=False))
        units = [unit for unit in list_units(catalogue) if not unit.revoked]
        parts = software.newest_parts(catalogue, [unit.id for unit in units])
        members = {unit for unit, part in parts.items() if part.number == version.number}
        chosen = _units_of(catalogue, audience, units, members)
        new = [unit for unit in chosen if unit.id not in parts or parts[unit.id].number < version.number]
        if version.number < software.newest_for_all(catalogue) or (
            not new and not members and any(unit.id in parts for unit in chosen)
        ):
            remedy = Run("trainer", f"software make DIR --from {version.number}", "go back to it")
            raise SoftpedalError(f"A later version than number {version.number} is published to those units.", remedy)
        software.save_parts(catalogue, [Part(version.number, unit.id) for unit in new])
        return _saved(catalogue, version._replace(to_all=version.to_all or audience.share_pct == 100), new)

    return carry_out(catalogue, consent, change)


def stop(catalogue: Catalogue, *, number: int | None = None, consent: Consent = GO_AHEAD) -> Change:
    def change() -> Change:
        version = _chosen(catalogue, number, published=True)
        units = [unit for unit, _ in _members(catalogue, version)]
        done = _saved(catalogue, version._replace(stopped=version.stopped or "operator"), units)
        return done._replace(units=[one for one in done.units if one.state in ("held back", "on probation")])

    return carry_out(catalogue, consent, change)


def resume(
    catalogue: Catalogue, *, number: int | None = None, retry: bool = False, consent: Consent = GO_AHEAD
) -> Change:
    """Goes on despite the units that stopped it. With `retry`, those that went back or refused try once more."""

    def change() -> Change:
        version, listened = _usable(catalogue, _chosen(catalogue, number, published=True)), days_listened(catalogue)
        members = _members(catalogue, version)
        states = standings(catalogue, [unit for unit, _ in members])
        for unit, part in members:
            if retry and states[unit.id].state in ("went back", "refused"):
                # The unit's own count is ahead if the home was restored from a backup.
                report = unit.health.software if unit.health else None
                tried = max(part.attempt, report.attempt if report and report.target == part.number else 0)
                software.save_parts(catalogue, [Part(part.number, part.unit, min(tried + 1, MAX_SEQUENCE))])
            elif is_overdue(part, listened):
                software.save_parts(catalogue, [part._replace(due_on=None)])
        done = _saved(catalogue, version._replace(stopped=None), [unit for unit, _ in members])
        return done._replace(units=[one for one in done.units if one.state != "up to date"])

    return carry_out(catalogue, consent, change)


def _chosen(catalogue: Catalogue, number: int | None, published: bool) -> Version:
    """The version with this number, or else the newest, or the newest that is published."""
    versions = software.list_versions(catalogue) if number is None else [stored(catalogue, number)]
    if not versions:
        raise SoftpedalError("No version is stored yet.", Run("trainer", "software add DIR", "store a signed one"))
    for version in reversed(versions):
        if not published or version.to_all or _members(catalogue, version):
            return version
    raise SoftpedalError(f"Number {versions[-1].number} is not being rolled out to any unit.")


def _usable(catalogue: Catalogue, version: Version) -> Version:
    if flaw := flaw_of(catalogue, version):
        fault = "no longer has its wheels" if flaw == "no_wheels" else "is signed with a key that has been replaced"
        mend = [Run("trainer", "software sign DIR")] * (flaw == "old_key") + [Run("trainer", "software add DIR")]
        raise SoftpedalError(f"Number {version.number} {fault}.", *mend)
    return version


def _members(catalogue: Catalogue, version: Version) -> list[tuple[Unit, Part]]:
    units = {unit.id: unit for unit in list_units(catalogue) if not unit.revoked}
    parts = software.newest_parts(catalogue, list(units)).values()
    return [(units[part.unit], part) for part in parts if part.number == version.number]


def _units_of(catalogue: Catalogue, audience: Audience, units: list[Unit], members: set[str]) -> list[Unit]:
    if sum(one is not None for one in audience) != 1:
        raise SoftpedalError("Name one vehicle, one unit, a share of the fleet, or all.")
    if audience.share_pct == 100:
        return units
    if audience.share_pct is not None:
        # The draw depends on the units' ids alone, and counts those that are in already.
        able = [unit for unit in units if unit.health and unit.health.software]
        able.sort(key=lambda unit: (unit.id not in members, hashlib.sha256(unit.id.encode()).digest()))
        if not able:
            raise SoftpedalError("No unit has reported that it can take software, so there is no share to draw.")
        return able[: math.ceil(len(able) * audience.share_pct / 100)]
    key = None if audience.vehicle_id is None else catalogue.vehicle(audience.vehicle_id).key
    if not (named := [unit for unit in units if unit.vehicle == key or unit.id == audience.unit_id]):
        fault = f"{audience.vehicle_id} has no unit" if key else f"No unit in service has the id {audience.unit_id!r}"
        raise SoftpedalError(f"{fault}.", Run("trainer", "software status", "list the units"))
    return named


def _saved(catalogue: Catalogue, version: Version, units: list[Unit]) -> Change:
    software.save_version(catalogue, version)
    touched = sorted(Touched(one.vehicle, one.unit, one.state, one.why) for one in standings(catalogue, units).values())
    return Change(version.number, version.manifest.version, version.manifest.build, touched, bool(version.stopped))
