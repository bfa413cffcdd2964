"""The trainer's answers to a unit, whichever way the bytes travel."""

import hashlib
import time

from edge.errors import SyncError
from edge.sync.messages import Answer, Hello, Receipt
from trainer.archive.catalogue import Catalogue
from trainer.hub.erasure import erased_among
from trainer.hub.intake import receive
from trainer.hub.publishing import release_for
from trainer.hub.units import Unit, note_health


def greet(catalogue: Catalogue, unit: Unit, hello: Hello | None, by_stick: bool = False) -> Answer:
    """A stick's answer covers every trip of the vehicle, as the unit may send more before it is back."""
    with catalogue.transaction():
        vehicle = catalogue.vehicle_by_key(unit.vehicle)
        # A stick's hello may be older than the unit's last contact.
        if hello and not (by_stick and unit.health and hello.highest < unit.health.sequence):
            note_health(catalogue, unit, hello.health, time.time())
        receipts = dict(
            catalogue.db.execute("SELECT trip, erased FROM receipts WHERE vehicle = ?", [vehicle.key]).fetchall()
        )
        safe = [trip for trip in hello.trips if trip in receipts] if hello and not by_stick else list(receipts)
        partial = catalogue.db.execute(
            "SELECT digest, sum(length(data)) FROM pieces WHERE unit = ? GROUP BY 1", [unit.id]
        )
        erased = [trip for trip in safe if receipts[trip]] + erased_among(catalogue, hello.earlier if hello else [])
        return Answer(
            time.time(), safe, erased, dict(partial.fetchall()), vehicle.vin, release_for(catalogue, vehicle, hello)
        )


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
