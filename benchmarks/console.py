"""The console's pages and API, on 20 and 195 real vehicles, and on copies of them"""

import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import quote

import psutil
import urllib3
from fastapi.routing import iter_route_contexts
from filelock import FileLock

from benchmarks import growth, homes
from benchmarks.common import print_table, trainer
from trainer.archive import jobs, rollups
from trainer.archive.catalogue import Catalogue
from trainer.archive.units import list_units
from trainer.console.app import console
from trainer.services.sign_in import operator_link

VISITS, QUICK_MS = 3, 50
# What a route is asked, where that is not just its path. Each further query is a row of its own.
QUERIES = {
    "/": ("period=all", "", "period=all&q=1&sort=-grade", "period=all&sort=-economy"),
    "/drivers": ("period=all", ""),
    "/driver": ("name={driver}&period=all",),
    "/sheet": ("driver={driver}&period=all",),
    "/vehicles/{key}": ("period=all",),
    "/grid/what-if": ("vehicle={vehicle}",),
    "/api/v1/driver": ("name={driver}&period=all",),
    **{f"/api/v1/{name}": ("period=all",) for name in ("fleet", "league", "vehicles/{key}")},
    **{f"/api/v1/{name}": ("period=all&limit=500",) for name in ("vehicles", "drivers", "trips")},
}
DOWNLOADS = {
    "/export/{table}.{ending}": [
        f"/export/{name}" for name in ("vehicles.csv", "drivers.csv", "repairs.csv", "trips.csv", "trips.xlsx")
    ],
    "/trips/{key}/{trip_id}.{form}": ["/trips/{key}/{trip_id}.gpx"],
}
# A form calls the same service as a command, which `growth` times.
FORMS = {
    "people": ("/login", "/logout", "/account", *(f"/people/{w}" for w in ("add", "invite", "role", "remove"))),
    "tokens": ("/people/tokens",),
    "service": tuple(f"/services/{word}" for word in ("interval", "record", "undo", "accept")),
    "fleet": ("/grid/method", "/data/undo", "/data/records", "/data/records/{token}", "/data/notes"),
    "fleet correct": ("/data/corrections/undo",),
    "publish, rollback and train": ("/models/publish", "/models/rollback", "/models/{action}"),
    "import": ("/data/logs", "/jobs/{number}/cancel"),
    "trial": ("/trial/start", "/trial/stop"),
    "assign": ("/data/assign", "/data/unassign"),
    "configure": ("/data/settings", "/data/settings/{key}"),
    "software": tuple(f"/data/software/{word}" for word in ("publish", "stop", "resume")),
    "enrol and revoke": ("/data/enrol", "/data/revoke"),
}
# Each is good for one visit: a link that signs in, and the preview of an uploaded file.
ONCE_ONLY = ("/login/{secret}", "/data/records/{token}")
METHOD = f"""\
{homes.METHOD}The {homes.COPIED:,} vehicles are copies of the rows of the {homes.TEN_TIMES}.
Each figure is the server's whole answer in milliseconds: the first visit, and the median of {VISITS} more. CPU is the
server's mean over those on the largest fleet. A download is fetched once. What the console works out in the
background was worked out first. Forms are not timed, as each calls the same code as a command.
"""


class Timing(NamedTuple):
    first_ms: float
    median_ms: float
    cpu_ms: float

    def __str__(self) -> str:
        return f"{self.first_ms:.0f}, {self.median_ms:.0f}"


class Server(NamedTuple):
    address: str
    process: psutil.Process
    browser: urllib3.PoolManager

    def timed(self, path: str, visits: int = VISITS) -> Timing:
        began, first = self._cpu_ms(), self._visit(path)
        began = self._cpu_ms() if visits else began
        rest = [self._visit(path) for _ in range(visits)] or [first]
        return Timing(first, median(rest), (self._cpu_ms() - began) / len(rest))

    def _visit(self, path: str) -> float:
        began = time.perf_counter()
        if (status := self.browser.request("GET", self.address + path).status) not in (200, 303):
            raise RuntimeError(f"{path} gave {status}")
        return 1000 * (time.perf_counter() - began)

    def _cpu_ms(self) -> float:
        return 1000 * sum(self.process.cpu_times()[:2])

    def wait_until_idle(self) -> None:
        while self.process.cpu_percent(0.5) > 5:
            pass


