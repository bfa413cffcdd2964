"""The same figure on every page, for the chosen period and in the fleet's units."""

import html
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.fleet import write_rows
from edge.core.measures import UNITS, significant
from edge.core.readings import take
from tests.support.depot import Depot
from tests.support.helpers import PLAIN, simulated, table, write_plain
from trainer.archive.catalogue import Catalogue
from trainer.archive.settings import Display
from trainer.archive.trips import trips_of
from trainer.console.charts.fleet import costs
from trainer.console.pages import vehicle as vehicle_page
from trainer.console.view import View
from trainer.console.words import Words
from trainer.grid.simulated import make_fleet
from trainer.services import analysis, road_norms
from trainer.services.periods import period_of
from trainer.training.grading import graded_trips
from trainer.wording.study_units import in_units

SETTINGS = '[display]\nunits = "mpg-us"\ncurrency = "USD"\nfuel_price = 1.0\n[fleet]\ntimezone = "America/Detroit"'
# 02:00 UTC on 2 May 2024, which is still 1 May in Detroit.
MAY_DAY, DAY = 1_714_615_200, 86_400
METRIC = re.compile(r"\b(km|kg|L|litres?|kilomet\w+|metres?|m/s\w*|\d m)\b|°C")
SCIENTIFIC = re.compile(r"\b\d+(\.\d+)?e[-+]\d+\b")


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    """Van 01 has a measured trip that ends in an emergency stop, and an estimated one. Van 02 drove long before."""
    depot = Depot(tmp_path_factory.mktemp("figures"))
    depot.home.mkdir()
    (depot.home / "config.toml").write_text(SETTINGS)
    vehicles, repairs, _ = make_fleet(1, "harsh_braking", 24, effect=1.2)
    vehicles = [
        {"vehicle": v["vehicle"], "mass_kg": 1500, "knocks": f"{v['harsh_braking'] / 1e6:.8f}"} for v in vehicles
    ]
    files = write_rows(depot.folder / "v.csv", vehicles), write_rows(depot.folder / "r.csv", repairs)
    depot.run("fleet", "import", "--vehicles", files[0], "--repairs", files[1])
    source = {name: column.copy() for name, column in take(simulated(aggression=0.9)[1], slice(420)).items()}
    fast = int(np.nanargmax(source["obd_speed_kmh"][:400]))
    for name in ("obd_speed_kmh", "gps_speed_kmh"):
        source[name][fast:] = np.maximum(source["obd_speed_kmh"][fast] - 26 * np.arange(420 - fast), 0)
    source["supply_v"][:], source["coolant_c"][:] = 14.2, 90
    unmeasured = {name: source[name] for name in ("obd_speed_kmh", "rpm", "load_pct")}
    blank = {name: np.full(420, np.nan) for name in source}
    logs = [("Van 01", source, 0), ("Van 01", blank | unmeasured, 3), ("Van 02", source, -400)]
    for vehicle, readings, day in logs:
        log = write_plain(depot.folder / "log.csv", readings, MAY_DAY + day * DAY, (*PLAIN, "supply_v", "coolant_c"))
        depot.run("import", log, "--vehicle", vehicle, "--driver", vehicle.replace("Van", "Driver"), "--fuel", "petrol")
    with Catalogue(depot.home) as catalogue:
        van = catalogue.vehicle("Van 01")
        depot.key, depot.path = van.key, f"/trips/{van.key}/{trips_of(catalogue, van)[0].id}"
        depot.measured, depot.guessed = (trip.summary for trip in graded_trips(catalogue, [van]))
        road_norms.update(catalogue)
        analysis.set_threshold_method(catalogue, method="hybrid")
        depot.analysis = analysis.analyse(catalogue)
    yield depot.start()
    depot.stop()


def get(depot, path, **options):
    answer = depot.request(path, **options)
    assert answer.status == 200, path
    return answer.data.decode("utf-8-sig")


def tile(page, label):
    return re.search(rf"<span>{label}</span><strong>(.*?)</strong><small>(.*?)</small>", page).groups()


def readable(page):
    """The text of a page, with its tooltips and its charts' labels."""
    charts = re.findall(r'<script type="application/json">(.*?)</script>', page, re.S)
    labels = [json.loads(word) for chart in charts for word in re.findall(r'"(?:[^"\\]|\\.)*"', chart)]
    page = re.sub(r"<(script|style|select|code)\b.*?</\1>", " ", page, flags=re.S)
    return html.unescape(" ".join([re.sub(r"<[^>]*>", " ", page), *re.findall(r'title="(.*?)"', page), *labels]))


