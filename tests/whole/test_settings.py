"""Settings from the trainer's desk to the running agent."""

import html
import json
import re
import shutil
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from edge.core.measures import UNITS
from edge.core.settings import SETTING_NAMES
from edge.protocol.messages import Health, Hello
from edge.protocol.settings import PURPOSE, SettingsOrder
from edge.sensors.profile import load_profile
from edge.store.enrolment_file import load_config
from edge.store.given_settings import given_to
from edge.trips.views import Driving, Note, Silent
from tests.support.cab import KEY_OFF, STANDING
from tests.support.console import signed_in
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import readings
from tests.support.settings import FollowingUnit
from tests.support.signal_sets import PACK, SPEED, command, signal, write_profile
from trainer.archive.catalogue import FLEET, Catalogue
from trainer.archive.keys import sign
from trainer.archive.unit_settings import Layer, save_layer
from trainer.archive.units import list_units, positions_forbidden
from trainer.console.app import console
from trainer.console.settings_form import SettingsForm
from trainer.hub.unit_requests import greet

SILENT, OLD_PORT, NEW_PORT = "[coach]\nsilent = true", "/dev/old", "/dev/new"
WAITING = readings(15, obd_speed_kmh=0, rpm=800, maf_gs=3)
PARK = STANDING, KEY_OFF
# Too short for any position to outlast trimming.
ERRAND = readings(obd_speed_kmh=[36] * 8, gps_speed_kmh=36, rpm=1500, maf_gs=8, lat=48 + np.arange(8) * 9e-5, lon=11)


class Desk(DirectDepot):
    def file(self, text):
        (path := self.folder / "given.toml").write_text(text)
        return path

    def configure(self, text, *options, code=0):
        return self.run("configure", self.file(text), *options, code=code).output

    def shown(self, vehicle="van"):
        return self.run("configure", "--vehicle", vehicle).stdout

    def specs(self, vehicle="van"):
        with Catalogue(self.home) as catalogue:
            return catalogue.vehicle(vehicle).specs

    def with_positions(self):
        """For each trip that has come, in no order."""
        return sorted(bool(np.isfinite(trip["lat"]).any()) for trip in self.trips().values())


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Desk(tmp_path, monkeypatch)


def config(van):
    return load_config(van.data.with_name("empty.toml"), van.data)


def test_each_layer_overrides_the_one_before_and_a_removal_uncovers_it(desk, tmp_path):
    van, lorry = desk.unit("van", None, "--settings", desk.file("[coach]\nfuel_price = 1")), desk.unit("lorry")
    desk.configure("[coach]\nfuel_price = 2")
    desk.configure("[coach]\nfuel_price = 3", "--vehicle", "van")
    desk.configure(SILENT)
    assert van.sync()["new_settings"] and lorry.sync()["new_settings"] and not van.sync()["new_settings"]
    assert [(config(one).coach.fuel_price, config(one).coach.silent) for one in (van, lorry)] == [(3, True), (2, True)]
    (tmp_path / "empty.toml").write_text("[coach]\nfuel_price = 4")
    van.sync()
    assert "overrides coach.fuel_price" in desk.shown() and "4  (from the unit's config.toml)" in desk.shown()
    assert "has no effect in van" in desk.configure("[coach]\nfuel_price = 5", "--vehicle", "van", "--dry-run")
    (tmp_path / "empty.toml").write_text("")
    for whose, price in ((("--vehicle", "van"), 2), ((), 1)):
        desk.run("configure", "--remove", "coach.fuel_price", *whose)
        van.sync()
        assert config(van).coach.fuel_price == price


def test_facts_reach_the_record_and_the_fleets_only_fill_its_gaps(desk):
    van = desk.unit("van", None, "--settings", desk.file('[vehicle]\nfuel = "petrol"\nmass_kg = 1200'))
    desk.unit("lorry")
    assert "stays as it is for van" in desk.configure('[vehicle]\nfuel = "diesel"')
    desk.configure("[vehicle]\nmass_kg = 2400", "--vehicle", "van")
    van.sync()
    assert config(van).vehicle == desk.specs() and (desk.specs().fuel, desk.specs().mass_kg) == ("petrol", 2400)
    assert desk.specs("lorry").fuel == desk.specs(desk.unit("bus").data.name).fuel == "diesel"
    desk.run("configure", "--remove", "vehicle.mass_kg", "--vehicle", "van")
    assert desk.specs().mass_kg == 1200
    for text in ("[vehicle]\nmass_kg = 2400", '[sensors]\nbluetooth = "00:1D:A5:68:98:8B"'):
        assert "every vehicle would get the same" in desk.configure(text, code=1)
    desk.configure(text, "--alike", code=1)
    assert desk.specs("lorry").mass_kg is None


