"""Housekeeping: repair notes, drivers, units and imports."""

import math
from datetime import date, datetime, time
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from edge.core.errors import SoftpedalError
from edge.core.measures import epoch_s
from edge.core.settings import Positions, driver_name
from edge.tabular.cells import squash
from trainer.console.pages.exports import TABLES, download
from trainer.console.view import Open
from trainer.services import drivers, notes, records, units
from trainer.wording.drivers import lines_of_assigned
from trainer.wording.records import of_undone

router = APIRouter()
Text = Annotated[str, Form()]
SHOWN_NOTES, SHOWN_UNITS, SHOWN_IMPORTS = 50, 20, 20


@router.get("/data")
def data(view: Open, request: Request, q: str = "", page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
    imports = records.list_imports(view.catalogue)[::-1][:SHOWN_IMPORTS]
    matching = [one for one in units.list_units(view.catalogue) if squash(q) in squash(one.vehicle_id)]
    end = page * SHOWN_UNITS
    found = {"imports": imports, "units": matching[end - SHOWN_UNITS : end], "more": len(matching) > end}
    return view.page("data", **found, tables=TABLES, q=q, page=page, port=request.app.state.units_port)


@router.post("/data/undo")
def undo(view: Open, number: Annotated[int, Form(le=2**31)]) -> HTMLResponse:
    undone = records.undo_import(view.catalogue, number=number)
    return view.done(f"Import {number} is undone", [of_undone(undone)], "/data")


@router.get("/data/notes")
def review(view: Open) -> HTMLResponse:
    unsure = notes.review(view.catalogue)
    return view.page("notes", unsure=unsure[:SHOWN_NOTES], count=len(unsure))


@router.post("/data/notes")
def correct(view: Open, note: Text, system: Text) -> Response:
    notes.correct(view.catalogue, note=note, system=system)
    return RedirectResponse("/data/notes", 303)


@router.post("/data/assign")
def assign(
    view: Open,
    vehicle: Text,
    driver: Text = "",
    trip: Text = "",
    since: Annotated[date | None, Form()] = None,
    until: Annotated[date | None, Form()] = None,
) -> Response:
    try:
        name = driver_name(driver) if driver.strip() else None
    except ValueError as error:
        raise SoftpedalError(f"{error}.") from error
    if not trip and not (since and until):
        raise SoftpedalError("Give the first and the last day.")
    ends = (datetime.combine(since, time.min), datetime.combine(until, time.max)) if since and until else ()
    first, last = [epoch_s(when, None) for when in ends] or (0, math.inf)
    result = drivers.assign(
        view.catalogue, vehicle_id=vehicle, driver=name, trip_ids=[trip] if trip else [], since=first, until=last
    )
    if trip:
        return RedirectResponse(f"/trips/{result.vehicle.key}/{trip}", 303)
    lines = lines_of_assigned(result, "change those on each trip's page")
    return view.done("Drivers assigned", lines, "/data")


@router.post("/data/enrol")
def enrol(view: Open, vehicle: Text, urls: Text, positions: Annotated[Positions | None, Form()] = None) -> Response:
    addresses = urls.replace(",", " ").split() or [""]
    # A stated default would loosen the setting of a vehicle that was enrolled with no positions before.
    settings = {"privacy": {"positions": positions}} if positions else {}
    joining = units.enrol(view.catalogue, vehicle_id=vehicle, urls=addresses, settings=settings)
    return download(joining.decode(), "enrolment.json")


@router.post("/data/revoke")
def revoke(view: Open, key: Annotated[int, Form()], unit: Text) -> HTMLResponse:
    row = view.vehicle(key)
    units.revoke(view.catalogue, vehicle_id=row.id, unit_id=unit)
    return view.done("Unit revoked", [f"Unit {unit} of {row.id} is shut out. The vehicle's trips stay."], "/data")