def test_no_page_has_a_metric_unit_in_a_us_fleet_or_a_number_in_scientific_notation(depot):
    depot.run("report", "--out", depot.folder / "report.html")
    pages, waiting = {"report": (depot.folder / "report.html").read_text(encoding="utf-8")}, ["/", depot.path]
    waiting += [f"/vehicles/{depot.key}"]
    while waiting:
        path = html.unescape(waiting.pop())
        kind = re.sub(r"/\d+(/[0-9a-f]{12})?", "/N", path.partition("?")[0])
        # The other axis would start an analysis of its own.
        if kind not in pages and "." not in kind and "downtime" not in path:
            pages[kind] = get(depot, path)
            waiting += re.findall(r'(?:href|data-load)="(/[^"#]*)', pages[kind])
    assert {"/grid", "/patterns", "/roads", "/models/N", "/sheet", "/trips/N", "/vehicles/N/engine"} <= pages.keys()
    assert "What if" in pages["/grid"] and "dearest places" in pages["/roads"]
    for kind, page in pages.items():
        # The cab's own units can be chosen, and engines are sized in litres everywhere.
        text = readable(re.sub(r'<option value="(l/100km|km/l)"[^<]*', "", page)).replace("Engine size, litres", "")
        found = METRIC.search(text) or SCIENTIFIC.search(text)
        assert not found, (kind, text[max(found.start() - 60, 0) : found.end() + 20])


def test_an_emergency_stop_is_listed_and_counted_nowhere(depot):
    count, day = len(depot.measured.harsh_events), "period=2024-05-01..2024-05-01"
    assert 0 < count == len(depot.measured.events) - 1
    assert tile(get(depot, depot.path), "Harsh events") == (str(count), "1 emergency stop not counted")
    assert tile(get(depot, f"/sheet?vehicle={depot.key}&{day}"), "Harsh events")[0] == str(count)
    for name in ("vehicles", "drivers", "trips"):
        assert sum(float(row["events"]) for row in table(get(depot, f"/export/{name}.csv?{day}"))) == count
    unit = ("--data", depot.folder / "unit")
    (depot.folder / "trip.csv").write_text(get(depot, f"{depot.path}.csv"), encoding="utf-8")
    depot.cli("replay", depot.folder / "trip.csv", "--fast", "--no-display", *unit)
    (trip,) = json.loads(depot.cli("trips", "--json", *unit).stdout)
    assert trip["harsh_events"] == len(trip["events"]) - 1 == count
    assert re.search(rf" {trip['grade']} +{count}\b", depot.cli("trips", *unit).stdout)


def test_a_total_says_how_much_of_it_is_estimated_and_exports_keep_their_metric_columns(depot):
    litres = depot.measured.fuel_l + depot.guessed.fuel_l
    cost, note = tile(get(depot, f"/vehicles/{depot.key}"), "Fuel cost")
    assert (cost, note) == (
        f"~{litres:.2f} USD",
        f"~{litres / 3.785411784:.2f} gal, {depot.guessed.fuel_l / litres:.0%} estimated",
    )
    assert "~" not in "".join(tile(get(depot, f"/vehicles/{depot.key}?period=..2024-05-01"), "Fuel cost"))
    row = next(row for row in table(get(depot, "/export/vehicles.csv")) if row["vehicle"] == "Van 01")
    assert list(row)[:8] == ["vehicle", "trips", "distance_km", "fuel_l", "co2_kg", "grade", "events", "lost_l"]
    assert float(row["estimated_fuel_l"]) == pytest.approx(depot.guessed.fuel_l, abs=0.006)
    for own, metric, size in (("distance_mi", "distance_km", 1.609344), ("fuel_us_gal", "fuel_l", 3.785412)):
        assert float(row[own]) == pytest.approx(float(row[metric]) / size, abs=0.001)


def test_the_period_holds_from_page_to_page_and_a_search_keeps_the_rest_of_the_address(depot):
    first = depot.request("/?from=2024-05-01&to=2024-05-01&zone=low-low&sort=-km")
    cookie = {"Cookie": f"{depot.cookie}; {first.headers['Set-Cookie'].partition(';')[0]}"}
    search = re.search(r'role="search".*?</form>', first.data.decode(), re.S)[0]
    kept = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', search))
    assert kept == {"from": "2024-05-01", "to": "2024-05-01", "zone": "low-low", "sort": "-km"}
    fleet = get(depot, "/", headers=cookie)
    assert tile(fleet, "Distance")[1] == "1 trip" and "last drove 2023-03-28" in fleet
    assert [row["start"] for row in table(get(depot, "/export/trips.csv", headers=cookie))] == ["2024-05-02T02:00:00Z"]
    assert len(table(get(depot, "/export/trips.csv"))) == 3
    assert (
        tile(get(depot, "/", headers={"Cookie": f"{depot.cookie}; softpedal_period=junk"}), "Distance")[1] == "3 trips"
    )
    depot.run("report", "--out", depot.folder / "may.html", "--period", "2024-05-01..2024-05-31")
    assert tile((depot.folder / "may.html").read_text(encoding="utf-8"), "Distance")[1] == "2 trips"


