"""The trainer's commands, the sync and the updater together, with what else can reach a unit meanwhile."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from benchmarks.made_up_unit import MadeUpUnit, write_wheels
from edge.core.errors import BundleError
from edge.core.files import recall
from edge.protocol.messages import Signed, SoftwareOrder
from edge.software import intake
from edge.software.probation import Limits
from edge.software.releases import CURRENT
from edge.software.state import state_in
from edge.store import vitals
from edge.store.enrolment_file import enrolment_of, load_config
from edge.store.given_settings import GIVEN_FILE, Given
from edge.store.handover import Handover
from edge.store.installed_bundles import InstalledBundles
from edge.store.store import FILE_NAME, Store
from tests.support.direct_depot import DirectDepot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the Pi's side runs on Linux")


class Fleet(DirectDepot):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder, monkeypatch)
        self.van, self.stick, self._patch = self.unit(), folder / "stick", monkeypatch.setattr
        self.stick.mkdir()
        self.pi = MadeUpUnit(folder / "root", self.van.data, Limits(round_s=1000))
        self.pi.install(write_wheels(folder / "card"))
        intake.pin(self.pi.releases.root, enrolment_of(self.van.data))
        self._patch("edge.store.handover.boot_id", lambda: self.pi.boot)
        self._patch("edge.store.handover.time", SimpleNamespace(monotonic=self.pi.uptime_s))
        self.sync()

    def sync(self, *options, code=0):
        release = (self.pi.releases.opt / CURRENT).resolve()
        self._patch("edge.software.report.RELEASE", release)
        self._patch("edge.sync.software.INSTALLED_WHEELS", release / "wheels")
        return self.van.sync(*options, code=code)

    def by_stick(self, code=0):
        self.run("usb", self.stick)
        self.sync("--usb", self.stick, code=code)

    def publish(self, name="next"):
        self.run("software", "make", self.folder / name, "--wheels", write_wheels(self.folder / f"{name}-wheels"))
        self.sign(name)
        self.run("software", "publish", "--all")

    def sign(self, name="next"):
        for step in ("sign", "add"):
            self.run("software", step, self.folder / name)

    def configure(self, text):
        (self.folder / "fleet.toml").write_text(text)
        self.run("configure", self.folder / "fleet.toml")

    def switch(self):
        assert self.pi.run(100) and self.step() == "trying"

    def crash(self):
        for _ in range(3):
            vitals.note_stop(self.van.data, self.pi.boot, "exit-code", "1")
        self.pi.restarts += 3
        assert not self.pi.run(0)

    def step(self):
        return state_in(self.pi.releases.opt).step

    def standing(self):
        (unit,) = json.loads(self.run("software", "status", "--json").stdout)["units"]
        return unit["state"], unit["number"], unit["why"]


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    return Fleet(tmp_path, monkeypatch)


def test_a_version_is_stopped_resumed_undone_and_tried_again(fleet):
    fleet.publish()
    fleet.sync()
    assert fleet.pi.run(0) and fleet.step() == "waiting"
    fleet.run("software", "stop")
    fleet.sync()
    assert not fleet.pi.run(100) and fleet.standing()[0] == "held back"
    fleet.run("software", "resume")
    fleet.sync()
    fleet.switch()
    fleet.crash()
    fleet.sync()
    assert fleet.standing() == ("went back", 0, "it stopped 3 times")
    assert "needs a visit" not in fleet.run("status", "--unit", "van").stdout.lower()
    fleet.run("software", "resume", "--retry")
    fleet.sync()
    fleet.switch()
    fleet.sync()
    assert fleet.standing()[0] == "on probation" and not fleet.pi.run(200)
    fleet.sync()
    assert fleet.standing() == ("up to date", 1, "")


def test_what_arrived_on_probation_outlives_going_back(fleet):
    fleet.configure("[privacy]\npositions = 'none'")
    fleet.publish()
    fleet.van.drive(0, seconds=90).drive(1, seconds=90, options=("--driver", "Ann"))
    fleet.sync()
    fleet.switch()
    fleet.configure("[privacy]\npositions = 'full'\n[coach]\nsilent = true")
    fleet.run("erase", "--driver", "Ann", "--yes")
    fleet.run("keys", "replace", "certificate", "models")
    fleet.sync()
    fleet.crash()
    with Store(fleet.van.data / FILE_NAME) as store:
        assert [store.custody(trip.id).positions for trip in store.trips()] == ["none"]
    assert load_config(None, fleet.van.data).coach.silent
    assert not [path for path in fleet.van.data.rglob("*") if path.is_file() and b"Ann" in path.read_bytes()]
    fleet.sync()
    assert "1 of 1" in fleet.run("keys").stdout


def test_models_that_failed_under_one_version_are_tried_by_the_next(fleet):
    def job(models):
        if models.manifest.sequence:
            raise BundleError("this version cannot run them")

    fleet.run("publish")
    fleet.publish()
    assert fleet.sync()["sequence"] == 1
    for change_of_version in (fleet.switch, fleet.crash):
        InstalledBundles(fleet.van.data).run(job)
        assert fleet.van.sequence() == 0
        change_of_version()
        assert fleet.sync()["sequence"] == 1


def test_a_retry_fetches_a_rotten_wheel_again_even_after_a_restore(fleet):
    fleet.publish()
    backup = shutil.copytree(fleet.home, fleet.folder / "backup")
    for _ in range(2):
        fleet.run("software", "resume", "--retry")
        fleet.sync()
        next(Handover(fleet.van.data).files.iterdir()).write_bytes(b"spoilt")
        assert not fleet.pi.run(0)
        fleet.sync()
    shutil.rmtree(fleet.home)
    backup.rename(fleet.home)
    fleet.sync()
    assert fleet.standing()[0] == "refused"
    fleet.run("software", "resume", "--retry")
    fleet.sync()
    fleet.switch()


def test_a_version_that_is_signed_again_while_it_waits_is_reported_under_the_new_key(fleet):
    fleet.publish()
    fleet.by_stick()
    assert fleet.pi.run(0) and fleet.step() == "waiting"
    fleet.run("keys", "replace", "software")
    fleet.sign()
    for _ in range(2):
        fleet.by_stick()
        fleet.pi.run(100)
    fleet.crash()
    fleet.sync()
    assert fleet.standing()[0] == "went back"


def test_an_updater_that_trusts_another_trainer_is_shown_to_refuse(fleet):
    shutil.rmtree(fleet.home)
    fleet.unit()
    fleet.sync()
    fleet.publish()
    fleet.sync()
    assert not fleet.pi.run(0)
    fleet.sync()
    assert fleet.standing()[0] == "refused" and "not signed" in fleet.standing()[2]
    intake.pin(fleet.pi.releases.root, enrolment_of(fleet.van.data))
    fleet.sync()
    fleet.switch()


def test_a_refused_order_shuts_out_no_lower_number(fleet):
    fleet.publish()
    body = json.dumps(json.loads((fleet.folder / "next/manifest.json").read_text()) | {"number": 999})
    Handover(fleet.van.data).give(SoftwareOrder(Signed(body.encode(), bytes(64))), by_stick=False)
    assert not fleet.pi.run(0)
    fleet.sync()
    fleet.switch()


def test_a_stick_from_a_restored_trainer_brings_software(fleet):
    backup = shutil.copytree(fleet.home, fleet.folder / "backup")
    fleet.publish("lost")
    for step in ("stop", "resume", "stop"):
        fleet.run("software", step)
    fleet.by_stick()
    shutil.rmtree(fleet.home)
    backup.rename(fleet.home)
    fleet.publish()
    fleet.by_stick()
    fleet.switch()


def test_only_a_stick_that_cannot_be_read_counts_against_a_version(fleet, monkeypatch):
    fleet.configure("[sensors]\nprofile = '/missing.json'")
    fleet.by_stick(code=1)
    monkeypatch.setenv("SOFTPEDAL_UNATTENDED", "1")
    assert fleet.sync("--usb", fleet.stick)["problems"]
    fleet.run("usb", fleet.stick)
    next(fleet.stick.glob("*/*/answer*")).write_bytes(b"cut short")
    fleet.sync("--usb", fleet.stick, code=1)


def test_spoilt_settings_do_not_withhold_positions_for_good(fleet):
    (fleet.van.data / GIVEN_FILE).write_text('{"settings": {"a": ' + "[" * 100_000)
    assert recall(fleet.van.data / GIVEN_FILE, Given) is None
    fleet.by_stick()
    assert load_config(None, fleet.van.data).privacy.positions == "none"
    fleet.sync()
    assert load_config(None, fleet.van.data).privacy.positions == "trimmed"


def test_a_moved_unit_does_not_blame_its_new_vehicle_for_the_last_one(fleet):
    vitals.save(fleet.van.data, vitals.Vitals(tally=vitals.Tally(dips=9), idle_starts=5))
    fleet.unit("lorry", "van")
    fleet.sync()
    assert "needs a visit" not in fleet.run("status", "--unit", "lorry").stdout.lower()


def test_a_coach_that_was_run_by_hand_and_stopped_needs_no_visit(fleet):
    vitals.note_stop(fleet.van.data, fleet.pi.boot, "success")
    fleet.sync()
    assert "needs a visit" not in fleet.run("status", "--unit", "van").stdout.lower()
