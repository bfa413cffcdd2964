"""Taking up an enrolment file."""

from contextlib import suppress
from pathlib import Path

import msgspec

from edge.core.errors import ConfigError
from edge.core.files import write_whole
from edge.core.settings import nested
from edge.protocol.enrolment import Enrolment
from edge.store import log_tail, outbox, vitals
from edge.store.enrolment_file import FILE_NAME, TRAINER_NOTE, enrolment_of, read_enrolment, settings_in
from edge.store.folder import sole_sync, with_store
from edge.store.given_settings import given_to
from edge.store.installed_bundles import InstalledBundles
from edge.store.store import Store
from edge.store.trial_silence import TrialSilence
from edge.store.trust_file import trust_of
from edge.store.vin_check import VinCheck
from edge.sync.settings import carried_over, take_enrolments

# In the database too, so that it outlives a damaged enrolment.
_NO_POSITIONS_NOTE = "no positions"


def join(file: Path, data: Path, settings_file: Path | None = None) -> Enrolment:
    """Enrols the unit. Its copy of the file is written last, so that a join that is cut short can be run again."""
    new, old, vin_check = read_enrolment(file), None, VinCheck(data)
    with suppress(ConfigError):
        old = enrolment_of(data)
    same_trainer = old is not None and bool(_trainer_names(old) & _trainer_names(new))
    # The adapter and the receiver are the unit's own, and stay plugged in.
    settings = {name: section for name, section in (old.settings if old else {}).items() if name == "sensors"}
    afresh = old is None or old.vehicle != new.vehicle or not same_trainer
    if afresh and (sensors := carried_over(data)):
        settings["sensors"] = settings.get("sensors", {}) | nested(sensors)["sensors"]
    settings |= new.settings

    def hand_over(store: Store) -> None:
        with store.transaction():
            outbox.set_apart(store, vin_check.is_elsewhere)
            if old and old.vehicle != new.vehicle:
                outbox.hand_over(store, old.vehicle)
            if old and not same_trainer:
                outbox.leave_trainer(store, new.vehicle)
            # Only an enrolment that states the setting can loosen it.
            withheld = store.note(_NO_POSITIONS_NOTE) == "true" or _positions(old) == "none"
            withheld = withheld or (afresh and given_to(data).settings.get("privacy.positions") == "none")
            if inherited := withheld and _positions(new) is None:
                settings["privacy"] = settings.get("privacy", {}) | {"positions": "none"}
            store.save_note(_NO_POSITIONS_NOTE, inherited or _positions(new) == "none")

    with sole_sync(data):
        with_store(data, hand_over)
        if afresh:
            InstalledBundles(data).clear()
            vin_check.forget()
            log_tail.erase(data)
            TrialSilence(data).forget()
        if old and old.vehicle != new.vehicle:
            vitals.erase(data)
        if old:
            InstalledBundles(data).count_under(trust_of(data, new).models, old.signing_keys[0])
        if new.vin:
            vin_check.belong_to(new.vin)
        signed = msgspec.structs.replace(new, settings=settings, vin=None)
        with_store(data, lambda store: take_enrolments(data, store, signed, settings_file, afresh))
        new = msgspec.structs.replace(signed, signed_settings=None)
        if new != old:
            (data / TRAINER_NOTE).unlink(missing_ok=True)
        write_whole(data / FILE_NAME, msgspec.json.encode(new))
    return new


def _positions(enrolment: Enrolment | None) -> str | None:
    return settings_in(enrolment).known.get("privacy", {}).get("positions")


def _trainer_names(enrolment: Enrolment) -> set[str]:
    return {*enrolment.signing_keys, *filter(None, [enrolment.origin])}
