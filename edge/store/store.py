"""Reading and writing trips, readings and what the unit remembers."""

import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge.core.calibration import Calibration
from edge.core.errors import DamagedStoreError
from edge.core.readings import CHANNELS, Array, Columns, from_matrix
from edge.core.settings import Positions
from edge.core.trip import MOVED_KM, Anchor, ClockSource, Profile, Setup, Summary, Trip
from edge.store import derived, schema
from edge.store.last_car import CAR_NOTE as CAR_NOTE
from edge.store.last_car import FILE_NAME as FILE_NAME
from edge.store.sqlite import Sqlite, as_json, plain_errors

SHIFT_NOTE = "shift"
# A sample's place is its trip's number times this, plus its second.
PLACES = 2**32
SMALL_CACHE_PAGES = 200
_MOVED = f"json_extract(summary, '$.distance_km') >= {MOVED_KM}"
_ADD_SAMPLE = (
    f"INSERT OR REPLACE INTO samples (trip, second, {', '.join(CHANNELS)}, place)"
    f" VALUES (?1, ?2{', ?' * len(CHANNELS)}, ?1 * {PLACES} + ?2)"
)
_NESTED: dict[str, msgspec.json.Decoder[Any]] = {
    "setup": msgspec.json.Decoder(Setup),
    "summary": msgspec.json.Decoder(Summary | None),
}


class FillRecord(msgspec.Struct, frozen=True):
    time: int
    litres: float
    price: float | None
    partial: bool
    missed: bool
    vehicle_id: str | None = None
    """None for a fill from before the first trip."""
    after_seq: int | None = None
    """With `after_s`, the newest trip and its seconds at the time. None where `time` places the fill."""
    after_s: int = 0
    number: int = 0
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(6))
    boot: str | None = None
    monotonic_s: float | None = None
    """With `boot`, when it was entered."""
    recorded_for: str | None = None


class Custody(msgspec.Struct, frozen=True):
    """Where a trip stands with the trainer."""

    sent: bool = False
    recorded_for: str | None = None
    """The vehicle that the unit was enrolled for then, or the VIN of one that it was moved to. None for its own."""
    other_trainer: bool = False
    """It went to the trainer of an earlier enrolment, and is not sent to this one."""
    offered: bool = False
    """It has gone onto a stick or into an upload, whether or not that arrived."""
    positions: Positions | None = None
    """The most that it may share, if the setting has been loosened since it was recorded."""


