"""One row for each trip: the energy that it measured, and the conditions that no driver or coach can change."""

from collections.abc import Collection, Mapping
from operator import attrgetter
from typing import NamedTuple

from edge.core.vehicle import PowertrainType
from edge.store.sqlite import as_json
from trainer.archive.catalogue import Catalogue, VehicleRow

# Raise it when trainer/savings/measuring.py changes what it gives, and the rows are made again.
FORMAT = 2


class Conditions(NamedTuple):
    km: float
    meter: str | None
    """How the energy was measured. Only trips with the same one compare. None if a model would have to fill in."""
    litres: float | None
    """As measured, with no calibration and no fuel trims."""
    battery_kwh: float | None
    """Net, out of the battery that drives the vehicle."""
    outside_c: float | None
    coolant_c: float | None
    """At the start."""
    climb_m: float | None
    """From start to end."""
    gained_j_per_kg: float
    """The energy of motion at the end less that at the start, for a log that begins or ends on the move."""
    roads: bytes
    """An array of `ROAD` in trainer/savings/measuring.py. It shows where the vehicle was."""
    motion: bytes = b""
    """An array of `MOTION` in trainer/savings/motion.py. So does this."""


class MeasuredTrip(NamedTuple):
    vehicle: int
    start: int
    parked_s: int | None
    """Since the vehicle's trip before."""
    powertrain: PowertrainType
    conditions: Conditions
    coached: bool | None = None
    fuel_l: float | None = None
    """As the pages show it, with its calibration. This and the rest are None until the trip is graded."""
    co2_kg: float | None = None
    lost_l: str | None = None
    lost_kwh: str | None = None
    """By habit, as JSON."""
    id: str = ""
    driver: str | None = None
    private: bool = False
    road_terms: str | None = None
    """What its roads added to its fuel, as JSON, once its positions have been deleted."""


def trips_behind(catalogue: Catalogue) -> dict[int, int]:
    """How many trips lack a row, by their vehicle's key."""
    query = f"""SELECT vehicle, sum(trips) FROM (
        SELECT vehicle, count(*) AS trips FROM trips GROUP BY 1 UNION ALL
        SELECT vehicle, -count(*) FROM conditions WHERE format = {FORMAT} GROUP BY 1
    ) GROUP BY 1 HAVING sum(trips)"""
    return dict(catalogue.db.execute(query).fetchall())


def measured_trips(catalogue: Catalogue, vehicle: VehicleRow, basis: str) -> set[str]:
    """The ids of the trips whose rows rest on these facts of the vehicle."""
    query = f"SELECT trip FROM conditions WHERE format = {FORMAT} AND vehicle = ? AND basis = ?"
    return {row[0] for row in catalogue.db.execute(query, [vehicle.key, basis])}


def save_conditions(catalogue: Catalogue, vehicle: VehicleRow, basis: str, rows: Mapping[str, Conditions]) -> None:
    """Stores the rows of those of these trips that have not been erased meanwhile."""
    catalogue.db.conn.executemany(
        f"INSERT OR REPLACE INTO conditions (vehicle, trip, format, basis, {', '.join(Conditions._fields)})"
        f" SELECT vehicle, id, {FORMAT}, ?{', ?' * len(Conditions._fields)} FROM trips WHERE vehicle = ? AND id = ?",
        [(basis, *row, vehicle.key, trip_id) for trip_id, row in rows.items()],
    )


def dated_trips(catalogue: Catalogue, among: Collection[int] | None = None, motion: bool = False) -> list[MeasuredTrip]:
    """The trips that have a row and a sure date, each vehicle's oldest first. `among` has the keys of those wanted.

    Only the league needs `motion`, which is half of a row.
    """
    columns = [name for name in Conditions._fields if motion or name != "motion"]
    before = "SELECT start + duration_s FROM trips WHERE vehicle = t.vehicle AND start < t.start AND dated"
    rows = catalogue.db.execute(
        f"""SELECT t.vehicle, start, max(start - ({before} ORDER BY start DESC), 0), coalesce(powertrain, 'combustion'),
        coached, fuel_l, co2_kg, json_extract(summary, '$.lost_l'), json_extract(summary, '$.lost_kwh'), t.id, driver,
        private, (SELECT road_terms FROM kept_summaries k WHERE k.vehicle = t.vehicle AND k.trip = t.id),
        c.{", c.".join(columns)}
        FROM trips t CROSS JOIN vehicles v ON v.key = t.vehicle
        CROSS JOIN conditions c ON c.vehicle = t.vehicle AND c.trip = t.id AND format = {FORMAT}
        LEFT JOIN summaries s ON s.vehicle = t.vehicle AND s.trip = t.id
        WHERE dated {"" if among is None else "AND t.key IN (SELECT value FROM json_each(?))"}""",
        [] if among is None else [as_json(list(among))],
    )
    found = [MeasuredTrip._make((*row[:4], Conditions(*row[13:]), *row[4:13])) for row in rows]
    return sorted(found, key=attrgetter("vehicle", "start"))


def newest_keys(catalogue: Catalogue, count: int, only: int | None = None) -> list[int]:
    """The keys of so many dated trips, newest first, of the fleet or of the vehicle with this key. -1 is all."""
    query = f"SELECT key FROM trips WHERE dated {'' if only is None else f'AND vehicle = {only}'} ORDER BY start DESC"
    return [row[0] for row in catalogue.db.execute(f"{query} LIMIT ?", [count])]


def placed_keys(catalogue: Catalogue) -> list[int]:
    """The keys of the trips whose positions have not been deleted."""
    return [row[0] for row in catalogue.db.execute("SELECT key FROM trips WHERE NOT positions_gone")]


def any_coached(catalogue: Catalogue) -> bool:
    return bool(catalogue.db.execute("SELECT 1 FROM trips WHERE coached").fetchone())


def count_unknown(catalogue: Catalogue) -> int:
    """How many trips do not say whether they were coached."""
    return int(catalogue.db.execute("SELECT count(*) FROM trips WHERE coached ISNULL").fetchone()[0])


def count_trips(catalogue: Catalogue) -> int:
    return int(catalogue.db.execute("SELECT count(*) FROM trips").fetchone()[0])


def state_of_trips(catalogue: Catalogue) -> list[object]:
    """Values that change whenever the trips or the fills have."""
    queries = (
        "SELECT (SELECT max(key) FROM trips), (SELECT count(*) FROM conditions)",
        "SELECT total(coached), count(coached) FROM trips",
        "SELECT count(day), total(fuel_l) FROM trips",
        "SELECT count(*), total(litres), total(time) FROM fills",
        "SELECT count(*), total(litres), total(time) FROM unit_fills",
    )
    return [catalogue.db.execute(query).fetchone() for query in queries]


def state_of_choices(catalogue: Catalogue) -> list[object]:
    """Values that change with each import of records, erasure and stated fact of a vehicle."""
    queries = (
        "SELECT count(*), total(time), total(undone) FROM imports",
        "SELECT max(number) FROM erasures",
        "SELECT group_concat(key || specs) FROM vehicles WHERE specs != '{}'",
    )
    return [FORMAT, *(catalogue.db.execute(query).fetchone() for query in queries)]
