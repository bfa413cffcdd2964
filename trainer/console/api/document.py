"""The API's routes together, and the OpenAPI document that describes them."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import APIRouter
from fastapi.openapi.utils import get_openapi

from trainer.archive.accounts import Role
from trainer.console.api import analysis, attention, drivers, fleet, models, savings, trips, units
from trainer.console.api.routing import Open, Routes
from trainer.console.failures import Failure

routes = Routes("About")
SUBJECTS = (
    routes,
    *(subject.routes for subject in (fleet, attention, savings, drivers, trips, analysis, models, units)),
)


class Me(msgspec.Struct):
    """`driver` is the name on a driver's trips. Every cost is in `currency`."""

    name: str
    role: Role
    driver: str | None
    currency: str
    simulated: bool


@routes.get("/me")
def me(view: Open) -> Me:
    """Whose token or session this is, and whether the fleet is simulated."""
    user = view.user
    assert user is not None
    return Me(user.name, user.role, user.driver, view.words.terms.currency, view.settings.fleet.simulated)


@routes.get("/openapi.json")
def openapi() -> dict[str, Any]:
    """This document."""
    return _document()


def routers() -> list[APIRouter]:
    return [subject.router for subject in SUBJECTS]


@cache
def _document() -> dict[str, Any]:
    """FastAPI describes the parameters, and msgspec the answers."""
    every_route = [route for router in routers() for route in router.routes]
    document = get_openapi(title="Softpedal", version=version("softpedal"), routes=every_route)
    answers = {path: kind for subject in SUBJECTS for path, kind in subject.answers.items()}
    (failure, *schemas), shared = msgspec.json.schema_components(
        [Failure, *answers.values()], ref_template="#/components/schemas/{name}"
    )
    for path, schema in zip(answers, schemas, strict=True):
        document["paths"][path]["get"]["responses"] = {
            status: {"description": meaning, "content": {"application/json": {"schema": content}}}
            for status, meaning, content in (("200", "The answer", schema), ("default", "A failure", failure))
        }
    document["components"] = {"schemas": shared, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    return document | {"security": [{"token": []}]}
