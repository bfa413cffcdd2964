"""The whole home as one archive, taken while other commands go on writing."""

import os
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from edge.errors import SoftpedalError
from edge.files import rename
from edge.store.sqlite import plain_errors
from trainer.archive.catalogue import FILE_NAME, Catalogue

FOLDER, TRIES = Path("softpedal-trainer"), 3


class Backup(NamedTuple):
    trips: int
    missing: list[Path]
    """Files that the catalogue needs and the home had lost."""


def back_up(catalogue: Catalogue, out: Path) -> Backup:
    if out.parent.resolve().is_relative_to(catalogue.home.resolve()):
        raise SoftpedalError(f"{out} would be lost with the home that it is in. Choose a place outside it.")
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise SoftpedalError(f"Cannot write {out}. Name an ordinary file in a folder that exists.")
    for _ in range(TRIES):
        with TemporaryDirectory(prefix=f"{out.name}.", suffix=".part", dir=out.parent) as name:
            scratch = Path(name)
            with Catalogue(scratch) as snapshot:
                # In one step, which sees one moment and keeps no writer waiting.
                with plain_errors(snapshot.path):
                    catalogue.db.conn.backup(snapshot.db.conn)
                with plain_errors(catalogue.path):
                    if snapshot.db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                        raise SoftpedalError(f"{catalogue.path} is damaged, so {out} is left as it was.")
                    needed = _needed(snapshot)
            missing = _pack(catalogue.home, needed, scratch)
            if missing:
                # The lock waits out an erasure, which deletes files before it commits.
                with catalogue.transaction():
                    if not set(missing) <= set(_needed(catalogue)):
                        continue
            rename(scratch / "archive", out)
            return Backup(sum(path.suffix == ".parquet" for path in {*needed} - {*missing}), missing)
    raise SoftpedalError("Trips keep being replaced or erased. Back up again once that has finished.")


def _needed(catalogue: Catalogue) -> list[Path]:
    """Relative to the home."""
    vehicles = {vehicle.key: vehicle for vehicle in catalogue.vehicles()}
    trips = catalogue.db.execute("SELECT vehicle, id FROM trips")
    paths = [catalogue.samples_path(vehicles[key], trip_id).relative_to(catalogue.home) for key, trip_id in trips]
    enrolled = catalogue.db.execute("SELECT 1 FROM units WHERE NOT revoked").fetchone()
    return paths + ([Path("keys/tls.pem"), Path("keys/signing.pem")] if enrolled else [])


def _pack(home: Path, needed: list[Path], scratch: Path) -> list[Path]:
    """Returns those that are not there."""
    others = [path.relative_to(home) for path in (*home.glob("config.toml"), *home.glob("keys/*.pem"))]
    missing = []
    with open(scratch / "archive", "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # The samples are compressed already, so a higher level would only take longer.
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(scratch, FOLDER, recursive=False, filter=_private)
            archive.add(scratch / FILE_NAME, FOLDER / FILE_NAME, filter=_private)
            for path in dict.fromkeys(needed + others):
                try:
                    with (home / path).open("rb") as source:
                        archive.addfile(_private(archive.gettarinfo(None, str(FOLDER / path), source)), source)
                except FileNotFoundError:
                    missing.append(path)
        file.flush()
        os.fsync(file.fileno())
    return missing


def _private(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = 0o700 if member.isdir() else 0o600
    return member
