"""What each trip showed of the roads, without its ends, and how far the pooling of that has come."""

from collections.abc import Mapping
from typing import NamedTuple

from edge.protocol.packing import MAX_SECONDS
from edge.roads.layers import SUFFIX
from edge.roads.memory import FORMAT
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow, vehicle_condition

# A guessed date cannot show that a trip is earlier than the one that it would inform.
_MAY_BE_POOLED = "dated AND NOT no_positions AND NOT private AND NOT positions_gone"


class Listed(NamedTuple):
    """A trip whose passes may be pooled."""

    number: int
    """Passes that are stored later have a higher one."""
    vehicle: int
    driver: str | None
    end: int


class Progress(NamedTuple):
    """Where a pool stands: the fleet's, or one vehicle's own."""

    newest_number: int = 0
    basis: str = ""
    """What `basis_of` gave when it was pooled."""
    days: int = 0
    """The days with driving so far."""
    until: int = 0
    """When the newest trip ended."""
    stretches: int = 0


def unlearnt(catalogue: Catalogue) -> dict[int, set[str]]:
    """The ids of the trips that have no passes of this version, by their vehicle's key."""
    query = (
        f"SELECT vehicle, trips.id FROM trips JOIN vehicles ON vehicles.key = vehicle WHERE {_MAY_BE_POOLED}"
        f" EXCEPT SELECT vehicle, trip FROM passes WHERE format = {FORMAT}"
    )
    found: dict[int, set[str]] = {}
    for key, trip_id in catalogue.db.execute(query):
        found.setdefault(key, set()).add(trip_id)
    return found


def save_passes(catalogue: Catalogue, vehicle_key: int, packed: Mapping[str, bytes]) -> None:
    """Stores the passes of those of these trips that have not been erased meanwhile."""
    # A REPLACE would not be counted as a change.
    earlier = [(vehicle_key, trip_id) for trip_id in packed]
    catalogue.db.conn.executemany("DELETE FROM passes WHERE vehicle = ? AND trip = ?", earlier)
    catalogue.db.conn.executemany(
        "INSERT INTO passes (vehicle, trip, format, data)"
        f" SELECT vehicle, id, {FORMAT}, ?3 FROM trips WHERE vehicle = ?1 AND id = ?2 AND NOT positions_gone",
        [(vehicle_key, *row) for row in packed.items()],
    )


def delete_passes(catalogue: Catalogue, numbers: list[int]) -> None:
    catalogue.db.conn.executemany("DELETE FROM passes WHERE number = ?", zip(numbers))


def listed(catalogue: Catalogue, owner: VehicleRow, ended_by: float) -> list[Listed]:
    """The trips for a vehicle's own pool or for the FLEET's, in the order of their ends."""
    return _listed(catalogue, owner, ended_by, "1")


def listed_since(catalogue: Catalogue, owner: VehicleRow, ended_by: float, pool: Progress) -> list[Listed]:
    """Those of them that the pool lacks: learnt since, or left out then for being in the future."""
    whose = vehicle_condition(None if owner.key == FLEET.key else owner)
    waited = (
        "SELECT number FROM (SELECT vehicle, id AS trip FROM trips"
        f" WHERE {whose} AND start > {pool.until - MAX_SECONDS} AND start + duration_s > {pool.until})"
        " CROSS JOIN passes USING (vehicle, trip)"
    )
    learnt = f"SELECT number FROM passes WHERE {whose} AND number > {pool.newest_number}"
    return _listed(catalogue, owner, ended_by, f"number IN ({learnt} UNION ALL {waited})")


def count(catalogue: Catalogue, owner: VehicleRow) -> int:
    """How many trips have passes."""
    whose = vehicle_condition(None if owner.key == FLEET.key else owner)
    return int(catalogue.db.execute(f"SELECT count(*) FROM passes WHERE {whose}").fetchone()[0])


def basis_of(catalogue: Catalogue, owner: VehicleRow) -> str:
    """It changes whenever a trip that has passes is changed or removed. The catalogue's triggers count that."""
    own = f"SELECT passes_changed FROM vehicles WHERE key = {owner.key}"
    changes = catalogue.db.execute("SELECT changed FROM fleet_passes" if owner.key == FLEET.key else own).fetchone()
    return f"{FORMAT} {changes and changes[0]}"


def _listed(catalogue: Catalogue, owner: VehicleRow, ended_by: float, where: str) -> list[Listed]:
    whose = "1" if owner.key == FLEET.key else f"passes.vehicle = {owner.key}"
    # CROSS keeps the passes as the outer loop, and the plus keeps an index of all of them from being chosen.
    query = (
        "SELECT number, passes.vehicle, driver, start + duration_s AS ended FROM passes"
        " CROSS JOIN trips ON trips.vehicle = passes.vehicle AND trips.id = trip"
        f" CROSS JOIN vehicles ON vehicles.key = trips.vehicle WHERE {where} AND {whose} AND +format = {FORMAT}"
        f" AND {_MAY_BE_POOLED} AND ended <= ? ORDER BY ended, number"
    )
    return list(map(Listed._make, catalogue.db.execute(query, [ended_by])))


def content(catalogue: Catalogue, trip: Listed) -> bytes:
    return bytes(catalogue.db.execute("SELECT data FROM passes WHERE number = ?", [trip.number]).fetchone()[0])


def progress_of(catalogue: Catalogue, owner: VehicleRow) -> Progress:
    query = f"SELECT {', '.join(Progress._fields)} FROM pools WHERE vehicle = ?"
    return Progress(*catalogue.db.execute(query, [owner.key]).fetchone() or ())


def withheld(catalogue: Catalogue, owner: VehicleRow) -> bytes:
    """The passes that wait for more vehicles."""
    row = catalogue.db.execute("SELECT withheld FROM pools WHERE vehicle = ?", [owner.key]).fetchone()
    return bytes(row[0]) if row else b""


def save_pool(catalogue: Catalogue, owner: VehicleRow, progress: Progress, waiting: bytes) -> None:
    catalogue.db.execute("INSERT OR REPLACE INTO pools VALUES (?, ?, ?, ?, ?, ?, ?)", [owner.key, *progress, waiting])


def layer_files(catalogue: Catalogue, owner: VehicleRow) -> dict[str, bytes]:
    query = "SELECT name, content FROM data_files WHERE vehicle = ? AND name LIKE ?"
    return dict(catalogue.db.execute(query, [owner.key, f"%{SUFFIX}"]))


def delete_pool(catalogue: Catalogue, owner: VehicleRow, but_for: Mapping[str, bytes] = {}) -> None:
    """Deletes a pool's progress and its layers, but for those that are as given."""
    catalogue.db.execute("DELETE FROM pools WHERE vehicle = ?", [owner.key])
    gone = [name for name, content in layer_files(catalogue, owner).items() if but_for.get(name) != content]
    catalogue.db.conn.executemany(
        "DELETE FROM data_files WHERE vehicle = ? AND name = ?", [(owner.key, name) for name in gone]
    )
