"""The console: one page with each vehicle's status."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from jinja2 import Template
from starlette.middleware.trustedhost import TrustedHostMiddleware

from trainer.archive.catalogue import Catalogue
from trainer.overview import overview

_PAGE = Template(
    """<!doctype html><title>Softpedal</title><table>
<tr><th>Vehicle<th>Trips<th>Last seen<th>Published<th>Runs<th>Alerts
{% for v in vehicles %}<tr><td>{{ v.id }}<td>{{ v.trips }}<td>{{ v.last_seen or "never" }}<td>{{ v.published }}
<td>{{ v.sequence }}<td>{{ v.alerts | join("; ") }}{% endfor %}</table>""",
    autoescape=True,
)


def console(home: Path) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.get("/")
    def fleet() -> HTMLResponse:
        with Catalogue(home) as catalogue, catalogue.transaction(write=False):
            return HTMLResponse(_PAGE.render(vehicles=overview(catalogue)))

    return app
