"""A trainer that serves as a real process on loopback, and the units that sync with it."""

import json

import urllib3

from edge.core.readings import take
from edge.store.enrolment_file import enrolment_of
from edge.sync.link import reach
from tests.support.forked import Forked
from tests.support.helpers import START, Cli, simulated, write_plain
from trainer.archive.catalogue import Catalogue
from trainer.archive.samples import read_samples
from trainer.archive.trips import trips_of
from trainer.commands.main import main


def cookie_from(link):
    return urllib3.request("GET", link, retries=False, timeout=120).headers["Set-Cookie"].partition(";")[0]


class Depot:
    def __init__(self, folder):
        self.folder, self.home, self.port, self.process = folder, folder / "home", 0, None
        self.trainer, self.cli = Cli(main), Cli()
        self._cookie = None

    def start(self, *options, launcher=("trainer",), **conditions):
        self.stop()
        serve = ("serve", "--host", "127.0.0.1", "--port", self.port, "--console-port", 0, "--home", self.home)
        self.process = Forked(*launcher, *serve, *options, **conditions)
        self.url = self.process.stdout.readline().split()[-1]
        self.console = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def stop(self):
        if self.process:
            self.process.kill()

    def run(self, *arguments, code=0):
        return self.trainer(*arguments, "--home", self.home, code=code)

    def link(self):
        return self.run("login-link").stdout.strip()

    @property
    def cookie(self):
        """An operator's session, as `name=value`."""
        self._cookie = self._cookie or cookie_from(self.link())
        return self._cookie

    def request(self, path, method="GET", headers=None, **options):
        """Asks the console as an operator, and follows no redirect."""
        headers = {"Cookie": self.cookie} | (headers or {})
        return urllib3.request(method, self.console + path, headers=headers, retries=False, timeout=120, **options)

    def sign_in(self, page):
        """Signs a browser in as an operator."""
        name, value = self.cookie.split("=")
        page.context.add_cookies([{"name": name, "value": value, "url": self.console}])

    def unit(self, vehicle="van", name=None, *options):
        file, unit = self.folder / "join.json", Van(self.folder / (name or vehicle))
        self.run("enrol", vehicle, "--url", self.url, "--out", file, *options)
        unit("enrol", file)
        return unit

    def status(self, vehicle="van"):
        listed = json.loads(self.run("status", "--json").stdout)["vehicles"]
        return next((one for one in listed if one["id"] == vehicle), None)

    def trips(self, vehicle="van"):
        """The readings of each trip, by id."""
        with Catalogue(self.home) as catalogue:
            row = catalogue.vehicle(vehicle)
            return {trip.id: read_samples(catalogue.samples_path(row, trip.id)) for trip in trips_of(catalogue, row)}


class Van:
    def __init__(self, data):
        self.data = data

    def __call__(self, *arguments, code=0):
        return Cli()(*arguments, "--data", self.data, code=code)

    def drive(self, *days, seconds=300, options=()):
        for day in days:
            source = take(simulated(seed=1 + day % 3)[1], slice(seconds))
            self("replay", write_plain(self.data.with_suffix(".csv"), source, START + day * 86_400), *options)
        return self

    def sync(self, *options, code=0):
        return json.loads(self("sync", "--json", *options, code=code).stdout)

    def ids(self):
        return {trip["id"] for trip in json.loads(self("trips", "--json").stdout)}

    def sequence(self):
        return json.loads(self("models", "--json").stdout)["sequence"]

    def link(self):
        return reach(enrolment_of(self.data), self.data)

    def amend(self, **changes):
        path = self.data / "enrolment.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
