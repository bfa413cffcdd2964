"""Reading a backup archive through, and telling what one holds that another does not."""

import gzip
import shutil
import tarfile
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from edge.core.errors import DamagedStoreError, StoreError
from edge.core.measures import counted
from edge.core.names import name_hash
from trainer.archive.catalogue import FILE_NAME, Catalogue
from trainer.archive.keys import AWAY_SUFFIX, FILES, LISTS, origin_in, public_of
from trainer.archive.samples import read_samples

FOLDER = PurePosixPath("softpedal-trainer")
KEYS = (PurePosixPath("keys/tls.pem"), PurePosixPath("keys/signing.pem"))
SETTINGS = PurePosixPath("config.toml")
# Rows that a home only ever gains, until their vehicle is erased. Each query gives that vehicle and the row's identity.
_HISTORY = {
    "vehicle": "SELECT key, id FROM vehicles WHERE NOT from_records",
    "enrolment": "SELECT vehicle, id FROM units",
    "revocation": "SELECT vehicle, id FROM units WHERE revoked",
    "release": "SELECT vehicle, signature FROM releases",
    "training run": "SELECT vehicle, time FROM trainings JOIN vehicles ON vehicles.key = vehicle AND NOT from_records",
    "trial": "SELECT 0, json_array(number, seed) FROM trials",
    "record import": "SELECT 0, json_array(key, time, added, replaced) FROM imports",
}


class Checksum(NamedTuple):
    size: int
    crc: int


class Event(NamedTuple):
    kind: str
    vehicle: str
    identity: object


@dataclass
class Contents:
    whole: bool = False
    """It reads to its end, and gzip's checksum is right."""
    files: dict[PurePosixPath, Checksum] = field(default_factory=dict)
    """The sound files, by their paths relative to the home."""
    rotten: list[PurePosixPath] = field(default_factory=list)
    catalogue_sound: bool = False
    listed: dict[PurePosixPath, str] = field(default_factory=dict)
    """The catalogue's trips: each one's file, and its vehicle's name."""
    held: set[str] = field(default_factory=set)
    joined_into: dict[str, str] = field(default_factory=dict)
    erased_trips: set[tuple[str, str]] = field(default_factory=set)
    """Each as its id, and the hash of the vehicle's name."""
    erasures: set[tuple[int, str]] = field(default_factory=set)
    """The erasures of drivers and vehicles: each one's number, and the hash of the name."""
    history: set[Event] = field(default_factory=set)
    active_units: set[str] = field(default_factory=set)
    key_lists: bytes = b""
    models_key: str = ""
    """Its public half."""

    def trips(self) -> Counter[str]:
        """The ids of the trips with sound samples. One log imported for two vehicles counts twice."""
        return Counter(path.stem for path in self.files if path.suffix == ".parquet")


def read_archive(path: Path, scratch: Path, sound: frozenset[Checksum] = frozenset()) -> Contents:
    """Reads all that it can of a backup. Sample files with a checksum in `sound` are not decoded again."""
    contents = Contents()
    with TemporaryDirectory(dir=scratch) as name:
        try:
            with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
                for member in archive:
                    inside = PurePosixPath(member.name)
                    if member.isfile() and inside.is_relative_to(FOLDER) and (file := archive.extractfile(member)):
                        _read_member(contents, inside.relative_to(FOLDER), file, Path(name), sound)
                # The checksum comes after tar's padding.
                while stream.read(2**20):
                    pass
            contents.whole = True
        except (gzip.BadGzipFile, EOFError, zlib.error, tarfile.TarError):
            pass
    return contents


