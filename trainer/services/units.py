"""The units: enrolling and revoking them, their USB stick, and the trips that they recorded in another vehicle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge.core.errors import Run, SoftpedalError
from edge.core.files import write_whole
from trainer.archive import units
from trainer.archive.catalogue import Catalogue
from trainer.hub import enrolment, intake, stick


class EnrolledUnit(NamedTuple):
    vehicle_id: str
    unit: units.Unit


class Revoked(NamedTuple):
    vehicle_id: str
    units: int


class Reassigned(NamedTuple):
    target_id: str
    trips: int


def list_units(catalogue: Catalogue) -> list[EnrolledUnit]:
    """The units that are not revoked. The one heard from last comes first."""
    with catalogue.transaction(write=False):
        names, found = catalogue.vehicle_ids(), units.list_units(catalogue)
    return [EnrolledUnit(names[unit.vehicle], unit) for unit in reversed(found) if not unit.revoked]


def enrol(
    catalogue: Catalogue,
    *,
    vehicle_id: str,
    urls: Sequence[str],
    settings: dict[str, Any] | None = None,
    out: Path | None = None,
) -> bytes:
    """Enrols a unit for a vehicle that may be new, and gives its file. If `out` fails, nothing is enrolled."""
    with catalogue.transaction():
        joining = enrolment.enrol_unit(catalogue, vehicle_id, urls, settings or {})
        if out:
            write_whole(out, joining)
    return joining


def revoke(catalogue: Catalogue, *, vehicle_id: str, unit_id: str | None = None) -> Revoked:
    """Shuts out one of the vehicle's units, or all."""
    with catalogue.transaction():
        vehicle = catalogue.vehicle(vehicle_id)
        count = units.revoke_units(catalogue, vehicle, unit_id)
    if not count:
        which = f"unit {unit_id!r}" if unit_id else "unit"
        raise SoftpedalError(
            f"{vehicle.id} has no {which} to revoke.", Run("trainer", "status --json", "list its units")
        )
    return Revoked(vehicle.id, count)


def usb(catalogue: Catalogue, *, folder: Path) -> stick.Exchanged:
    """Takes the trips off a USB stick, and puts receipts and releases on it."""
    return stick.exchange(catalogue, folder)


def reassign(catalogue: Catalogue, *, vehicle_id: str, target_id: str, source: str | None = None) -> Reassigned:
    """Gives a vehicle's held trips to the one that drove them. `source` chooses among several, by VIN or name."""
    return Reassigned(target_id, intake.reassign(catalogue, vehicle_id, target_id, source))
