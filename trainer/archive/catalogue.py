"""The trainer's database, and the vehicles in it. The modules beside this one hold the other subjects."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.core.errors import DamagedStoreError, ErasedError, Run, SoftpedalError
from edge.core.files import flush_folder, write_before_flush
from edge.core.names import id_key
from edge.core.vehicle import PowertrainType, Specs
from edge.store.sqlite import Sqlite, as_json, plain_errors
from trainer.archive.plates import Plates
from trainer.archive.schema import MIGRATIONS

FILE_NAME = "catalogue.db"
MAX_ID_LENGTH = 200
LIVE_TABLES = ("repairs", "facts", "fills", "unit_fills", "trips", "units", "receipts", "held", "releases")


class VehicleRow(NamedTuple):
    key: int
    id: str
    specs: Specs
    drift_since: int | None
    vin: str | None = None
    erasure: int = 0
    """The number of the erasure that last emptied it."""
    listed: Specs = Specs()
    """From the imported list of vehicles."""
    powertrain: PowertrainType | None = None
    """As its trips were last graded."""

    @property
    def known_powertrain(self) -> PowertrainType | None:
        return self.specs.powertrain or self.powertrain or self.listed.powertrain


# The owner of the models that all vehicles share.
FLEET = VehicleRow(0, "", Specs(), None)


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
        self._written_in: set[Path] = set()
        with super().transaction(write):
            yield
            for folder in self._written_in:
                flush_folder(folder)
        for path in self._spent:
            path.unlink(missing_ok=True)

    def write_before_commit(self, path: Path, data: bytes) -> None:
        """Writes a file all or nothing. It is on the disk before the transaction commits."""
        write_before_flush(path, data)
        self._written_in.add(path.parent)

    def remove_after_commit(self, paths: Iterable[Path]) -> None:
        self._spent += paths

    def copy_into(self, snapshot: "Catalogue") -> None:
        """Copies in one step, which sees one moment and keeps no writer waiting, and checks the copy."""
        with plain_errors(snapshot.path):
            self.db.conn.backup(snapshot.db.conn)
        if snapshot.db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise DamagedStoreError(f"{self.path} is damaged.")
        snapshot.check()

    def samples_path(self, vehicle: VehicleRow, trip_id: str) -> Path:
        # By key, since an ID may hold anything that a file name may not.
        return self.home / "samples" / str(vehicle.key) / f"{trip_id}.parquet"

    def vehicles(self) -> list[VehicleRow]:
        return self._in_use("1")

    def one_or_all(self, vehicle_id: str | None) -> list[VehicleRow]:
        return self.vehicles() if vehicle_id is None else [self.vehicle(vehicle_id)]

    def vehicles_to_train(self) -> list[VehicleRow]:
        """All but those that are known only from the fleet's records."""
        recorded = "SELECT vehicle FROM facts UNION SELECT vehicle FROM repairs EXCEPT SELECT vehicle FROM trips"
        return self._in_use(f"key NOT IN ({recorded})")

    def vehicles_with_releases(self) -> list[VehicleRow]:
        return self._in_use("key IN (SELECT vehicle FROM releases)")

    def vehicles_with_units(self) -> list[VehicleRow]:
        return self._in_use("key IN (SELECT vehicle FROM units WHERE NOT revoked)")

    def ungraded_vehicles(self) -> list[VehicleRow]:
        return self._in_use("key IN (SELECT vehicle FROM trips WHERE day IS NULL)")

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
        facts = "specs = '{}', listed = '{}', powertrain = NULL, vin = NULL, drift_since = NULL"
        query = f"UPDATE vehicles SET {facts}, erasure = ? WHERE key = ?"
        self.db.execute(query, [erasure, vehicle.key])

    def delete_vehicle(self, vehicle: VehicleRow) -> None:
        """Deletes the vehicle, and all that refers to it by a foreign key."""
        self.db.execute("DELETE FROM vehicles WHERE key = ?", [vehicle.key])

    def vehicle(self, vehicle_id: str) -> VehicleRow:
        if found := self.find_vehicle(vehicle_id):
            return found
        raise SoftpedalError(
            f"There is no vehicle {vehicle_id!r} in {self.home}.", Run("trainer", "status", "list them")
        )

    def vehicle_ids(self, only_from_records: bool = False) -> dict[int, str]:
        query = "SELECT key, id FROM vehicles WHERE from_records OR NOT ? ORDER BY id"
        return dict(self.db.execute(query, [only_from_records]).fetchall())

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
        keys = keys or Plates(self.vehicle_ids(only_from_records=True)).matching(vehicle_id)
        return self.vehicle_by_key(keys[0]) if len(keys) == 1 else None

    def save_vehicle(self, vehicle: VehicleRow) -> None:
        self.refuse_if_erased(vehicle)
        if vehicle.specs != self.vehicle_by_key(vehicle.key).specs:
            self.drop_summaries(vehicle)
        query = "UPDATE vehicles SET specs = ?, drift_since = ?, vin = ? WHERE key = ?"
        self.db.execute(query, [as_json(vehicle.specs), vehicle.drift_since, vehicle.vin, vehicle.key])

    def drop_summaries(self, vehicle: VehicleRow) -> None:
        """Its trips wait to be graded again, and no page shows figures that rest on the old facts."""
        self.db.execute("DELETE FROM summaries WHERE vehicle = ?", [vehicle.key])
        self.db.execute("DELETE FROM conditions WHERE vehicle = ?", [vehicle.key])
        self.db.execute("UPDATE trips SET day = NULL WHERE vehicle = ?", [vehicle.key])

    def _in_use(self, where: str) -> list[VehicleRow]:
        """The vehicles, without those that only replaced records name, such as a mistyped plate."""
        in_use = " OR ".join(f"EXISTS (SELECT 1 FROM {table} WHERE vehicle = vehicles.key)" for table in LIVE_TABLES)
        return self._vehicles(f"({where}) AND (NOT from_records OR specs != '{{}}' OR {in_use}) ORDER BY id")

    def _vehicles(self, where: str, *arguments: object) -> list[VehicleRow]:
        rows = self.db.execute(
            f"SELECT key, id, specs, drift_since, vin, erasure, listed, powertrain FROM vehicles WHERE {where}",
            arguments,
        )
        return [
            VehicleRow(key, name, specs_from(specs), since, vin, erasure, specs_from(listed), powertrain)
            for key, name, specs, since, vin, erasure, listed, powertrain in rows
        ]


@lru_cache(maxsize=256)
def specs_from(text: Any) -> Specs:
    return msgspec.json.decode(text, type=Specs)


def vehicle_condition(vehicle: VehicleRow | None) -> str:
    """SQL for the rows of one vehicle, or of all."""
    return f"vehicle = {vehicle.key}" if vehicle else "1"
