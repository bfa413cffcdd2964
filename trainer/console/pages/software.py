"""The units' software: the stored versions, publishing, stopping and resuming them, and how far each unit is."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from fastapi.responses import HTMLResponse

from edge.protocol.messages import MAX_SEQUENCE
from trainer.console.confirming import Confirm, Confirmation, Question
from trainer.console.paging import Page, paged
from trainer.console.view import Open, View
from trainer.services import software_rollout
from trainer.services.previews import DRY_RUN, Consent
from trainer.services.software_rollout import Audience, Change
from trainer.services.software_status import software_status
from trainer.wording import software as wording

router = APIRouter()
Number = Annotated[int, Form(ge=1, le=MAX_SEQUENCE)]
PAGE = "/data/software"


@router.get(PAGE)
def listing(view: Open, q: str = "", page: Page = 1) -> HTMLResponse:
    status = software_status(view.catalogue, search=q)
    versions = [one for one in status.versions if one.flaw != "no_wheels" or one.units or one.running]
    return view.page("software", **paged(status.units, page, q), versions=versions, said=wording)


@router.post(f"{PAGE}/publish")
def publish(
    view: Open,
    confirm: Confirm,
    number: Number,
    to: Annotated[Literal["vehicle", "10", "25", "50", "100"], Form()],
    vehicle: Annotated[str, Form()] = "",
) -> Response:
    # A vehicle that was typed never gives way to a share that was left selected.
    audience = Audience(vehicle_id=vehicle) if to == "vehicle" or vehicle.strip() else Audience(int(to))

    def change(consent: Consent) -> Change:
        return software_rollout.publish(view.catalogue, audience, number=number, consent=consent)

    return _confirmed(view, confirm, change, wording.lines_of_publishing, "Publish", "Published")


@router.post(f"{PAGE}/stop")
def stop(view: Open, number: Number) -> Response:
    """It does not ask first: a stop is urgent, and is undone by resuming."""
    return view.done("Stopped", wording.lines_of_stopping(software_rollout.stop(view.catalogue, number=number)), PAGE)


@router.post(f"{PAGE}/resume")
def resume(view: Open, confirm: Confirm, number: Number, retry: Annotated[bool, Form()] = False) -> Response:
    def change(consent: Consent) -> Change:
        return software_rollout.resume(view.catalogue, number=number, retry=retry, consent=consent)

    return _confirmed(view, confirm, change, wording.lines_of_resuming, "Resume", "Resumed")


def _confirmed(
    view: View,
    confirm: Confirmation,
    change: Callable[[Consent], Change],
    lines_of: Callable[[Change], list[str]],
    verb: str,
    done: str,
) -> Response:
    def question() -> Question:
        return Question(f"{verb} this software?", lines_of(planned := change(DRY_RUN)), f"{verb} it", PAGE, planned)

    return confirm.ask_then(question, lambda consent: view.done(done, lines_of(change(consent)), PAGE))
