"""All drivers, and their league."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from edge.coach.losses import KWH_PER_LITRE
from trainer.archive import rollups
from trainer.archive.jobs import Order
from trainer.archive.rollups import Grades, Scope, Totals
from trainer.console.paging import Page, paged
from trainer.console.view import Open, View
from trainer.league.standings import Standing
from trainer.services import league

router = APIRouter()


class Row(NamedTuple):
    name: str | None
    totals: Totals
    grades: Grades
    standing: Standing | None


# Only what the table shows, as each sum over 100,000 trips takes 5 ms.
_SUMMED = ("trips", "seconds", "km", "events", "lost_l", "lost_kwh")
_VERDICTS = ("better", "no clear difference", "worse")
# None sorts last, in either direction.
_SORT_KEYS: dict[str, Callable[[Row], Any]] = {
    # Driver 2 comes before Driver 10.
    "driver": lambda row: row.name and (row.name.casefold().rstrip("0123456789"), len(row.name), row.name),
    "rank": lambda row: row.standing and row.standing.rank,
    "excess": lambda row: row.standing and row.standing.excess_l_per_100km,
    "share": lambda row: row.standing and row.standing.excess_pct,
    "verdict": lambda row: row.standing and (_VERDICTS.index(row.standing.verdict), row.standing.rank),
    "trips": lambda row: row.totals.trips,
    "km": lambda row: row.totals.km,
    "grade": lambda row: row.grades.now,
    "before": lambda row: row.grades.before,
    "events": lambda row: row.totals.events_per_hour,
    "lost": lambda row: row.totals.lost_l + row.totals.lost_kwh / KWH_PER_LITRE,
}


def keep_league_fresh(view: View) -> str | None:
    """Gives why it failed last time, if it did."""
    if league.trips_waiting(view.catalogue):
        return view.in_background(Order("league"), "New trips are being added to the league.")
    return None


@router.get("/drivers")
def drivers(
    view: Open, sort: str = "rank", page: Page = 1, minimum: Annotated[float | None, Query(ge=0, le=1e7)] = None
) -> HTMLResponse:
    """`minimum` is in the console's unit of distance."""
    failure = keep_league_fresh(view)
    min_km = league.MIN_KM if minimum is None else minimum * view.words.units.km_per_unit
    found = league.league(view.catalogue, period=view.period, min_km=min_km)
    standings: dict[str | None, Standing] = {one.driver: one for one in found.standings}
    with view.reading():
        driven = rollups.by_driver(view.catalogue, view.period, _SUMMED)
    rows = [Row(name, totals, Grades(), standings.get(name)) for name, totals in driven.items()]
    sort = sort if sort.removeprefix("-") in _SORT_KEYS else "rank"
    if sort.removeprefix("-") in ("grade", "before"):
        rows = _with_grades(view, rows)
    shown = paged(_sorted(_sorted(rows, "driver"), sort), page, "")
    shown["rows"] = _with_grades(view, shown["rows"])
    kept = {"minimum": view.query.get("minimum")}
    return view.page("drivers", **shown, league=found, sort=sort, kept=kept, failure=failure)


def _with_grades(view: View, rows: list[Row]) -> list[Row]:
    """Each takes a query, so a page adds them only to the rows that it shows or sorts."""
    with view.reading():
        return [row._replace(grades=rollups.grades_of(view.catalogue, Scope(driver=row.name))) for row in rows]


def _sorted(rows: list[Row], sort: str) -> list[Row]:
    key = _SORT_KEYS[sort.removeprefix("-")]
    known = sorted((row for row in rows if key(row) is not None), key=key, reverse=sort.startswith("-"))
    return known + [row for row in rows if key(row) is None]
