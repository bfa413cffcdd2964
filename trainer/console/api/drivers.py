"""The drivers."""

from typing import Annotated

import msgspec
from fastapi import Query
from starlette.exceptions import HTTPException

from trainer.archive import rollups
from trainer.archive.rollups import Scope
from trainer.archive.trips import spelling_of
from trainer.console.api.routing import LIMIT, Days, During, Limit, Offset, Open, Page, Routes, Search, page_of
from trainer.console.api.totals import Sums, Trend, sums_of, trend_of
from trainer.console.pages.drivers import keep_league_fresh
from trainer.services.league import MIN_KM, League, OwnStanding, league, own_standing
from trainer.services.searching import matches

routes = Routes("Drivers")


class Driver(msgspec.Struct):
    """`grade` is that of the last ten trips, whatever the period. A null name gathers the unknown drivers' trips."""

    name: str | None
    grade: int | None
    earlier_grade: int | None
    sums: Sums


class DriverInFull(msgspec.Struct):
    period: Days
    driver: Driver
    trend: Trend
    league: OwnStanding


@routes.get("/drivers")
def drivers(view: Open, period: During, q: Search = "", limit: Limit = LIMIT, offset: Offset = 0) -> Page[Driver]:
    """The drivers by name, each with their totals."""
    with view.reading():
        found = rollups.by_driver(view.catalogue, period)
        names = sorted((name for name in found if matches(q, name or "")), key=lambda name: (not name, name))
        shown = [
            Driver(name, *rollups.grades_of(view.catalogue, Scope(driver=name)), sums_of(found[name], view.words))
            for name in names[offset : offset + limit]
        ]
    return page_of(shown, len(names), offset, period)


@routes.get("/driver")
def driver(view: Open, name: str, period: During) -> DriverInFull:
    """One driver, and their course over the period."""
    with view.reading():
        scope = Scope(driver=spelling_of(view.catalogue, name))
        if rollups.last_start(view.catalogue, scope) is None:
            raise HTTPException(404, "No trips have that driver.")
        grades = rollups.grades_of(view.catalogue, scope)
    trend, own = trend_of(view, scope, period), own_standing(view.catalogue, driver=name, period=period)
    keep_league_fresh(view)
    return DriverInFull(Days.of(period), Driver(scope.driver, *grades, trend.sums), trend, own)


@routes.get("/league")
def drivers_league(view: Open, period: During, min_km: Annotated[float, Query(ge=0, le=1e7)] = MIN_KM) -> League:
    """The drivers, ranked by energy beyond their vehicles' need. While `trips_waiting` is not 0, ask again later."""
    keep_league_fresh(view)
    return league(view.catalogue, period=period, min_km=min_km)
