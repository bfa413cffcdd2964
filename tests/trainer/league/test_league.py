"""The league tells drivers from their vehicles and roads, and says when it cannot."""

import json
import re
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from edge.core.measures import DAY_S
from edge.core.vehicle import Specs
from edge.logs.log import Drive
from tests.support.console import signed_in
from tests.support.helpers import START, Cli, readings
from trainer.archive.catalogue import Catalogue
from trainer.archive.conditions import dated_trips
from trainer.archive.filing import add_recording
from trainer.archive.league import Sums
from trainer.archive.trips import set_private
from trainer.commands.main import main
from trainer.console.app import console
from trainer.league.standings import standings_of
from trainer.savings.adjusting import terms_of
from trainer.savings.trips import as_arrays
from trainer.services import league, needs, positions
from trainer.services.drivers import assign
from trainer.services.periods import period_of

# Vehicle, its thirst, driver, the dips in their speed, and what else they burn.
DRIVING = [
    ("car", 1.0, "Ana", 0, 1.0),
    ("lorry", 2.0, "Ben", 0, 1.0),
    ("pickup", 0.8, "Cy", 25, 1.0),
    ("van", 1.3, "Di", 0, 1.0),
    ("van", 1.3, "Ed", 0, 1.25),
]
TRIPS = 4


def drive(day, driver, dips_kmh, thirst):
    kmh = 70 - dips_kmh * np.abs(np.sin(np.arange(300) * np.pi / 25))
    lph = thirst * (3 + 4 * np.fmax(np.diff(kmh, prepend=70), 0))
    lat = 50 + kmh.cumsum() / 3.6 / 111_320
    source = readings(obd_speed_kmh=kmh, rpm=2000, ecu_fuel_lph=lph, lat=lat, lon=8, heading_deg=0, gps_speed_kmh=kmh)
    return Drive(START + day * DAY_S, source, Specs(), "", True, f"{day:012}", {}, f"{day:012}", driver)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("league")
    with Catalogue(home) as catalogue:
        with catalogue.transaction():
            for at, (name, thirst, driver, dips_kmh, more) in enumerate(DRIVING):
                for day in range(at, 5 * TRIPS, 5):
                    add_recording(
                        catalogue, catalogue.ensure_vehicle(name), drive(day, driver, dips_kmh, thirst * more)
                    )
            add_recording(catalogue, catalogue.vehicle("car"), drive(21, "Ana", 40, 3.0))
            set_private(catalogue, catalogue.vehicle("car"), f"{21:012}")
        needs.update(catalogue)
    return home


def standings(catalogue):
    return league.league(catalogue, period=period_of(catalogue, "all"), min_km=10).standings


def test_drivers_are_judged_and_not_their_vehicles(home):
    found = json.loads(Cli(main)("league", "--json", "--min-km", 10, "--home", home).stdout)
    share = {one["driver"]: one["excess_pct"] for one in found["standings"]}
    assert share["Ben"] == pytest.approx(share["Ana"], abs=3), "the lorry's thirst is not its driver's"
    assert (100 + share["Ed"]) / (100 + share["Di"]) == pytest.approx(1.25, abs=0.04)
    cy = found["standings"][-1]
    assert (cy["driver"], cy["verdict"]) == ("Cy", "worse"), "a vehicle's only driver does not set its need"
    assert {one["trips"] for one in found["standings"]} == {TRIPS}, "the private trip stays out"
    assert "no league yet" in Cli(main)("league", "--home", home).stdout


@pytest.mark.parametrize(
    ("trips", "verdicts", "ranks"), [(3, {"no clear difference"}, 2), (300, {"better", "worse"}, 1)]
)
def test_a_difference_is_clear_only_with_enough_driving(trips, verdicts, ranks):
    def sums(name, used_l):
        return Sums(name, 1, trips, 10 * trips, used_l * trips, trips, 0.1 * trips, 0.01 * trips, 0, 0, 0, trips, 0)

    best, worst = standings_of([sums("Ben", 1.1), sums("Ana", 1.0)])
    assert (best.driver, {best.verdict, worst.verdict}, best.worst_rank) == ("Ana", verdicts, ranks)
    assert standings_of([sums("Ana", 1.0)]) == []


