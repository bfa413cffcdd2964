"""The console: its routes, and the guard that every request passes."""

import time
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from trainer.archive.settings import settings_of
from trainer.console import access
from trainer.console.api import document
from trainer.console.confirming import Answers
from trainer.console.failures import FAILURES, answer_to
from trainer.console.pages import (
    alerts,
    assigning,
    data,
    drivers,
    exports,
    fleet,
    grid,
    job,
    login,
    models,
    notes,
    people,
    roads,
    savings,
    servicing,
    settings,
    software,
    trial,
    trip,
    units,
    uploads,
    vehicle,
)
from trainer.console.site import LOOPBACK, Site, check_size
from trainer.hub.addresses import Listening
from trainer.services.sign_in_limit import SignInLimit

STATIC = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
)


def plotly_script() -> Path:
    """Found without importing Plotly, of which only the script is used."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


def console(home: Path, units_port: int, site: Site = LOOPBACK, units_host: str = "127.0.0.1") -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.home, app.state.listening = home, Listening(units_host, units_port)
    app.state.previews, app.state.answers = {}, Answers()
    app.state.site = site
    app.state.cookie, app.state.sign_in_limit = access.SessionCookie(home, site), SignInLimit(time.monotonic)
    tiles = urlsplit(settings_of(home).display.street_tiles or "")
    images = f"{tiles.scheme}://{tiles.netloc}" if tiles.netloc else ""
    headers = {
        "Content-Security-Policy": f"{_POLICY}; img-src 'self' data: {images}".strip(),
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "strict-origin-when-cross-origin",
    }

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            site.check(request)
            await run_in_threadpool(access.admit, request)
            check_size(request, may_upload=access.may_change(getattr(request.state, "user", None)))
        except FAILURES as error:
            response = answer_to(request, error)
        else:
            response = await proceed(request)
        for name, value in headers.items():
            response.headers.setdefault(name, value)
        if not access.is_static(request):
            response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/static/plotly.js")
    def plotly() -> FileResponse:
        return FileResponse(plotly_script(), headers={"Cache-Control": "max-age=86400"})

    app.mount("/static", StaticFiles(directory=STATIC))
    for pages in (login, people):
        app.include_router(pages.router)
    for pages in (fleet, alerts, servicing, vehicle, trip, roads, grid, models, job, data, uploads, exports):
        app.include_router(pages.router)
    for pages in (savings, trial, drivers, notes, assigning, settings, software, units):
        app.include_router(pages.router)
    for router in document.routers():
        app.include_router(router)
    for kind in FAILURES:
        app.add_exception_handler(kind, answer_to)
    return app
