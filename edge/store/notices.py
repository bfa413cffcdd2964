"""Notices for the cab's screen, which any process of the unit may post. Each topic has one file in the data folder."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from edge.core.files import recall, remember
from edge.sensors.clock import boot_id

# What one page of the smallest screen holds, and a driver reads at one stop.
MAX_TEXT = 160


class Notice(Struct, frozen=True):
    title: str
    """A word or two, for the big letters."""
    text: str
    key: str | None = None
    """Set if it stays until it has been read."""
    boot: str = ""
    until_s: float = 0.0
    """By the monotonic clock of that boot."""
    device: str | None = None


def post(data: Path, topic: str, title: str, text: str = "", for_s: float = 60, device: Path | None = None) -> None:
    """Replaces the topic's notice. It ends after that time, at a restart, or when that device goes. It never raises."""
    if len(text) > MAX_TEXT:
        text = text[: MAX_TEXT - 3] + "..."
    remember(
        _file(data, topic),
        Notice(title, text, None, boot_id(), time.monotonic() + for_s, str(device) if device else None),
    )


def post_until_read(data: Path, topic: str, key: str, title: str, text: str) -> None:
    """Posts a notice that outlasts restarts, until a driver has had time to read it. `key` names the occasion."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"A notice holds {MAX_TEXT} characters.")
    remember(_file(data, topic), Notice(title, text, key))


def was_read(data: Path, topic: str, key: str) -> bool:
    return recall(_file(data, topic, "read"), str) == key


def note_read(data: Path, topic: str, key: str) -> None:
    remember(_file(data, topic, "read"), key)


def withdraw(data: Path, topic: str) -> None:
    with suppress(OSError):
        _file(data, topic).unlink()


def due(data: Path) -> dict[str, Notice]:
    """By topic, the notices that have neither run out nor been read."""
    found = {}
    with suppress(OSError):
        for path in sorted(data.glob("notice-*.json")):
            topic = path.stem.removeprefix("notice-")
            if (notice := recall(path, Notice)) and not _is_over(data, topic, notice):
                found[topic] = notice
    return found


def _is_over(data: Path, topic: str, notice: Notice) -> bool:
    if notice.key is not None:
        return was_read(data, topic, notice.key)
    unplugged = notice.device is not None and not Path(notice.device).exists()
    return notice.boot != boot_id() or time.monotonic() > notice.until_s or unplugged


def _file(data: Path, topic: str, suffix: str = "json") -> Path:
    return data / f"notice-{topic}.{suffix}"
