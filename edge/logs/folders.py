"""Finding the logs in folders, among what operating systems and people leave there."""

import os
from collections.abc import Iterable
from pathlib import Path

from edge.core.errors import LogError

_NOT_LOGS = ("license", "licence", "readme")
_LEFT_BY_SYSTEMS = {
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "lost+found"),
    *("__macosx", "icon\r", "@eadir", "#recycle", "_success", "_metadata", "_common_metadata", "_temporary"),
}


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[LogError]]:
    """The files named, and those in the folders named. Then an error for each folder that is empty or shut."""
    files: list[Path] = []
    failures: list[LogError] = []
    for path in paths:
        inside, shut = _files_in(path) if path.is_dir() else ([path], [])
        files += inside
        failures += shut if inside or shut else [LogError(f"{path}: the folder holds no files.")]
    return files, failures


def entries_of(folder: Path) -> list[Path]:
    """The folders and possible logs that are directly in a folder."""
    return sorted(path for path in folder.iterdir() if not _is_clutter(path.name) and (path.is_dir() or _is_file(path)))


def _files_in(top: Path) -> tuple[list[Path], list[LogError]]:
    files: list[Path] = []
    shut: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=shut.append):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        files += filter(_is_file, (Path(folder, name) for name in names if not _is_clutter(name)))
    return sorted(files), [LogError(f"{error.filename}: it cannot be read ({error.strerror}).") for error in shut]


def _is_clutter(name: str) -> bool:
    # Excel keeps a `~$` file beside a workbook that is open.
    return name.startswith((".", "~$")) or name.lower() in _LEFT_BY_SYSTEMS


def _is_file(path: Path) -> bool:
    return path.is_file() and path.stem.lower() not in _NOT_LOGS