def test_the_table_sorts_by_every_column_and_a_driver_sees_no_other_name(home, monkeypatch):
    app = console(home, 8443)
    operator = signed_in(app, "boss", "operator")

    def names(sort):
        return re.findall(r"/driver\?name=(\w+)", operator.get(f"/drivers?minimum=10&sort={sort}").text)

    fields = re.findall(r"/drivers\?sort=-?(\w+)", operator.get("/drivers?minimum=10").text)
    assert len(fields) == 11 and all(len(names(f"-{field}")) == 5 for field in fields)
    assert (names("-rank")[0], names("-trips")[0], names("-driver")[0]) == ("Cy", "Ana", "Ed")
    assert operator.get("/api/v1/league?min_km=10").json()["standings"][-1]["driver"] == "Cy"
    monkeypatch.setitem(league.league.__kwdefaults__, "min_km", 10)
    page = signed_in(app, "cy", "driver", "Cy").get("/driver?name=Cy").text
    assert "5 of 5" in page and not re.search(r"\b(Ana|Ben|Di|Ed)\b", page)


def test_the_league_follows_an_assignment_and_outlives_the_positions(home, tmp_path):
    with Catalogue(shutil.copytree(home, tmp_path / "copy")) as catalogue:
        assign(catalogue, vehicle_id="van", driver="Di", trip_ids=[f"{19:012}"])
        assert league.trips_waiting(catalogue) == 1

        def figures():
            needs.update(catalogue)
            trips = as_arrays(dated_trips(catalogue))[0]
            return standings(catalogue), terms_of(trips, trips.series).shared

        before = figures()
        assert {one.driver: one.trips for one in before[0]}["Di"] == TRIPS + 1
        plan = positions.preview(catalogue, days=1, today=datetime.now(UTC).date())
        assert positions.keep_for(catalogue, plan).trips == 5 * TRIPS + 1
        after = figures()
        assert after[0] == before[0] and np.allclose(after[1], before[1])


def test_a_new_trip_of_a_long_history_is_fitted_with_the_newest_alone(home, tmp_path, monkeypatch):
    for name, value in {"FLEET_TRIPS": 5, "OWN_TRIPS": 2, "GROWTH": 9}.items():
        monkeypatch.setattr(needs, name, value)
    read = []
    monkeypatch.setattr(
        needs, "dated_trips", lambda *given, motion: read.append(len(given[1])) or dated_trips(*given, motion)
    )
    with Catalogue(shutil.copytree(home, tmp_path / "copy")) as catalogue:
        before = {one.driver: one.excess_pct for one in standings(catalogue)}
        with catalogue.transaction():
            add_recording(catalogue, catalogue.vehicle("pickup"), drive(22, "Cy", 25, 0.8))
        needs.update(catalogue)
        after = standings(catalogue)
        assert (after[-1].driver, after[-1].trips) == ("Cy", TRIPS + 1) and read == [6]
        assert {one.driver: one.excess_pct for one in after} == pytest.approx(before, abs=1)
        assign(catalogue, vehicle_id="van", driver="Di", trip_ids=[f"{4:012}"])
        needs.update(catalogue)
        assert read[1:] == [5 * TRIPS + 2] and not league.trips_waiting(catalogue)


def test_the_open_ranks_of_many_drivers_count_every_pair():
    rows = [Sums(f"{n:02}", 1, 9, 90, 9 * (1 + n * 7 % 40 / 50), 9, 0, 0.1 + n / 99, 0, 0, 0, 9, 0) for n in range(40)]
    found = standings_of(rows)
    excess, low, high = np.array([[o.excess_l_per_100km, o.low_l_per_100km, o.high_l_per_100km] for o in found]).T
    errors = (high - low) / 2 / np.sqrt(39 / 40)
    worse = excess[:, None] - excess > np.hypot(errors[:, None], errors)
    assert [one.best_rank for one in found] == (1 + worse.sum(axis=1)).tolist() and 0 < worse.sum() < 40 * 39 / 2
    assert [one.worst_rank for one in found] == (40 - worse.sum(axis=0)).tolist()
