"""Telling the cab's screen of a stick's sync. The result waits in a file until the stick has been unmounted."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edge.core.errors import ConfigError, Run, SoftpedalError
from edge.core.files import recall, remember
from edge.core.measures import counted
from edge.sensors.clock import boot_id
from edge.store import notices
from edge.terminal.output import in_words

if TYPE_CHECKING:
    from edge.sync.session import Outcome

# The service is stopped after that.
LONGEST_SYNC_S = 30 * 60
RESULT_S, UNUSED_S = 180, 20
SAFE = "You can pull the stick out."


def watch(data: Path, stick: Path, sync: Callable[[], "Outcome"]) -> "Outcome":
    notices.post(data, _topic(stick), "WAIT", "Syncing with the stick. Leave it in.", LONGEST_SYNC_S)
    _keep(data, stick, False, "The sync was cut short. Plug the stick in again.")
    try:
        outcome = sync()
    except SoftpedalError as error:
        _keep(data, stick, False, in_words(error))
        raise
    except OSError as error:
        _keep(data, stick, False, f"The sync failed: {error.strerror}. Try another stick.")
        raise
    done = f"{counted(outcome.uploaded, 'trip')} put on it."
    # Refused settings are for the desk, and would make every stick look as if it had failed.
    problems = [problem for problem in outcome.problems if not isinstance(problem, ConfigError)]
    _keep(data, stick, not problems, in_words(problems[0]) if problems else done)
    return outcome


def failures_of(outcome: "Outcome") -> list[SoftpedalError]:
    """What fails the stick's service, which counts against a version on probation. A full stick is not its fault."""
    from edge.sync.stick import UnreadAnswerError

    return [problem for problem in outcome.problems if isinstance(problem, UnreadAnswerError)]


def released(data: Path, stick: Path, cleanly: bool, devices: Path = Path("/sys/class/block")) -> None:
    """Shows the result. `cleanly` is false if mounting or unmounting failed. The folder is named after the device."""
    boot, well, words = recall(_result_file(data, stick), tuple[str, bool, str]) or ("", False, "")
    with suppress(OSError):
        _result_file(data, stick).unlink()
    topic, device = _topic(stick), devices / stick.name
    plugged_in = device if device.exists() else None
    if boot != boot_id():
        unused = in_words(SoftpedalError("This stick is not prepared.", Run("trainer", "usb", "prepare it")))
        unreadable = "This stick cannot be read. Use one that is formatted as FAT or exFAT."
        notices.post(data, topic, "STICK", unused if cleanly else unreadable, UNUSED_S, plugged_in)
    elif not cleanly:
        words = "The stick could not be closed. Turn the unit off, and then pull the stick out."
        notices.post(data, topic, "FAILED", words, RESULT_S, plugged_in)
    else:
        words = f"{SAFE} {words}" if plugged_in else words
        notices.post(data, topic, "DONE" if well else "FAILED", words, RESULT_S if plugged_in else UNUSED_S, plugged_in)


def _keep(data: Path, stick: Path, well: bool, words: str) -> None:
    remember(_result_file(data, stick), (boot_id(), well, words))


def _topic(stick: Path) -> str:
    return f"stick-{stick.name}"


def _result_file(data: Path, stick: Path) -> Path:
    return data / f"{_topic(stick)}.json"
