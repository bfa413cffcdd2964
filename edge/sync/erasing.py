"""Carrying out on the unit what the operator has erased."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from edge.core.files import write_whole
from edge.core.names import id_key, owner_of
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import Answer, Log, as_text
from edge.store import erasure, log_tail
from edge.store.enrolment_file import FILE_NAME
from edge.store.installed_bundles import InstalledBundles
from edge.store.sqlite import as_json
from edge.store.store import Store
from edge.store.vin_check import VinCheck


def vehicle_was_erased(store: Store, answer: Answer) -> bool:
    """Whether the answer tells of an erasure of this vehicle that the unit has not carried out yet."""
    return answer.vehicle_erasure is not None and store.note(erasure.VEHICLE_NOTE) != as_json(answer.vehicle_erasure)


def log_of(data: Path, store: Store, drivers: Collection[str]) -> Log:
    """The list of drivers may have grown since the coach started."""
    lines = [as_text(log_tail.without(drivers, line)) for line in log_tail.read(data)]
    return Log(lines, msgspec.json.decode(store.note(erasure.VEHICLE_NOTE) or "null"))


def carry_out(data: Path, store: Store, enrolment: Enrolment, answer: Answer) -> int:
    """Erases what the answer names, and counts the trips. Files go before the commit, so a power cut loses no step."""
    vin_check = VinCheck(data)
    count = erasure.erase(store, answer.erased)
    if count or vehicle_was_erased(store, answer):
        log_tail.erase(data)
    if count:
        vin_check.hide_vins()
    if vehicle_was_erased(store, answer):
        InstalledBundles(data).clear()
        vin_check.hide_vins()
        if enrolment.vin:
            write_whole(data / FILE_NAME, msgspec.json.encode(msgspec.structs.replace(enrolment, vin=None)))
        known = {*store.profiles(), *store.calibrations(), store.last_vin()}
        erasure.forget_vehicles(store, {label for label in known if _is_enrolled(label, enrolment, vin_check)})
        store.save_note(erasure.VEHICLE_NOTE, answer.vehicle_erasure)
    return count


def _is_enrolled(label: str, enrolment: Enrolment, vin_check: VinCheck) -> bool:
    owner = owner_of(label, None, enrolment.vehicle)
    return vin_check.is_home(owner.vin) if owner.vin else id_key(owner.name) == id_key(enrolment.vehicle)
