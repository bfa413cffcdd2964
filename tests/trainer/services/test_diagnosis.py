"""Silent units, on a fixed calendar, and how a fleet's units are shown."""

import json
from datetime import UTC, datetime

import pytest

from edge.core.measures import DAY_S
from edge.core.vehicle import Specs
from edge.protocol.messages import Diagnosis, SentCheck, Tally
from tests.support.console import signed_in
from tests.support.news import listen, report
from trainer.archive.catalogue import Catalogue
from trainer.archive.servicing import add_service
from trainer.archive.trips import TripRow, add_trip
from trainer.console.app import console
from trainer.services.unit_status import list_reports

TUESDAY = datetime(2026, 4, 7, 9, tzinfo=UTC).timestamp()


def sound(**changes):
    return {"version": "0.2.0", "diagnosis": Diagnosis([SentCheck("ecu", "ok")], **changes)}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: TUESDAY)
    with Catalogue(tmp_path / "home") as catalogue:
        yield catalogue


def fill(home, days_ago):
    with home.transaction():
        home.db.execute("INSERT INTO fills (vehicle, time, place) VALUES (1, ?, 0)", [TUESDAY - days_ago * DAY_S])


def odometer(home, _):
    with home.transaction():
        for days_ago, km in ((4, 50_000), (1, 50_400)):
            add_service(home, home.vehicle("van"), int(TUESDAY - days_ago * DAY_S), km)


def driven_on(days):
    def drive(home, _):
        with home.transaction():
            for day in range(days):
                for hour in (1, 2):
                    start = int(TUESDAY - (8 + day) * DAY_S - 3600 * hour)
                    add_trip(home, home.vehicle("van"), TripRow(f"{day}-{hour}", start, 600, 5, Specs(), {}, 0, 0))

    return drive


def found(home):
    return {one.vehicle_id: (one.condition, one.part) for one in list_reports(home).units}


@pytest.mark.parametrize(
    ("days_ago", "last_report", "sign", "expected"),
    [
        (4, {}, None, ("working", None)),
        (5, {}, fill, ("quiet", None)),
        (7, {}, None, ("quiet", None)),
        (7, {}, fill, ("needs a visit", "supply")),
        (7, {}, odometer, ("needs a visit", "supply")),
        (7, {"wifi_dbm": -86}, fill, ("needs a visit", "Wi-Fi")),
        (7, {"tally": Tally(hot_s=900, hottest_c=85)}, None, ("needs a visit", "cooling")),
        (7, {"damaged_databases": 1}, None, ("needs a visit", "card")),
        (7, {}, driven_on(26), ("quiet", None)),
        (8, {}, driven_on(18), ("needs a visit", "supply")),
        (8, {}, driven_on(17), ("quiet", None)),
        (7, {"by_stick": True}, fill, ("quiet", None)),
        (15, {"by_stick": True}, None, ("needs a visit", "stick")),
        (15, {}, None, ("needs a visit", "supply")),
    ],
)
def test_a_silent_unit(home, days_ago, last_report, sign, expected):
    report(home, "van", days_ago, **sound(**last_report))
    listen(home, days_ago)
    if sign:
        sign(home, 1)
    assert found(home)["van"] == expected


@pytest.mark.parametrize(
    ("days_ago", "listened", "calling", "expected"),
    [
        (5, 5, 0, ("quiet", None)),
        (7, 7, 0, ("cut off", "depot network")),
        (20, 20, 1, ("cut off", "depot network")),
        (7, 1, 0, ("cut off", "trainer")),
        (20, 20, 4, ("needs a visit", "supply")),
    ],
)
def test_units_that_go_quiet_together(home, days_ago, listened, calling, expected):
    for number in range(5):
        report(home, f"van {number}", days_ago, **sound())
    listen(home, listened)
    for number in range(calling):
        report(home, f"bench {number}", **sound())
    assert {found(home)[f"van {number}"] for number in range(5)} == {expected}


def test_a_fill_tells_a_unit_that_records_nothing_from_a_van_that_stands(home):
    report(home, "van", 10, version="0.1.0")
    report(home, "van", version="0.1.0")
    assert found(home)["van"] == ("unchecked", None)
    fill(home, 3)
    assert found(home)["van"] == ("needs a visit", "adapter")


def test_a_dead_unit_shows_on_every_page_and_the_sound_ones_are_folded(home, trainer):
    report(home, "dead", 20, **sound())
    listen(home, 20)
    for number in range(30):
        report(home, f"van {number:02}", **sound())
    operator = signed_in(console(home.home, 8443), "Olga", "operator")
    pages = "/data/units", "/data/units/000000000001", "/vehicles/1", "/models", "/models/1", "/data/software"
    for path in (*pages, "/data/settings/1", "/api/v1/units?q=supply", "/api/v1/models", "/api/v1/units/counts"):
        assert "needs a visit" in operator.get(path).text, path
    lines = trainer("status", "--home", home.home).stdout.splitlines()
    assert lines[:2] == ["31 units: 1 needs a visit, 30 working", "Software: 0.2.0 on 31"]
    assert len(lines) < 16 and max(map(len, lines)) <= 80
    listed = json.loads(trainer("status", "--home", home.home, "--condition", "visit", "--json").stdout)
    assert [(one["vehicle"], one["part"]) for one in listed["units"]] == [("dead", "supply")]
    assert "is no unit" in trainer("status", "--home", home.home, "--unit", "nobody", code=1).stderr


def test_a_name_typed_in_another_encoding_is_refused_in_words(home, trainer):
    assert "no letter" in trainer("status", "--home", home.home, "--unit", "Citro\udcebn", code=1).stderr
