"""The league of drivers, and keeping each trip's need up to date for it."""

import math

import msgspec
import numpy as np

from edge.core.errors import SoftpedalError
from edge.core.names import id_key
from trainer.archive import league as stored
from trainer.archive.catalogue import Catalogue
from trainer.archive.conditions import MeasuredTrip, dated_trips
from trainer.archive.league import Need
from trainer.archive.periods import Period
from trainer.league.needs import needs_of
from trainer.league.standings import Standing, standings_of
from trainer.savings.trips import MIN_KM as MIN_TRIP_KM
from trainer.savings.trips import as_arrays
from trainer.services import conditions
from trainer.services.grading import grade_waiting
from trainer.services.progress import OnProgress, unwatched

MIN_KM = 100.0
# More trips than this are fitted in parts, by their dates, which bounds the memory.
FITTED_TOGETHER = 100_000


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
    """By the needs that `update` has stored so far."""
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


def update(catalogue: Catalogue, *, on_progress: OnProgress = unwatched) -> list[str]:
    """Fits the needs again if any trip lacks one, and says why a trip could not be read."""
    grade_waiting(catalogue)
    with catalogue.transaction(write=False):
        waiting = stored.waiting_trips(catalogue)
    if not waiting:
        return []
    failures = conditions.update(catalogue, on_progress=on_progress)
    with catalogue.transaction(write=False):
        dated = stored.newest_first(catalogue)
    size = math.ceil(len(dated) / math.ceil(len(dated) / FITTED_TOGETHER)) if dated else 1
    for first in range(0, len(dated), size):
        if due := waiting.keys() & dated[first : first + size]:
            with catalogue.transaction(write=False):
                rows = dated_trips(catalogue, size, skip=first)
            unjudged = {trip: Need(0, 0, 0, 0, 0, *trip, waiting[trip]) for trip in due}
            needs = unjudged | {(need.vehicle, need.trip): need for need in _needs(rows)}
            with catalogue.transaction():
                stored.save_needs(catalogue, needs.values())
    return failures


def _needs(rows: list[MeasuredTrip]) -> list[Need]:
    rows = [row for row in rows if not row.private and row.conditions.motion and row.conditions.km >= MIN_TRIP_KM]
    if not rows:
        return []
    trips, metered = as_arrays(rows)
    driver = np.unique([row.driver or "" for row in rows], return_inverse=True)[1]
    needs = needs_of(trips, [row.conditions.motion for row in rows], metered, driver)
    figures = np.column_stack((np.exp(-needs.excess), needs.noise, needs.route, needs.season)).tolist()
    return [Need._make((*own, row.vehicle, row.id, row.driver)) for own, row in zip(figures, rows, strict=True)]
