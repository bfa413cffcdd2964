"""What every page has at hand, and turning its values into HTML."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.exceptions import HTTPException

from edge.coach.words import FEATURE_NAMES, HABIT_WORDS, reason
from edge.core.errors import SoftpedalError
from edge.inference.grid import LEVELS
from edge.trips.debrief import TREND_TRIPS
from trainer.archive import jobs, rollups
from trainer.archive.accounts import Account
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.jobs import Order
from trainer.archive.periods import Period
from trainer.archive.settings import settings_of
from trainer.console.access import may_change, sees_own_only
from trainer.console.charts.base import ranking
from trainer.console.remedies import in_words
from trainer.console.words import Words
from trainer.fuel.inputs import STUDY_NAMES
from trainer.fuel.remedies import with_remedies
from trainer.grid.results import Analysis, Axis, Options
from trainer.repair_notes.sorter import sort_notes
from trainer.repair_notes.systems import SYSTEMS
from trainer.roads.norms import MIN_TRIPS
from trainer.roads.places import SQUARE_M
from trainer.roads.road_map import CREDIT
from trainer.services import unit_status
from trainer.services.diagnosis import Condition
from trainer.services.jobs import submit
from trainer.services.periods import PRESETS, period_of
from trainer.training.analysis import kept_analysis
from trainer.wording import grid as fleet_words
from trainer.wording import league as league_words
from trainer.wording import study_units
from trainer.wording.alerts import advice_on, sentence
from trainer.wording.recipients import lines_of_troubles
from trainer.wording.roads import place_name

PERIOD_COOKIE = "softpedal_period"
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("trainer.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
TEMPLATES.globals |= {
    "link": lambda path, **query: f"{path}?{urlencode({k: v for k, v in query.items() if v})}".rstrip("?"),
    "say": fleet_words,
    "league_words": league_words,
    "study_units": study_units,
    "ranking": ranking,
    "reason": reason,
    "advice_on": advice_on,
    "sentence": sentence,
    "lines_of_troubles": lines_of_troubles,
    "in_words": in_words,
    "place_name": place_name,
    "CREDIT": CREDIT,
    "MIN_TRIPS": MIN_TRIPS,
    "SQUARE_M": SQUARE_M,
    "with_remedies": with_remedies,
    "LEVELS": LEVELS,
    "SYSTEMS": SYSTEMS,
    "FEATURE_NAMES": FEATURE_NAMES,
    "STUDY_NAMES": STUDY_NAMES,
    "HABIT_WORDS": HABIT_WORDS,
    "PRESETS": PRESETS,
    "TREND_TRIPS": TREND_TRIPS,
}


def warm_up() -> None:
    """Compiles the templates and reads the words of repair notes, which would otherwise slow a page's first visit."""
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)
    sort_notes([], {})
    # Or every few pages would wait a tenth of a second for the collector to search all that has been loaded.
    gc.freeze()


