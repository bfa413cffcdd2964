"""Software, from the operator's commands to the hand-over folder. A stand-in gives the updater's report."""

import hashlib
import json
import random
import re
import shutil
import tarfile
from importlib.metadata import version

import pytest
from msgspec.structs import replace

from benchmarks.software import standing_order
from edge.core.errors import OutOfReachError
from edge.protocol.messages import WHEEL_PIECE_BYTES, Health, Hello, Signed, SoftwareOrder, SoftwareReport
from edge.protocol.software import PURPOSE, parse_software
from edge.store.enrolment_file import enrolment_of
from edge.store.handover import Handover
from tests.support.console import signed_in
from tests.support.direct_depot import DirectDepot, DirectLink
from tests.support.wheels import write_wheel
from trainer.archive import keys
from trainer.archive.catalogue import Catalogue
from trainer.archive.listening import note_listening
from trainer.archive.units import add_unit, list_units
from trainer.console.app import console
from trainer.hub import software_orders, unit_requests

CARD = SoftwareReport("card", python="3.11", machine="aarch64")
LIBRARY = "lib-1-cp{0}-cp{0}-manylinux_2_28_aarch64.whl"


class Fleet(DirectDepot):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder, monkeypatch)
        self.report, self.fetched, self.made, self.cut_after = CARD, [], 0, None
        monkeypatch.setattr("edge.sync.software.installed", lambda: self.report)
        monkeypatch.setattr("edge.sync.software.INSTALLED_WHEELS", folder / "installed")
        monkeypatch.setattr("edge.sync.software.LOW_BYTES", 1)
        fetch = DirectLink.fetch

        def counting(link, digest, offset):
            if len(self.fetched) == self.cut_after:
                raise OutOfReachError("Lost.")
            self.fetched.append(len(piece := fetch(link, digest, offset)))
            return piece

        monkeypatch.setattr(DirectLink, "fetch", counting)
        self.van = self.unit()
        self.handover = Handover(self.van.data)
        self.van.sync()

    def wheels(self, text=None):
        self.made += 1
        folder = self.folder / f"wheels{self.made}"
        own = f"softpedal-{text or version('softpedal')}-py3-none-any.whl"
        write_wheel(folder, own, bytes(self.made), ["lib>=1", "pandas; extra == 'trainer'"])
        write_wheel(folder, "pip-1-py3-none-any.whl")
        for python in (311, 313):
            write_wheel(folder, LIBRARY.format(python), random.Random(python).randbytes(3 * WHEEL_PIECE_BYTES))
        return folder

    def add(self, *options, text=None):
        wheels = self.wheels(text)
        out = self.folder / f"version{self.made}"
        self.software("make", out, *(options or ("--wheels", wheels)))
        self.software("sign", out)
        self.software("add", out)
        return out

    def publish(self, *options, **how):
        out = self.add(*options, **how)
        self.software("publish", "--all")
        return out

    def software(self, *arguments, code=0):
        return self.run("software", *arguments, code=code).output

    def standing(self, vehicle="van"):
        return next(one for one in json.loads(self.software("status", "--json"))["units"] if one["vehicle"] == vehicle)

    def others(self, count):
        with Catalogue(self.home) as catalogue, catalogue.transaction():
            for number in range(count):
                add_unit(catalogue, catalogue.ensure_vehicle(f"car{number}"), f"{number:012x}", bytes(32), 0)
        for number in range(count):
            self.hello(number)

    def hello(self, number, report=CARD):
        """The order that one of the `others` gets for this report."""
        with Catalogue(self.home) as catalogue:
            unit = next(unit for unit in list_units(catalogue) if unit.id == f"{number:012x}")
            return unit_requests.greet(catalogue, unit, Hello(Health("0.0.1", software=report), [])).software


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    return Fleet(tmp_path, monkeypatch)


def signed_in_folder(folder):
    return Signed((folder / "manifest.json").read_bytes(), (folder / "signature").read_bytes())


def test_a_unit_fetches_each_byte_that_it_lacks_once_and_hands_over(fleet):
    first = fleet.publish()
    fleet.cut_after = 2
    fleet.van("sync", code=75)
    assert standing_order(fleet.handover) is None
    fleet.cut_after = None
    assert fleet.van.sync()["software"]["state"] == "waiting"
    wheels = parse_software(standing_order(fleet.handover).signed.body).wheels_for("3.11")
    assert LIBRARY.format(313) not in [wheel.name for wheel in wheels] and len(wheels) == 3
    assert all(hashlib.sha256(fleet.handover.file(one).read_bytes()).hexdigest() == one.sha256 for one in wheels)
    assert sum(fleet.fetched) == sum(wheel.size for wheel in wheels)
    assert fleet.standing()["state"] == "waits to switch"

    shutil.copytree(first / "wheels", fleet.folder / "installed")
    fleet.report, fleet.fetched = replace(CARD, number=1), []
    fleet.van.sync()
    assert fleet.standing()["state"] == "up to date" and not fleet.handover.files.exists()
    assert fleet.status()["units"][0]["version"] == version("softpedal")
    second = parse_software(signed_in_folder(fleet.publish()).body)
    fleet.van.sync()
    assert fleet.fetched == [second.own_wheel.size] and standing_order(fleet.handover)
    assert second.build != parse_software(signed_in_folder(first).body).build


