import html

import pytest

from tests.support.console import signed_in
from tests.support.news import listen, report
from trainer.archive.catalogue import Catalogue
from trainer.console.app import console
from trainer.console.letters import Letters
from trainer.console.pages import fleet
from trainer.console.view import View
from trainer.services import alerts
from trainer.services.overview import Raised, fleet_status
from trainer.wording.alerts import WORDS, advice_on, lines_of_alerts
from trainer.wording.status import json_of_status, lines_of_status

EXAMPLES = [
    alerts.FaultCodes(["P0301"]),
    alerts.CheckEngine(),
    alerts.FuelDrift(1_750_000_000),
    alerts.ServiceOverdue(-3, 900, False),
    alerts.ServiceDue(12, 900, True),
    alerts.UpdateFailed("release 2 failed"),
    alerts.SoftwareFailed(2, "went back", "it does not start", True),
    alerts.TripsDropped(2),
    alerts.UnitSilent(20),
    alerts.UnitUnheard(30, 1),
    alerts.DepotQuiet(5, 40),
    alerts.PartFailed("adapter", "it does not answer"),
    alerts.RecordsNothing("ECU", 3),
    alerts.PoorSupply(5, 2),
    alerts.Overheating(84, 20),
    alerts.Restarts(4, "it hung"),
    alerts.UnitMoved("VIN1"),
    alerts.SettingsIgnored(["coach.volume"]),
    alerts.SettingsRefused("this version cannot use coach.volume"),
    alerts.CardNearlyFull(1),
    alerts.SensorDropouts("GPS", 50),
    alerts.WrongFuel("petrol", "diesel"),
    alerts.TripsHeld("VIN1", 2),
    alerts.TripsDoubted(2),
    alerts.ZoneWorsened("low-low", "low-high"),
]


def test_every_alert_says_what_it_means_what_to_do_and_where(tmp_path, monkeypatch):
    assert set(map(type, EXAMPLES)) == set(WORDS) == set(alerts.Alert.__subclasses__())
    monkeypatch.setattr("trainer.services.overview.alerts_of", lambda *_: EXAMPLES)
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "van")
        status = fleet_status(catalogue)
        # One message lists no more than twenty.
        raised = [Raised("van", 1, alert) for alert in EXAMPLES]
        messages = [Letters(catalogue).alerts(some) for some in (raised[:15], raised[15:])]
    mail, chat = "".join(one.html for one in messages), "".join(one.text for one in messages)
    operator = signed_in(console(tmp_path / "home", 8443), "Olga", "operator")
    pages = [operator.get(path).text for path in ("/", "/alerts", "/vehicles/1")]
    pages = [html.unescape(page.replace("<code>", "`").replace("</code>", "`")) for page in (*pages, mail)]
    texts = [*pages, "\n".join(lines_of_status(status)), chat]
    advice = [advice_on(alert, "van", 1) for alert in EXAMPLES]
    for one, listed in zip(advice, json_of_status(status)["vehicles"][0]["advice"], strict=True):
        assert len(one.meaning.split()) > 5 and len(one.action.split()) > 3
        assert listed == one._replace(link=f"http://127.0.0.1:8480{one.link}")._asdict()
        for text in texts:
            assert one.meaning in text and one.action in text and (one.link in text or one.link == "/vehicles/1"), (
                one.kind
            )
    for path, _, anchor in {one.link.partition("#") for one in advice}:
        answer = operator.get(path)
        assert answer.status == 200 and (not anchor or f'id="{anchor}"' in answer.text), path
    assert {one.kind for one in advice if one.urgent} == {
        "fault_codes",
        "check_engine",
        "fuel_drift",
        "software_failed",
        "unit_silent",
        "depot_quiet",
        "part_failed",
        "records_nothing",
        "poor_supply",
        "overheating",
        "restarts",
        "card_nearly_full",
    }


@pytest.mark.parametrize(
    ("days_ago", "listened", "raised"),
    [
        (13, 13, []),
        (14, 10, [alerts.UnitSilent(14)]),
        (30, 1, [alerts.UnitUnheard(30, 1)]),
        (9000, 2, [alerts.UnitUnheard(9000, 2)]),
        (-400, 15, [alerts.UnitSilent(14)]),
    ],
)
def test_a_unit_is_taken_for_dead_only_if_the_trainer_listened(tmp_path, days_ago, listened, raised):
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "van", days_ago)
        listen(catalogue, listened)
        assert fleet_status(catalogue).vehicles[0].alerts == raised


def test_alerts_are_values_until_they_are_worded(tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "van", 20, check_engine=True, moved=True, vin="VIN1", free_bytes=1, obd_dropout_pct=50.2)
        listen(catalogue, 20)
        (van,) = fleet_status(catalogue).vehicles
    assert van.alerts[-2:] == [alerts.SensorDropouts("OBD", 50.2), alerts.UnitSilent(20, "card")]
    assert lines_of_alerts(van.alerts) == [
        "check-engine light on",
        "unit is in another vehicle, VIN1",
        "card nearly full",
        "no OBD 50% of the time",
        "unit silent for 20 days: likely the card",
    ]


def test_the_console_ranks_alerts_by_their_kind_and_not_by_their_text(tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "b", 20)
        listen(catalogue, 20)
        report(catalogue, "a", moved=True, vin="fault codes")
        report(catalogue, "c", update_problem="the card is read-only")
        report(catalogue, "d", fault_codes=["P0301"])
        report(catalogue, "e")
        attention = fleet.values(View(catalogue), "")["attention"]
    assert [row.vehicle for row in attention] == ["d", "c", "b", "a"]


def test_fault_codes_are_explained_and_the_most_urgent_vehicle_comes_first(tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "a", fault_codes=["P0456"])
        report(catalogue, "b", fault_codes=["P1234"])
        report(catalogue, "c", fault_codes=["P0128", "P0217"])
        attention, status = fleet.values(View(catalogue), "")["attention"], fleet_status(catalogue)
    assert [row.vehicle for row in attention] == ["c", "b", "a"]
    first, meaning, action = lines_of_status(status)[5:8]
    assert first.startswith("c: ") and "P0217: The engine has overheated." in meaning and "stop safely" in action
    worst = json_of_status(status)["vehicles"][2]
    assert worst["alerts"] == ["fault codes P0128 P0217: stop safely and get help"]
    assert [(fault["code"], fault["urgency"]) for fault in worst["faults"]] == [("P0217", "stop"), ("P0128", "service")]