@contextmanager
def served(home: Path) -> Iterator[Server]:
    """Starts the console with no jobs running, and signs a browser in to it."""
    command = [growth.TRAINER, "serve", "--host", "127.0.0.1", "--port", "0", "--console-port", "0", "--home", home]
    with FileLock(home / "jobs.lock"), psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stdout if line.startswith("console")).split()[-1]
            server = Server(address, process, urllib3.PoolManager(retries=False, timeout=120))
            with Catalogue(home) as catalogue:
                signed_in = server.browser.request("GET", address + operator_link(catalogue).path)
            server.browser.headers["Cookie"] = signed_in.headers["Set-Cookie"].partition(";")[0]
            server.wait_until_idle()
            yield server
        finally:
            process.kill()


def pages_of(home: Path) -> list[str]:
    """Every page and API call of the app, as a path with its blanks. It fails on a form that FORMS lacks."""
    routes = [
        (method, one.path) for one in iter_route_contexts(console(home, 0).routes) for method in one.methods or ()
    ]
    forms = {path for paths in FORMS.values() for path in paths}
    growth.refuse_untimed({path for method, path in routes if method != "GET"}, set(), forms)
    return [
        f"{form}?{query}".rstrip("?")
        for method, path in routes
        if method == "GET" and path not in ONCE_ONLY
        for form in DOWNLOADS.get(path, [path])
        for query in QUERIES.get(path, [""])
    ]


def timings_of(home: Path, server: Server, pages: Iterable[str]) -> dict[str, Timing]:
    with Catalogue(home) as catalogue, catalogue.transaction():
        row = catalogue.vehicle(homes.SHOWN_VEHICLE)
        trip = max(rollups.trips(catalogue, rollups.Scope(row.key), -1), key=lambda trip: trip.duration_s)
        blanks = {"key": row.key, "vehicle": row.id, "trip_id": trip.id, "driver": trip.driver}
        blanks |= {"unit": list_units(catalogue, row)[0].id, "number": jobs.add(catalogue, jobs.Order("league"))}
        jobs.end(catalogue, blanks["number"], "done", [])
    return {
        page: server.timed(
            re.sub(r"{(\w+)}", lambda blank: quote(str(blanks[blank[1]])), page),
            0 if page.startswith("/export/") else VISITS,
        )
        for page in pages
    }


def copied(drives: Path) -> Path:
    home = homes.copy_of(growth.in_use(drives, homes.TEN_TIMES), "copied")
    homes.multiply(home, homes.COPIED)
    return home


def run(drives: Path) -> None:
    fleets = {size: growth.in_use(drives, size) for size in growth.SIZES} | {homes.COPIED: copied(drives)}
    found = []
    pages = pages_of(fleets[homes.USUAL])
    for home in fleets.values():
        for command in (("fleet", "analyse"), ("savings",)):
            trainer(*command, "--home", home)
        with served(home) as server:
            found.append(timings_of(home, server, pages))
    quick = [page for page in pages if all(times[page].median_ms < QUICK_MS for times in found)]
    rows = (
        (f"`{page}`", *(times[page] for times in found), f"{found[-1][page].cpu_ms:.0f}")
        for page in pages
        if page not in quick
    )
    print_table(["Page", *(f"{size:,} vehicles" for size in fleets), "CPU"], rows)
    slowest = max(times[page].first_ms for times in found for page in quick)
    print(f"The other {len(quick)} take under {QUICK_MS} ms on all three, and at most {slowest:.0f} ms at first.\n")
    print(METHOD)