def test_a_folder_that_has_lost_a_wheel_is_not_handed_over(fleet):
    fleet.publish()
    fleet.van.sync()
    next(fleet.handover.files.iterdir()).unlink()
    fleet.cut_after = len(fleet.fetched)
    fleet.van("sync", code=75)
    assert standing_order(fleet.handover) is None


def test_an_order_that_the_updater_refused_is_handed_over_only_for_a_retry(fleet):
    fleet.publish()
    fleet.van.sync()
    fleet.report = replace(CARD, state="refused", target=1, why="it fails its self-test")
    fleet.van.sync()
    assert standing_order(fleet.handover) is None and fleet.standing()["why"] == "it fails its self-test"
    fleet.software("resume", "--retry")
    fleet.van.sync()
    assert standing_order(fleet.handover).attempt == 1


def test_a_long_fetch_gives_way_to_trips(fleet, monkeypatch):
    fleet.publish()
    monkeypatch.setattr("edge.sync.software.TURN_S", 0)
    assert fleet.van.drive(0, seconds=60).sync()["uploaded"] == 1
    assert fleet.standing()["state"] == "fetching" and not fleet.fetched


def test_a_unit_that_goes_back_stops_the_rollout_and_is_not_asked_again(fleet):
    fleet.others(1)
    fleet.publish()
    fleet.van.sync()
    assert standing_order(fleet.handover)
    failed = replace(CARD, state="went_back", target=1, why="no GPS")
    assert fleet.hello(0, failed) is None
    assert "went back from software number 1: no GPS. The rollout is stopped" in fleet.status("car0")["alerts"]
    fleet.van.sync()
    assert standing_order(fleet.handover) is None and fleet.standing()["state"] == "held back"

    fleet.software("resume")
    fleet.fetched = []
    assert fleet.hello(0, failed) is None
    fleet.van.sync()
    assert standing_order(fleet.handover) and not fleet.fetched
    fleet.software("resume", "--retry")
    assert fleet.hello(0, failed).attempt == 1
    assert fleet.hello(0, replace(failed, attempt=1)) is None and fleet.standing()["stopped"]


def test_a_unit_that_is_not_heard_again_stops_the_rollout(fleet):
    fleet.others(2)
    fleet.publish()
    assert fleet.hello(0, replace(CARD, state="waiting", target=1))
    for day in range(software_orders.UNHEARD_DAYS):
        assert fleet.hello(1)
        with Catalogue(fleet.home) as catalogue, catalogue.transaction():
            note_listening(catalogue, day * 86_400)
    assert fleet.hello(1) is None and fleet.standing("car0")["state"] == "unheard"
    fleet.software("resume")
    assert fleet.hello(1)


def test_a_go_ahead_runs_out_when_the_trainer_is_out_of_reach(fleet, monkeypatch):
    fleet.publish()
    fleet.van.sync()
    assert standing_order(fleet.handover)
    monkeypatch.setattr("edge.store.handover.GO_AHEAD_S", 0)
    assert standing_order(fleet.handover) is None


def test_a_larger_share_keeps_the_units_of_the_smaller(fleet):
    fleet.others(20)
    fleet.hello(19, None)
    fleet.add()

    def members():
        return {one["unit"] for one in json.loads(fleet.software("status", "--json"))["units"] if one["target"]}

    assert "2 more units" in fleet.software("publish", "--share", 10, "--dry-run") and not members()
    fleet.software("publish", "--share", 10)
    first = members()
    fleet.software("publish", "--share", 50)
    assert len(first) == 2 and len(members()) == 10 and first < members()
    assert (fleet.standing("car19")["state"], fleet.standing("car19")["target"]) == ("needs its card", None)


def test_a_unit_takes_no_forged_or_old_order_but_goes_back_on_purpose(fleet, monkeypatch):
    old, newer = signed_in_folder(fleet.add(text="0.0.1")), signed_in_folder(fleet.add())
    by_models_key = keys.sign_with(keys.read_key(fleet.home / "keys/signing.pem"), PURPOSE, newer.body)
    altered = Signed(newer.body.replace(b'"number": 2', b'"number": 9'), newer.signature)
    with monkeypatch.context() as server:
        for signed, number, words in (
            (by_models_key, 0, "not signed"),
            (altered, 0, "not signed"),
            (old, 0, "runs the newer version"),
            (newer, 3, None),
        ):
            server.setattr(software_orders, "order_for", lambda *_, signed=signed: SoftwareOrder(signed))
            fleet.report = replace(CARD, number=number)
            problems = fleet.van.sync(code=int(bool(words)))["problems"]
            assert not words or words in problems[0]
            assert standing_order(fleet.handover) is None and not fleet.fetched
    fleet.publish("--from", 1)
    fleet.van.sync()
    manifest = parse_software(standing_order(fleet.handover).signed.body)
    assert (manifest.number, manifest.version) == (4, "0.0.1")
    assert enrolment_of(fleet.unit("new").data).lowest_software == 4
    assert "--from 2" in fleet.software("publish", 2, "--all", code=1)