def _read_member(
    contents: Contents, path: PurePosixPath, file: IO[bytes], scratch: Path, sound: frozenset[Checksum]
) -> None:
    if path == PurePosixPath(FILE_NAME):
        with (scratch / FILE_NAME).open("wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            _read_catalogue(contents, scratch)
        except DamagedStoreError:
            contents.rotten.append(path)
        return
    data = file.read()
    if path == PurePosixPath("keys", LISTS):
        contents.key_lists = data
    elif path == PurePosixPath("keys", FILES["models"]):
        with suppress(ValueError):
            contents.models_key = public_of(data, "models")
    checksum = Checksum(len(data), zlib.crc32(data))
    if path.suffix == ".parquet" and checksum not in sound and not _decodes(data):
        contents.rotten.append(path)
    else:
        contents.files[path] = checksum


def _decodes(samples: bytes) -> bool:
    try:
        return len({len(column) for column in read_samples(samples).values()} - {0}) == 1
    # A spoilt footer gets past pyarrow's checks, and fails as a name or a length that makes no sense.
    except (StoreError, ValueError, TypeError, KeyError):
        return False


def _read_catalogue(contents: Contents, folder: Path) -> None:
    with Catalogue(folder) as catalogue, catalogue.transaction(write=False):
        catalogue.check()
        db, names = catalogue.db, catalogue.vehicle_ids()
        contents.listed = {PurePosixPath(path): name for path, name in sample_files(catalogue).items()}
        contents.held = {row[0] for row in db.execute("SELECT trip FROM held")}
        contents.joined_into = dict(db.execute("SELECT alias, trip FROM aliases").fetchall())
        contents.erased_trips = set(db.execute("SELECT trip, owner FROM erased_trips"))
        contents.erasures = set(db.execute("SELECT number, mark FROM erasures"))
        contents.active_units = {row[0] for row in db.execute("SELECT id FROM units WHERE NOT revoked")}
        contents.history = {
            Event(kind, names.get(key, ""), identity)
            for kind, query in _HISTORY.items()
            for key, identity in db.execute(query)
        }
    contents.catalogue_sound = True


def sample_files(catalogue: Catalogue) -> dict[Path, str]:
    """Every trip's file, relative to the home, with its vehicle's name."""
    vehicles = {vehicle.key: vehicle for vehicle in catalogue.vehicles()}
    return {
        catalogue.samples_path(vehicles[key], trip_id).relative_to(catalogue.home): vehicles[key].id
        for key, trip_id in catalogue.db.execute("SELECT vehicle, id FROM trips")
    }


def losses(old: Contents, new: Contents) -> list[str]:
    """What would be lost if `new` replaced `old`. Whatever has been erased since is no loss."""
    marks = {mark for _, mark in new.erasures - old.erasures}
    vehicles = {*old.listed.values(), *(event.vehicle for event in old.history)}
    erased = {name for name in vehicles if name_hash("vehicle", name) in marks}
    counts = Counter(event.kind for event in old.history - new.history if event.vehicle not in erased)
    counts["trip"] = _lost_trips(old, new, erased)
    counts["erasure"] = len(old.erasures - new.erasures) or int(bool(old.erased_trips - new.erased_trips))
    lost = [counted(count, kind) for kind in ("trip", *_HISTORY, "erasure") if (count := counts[kind])]
    # The keys folder is made anew on purpose only after every unit that trusts it has been revoked.
    still_trusted = old.active_units & new.active_units or not old.catalogue_sound or counts["enrolment"]
    if still_trusted and _lost_keys(old, new):
        lost.append("keys")
    if SETTINGS in old.files and SETTINGS not in new.files:
        lost.append(str(SETTINGS))
    return lost


def _lost_keys(old: Contents, new: Contents) -> bool:
    """A key that a later list has replaced is no loss, nor is one that was moved off the server."""
    # A list is only ever added at the end of that JSON array.
    if not new.key_lists.startswith(old.key_lists.removesuffix(b"]")):
        return True
    # A backup from before the first list has the key that signed it.
    replaced = new.key_lists != old.key_lists and bool(old.key_lists or origin_in(new.key_lists) == old.models_key)
    for key in (PurePosixPath("keys", name) for name in FILES.values()):
        if key in old.files and key not in new.files and key.with_suffix(AWAY_SUFFIX) not in new.files:
            return True
        if key in old.files and new.files.get(key, old.files[key]) != old.files[key] and not replaced:
            return True
    return False


def _lost_trips(old: Contents, new: Contents, erased_vehicles: set[str]) -> int:
    # Damage may hide the rest of an archive from us, and not from a recovery tool.
    files = {path for path in old.files if path.suffix == ".parquet"} if old.whole else old.listed.keys()
    had = Counter(path.stem for path in files if old.listed.get(path) not in erased_vehicles) + Counter(old.held)
    has = new.trips() + Counter(new.held)
    # A sample file is never changed in place, so one of the same size with other bytes has rotted.
    has -= Counter(
        path.stem
        for path, now in new.files.items()
        if (before := old.files.get(path)) and before.size == now.size and before.crc != now.crc
    )
    missing = {trip for trip in had - has if not has[new.joined_into.get(trip, "")]}
    return len(missing - {trip for trip, _ in new.erased_trips - old.erased_trips})
