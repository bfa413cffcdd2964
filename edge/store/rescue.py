"""Setting a damaged database aside, and carrying over all that can still be read from it."""

import logging
import secrets
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.core.calibration import Calibration
from edge.core.readings import CHANNELS, Array, length
from edge.core.trip import Profile, Setup, Summary, Trip
from edge.signals.cuts import MAX_TRIP_S
from edge.store import derived
from edge.store.damaged import DamagedFile, Row
from edge.store.sqlite import plain_errors
from edge.store.store import PLACES, Custody, FillRecord, Store

log = logging.getLogger(__name__)

# The trainer holds a trip under this name until the operator says which vehicle drove it.
UNKNOWN_VEHICLE = "an unknown vehicle"
UNDONE = "undone"
_LOG_FILES = ("-wal", "-shm")


def set_aside(path: Path, undone: bool = False) -> Path:
    """Renames the database. Its log files go first, as a stale one beside a new database would spoil that too.

    An `undone` one is not damaged, but is that of a version from which the unit went back.
    """
    name = f"{UNDONE}-{path.name}" if undone else path.name
    with plain_errors(path):
        aside = next(p for n in count(1) if not (p := path.with_name(f"damaged-{n}-{name}")).exists())
        for suffix in (*_LOG_FILES, ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    if not undone:
        log.warning("The database was damaged. It is kept as %s, and a new one is started.", aside)
    return aside


def set_aside_files(database: Path) -> list[Path]:
    """The damaged databases, newest first."""
    found = database.parent.glob(f"damaged-*-{database.name}")
    return sorted(found, key=lambda path: (len(path.name), path.name), reverse=True)


def discard(store: Store, aside: Path) -> None:
    """Deletes a damaged database that holds erased data. All else that it could give has been carried over."""
    for suffix in (*_LOG_FILES, ""):
        Path(f"{aside}{suffix}").unlink(missing_ok=True)
    store.delete_note(f"salvaged {aside.name}")


def salvage(store: Store) -> None:
    """Carries over each damaged file that has not been gone through yet. A full disk only puts that off."""
    for aside in set_aside_files(store.path):
        with store.transaction(write=False):
            if store.note(f"salvaged {aside.name}"):
                continue
        with plain_errors(aside), DamagedFile(aside) as old:
            with store.transaction():
                _copy_memory(old, store, aside)
            saved = _copy_trips(old, store)
        with store.transaction():
            store.save_note(f"salvaged {aside.name}", True)
        log.warning("%d trips were carried over from %s.", saved, aside.name)


def _copy_memory(old: DamagedFile, store: Store, aside: Path) -> None:
    store.note_erased([row["id"] for row in old.rows("erased")])
    profiles, known_fills = store.profiles(), {(fill.time, fill.litres) for fill in store.fills()}
    for row in old.rows("vehicles"):
        with suppress(ValueError, TypeError):
            store.save_profile(row["id"], profiles.get(row["id"]) or msgspec.json.decode(row["profile"], type=Profile))
    for row in old.rows("notes"):
        with suppress(ValueError, TypeError):
            if row["key"] == "calibrations":
                store.save_calibrations(
                    msgspec.json.decode(row["value"], type=dict[str, Calibration]) | store.calibrations()
                )
            elif row["key"] != f"salvaged {aside.name}" and not store.note(row["key"]):
                store.save_note(row["key"], msgspec.json.decode(row["value"]))
    for row in old.rows("fills"):
        with suppress(ValueError):
            fill = msgspec.convert(row, FillRecord, strict=False)
            if (fill.time, fill.litres) not in known_fills and not store.is_erased([fill.id]):
                # Trips get new places here, so a fill's own time has to place it from now on.
                store.add_fill(replace(fill, after_seq=None))


def _copy_trips(old: DamagedFile, store: Store) -> int:
    aliases, saved = list(old.rows("aliases")), 0
    for seq, row in trip_rows(old).items():
        with store.transaction():
            saved += copy_trip(old, store, seq, row, [one["alias"] for one in aliases if one["trip"] == row.get("id")])
    return saved


def copy_trip(old: DamagedFile, store: Store, seq: int, row: Row, aliases: list[str], place: int | None = None) -> bool:
    """False if nothing is left of the trip, or the store has it or has erased it."""
    trip, custody = trip_of({"recorded_for": UNKNOWN_VEHICLE} | row)
    if store.trip(trip.id) or store.is_erased([trip.id]):
        return False
    if not (len(readings := readings_in(old, seq, trip.summary)) or trip.summary):
        return False
    store.save_trip(trip, place)
    store.save_custody(trip.id, custody)
    store.add_aliases(trip.id, aliases)
    store.add_readings(trip.id, 0, readings)
    if not len(readings):
        store.delete_readings(trip.id)
    copy_derived(old, store, seq, trip.id, len(readings))
    return True


def copy_derived(old: DamagedFile, store: Store, seq: int, trip_id: str, seconds: int) -> None:
    for shown in old.rows("derived", seq, seq):
        with suppress(*derived.UNREADABLE, KeyError):
            if length(values := derived.unpack(shown["labels"], shown["data"])) == seconds:
                store.save_derived(trip_id, values)


def trip_rows(old: DamagedFile) -> dict[int, Row]:
    """Each trip's cells by its number. Where its row is lost, the indexes may still have its id and start."""
    whole = {row["_rowid"]: row for row in old.rows("trips")}
    ids, starts = old.indexed("trips", "id"), old.indexed("trips", "start")
    last = max(0, *whole, *ids, min(old.last_rowid("samples") // PLACES, len(whole) + len(ids) + 1000))
    return {
        # The lost row may have had the mark of a private trip.
        seq: whole.get(seq) or {"id": ids.get(seq), "start": starts.get(seq, 0), "private": 1} | old.cells("trips", seq)
        for seq in range(1, last + 1)
    }


def trip_of(row: Row) -> tuple[Trip, Custody]:
    """Takes each cell that still makes sense. A trip that has lost its summary is closed as after a power cut."""
    trip = Trip(secrets.token_hex(6), "live", "", Setup(coached=None))
    for field in msgspec.structs.fields(Trip):
        with suppress(ValueError, TypeError, KeyError):
            cell = msgspec.json.decode(row[field.name]) if field.name in ("setup", "summary") else row[field.name]
            trip = replace(trip, **{field.name: msgspec.convert(cell, field.type, str_keys=True)})
    trip = replace(trip, private=bool(row.get("private")))
    custody = Custody(recorded_for=UNKNOWN_VEHICLE)
    with suppress(ValueError):
        custody = msgspec.convert(row, Custody, strict=False)
    return trip, custody


def readings_in(old: DamagedFile, seq: int, summary: Summary | None) -> Array:
    """A trip's readings at one row a second, with those on bad pages missing."""
    seconds = summary.duration_s if summary else 2 * MAX_TRIP_S
    found = {row["_rowid"] % PLACES: row for row in old.rows("samples", seq * PLACES, seq * PLACES + seconds - 1)}
    matrix = np.full(((seconds if summary else max(found) + 1) if found else 0, len(CHANNELS)), np.nan)
    for second, row in found.items():
        with suppress(ValueError):
            matrix[second] = np.array([row.get(name) for name in CHANNELS], dtype=float)
    return matrix
