"""The league of drivers."""

import math

import msgspec

from edge.core.errors import SoftpedalError
from edge.core.names import id_key
from trainer.archive import league as stored
from trainer.archive.catalogue import Catalogue
from trainer.archive.periods import Period
from trainer.league.standings import Standing, standings_of

MIN_KM = 100.0


class League(msgspec.Struct, frozen=True):
    first_day: str
    last_day: str
    min_km: float
    standings: list[Standing]
    """Best first. Empty until two drivers have reached `min_km`."""
    unranked_km: dict[str, float]
    """The other drivers who drove in the period, and how far in trips that count."""
    trips_waiting: int
    """They are not in it yet."""


class OwnStanding(msgspec.Struct, frozen=True):
    """All that a driver may see of the league. It names nobody else."""

    standing: Standing | None
    ranked_drivers: int
    km: float
    min_km: float


def league(catalogue: Catalogue, *, period: Period, min_km: float = MIN_KM) -> League:
    """By the needs that `needs.update` has stored so far."""
    if not 0 <= min_km < math.inf:
        raise SoftpedalError("The minimum distance must be a number, and not negative.")
    with catalogue.transaction(write=False):
        sums, waiting = stored.sums_of(catalogue, period), stored.count_waiting(catalogue)
    km: dict[str, float] = {}
    for one in sums:
        km[one.driver] = km.get(one.driver, 0) + one.km
    standings = standings_of([one for one in sums if km[one.driver] >= min_km])
    unranked = {name: round(km[name], 1) for name in sorted(km.keys() - {one.driver for one in standings})}
    return League(str(period.first), str(period.last), min_km, standings, unranked, waiting)


def own_standing(catalogue: Catalogue, *, driver: str, period: Period) -> OwnStanding:
    found, wanted = league(catalogue, period=period), id_key(driver)
    standing = next((one for one in found.standings if id_key(one.driver) == wanted), None)
    km = standing.km if standing else sum(km for name, km in found.unranked_km.items() if id_key(name) == wanted)
    return OwnStanding(standing, len(found.standings), km, found.min_km)


def trips_waiting(catalogue: Catalogue) -> int:
    with catalogue.transaction(write=False):
        return stored.count_waiting(catalogue)
