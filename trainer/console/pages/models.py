"""Training, what came of it, and which unit runs what."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import HTMLResponse

from edge.tabular.cells import squash
from trainer.archive.jobs import Order
from trainer.archive.models import last_training
from trainer.archive.releases import manifests_of
from trainer.console.view import Open
from trainer.releases.publishing import unpublished
from trainer.services.overview import overview

router = APIRouter()
PAGE_ROWS = 50


@router.get("/models")
def models(view: Open, q: str = "", page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
    catalogue = view.catalogue
    with view.reading():
        statuses = [one for one in overview(catalogue) if (one.trips or one.units) and squash(q) in squash(one.id)]
        statuses.sort(key=lambda one: (one.fuel_model != "own", not one.units))
        shown = [
            (one, catalogue.vehicle_by_key(view.keys[one.id])) for one in statuses[(page - 1) * PAGE_ROWS :][:PAGE_ROWS]
        ]
        rows = [
            (status, last_training(catalogue, row, "fuel.rate"), unpublished(catalogue, row)) for status, row in shown
        ]
    behind = sum(one.sequence < one.published for one in statuses if one.units)
    return view.page("models", rows=rows, behind=behind, q=q, page=page, more=len(statuses) > page * PAGE_ROWS)


@router.get("/models/{key}")
def of_vehicle(view: Open, key: int) -> HTMLResponse:
    row, catalogue = view.vehicle(key), view.catalogue
    with view.reading():
        trainings = {part: last_training(catalogue, row, part) for part in ("id", "fuel.rate", "study")}
        status, releases, news = overview(catalogue, row)[0], manifests_of(catalogue, row), unpublished(catalogue, row)
    return view.page("model", vehicle=row, status=status, trainings=trainings, releases=releases, news=news)


@router.post("/models/{action}")
def act(
    view: Open, action: Literal["train", "study", "publish", "rollback"], key: Annotated[int | None, Form()] = None
) -> Response:
    return view.run(Order(action, view.vehicle(key).key if key else None))
