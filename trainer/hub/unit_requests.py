"""The trainer's answers to a unit, whichever way the bytes travel."""

import hashlib
import time
from contextlib import suppress

from msgspec.structs import replace

from edge.core.errors import StoreError, SyncError
from edge.core.names import name_hash
from edge.protocol.messages import Answer, Health, Hello, Receipt
from trainer.archive import erasures
from trainer.archive.catalogue import Catalogue
from trainer.archive.units import Unit, note_greeting, note_health
from trainer.hub.holdings import note_holdings, to_erase
from trainer.hub.intake import receive
from trainer.releases.publishing import release_for


def greet(catalogue: Catalogue, unit: Unit, hello: Hello | None, by_stick: bool = False) -> Answer:
    """A stick's answer covers every trip of the vehicle, as the unit may send more before it is back."""
    with catalogue.transaction():
        vehicle = catalogue.vehicle_by_key(unit.vehicle)
        if hello:
            note_holdings(catalogue, unit, hello, by_stick)
            # A stick's hello may be older than the unit's last contact.
            if not (by_stick and unit.health and hello.highest < unit.health.sequence):
                note_health(catalogue, unit, _without_erased(catalogue, hello.health), time.time())
            if by_stick and hello.renames < unit.renames:
                hello = replace(hello, holdings=[replace(holding, driver=None) for holding in hello.holdings])
            else:
                note_greeting(catalogue, unit, hello.renames, by_stick)
        erased = to_erase(catalogue, vehicle, hello, by_stick)
        safe = {*catalogue.receipts(vehicle), *erased}
        partial = catalogue.db.execute(
            "SELECT digest, sum(length(data)) FROM pieces WHERE unit = ? GROUP BY 1", [unit.id]
        )
        erasure = erasures.last_erasure_of(catalogue, vehicle)
        answer = Answer(
            time.time(),
            sorted(safe & set(hello.trips) if hello and not by_stick else safe),
            sorted(erased),
            dict(partial.fetchall()),
            vehicle.vin,
            release_for(catalogue, vehicle, hello),
            erasure and erasure.token,
        )
    # The next greeting tries again.
    with suppress(StoreError):
        catalogue.scrub()
    return answer


def _without_erased(catalogue: Catalogue, health: Health) -> Health:
    """A unit that has not heard of its vehicle's erasure yet still reports that vehicle's VIN and faults."""
    marks = {erasure.vin_mark for erasure in erasures.all_erasures(catalogue)}
    if health.vin and name_hash("vin", health.vin) in marks and not catalogue.vehicle_with_vin(health.vin):
        return replace(health, vin=None, check_engine=None, fault_codes=[])
    return health


def take_piece(catalogue: Catalogue, unit: Unit, digest: str, size: int, offset: int, piece: bytes) -> Receipt:
    """A unit has one unfinished upload at most. A piece that does not fit is answered with where to go on."""
    data = piece
    if offset or len(piece) < size:
        with catalogue.transaction():
            catalogue.db.execute("DELETE FROM pieces WHERE unit = ? AND digest != ?", [unit.id, digest])
            query = "SELECT coalesce(sum(length(data)), 0) FROM pieces WHERE unit = ?"
            if offset != (received := catalogue.db.execute(query, [unit.id]).fetchone()[0]) or not piece:
                return Receipt(received)
            if received + len(piece) < size:
                catalogue.db.execute("INSERT INTO pieces VALUES (?, ?, ?, ?)", [unit.id, offset, digest, piece])
                return Receipt(received + len(piece))
            earlier = catalogue.db.execute("SELECT data FROM pieces WHERE unit = ? ORDER BY offset", [unit.id])
            data = b"".join(row[0] for row in earlier) + piece
            catalogue.db.execute("DELETE FROM pieces WHERE unit = ?", [unit.id])
    if len(data) != size or hashlib.sha256(data).hexdigest() != digest:
        raise SyncError("The upload does not match its size and hash.")
    receive(catalogue, unit.vehicle, data)
    return Receipt(size, stored=True)
