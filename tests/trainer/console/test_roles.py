"""Every registered route as every role, and the JSON API. A new route is walked without being named here."""

import csv
import io
import re
from pathlib import Path

import msgspec
import pytest
from fastapi.routing import iter_route_contexts

from edge.core.readings import take
from tests.support.console import Visitor, signed_in, with_token
from tests.support.helpers import START, Cli, simulated, write_plain
from tests.support.news import report
from trainer.archive.catalogue import Catalogue
from trainer.commands.main import main
from trainer.console.access import API
from trainer.console.api import document
from trainer.console.app import console
from trainer.services import drivers, road_norms

DOCS = (Path(__file__).parents[3] / "docs" / "api.md").read_text(encoding="utf-8")
PUBLIC = {"GET /login", "POST /login", "GET /login/{secret}", "GET /static/plotly.js", "GET /static"}
OWN_ACCOUNT = {"GET /account", "POST /account", "POST /logout"}
TRIP = "/trips/{key}/{trip_id}"
FOR_ANY_DRIVER = {"GET /", f"GET {API}/me", f"GET {API}/openapi.json"}
FOR_THEIR_DRIVER = {
    *(f"GET {path}" for path in ("/driver", "/sheet", TRIP, TRIP + ".{form}")),
    *(f"GET {API}{path}" for path in ("/driver", "/trips", TRIP, f"{TRIP}/events", f"{TRIP}/samples")),
}
# Ana and Zebedee share the van, and he alone drives the lorry.
DRIVES = [("Van", "Ana"), ("Van", "Zebedee"), ("Van", None), *[("Quagga lorry", "Zebedee")] * 3]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, readings = tmp_path_factory.mktemp("roles"), take(simulated(aggression=0.9)[1], slice(240))
    for day, (vehicle, driver) in enumerate(DRIVES):
        log = write_plain(folder / "log.csv", readings, START + day * 86_400)
        named = ("--driver", driver) if driver else ()
        Cli(main)("import", log, "--vehicle", vehicle, *named, "--home", folder / "home")
    with Catalogue(folder / "home") as catalogue:
        road_norms.update(catalogue)
        report(catalogue, "Van")
    return console(folder / "home", 0)


@pytest.fixture(scope="module")
def script(app):
    return with_token(app, "script", "viewer")


@pytest.fixture(scope="module")
def trips(script):
    """Oldest first, so Ana's leads."""
    return script.get(f"{API}/trips").json()["items"][::-1]


def walk(app, visitor, trip, but_for=()):
    """The answer of each route, with this trip's vehicle, id and driver wherever the route takes one."""
    known = {"key": trip["vehicle_key"], "trip_id": trip["id"], "form": "gpx", "table": "trips", "ending": "csv"}
    known["unit"] = "000000000001"
    answers = {}
    for route in iter_route_contexts(app.routes):
        path = re.sub(r"{(\w+).*?}", lambda name: str(known.get(name[1], 1)), route.path)
        takes = {field.alias for field in route.dependant.query_params} if route.methods else set()
        query = "&".join(f"{name}={trip['driver']}" for name in takes & {"name", "driver"})
        for method in route.methods or ["GET"]:
            if (name := f"{method} {route.path}") not in {*PUBLIC, *but_for}:
                answers[name] = visitor.ask(method, f"{path}?{query}", {})
    assert len(answers) > 20
    return answers


def admitted(answers):
    return {name for name, answer in answers.items() if answer.status not in (401, 403)}


def test_a_stranger_gets_only_the_sign_in_page_and_static_files(app, trips):
    answers = walk(app, Visitor(app), trips[0])
    assert {answer.status for answer in answers.values()} == {401}
    assert not [name for name, answer in answers.items() if re.search("Van|Quagga|Zebedee", answer.text)]
    assert Visitor(app).get("/login").status == Visitor(app).get("/static/console.css").status == 200
    assert Visitor(app).get("/nowhere").status == 401 and Visitor(app).get("/static/../drivers").status == 404


def test_a_driver_sees_their_own_and_nothing_of_others(app, trips):
    ana = signed_in(app, "a.lind", "driver", "ANA")
    own = walk(app, ana, trips[0], but_for=OWN_ACCOUNT)
    assert admitted(own) == FOR_ANY_DRIVER | FOR_THEIR_DRIVER
    assert {own[name].status for name in FOR_THEIR_DRIVER} == {200}
    assert own["GET /"].headers["location"] == "/driver?name=Ana"
    others = "|".join(["Zebedee", "Quagga", "usual here", "Beside other", *(trip["id"] for trip in trips[1:])])
    assert not [name for name, answer in own.items() if re.search(others, answer.text)]
    pages = "".join(own[f"GET {path}"].text for path in ("/driver", "/sheet", TRIP))
    links = {
        link.replace("&amp;", "&") for link in re.findall(r'(?:href|action|data-load)="(/(?!static)[^"#]*)', pages)
    }
    assert 'method="post"' not in pages and not [link for link in links if ana.ask("HEAD", link, {}).status == 403]
    for trip in trips[1:4]:
        assert admitted(walk(app, ana, trip, but_for=OWN_ACCOUNT)) == FOR_ANY_DRIVER


def test_a_driver_cannot_widen_an_address_of_their_own(app, trips):
    ana, lorry = with_token(app, "her phone", "driver", "Ana"), trips[-1]["vehicle_key"]
    widened = [
        *("/driver?name=Ana&name=Zebedee", "/driver?name=Zebedee&name=Ana", "/driver?name=", "/driver%3Fname=Ana"),
        *(f"/sheet?driver=Ana&vehicle={lorry}", f"/sheet?vehicle={lorry}", "/sheet?name=Ana", f"{API}/trips"),
        *(f"/trips/{lorry}/{trips[0]['id']}", f"/trips/{10**30}/{trips[0]['id']}", f"/trips/1/{trips[1]['id']}.csv"),
    ]
    assert {address: ana.get(address).status for address in widened} == dict.fromkeys(widened, 403)


