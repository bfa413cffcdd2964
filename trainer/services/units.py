"""The units: enrolling and revoking them, their USB stick, and the trips that they recorded in another vehicle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge.core.errors import Run, SoftpedalError
from edge.core.files import write_whole
from trainer.archive import units
from trainer.archive.catalogue import Catalogue, checked_id
from trainer.hub import enrolment, intake, stick
from trainer.services.previews import GO_AHEAD, Consent, carry_out


class Enrolling(NamedTuple):
    """What enrolling a unit would do."""

    vehicle_id: str
    is_new_vehicle: bool
    urls: list[str]
    other_units: list[str]
    """The vehicle's units that are not revoked."""
    allows_positions_again: bool


class Revoked(NamedTuple):
    vehicle_id: str
    unit_ids: list[str]
    unsent_trips: int
    """As those units last reported."""


class Reassigned(NamedTuple):
    target_id: str
    trips: int


def preview_enrolment(
    catalogue: Catalogue, *, vehicle_id: str, urls: Sequence[str], settings: dict[str, Any] | None = None
) -> Enrolling:
    with catalogue.transaction(write=False):
        return _enrolling(catalogue, vehicle_id, urls, settings or {})


def enrol(
    catalogue: Catalogue,
    *,
    vehicle_id: str,
    urls: Sequence[str],
    settings: dict[str, Any] | None = None,
    out: Path | None = None,
    shown: str | None = None,
) -> bytes:
    """Enrols a unit for a vehicle that may be new, and gives its file. If `out` fails, nothing is enrolled.

    `shown` is the fingerprint of a preview, which must still hold.
    """
    with catalogue.transaction():
        if shown is not None:
            Consent(shown=shown).check(_enrolling(catalogue, vehicle_id, urls, settings or {}))
        joining = enrolment.enrol_unit(catalogue, vehicle_id, urls, settings or {})
        if out:
            write_whole(out, joining)
    return joining


def _enrolling(catalogue: Catalogue, vehicle_id: str, urls: Sequence[str], settings: dict[str, Any]) -> Enrolling:
    tidy = list(dict.fromkeys(map(enrolment.tidy_url, urls)))
    if (vehicle := catalogue.find_vehicle(vehicle_id.strip())) is None:
        return Enrolling(checked_id(vehicle_id), True, tidy, [], False)
    others = sorted(unit.id for unit in units.list_units(catalogue, vehicle) if not unit.revoked)
    stated = settings.get("privacy", {}).get("positions", "none")
    loosens = units.positions_forbidden(catalogue, vehicle) and stated != "none"
    return Enrolling(vehicle.id, False, tidy, others, loosens)


def revoke(
    catalogue: Catalogue, *, vehicle_id: str, unit_id: str | None = None, consent: Consent = GO_AHEAD
) -> Revoked:
    """Shuts out one of the vehicle's units, or all."""

    def change() -> Revoked:
        vehicle = catalogue.vehicle(vehicle_id)
        own = [unit for unit in units.list_units(catalogue, vehicle) if not unit.revoked and unit_id in (None, unit.id)]
        if not own:
            which, listing = (
                f"unit {unit_id!r}" if unit_id else "unit",
                Run("trainer", "status --json", "list its units"),
            )
            raise SoftpedalError(f"{vehicle.id} has no {which} to revoke.", listing)
        units.revoke_units(catalogue, vehicle, unit_id)
        unsent = sum(unit.health.unsent_trips for unit in units.list_units(catalogue, vehicle) if unit.health)
        return Revoked(vehicle.id, sorted(unit.id for unit in own), unsent)

    return carry_out(catalogue, consent, change)


def usb(catalogue: Catalogue, *, folder: Path) -> stick.Exchanged:
    """Takes the trips off a USB stick, and puts receipts and releases on it."""
    return stick.exchange(catalogue, folder)


def reassign(
    catalogue: Catalogue, *, vehicle_id: str, target_id: str, source: str | None = None, dry_run: bool = False
) -> Reassigned:
    """Gives a vehicle's held trips to the one that drove them. `source` chooses among several, by VIN or name."""
    if not dry_run:
        return Reassigned(target_id, intake.reassign(catalogue, vehicle_id, target_id, source))
    with catalogue.transaction(write=False):
        return Reassigned(
            checked_id(target_id), len(intake.held_from(catalogue, catalogue.vehicle(vehicle_id), source))
        )
