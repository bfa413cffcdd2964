"""What the updater remembers. Only root writes it, and every process of the unit may read it."""

from pathlib import Path
from typing import Literal

import msgspec

from edge.core.files import recall
from edge.protocol.messages import SoftwareReport
from edge.software.probation import Record
from edge.software.releases import SystemFile, put

# Each is written before its work begins, and that work can be repeated. So any cut is taken up at the next start.
Step = Literal["", "building", "waiting", "switching", "trying", "confirming", "going back", "tidying"]


class State(msgspec.Struct, frozen=True):
    step: Step = ""
    report: SoftwareReport = SoftwareReport()
    """Its numbers, state and reason."""
    version: str = ""
    old: str = ""
    new: str = ""
    """With `old`, the releases' folders."""
    boot: str = ""
    """The last in which the updater ran."""
    record: Record = msgspec.field(default_factory=Record)


def state_in(opt: Path) -> State:
    return recall(opt / "update.json", State) or State()


def save_state(opt: Path, state: State) -> None:
    # While this file is there, systemd starts the updater at each boot.
    busy = opt / "updating"
    if state.step:
        put(busy, SystemFile(b""))
    put(opt / "update.json", SystemFile(msgspec.json.encode(state)))
    if not state.step:
        busy.unlink(missing_ok=True)
