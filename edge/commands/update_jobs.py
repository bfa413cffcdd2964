"""What the updater has a release do as the service's user. Later releases must keep `self-test` and `tidy`."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import msgspec

from edge.cab.shift import Shift
from edge.core.calibration import Calibration
from edge.core.errors import SoftpedalError, StoreError
from edge.core.files import lack_of_room, recall, write_whole
from edge.core.settings import sensor_address
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import KeyLists
from edge.sensors.ecu import CarFacts
from edge.software.probation import ADAPTER, ECU, GPS, GPSD, TRAINER
from edge.software.report import contact_file
from edge.store import enrolment_file, fallback, notices, outbox, trust_file, vitals
from edge.store.enrolment_file import enrolment_of, load_config
from edge.store.folder import sole_agent, sole_sync, with_store
from edge.store.handover import Handover
from edge.store.installed_bundles import InstalledBundles
from edge.store.store import CAR_NOTE, SHIFT_NOTE, Store

NOTE_KINDS = {
    CAR_NOTE: CarFacts,
    SHIFT_NOTE: Shift | None,
    "calibrations": dict[str, Calibration],
    "dropped": int,
    "renames": int,
    "removed fills": list[str],
}
# Without these a unit cannot sync. Settings and bundles that it cannot read are passed over, and sent again.
VITAL_FILES: dict[str, type] = {enrolment_file.FILE_NAME: Enrolment, trust_file.FILE_NAME: KeyLists}
KEPT = "before-update"
# Whether a sensor worked goes by this much of the last drive.
LAST_S = 120
NOTICE_S = 120


def self_test(data: Path) -> None:
    """The new release shows that it can coach, sync and take the next update, on this unit's settings and data."""
    from edge.inference.runtime import load_models
    from edge.trips.self_test import try_out

    for module in ("cab.wiring", "sync.lookout", "sync.session", "sync.stick", "software.__main__"):
        import_module(f"edge.{module}")
    load_config(None, data)
    try_out(load_models(None).bundle)
    if (found := fallback.format_in(data)) > fallback.FORMAT:
        raise StoreError(f"it is too old to open the unit's database, which has version {found}")


def copy(data: Path) -> None:
    def job(store: Store) -> None:
        fallback.drop_copy(data)
        if lack := lack_of_room(data, store.path.stat().st_size + outbox.LOW_BYTES):
            raise StoreError(lack)
        fallback.make_copy(store)

    with_store(data, job)


def follow(data: Path) -> None:
    _keep_vital_files(data)
    if (data / fallback.COPY_NAME).exists():
        with Store(data / fallback.COPY_NAME) as kept:
            fallback.catch_up(kept, NOTE_KINDS)
            kept.scrub()


def leave(data: Path, new_version: str) -> Iterator[str]:
    """The old release's last act before the switch. It names the sensors that it read on its last drive."""
    _keep_vital_files(data)
    _forget_contacts(data)
    if not (data / fallback.COPY_NAME).exists():
        copy(data)
    with Store(data / fallback.COPY_NAME) as kept:
        fallback.catch_up(kept, NOTE_KINDS)
        with kept.transaction(write=False):
            had_obd, had_gps = fallback.sensors_of_last_drive(kept, LAST_S)
    sensors = load_config(None, data).sensors
    yield from (ADAPTER, ECU) if had_obd and sensor_address(sensors.obd) else ()
    yield from (GPSD, GPS) if had_gps and sensor_address(sensors.gps) else ()
    _forget_failures(data)
    notices.post(data, "update", "UPDATED", f"Softpedal is now version {new_version}. Drive as usual.", NOTICE_S)


def try_parts(data: Path, *parts: str) -> Iterator[str]:
    """Names those of the parts that this release can use just now, and any sensor that the settings have turned off."""
    from edge.health.doctor import check_gps, check_obd
    from edge.sensors.gps import parse_address

    # The new version may have rewritten the enrolment, which has the sensors' addresses too.
    readable = data if recall(data / enrolment_file.FILE_NAME, Enrolment) else data / KEPT
    sensors = load_config(None, readable).sensors
    if readable == data:
        yield from () if sensor_address(sensors.obd) else (f"no-{ADAPTER}", f"no-{ECU}")
        yield from () if sensor_address(sensors.gps) else (f"no-{GPSD}", f"no-{GPS}")
    if TRAINER in parts and _reaches_trainer(data / KEPT):
        yield TRAINER
    if {GPS, GPSD} & set(parts) and (address := sensor_address(sensors.gps)):
        yield from (GPSD, GPS) if check_gps(parse_address(address)).status == "ok" else ()
    if "car" in parts and (port := sensor_address(sensors.obd)):
        yield from (check.name for check in check_obd(port, sensors, data, None, True) if check.status == "ok")


def restore(data: Path, new_version: str) -> None:
    with sole_agent(data), sole_sync(data):
        for name, kind in VITAL_FILES.items():
            if (data / KEPT / name).exists() and recall(data / name, kind) is None:
                write_whole(data / name, (data / KEPT / name).read_bytes())
        _forget_failures(data)
        fallback.restore(data, NOTE_KINDS)
    text = f"Version {new_version} did not work here, so the one before is back. Drive as usual."
    notices.post(data, "update", "UNDONE", text, NOTICE_S)


def tidy(data: Path, *what: str) -> None:
    """Clears away the copies and, if asked, the order, which would start the updater at each boot."""
    fallback.drop_copy(data)
    shutil.rmtree(data / KEPT, ignore_errors=True)
    _forget_contacts(data)
    if "order" in what:
        Handover(data).withdraw()


def _keep_vital_files(data: Path) -> None:
    """Each is kept as this release last could read it. The enrolment's VIN is left out, as it may be erased."""
    for name, kind in VITAL_FILES.items():
        found: object = recall(data / name, kind)
        if isinstance(found, Enrolment):
            found = msgspec.structs.replace(found, vin=None)
        if found is not None and found != recall(data / KEPT / name, kind):
            write_whole(data / KEPT / name, msgspec.json.encode(found))


def _forget_failures(data: Path) -> None:
    """One version's failures say nothing of the other."""
    vitals.forget_crashes(data)
    InstalledBundles(data).forget_failed()


def _forget_contacts(data: Path) -> None:
    contact_file(data, "answered").unlink(missing_ok=True)
    contact_file(data, "synced").unlink(missing_ok=True)


def _reaches_trainer(folder: Path) -> bool:
    from edge.sync.link import reach

    with suppress(SoftpedalError):
        return bool((enrolment := enrolment_of(folder)) and reach(enrolment, folder))
    return False


JOBS: dict[str, Callable[..., Iterator[str] | None]] = {
    "self-test": self_test,
    "copy": copy,
    "follow": follow,
    "leave": leave,
    "try": try_parts,
    "restore": restore,
    "tidy": tidy,
}

if __name__ == "__main__":
    logging.disable(logging.INFO)
    try:
        print(*JOBS[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:]) or ())
    except SoftpedalError as error:
        sys.exit(error.message)
