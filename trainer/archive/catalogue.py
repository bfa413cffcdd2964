"""Vehicles, trips, fills and models in the trainer's home."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.core.calibration import Calibration
from edge.core.errors import DamagedStoreError, ErasedError, Run, SoftpedalError
from edge.core.measures import DAY_S
from edge.core.names import id_key as id_key
from edge.core.names import name_hash
from edge.core.trip import Summary
from edge.core.vehicle import Specs
from edge.inference.bundle import Manifest, ModelEntry
from edge.store.sqlite import Sqlite, as_json, plain_errors
from trainer.archive.plates import Plates
from trainer.archive.schema import MIGRATIONS
from trainer.exporting.parts import BLANK, Exported, Parts

FILE_NAME = "catalogue.db"
MAX_ID_LENGTH = 200
# SQL for a moment's reading on this computer's clock. A repair belongs to the day on the workshop's calendar.
LOCAL_S = "CAST(strftime('%s', {}, 'unixepoch', 'localtime') AS INTEGER)"
LIVE_TABLES = ("repairs", "facts", "fills", "trips", "units", "receipts", "held", "releases")


class VehicleRow(NamedTuple):
    key: int
    id: str
    specs: Specs
    drift_since: int | None
    vin: str | None = None
    erasure: int = 0
    """The number of the erasure that last emptied it."""


# The owner of the models that all vehicles share.
FLEET = VehicleRow(0, "", Specs(), None)


class TripRow(NamedTuple):
    id: str
    start: int
    duration_s: int
    distance_km: float
    specs: Specs
    """From its log's metadata."""
    calibration: Calibration
    """The factors of the unit that exported it."""
    diesel_votes: int
    petrol_votes: int
    driver: str | None = None
    dated: bool = True
    """False where `start` is a guess."""


class FillRow(NamedTuple):
    time: int
    place: int
    """Tells apart the fills of one vehicle that have the same time."""
    litres: float
    cost: float | None
    odometer_km: float | None
    partial: bool
    missed: bool


class Learnt(NamedTuple):
    parts: Parts
    about: Manifest
    trained_until: int | None = None
    """The end of the newest driving that the fuel models have seen."""
    trained_s: int = 0
    """How many seconds they have seen."""
    checked_until: int = 0
    """The end of the newest driving that has been checked for drift."""
    tried_s: int = 0
    """All the vehicle's seconds when a fit was last tried."""


def checked_id(typed: str) -> str:
    name = typed.strip()
    if not name or not name.isprintable() or len(name) > MAX_ID_LENGTH:
        raise SoftpedalError(
            f"{typed[:40]!r} is no vehicle's ID. Give printable text of 1 to {MAX_ID_LENGTH} characters."
        )
    return name


