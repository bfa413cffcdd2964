"""Listing, enrolling and revoking units."""

from base64 import b64encode
from typing import Annotated

import msgspec
from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from edge.core.settings import Positions
from edge.protocol.enrolment import Enrolment
from trainer.console.access import may_change
from trainer.console.confirming import Confirm, Question
from trainer.console.paging import Page, paged
from trainer.console.view import Open
from trainer.hub.addresses import Listening
from trainer.hub.enrolment import tidy_url
from trainer.services import units
from trainer.services.diagnosis import Condition
from trainer.services.previews import DRY_RUN, Consent
from trainer.services.unit_status import list_reports, unit_in_full
from trainer.wording import unit_status as said
from trainer.wording.units import lines_of_enrolling, lines_of_revoking, warnings_on_urls

router = APIRouter()
Text = Annotated[str, Form()]
PAGE = "/data/units"


@router.get(PAGE)
def listing(
    view: Open, request: Request, q: str = "", condition: Condition | None = None, page: Page = 1
) -> HTMLResponse:
    listening: Listening = request.app.state.listening
    listed = list_reports(view.catalogue, search=q, condition=condition)
    in_full = bool(q or condition) or len(listed.units) <= said.FEW_UNITS
    values = paged(listed.units, page, q) | {"listed": listed, "condition": condition, "in_full": in_full}
    return view.page("units", **values, said=said, listening=listening, urls=listening.reachable_urls())


@router.get(PAGE + "/{unit}")
def one_unit(view: Open, unit: str) -> HTMLResponse:
    if (found := unit_in_full(view.catalogue, name=unit, with_log=may_change(view.user))) is None:
        raise HTTPException(404, "There is no such unit. Its vehicle may have been erased.")
    return view.page("unit", one=found.report, log=found.log, said=said)


@router.post("/data/enrol")
def enrol(
    view: Open,
    confirm: Confirm,
    request: Request,
    vehicle: Text,
    urls: Text,
    positions: Annotated[Positions | None, Form()] = None,
) -> Response:
    listening: Listening = request.app.state.listening
    addresses = [tidy_url(typed, listening.port) for typed in urls.replace(",", " ").split() or [""]]
    # A stated default would loosen the setting of a vehicle that was enrolled with no positions before.
    settings = {"privacy": {"positions": positions}} if positions else {}

    def question() -> Question:
        planned = units.preview_enrolment(view.catalogue, vehicle_id=vehicle, urls=addresses, settings=settings)
        lines = lines_of_enrolling(planned) + warnings_on_urls(addresses, listening)
        return Question(f"Enrol a unit for {planned.vehicle_id}?", lines, "Enrol it", PAGE, planned)

    def act(consent: Consent) -> Response:
        joining = units.enrol(
            view.catalogue, vehicle_id=vehicle, urls=addresses, settings=settings, shown=consent.shown
        )
        # The file is in the page, as the trainer stores no copy of its credential.
        return view.page(
            "enrolled", unit=msgspec.json.decode(joining, type=Enrolment), file=b64encode(joining).decode()
        )

    return confirm.ask_then(question, act)


@router.post("/data/revoke")
def revoke(view: Open, confirm: Confirm, key: Annotated[int, Form()], unit: Text) -> Response:
    row = view.vehicle(key)

    def question() -> Question:
        planned = units.revoke(view.catalogue, vehicle_id=row.id, unit_id=unit, consent=DRY_RUN)
        return Question("Revoke this unit?", lines_of_revoking(planned), "Revoke it", PAGE, planned)

    def act(consent: Consent) -> Response:
        units.revoke(view.catalogue, vehicle_id=row.id, unit_id=unit, consent=consent)
        return view.done("Unit revoked", [f"Unit {unit} of {row.id} is shut out. The vehicle's trips stay."], PAGE)

    return confirm.ask_then(question, act)
