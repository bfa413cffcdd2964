"""Checks of each part of a unit, apart, with what to do about a fault."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Literal, NamedTuple

from serial.tools.list_ports import comports

from edge.errors import BundleError, SensorError, StoreError
from edge.inference.runtime import load_models
from edge.sensors import pids
from edge.sensors.ecu import Ecu
from edge.sensors.gps import GpsSource
from edge.sensors.obd import connect_car, open_elm
from edge.store.folder import sole_agent, with_store
from edge.store.store import Store

GPS_WAIT_S = 6.0
# About five hundred hours of driving.
LOW_DISK_BYTES = 200_000_000
_FUEL_SIGNALS = {
    pids.FUEL_GS: "fuel from the ECU",
    pids.FUEL_LPH: "fuel from the ECU",
    pids.MAF: "air flow",
    pids.MAP: "manifold pressure",
}


class Check(NamedTuple):
    name: str
    status: Literal["ok", "fail", "skipped"]
    detail: str
    advice: str = ""


def check_obd(port: str | None, baud: int | None, folder: Path) -> list[Check]:
    try:
        # Two programs on one adapter would take each other's replies.
        with sole_agent(folder) if port else nullcontext():
            return list(_check_obd(port, baud))
    except StoreError as error:
        return [Check(name, "skipped", str(error)) for name in ("adapter", "ecu")]


def _check_obd(port: str | None, baud: int | None) -> Iterator[Check]:
    no_adapter = Check("ecu", "skipped", "there is no adapter to ask through")
    ports = ", ".join(candidate.device for candidate in comports()) or "none"
    if port is None:
        yield Check("adapter", "skipped", "none is named", f"Name it with --obd. Serial ports here: {ports}.")
        yield no_adapter
        return
    try:
        adapter = open_elm(port, baud)
    except SensorError as error:
        yield Check(
            "adapter",
            "fail",
            str(error),
            f"Check that it is plugged in and paired. Serial ports here: {ports}.",
        )
        yield no_adapter
        return
    with closing(adapter):
        yield Check("adapter", "ok", f"an ELM327 answers on {port}")
        try:
            ecu = connect_car(adapter, None)
            adapter.leave_bus()
        except SensorError as error:
            yield Check("ecu", "fail", str(error), "Try again with the engine running, or try another adapter.")
            return
    silent = Check("ecu", "fail", "the car does not answer", "Turn the ignition on, and push the adapter fully in.")
    yield _describe(ecu) if ecu else silent


def _describe(ecu: Ecu) -> Check:
    facts = ecu.facts
    codes = "not read" if facts.fault_codes is None else " ".join(facts.fault_codes) or "none"
    light = {True: "on", False: "off", None: "not read"}[facts.check_engine]
    signal = next((words for pid, words in _FUEL_SIGNALS.items() if pid in ecu.offered), "no fuel signal")
    return Check(
        "ecu",
        "ok",
        f"protocol {facts.protocol}, VIN {facts.vin or 'not given'}, {facts.fuel or 'fuel type not given'}, "
        f"{signal}, check-engine light {light}, fault codes {codes}",
        "Set displacement_l under [vehicle] for a better fuel figure."
        * (signal in ("manifold pressure", "no fuel signal")),
    )


def check_gps(address: tuple[str, int] | None) -> Check:
    if address is None:
        return Check("gps", "skipped", "none is named", "Name gpsd with --gps, usually 127.0.0.1:2947.")
    deadline = time.monotonic() + GPS_WAIT_S
    with closing(GpsSource(address, time.monotonic)) as gps:
        gps.poll()
        while gps.status == "no fix" and time.monotonic() < deadline:
            time.sleep(0.25)
            gps.poll()
    if gps.status == "ok":
        return Check("gps", "ok", gps.problem)
    if gps.status == "no gpsd":
        return Check("gps", "fail", gps.problem, "Start gpsd.")
    return Check("gps", "fail", gps.problem, "Give the receiver a view of the sky, and gpsd its device and -n.")


def _exercise(store: Store) -> int:
    with store.transaction(write=False):
        store.check()
    with store.transaction():
        store.save_note("checked", time.time())
        return store.db.table("trips").count


def check_storage(folder: Path) -> Check:
    set_aside_before = set(folder.glob("damaged-*"))
    try:
        count = with_store(folder, _exercise)
    except StoreError as error:
        return Check("storage", "fail", str(error))
    if set(folder.glob("damaged-*")) - set_aside_before:
        detail = f"the database was damaged and is set aside; {count} trips were carried over"
        return Check("storage", "fail", detail, "Replace the card if this happens again.")
    free = shutil.disk_usage(folder).free
    detail = f"{count} trips in {folder}, {free / 1e9:.1f} GB free"
    return (
        Check("storage", "ok", detail)
        if free >= LOW_DISK_BYTES
        else Check("storage", "fail", detail, "Free some space.")
    )


def check_models() -> Check:
    try:
        models = load_models()
    except BundleError as error:
        return Check("models", "fail", str(error))
    return Check("models", "ok", f"bundle {models.id}, sequence {models.manifest.sequence}, passes its self-test")
