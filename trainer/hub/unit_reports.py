"""Taking what a unit tells of itself beside its health: its log, and that its database has failed."""

import time

from msgspec.structs import replace

from edge.protocol.messages import Answer, Distress, Health, Hello
from edge.store.log_tail import TAIL_BYTES
from trainer.archive.catalogue import Catalogue
from trainer.archive.unit_logs import save_log
from trainer.archive.units import Unit, find_unit, note_health


def take_log(catalogue: Catalogue, unit: Unit, hello: Hello, answer: Answer) -> None:
    """A log tells when trips were driven, so none is kept from a unit that has yet to carry out an erasure."""
    if hello.log is None:
        return
    held = {*hello.trips, *(trip_id for holding in hello.holdings for trip_id in holding.ids)}
    erasure_is_due = answer.vehicle_erasure not in (None, hello.log.vehicle_erasure) or held & set(answer.erased)
    lines = [] if erasure_is_due else list(hello.log.lines)
    while sum(map(len, lines)) > TAIL_BYTES:
        del lines[0]
    save_log(catalogue, unit, lines)


def take_distress(catalogue: Catalogue, unit: Unit, distress: Distress) -> None:
    """The rest of its health stays as it last reported."""
    with catalogue.transaction():
        before = (find_unit(catalogue, unit.id) or unit).health or Health()
        health = replace(before, version=distress.version, free_bytes=distress.free_bytes, diagnosis=distress.diagnosis)
        note_health(catalogue, unit, health, time.time())
