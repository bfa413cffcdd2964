"""What has been erased, and whether a unit's trip came before that. No date is asked, as any clock can be wrong.

Erasures are numbered. When a unit first names a trip, the trainer notes which erasures are certainly later than it.
"""

import secrets
import time
from collections.abc import Iterable
from itertools import product
from typing import Literal, NamedTuple

from edge.core.names import Owner, name_hash
from edge.sensors.clock import unbroken_run
from trainer.archive.catalogue import Catalogue, VehicleRow

Verdict = Literal["erased", "doubtful", "clear"]
# As the owner of an erased trip: it may not be imported for any vehicle.
ANY_VEHICLE = ""


class Erasure(NamedTuple):
    number: int
    mark: str
    """The hash of the vehicle's or driver's name."""
    vin_mark: str | None
    token: str
    clock: str | None
    monotonic_s: float | None

    def covers(self, owner: Owner, driver: str | None) -> bool:
        """Whether it is of this vehicle or driver. Where both have a VIN that decides, as a unit can be moved."""
        if driver and self.mark == name_hash("driver", driver):
            return True
        if owner.vin and self.vin_mark:
            return self.vin_mark == name_hash("vin", owner.vin)
        return self.mark == name_hash("vehicle", owner.name)


class Sighting(NamedTuple):
    last_earlier: int
    """Erasures up to this number came before the trip."""
    first_later: int
    """Those from this number on came after it. Of the ones between, nobody knows."""


def all_erasures(catalogue: Catalogue) -> list[Erasure]:
    """Every erasure, oldest first."""
    rows = catalogue.db.execute(f"SELECT {', '.join(Erasure._fields)} FROM erasures ORDER BY number")
    return [Erasure(*row) for row in rows]


def newest_number(catalogue: Catalogue) -> int:
    return int(catalogue.db.execute("SELECT coalesce(max(number), 0) FROM erasures").fetchone()[0])


def add_erasure(catalogue: Catalogue, mark: str, vin_mark: str | None = None) -> int:
    row = [mark, vin_mark, secrets.token_hex(8), unbroken_run(), time.monotonic()]
    query = "INSERT INTO erasures (mark, vin_mark, token, clock, monotonic_s) VALUES (?, ?, ?, ?, ?)"
    return catalogue.db.execute(query, row).lastrowid or 0


def erased_since(catalogue: Catalogue, number: int, driver: str) -> bool:
    query = "SELECT 1 FROM erasures WHERE number > ? AND mark = ?"
    return catalogue.db.execute(query, [number, name_hash("driver", driver)]).fetchone() is not None


def last_erasure_of(catalogue: Catalogue, vehicle: VehicleRow) -> Erasure | None:
    return next((erasure for erasure in all_erasures(catalogue) if erasure.number == vehicle.erasure), None)


def note_sightings(catalogue: Catalogue, vehicle_name: str, sightings: dict[str, Sighting]) -> None:
    """Stores where each trip stands among the erasures. One that is named again keeps all that is known of it."""
    owner = name_hash("vehicle", vehicle_name)
    catalogue.db.conn.executemany(
        "INSERT INTO sightings VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET first_later = excluded.first_later WHERE excluded.first_later < first_later",
        [(one, owner, *sighting) for one, sighting in sightings.items()],
    )


def verdict_on(catalogue: Catalogue, trip_id: str, vehicle_name: str, covering: Iterable[Erasure]) -> Verdict:
    """Whether the trip is older than one of `covering`, the erasures of its vehicle and driver."""
    if not (numbers := [erasure.number for erasure in covering]):
        return "clear"
    query = "SELECT last_earlier, first_later FROM sightings WHERE trip = ? AND owner = ?"
    row = catalogue.db.execute(query, [trip_id, name_hash("vehicle", vehicle_name)]).fetchone()
    if row and max(numbers) >= Sighting(*row).first_later:
        return "erased"
    return "clear" if row and max(numbers) <= Sighting(*row).last_earlier else "doubtful"


def note_erased(catalogue: Catalogue, ids: Iterable[str], vehicle_name: str) -> None:
    """Notes the ids as erased for this vehicle alone, as the same log can be filed under two."""
    owner = name_hash("vehicle", vehicle_name)
    catalogue.db.conn.executemany("INSERT OR IGNORE INTO erased_trips VALUES (?, ?)", [(one, owner) for one in ids])


def note_erased_everywhere(catalogue: Catalogue, ids: list[str], name: str, for_all_vehicles: bool) -> None:
    """Notes the ids as erased under each name that a unit may know them by, but not for a vehicle with its own copy."""
    db, owners = catalogue.db, {name_hash("vehicle", name)}
    for trip_id in ids:
        own_copy = (
            "EXISTS (SELECT 1 FROM trips WHERE vehicle = vehicles.key AND id = ?1)"
            " OR EXISTS (SELECT 1 FROM aliases WHERE vehicle = vehicles.key AND alias = ?1)"
        )
        query = f"SELECT key, id, {own_copy} FROM vehicles JOIN receipts ON vehicle = key WHERE trip = ?1"
        named = {row[0] for row in db.execute("SELECT owner FROM sightings WHERE trip = ?", [trip_id])}
        for key, receiver, has_own_copy in db.execute(query, [trip_id]).fetchall():
            if has_own_copy:
                named.discard(name_hash("vehicle", receiver))
            else:
                named.add(name_hash("vehicle", receiver))
                db.execute("DELETE FROM receipts WHERE vehicle = ? AND trip = ?", [key, trip_id])
        owners |= named
    if for_all_vehicles:
        owners.add(ANY_VEHICLE)
    db.conn.executemany("INSERT OR IGNORE INTO erased_trips VALUES (?, ?)", product(ids, owners))


def erased_ids(catalogue: Catalogue, vehicle_name: str) -> set[str]:
    query = "SELECT trip FROM erased_trips WHERE owner = ?"
    return {row[0] for row in catalogue.db.execute(query, [name_hash("vehicle", vehicle_name)])}


def is_erased(catalogue: Catalogue, ids: Iterable[str], vehicle_name: str, *, for_import: bool = False) -> bool:
    owner = name_hash("vehicle", vehicle_name)
    query = "SELECT 1 FROM erased_trips WHERE owner IN (?, ?) AND trip = ?"
    return any(
        catalogue.db.execute(query, [owner, ANY_VEHICLE if for_import else owner, one]).fetchone() for one in ids
    )


def is_erased_anywhere(catalogue: Catalogue, trip_id: str) -> bool:
    return catalogue.db.execute("SELECT 1 FROM erased_trips WHERE trip = ?", [trip_id]).fetchone() is not None


def allow_again(catalogue: Catalogue, ids: Iterable[str], vehicle_name: str) -> None:
    rows = [(name_hash("vehicle", vehicle_name), ANY_VEHICLE, one) for one in ids]
    catalogue.db.conn.executemany("DELETE FROM erased_trips WHERE owner IN (?, ?) AND trip = ?", rows)


def delete_transient_copies(catalogue: Catalogue) -> None:
    """Deletes unfinished uploads and kept analyses, which may hold erased data. Both are made again."""
    catalogue.db.execute("DELETE FROM pieces")
    catalogue.db.execute("DELETE FROM analyses")


def delete_empty_sheets(catalogue: Catalogue) -> None:
    """Forgets the imported files that have no rows left, as a file of one vehicle is often named after it."""
    catalogue.db.execute("DELETE FROM sheets WHERE key NOT IN (SELECT sheet FROM sheet_rows)")
