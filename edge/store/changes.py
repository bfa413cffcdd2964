"""Telling cheaply whether small files need reading again."""

import os
from pathlib import Path

# A file that is edited in place leaves its folder's time alone.
SURE_EVERY = 60


class Changes:
    """Watches folders. The unit writes its files by renaming, which changes their folder's time."""

    def __init__(self, *folders: Path) -> None:
        self._folders = [str(folder) for folder in folders]
        self._stamps: list[object] = []
        self._has_just_changed = False
        self._looks = 0

    def may_have_come(self) -> bool:
        """Also true at the look after a change, as a second one can fall within the same step of the disk's clock."""
        before, self._stamps = self._stamps, list(map(stamp_of, self._folders))
        had_changed, self._has_just_changed = self._has_just_changed, self._stamps != before
        self._looks += 1
        return had_changed or self._has_just_changed or self._looks % SURE_EVERY == 0


def stamp_of(path: str | Path) -> object:
    """What differs once a file or folder has been written, replaced or removed."""
    try:
        stat = os.stat(path)  # noqa: PTH116 - a Path costs more than the call
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size