def test_a_spoilt_wheel_is_not_fetched_for_ever_and_a_full_card_fetches_nothing(fleet, monkeypatch):
    out = fleet.publish()
    with monkeypatch.context() as card:
        card.setattr("edge.sync.software.LOW_BYTES", 10**15)
        assert "more free space" in fleet.van.sync(code=1)["problems"][0] and not fleet.fetched
    own = parse_software(signed_in_folder(out).body).own_wheel
    (fleet.home / "software" / f"{own.sha256}.whl").write_bytes(bytes(own.size))
    for _ in range(5):
        fleet.van.sync(code=1)
    assert fleet.fetched.count(own.size) == 3 and standing_order(fleet.handover) is None
    assert fleet.standing()["why"] == "its wheels arrived spoilt 3 times"
    fleet.software("add", out)
    fleet.software("resume", "--retry")
    fleet.van.sync()
    assert standing_order(fleet.handover)


def test_a_stick_carries_the_wheels_once_and_only_while_they_are_needed(fleet):
    stick, stale = fleet.folder / "stick", fleet.folder / "stale"
    stick.mkdir()
    fleet.others(1)
    fleet.publish()
    assert "new software for 2 units" in fleet.run("usb", stick).stdout
    assert len(list((stick / "softpedal/files").iterdir())) == 3
    shutil.copytree(stick, stale)
    fleet.van.sync("--usb", stick)
    assert standing_order(fleet.handover) and not fleet.fetched
    fleet.software("stop")
    fleet.run("usb", stick)
    assert not list((stick / "softpedal/files").iterdir())
    for one in (stick, stale):
        fleet.van.sync("--usb", one)
        assert standing_order(fleet.handover) is None


def test_signing_needs_no_home_and_the_server_needs_no_key(fleet, trainer):
    key, out = shutil.move(fleet.home / "keys/software.pem", fleet.folder), fleet.folder / "out"
    elsewhere, wheels = ("--home", fleet.folder / "none"), fleet.wheels()
    trainer("software", "make", out, "--wheels", wheels, *elsewhere)
    assert "is not signed" in fleet.software("add", out, code=1)
    assert "off this server" in fleet.software("sign", out, code=1)
    trainer("software", "sign", out, "--key", key, *elsewhere)
    fleet.software("add", out)
    assert not (fleet.folder / "none").exists()
    write_wheel(out / "wheels", "pip-1-py3-none-any.whl", b"other")
    assert "has changed" in fleet.software("add", out, code=1)
    for path in wheels.glob("lib*"):
        path.unlink()
    assert "lacks lib>=1 for Python 3.11" in fleet.software("make", out / "2", "--wheels", wheels, code=1)


def test_a_replaced_key_takes_its_versions_and_its_numbers_with_it(fleet):
    out = fleet.publish()
    fleet.van.sync()
    fleet.report = replace(CARD, number=10**9, key=keys.trust_in(fleet.home).software)
    fleet.run("keys", "replace", "software")
    fleet.van.sync()
    assert standing_order(fleet.handover) is None and "sign it again" in fleet.software("status")
    fleet.software("sign", out)
    fleet.software("add", out)
    fleet.van.sync()
    assert standing_order(fleet.handover).signed == signed_in_folder(out)


def test_old_wheels_go_unless_a_unit_runs_them_and_a_backup_has_the_rest(fleet):
    fleet.report = replace(CARD, number=1)
    fleet.publish()
    fleet.van.sync()
    for _ in range(4):
        fleet.add()
    flaws = {one["number"]: one["flaw"] for one in json.loads(fleet.software("status", "--json"))["versions"]}
    assert flaws == {1: None, 2: "no_wheels", 3: None, 4: None, 5: None}
    fleet.run("backup", "--out", fleet.folder / "home.tar.gz")
    with tarfile.open(fleet.folder / "home.tar.gz") as archive:
        assert sum(name.endswith(".whl") for name in archive.getnames()) == 4 + 3


def test_the_console_publishes_after_a_preview_and_stops_at_once(fleet):
    fleet.add()
    browser = signed_in(console(fleet.home, 8443), "Olga", "operator")
    form = {"number": 1, "to": "100"}
    preview = browser.post("/data/software/publish", **form).text
    assert "goes to 1 more unit" in preview and fleet.standing()["target"] is None
    browser.post("/data/software/publish", **dict(re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', preview)))
    assert "awaits sync" in browser.get("/data/software").text
    browser.post("/data/software/stop", **form)
    assert browser.get("/api/v1/software/units").json()["items"][0]["state"] == "held back"
    assert browser.get("/api/v1/software").json()["items"][0]["stopped"] == "operator"
