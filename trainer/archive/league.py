"""Each trip's need, and the sums of those by driver and vehicle."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from edge.coach.losses import KWH_PER_LITRE
from edge.store.sqlite import as_json
from trainer.archive.catalogue import Catalogue
from trainer.archive.periods import Period

_USED_L = f"(coalesce(fuel_l, 0) + coalesce(battery_kwh, 0) / {KWH_PER_LITRE})"
_WAITING = "need_share IS NULL AND dated AND NOT private AND NOT positions_gone"


class Need(NamedTuple):
    share: float
    """Of the energy that the trip used, so a new calibration moves it too. 0 if the trip cannot be judged."""
    noise: float
    route: float
    season_x: float
    season_y: float
    """These four are explained in trainer/league/needs.py."""
    vehicle: int
    trip: str
    driver: str | None


class Sums(NamedTuple):
    """Of one driver's trips in one vehicle."""

    driver: str
    vehicle: int
    trips: int
    km: float
    used_l: float
    need_l: float
    noise_l: float
    noise_l_squared: float
    route_l: float
    season_x_l: float
    season_y_l: float
    fuel_l: float
    estimated_trips: float


def count_waiting(catalogue: Catalogue) -> int:
    """How many trips need a fit. Those of unknown drivers count in a fit, but nobody waits for them."""
    return int(catalogue.db.execute(f"SELECT count(*) FROM trips WHERE {_WAITING} AND driver NOTNULL").fetchone()[0])


def waiting_trips(catalogue: Catalogue) -> dict[int, Need]:
    """The trips that have no need yet, by their keys. Each has the need of one that cannot be judged."""
    rows = catalogue.db.execute(f"SELECT key, vehicle, id, driver FROM trips WHERE {_WAITING}")
    return {key: Need(0, 0, 0, 0, 0, *trip) for key, *trip in rows}


def shares_of(catalogue: Catalogue, keys: Collection[int]) -> dict[tuple[int, str], float]:
    """The `Need.share` of those of these trips that have been judged, by their vehicle's key and their id."""
    query = "SELECT vehicle, id, need_share FROM trips WHERE key IN (SELECT value FROM json_each(?)) AND need_share > 0"
    return {(key, trip_id): share for key, trip_id, share in catalogue.db.execute(query, [as_json(list(keys))])}


def save_needs(catalogue: Catalogue, needs: Iterable[Need]) -> None:
    """A trip that has lost its positions keeps the need that it had. One that changed its driver meanwhile waits."""
    catalogue.db.conn.executemany(
        "UPDATE trips SET need_share = ?, need_noise = ?, need_route = ?, season_x = ?, season_y = ?"
        " WHERE vehicle = ? AND id = ? AND driver IS ? AND NOT positions_gone",
        needs,
    )


def sums_of(catalogue: Catalogue, period: Period) -> list[Sums]:
    counted = f"""SELECT driver, vehicle, distance_km, {_USED_L} AS used, {_USED_L} * need_share AS need, need_noise,
        need_route, season_x, season_y, fuel_l, estimated FROM trips INDEXED BY trips_in_league
        WHERE need_share > 0 AND NOT private AND driver NOTNULL AND day NOTNULL AND {period.condition()}"""
    rows = catalogue.db.execute(
        f"""SELECT driver, vehicle, count(*), total(distance_km), total(used), total(need), total(need * need_noise),
        total(need * need_noise * need * need_noise), total(need * need_route), total(need * season_x),
        total(need * season_y), total(fuel_l), total(estimated) FROM ({counted}) WHERE used > 0 GROUP BY 1, 2"""
    )
    return list(map(Sums._make, rows))
