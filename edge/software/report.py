"""What a release knows of its own installation, and how it shows the updater that it reaches the trainer."""

import platform
import sys
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from edge.core.files import remember, sha256_of
from edge.protocol.messages import SoftwareReport
from edge.protocol.software import build_of
from edge.software.state import State, state_in

RELEASE = Path(sys.prefix).resolve()
# A sync has had an answer from the trainer, and a sync has run to its end.
Contact = Literal["answered", "synced"]


def installed() -> SoftwareReport | None:
    """None where no updater runs."""
    return report_of(RELEASE, state_in(RELEASE.parents[1])) if _is_release() else None


def report_of(release: Path, state: State) -> SoftwareReport:
    python = "{}.{}".format(*sys.version_info)
    return replace(state.report, build=_build_in(release), python=python, machine=platform.machine())


def contact_file(data: Path, contact: Contact) -> Path:
    return data / f"probation-{contact}.json"


def note_contact(data: Path, contact: Contact) -> None:
    if _is_release() and (state := state_in(RELEASE.parents[1])).step and state.new == RELEASE.name:
        remember(contact_file(data, contact), True)


def _is_release() -> bool:
    return RELEASE.parent.name == "releases" and (RELEASE / "wheels").is_dir()


@cache
def _build_in(release: Path) -> str:
    wheel = next(release.glob("wheels/softpedal-*.whl"), None)
    return build_of(sha256_of(wheel)) if wheel else ""
