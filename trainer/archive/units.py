"""The enrolled units, and what each reported last."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from edge.protocol.messages import Health
from edge.store.sqlite import as_json
from trainer.archive.catalogue import Catalogue, VehicleRow, vehicle_condition
from trainer.archive.erasures import newest_number
from trainer.archive.listening import days_listened, note_listening


class Unit(NamedTuple):
    id: str
    vehicle: int
    key: bytes
    revoked: bool
    enrolled: int
    last_seen: int | None
    erasures_heard: int
    """The newest erasure when the unit last listed its trips. A trip that it did not list then is later."""
    renames: int
    """The count of renamed drivers in its newest hello."""
    heard_on: int
    """The number of the listening day on which it was last heard, or else enrolled."""
    health: Health | None


def list_units(catalogue: Catalogue, only: VehicleRow | None = None) -> list[Unit]:
    """The units of all vehicles or of one, revoked or not. The one heard from last comes last."""
    return _select(catalogue, vehicle_condition(only))


def find_unit(catalogue: Catalogue, unit_id: str) -> Unit | None:
    return next(iter(_select(catalogue, "id = ?", unit_id)), None)


def has_unit(catalogue: Catalogue, only: VehicleRow | None = None) -> bool:
    """Whether this vehicle, or any, has a unit that is not revoked."""
    query = f"SELECT 1 FROM units WHERE {vehicle_condition(only)} AND NOT revoked"
    return catalogue.db.execute(query).fetchone() is not None


def add_unit(catalogue: Catalogue, vehicle: VehicleRow, unit_id: str, key: bytes, when: float) -> None:
    query = "INSERT INTO units (id, vehicle, key, enrolled, heard_on, revoked) VALUES (?, ?, ?, ?, ?, 0)"
    catalogue.db.execute(query, [unit_id, vehicle.key, key, int(when), days_listened(catalogue)])


def save_proof_key(catalogue: Catalogue, unit_id: str, key: bytes) -> None:
    catalogue.db.execute("UPDATE units SET proof_key = ? WHERE id = ?", [key, unit_id])


def proof_key_of(catalogue: Catalogue, unit: Unit) -> bytes | None:
    """None for a unit that 0.1.0 enrolled."""
    key: bytes | None = catalogue.db.execute("SELECT proof_key FROM units WHERE id = ?", [unit.id]).fetchone()[0]
    return key


def positions_forbidden(catalogue: Catalogue, vehicle: VehicleRow) -> bool:
    """Whether the vehicle's units were last told to keep no positions."""
    return bool(catalogue.db.execute("SELECT no_positions FROM vehicles WHERE key = ?", [vehicle.key]).fetchone()[0])


def forbid_positions(catalogue: Catalogue, vehicle: VehicleRow, forbidden: bool) -> None:
    catalogue.db.execute("UPDATE vehicles SET no_positions = ? WHERE key = ?", [forbidden, vehicle.key])


def note_health(catalogue: Catalogue, unit: Unit, health: Health, when: float) -> None:
    note_listening(catalogue, when)
    query = "UPDATE units SET last_seen = ?, heard_on = ?, health = ? WHERE id = ?"
    catalogue.db.execute(query, [int(when), days_listened(catalogue), as_json(health), unit.id])


def note_greeting(catalogue: Catalogue, unit: Unit, renames: int, by_stick: bool) -> None:
    """Notes which erasures the unit has heard of. A stick's hello was written earlier, so it tells of none."""
    heard = unit.erasures_heard if by_stick else newest_number(catalogue)
    catalogue.db.execute("UPDATE units SET erasures_heard = ?, renames = ? WHERE id = ?", [heard, renames, unit.id])


def revoke_units(catalogue: Catalogue, vehicle: VehicleRow, unit_id: str | None) -> int:
    """Revokes one of the vehicle's units, or all, and counts them."""
    query = "UPDATE units SET revoked = 1 WHERE vehicle = ? AND NOT revoked AND id = coalesce(?, id)"
    return catalogue.db.execute(query, [vehicle.key, unit_id]).rowcount


def forget_health(catalogue: Catalogue, vehicle: VehicleRow) -> None:
    """Clears the last report of the vehicle's units, and of any other unit that was in it."""
    query = "UPDATE units SET health = NULL, last_seen = NULL WHERE vehicle = ? OR json_extract(health, '$.vin') = ?"
    catalogue.db.execute(query, [vehicle.key, vehicle.vin])


def _select(catalogue: Catalogue, where: str, *arguments: object) -> list[Unit]:
    query = f"SELECT {', '.join(Unit._fields)} FROM units WHERE {where} ORDER BY last_seen, rowid"
    rows = catalogue.db.execute(query, arguments)
    return [Unit._make((*row[:-1], row[-1] and _health_from(row[-1]))) for row in rows]


# Most pages need every unit's report, and few of those change from one visit to the next.
@lru_cache(maxsize=2**14)
def _health_from(text: str) -> Health:
    return msgspec.json.decode(text, type=Health)
