"""Checks of each part of a unit, apart, with what to do about a fault."""

import time
from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path

from serial.tools.list_ports import comports

from edge.core.errors import BundleError, Choose, ConfigError, SensorError, StoreError, SyncError
from edge.core.files import recall
from edge.core.measures import counted
from edge.core.settings import SensorSettings
from edge.health.board import is_installed
from edge.health.profile_check import check_profile
from edge.health.verdict import (
    ECU_UNASKED,
    FULL_CARD_ADVICE,
    NO_ADAPTER,
    NO_WAKE_SIGN,
    NOT_ENROLLED,
    Check,
    note_sync,
    of_error,
    of_given_settings,
    of_gps,
    of_models,
    of_settings,
    of_silent_car,
    of_software,
    of_storage,
    to_set,
    with_fault_codes,
)
from edge.sensors import pids
from edge.sensors.ecu import CAN_PROTOCOLS, Ecu
from edge.sensors.frames import is_j1939
from edge.sensors.gps import GpsSource
from edge.sensors.obd import Adapter, battery_volts, connect_car, is_charging, open_elm, overhear
from edge.sensors.profile_reader import ProfileReader
from edge.sensors.wake import Findings
from edge.software.report import installed
from edge.store import outbox
from edge.store.enrolment_file import SENSORS_NOTE, enrolment_of
from edge.store.folder import sole_agent, with_store
from edge.store.installed_bundles import InstalledBundles
from edge.store.store import Store
from edge.sync.link import reach
from edge.sync.settings import layers_in_use, report_on_settings
from edge.terminal.output import as_advice
from edge.trips.road_memory import extent

GPS_WAIT_S = 6.0
J1939_NOTE = "Only OBD-II can be read. Most lorries and buses over 7,500 kg speak J1939 instead."
_FUEL_SIGNALS = {
    pids.FUEL_GS: "fuel from the ECU",
    pids.FUEL_LPH: "fuel from the ECU",
    pids.MAF: "air flow",
    pids.MAF_SENSORS: "air flow",
    pids.ABSOLUTE_LOAD: "absolute load",
    pids.MAP: "manifold pressure",
}


def check_obd(
    port: str | None, settings: SensorSettings, folder: Path, profile: ProfileReader | None, has_fix: bool
) -> list[Check]:
    try:
        # Two programs on one adapter would take each other's replies.
        with sole_agent(folder) if port else nullcontext():
            return list(_check_obd(port, settings, profile, has_fix))
    except StoreError:
        detail, advice = "the live coach has the adapter, and is still starting", "Try again in a minute."
        unasked = [Check(name, "skipped", detail, advice) for name in ("adapter", "ecu")]
        return recall(folder / SENSORS_NOTE, list[Check]) or unasked


def _check_obd(
    port: str | None, settings: SensorSettings, profile: ProfileReader | None, has_fix: bool
) -> Iterator[Check]:
    ports = ", ".join(candidate.device for candidate in comports()) or "none"
    if port is None:
        advice = _to_name(Choose("obd", purpose="name it"))
        yield Check("adapter", "skipped", "none is named", f"{advice} Serial ports here: {ports}.")
        yield ECU_UNASKED
        return
    try:
        adapter = open_elm(port, settings.baud, settings.bluetooth)
    except SensorError as error:
        yield NO_ADAPTER._replace(detail=str(error), advice=f"{NO_ADAPTER.advice} Serial ports here: {ports}.")
        yield ECU_UNASKED
        return
    answers = Check("adapter", "ok", f"an ELM327 answers on {port}")
    with closing(adapter):
        try:
            ecu = connect_car(adapter, None, profile=profile)
            on_can = ecu and ecu.facts.protocol in CAN_PROTOCOLS
            of_profile = [check_profile(profile, adapter.request_from)] if profile and on_can else []
            adapter.leave_bus()
        except SensorError as error:
            yield answers
            yield Check("ecu", "fail", str(error), "The fault is the adapter's. Plug it in again, or try another.")
            return
        findings = _look_and_listen(adapter, ecu.facts.protocol if ecu else None)
    wakes = findings.would_wake or has_fix or settings.ask_when_parked
    # A car that is off shows no sign, and that says nothing of its next start.
    yield answers._replace(advice=NO_WAKE_SIGN) if ecu and not wakes else answers
    yield with_fault_codes(_describe(ecu), ecu.facts.fault_codes) if ecu else _explain_silence(findings)
    yield from of_profile


