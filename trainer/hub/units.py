"""Enrolling units, knowing them again, and shutting them out."""

import hmac
import re
import secrets
import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from edge.config import config_from
from edge.enrolment import URL_PATTERN, Enrolment, shared_key
from edge.errors import SoftpedalError
from edge.store.sqlite import as_json
from edge.sync.messages import Health
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.erasures import newest_number
from trainer.hub.keys import keys_of

DEFAULT_PORT = 8443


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


def tidy_url(typed: str) -> str:
    """A bare host gets the scheme and the usual port."""
    try:
        parts = urlsplit(typed.strip() if "://" in typed else f"https://{typed.strip()}")
        host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
        url = f"{parts.scheme}://{host or ''}:{parts.port or DEFAULT_PORT}{parts.path.rstrip('/')}"
    except ValueError:
        url = ""
    if not re.match(URL_PATTERN, url) or urlsplit(url).hostname in ("0.0.0.0", "::"):
        raise SoftpedalError(f"{typed!r} is no address for units. Give one like https://192.168.1.20:{DEFAULT_PORT}.")
    return url


def only_local_names(urls: Sequence[str]) -> bool:
    """Each is checked."""
    return {".local:" in tidy_url(url) for url in urls} == {True}


def enrol_unit(catalogue: Catalogue, vehicle_id: str, urls: Sequence[str], settings: dict[str, Any]) -> bytes:
    """The unit's joining file. Call it inside a writing transaction, and write the file before that ends."""
    keys, vehicle = keys_of(catalogue), catalogue.ensure_vehicle(vehicle_id)
    vehicle = vehicle._replace(specs=vehicle.specs.updated(config_from(settings, "The settings").vehicle))
    catalogue.save_vehicle(vehicle)
    # A fresh card knows nothing of the vehicle's earlier enrolments, and only a stated setting may loosen theirs.
    if stated := settings.get("privacy", {}).get("positions"):
        catalogue.db.execute("UPDATE vehicles SET no_positions = ? WHERE key = ?", [stated == "none", vehicle.key])
    elif catalogue.db.execute("SELECT no_positions FROM vehicles WHERE key = ?", [vehicle.key]).fetchone()[0]:
        settings = settings | {"privacy": {"positions": "none"}}
    specs = {name: value for name, value in msgspec.structs.asdict(vehicle.specs).items() if value}
    enrolment = Enrolment(
        format=1,
        vehicle=vehicle.id,
        unit=secrets.token_hex(6),
        credential=secrets.token_hex(32),
        urls=list(dict.fromkeys(map(tidy_url, urls))),
        fingerprint=keys.fingerprint,
        signing_keys=[keys.signing.public_key().public_bytes_raw().hex()],
        vin=vehicle.vin,
        settings=settings | {"vehicle": specs},
    )
    row = [enrolment.unit, vehicle.key, shared_key(enrolment.credential), int(time.time()), newest_number(catalogue)]
    query = "INSERT INTO units (id, vehicle, key, enrolled, erasures_heard, revoked) VALUES (?, ?, ?, ?, ?, 0)"
    catalogue.db.execute(query, row)
    return msgspec.json.format(msgspec.json.encode(enrolment), indent=2) + b"\n"


def list_units(catalogue: Catalogue, where: str = "1", *arguments: object) -> list[Unit]:
    """The one heard from last comes last."""
    query = f"SELECT {', '.join(Unit._fields)} FROM units WHERE {where} ORDER BY last_seen, rowid"
    rows = catalogue.db.execute(query, arguments)
    return [Unit(*row)._replace(health=row[-1] and msgspec.json.decode(row[-1], type=Health)) for row in rows]


def identify(catalogue: Catalogue, token: str) -> Unit | None:
    unit_id, _, credential = token.partition(".")
    found = list_units(catalogue, "id = ?", unit_id)
    return next((unit for unit in found if hmac.compare_digest(unit.key, shared_key(credential))), None)


def note_health(catalogue: Catalogue, unit: Unit, health: Health, when: float) -> None:
    query = "UPDATE units SET last_seen = ?, health = ? WHERE id = ?"
    catalogue.db.execute(query, [int(when), as_json(health), unit.id])


def note_greeting(catalogue: Catalogue, unit: Unit, renames: int, by_stick: bool) -> None:
    """A stick's hello was written at some earlier time, so it does not say what the unit holds now."""
    heard = unit.erasures_heard if by_stick else newest_number(catalogue)
    catalogue.db.execute("UPDATE units SET erasures_heard = ?, renames = ? WHERE id = ?", [heard, renames, unit.id])


def revoke(catalogue: Catalogue, vehicle: VehicleRow, unit_id: str | None = None) -> int:
    query = "UPDATE units SET revoked = 1 WHERE vehicle = ? AND NOT revoked AND id = coalesce(?, id)"
    if not (count := catalogue.db.execute(query, [vehicle.key, unit_id]).rowcount):
        named = f" {unit_id!r}" * bool(unit_id)
        raise SoftpedalError(f"{vehicle.id} has no unit{named} to revoke. See `softpedal-trainer status --json`.")
    return count
