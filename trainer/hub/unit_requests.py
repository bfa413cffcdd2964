"""The trainer's answers to a unit, whichever way the bytes travel."""

import hashlib
import time
from contextlib import suppress

from msgspec.structs import replace

from edge.core.errors import StoreError, SyncError
from edge.core.names import name_hash
from edge.protocol.messages import Answer, Health, Hello, Receipt
from trainer.archive import erasures, pieces, software
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import signed_lists
from trainer.archive.receipts import receipts_of
from trainer.archive.units import Unit, note_greeting, note_health
from trainer.hub import software_orders
from trainer.hub.fill_intake import take_fills
from trainer.hub.holdings import note_holdings, to_erase
from trainer.hub.intake import receive
from trainer.hub.settings_orders import settings_for
from trainer.hub.trial_orders import order_for
from trainer.hub.unit_reports import take_log
from trainer.releases.publishing import release_for


def greet(catalogue: Catalogue, unit: Unit, hello: Hello | None, by_stick: bool = False) -> Answer:
    """Answers a hello. A stick's answer covers every trip of the vehicle, as the unit may send more meanwhile."""
    with catalogue.transaction():
        vehicle = catalogue.vehicle_by_key(unit.vehicle)
        if hello:
            # A stick's were noted before its trips were taken.
            if not by_stick:
                note_holdings(catalogue, unit, hello, by_stick=False)
            # A stick's hello may be older than the unit's last contact.
            if not (by_stick and unit.health and _is_older(hello, unit.health)):
                note_health(catalogue, unit, _without_erased(catalogue, hello.health), time.time())
                software_orders.note_report(catalogue, unit, hello.health, by_stick)
            if by_stick and hello.renames < unit.renames:
                hello = replace(hello, holdings=[replace(holding, driver=None) for holding in hello.holdings])
            else:
                note_greeting(catalogue, unit, hello.renames, by_stick)
        erased = to_erase(catalogue, vehicle, hello, by_stick)
        new_fills = take_fills(catalogue, vehicle, hello) if hello else 0
        safe = {*receipts_of(catalogue, vehicle), *erased}
        erasure = erasures.last_erasure_of(catalogue, vehicle)
        answer = Answer(
            time.time(),
            sorted(safe & set(hello.trips) if hello and not by_stick else safe),
            sorted(erased),
            pieces.received_bytes(catalogue, unit.id),
            vehicle.vin,
            release_for(catalogue, vehicle, hello),
            erasure and erasure.token,
            new_fills,
            order_for(catalogue, vehicle),
            settings=settings_for(catalogue, vehicle, None if by_stick else hello),
            key_lists=signed_lists(catalogue.home),
            software=software_orders.order_for(catalogue, unit, hello.health if hello else unit.health),
            software_revision=software.revision(catalogue),
        )
        if hello:
            take_log(catalogue, unit, hello, answer)
    # The next greeting tries again.
    with suppress(StoreError):
        catalogue.scrub()
    return answer


def _is_older(hello: Hello, known: Health) -> bool:
    """The list of keys goes first, as a new one can start the releases' numbers afresh."""
    return (hello.health.key_list or 0, hello.highest) < (known.key_list or 0, known.sequence)


def _without_erased(catalogue: Catalogue, health: Health) -> Health:
    """The report without an erased vehicle's VIN and faults, which a unit sends until it hears of the erasure."""
    marks = {erasure.vin_mark for erasure in erasures.all_erasures(catalogue)}
    if health.vin and name_hash("vin", health.vin) in marks and not catalogue.vehicle_with_vin(health.vin):
        return replace(health, vin=None, check_engine=None, fault_codes=[])
    return health


def take_piece(catalogue: Catalogue, unit: Unit, digest: str, size: int, offset: int, piece: bytes) -> Receipt:
    """Stores a piece of the unit's one unfinished upload. A piece that does not fit is answered with where to go on."""
    data = piece
    if offset or len(piece) < size:
        with catalogue.transaction():
            pieces.drop_others(catalogue, unit.id, digest)
            received = pieces.received_bytes(catalogue, unit.id).get(digest, 0)
            if offset != received or not piece:
                return Receipt(received)
            if received + len(piece) < size:
                pieces.add(catalogue, unit.id, digest, offset, piece)
                return Receipt(received + len(piece))
            data = pieces.take(catalogue, unit.id) + piece
    if len(data) != size or hashlib.sha256(data).hexdigest() != digest:
        raise SyncError("The upload does not match its size and hash.")
    receive(catalogue, unit.vehicle, data)
    return Receipt(size, stored=True)
