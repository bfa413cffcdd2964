"""Enrolling units, and knowing them again by their credentials."""

import hmac
import re
import secrets
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec

from edge.core.errors import SoftpedalError
from edge.core.settings import flat
from edge.protocol.enrolment import URL_PATTERN, Enrolment, shared_key
from edge.protocol.proof import proof_key, proves
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import keys_of, trust_in
from trainer.archive.software import newest_for_all
from trainer.archive.units import Unit, add_unit, find_unit, positions_forbidden, proof_key_of, save_proof_key
from trainer.hub.settings_orders import POSITIONS, note_enrolment, settings_for

DEFAULT_PORT = 8443


def tidy_url(typed: str, port: int = DEFAULT_PORT) -> str:
    """The address in full. A bare host gets the scheme and this port."""
    try:
        parts = urlsplit(typed.strip() if "://" in typed else f"https://{typed.strip()}")
        host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
        url = f"{parts.scheme}://{host or ''}:{parts.port or port}{parts.path.rstrip('/')}"
    except ValueError:
        url = ""
    if not re.match(URL_PATTERN, url) or urlsplit(url).hostname in ("0.0.0.0", "::"):
        raise SoftpedalError(f"{typed!r} is no address for units. Give one like https://192.168.1.20:{port}.")
    return url


def only_local_names(urls: Sequence[str]) -> bool:
    """Whether every address is a .local name. One that is no address is refused."""
    return {".local:" in tidy_url(url) for url in urls} == {True}


def enrol_unit(catalogue: Catalogue, vehicle_id: str, urls: Sequence[str], settings: dict[str, Any]) -> bytes:
    """The unit's enrolment file. Call it inside a writing transaction, and write the file before that ends."""
    trust, vehicle = keys_of(catalogue).trust, catalogue.ensure_vehicle(vehicle_id)
    vehicle = note_enrolment(catalogue, vehicle, stated := flat(settings))
    # A fresh card knows nothing of the vehicle's earlier enrolments, and only a stated setting may loosen theirs.
    if POSITIONS not in stated and positions_forbidden(catalogue, vehicle):
        settings = settings | {"privacy": {"positions": "none"}}
    signed = settings_for(catalogue, catalogue.vehicle_by_key(vehicle.key))
    specs = {name: value for name, value in msgspec.structs.asdict(vehicle.specs).items() if value}
    enrolment = Enrolment(
        format=1,
        vehicle=vehicle.id,
        unit=secrets.token_hex(6),
        credential=secrets.token_hex(32),
        urls=list(dict.fromkeys(map(tidy_url, urls))),
        fingerprint=trust.certificate,
        signing_keys=[trust.models],
        key_list=trust.number,
        origin=trust.origin,
        software_key=trust.software,
        recovery_key=trust.recovery,
        vin=vehicle.vin,
        signed_settings=(signed.body, signed.signature) if signed else None,
        settings=settings | {"vehicle": specs},
        lowest_software=newest_for_all(catalogue),
    )
    add_unit(catalogue, vehicle, enrolment.unit, shared_key(enrolment.credential), time.time())
    save_proof_key(catalogue, enrolment.unit, proof_key(enrolment.credential))
    return msgspec.json.format(msgspec.json.encode(enrolment), indent=2) + b"\n"


def identify(catalogue: Catalogue, token: str) -> Unit | None:
    """The unit that shows its credential, as 0.1.0 does, or its proof for the certificate in force."""
    unit_id, _, shown = token.partition(".")
    if (unit := find_unit(catalogue, unit_id)) is None or hmac.compare_digest(unit.key, shared_key(shown)):
        return unit
    key, trust = proof_key_of(catalogue, unit), trust_in(catalogue.home)
    return unit if key and trust and proves(shown, key, trust.certificate) else None
