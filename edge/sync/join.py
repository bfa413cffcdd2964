"""Taking up an enrolment file."""

from contextlib import suppress
from pathlib import Path

import msgspec

from edge.config import config_from
from edge.enrolment import FILE_NAME, Enrolment, Whereabouts, enrolment_of, read_enrolment
from edge.errors import ConfigError
from edge.files import write_whole
from edge.inference.shelf import Shelf
from edge.store import outbox
from edge.store.folder import sole_sync, with_store
from edge.store.store import Store
from edge.verdict import TRAINER_NOTE


def join(file: Path, data: Path) -> Enrolment:
    """The enrolment is written last, so that one which is cut short can be run again."""
    new, old = read_enrolment(file), None
    config_from(new.settings, file)
    with suppress(ConfigError):
        old = enrolment_of(data)
    # The adapter and the receiver are the unit's own, and stay plugged in.
    if old and "sensors" in old.settings:
        new = msgspec.structs.replace(new, settings={"sensors": old.settings["sensors"]} | new.settings)

    def hand_over(store: Store) -> None:
        with store.transaction():
            outbox.hand_over(store, old.vehicle if old else new.vehicle, new.vehicle)

    with sole_sync(data):
        with_store(data, hand_over)
        whereabouts = Whereabouts(data)
        if old is None or old.vehicle != new.vehicle or not set(old.signing_keys) & set(new.signing_keys):
            Shelf(data).clear()
            whereabouts.forget()
        if new.vin:
            whereabouts.belong_to(new.vin)
        if new != old:
            (data / TRAINER_NOTE).unlink(missing_ok=True)
        write_whole(data / FILE_NAME, msgspec.json.encode(new))
    return new
