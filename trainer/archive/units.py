"""The enrolled units, and what each reported last."""

from typing import NamedTuple

import msgspec

from edge.protocol.messages import Health
from edge.store.sqlite import as_json
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.erasures import newest_number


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
    """As in its newest hello."""
    health: Health | None


def list_units(catalogue: Catalogue, where: str = "1", *arguments: object) -> list[Unit]:
    """The one heard from last comes last."""
    query = f"SELECT {', '.join(Unit._fields)} FROM units WHERE {where} ORDER BY last_seen, rowid"
    rows = catalogue.db.execute(query, arguments)
    return [Unit(*row)._replace(health=row[-1] and msgspec.json.decode(row[-1], type=Health)) for row in rows]


def note_health(catalogue: Catalogue, unit: Unit, health: Health, when: float) -> None:
    query = "UPDATE units SET last_seen = ?, health = ? WHERE id = ?"
    catalogue.db.execute(query, [int(when), as_json(health), unit.id])


def note_greeting(catalogue: Catalogue, unit: Unit, renames: int, by_stick: bool) -> None:
    """A stick's hello was written at some earlier time, so it does not say what the unit holds now."""
    heard = unit.erasures_heard if by_stick else newest_number(catalogue)
    catalogue.db.execute("UPDATE units SET erasures_heard = ?, renames = ? WHERE id = ?", [heard, renames, unit.id])


def revoke_units(catalogue: Catalogue, vehicle: VehicleRow, unit_id: str | None) -> int:
    """Revokes one of the vehicle's units, or all, and counts them."""
    query = "UPDATE units SET revoked = 1 WHERE vehicle = ? AND NOT revoked AND id = coalesce(?, id)"
    return catalogue.db.execute(query, [vehicle.key, unit_id]).rowcount
