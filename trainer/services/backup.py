"""The whole home as one archive, taken while other commands go on writing, and never at the cost of a better one."""

import io
import os
import tarfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from edge.core.errors import Choose, DamagedStoreError, SoftpedalError, StoreError
from edge.core.files import rename
from edge.store.sqlite import plain_errors
from trainer.archive.accounts import end_sessions_and_links
from trainer.archive.backup_contents import FOLDER, KEYS, SETTINGS, Contents, losses, read_archive, sample_files
from trainer.archive.catalogue import FILE_NAME, Catalogue
from trainer.archive.keys import AWAY_SUFFIX, LISTS, checked_trust
from trainer.archive.software import stored_wheels
from trainer.archive.units import has_unit

TRIES = 3
_ARCHIVE = "archive"
_OTHER_HOME = Choose("home", purpose="back up another home")


class Backup(NamedTuple):
    path: Path
    """The file that was asked for, or one beside it."""
    trips: int
    problems: list[SoftpedalError | str]


def back_up(home: Path, out: Path) -> Backup:
    """Writes the archive. It takes the folder and no catalogue, because a damaged one must be saved too."""
    if out.parent.resolve().is_relative_to(home.resolve()):
        raise SoftpedalError(f"{out} would be lost with the home that it is in. Choose a place outside it.")
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise SoftpedalError(f"Cannot write {out}. Name an ordinary file in a folder that exists.")
    for _ in range(TRIES):
        with TemporaryDirectory(prefix=f"{out.name}.", suffix=".part", dir=out.parent) as name:
            try:
                done = _back_up_sound(home, out, Path(name))
            except DamagedStoreError as damage:
                done = _save_remains(home, out, Path(name), damage)
        if done:
            return done
    raise SoftpedalError("Trips keep being replaced or erased. Back up again once that has finished.")


def _back_up_sound(home: Path, out: Path, scratch: Path) -> Backup | None:
    """Backs up a home whose catalogue is sound. Gives None if a trip was replaced or erased meanwhile."""
    # Opening a catalogue that is not there would make an empty one.
    if not (home / FILE_NAME).exists():
        raise DamagedStoreError(f"{home / FILE_NAME} is missing.")
    with Catalogue(home) as catalogue:
        with Catalogue(scratch) as snapshot, plain_errors(catalogue.path):
            catalogue.copy_into(snapshot)
            # Or restoring it would sign in again whoever has signed out since, and revive spent links.
            with snapshot.transaction():
                end_sessions_and_links(snapshot)
            # An erasure that was cut short has left its rows in free pages.
            snapshot.scrub()
            needed = _needed(snapshot)
        unread = _pack(home, needed, scratch, scratch / FILE_NAME)
        # The lock waits out an erasure, which deletes files before it commits.
        if unread:
            with catalogue.transaction():
                if (unread.keys() & set(needed)) - set(_needed(catalogue)):
                    return None
        problems: list[SoftpedalError | str] = [*_key_problems(catalogue)]
    new = _read_back(scratch, out)
    if not new.catalogue_sound:
        raise _unsound_disk(out)
    problems += _file_problems(home, unread, new)
    path = out
    if objection := _objection(out, new, scratch):
        path = next(other for other in _beside(out, "new") if not _objection(other, new, scratch))
        message = (
            f"{out} is left as it was, because {objection}. Check whether the home has lost anything."
            f" If that file is no longer wanted, rename {path.name} to {out.name}."
        )
        problems.append(SoftpedalError(message, _OTHER_HOME, Choose("out", purpose="write another file")))
    rename(scratch / _ARCHIVE, path)
    return Backup(path, new.trips().total(), problems)


def _save_remains(home: Path, out: Path, scratch: Path, damage: DamagedStoreError) -> Backup:
    """Saves the files of a home whose catalogue is damaged, as they are. Such an archive replaces nothing."""
    files = [path.relative_to(home) for path in (*home.glob(f"{FILE_NAME}*"), *home.glob("samples/*/*.parquet"))]
    if not any((home / path).is_file() and (home / path).stat().st_size for path in (*files, *KEYS)):
        raise SoftpedalError(f"{home} holds no trips yet, so nothing was written.", _OTHER_HOME)
    (scratch / _ARCHIVE).unlink(missing_ok=True)
    unread = _pack(home, files, scratch, None)
    new = _read_back(scratch, out)
    path = next(other for other in _beside(out, "damaged") if not other.exists() or _same_remains(other, new, scratch))
    rename(scratch / _ARCHIVE, path)
    kept = f"{out} is left as it was" if out.exists() else f"{out} was not written"
    problem = f"{damage} So {kept}, and {path.name} has only the remains. Restore the home from a sound backup."
    return Backup(path, new.trips().total(), [problem, *_file_problems(home, unread, new)])