def test_a_fresh_card_has_the_settings_and_what_its_enrolment_states_is_the_newest_word(desk):
    desk.configure(f'{SILENT}\ncurrency = "EUR"\n[privacy]\npositions = "none"\n[sensors]\ngps = "off"')
    card = '[coach]\ncurrency = "CHF"\n[sensors]\nobd = "/dev/old"\ngps = "127.0.0.1:2947"'
    van = desk.unit("van", None, "--settings", desk.file(card))
    for _ in range(2):
        assert config(van).sensors.gps == "off"
        assert (config(van).coach.silent, config(van).coach.currency) == (True, "CHF")
        van.sync()
    with Catalogue(desk.home) as catalogue:
        assert positions_forbidden(catalogue, catalogue.vehicle("van"))


def test_the_fleets_setting_does_not_loosen_an_enrolment_without_positions(desk):
    van = desk.unit("van", None, "--settings", desk.file('[privacy]\npositions = "none"'))
    for whose, positions in (((), "none"), (("--vehicle", "van"), "full")):
        desk.configure('[privacy]\npositions = "full"', *whose)
        van.sync()
        assert config(van).privacy.positions == positions


def test_an_old_stick_and_settings_that_are_forged_or_anothers_change_nothing(desk, tmp_path, monkeypatch):
    van, stick = desk.unit(), tmp_path / "stick"
    stick.mkdir()
    desk.configure(SILENT)
    desk.run("usb", stick)
    shutil.copytree(stick, tmp_path / "old")
    assert van.sync("--usb", stick)["new_settings"] and config(van).coach.silent
    desk.configure("[coach]\nsilent = false")
    van.sync()
    van.sync("--usb", tmp_path / "old")
    assert not config(van).coach.silent
    with Catalogue(desk.home) as catalogue:
        bodies = [msgspec.json.encode(SettingsOrder(name, 2**50, {"coach.silent": True})) for name in ("van", "bus")]
        wrong = [sign(catalogue, "software", PURPOSE, bodies[0]), sign(catalogue, "models", PURPOSE, bodies[1])]
    for signed, why in zip(wrong, ("cannot be trusted", "is for 'bus'"), strict=True):
        monkeypatch.setattr("trainer.hub.unit_requests.settings_for", lambda *_, signed=signed: signed)
        assert why in van.sync(code=1)["problems"][0] and not config(van).coach.silent


def test_a_unit_keeps_its_settings_after_a_restore_until_the_operator_gives_new_ones(desk, tmp_path, monkeypatch):
    van = desk.unit()
    desk.configure("[coach]\nfuel_price = 1")
    shutil.copytree(desk.home, tmp_path / "backup")
    desk.configure("[coach]\nfuel_price = 2")
    van.sync()
    shutil.rmtree(desk.home)
    shutil.copytree(tmp_path / "backup", desk.home)
    monkeypatch.setattr("trainer.hub.settings_orders.time", SimpleNamespace(time=lambda: 0))
    van.sync()
    assert config(van).coach.fuel_price == 2 and "newer than the trainer's" in desk.shown()
    desk.configure("[coach]\nfuel_price = 3")
    van.sync()
    assert config(van).coach.fuel_price == 3


def test_a_replaced_key_frees_the_numbers_that_its_thief_used_up(desk, monkeypatch):
    van = desk.unit()
    desk.configure("[coach]\nfuel_price = 1")
    with Catalogue(desk.home) as catalogue, monkeypatch.context() as patch:
        body = msgspec.json.encode(SettingsOrder("van", 2**53, {"coach.fuel_price": 9}))
        stolen = sign(catalogue, "models", PURPOSE, body)
        patch.setattr("trainer.hub.unit_requests.settings_for", lambda *_: stolen)
        van.sync()
    assert config(van).coach.fuel_price == 9
    desk.run("keys", "replace", "models", "--leaked")
    van.sync()
    assert config(van).coach.fuel_price == 1 and ": taken." in desk.shown()


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        ({"coach.volume": 3}, "cannot use coach.volume"),
        ({"sensors.profile": "/nowhere/leaf.json"}, "Cannot read /nowhere/leaf.json"),
        ({"sensors.obd": "/dev/tty\0"}, "cannot use sensors.obd"),
        ({"sensors.obd": "off"}, "neither an adapter nor GPS"),
    ],
)
def test_settings_that_cannot_be_used_are_refused_but_for_more_privacy(desk, bad, why):
    van = desk.unit("van", None, "--settings", desk.file(f'[sensors]\nobd = "{OLD_PORT}"'))
    with Catalogue(desk.home) as catalogue, catalogue.transaction():
        save_layer(catalogue, FLEET, Layer({"coach.silent": True, "privacy.positions": "none"} | bad, 1))
    assert why in van.sync(code=1)["problems"][0]
    assert (config(van).coach.silent, config(van).privacy.positions) == (False, "none")
    assert why in json.loads(van("doctor", "--json", "--obd", "off", code=1).stdout)["checks"][-1]["detail"]
    assert why in desk.shown() and why in " ".join(desk.run("status").stdout.split())
    with Catalogue(desk.home) as catalogue, catalogue.transaction():
        save_layer(catalogue, FLEET, Layer({"coach.silent": True}, 2))
    assert van.sync()["new_settings"] and config(van).coach.silent


