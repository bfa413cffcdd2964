"""Small files: reading them, and writing them so that a power cut never leaves one half written."""

import hashlib
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.core.errors import ConfigError

T = TypeVar("T")
# Western and Central European. With more to choose from, chardet misjudges short files.
_WINDOWS_ENCODINGS = ("cp1252", "cp1250")
_SAMPLE_BYTES = 200_000


def write_whole(path: Path, data: bytes) -> None:
    """Writes a file all or nothing. It is on the disk when this returns, and readable by its owner alone."""
    write_before_flush(path, data)
    flush_folder(path.parent)


def write_before_flush(path: Path, data: bytes) -> None:
    """`write_whole` for one of many files. Its name is sure to outlast a power cut only after `flush_folder`."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.unlink(missing_ok=True)
    with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


def rename(old: Path, new: Path) -> None:
    old.replace(new)
    flush_folder(new.parent)


def flush_folder(path: Path) -> None:
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def read_at_most(path: Path, limit: int, offset: int = 0) -> bytes:
    with path.open("rb") as file:
        # A pipe cannot seek, even to its start.
        if offset:
            file.seek(offset)
        return file.read(limit)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lack_of_room(folder: Path, needed_bytes: int) -> str | None:
    short = needed_bytes - shutil.disk_usage(folder).free
    return f"the card needs {max(short / 1e6, 1):.0f} MB more free space" if short > 0 else None


def decoded(data: bytes) -> str:
    """The text in UTF-8, UTF-16 or a Windows code page, as Excel saves CSV."""
    encoding = json.detect_encoding(data)
    with suppress(UnicodeDecodeError):
        return data.decode(encoding)
    text = data.decode(encoding, "replace")
    # Unicode with a damaged byte, as after a power cut, has sound letters before it.
    if encoding != "utf-8" or not text.partition("\ufffd")[0].isascii():
        return text
    import chardet

    # Only words tell the two apart, and the first accented one may come late. A lone £ would be taken for Polish.
    start = max(0, text.index("\ufffd") - 1000)
    words = b" ".join(dict.fromkeys(re.findall(rb"[A-Za-z\x80-\xff]{2,}", data[start : start + _SAMPLE_BYTES])))
    found = chardet.detect(words, include_encodings=_WINDOWS_ENCODINGS, empty_input_encoding="cp1252")
    return data.decode(found["encoding"] or "cp1252", "replace")


def read_json(path: Path, kind: type[T], what: str, max_bytes: int) -> T:
    """Reads a JSON file that the user names. `what` is what errors call such a file."""
    try:
        if len(data := read_at_most(path, max_bytes + 1)) > max_bytes:
            raise ConfigError(f"{path} is larger than {max_bytes / 1e6:g} MB, so it is no {what}.")
        return msgspec.json.decode(decoded(data), type=kind, strict=False)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is no {what}: {str(error).replace('$.', '')}.") from error


def recall(path: Path, kind: type[T]) -> T | None:
    """Reads a small JSON file that the unit can do without. None if it is missing or spoilt."""
    with suppress(OSError, ValueError, RecursionError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return None


def remember(path: Path, value: object) -> None:
    """Writes a small JSON file, only if it has changed, to spare the card. A full disk raises no error."""
    data = msgspec.json.encode(value)
    with suppress(OSError):
        if not path.exists() or path.read_bytes() != data:
            write_whole(path, data)
