"""The state of each part of a unit, and what to do about a fault. `doctor` and the screen both tell it."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge.core.errors import START_TRAINER, OutOfReachError, Remedy, Run, SoftpedalError
from edge.core.fault_codes import explain, lines_of_faults
from edge.core.files import recall, remember
from edge.core.measures import counted
from edge.health.board import is_installed
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import HOT_C, NOT_FITTED, SentCheck, SettingsReport, SoftwareReport, Tally, as_text
from edge.sensors.wake import Findings
from edge.store.enrolment_file import FILE_NAME, TRAINER_NOTE, settings_in
from edge.store.log_tail import scrubbed
from edge.terminal.output import as_advice, as_command_on_unit
from edge.terminal.settings_notes import notes_on_settings

if TYPE_CHECKING:
    from edge.store.installed_bundles import InstalledBundles


class Check(NamedTuple):
    name: str
    status: Literal["ok", "fail", "skipped"]
    detail: str
    advice: str = ""


@lru_cache(maxsize=32)
def as_sent(check: Check) -> SentCheck:
    return SentCheck(check.name, check.status, scrubbed(check.detail), as_text(check.advice))


def _advice(*remedies: Remedy) -> str:
    return as_advice(*remedies, step_of=as_command_on_unit)


def to_set(setting: str, section: str) -> str:
    """Where a tech makes a setting, to follow a verb."""
    return f"{setting} under [{section}] in {'/etc/softpedal/' if is_installed() else ''}config.toml"


NO_ADAPTER = Check("adapter", "fail", "it does not answer", "Plug it in again, and check its port or address.")
NO_FIX_ADVICE = "Plug the receiver in, with a view of the sky."
FULL_CARD_ADVICE = "Let it sync by Wi-Fi or stick more often, or fit a larger card."
_PROFILE = " An electric car may need a profile."
NO_ECU = Check(
    "ecu", "fail", "the car does not answer", "Turn the ignition on, and push the adapter fully in." + _PROFILE
)
UNREADABLE = Check(
    "ecu", "fail", "the car seems on, and gives no usable answer", "Push the adapter in, or try another." + _PROFILE
)
J1939 = Check(
    "ecu", "fail", "this vehicle speaks J1939, which cannot be read", "Unplug the adapter, and set obd to off."
)
NO_WAKE_SIGN = (
    "No sign would wake this unit after parking: it sees no GPS fix, no charging voltage and no traffic on the bus. "
    "If that holds with the engine running, it may notice a drive only at power-up. "
    f"Power it through the ignition, fit GPS, or set {to_set('ask_when_parked', 'sensors')}."
)
ECU_UNASKED = Check("ecu", "skipped", "there is no adapter to ask through")
ENROL = (Run("trainer", "card", "write this card for a vehicle"),) if is_installed() else ()
NOT_ENROLLED = Check("trainer", "skipped", "this unit is not enrolled", _advice(*ENROL))


def of_error(name: str, error: SoftpedalError) -> Check:
    return Check(name, "fail", error.message, _advice(*error.remedies))


def of_settings(enrolment: Enrolment | None) -> list[Check]:
    """A check only if the enrolment has settings that this version ignores."""
    known, ignored = settings_in(enrolment)
    if not ignored:
        return []
    detail = f"this version does not know, and ignores, the enrolment's {', '.join(ignored)}"
    if known.get("privacy") == {"positions": "none"}:
        detail += "; positions is set to none"
    return [Check("settings", "skipped", detail, "Upgrade Softpedal on this unit, by publishing newer software.")]


def of_given_settings(report: SettingsReport) -> list[Check]:
    """A check only once the trainer has given settings."""
    if report.problem:
        return [Check("settings", "fail", f"the old ones stay, as {report.problem}", "Correct them on the trainer.")]
    return (
        [Check("settings", "ok", "the trainer's are taken", " ".join(notes_on_settings(report)))]
        if report.number
        else []
    )


def of_silent_car(findings: Findings) -> Check:
    return J1939 if findings.j1939 else UNREADABLE if findings.seems_on else NO_ECU


def of_obd(status: str | None, findings: Findings | None = None) -> list[Check]:
    if status in (None, "connecting"):
        return [Check("adapter", "skipped", status or NOT_FITTED), ECU_UNASKED]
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
        return Check("gps", "skipped", status or NOT_FITTED)
    if status == "ok":
        return Check("gps", "ok", detail)
    if status == "no gpsd":
        return Check("gps", "fail", detail, _gpsd_advice())
    port = "Its port is set in /etc/softpedal/gpsd.env." if is_installed() else "Give gpsd its device and -n."
    return Check("gps", "fail", detail, f"{NO_FIX_ADVICE} {port}")


def _gpsd_advice() -> str:
    if not is_installed():
        return "Start gpsd: sudo systemctl start gpsd"
    if Path("/usr/sbin/gpsd").exists():
        return "Replug the receiver, and switch the unit off and on."
    return "It is not installed yet. Leave the unit on a network with internet for ten minutes."


def of_storage(problem: str | None, dropped: int, detail: str = "trips are being saved") -> Check:
    if dropped and not problem:
        problem = f"the card was full, with {counted(dropped, 'trip')} dropped unsent"
        return Check("storage", "fail", problem, FULL_CARD_ADVICE)
    if problem:
        return Check("storage", "fail", problem, "Switch the unit off and on. If that fails, replace its card.")
    return Check("storage", "ok", detail)


def of_coach(state: Literal["running", "starting", "stopped", "unused"]) -> Check:
    if state == "stopped":
        advice = "Switch the unit off and on. The reason is in: journalctl -u softpedal-agent"
        return Check("coach", "fail", "it is not running", advice if is_installed() else "Start it again.")
    words = {"running": "it is running", "starting": "it has not started yet", "unused": "no service runs it here"}
    return Check("coach", "ok" if state == "running" else "skipped", words[state])


def of_crashes(crashes: int, last: str) -> Check:
    advice = "Its log is on the unit's page of the console."
    return Check("coach", "fail", f"it has crashed {crashes} times lately, the last time because {last}", advice)


def of_supply(low_now: bool | None, tally: Tally) -> Check:
    dips = tally.dips if tally.dips is not None or low_now is None else 0
    found = ["under voltage now"] if low_now else []
    if dips is not None:
        found.append(counted(dips, "dip"))
    if tally.power_cuts:
        found.append(f"{counted(tally.power_cuts, 'power cut')} on the move")
    if low_now or tally.supply_is_poor:
        advice = "Check the converter's fuse, wires and plug, and that it gives 5.1 V at 3 A (5 A for a Pi 5)."
        return Check("supply", "fail", ", ".join(found), advice)
    return Check("supply", "ok", ", ".join(found)) if found else Check("supply", "skipped", "this board cannot tell")


def of_heat(now_c: float | None, tally: Tally) -> Check:
    found = [f"{now_c:.0f} °C now"] if now_c is not None else []
    if tally.hottest_c is not None:
        found.append(f"at most {max(tally.hottest_c, now_c or -100):.0f} °C")
    if tally.hot_s >= 60:
        found.append(f"{counted(tally.hot_s // 60, 'minute')} at {HOT_C} °C or more")
    if tally.runs_hot:
        return Check("heat", "fail", ", ".join(found), "Move it out of the sun and the heater's air. Fit a heat sink.")
    return Check("heat", "ok", ", ".join(found)) if found else Check("heat", "skipped", "this board cannot tell")


def of_models(bundles: "InstalledBundles") -> Check:
    sequence, failure = bundles.models.manifest.sequence, bundles.failure()
    if bundles.moved:
        advice = "Enrol the unit for it, by writing its card again."
        return Check("models", "fail", "this is another vehicle, so the factory models run", advice)
    running = f"release {sequence} runs" if sequence else "the factory models run"
    if failure:
        return Check("models", "fail", f"{failure}; {running}", "Publish again, at the desk.")
    return Check("models", "ok", running)


def of_software(report: SoftwareReport, version: str) -> Check:
    running = f"version {version} runs"
    if report.state in ("went_back", "refused"):
        done = "went back from" if report.state == "went_back" else "refused"
        detail = f"{running}; it {done} update {report.target}, as {report.why}"
        return Check("software", "ok", detail, "There is nothing to do here: the trainer is told at the next sync.")
    doing = {"waiting": f"; update {report.target} is here, and ", "trying": " on probation; "}.get(report.state)
    return Check("software", "ok", f"{running}{doing}{report.why}" if doing else running)


def of_trainer(data: Path) -> Check:
    if not (data / FILE_NAME).exists():
        return NOT_ENROLLED
    never = Check("trainer", "fail", "it has not been reached yet", f"Check the Wi-Fi. {_advice(START_TRAINER)}")
    return recall(data / TRAINER_NOTE, Check) or never


def note_sync(data: Path, error: SoftpedalError | None) -> None:
    """Stores how a sync went, for the screen. Being out of reach is usual, and is not stored."""
    if not isinstance(error, OutOfReachError):
        remember(data / TRAINER_NOTE, of_error("trainer", error) if error else Check("trainer", "ok", "synced"))


def in_a_line(check: Check) -> str:
    told = f"{check.detail.rstrip('.')}. {check.advice}".strip() if check.status == "fail" else ""
    return f"{check.name.upper()} {'FAULT: ' + told if told else 'ok' if check.status == 'ok' else '--'}"


def faults(checks: Iterable[Check]) -> tuple[str, ...]:
    return tuple(in_a_line(check) for check in checks if check.status == "fail")
