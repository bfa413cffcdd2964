"""Which software a unit is told to take, and stopping a rollout on what the units report."""

from contextlib import suppress

from edge.core.errors import SyncError
from edge.protocol.messages import Health, Signed, SoftwareOrder
from edge.protocol.software import authentic_software, why_not
from trainer.archive import software
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import trust_in
from trainer.archive.listening import days_listened
from trainer.archive.software import Part, Version
from trainer.archive.units import Unit

# How many listening days a unit that is switching may stay unheard: more than a weekend, or two weeks' work by stick.
UNHEARD_DAYS, UNHEARD_DAYS_BY_STICK = 4, 10


def note_report(catalogue: Catalogue, unit: Unit, health: Health, by_stick: bool) -> None:
    """Stops the rollout of a version from which this unit went back, or after which any unit has stayed unheard."""
    report, listened = health.software, days_listened(catalogue)
    if part := software.newest_parts(catalogue, [unit.id]).get(unit.id):
        now = part._replace(due_on=None)
        if report and report.target == part.number and report.attempt >= part.attempt:
            if report.state == "went_back" and (part.went_back is None or report.attempt > part.attempt):
                now = now._replace(attempt=report.attempt, went_back=report.why)
                _stop(catalogue, part.number, "went_back")
            elif report.state in ("waiting", "trying"):
                now = now._replace(due_on=listened + (UNHEARD_DAYS_BY_STICK if by_stick else UNHEARD_DAYS))
        if now != part:
            software.save_parts(catalogue, [now])
        software.expect_nothing_of(catalogue, unit.id, but_for=part.number)
    if overdue := software.overdue_units(catalogue, listened):
        for late in software.newest_parts(catalogue, overdue).values():
            if is_overdue(late, listened):
                _stop(catalogue, late.number, "unheard")


def is_overdue(part: Part, listened: int) -> bool:
    return part.due_on is not None and part.due_on <= listened


def order_for(catalogue: Catalogue, unit: Unit, health: Health | None) -> SoftwareOrder | None:
    part = software.newest_parts(catalogue, [unit.id]).get(unit.id)
    if not (part and health and health.software) or part.went_back is not None:
        return None
    version = software.find_version(catalogue, part.number)
    if not version or version.stopped or why_not(version.manifest, health.software, health.version):
        return None
    return None if flaw_of(catalogue, version) else SoftwareOrder(version.signed, part.attempt)


def flaw_of(catalogue: Catalogue, version: Version) -> str | None:
    """Why no unit can be given this version: `no_wheels` or `old_key`."""
    if not software.has_wheels(catalogue.home, version):
        return "no_wheels"
    return None if is_trusted(catalogue, version.signed) else "old_key"


def is_trusted(catalogue: Catalogue, signed: Signed) -> bool:
    """Units check this for themselves. Here it only spares them a version that they would refuse."""
    with suppress(SyncError):
        if trust := trust_in(catalogue.home):
            authentic_software(signed, trust)
            return True
    return False


def _stop(catalogue: Catalogue, number: int, why: str) -> None:
    if (version := software.find_version(catalogue, number)) and not version.stopped:
        software.save_version(catalogue, version._replace(stopped=why))