class View:
    def __init__(self, catalogue: Catalogue, live: bool = False, user: Account | None = None) -> None:
        """Unless `live`, it makes the report, which has no links or forms."""
        self.catalogue, self.live, self.settings = catalogue, live, settings_of(catalogue.home)
        self.user = user
        """Who is signed in. A driver has the name that their trips carry in `user.driver`."""
        with self.reading():
            self.words = Words(self.settings.display, rollups.fuel_price(catalogue), self.settings.fleet.zone())
            self.keys = {name: key for key, name in catalogue.vehicle_ids().items()}
        self.working: str | None = None
        """What is being done, for a page that will have more to show."""
        self.query: dict[str, str] = {}
        """That of the page's address."""
        self.period: Period = period_of(catalogue)
        self._conditions: dict[str, Condition] | None = None

    def choose_period(self, request: Request) -> None:
        """Takes the period from the address, or else the one that this browser chose last."""
        self.query = dict(request.query_params)
        if (asked := _asked_period(self.query)) is not None:
            self.period = period_of(self.catalogue, asked)
        elif remembered := request.cookies.get(PERIOD_COOKIE):
            with suppress(SoftpedalError):
                self.period = period_of(self.catalogue, remembered)

    @property
    def own_only(self) -> bool:
        return sees_own_only(self.user)

    def reading(self) -> AbstractContextManager[None]:
        return self.catalogue.transaction(write=False)

    def vehicle(self, key: int) -> VehicleRow:
        if key not in self.keys.values():
            raise HTTPException(404, "There is no such vehicle. It may have been erased.")
        with self.reading():
            return self.catalogue.vehicle_by_key(key)

    def condition_of(self, unit_id: str) -> Condition:
        """Call it outside a transaction. A unit that has been erased meanwhile counts as revoked."""
        if self._conditions is None:
            self._conditions = unit_status.conditions(self.catalogue)
        return self._conditions.get(unit_id, "revoked")

    def analysis(self, axis: Axis = "cost") -> Analysis | str:
        """The newest that there is, or why there is none. One that is out of date is worked out again meanwhile."""
        kept, fresh = kept_analysis(self.catalogue, Options(axis))
        order = Order("analyse", arguments={"axis": axis})
        if not fresh and self.live and (failure := self.in_background(order, "The repair records are being analysed.")):
            return failure
        return kept if isinstance(kept, Analysis) else in_words(kept)

    def in_background(self, order: Order, doing: str) -> str | None:
        """Queues work that the page waits for, unless it is under way. Gives why it failed last time, if it did."""
        with self.reading():
            last = jobs.newest_like(self.catalogue, order)
        if last and last.state == "failed":
            # Shown once, so that the next visit tries again.
            with self.catalogue.transaction():
                jobs.delete(self.catalogue, last.number)
            return " ".join(last.lines)
        if not (last and last.is_open):
            submit(self.catalogue, order)
        self.working = doing
        return None

    def render(self, template: str, **values: Any) -> str:
        about = {"w": self.words, "keys": self.keys, "live": self.live, "working": self.working}
        about |= {"period": self.period, "query": self.query, "condition_of": self.condition_of}
        about |= _about_user(self.user)
        return TEMPLATES.get_template(f"{template}.html").render(
            about | values, simulated=self.settings.fleet.simulated
        )

    def page(self, template: str, **values: Any) -> HTMLResponse:
        response = HTMLResponse(self.render(template, **values))
        if _asked_period(self.query) is not None:
            response.set_cookie(PERIOD_COOKIE, self.period.choice, httponly=True, samesite="lax")
        return response

    def done(self, title: str, lines: list[str], back: str) -> HTMLResponse:
        return self.page("message", title=title, lines=lines, back=back, failed=False)

    def run(self, order: Order) -> RedirectResponse:
        """Queues a job, and goes to its page."""
        return RedirectResponse(f"/jobs/{submit(self.catalogue, order)}", 303)


def bare_page(request: Request, template: str, status: int, **values: Any) -> HTMLResponse:
    """A page that needs nothing of the catalogue, for a failure or for somebody who is not signed in."""
    about = {"live": True, "working": None, "simulated": False} | _about_user(getattr(request.state, "user", None))
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(about | values), status)


def _about_user(user: Account | None) -> dict[str, Any]:
    return {"user": user, "may_change": may_change(user), "own_only": sees_own_only(user)}


def _asked_period(query: dict[str, str]) -> str | None:
    """The picker sends a preset as `period`, or two days as `from` and `to`."""
    if "from" in query or "to" in query:
        return f"{query.get('from', '')}..{query.get('to', '')}"
    return query.get("period")


def _open(request: Request) -> Iterator[View]:
    home: Path = request.app.state.home
    with Catalogue(home) as catalogue:
        view = View(catalogue, live=True, user=request.state.user)
        view.choose_period(request)
        yield view


Open = Annotated[View, Depends(_open)]
