"""What a unit keeps of the settings that its trainer gave it. The sync writes one file, and the agent two others."""

from pathlib import Path
from typing import Any

import msgspec

from edge.core.files import recall, write_whole
from edge.core.settings import Positions
from edge.protocol.messages import Signed

GIVEN_FILE, TRIED_FILE, TOLD_FILE = "settings.json", "settings-tried.json", "positions-told.json"
PROFILE_PREFIX = "given-profile-"


class Given(msgspec.Struct, frozen=True):
    settings: dict[str, Any] = {}
    """Those that were taken, by names such as `coach.silent`."""
    number: int = 0
    signed: Signed | None = None
    """The newest that came, whether or not they were taken."""
    refusal: str = ""
    """Why they were not."""
    distrust: str = ""
    """Why the last sync's settings were not believed at all."""
    positions: Positions | None = None
    """What was in force at the last sync, whichever layer set it."""
    told_of: Positions | None = None
    """What the driver knew to be shared before the newest loosening."""
    loosening: str = ""
    """Names that loosening."""


class Tried(msgspec.Struct, frozen=True):
    """What the agent has found out about the sensors' addresses. Each is by the sensor: `obd` or `gps`."""

    worked: dict[str, dict[str, Any]] = {}
    """The settings with which it last answered."""
    set_aside: dict[str, dict[str, Any]] = {}
    """New settings, while those that worked are used in their place."""
    failed: dict[str, dict[str, Any]] = {}
    """New settings that gave no answer, where the old ones then did."""
    options: dict[str, Any] = {}
    """The settings that the agent's command line overrides."""


def given_to(data: Path) -> Given:
    if given := recall(data / GIVEN_FILE, Given):
        return given
    # A spoilt file may have asked for more privacy. The next sync brings the settings again.
    return Given({"privacy.positions": "none"} if (data / GIVEN_FILE).exists() else {})


def keep(data: Path, given: Given) -> None:
    """Puts the settings in force with one rename."""
    if given != given_to(data):
        write_whole(data / GIVEN_FILE, msgspec.json.encode(given))
    for path in data.glob(f"{PROFILE_PREFIX}*"):
        if path.name != given.settings.get("sensors.profile"):
            path.unlink()


def tried_in(data: Path) -> Tried:
    return recall(data / TRIED_FILE, Tried) or Tried()
