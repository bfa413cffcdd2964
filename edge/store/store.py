"""Reading and writing trips, readings and what the unit remembers."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from edge.errors import DamagedStoreError, StoreError
from edge.readings import CHANNELS, Array, Columns, from_matrix
from edge.store import derived
from edge.store.schema import open_database
from edge.trip import Anchor, Profile, Trip

FILE_NAME = "softpedal.db"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_INSERT_SAMPLE = (
    f"INSERT OR REPLACE INTO samples (trip, second, {', '.join(CHANNELS)}) VALUES (?, ?{', ?' * len(CHANNELS)})"
)


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    """Turns every failure of the database into a StoreError."""
    try:
        yield
    except (sqlite3.Error, zlib.error, msgspec.DecodeError, UnicodeError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in _DAMAGE and not isinstance(error, sqlite3.ProgrammingError):
            raise DamagedStoreError(f"{path} is damaged ({error}).") from error
        raise StoreError(f"Cannot use {path}: {error}. Check its disk's free space and permissions.") from error
    except OSError as error:
        raise StoreError(f"Cannot use {path}: {error.strerror}. Choose another folder with --data.") from error


class Store:
    """Use it inside `transaction()`, which also makes its errors plain."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with plain_errors(path):
            # Trips show where someone lives, so a new folder is its owner's alone.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            connection = sqlite3.connect(path, timeout=10, check_same_thread=False)
            try:
                self.db = open_database(connection)
            except StoreError as error:
                connection.close()
                raise StoreError(f"Cannot use {path}: {error}.") from error
            except sqlite3.Error:
                connection.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        with plain_errors(self.path):
            # A reader that turns writer fails at once if another wrote meanwhile, so writers lock first.
            self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def trips(self, where: str = "1", arguments: Sequence[Any] = (), order: str = "start, seq") -> list[Trip]:
        return [_trip(row) for row in self.db.query(f"SELECT * FROM trips WHERE {where} ORDER BY {order}", arguments)]

    def trip(self, trip_id: str) -> Trip | None:
        return next(iter(self.trips("id = ?", [trip_id])), None)

    def save_trip(self, trip: Trip) -> None:
        row = msgspec.structs.asdict(trip) | {
            "setup": _json(trip.setup),
            "summary": _json(trip.summary) if trip.summary else None,
            "fuel_assumed": trip.setup.vehicle.fuel_basis == "assumed",
        }
        self.db.execute(
            f"INSERT INTO trips ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in row)}",
            list(row.values()),
        )

    def delete_trip(self, trip_id: str) -> None:
        self.trim_readings(trip_id, 0)
        self.db.execute("DELETE FROM derived WHERE trip = ?", [self._seq(trip_id)])
        self.db.execute("DELETE FROM trips WHERE id = ?", [trip_id])

    def add_readings(self, trip_id: str, first_second: int, matrix: Array) -> None:
        seq = self._seq(trip_id)
        # SQLite stores NaN as NULL.
        rows = ((seq, second, *row) for second, row in enumerate(matrix.tolist(), first_second))
        self.db.conn.executemany(_INSERT_SAMPLE, rows)

    def trim_readings(self, trip_id: str, seconds: int) -> None:
        self.db.execute("DELETE FROM samples WHERE trip = ? AND second >= ?", [self._seq(trip_id), seconds])

    def readings(self, trip_id: str) -> Columns:
        query = f"SELECT {', '.join(CHANNELS)} FROM samples WHERE trip = ? ORDER BY second"
        rows = self.db.execute(query, [self._seq(trip_id)]).fetchall()
        return from_matrix(np.array(rows, dtype=float).reshape(-1, len(CHANNELS)))

    def count_positions(self, trip_id: str) -> int:
        return int(self.db.execute("SELECT count(lat) FROM samples WHERE trip = ?", [self._seq(trip_id)]).fetchone()[0])

    def save_derived(self, trip_id: str, values: Columns) -> None:
        self.db.execute("INSERT OR REPLACE INTO derived VALUES (?, ?, ?)", [self._seq(trip_id), *derived.pack(values)])

    def derived(self, trip_id: str) -> Columns | None:
        row = self.db.execute("SELECT labels, data FROM derived WHERE trip = ?", [self._seq(trip_id)]).fetchone()
        return derived.unpack(*row) if row else None

    def add_anchor(self, anchor: Anchor) -> None:
        """Dates again this boot's trips that had only the system clock.

        A Pi wakes up in the past, so of the system clock's own jumps only those forward are corrections.
        """
        self.db.execute("INSERT INTO anchors VALUES (?, ?, ?, ?)", msgspec.structs.astuple(anchor))
        self.db.execute(
            "UPDATE trips SET clock = :source, start = CAST(:zero + monotonic_s AS INTEGER) WHERE boot = :boot"
            " AND clock = 'system' AND (:source = 'gps' OR :zero + monotonic_s > start + 2)",
            {"source": anchor.source, "zero": anchor.utc_at(0), "boot": anchor.boot},
        )

    def profiles(self) -> dict[str, Profile]:
        rows = self.db.execute("SELECT id, profile FROM vehicles")
        return {vehicle_id: msgspec.json.decode(profile, type=Profile) for vehicle_id, profile in rows}

    def save_profile(self, vehicle_id: str, profile: Profile) -> None:
        self.db.execute("INSERT OR REPLACE INTO vehicles VALUES (?, ?)", [vehicle_id, _json(profile)])

    def note(self, key: str) -> str | None:
        row = self.db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else None

    def save_note(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [key, _json(value)])

    def check(self) -> None:
        """Reads every page, so it takes time in proportion to the file."""
        if (verdict := self.db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DamagedStoreError(f"{self.path} is damaged ({' '.join(verdict.split())}).")

    def _seq(self, trip_id: str) -> int:
        row = self.db.execute("SELECT seq FROM trips WHERE id = ?", [trip_id]).fetchone()
        if row is None:
            raise DamagedStoreError(f"{self.path} has lost trip {trip_id}.")
        return int(row[0])


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _trip(row: dict[str, Any]) -> Trip:
    nested = {name: msgspec.json.decode(row[name] or "null") for name in ("setup", "summary")}
    return msgspec.convert(row | nested, Trip, str_keys=True)
