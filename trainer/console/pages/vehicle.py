"""A vehicle or a driver: trends, trips, and the coaching sheet."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from edge.core.readings import join
from edge.core.vehicle import POWERTRAINS
from trainer.archive import rollups
from trainer.archive.periods import ALL_TIME, Period
from trainer.archive.rollups import Scope
from trainer.archive.summaries import summaries_of
from trainer.console.charts import trends
from trainer.console.pages.drivers import keep_league_fresh
from trainer.console.paging import Page
from trainer.console.trip_events import name_of
from trainer.console.view import Open, View
from trainer.grid.results import Analysis
from trainer.services.league import own_standing
from trainer.services.notes import list_repairs
from trainer.services.overview import overview
from trainer.services.periods import period_of
from trainer.style.drivers import coaching
from trainer.training.grading import Grader, history_of

router = APIRouter()
PAGE_ROWS, ENGINE_TRIPS, SHEET_TRIPS = 20, 3, 30


def _period_with_trips(view: View, scope: Scope) -> Period:
    """The page's period, or all time if that has none of these trips."""
    with view.reading():
        drove = rollups.trips(view.catalogue, scope, 1, period=view.period)
    return view.period if drove else period_of(view.catalogue, ALL_TIME)


def _driving(view: View, scope: Scope, page: int) -> dict[str, Any]:
    if not view.period.choice:
        view.period = _period_with_trips(view, scope)
    with view.reading():
        timeline = rollups.timeline(view.catalogue, scope, view.period)
        grades = rollups.grades_of(view.catalogue, scope)
        trips = rollups.trips(view.catalogue, scope, PAGE_ROWS + 1, (page - 1) * PAGE_ROWS, view.period)
    charts = trends.over_time(timeline, {}, view.words)
    return {
        "timeline": timeline,
        "grades": grades,
        "charts": charts,
        "trips": trips[:PAGE_ROWS],
        "page": page,
        "more": len(trips) > PAGE_ROWS,
    }


@router.get("/vehicles/{key}")
def vehicle(view: Open, key: int, page: Page = 1) -> HTMLResponse:
    row, analysis = view.vehicle(key), view.analysis()
    with view.reading():
        status = overview(view.catalogue, row)[0]
    repairs = list_repairs(view.catalogue, vehicle_key=key, limit=25)
    found = analysis if isinstance(analysis, Analysis) and row.id in analysis.vehicles else None
    burns_fuel = POWERTRAINS[status.powertrain or "combustion"].burns_fuel
    return view.page(
        "vehicle",
        **_driving(view, Scope(key), page),
        burns_fuel=burns_fuel,
        vehicle=row,
        status=status,
        repairs=repairs,
        analysis=found,
    )


@router.get("/vehicles/{key}/engine")
def engine(view: Open, key: int) -> HTMLResponse:
    """The charts of gears and fuel. They load apart from the page, as this runs the vehicle's models."""
    grader = Grader(history_of(view.catalogue, view.vehicle(key)))
    parts = [grader.in_full(row)[1] for row in grader.history.trips[-ENGINE_TRIPS:]]
    names = ("speed_kmh", "rpm", "gear", "fuel_source", "fuel_lph", "fuel_model_lph")
    values = join([{name: part[name] for name in names} for part in parts]) if parts else None
    gears, fuel = (values and chart(values, view.words) for chart in (trends.gears, trends.measured_and_predicted))
    return view.page(
        "engine", gears=gears, fuel=fuel, count=len(parts), own=bool(grader.models.demand.entry.trained_on)
    )


@router.get("/driver")
def driver(view: Open, name: str, page: Page = 1) -> HTMLResponse:
    found = _driving(view, Scope(driver=name), page)
    if not found["timeline"].last_day:
        if view.own_only:
            return view.done("No trips yet", [f"Trips that carry the name {name} will be listed here."], "/account")
        raise HTTPException(404, "No trips have that driver.")
    keep_league_fresh(view)
    own = own_standing(view.catalogue, driver=name, period=view.period)
    return view.page("driver", **found, own=own, name=name)


@router.get("/sheet")
def sheet(view: Open, vehicle: int | None = None, driver: str | None = None) -> HTMLResponse:
    name, scope = driver or view.vehicle(vehicle or 0).id, Scope(vehicle, driver)
    # The sheet names its dates, so it may leave even a period that was chosen.
    period = _period_with_trips(view, scope)
    with view.reading():
        listed = rollups.trips(view.catalogue, scope, SHEET_TRIPS, period=period)
        timeline = rollups.timeline(view.catalogue, scope, period)
        summaries = summaries_of(view.catalogue, [(trip.vehicle, trip.id) for trip in listed])
        grades = rollups.grades_of(view.catalogue, scope)
    if not (graded := [(trip.start, summary) for trip, summary in zip(listed, summaries, strict=True) if summary]):
        raise HTTPException(404, f"{name} has no graded trips yet.")
    chart = trends.over_time(timeline, {}, view.words).get(f"Mean grade of each {timeline.step}")
    found = coaching(graded[::-1], view.words.terms.tariff)
    paths = {trip.start: f"/trips/{trip.vehicle}/{trip.id}" for trip in listed}
    worst = [(when, event, f"{paths[when - event.second]}?event={name_of(event)}#event") for when, event in found.worst]
    estimated = sum(summary.fuel_l or 0 for _, summary in graded if summary.fuel_estimated) / (found.total.fuel_l or 1)
    return view.page("sheet", name=name, sheet=found, worst=worst, estimated=estimated, chart=chart, grades=grades)