class Catalogue(Sqlite):
    def __init__(self, home: Path) -> None:
        if not (home / FILE_NAME).exists() and any((home / "samples").glob("*/*.parquet")):
            raise DamagedStoreError(f"{home} has trips' samples and no {FILE_NAME}. Restore it from a backup.")
        super().__init__(home / FILE_NAME, MIGRATIONS)
        self.home = home

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        self._spent: list[Path] = []
        with super().transaction(write):
            yield
        for path in self._spent:
            path.unlink(missing_ok=True)

    def remove_after_commit(self, paths: Iterable[Path]) -> None:
        self._spent += paths

    def copy_into(self, snapshot: "Catalogue") -> None:
        """Copies in one step, which sees one moment and keeps no writer waiting, and checks the copy."""
        with plain_errors(snapshot.path):
            self.db.conn.backup(snapshot.db.conn)
        if snapshot.db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise DamagedStoreError(f"{self.path} is damaged.")

    def samples_path(self, vehicle: VehicleRow, trip_id: str) -> Path:
        # By key, since an ID may hold anything that a file name may not.
        return self.home / "samples" / str(vehicle.key) / f"{trip_id}.parquet"

    def vehicles(self, where: str = "1") -> list[VehicleRow]:
        """Without those that only replaced records name, such as a mistyped plate. An undo may need their keys."""
        in_use = " OR ".join(f"EXISTS (SELECT 1 FROM {table} WHERE vehicle = vehicles.key)" for table in LIVE_TABLES)
        return self._vehicles(f"({where}) AND (NOT from_records OR specs != '{{}}' OR {in_use}) ORDER BY id")

    def one_or_all(self, vehicle_id: str | None) -> list[VehicleRow]:
        return self.vehicles() if vehicle_id is None else [self.vehicle(vehicle_id)]

    def vehicles_to_train(self) -> list[VehicleRow]:
        """All but those that are known only from the fleet's records."""
        recorded = "SELECT vehicle FROM facts UNION SELECT vehicle FROM repairs EXCEPT SELECT vehicle FROM trips"
        return self.vehicles(f"key NOT IN ({recorded})")

    def vehicles_with_releases(self) -> list[VehicleRow]:
        return self.vehicles("key IN (SELECT vehicle FROM releases)")

    def ungraded_vehicles(self) -> list[VehicleRow]:
        return self.vehicles("key IN (SELECT vehicle FROM trips WHERE day IS NULL)")

    def vehicle_by_key(self, key: int) -> VehicleRow:
        if found := self._vehicles("key = ?", key):
            return found[0]
        raise ErasedError("The vehicle has just been erased.")

    def vehicle_with_vin(self, vin: str) -> VehicleRow | None:
        return next(iter(self._vehicles("vin = ?", vin)), None)

    def was_erased(self, vehicle: VehicleRow) -> bool:
        """Whether the vehicle has been erased since this row was read."""
        query = "SELECT 1 FROM vehicles WHERE key = ? AND erasure = ?"
        return vehicle != FLEET and not self.db.execute(query, [vehicle.key, vehicle.erasure]).fetchone()

    def refuse_if_erased(self, vehicle: VehicleRow) -> None:
        """Long work calls this before it writes, or it would store again what the erasure took."""
        if self.was_erased(vehicle):
            raise ErasedError(f"{vehicle.id} was erased while this ran, so nothing more is stored for it.")

    def empty_vehicle(self, vehicle: VehicleRow, erasure: int, but_for: Collection[str]) -> None:
        """Deletes all that refers to the vehicle by a foreign key, and keeps the vehicle."""
        referring = self.db.execute(
            "SELECT t.name FROM sqlite_master t, pragma_foreign_key_list(t.name) k WHERE k.\"table\" = 'vehicles'"
        )
        for table in {row[0] for row in referring} - set(but_for):
            self.db.execute(f"DELETE FROM {table} WHERE vehicle = ?", [vehicle.key])
        query = "UPDATE vehicles SET specs = '{}', vin = NULL, drift_since = NULL, erasure = ? WHERE key = ?"
        self.db.execute(query, [erasure, vehicle.key])

    def vehicle(self, vehicle_id: str) -> VehicleRow:
        if found := self.find_vehicle(vehicle_id):
            return found
        raise SoftpedalError(
            f"There is no vehicle {vehicle_id!r} in {self.home}.", Run("trainer", "status", "list them")
        )

    def vehicle_ids(self, where: str = "1") -> dict[int, str]:
        return dict(self.db.execute(f"SELECT key, id FROM vehicles WHERE {where} ORDER BY id").fetchall())

    def ensure_vehicle(self, vehicle_id: str) -> VehicleRow:
        """For many IDs at once, look them up in `Plates` and call `add_vehicle`."""
        return self.find_vehicle(vehicle_id.strip()) or self.vehicle_by_key(self.add_vehicle(vehicle_id))

    def add_vehicle(self, vehicle_id: str, from_records: bool = False) -> int:
        insert = "INSERT INTO vehicles (id, specs, from_records) VALUES (?, '{}', ?)"
        return self.db.execute(insert, [checked_id(vehicle_id), from_records]).lastrowid or 0

    def find_vehicle(self, vehicle_id: str) -> VehicleRow | None:
        if exact := self._vehicles("id = ?", vehicle_id):
            return exact[0]
        wanted = id_key(vehicle_id)
        keys = [key for key, name in self.vehicle_ids().items() if id_key(name) == wanted][:1]
        # Nobody chose the spelling of a plate that came from a workshop's file.
        keys = keys or Plates(self.vehicle_ids("from_records")).matching(vehicle_id)
        return self.vehicle_by_key(keys[0]) if len(keys) == 1 else None

    def save_vehicle(self, vehicle: VehicleRow) -> None:
        self.refuse_if_erased(vehicle)
        if vehicle.specs != self.vehicle_by_key(vehicle.key).specs:
            # Its trips wait to be graded again, and no page shows figures that rest on the old facts.
            self.db.execute("DELETE FROM summaries WHERE vehicle = ?", [vehicle.key])
            self.db.execute("UPDATE trips SET day = NULL WHERE vehicle = ?", [vehicle.key])
        query = "UPDATE vehicles SET specs = ?, drift_since = ?, vin = ? WHERE key = ?"
        self.db.execute(query, [as_json(vehicle.specs), vehicle.drift_since, vehicle.vin, vehicle.key])

    def trips(self, vehicle: VehicleRow, where: str = "1", *arguments: object) -> list[TripRow]:
        query = f"SELECT {', '.join(TripRow._fields)} FROM trips WHERE vehicle = ? AND {where} ORDER BY start"
        rows = (TripRow(*row) for row in self.db.execute(query, [vehicle.key, *arguments]))
        return [
            row._replace(specs=_specs(row.specs), calibration=msgspec.json.decode(str(row.calibration))) for row in rows
        ]

    def totals(self, where: str = "1") -> dict[int, tuple[int, int, float, int]]:
        """For each vehicle's key: trips, seconds, kilometres, and the end of the newest."""
        query = "SELECT vehicle, count(*), sum(duration_s), sum(distance_km), max(start + duration_s) FROM trips"
        return {row[0]: row[1:] for row in self.db.execute(f"{query} WHERE {where} GROUP BY vehicle")}

    def add_trip(self, vehicle: VehicleRow, trip: TripRow) -> None:
        self.refuse_if_erased(vehicle)
        row = trip._asdict() | {
            "vehicle": vehicle.key,
            "specs": as_json(trip.specs),
            "calibration": as_json(trip.calibration),
            "driver": trip.driver and self.spelling_of(trip.driver),
        }
        self.db.execute(f"INSERT INTO trips ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])

    def delete_trip(self, vehicle: VehicleRow, trip_id: str) -> None:
        self.db.execute("DELETE FROM trips WHERE vehicle = ? AND id = ?", [vehicle.key, trip_id])
        self.db.execute("DELETE FROM summaries WHERE vehicle = ? AND trip = ?", [vehicle.key, trip_id])

    def add_aliases(self, vehicle: VehicleRow, earlier_ids: set[str], trip_id: str) -> None:
        rows = [(vehicle.key, alias, trip_id) for alias in earlier_ids]
        self.db.conn.executemany("UPDATE aliases SET trip = ?3 WHERE vehicle = ?1 AND trip = ?2", rows)
        self.db.conn.executemany("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", rows)

    def ids_of(self, vehicle: VehicleRow, trip_id: str) -> list[str]:
        """A trip's own, and those of the records that were joined into it."""
        rows = self.db.execute("SELECT alias FROM aliases WHERE vehicle = ? AND trip = ?", [vehicle.key, trip_id])
        return [trip_id, *(row[0] for row in rows)]

    def spelling_of(self, driver: str) -> str:
        """As the name was first typed, so that one driver's trips are not split."""
        if self.db.execute("SELECT 1 FROM trips WHERE driver = ?", [driver]).fetchone():
            return driver
        names = (row[0] for row in self.db.execute("SELECT DISTINCT driver FROM trips WHERE driver IS NOT NULL"))
        return next((name for name in names if id_key(name) == id_key(driver)), driver)

    def assign(self, vehicle: VehicleRow, trip_ids: list[str], driver: str | None) -> None:
        name = driver and self.spelling_of(driver)
        rows = [(name, vehicle.key, trip_id) for trip_id in trip_ids]
        self.db.conn.executemany("UPDATE trips SET driver = ? WHERE vehicle = ? AND id = ?", rows)

    def summary_bases(self, vehicle: VehicleRow) -> dict[str, str]:
        return dict(self.db.execute("SELECT trip, basis FROM summaries WHERE vehicle = ?", [vehicle.key]).fetchall())

    def summaries(self, trips: Iterable[tuple[int, str]]) -> list[Summary | None]:
        """For each vehicle's key and trip's id."""
        rows = (
            self.db.execute("SELECT summary FROM summaries WHERE vehicle = ? AND trip = ?", trip).fetchone()
            for trip in trips
        )
        return [row and msgspec.json.decode(row[0], type=Summary) for row in rows]

    def save_summaries(self, vehicle: VehicleRow, basis: str, summaries: dict[str, Summary]) -> None:
        """Of the trips that are still there."""
        rows = [(basis, as_json(summary), vehicle.key, trip_id) for trip_id, summary in summaries.items()]
        query = "INSERT OR REPLACE INTO summaries SELECT vehicle, id, ?, ? FROM trips WHERE vehicle = ? AND id = ?"
        self.db.conn.executemany(query, rows)
        self.db.conn.executemany(
            f"UPDATE trips SET day = start / {DAY_S}, grade = ?, fuel_l = ?, estimated = ?, co2_kg = ?, events = ?,"
            " lost_l = ? WHERE vehicle = ? AND id = ?",
            [
                (
                    s.grade,
                    s.fuel_l,
                    s.fuel_estimated,
                    s.co2_kg,
                    sum(not e.emergency for e in s.events),
                    sum(s.lost_l.values()),
                    vehicle.key,
                    trip_id,
                )
                for trip_id, s in summaries.items()
            ],
        )

    def has_file(self, vehicle: VehicleRow, digest: str) -> bool:
        query = "SELECT 1 FROM imported_files WHERE vehicle = ? AND digest = ?"
        return self.db.execute(query, [vehicle.key, digest]).fetchone() is not None

    def note_file(self, vehicle: VehicleRow, digest: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO imported_files VALUES (?, ?)", [vehicle.key, digest])

    def want_again(self, vehicle: VehicleRow, trip_id: str) -> None:
        """Lets the trip's log be imported once more, and its unit send it once more."""
        self.db.conn.executemany("DELETE FROM receipts WHERE trip = ?", zip(self.ids_of(vehicle, trip_id)))
        self.forget_files(vehicle)

    def forget_files(self, vehicle: VehicleRow) -> None:
        """The vehicle's logs are read again at their next import, and not passed over as known."""
        self.db.execute("DELETE FROM imported_files WHERE vehicle = ?", [vehicle.key])

    def receipts(self, vehicle: VehicleRow) -> dict[str, str | None]:
        """The ids of the trips that the vehicle's units have delivered, each with the hash of its driver's name."""
        return dict(self.db.execute("SELECT trip, driver_mark FROM receipts WHERE vehicle = ?", [vehicle.key]))

    def was_received(self, trip_id: str, vehicle: VehicleRow | None = None) -> bool:
        """From this vehicle's units, or from any."""
        query = "SELECT 1 FROM receipts WHERE trip = ? AND vehicle = coalesce(?, vehicle)"
        return self.db.execute(query, [trip_id, vehicle and vehicle.key]).fetchone() is not None

    def add_receipt(self, vehicle: VehicleRow, trip_id: str, driver: str | None, doubted: bool = False) -> None:
        self.db.execute(
            "INSERT INTO receipts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET driver_mark = excluded.driver_mark",
            [vehicle.key, trip_id, name_hash("driver", driver) if driver else "", doubted],
        )

    def received_as(self, vehicle: VehicleRow, trip_id: str) -> list[tuple[VehicleRow, TripRow]]:
        """The stored trip that this vehicle's unit knows by this id. It may have been joined, or reassigned."""
        keys = [row[0] for row in self.db.execute("SELECT vehicle FROM receipts WHERE trip = ?", [trip_id])]
        stored_as = "id IN (?2, (SELECT trip FROM aliases WHERE vehicle = ?1 AND alias = ?2))"
        found = [(row, trip) for row in map(self.vehicle_by_key, keys) for trip in self.trips(row, stored_as, trip_id)]
        return [(row, trip) for row, trip in found if row.key == vehicle.key] or found

    def doubted_trips(self) -> dict[int, list[str]]:
        """For each vehicle's key, the trips that its units sent after an erasure, and that may be older than it."""
        found: dict[int, list[str]] = {}
        for key, trip_id in self.db.execute("SELECT vehicle, trip FROM receipts WHERE doubted"):
            found.setdefault(key, []).append(trip_id)
        return found

    def end_doubts(self, vehicle: VehicleRow) -> None:
        self.db.execute("UPDATE receipts SET doubted = 0 WHERE doubted AND vehicle = ?", [vehicle.key])

    def fills(self, vehicle: VehicleRow) -> list[FillRow]:
        query = f"SELECT {', '.join(FillRow._fields)} FROM fills WHERE vehicle = ? ORDER BY time, place"
        return [FillRow(*row) for row in self.db.execute(query, [vehicle.key])]

    def keys_with_models(self) -> set[int]:
        return {row[0] for row in self.db.execute("SELECT vehicle FROM models WHERE name LIKE 'fuel%'")}

    def learnt(self, vehicle: VehicleRow) -> Learnt:
        rows = self.db.execute("SELECT name, entry, graph FROM models WHERE vehicle = ? ORDER BY rowid", [vehicle.key])
        parts = {name: Exported(msgspec.json.decode(entry, type=ModelEntry), graph) for name, entry, graph in rows}
        query = "SELECT about, trained_until, trained_s, checked_until, tried_s FROM learnt WHERE vehicle = ?"
        row = self.db.execute(query, [vehicle.key]).fetchone()
        return Learnt(parts, msgspec.json.decode(row[0], type=Manifest), *row[1:]) if row else Learnt(parts, BLANK)

    def save_learnt(self, vehicle: VehicleRow, learnt: Learnt) -> None:
        self.refuse_if_erased(vehicle)
        self.db.execute("DELETE FROM models WHERE vehicle = ?", [vehicle.key])
        rows = [(vehicle.key, name, as_json(part.entry), part.graph) for name, part in learnt.parts.items()]
        self.db.conn.executemany("INSERT INTO models VALUES (?, ?, ?, ?)", rows)
        facts = [vehicle.key, as_json(learnt.about), *learnt[2:]]
        self.db.execute("INSERT OR REPLACE INTO learnt VALUES (?, ?, ?, ?, ?, ?)", facts)

    def add_training(self, vehicle: VehicleRow, time: int, report: object) -> None:
        query = "INSERT INTO trainings (vehicle, time, report) VALUES (?, ?, ?)"
        self.db.execute(query, [vehicle.key, time, as_json(report)])

    def last_training(self, vehicle: VehicleRow, having: str) -> dict[str, Any] | None:
        """The newest report that has this part, with its `time`."""
        query = (
            "SELECT time, report FROM trainings WHERE vehicle = ? AND json_extract(report, ?) NOTNULL ORDER BY key DESC"
        )
        row = self.db.execute(f"{query} LIMIT 1", [vehicle.key, f"$.{having}"]).fetchone()
        return {"time": row[0], **msgspec.json.decode(row[1])} if row else None

    def _vehicles(self, where: str, *arguments: object) -> list[VehicleRow]:
        rows = self.db.execute(
            f"SELECT key, id, specs, drift_since, vin, erasure FROM vehicles WHERE {where}", arguments
        )
        return [VehicleRow(key, name, _specs(specs), *rest) for key, name, specs, *rest in rows]


@lru_cache(maxsize=256)
def _specs(text: Any) -> Specs:
    return msgspec.json.decode(text, type=Specs)
