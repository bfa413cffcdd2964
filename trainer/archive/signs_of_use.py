"""What tells whether a vehicle is in use, and whether the other units get through."""

from typing import NamedTuple

from edge.core.measures import DAY_S
from trainer.archive.catalogue import Catalogue, VehicleRow, vehicle_condition


class Use(NamedTuple):
    last_trip: int | None
    last_fill: int | None
    """Of those that were imported, as from a fuel card."""


def uses(catalogue: Catalogue, only: VehicleRow | None, now: float) -> dict[int, Use]:
    """Of the vehicles that have a unit, by key."""
    rows = catalogue.db.execute(
        "SELECT vehicle, (SELECT max(start) FROM trips WHERE vehicle = units.vehicle),"
        " (SELECT max(time) FROM fills WHERE vehicle = units.vehicle AND time <= ?)"
        f" FROM units WHERE {vehicle_condition(only)}",
        [now],
    )
    return {key: Use(*use) for key, *use in rows}


def km_on_record(catalogue: Catalogue, vehicle_key: int, since: int, now: float) -> float:
    """How far the odometer has risen between the services and repairs since then."""
    known = "WHERE vehicle = ?1 AND time BETWEEN ?2 AND ?3 AND odometer_km > 0"
    query = f"SELECT time, odometer_km FROM services {known} UNION ALL SELECT time, odometer_km FROM repairs {known}"
    readings = sorted(catalogue.db.execute(query, [vehicle_key, since, now]))
    return readings[-1][1] - readings[0][1] if readings else 0.0


def days_driven(catalogue: Catalogue, vehicle_key: int, until: int, days: int) -> int:
    """On how many of the days before `until` the vehicle had a trip."""
    query = "SELECT count(DISTINCT (?2 - start) / ?3) FROM trips WHERE vehicle = ?1 AND start > ?4 AND start <= ?2"
    return int(catalogue.db.execute(query, [vehicle_key, until, DAY_S, until - days * DAY_S]).fetchone()[0])


def network_contacts(catalogue: Catalogue) -> dict[str, tuple[int, int]]:
    """Each unit that last came by network: when, and on which listening day."""
    rows = catalogue.db.execute(
        "SELECT id, last_seen, heard_on FROM units WHERE last_seen NOTNULL AND NOT revoked"
        """ AND health NOT LIKE '%"by_stick":true%'"""
    )
    return {unit_id: (seen, day) for unit_id, seen, day in rows}
