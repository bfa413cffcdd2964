"""Asking for a sync, when there is something new to upload."""

from contextlib import suppress
from pathlib import Path

FILE_NAME = "sync.wanted"


def ask_for_sync(data: Path) -> None:
    """The file is empty, and only a change of its time counts. If this fails, the sync comes some minutes later."""
    with suppress(OSError):
        (data / FILE_NAME).touch(0o600)