def _to_name(sensor: Choose) -> str:
    """An installed unit's coach is given no flags."""
    if not is_installed():
        return as_advice(sensor)
    setting = " to ".join([sensor.option, *sensor.values])
    return f"To {sensor.purpose}, set {to_set(setting, 'sensors')}, and switch the unit off and on."


def _look_and_listen(adapter: Adapter, protocol: str | None) -> Findings:
    volts, ids = None, []
    # An adapter that hangs when it listens can still be used.
    with suppress(SensorError):
        volts = battery_volts(adapter)
        ids = overhear(adapter, protocol)
    return Findings(is_j1939(ids), is_charging(volts) or adapter.heard_reply, is_charging(volts) or bool(ids))


def _explain_silence(findings: Findings) -> Check:
    check = of_silent_car(findings)
    return check._replace(advice=f"{check.advice} {J1939_NOTE}")


def _describe(ecu: Ecu) -> Check:
    facts = ecu.facts
    codes = "not read" if facts.fault_codes is None else " ".join(facts.fault_codes) or "none"
    light = {True: "on", False: "off", None: "not read"}[facts.check_engine]
    signal = next((words for pid, words in _FUEL_SIGNALS.items() if pid in ecu.offered), "no fuel signal")
    needs_displacement = signal in ("absolute load", "manifold pressure", "no fuel signal")
    if ecu.fuel_signal is None and (pids.BATTERY in ecu.offered or not ecu.offered):
        signal, needs_displacement = "battery power" if ecu.offered else "no standard PID", False
    dialect = " with OBDonUDS" if ecu.dialect == pids.ON_UDS else ""
    return Check(
        "ecu",
        "ok",
        f"protocol {facts.protocol}{dialect}, VIN {facts.vin or 'not given'}, {facts.fuel or 'fuel type not given'}, "
        f"{signal}, check-engine light {light}, fault codes {codes}",
        f"Set {to_set('displacement_l', 'vehicle')} for a better fuel figure." if needs_displacement else "",
    )


def check_gps(address: tuple[str, int] | None) -> Check:
    if address is None:
        return Check(
            "gps", "skipped", "none is named", _to_name(Choose("gps", ("127.0.0.1:2947",), "use the usual gpsd"))
        )
    deadline = time.monotonic() + GPS_WAIT_S
    with closing(GpsSource(address, time.monotonic)) as gps:
        gps.poll()
        while gps.status == "no fix" and time.monotonic() < deadline:
            time.sleep(0.25)
            gps.poll()
    return of_gps(gps.status, gps.problem)


def _exercise(store: Store) -> tuple[int, int, int]:
    with store.transaction(write=False):
        store.check()
    with store.transaction():
        store.save_note("checked", time.time())
        return store.count_trips(), outbox.room_bytes(store), outbox.dropped(store)


def check_storage(folder: Path) -> Check:
    set_aside_before = set(folder.glob("damaged-*"))
    try:
        count, free, dropped = with_store(folder, _exercise)
    except StoreError as error:
        return of_storage(error.message, 0)
    if set(folder.glob("damaged-*")) - set_aside_before:
        detail = f"the database was damaged and is set aside; the new one has {counted(count, 'trip')} from it"
        return Check("storage", "fail", detail, "Replace the card if this happens again.")
    detail = f"{counted(count, 'trip')} in {folder}, {free / 1e9:.1f} GB free"
    if free < outbox.LOW_BYTES / 2 and not dropped:
        return Check("storage", "fail", detail, FULL_CARD_ADVICE)
    return of_storage(None, dropped, detail)


def check_models(folder: Path) -> Check:
    bundles = InstalledBundles(folder)
    try:
        check = of_models(bundles)
        return check._replace(detail=f"{check.detail}; {extent(folder, bundles.models)}")
    except BundleError as error:
        return of_error("models", error)


def check_settings(folder: Path, settings_file: Path | None) -> list[Check]:
    # The trainer's check reports an enrolment that cannot be read.
    with suppress(ConfigError):
        if enrolment := enrolment_of(folder):
            report = report_on_settings(folder, enrolment, layers_in_use(folder, settings_file))
            return of_given_settings(report) + of_settings(enrolment)
    return []


def check_software() -> list[Check]:
    return [of_software(report, version("softpedal"))] if (report := installed()) else []


def check_trainer(folder: Path) -> Check:
    try:
        if (enrolment := enrolment_of(folder)) is None:
            return NOT_ENROLLED
        return Check("trainer", "ok", f"{reach(enrolment, folder).url} knows this unit as {enrolment.vehicle}")
    except (SyncError, ConfigError) as error:
        note_sync(folder, error)
        return of_error("trainer", error)