class Store(Sqlite):
    # A commit logs a page and a header. A 4 kB page would always spill into a second block of the card.
    PAGE_BYTES = 1024

    def __init__(self, path: Path) -> None:
        super().__init__(path, schema.MIGRATIONS)

    def keep_cache_small(self) -> None:
        """For a connection that stays open for hours, and seldom reads a page twice."""
        with plain_errors(self.path):
            self.db.execute(f"PRAGMA cache_size = {SMALL_CACHE_PAGES}")

    def trips(self) -> list[Trip]:
        """All trips, by their start."""
        return self._trips("1", order="start, seq")

    def count_trips(self) -> int:
        return self.db.table("trips").count

    def trip(self, trip_id: str) -> Trip | None:
        return self._first_trip("id = ?", trip_id)

    def newest_trip(self, clock: ClockSource | None = None) -> Trip | None:
        """The trip that was stored last, of all or of those dated by this clock."""
        return self._first_trip("clock = coalesce(?, clock)", clock)

    def oldest_open_trip(self, other_than: str | None = None, up_to_seq: int = 2**62) -> Trip | None:
        return self._first_trip("summary IS NULL AND id IS NOT ? AND seq <= ?", other_than, up_to_seq, order="seq")

    def newest_with_assumed_fuel(self, vehicle_id: str) -> Trip | None:
        """The vehicle's last closed trip whose fuel type was a guess."""
        return self._first_trip("fuel_assumed AND vehicle_id = ? AND summary IS NOT NULL", vehicle_id)

    def newest_with_other_powertrain(self, vehicle_id: str, powertrain: str) -> Trip | None:
        """The vehicle's last closed trip that has its readings, and was taken for another powertrain.

        One whose powertrain the settings or its log stated is left alone.
        """
        where = (
            "vehicle_id = ? AND seq IN (SELECT trip FROM derived) AND summary IS NOT NULL"
            " AND coalesce(json_extract(setup, '$.vehicle.powertrain'), 'combustion') != ?"
            " AND coalesce(json_extract(setup, '$.vehicle.powertrain_basis'), '') NOT IN ('settings', 'log')"
        )
        return self._first_trip(where, vehicle_id, powertrain)

    def has_trip_of(self, vehicle_id: str) -> bool:
        return self._first_trip("vehicle_id = ?", vehicle_id) is not None

    def has_trip_on_system_clock(self, boot: str) -> bool:
        return self._first_trip("boot = ? AND clock = 'system'", boot) is not None

    def recent_drives(self, count: int) -> list[Trip]:
        """The last closed live trips in which the vehicle moved, oldest first."""
        return self._trips(f"origin = 'live' AND {_MOVED}", order="seq DESC", limit=count)[::-1]

    def trips_starting(self, earliest: int, latest: int, or_ids: Sequence[str | None]) -> list[Trip]:
        """The trips that start in this span, and those with these ids, by their start."""
        where = f"start BETWEEN ? AND ? OR id IN ({', '.join('?' * len(or_ids))})"
        return self._trips(where, earliest, latest, *or_ids, order="start, seq")

    def with_neighbours(self, trip: Trip, count: int) -> list[Trip]:
        """The trip, between up to `count` earlier and later ones that moved or are open, in the order of driving.

        For live trips that is the order of storing, as a unit's clock can be wrong.
        """
        if trip.origin == "live":
            key, backwards, alike, arguments = "seq", "seq DESC", "origin = 'live'", [trip.id]
        else:
            key, backwards = "start, seq", "start DESC, seq DESC"
            alike, arguments = "(vehicle_id IN (?2, '') OR ?2 = '')", [trip.id, trip.vehicle_id]
        own = f"(SELECT {key} FROM trips WHERE id = ?1) AND {alike} AND coalesce({_MOVED}, 1)"
        before = self._trips(f"({key}) < {own}", *arguments, order=backwards, limit=count)
        return [*reversed(before), trip, *self._trips(f"({key}) > {own}", *arguments, order=key, limit=count)]

    def save_trip(self, trip: Trip, seq: int | None = None) -> None:
        """Adds or updates a trip. `seq` keeps its place among the others, which fills refer to."""
        row = msgspec.structs.asdict(trip) | {
            "setup": as_json(trip.setup),
            "summary": as_json(trip.summary) if trip.summary else None,
            "fuel_assumed": trip.setup.vehicle.fuel_basis == "assumed",
        }
        if seq:
            row["seq"] = seq
        self.db.execute(
            f"INSERT INTO trips ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in row)}",
            list(row.values()),
        )

    def delete_trip(self, trip_id: str) -> None:
        self.delete_readings(trip_id)
        self.db.execute("DELETE FROM trips WHERE id = ?", [trip_id])

    def delete_readings(self, trip_id: str) -> None:
        self.trim_readings(trip_id, 0)
        self.db.execute("DELETE FROM derived WHERE trip = ?", [self._seq(trip_id)])
        self.db.execute("UPDATE trips SET fuel_assumed = 0 WHERE id = ?", [trip_id])

    def custody(self, trip_id: str) -> Custody:
        query = f"SELECT {', '.join(Custody.__struct_fields__)} FROM trips WHERE id = ?"
        return msgspec.convert(next(self.db.query(query, [trip_id])), Custody, strict=False)

    def save_custody(self, trip_id: str, custody: Custody) -> None:
        changes = ", ".join(f"{name} = ?" for name in Custody.__struct_fields__)
        self.db.execute(f"UPDATE trips SET {changes} WHERE id = ?", [*msgspec.structs.astuple(custody), trip_id])

    def aliases(self) -> dict[str, str]:
        """The trip that each joined or repeated log went into."""
        return dict(self.db.execute("SELECT alias, trip FROM aliases").fetchall())

    def ids_of(self, trip_id: str) -> list[str]:
        """The trip's id, and its aliases."""
        return [trip_id, *(row[0] for row in self.db.execute("SELECT alias FROM aliases WHERE trip = ?", [trip_id]))]

    def add_aliases(self, trip_id: str, aliases: Iterable[str]) -> None:
        rows = [(alias, trip_id) for alias in aliases if alias != trip_id]
        self.db.conn.executemany("INSERT OR REPLACE INTO aliases VALUES (?, ?)", rows)

    def note_erased(self, ids: Iterable[str]) -> None:
        self.db.conn.executemany("INSERT OR IGNORE INTO erased VALUES (?)", [(one,) for one in ids])

    def is_erased(self, ids: Iterable[str]) -> bool:
        return any(self.db.execute("SELECT 1 FROM erased WHERE id = ?", [one]).fetchone() for one in ids)

    def allow_again(self, ids: Iterable[str]) -> None:
        self.db.conn.executemany("DELETE FROM erased WHERE id = ?", [(one,) for one in ids])

    def add_readings(self, trip_id: str, first_second: int, matrix: Array) -> None:
        if not (seq := self._seq(trip_id)):
            raise DamagedStoreError(f"{self.path} has lost trip {trip_id}.")
        # SQLite stores NaN as NULL.
        rows = ((seq, second, *row) for second, row in enumerate(matrix.tolist(), first_second))
        self.db.conn.executemany(_ADD_SAMPLE, rows)

    def trim_readings(self, trip_id: str, seconds: int) -> None:
        self.db.execute(f"DELETE FROM {samples_of(self._seq(trip_id))} AND second >= ?", [seconds])

    def readings(self, trip_id: str) -> Columns:
        samples = samples_of(self._seq(trip_id))
        rows = self.db.execute(f"SELECT {', '.join(CHANNELS)} FROM {samples} ORDER BY place").fetchall()
        try:
            return from_matrix(np.array(rows, dtype=float).reshape(-1, len(CHANNELS)))
        except ValueError as error:
            raise DamagedStoreError(f"{self.path} is damaged (trip {trip_id} holds text).") from error

    def count_readings(self, trip_id: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {samples_of(self._seq(trip_id))}").fetchone()[0])

    def count_positions(self, trip_id: str) -> int:
        return int(self.db.execute(f"SELECT count(lat) FROM {samples_of(self._seq(trip_id))}").fetchone()[0])

    def dropouts_pct(self, trips: int) -> tuple[float | None, float | None]:
        """The share of seconds without an OBD speed, and without a position, in the newest live trips."""
        query = (
            "SELECT round(100 * avg(obd_speed_kmh IS NULL), 1), round(100 * avg(lat IS NULL), 1)"
            " FROM (SELECT seq FROM trips WHERE origin = 'live' AND summary NOTNULL ORDER BY seq DESC LIMIT ?)"
            f" CROSS JOIN {samples_of('seq')}"
        )
        obd, gps = self.db.execute(query, [trips]).fetchone()
        return obd, gps

    def last_speed_kmh(self, boot: str) -> float | None:
        """The speed in the last second that was recorded live, if that was during this boot."""
        row = self.db.execute(
            "SELECT coalesce(obd_speed_kmh, gps_speed_kmh)"
            " FROM (SELECT seq, boot FROM trips WHERE origin = 'live' ORDER BY seq DESC LIMIT 1)"
            f" CROSS JOIN {samples_of('seq')} AND boot = ? ORDER BY place DESC LIMIT 1",
            [boot],
        ).fetchone()
        return row[0] if row else None

    def save_derived(self, trip_id: str, values: Columns) -> None:
        self.db.execute("INSERT OR REPLACE INTO derived VALUES (?, ?, ?)", [self._seq(trip_id), *derived.pack(values)])

    def derived(self, trip_id: str) -> Columns | None:
        row = self.db.execute("SELECT labels, data FROM derived WHERE trip = ?", [self._seq(trip_id)]).fetchone()
        return derived.unpack(*row) if row else None

    def add_anchor(self, anchor: Anchor) -> None:
        """Dates again this boot's trips that had no GPS time.

        A Pi wakes up in the past, so any other clock is a correction only where it moves a trip forward.
        """
        self.db.execute("INSERT INTO anchors VALUES (?, ?, ?, ?)", msgspec.structs.astuple(anchor))
        self.db.execute(
            "UPDATE trips SET clock = :source, start = CAST(:zero + monotonic_s AS INTEGER) WHERE boot = :boot"
            " AND CASE :source WHEN 'gps' THEN clock IN ('system', 'trainer')"
            " WHEN 'trainer' THEN clock = 'system' AND :zero + monotonic_s > start - 60"
            " ELSE clock = 'system' AND :zero + monotonic_s > start + 2 END",
            {"source": anchor.source, "zero": anchor.utc_at(0), "boot": anchor.boot},
        )

    def profiles(self) -> dict[str, Profile]:
        rows = self.db.execute("SELECT id, profile FROM vehicles")
        return {vehicle_id: msgspec.json.decode(profile, type=Profile) for vehicle_id, profile in rows}

    def save_profile(self, vehicle_id: str, profile: Profile) -> None:
        self.db.execute("INSERT OR REPLACE INTO vehicles VALUES (?, ?)", [vehicle_id, as_json(profile)])

    def delete_profile(self, vehicle_id: str) -> None:
        self.db.execute("DELETE FROM vehicles WHERE id = ?", [vehicle_id])

    def position(self) -> tuple[int, int]:
        """The newest trip's number in the order of storing, and its seconds so far."""
        seq = self.db.execute("SELECT coalesce(max(seq), 0) FROM trips").fetchone()[0]
        return seq, self.db.execute(f"SELECT count(*) FROM {samples_of(seq)}").fetchone()[0]

    def sequence_numbers(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT id, seq FROM trips").fetchall())

    def fills(self) -> list[FillRecord]:
        return msgspec.convert(
            list(self.db.query("SELECT * FROM fills ORDER BY number")), list[FillRecord], strict=False
        )

    def add_fill(self, fill: FillRecord) -> None:
        self.db.table("fills").insert(msgspec.structs.asdict(fill) | {"number": None})

    def delete_fill(self, number: int) -> bool:
        return self.db.execute("DELETE FROM fills WHERE number = ?", [number]).rowcount > 0

    def calibrations(self) -> dict[str, Calibration]:
        return msgspec.json.decode(self.note("calibrations") or "{}", type=dict[str, Calibration])

    def save_calibrations(self, calibrations: dict[str, Calibration]) -> None:
        self.save_note("calibrations", calibrations)

    def last_vin(self) -> str:
        """The VIN of the car that answered last, or an empty string."""
        return str(msgspec.json.decode(self.note(CAR_NOTE) or "{}").get("vin") or "")

    def note(self, key: str) -> str | None:
        row = self.db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else None

    def save_note(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [key, as_json(value)])

    def delete_note(self, key: str) -> None:
        self.db.execute("DELETE FROM notes WHERE key = ?", [key])

    def _migrate(self, new: bool) -> None:
        super()._migrate(new)
        if schema.channels_without_column(self.db):
            with self.transaction():
                # Asked again under the lock, as another process may be adding them too.
                for name in schema.channels_without_column(self.db):
                    self.db.table("samples").add_column(name, float)

    def _is_too_old(self, version: int) -> bool:
        return super()._is_too_old(version) or schema.has_unreleased_layout(self.db)

    def _trips(self, where: str, *arguments: object, order: str, limit: int = -1) -> list[Trip]:
        query = f"SELECT {', '.join(Trip.__struct_fields__)} FROM trips WHERE {where} ORDER BY {order} LIMIT {limit}"
        return [_trip(row) for row in self.db.query(query, arguments)]

    def _first_trip(self, where: str, *arguments: object, order: str = "seq DESC") -> Trip | None:
        return next(iter(self._trips(where, *arguments, order=order, limit=1)), None)

    def _seq(self, trip_id: str) -> int:
        """The trip's number. It is 0, which has no readings, if another command has erased or replaced the trip."""
        return int((self.db.execute("SELECT seq FROM trips WHERE id = ?", [trip_id]).fetchone() or [0])[0])


def samples_of(seq: int | str) -> str:
    """SQL that finds a trip's samples by the table's key. `seq` is its number, or a column that holds it."""
    return f"samples WHERE place >= {seq} * {PLACES} AND place < ({seq} + 1) * {PLACES}"


def _trip(row: dict[str, Any]) -> Trip:
    nested = {name: decoder.decode(row.get(name) or "null") for name, decoder in _NESTED.items()}
    return msgspec.convert(row | nested | {"private": bool(row["private"])}, Trip)
