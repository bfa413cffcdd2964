"""The state of each part of a unit, and what to do about a fault. `doctor` and the screen both tell it."""

from pathlib import Path
from typing import Literal, NamedTuple

from edge.core.errors import START_TRAINER, OutOfReachError, SoftpedalError
from edge.core.fault_codes import explain, lines_of_faults
from edge.core.files import recall, remember
from edge.core.measures import counted
from edge.protocol.enrolment import Enrolment
from edge.sensors.wake import Findings
from edge.store.enrolment_file import FILE_NAME, TRAINER_NOTE, settings_in
from edge.terminal.output import as_advice


class Check(NamedTuple):
    name: str
    status: Literal["ok", "fail", "skipped"]
    detail: str
    advice: str = ""


NO_ADAPTER = Check("adapter", "fail", "it does not answer", "Check that it is plugged in and paired.")
_PROFILE = " An electric car may need a profile."
NO_ECU = Check(
    "ecu", "fail", "the car does not answer", "Turn the ignition on, and push the adapter fully in." + _PROFILE
)
UNREADABLE = Check(
    "ecu", "fail", "the car seems on, and gives no usable answer", "Push the adapter in, or try another." + _PROFILE
)
J1939 = Check("ecu", "fail", "this vehicle speaks J1939, which cannot be read", "Use GPS alone.")
NO_WAKE_SIGN = (
    "No sign would wake this unit after parking: it sees no GPS fix, no charging voltage and no traffic on the bus. "
    "If that holds with the engine running, it may notice a drive only at power-up. "
    "Power it through the ignition, fit GPS, or set ask_when_parked under [sensors]."
)
ECU_UNASKED = Check("ecu", "skipped", "there is no adapter to ask through")
NOT_ENROLLED = Check("trainer", "skipped", "this unit is not enrolled")


def of_error(name: str, error: SoftpedalError) -> Check:
    return Check(name, "fail", error.message, as_advice(*error.remedies))


def of_settings(enrolment: Enrolment | None) -> list[Check]:
    """A check only if the enrolment has settings that this version ignores."""
    known, ignored = settings_in(enrolment)
    if not ignored:
        return []
    detail = f"this version does not know, and ignores, the enrolment's {', '.join(ignored)}"
    if known.get("privacy") == {"positions": "none"}:
        detail += "; positions is set to none"
    return [Check("settings", "skipped", detail, "Upgrade Softpedal on this unit.")]


def of_silent_car(findings: Findings) -> Check:
    return J1939 if findings.j1939 else UNREADABLE if findings.seems_on else NO_ECU


def of_obd(status: str | None, findings: Findings | None = None) -> list[Check]:
    if status in (None, "connecting"):
        return [Check("adapter", "skipped", status or "none is named"), ECU_UNASKED]
    if status == "no adapter":
        return [NO_ADAPTER, ECU_UNASKED]
    findings = findings or Findings()
    adapter = Check("adapter", "ok", "it answers", "" if findings.would_wake else NO_WAKE_SIGN)
    return [adapter, Check("ecu", "ok", "the car answers") if status == "ok" else of_silent_car(findings)]


def with_fault_codes(check: Check, codes: tuple[str, ...] | None) -> Check:
    """Adds a line of advice for each fault code to the check of an ECU that answers."""
    if (check.name, check.status) != ("ecu", "ok"):
        return check
    return check._replace(advice="\n".join([*lines_of_faults(explain(codes or ())), check.advice]).strip())


def of_gps(status: str | None, detail: str) -> Check:
    if status in (None, "connecting"):
        return Check("gps", "skipped", status or "none is named")
    if status == "ok":
        return Check("gps", "ok", detail)
    advice = (
        "Start gpsd." if status == "no gpsd" else "Give the receiver a view of the sky, and gpsd its device and -n."
    )
    return Check("gps", "fail", detail, advice)


def of_storage(problem: str | None, dropped: int, detail: str = "trips are being saved") -> Check:
    if dropped and not problem:
        problem = f"the card was full, with {counted(dropped, 'trip')} dropped unsent"
        return Check("storage", "fail", problem, "Sync more often, or free some space.")
    return Check("storage", "fail", problem) if problem else Check("storage", "ok", detail)


def of_models(sequence: int, failure: str | None, moved: bool) -> Check:
    if moved:
        return Check("models", "fail", "this is another vehicle, so the factory models run", "Enrol the unit for it.")
    running = f"release {sequence} runs" if sequence else "the factory models run"
    if failure:
        return Check("models", "fail", f"{failure}; {running}", "Publish again.")
    return Check("models", "ok", running)


def of_trainer(data: Path) -> Check:
    if not (data / FILE_NAME).exists():
        return NOT_ENROLLED
    never = Check("trainer", "fail", "it has not been reached yet", f"Check the Wi-Fi. {as_advice(START_TRAINER)}")
    return recall(data / TRAINER_NOTE, Check) or never


def note_sync(data: Path, error: SoftpedalError | None) -> None:
    """Stores how a sync went, for the screen. Being out of reach is usual, and is not stored."""
    if not isinstance(error, OutOfReachError):
        remember(data / TRAINER_NOTE, of_error("trainer", error) if error else Check("trainer", "ok", "synced"))


def in_a_line(check: Check) -> str:
    told = f"{check.detail.rstrip('.')}. {check.advice}".strip() if check.status == "fail" else ""
    return f"{check.name.upper()} {'FAULT: ' + told if told else 'ok' if check.status == 'ok' else '--'}"


def faults(checks: list[Check]) -> tuple[str, ...]:
    return tuple(in_a_line(check) for check in checks if check.status == "fail")
