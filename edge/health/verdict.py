"""The state of each part of a unit, and what to do about a fault. `doctor` and the screen both tell it."""

from pathlib import Path
from typing import Literal, NamedTuple

from edge.core.errors import OutOfReachError, SoftpedalError
from edge.core.files import recall, remember
from edge.core.measures import counted
from edge.store.enrolment_file import FILE_NAME, TRAINER_NOTE


class Check(NamedTuple):
    name: str
    status: Literal["ok", "fail", "skipped"]
    detail: str
    advice: str = ""


NO_ADAPTER = Check("adapter", "fail", "it does not answer", "Check that it is plugged in and paired.")
NO_ECU = Check("ecu", "fail", "the car does not answer", "Turn the ignition on, and push the adapter fully in.")
ECU_UNASKED = Check("ecu", "skipped", "there is no adapter to ask through")
NOT_ENROLLED = Check("trainer", "skipped", "this unit is not enrolled")


def of_obd(status: str | None) -> list[Check]:
    if status in (None, "connecting"):
        return [Check("adapter", "skipped", status or "none is named"), ECU_UNASKED]
    if status == "no adapter":
        return [NO_ADAPTER, ECU_UNASKED]
    return [Check("adapter", "ok", "it answers"), Check("ecu", "ok", "the car answers") if status == "ok" else NO_ECU]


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
    return (
        Check("models", "fail", f"{failure}; {running}", "Publish again.")
        if failure
        else Check("models", "ok", running)
    )


def of_trainer(data: Path) -> Check:
    if not (data / FILE_NAME).exists():
        return NOT_ENROLLED
    never = Check("trainer", "fail", "it has not been reached yet", "Check the Wi-Fi, and that `serve` runs.")
    return recall(data / TRAINER_NOTE, Check) or never


def note_sync(data: Path, error: SoftpedalError | None) -> None:
    """Out of reach is where a vehicle spends its day, and no fault."""
    if not isinstance(error, OutOfReachError):
        remember(
            data / TRAINER_NOTE, Check("trainer", "fail", str(error)) if error else Check("trainer", "ok", "synced")
        )


def in_a_line(check: Check) -> str:
    told = f"{check.detail.rstrip('.')}. {check.advice}".strip() if check.status == "fail" else ""
    return f"{check.name.upper()} {'FAULT: ' + told if told else 'ok' if check.status == 'ok' else '--'}"


def faults(checks: list[Check]) -> tuple[str, ...]:
    return tuple(in_a_line(check) for check in checks if check.status == "fail")