def test_a_unit_that_reports_no_settings_is_too_old(desk):
    desk.unit()
    with Catalogue(desk.home) as catalogue:
        greet(catalogue, list_units(catalogue)[0], Hello(Health("0.1.0"), []))
    assert "Too old" in desk.configure(SILENT) and "too old" in desk.shown()


def test_a_profile_travels_without_its_useless_commands(desk, tmp_path):
    van, file = desk.unit(), write_profile(tmp_path, SPEED, PACK, command("7E0", "221111", signal("Wiper", "percent")))
    desk.configure(f'[sensors]\nprofile = "{file.name}"', "--vehicle", "van")
    van.sync()
    (taken,) = van.data.glob("given-profile-*")
    assert config(van).sensors.profile == str(taken) and "Wiper" not in taken.read_text()
    assert load_profile(taken) == load_profile(file)


def test_the_running_agent_changes_over_between_trips(desk, models):
    van = desk.unit()
    cab = FollowingUnit(van.data, models)
    cab.feed(ERRAND)
    desk.configure(f"{SILENT}\n[vehicle]\nmass_kg = 2400")
    van.sync()
    assert isinstance(cab.feed(ERRAND).view, Driving)
    assert isinstance(cab.feed(*PARK, ERRAND).view, Silent)
    cab.feed(*PARK)
    assert [trip.setup.vehicle.mass_kg for trip in cab.trips()] == [None, 2400]


def test_an_adapter_that_does_not_answer_gives_way_to_the_old_one_until_it_is_fitted(desk, models):
    van = desk.unit("van", None, "--settings", desk.file(f'[sensors]\nobd = "{OLD_PORT}"'))
    cab = FollowingUnit(van.data, models, fitted=[OLD_PORT])
    desk.configure(f'[sensors]\nobd = "{NEW_PORT}"\n{SILENT}')
    van.sync()
    cab.wait(5)
    assert cab.sensors.addresses["obd"] == NEW_PORT and "no answer yet" in desk.shown()
    cab.wait(60)
    assert cab.sensors.addresses["obd"] == config(van).sensors.obd == OLD_PORT and config(van).coach.silent
    assert f"adapter did not answer with the new settings ({NEW_PORT})" in van.sync(code=1)["problems"][0]
    cab.sensors.fitted = {NEW_PORT}
    cab.wait(60)
    van.sync()
    assert cab.sensors.addresses["obd"] == NEW_PORT and ": taken." in desk.shown()


def test_the_bluetooth_service_follows_the_address(desk, monkeypatch):
    van, paired, first, second = desk.unit(), [], "00:1D:A5:68:98:01", "00:1D:A5:68:98:02"

    def give(address):
        desk.configure(f'[sensors]\nbluetooth = "{address}"')
        van.sync()

    def keep_paired(address, pin, goes_on):
        paired.append(address)
        assert goes_on()
        if address == second:
            raise SystemExit
        give(second)
        assert not goes_on()

    monkeypatch.setattr("edge.commands.pair.time", SimpleNamespace(sleep=lambda _: give(first)))
    monkeypatch.setattr("edge.commands.pair._keep_paired", keep_paired)
    van("pair", "--follow")
    assert paired == [first, second] and config(van).sensors.obd == "/dev/rfcomm0"


def test_more_privacy_holds_in_the_sync_that_brings_it(desk, models):
    van = desk.unit("van", None, "--settings", desk.file('[privacy]\npositions = "full"'))
    FollowingUnit(van.data, models, gps=True).feed(ERRAND, *PARK)
    desk.configure('[privacy]\npositions = "none"')
    van.sync()
    assert desk.with_positions() == [False]