def _same_remains(other: Path, new: Contents, scratch: Path) -> bool:
    """Whether `other` holds the same files, so that nightly backups of a damaged home do not fill the disk."""
    return other.is_file() and read_archive(other, scratch, frozenset(new.files.values())) == new


def _objection(file: Path, new: Contents, scratch: Path) -> str | None:
    """Why the new archive may not replace this file."""
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return None
    try:
        old = read_archive(file, scratch, frozenset(new.files.values()))
    except (OSError, StoreError) as error:
        return f"it could not be compared with the new one ({str(error).rstrip('.')})"
    if not old.catalogue_sound and not (old.whole and old.trips()):
        return "it is no backup that Softpedal can read"
    lost = losses(old, new)
    return f"it holds what the new one lacks ({', '.join(lost)})" if lost else None


def _beside(out: Path, label: str) -> Iterator[Path]:
    """`home.new.tar.gz`, `home.new-2.tar.gz` and so on."""
    suffix = ".tar.gz" if out.name.endswith(".tar.gz") else out.suffix
    for number in count(1):
        numbered = label if number == 1 else f"{label}-{number}"
        yield out.with_name(f"{out.name.removesuffix(suffix)}.{numbered}{suffix}")


def _needed(catalogue: Catalogue) -> list[Path]:
    """The files that the catalogue relies on, relative to the home."""
    return [*sample_files(catalogue), *(map(Path, KEYS) if has_unit(catalogue) else ())]


def _key_problems(catalogue: Catalogue) -> list[str]:
    try:
        if all((catalogue.home / key).exists() for key in KEYS):
            checked_trust(catalogue.home)
    except SoftpedalError as error:
        return [str(error)]
    except OSError:
        pass  # Packing has named that file.
    return []


def _file_problems(home: Path, unread: dict[Path, str], new: Contents) -> list[str]:
    lacking = [f"{home / path} {reason}, so the backup lacks it." for path, reason in unread.items()]
    rotten = [path for path in new.rotten if path != PurePosixPath(FILE_NAME)]
    return lacking + [f"{home / path} is damaged, and so is its copy in the backup." for path in rotten]


def _pack(home: Path, needed: list[Path], scratch: Path, snapshot: Path | None) -> dict[Path, str]:
    """Writes the archive into `scratch`. Returns the files that could not be read, each with the reason."""
    patterns = (str(SETTINGS), "keys/*.pem", f"keys/*{AWAY_SUFFIX}", f"keys/{LISTS}")
    others = [path.relative_to(home) for pattern in patterns for path in home.glob(pattern)]
    others += [path.relative_to(home) for path in stored_wheels(home)]
    unread = {}
    with open(scratch / _ARCHIVE, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # The samples are compressed already, so a higher level would only take longer.
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(scratch, FOLDER, recursive=False, filter=_private)
            if snapshot:
                archive.add(snapshot, FOLDER / FILE_NAME, filter=_private)
            for path in dict.fromkeys(needed + others):
                # Read whole first: an error halfway through a member would spoil the archive.
                try:
                    with (home / path).open("rb") as source:
                        member, data = archive.gettarinfo(None, str(FOLDER / path.as_posix()), source), source.read()
                except FileNotFoundError:
                    unread[path] = "is missing"
                except OSError as error:
                    unread[path] = f"cannot be read ({error.strerror})"
                else:
                    member.size = len(data)
                    archive.addfile(_private(member), io.BytesIO(data))
        file.flush()
        os.fsync(file.fileno())
        # So that it is read back from the disk, and not from memory.
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return unread


def _read_back(scratch: Path, out: Path) -> Contents:
    if not (contents := read_archive(scratch / _ARCHIVE, scratch)).whole:
        raise _unsound_disk(out)
    return contents


def _unsound_disk(out: Path) -> SoftpedalError:
    return SoftpedalError(f"The new archive did not read back as written, so {out} is left as it was. Check its disk.")


def _private(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = 0o700 if member.isdir() else 0o600
    return member