@pytest.mark.parametrize(("sort", "first"), [("-trips", "Van 01"), ("-km", "Van 01"), ("economy", None)])
def test_the_vehicles_sort_by_a_total(depot, sort, first):
    rows = [row for row in table(get(depot, "/export/vehicles.csv")) if float(row["fuel_l"])]
    thirstiest = max(rows, key=lambda row: float(row["fuel_l"]) / float(row["distance_km"]))["vehicle"]
    listed = re.findall(r'<td><a href="/vehicles/\d+">(.*?)</a>', get(depot, f"/?sort={sort}"))
    assert listed[0] == (first or thirstiest) and set(listed[:2]) == {"Van 01", "Van 02"}


def test_a_trip_points_at_its_worst_event_and_each_event_has_an_address(depot):
    page, worst = get(depot, depot.path), max(depot.measured.harsh_events, key=lambda event: event.severity)
    assert f'"?event={worst.kind}-{worst.second}#event">Link' in page and "The worst event" in page
    assert tile(page, "Cost")[0] == f"{depot.measured.fuel_l:.2f} USD" and tile(page, "Supply voltage")[0] == "14.2 V"
    assert tile(page, "Coolant, highest")[0] == "194 °F"
    stop = depot.measured.ranked_events[-1]
    page = get(depot, f"{depot.path}?event=brake-{stop.second}")
    assert "An emergency stop" in page
    for chart in ("route", "traces"):
        layout = json.loads(re.search(rf'id="{chart}".*?json">(.*?)</script>', page)[1])["layout"]
        assert layout["annotations"][-1]["name"] == f"brake-{stop.second}"
    assert layout["xaxis"]["range"][0] < stop.second / 60 < layout["xaxis"]["range"][1]
    assert "is not among the trip" in get(depot, f"{depot.path}?event=gone")


def test_the_chosen_threshold_method_holds_for_the_command_until_it_is_changed(depot):
    grid = json.loads(depot.run("fleet", "analyse", "--json").stdout)["grids"]["all"]
    assert grid["method"] == "hybrid" and grid["thresholds"] == grid["methods"]["hybrid"]["thresholds"]
    assert "no threshold method" in depot.run("fleet", "method", "golden", code=1).stderr
    assert depot.request("/grid/method", "POST", fields={"method": "quantile"}).status == 303
    assert depot.run("fleet", "method").stdout == "quantile\n"
    assert "being worked out by the new method" in get(depot, "/grid")


def test_events_from_trips_are_given_for_100_miles_and_the_fleets_own_columns_stay(depot):
    words, found = Words(Display(units="mpg-us"), None), replace(depot.analysis, from_trips=["high_revs", "idling_pct"])
    assert [words.predictor(found, name, 10) for name in ("high_revs", "idling_pct", "knocks")] == ["16.1", "10", "10"]
    assert words.name("harsh_braking_10_60, mass_kg") == "harsh braking at 6-37 mph, mass"


def test_the_chart_of_costs_leaves_no_year_out():
    chart = costs(SimpleNamespace(costs={"brakes": dict.fromkeys(range(2010, 2025), 100.0)}))
    assert sum(trace["x"][0] for trace in chart["data"]) == 1500 and chart["data"][0]["name"] == "2010 to 2017"


def test_a_regression_in_us_units_predicts_the_same_fuel():
    coefficients = {"intercept": {"value": 2.0}, "speed_kmh": {"value": 0.05}}
    study = {
        "description": {},
        "networks": [{"mse": 4.0}],
        "gear_tests": [],
        "errors": {"mlp": {"mse": 4.0, "mae": 2.0}},
    }
    own = in_units(study | {"regression": {"coefficients": coefficients}}, UNITS["mpg-us"])
    intercept, slope = (row["value"] for row in own["regression"]["coefficients"].values())
    # 7 L/100 km at 100 km/h is 33.6 mpg at 62.14 mph.
    assert 100 / (intercept + slope * 62.14) == pytest.approx(33.6, abs=0.01)
    assert own["errors"]["mlp"]["mse"] == pytest.approx(own["errors"]["mlp"]["mae"] ** 2) == own["networks"][0]["mse"]


def test_numbers_of_any_size_are_written_out():
    written = [significant(value) for value in (0.00001234, 1234.5, 1.2e9, -0.5, 100, -1e-12, 0)]
    assert written == ["0.0000123", "1,234", "1,200,000,000", "-0.5", "100", "0", "0"]


def test_a_vehicle_that_last_drove_long_ago_shows_its_trips_unless_a_period_was_chosen(depot):
    with Catalogue(depot.home) as catalogue:
        key, pages = catalogue.vehicle("Van 02").key, []
        for choice in ("", "2024-05-01..2024-05-31"):
            view = View(catalogue, live=True)
            view.period = period_of(catalogue, "2024-05-01..2024-05-31")._replace(choice=choice)
            pages.append(vehicle_page.vehicle(view, key).body.decode())
    assert [f'href="/trips/{key}/' in page for page in pages] == [True, False]
