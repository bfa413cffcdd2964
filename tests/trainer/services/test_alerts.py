import time

from edge.protocol.messages import Health
from trainer.archive.catalogue import Catalogue
from trainer.archive.units import list_units, note_health
from trainer.console.pages import fleet
from trainer.console.view import View
from trainer.services import alerts, units
from trainer.services.overview import fleet_status
from trainer.wording.alerts import WORDS, lines_of_alerts
from trainer.wording.status import json_of_status, lines_of_status


def report(catalogue, name, days_ago=0, **health):
    units.enrol(catalogue, vehicle_id=name, urls=["127.0.0.1"])
    with catalogue.transaction():
        (unit,) = list_units(catalogue, catalogue.vehicle(name))
        note_health(catalogue, unit, Health(**{"free_bytes": 10**10} | health), time.time() - 86_400 * days_ago)


def test_every_alert_has_its_words():
    assert set(WORDS) == set(alerts.Alert.__subclasses__())


def test_alerts_are_values_until_they_are_worded(tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "van", 20, check_engine=True, moved=True, vin="VIN1", free_bytes=1, obd_dropout_pct=50.2)
        (van,) = fleet_status(catalogue).vehicles
    assert van.alerts[-2:] == [alerts.SensorDropouts("OBD", 50.2), alerts.UnitSilent(20)]
    assert lines_of_alerts(van.alerts) == [
        "check-engine light on",
        "unit is in another vehicle, VIN1",
        "card nearly full",
        "no OBD 50% of the time",
        "unit silent for 20 days",
    ]


def test_the_console_ranks_alerts_by_their_kind_and_not_by_their_text(tmp_path):
    with Catalogue(tmp_path / "home") as catalogue:
        report(catalogue, "a", moved=True, vin="fault codes")
        report(catalogue, "b", 20)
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
    assert [row.vehicle for row in attention] == ["c", "b", "a"] and "overheated" in attention[0].faults[0]
    assert lines_of_status(status)[-4].startswith("c: Stop safely and get help (P0217): The engine has overheated.")
    worst = json_of_status(status)["vehicles"][2]
    assert worst["alerts"] == ["fault codes P0128 P0217: stop safely and get help"]
    assert [(fault["code"], fault["urgency"]) for fault in worst["faults"]] == [("P0217", "stop"), ("P0128", "service")]
