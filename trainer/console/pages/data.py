"""Housekeeping: repair notes, drivers, units and imports."""

from datetime import date, datetime, time
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from edge.core.errors import SoftpedalError
from edge.core.measures import epoch_s
from edge.core.settings import Positions, driver_name
from edge.tabular.cells import squash
from trainer.archive.units import list_units
from trainer.console.pages.exports import TABLES, download
from trainer.console.view import Open
from trainer.hub import enrolment
from trainer.records.history import list_imports, undo_import
from trainer.services import notes

router = APIRouter()
Text = Annotated[str, Form()]
SHOWN_NOTES, SHOWN_UNITS = 50, 20


@router.get("/data")
def data(view: Open, request: Request, q: str = "", page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
    with view.reading():
        imports, enrolled = list_imports(view.catalogue), list_units(view.catalogue, "NOT revoked")
    names = {key: name for name, key in view.keys.items()}
    enrolled = [unit for unit in reversed(enrolled) if squash(q) in squash(names[unit.vehicle])][
        (page - 1) * SHOWN_UNITS :
    ]
    found = {"imports": imports[::-1][:20], "units": enrolled[:SHOWN_UNITS], "more": len(enrolled) > SHOWN_UNITS}
    return view.page("data", **found, names=names, tables=TABLES, q=q, page=page, port=request.app.state.units_port)


@router.post("/data/undo")
def undo(view: Open, number: Annotated[int, Form(le=2**31)]) -> HTMLResponse:
    with view.catalogue.transaction():
        undone = undo_import(view.catalogue, number)
    return view.done(
        f"Import {number} is undone",
        [f"Removed {view.words.counted(undone.removed, 'row')}, and restored {undone.restored:,}."],
        "/data",
    )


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
    span = [epoch_s(when, None) for when in ends]
    with view.catalogue.transaction():
        row = view.catalogue.vehicle(vehicle)
        count, kept = view.catalogue.assign_among(row, name, {trip} if trip else set(), *span)
    if trip:
        return RedirectResponse(f"/trips/{row.key}/{trip}", 303)
    lines = [f"Gave {view.words.counted(count, 'trip')} of {row.id} to {name or 'nobody'}."]
    lines += [f"{kept} kept their driver. Change those on each trip's page."] * bool(kept)
    return view.done("Drivers assigned", lines, "/data")


@router.post("/data/enrol")
def enrol(view: Open, vehicle: Text, urls: Text, positions: Annotated[Positions | None, Form()] = None) -> Response:
    addresses = urls.replace(",", " ").split() or [""]
    with view.catalogue.transaction():
        joining = enrolment.enrol_unit(
            view.catalogue, vehicle, addresses, {"privacy": {"positions": positions}} if positions else {}
        )
    return download(joining.decode(), "enrolment.json")


@router.post("/data/revoke")
def revoke(view: Open, key: Annotated[int, Form()], unit: Text) -> HTMLResponse:
    row = view.vehicle(key)
    with view.catalogue.transaction():
        enrolment.revoke(view.catalogue, row, unit)
    return view.done("Unit revoked", [f"Unit {unit} of {row.id} is shut out. The vehicle's trips stay."], "/data")