def test_more_positions_are_shared_only_from_trips_after_the_driver_was_told(desk, models):
    van = desk.unit()
    FollowingUnit(van.data, models, gps=True).feed(ERRAND, *PARK)
    assert "told the driver" in desk.configure(f'[privacy]\npositions = "full"\n{SILENT}')
    van.sync()
    # Never standing for long enough, and then the power fails.
    cab = FollowingUnit(van.data, models, gps=True)
    cab.feed(ERRAND, *PARK)
    van.sync()
    assert desk.with_positions() == [False, False] and "Positions stay 'trimmed'" in desk.shown()
    cab = FollowingUnit(van.data, models, gps=True)
    cab.feed(WAITING, ERRAND, *PARK)
    assert any(isinstance(frame.view, Note) and "whole routes" in frame.view.text for frame in cab.frames)
    cab.feed(ERRAND, *PARK)
    van.sync()
    assert desk.with_positions() == [False, False, False, True] and "Positions stay" not in desk.shown()


@pytest.mark.parametrize("refusing", [False, True])
def test_erasure_takes_names_and_facts_and_leaves_numbers_sensors_and_privacy(desk, refusing):
    van = desk.unit()
    desk.configure('[coach]\ndrivers = ["Quintilla", "Zebedee"]')
    own = f'[vehicle]\nmass_kg = 2400\n[sensors]\nobd = "{NEW_PORT}"\n[privacy]\npositions = "none"'
    desk.configure(own, "--vehicle", "van")
    van.sync()
    if refusing:
        desk.configure('[sensors]\nprofile = "/nowhere/leaf.json"', "--vehicle", "van")
        van.sync(code=1)
    desk.run("erase", "--driver", "quintilla", "--yes")
    desk.run("erase", "--vehicle", "van", "--yes")
    van.sync(code=int(refusing))
    now = config(van)
    assert now.coach.numbered_drivers() == {2: "Zebedee"} and now.vehicle.mass_kg is None
    assert (now.sensors.obd, now.privacy.positions) == (NEW_PORT, "none")
    files = [path for folder in (van.data, desk.home) for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"Quintilla" in path.read_bytes()]
    assert b"Quintilla" not in given_to(van.data).signed.body


def test_values_that_a_unit_cannot_read_cost_it_the_list_of_drivers_but_no_fact(desk):
    van = desk.unit()
    desk.configure('[coach]\ndrivers = ["Quintilla"]\n[vehicle]\nfuel = "diesel"')
    van.sync()
    with Catalogue(desk.home) as catalogue, catalogue.transaction():
        save_layer(catalogue, catalogue.vehicle("van"), Layer({"coach.drivers": 7, "vehicle.fuel": "peat"}, 2**50))
    van.sync(code=1)
    assert (config(van).coach.drivers, config(van).vehicle.fuel) == ((), "diesel")


def test_a_us_fleet_types_gallons_and_pounds():
    form = SettingsForm(UNITS["mpg-us"])
    wish = form.wish_in({"coach.fuel_price": "3.79", "vehicle.mass_kg": "5000"}, {})
    assert wish.settings == pytest.approx({"coach.fuel_price": 1.0012, "vehicle.mass_kg": 2268}, rel=1e-4)
    assert [form.as_typed(*one) for one in wish.settings.items()] == ["3.79", "5000"]


def test_the_console_previews_saves_and_removes_only_what_was_edited(desk):
    assert set(SettingsForm().fields) == set(SETTING_NAMES)
    van = desk.unit()
    desk.configure(f'{SILENT}\ncurrency = "EUR"', "--vehicle", "van")
    operator, page = signed_in(console(desk.home, 8443), "Olga", "operator"), "/data/settings/1"
    form = {"coach.silent": "", "was coach.silent": "true", "coach.currency": "", "was coach.currency": ""}
    preview = operator.post(page, **form, **{"coach.fuel_price": "1,85", "coach.drivers": "7 <b>Ana\r\nBen"}).text
    assert "Price of a litre: 1.85 (was not set)" in preview and "<b>Ana" not in preview
    van.sync()
    assert config(van).coach.silent
    hidden = re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', preview)
    assert operator.post(page, **{name: html.unescape(value) for name, value in hidden}).status == 200
    van.sync()
    coach = config(van).coach
    assert (coach.silent, coach.currency, coach.numbered_drivers()) == (False, "EUR", {7: "<b>Ana", 8: "Ben"})
    assert re.search("<td>1.85<td[^>]*>this vehicle", operator.get(page).text)
    assert "Write it like" in operator.post(page, **{"sensors.bluetooth": "blue"}).text
