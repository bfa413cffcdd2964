"""A trial: what one would show, starting and stopping it, and each vehicle's stage."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from edge.core.errors import SoftpedalError
from trainer.archive.jobs import Order
from trainer.console.paging import Page, paged
from trainer.console.view import Open, View
from trainer.savings.trial_length import LONGEST_WEEKS
from trainer.services import conditions, trials
from trainer.services.searching import matches
from trainer.services.trial_status import trial_status
from trainer.wording import trials as wording

router = APIRouter()


def trial_part(view: View) -> dict[str, Any]:
    """What the macros of trial_parts.html need."""
    return {"trial": trial_status(view.catalogue), "trial_words": wording}


@router.get("/trial")
def trial(view: Open, q: str = "", page: Page = 1) -> Response:
    part = trial_part(view)
    if part["trial"] is None:
        return RedirectResponse("/trial/plan", 303)
    found = [one for one in part["trial"].vehicles if matches(q, one.id, wording.UNIT_WORDS[one.unit])]
    return view.page("trial", **part, **paged(found, page, q))


@router.get("/trial/plan")
def plan(view: Open, weeks: int | None = None) -> HTMLResponse:
    try:
        planned = trials.plan_trial(view.catalogue, weeks=weeks)
    except SoftpedalError as error:
        if weeks is not None:
            raise
        return view.page("trial_plan", plan=None, problem=error)
    behind = conditions.trips_behind(view.catalogue)
    problem = view.in_background(Order("measure"), "The fleet's trips are being read.") if behind else None
    return view.page("trial_plan", plan=planned, problem=problem, trial_words=wording, longest=LONGEST_WEEKS)


@router.post("/trial/start")
def start(view: Open, weeks: Annotated[int, Form()]) -> RedirectResponse:
    trials.start_trial(view.catalogue, trials.plan_trial(view.catalogue, weeks=weeks))
    return RedirectResponse("/trial", 303)


@router.post("/trial/stop")
def stop(view: Open) -> HTMLResponse:
    return view.done("Trial stopped", wording.lines_of_stopped(trials.stop_trial(view.catalogue)), "/trial")