def test_a_driver_without_trips_is_told_so(app):
    visitor = signed_in(app, "Nina", "driver")
    assert "No trips yet" in visitor.get(visitor.get("/").headers["location"]).text


def test_a_trip_that_is_given_to_another_driver_goes_with_the_name(app, trips):
    ana, address = with_token(app, "her tablet", "driver", "Ana"), f"/trips/1/{trips[2]['id']}.csv"
    for driver, status in (("ana", 200), (None, 403)):
        with Catalogue(app.state.home) as catalogue:
            drivers.assign(catalogue, vehicle_id="Van", driver=driver, trip_ids=[trips[2]["id"]])
        assert ana.get(address).status == status


def test_a_viewer_reads_everything_but_the_people_and_is_offered_no_change(app, trips):
    answers = walk(app, signed_in(app, "Vi", "viewer"), trips[0], but_for=OWN_ACCOUNT)
    assert admitted(answers) == {name for name in answers if name.startswith("GET") and name != "GET /people"}
    assert "usual here" in answers[f"GET {TRIP}"].text
    assert not [name for name, answer in answers.items() if 'method="post"' in answer.text]
    assert {answer.headers["cache-control"] for answer in answers.values()} == {"no-store"}
    for path, kind in (item for subject in document.SUBJECTS for item in subject.answers.items()):
        # The fleet has no repairs to analyse, and no trial.
        if (answer := answers[f"GET {path}"]).status != 404 or path not in (
            f"{API}/grid",
            f"{API}/patterns",
            f"{API}/trial",
        ):
            assert answer.status == 200 and msgspec.json.decode(answer.text, type=kind) is not None, path


def test_an_operator_is_refused_nothing(app, trips):
    # What a viewer reads has been walked, and costs the most.
    reads = {f"GET {route.path}" for route in iter_route_contexts(app.routes)} - {"GET /people", "GET /account"}
    olga = signed_in(app, "Olga", "operator")
    answers = walk(app, olga, trips[0], but_for={*reads, "POST /logout"})
    assert admitted(answers) == set(answers) and olga.get("/data").status == 200


def test_the_api_gives_the_figures_of_the_export_for_the_period_asked(script):
    rows = list(csv.DictReader(io.StringIO(script.get("/export/vehicles.csv").text.lstrip("\ufeff"))))
    vehicles = script.get(f"{API}/vehicles").json()["items"]
    assert [(one["id"], one["sums"]["trips"], one["grade"]) for one in vehicles] == [
        (row["vehicle"], 3, int(row["grade"])) for row in rows
    ]
    assert [one["sums"]["fuel_l"] for one in vehicles] == pytest.approx([float(r["fuel_l"]) for r in rows], abs=0.006)
    assert vehicles[0]["sums"]["battery_kwh"] is None
    fleet = script.get(f"{API}/fleet?period=2024-10-30..2024-11-02").json()
    assert (fleet["period"]["first"], fleet["trend"]["sums"]["trips"]) == ("2024-10-30", 4)
    assert fleet["trend"]["before"]["trips"] == 2


def test_pages_of_a_list_and_of_samples_join_up(script, trips):
    first, last = (script.get(f"{API}/trips?limit=4&offset={offset}").json() for offset in (0, 4))
    assert (first["total"], first["next_offset"], last["next_offset"]) == (6, 4, None)
    assert first["items"] + last["items"] == trips[::-1]
    trip = f"/trips/1/{trips[0]['id']}"
    part, rows = script.get(f"{API}{trip}/samples?offset=100&limit=2").json(), script.get(f"{trip}.csv").text
    exported = list(csv.DictReader(io.StringIO(rows)))[100:102]
    assert part["columns"]["time"] == [row["time"] for row in exported] and part["next_offset"] == 102
    assert part["columns"]["speed_kmh"] == [float(row["speed_kmh"]) for row in exported]
    events = script.get(f"{API}{trip}/events").json()["items"]
    assert len([one for one in events if one["rank"]]) == trips[0]["harsh_events"] > 0


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nowhere", 404, "no such"),
        (f"/vehicles/{10**30}", 404, "no such vehicle"),
        ("/trips?limit=501", 400, "limit"),
        ("/trips?period=soon", 400, "no period"),
        ("/trips?since=2025-01-01", 400, "no parameter 'since'"),
        ("/trips?vehicle=1&driver=Ana", 400, "not both"),
    ],
)
def test_the_apis_errors_are_json(app, script, path, status, words):
    answer = script.get(API + path)
    assert answer.status == answer.json()["error"]["status"] == status and words in answer.json()["error"]["message"]
    assert Visitor(app).get(API + path).json()["error"]["status"] == 401


def test_every_api_route_and_parameter_is_documented(app, script):
    described = script.get(f"{API}/openapi.json")
    registered = {route.path for route in iter_route_contexts(app.routes) if route.path.startswith("/api")}
    rows = {API + path: row for path, row in re.findall(r"^\| `(/\S+)` \|(.*)", DOCS, re.MULTILINE)}
    assert set(rows) == set(described.json()["paths"]) == registered
    for path, route in described.json()["paths"].items():
        asked = {one["name"] for one in route["get"].get("parameters", ()) if one["in"] == "query"}
        assert set(re.findall(r"`(\w+)`", rows[path].partition("|")[0])) == asked, path
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', described.text))
    assert referred == set(described.json()["components"]["schemas"])
