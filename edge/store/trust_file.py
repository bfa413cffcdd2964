"""The lists of keys that a unit has taken since it was enrolled."""

from contextlib import suppress
from pathlib import Path
from threading import Lock

import msgspec

from edge.core.errors import ConfigError
from edge.core.files import read_at_most, recall, write_whole
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import MAX_MESSAGE_BYTES, KeyLists, Signed
from edge.protocol.trust import Trust, first_trust, follow

FILE_NAME = "keys.json"
# The trainer's addresses are tried side by side.
_taking = Lock()


def trust_of(data: Path, enrolment: Enrolment) -> Trust:
    """The keys in force. A sync can change them, so ask just before verifying."""
    return follow(first_trust(enrolment), _kept(data))[0]


def take_lists(data: Path, enrolment: Enrolment, offered: list[Signed]) -> Trust:
    """Keeps those of the lists that lead on from the keys in force."""
    with _taking:
        kept = _kept(data)
        trust, later = follow(follow(first_trust(enrolment), kept)[0], offered)
        if later:
            write_whole(data / FILE_NAME, msgspec.json.encode(kept + later))
    return trust


def pin_anchor(anchor: Path, trust: Trust) -> None:
    """Sets the updater's own list, in a folder that only root may write."""
    write_whole(anchor, msgspec.json.encode(trust))


def anchored_trust(anchor: Path, data: Path) -> Trust:
    """The keys in force for the updater. It believes nothing in `data` that does not follow from its own list."""
    if (pinned := recall(anchor, Trust)) is None:
        raise ConfigError(f"the updater has no list of keys in {anchor}")
    trust, steps = follow(pinned, _kept(data))
    if steps:
        pin_anchor(anchor, trust)
    return trust


def _kept(data: Path) -> list[Signed]:
    with suppress(FileNotFoundError, ValueError, RecursionError):
        return msgspec.json.decode(read_at_most(data / FILE_NAME, MAX_MESSAGE_BYTES), type=KeyLists)
    return []
