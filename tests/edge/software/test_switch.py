"""From a hand-over folder to a version that is confirmed or undone, on a made-up unit."""

import json
import os
import platform
import shutil
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.made_up_unit import EVERYTHING, UP, MadeUpUnit, as_next_version, run_sql, write_wheels
from edge.commands import update_jobs
from edge.core.errors import StoreError
from edge.core.readings import CHANNELS
from edge.core.trip import Setup, Summary, Trip
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import Signed, SoftwareOrder
from edge.protocol.software import PURPOSE, SoftwareManifest, Wheel
from edge.software import intake
from edge.software.machine import Machine
from edge.software.probation import Limits
from edge.software.releases import Releases, hashes_in
from edge.software.report import contact_file
from edge.software.state import state_in
from edge.store import erasure, fallback, notices, private_trips, schema
from edge.store.enrolment_file import enrolment_of, load_config
from edge.store.handover import GoAhead, Handover
from edge.store.installed_bundles import InstalledBundles
from edge.store.sqlite import COLUMNS, Database
from edge.store.store import CAR_NOTE, FILE_NAME, FillRecord, Store

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the Pi's side runs on Linux")
KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
HEX = KEY.public_key().public_bytes_raw().hex()
ENROLMENT = Enrolment(1, "van", "0" * 12, HEX, ["https://127.0.0.1:1"], HEX, [HEX], software_key=HEX)
ENROLMENT = msgspec.structs.replace(ENROLMENT, settings={"sensors": {"obd": "/dev/ttyUSB9", "gps": "127.0.0.1:1"}})
AGENT = "etc/systemd/system/softpedal-agent.service"
OTHER_KIT = {
    "softpedal-agent.service": "[Install]\nWantedBy=multi-user.target\n",
    "softpedal-new.timer": "[Install]\nWantedBy=timers.target\n",
    "update-softpedal.service": "another judge",
}
SUMMARY = dict.fromkeys((f.name for f in msgspec.structs.fields(Summary) if f.required), 0) | {"events": []}


def trip_id(number):
    return f"{number:03d}abcdef{number:03d}"


def record(data, number, gps=True, closed=True, seconds=8):
    """A trip in which every second has an engine speed of its own."""
    rows = np.full((seconds, len(CHANNELS)), np.nan)
    columns = {"rpm": 100 * number + np.arange(seconds), "obd_speed_kmh": 30} | ({"lat": 50} if gps else {})
    for name, values in columns.items():
        rows[:, list(CHANNELS).index(name)] = values
    summary = Summary(**SUMMARY | {"duration_s": seconds, "fuel_source": None, "fuel_estimated": False})
    with Store(data / FILE_NAME) as store, store.transaction():
        store.save_trip(Trip(trip_id(number), "live", "", Setup(), summary=summary if closed else None))
        store.add_readings(trip_id(number), 0, rows)


def change(data, job):
    with Store(data / FILE_NAME) as store:
        with store.transaction():
            job(store)
        store.scrub()


def holdings(data):
    """The numbers of the whole trips, those of the private ones, and the fills' litres."""
    with Store(data / FILE_NAME) as store:
        store.check()
        trips = {int(trip.id[:3]): trip for trip in store.trips()}
        for number, trip in trips.items():
            assert store.readings(trip.id)["rpm"].tolist() == list(range(100 * number, 100 * number + 8))
        return sorted(trips), [n for n, trip in trips.items() if trip.private], [fill.litres for fill in store.fills()]


class Unit(MadeUpUnit):
    def __init__(self, folder):
        super().__init__(folder / "root", folder / "data", Limits(round_s=100, cut_off_s=3000))
        self.folder = folder

    def set_up(self):
        self.install(write_wheels(self.folder / "old"))
        record(self.data, 1)
        (self.data / "enrolment.json").write_bytes(msgspec.json.encode(ENROLMENT))
        intake.pin(self.releases.root, ENROLMENT)
        return self

    def hand_over(self, can=EVERYTHING, number=1, attempt=0, key=KEY, kit=None, wheels=None):
        wheels = wheels or write_wheels(self.folder / f"new{number}-{attempt}", can, kit)
        python, handover = "{}.{}".format(*sys.version_info), Handover(self.data)
        listed = [Wheel(name, (wheels / name).stat().st_size, sha, [python]) for name, sha in hashes_in(wheels).items()]
        body = msgspec.json.encode(SoftwareManifest(1, number, "9.0", "9.0", platform.machine(), listed))
        handover.files.mkdir(parents=True, exist_ok=True)
        # The others are those of the release in use.
        own = next(wheel for wheel in listed if wheel.name.startswith("softpedal"))
        shutil.copy(wheels / own.name, handover.file(own))
        order = SoftwareOrder(Signed(body, key.sign(PURPOSE + body)), attempt)
        handover.order_file.write_bytes(msgspec.json.encode(GoAhead(order, self.boot, self.now_s, False)))
        return handover.file(own)

    def on_probation(self, can=EVERYTHING, **how):
        self.hand_over(can, **how)
        while self.state.step != "trying":
            assert self.run(0) and self.now_s < 1000
            self.now_s += 20
        return self

    def sync(self, *contacts):
        for contact in contacts or ("answered", "synced"):
            contact_file(self.data, contact).write_text("true")

    def go_back(self):
        self.restarts += 3
        assert not self.run(0) and self.outcome() == ("went_back", "it stopped 3 times")

    @property
    def state(self):
        return state_in(self.releases.opt)

    def outcome(self):
        return self.state.report.state, self.state.report.why

    def system(self):
        etc = self.releases.root / "etc"
        found = (path for path in etc.rglob("[!.]*") if not path.is_dir())
        return {
            str(path.relative_to(etc)): path.readlink() if path.is_symlink() else path.read_text() for path in found
        }

    def leftovers(self):
        found = {path.name for path in (*self.releases.opt.iterdir(), *self.data.glob("before-*"))}
        return found - {"current", "trusted", "releases", "update.json"}, len([*self.releases.folder.iterdir()]) - 1


@pytest.fixture
def unit(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Unit(tmp_path).set_up()


def test_a_good_version_switches_only_when_parked_and_is_confirmed(unit):
    old = unit.releases.linked("current")
    unit.world |= {"trip"}
    unit.hand_over(kit=OTHER_KIT)
    assert unit.run(200) and unit.releases.linked("current") == old and unit.outcome()[0] == "waiting"
    unit.world -= {"trip"}
    assert unit.run(300) and unit.outcome() == ("trying", "it has yet to sync with the trainer")
    system = unit.system()
    assert "systemd/system/timers.target.wants/softpedal-new.timer" in system
    assert unit.releases.linked("trusted") == old and "another judge" not in system.values()
    assert notices.due(unit.data)["update"].title == "UPDATED"
    unit.sync()
    assert not unit.run(20) and unit.state.report.number == 1 and "another judge" in unit.system().values()
    assert unit.leftovers() == (set(), 0) and not Handover(unit.data).order_file.exists()


def test_an_ignition_powered_unit_switches_and_goes_back_at_a_start(unit):
    unit.world |= {"trip", "moving"}
    unit.hand_over("adapter gpsd gps storage")
    unit.run(40)
    unit.power_up()
    assert unit.state.step == "trying"
    assert unit.run(1000) and unit.outcome()[1].startswith("it goes back once parked, as it could not read the car")
    unit.power_up()
    assert unit.can() == EVERYTHING and unit.outcome()[0] == "went_back"


@pytest.mark.parametrize(("kit", "outcome"), [(None, "trying"), (OTHER_KIT, "went_back")])
def test_a_version_whose_system_files_may_have_cut_the_network_goes_back_sooner(unit, kit, outcome):
    unit.on_probation(kit=kit).run(3200)
    assert unit.outcome()[0] == outcome


def test_a_stale_or_withdrawn_order_is_not_switched_to(unit):
    unit.world |= {"trip"}
    unit.hand_over()
    unit.run(700)
    unit.world -= {"trip"}
    assert unit.run(200) and unit.state.step == "waiting"
    Handover(unit.data).withdraw()
    assert not unit.run(0) and unit.outcome() == ("", "") and unit.leftovers() == (set(), 0)


def link_to_wheel(unit):
    (file := unit.hand_over()).rename(unit.folder / "elsewhere")
    file.symlink_to(unit.folder / "elsewhere")


def other_trainers_enrolment(unit):
    key = Ed25519PrivateKey.generate()
    other = msgspec.structs.replace(ENROLMENT, software_key=key.public_key().public_bytes_raw().hex())
    (unit.data / "enrolment.json").write_bytes(msgspec.json.encode(other))
    unit.hand_over(key=key)


def retired_number(unit):
    intake.pin(unit.releases.root, msgspec.structs.replace(ENROLMENT, lowest_software=2))
    unit.hand_over()


@pytest.mark.parametrize(
    ("arrange", "why"),
    [
        (other_trainers_enrolment, "not signed by the software key"),
        (lambda unit: unit.hand_over().write_bytes(b"spoilt"), "does not match its hash"),
        (link_to_wheel, "cannot be copied"),
        (retired_number, "takes none below 2"),
        (lambda unit: unit.hand_over(kit={"files.txt": "packages.sh 644 /etc/fstab"}), "would replace /etc/fstab"),
    ],
)
def test_what_does_not_verify_is_refused(unit, arrange, why):
    old = unit.releases.linked("current")
    arrange(unit)
    assert not unit.run(0) and unit.outcome()[0] == "refused" and why in unit.outcome()[1]
    assert unit.releases.linked("current") == old and unit.leftovers() == (set(), 0)


def test_a_full_card_is_refused_and_the_wheels_in_use_need_no_switch(unit, monkeypatch):
    monkeypatch.setattr("edge.software.updater.SPARE_BYTES", 2**60)
    unit.hand_over()
    assert not unit.run(0) and "more free space" in unit.outcome()[1]
    unit.hand_over(number=2, wheels=unit.folder / "old")
    assert not unit.run(0) and unit.state.report.number == 2 and not notices.due(unit.data)


def boots(unit, times, seconds):
    for _ in range(times):
        unit.power_up()
        unit.run(seconds)


def failing_sticks(unit):
    unit.failed_sticks = frozenset("ab")


@pytest.mark.parametrize(
    ("can", "world", "event", "within_s", "why"),
    [
        (None, "", None, 260, "did not start"),
        (EVERYTHING, "trip", lambda unit: setattr(unit, "hung", True), 280, "hung"),
        (None, "", lambda unit: [unit.power_up() for _ in range(9)], 0, "start after start"),
        (EVERYTHING, "", lambda unit: boots(unit, 58, 20), 0, "start after start"),
        ("adapter ecu gpsd gps", "trip", None, 200, "save trips"),
        ("gpsd gps storage", "", None, 500, "reach the adapter, and the version before could"),
        ("adapter ecu gpsd storage", "", None, 220, "read GPS, and the version before could"),
        (EVERYTHING, "trainer", None, 220, "sync with the trainer, and the version before could"),
        (EVERYTHING, "trainer", lambda unit: unit.sync("answered"), 1900, "sync with the trainer"),
        (EVERYTHING, "", failing_sticks, 0, "stick failed"),
    ],
)
def test_a_bad_version_goes_back_with_its_system_files(unit, can, world, event, within_s, why):
    system = unit.system()
    unit.on_probation(can, kit=OTHER_KIT).world |= set(world.split())
    if event:
        event(unit)
    assert not unit.run(within_s) and unit.outcome()[0] == "went_back" and why in unit.outcome()[1]
    assert unit.running and unit.can() == EVERYTHING and unit.system() == system and unit.leftovers() == (set(), 0)
    assert notices.due(unit.data)["update"].title == "UNDONE"


def test_a_version_that_went_back_is_tried_again_only_when_asked(unit):
    unit.on_probation().go_back()
    unit.hand_over(wheels=unit.folder / "new1-0")
    assert not unit.run(0)
    assert unit.on_probation(attempt=1).state.report.attempt == 1


def test_a_sleeping_car_and_days_out_of_reach_are_not_held_against_it(unit, monkeypatch):
    unit.world = {"adapter", "gpsd", "storage"}
    unit.on_probation()
    monkeypatch.setitem(update_jobs.JOBS, "follow", lambda _: None)
    boots(unit, 10, 400)
    assert unit.outcome() == ("trying", "it has yet to read the car, read GPS, sync with the trainer")
    unit.world |= {"ecu", "gps", "trip", "moving"}
    boots(unit, 20, 60)
    unit.sync()
    assert not unit.run(200) and unit.state.report.number == 1


@pytest.mark.parametrize(
    ("was_dead", "kit", "outcome"), [(True, OTHER_KIT, ""), (False, None, ""), (False, OTHER_KIT, "went_back")]
)
def test_a_dead_gps_counts_only_if_new_system_files_may_have_killed_it(unit, was_dead, kit, outcome):
    record(unit.data, 2, gps=not was_dead)
    unit.world -= {"gps"}
    unit.on_probation(kit=kit).sync()
    unit.world |= {"moving"}
    assert not unit.run(1100) and unit.outcome()[0] == outcome


def live_through_probation(unit):
    """Before: trips 1 to 3, with 3 left open and 2 private, and two fills. Then the next version changes much."""
    record(unit.data, 2)
    change(unit.data, lambda store: private_trips.mark(store, trip_id(2)))
    change(unit.data, lambda s: [s.add_fill(FillRecord(1, n, None, False, False, id=trip_id(n))) for n in (10, 20)])
    unit.hand_over(kit=OTHER_KIT)
    unit.run(0)
    record(unit.data, 3, closed=False, seconds=5)
    unit.run(80)
    assert unit.state.step == "trying"
    with as_next_version(unit.data):
        for number in (3, 4, 5, 6):
            record(unit.data, number)
        change(unit.data, lambda store: [private_trips.mark(store, trip_id(number)) for number in (3, 5)])
        change(unit.data, lambda store: store.add_fill(FillRecord(2, 30, None, False, False, after_seq=5)))
        change(unit.data, lambda store: erasure.erase(store, map(trip_id, (1, 4, 10))))


KEPT = ([2, 3, 5, 6], [2, 3, 5], [20, 30])


def holds_erased_readings(path):
    with Store(path) as store:
        return store.db.execute("SELECT 1 FROM samples WHERE rpm = 103").fetchone() is not None


def test_all_that_a_migrated_database_gained_and_lost_goes_back_with_it(unit):
    live_through_probation(unit)
    with pytest.raises(StoreError, match="A newer Softpedal"):
        Store(unit.data / FILE_NAME)
    unit.go_back()
    assert holdings(unit.data) == KEPT
    with Store(unit.data / FILE_NAME) as store:
        assert store.fills()[1].after_seq == store.sequence_numbers()[trip_id(5)] and store.is_erased([trip_id(4)])
    # It has a column that this version lacks, and so is kept until something in it is erased.
    (kept,) = unit.data.glob("damaged-*.db")
    change(unit.data, lambda store: erasure.erase(store, [trip_id(6)]))
    assert not kept.exists()


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: (data / FILE_NAME).write_bytes(os.urandom(50_000)),
        lambda data: (data / FILE_NAME).unlink(),
        lambda data: run_sql(
            data, "DELETE FROM readings; DELETE FROM fills; DELETE FROM erased; UPDATE trips SET hidden = 0"
        ),
        lambda data: run_sql(data, f"DROP VIEW trips_v{fallback.FORMAT}; DROP TABLE trips"),
    ],
)
def test_the_copy_follows_the_probation_and_so_outlives_damage(unit, harm):
    live_through_probation(unit)
    copy = unit.data / fallback.COPY_NAME
    assert holds_erased_readings(copy)
    unit.run(120)
    assert not holds_erased_readings(copy)
    harm(unit.data)
    unit.go_back()
    assert holdings(unit.data) == KEPT


def test_a_mark_that_cannot_be_read_counts_as_set_and_a_lost_copy_loses_nothing(unit):
    live_through_probation(unit)
    run_sql(unit.data, f"DROP VIEW trips_v{fallback.FORMAT}")
    fallback.drop_copy(unit.data)
    unit.go_back()
    assert holdings(unit.data) == (KEPT[0], KEPT[0], KEPT[2])


def test_newer_files_do_not_stop_the_old_version(unit):
    unit.on_probation()
    for name in ("enrolment.json", "keys.json", "settings.json", f"bundles/9-{'0' * 12}/manifest.json"):
        (unit.data / name).parent.mkdir(parents=True, exist_ok=True)
        (unit.data / name).write_text(json.dumps({"format": 2, "settings": 2}))
    change(unit.data, lambda store: store.save_note(CAR_NOTE, {"vin": ["in", "parts"]}))
    unit.go_back()
    assert enrolment_of(unit.data) == ENROLMENT and load_config(None, unit.data).privacy.positions == "none"
    assert InstalledBundles(unit.data).models.manifest.sequence == 0
    with Store(unit.data / FILE_NAME) as store:
        assert store.last_vin() == ""


def test_no_file_is_kept_if_all_of_it_was_carried_over(unit):
    unit.on_probation()
    record(unit.data, 2)
    unit.go_back()
    assert holdings(unit.data)[0] == [1, 2] and not any(unit.data.glob("damaged-*"))


@pytest.mark.parametrize("gives_way", [True, False])
def test_a_card_ends_a_probation_and_gets_the_data_in_the_old_format(unit, gives_way):
    live_through_probation(unit)
    if gives_way:
        unit.updater.give_way()
    unit.install(write_wheels(unit.folder / "card", "storage"))
    unit.releases.clear()
    unit.power_up()
    assert not unit.run(0) and unit.can() == "storage" and "card's version" in unit.outcome()[1]
    assert holdings(unit.data) == KEPT and unit.leftovers() == (set(), 0)


def test_each_later_format_still_shows_every_layout_that_an_updater_can_go_back_to():
    db, shown = Database(memory=True), {}
    for number, migrate in schema.MIGRATIONS.items():
        migrate(db)
        # The first format whose software has an updater.
        if number >= 7:
            shown[number] = set(db.execute(COLUMNS))

    def lacking():
        def has(table, column, number):
            name = view if (view := f"{table}_v{number}") in db.view_names() else table
            return column in {row[1] for row in db.execute(f"PRAGMA table_info({name})")}

        return {
            (table, column) for n, columns in shown.items() for table, column in columns if not has(table, column, n)
        }

    assert not lacking()
    shown = {fallback.FORMAT: shown[fallback.FORMAT]}
    db.executescript(UP.replace("engine_rpm AS rpm", "1"))
    assert lacking() == {("samples", "rpm")}


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize("fails", [False, True])
def test_a_power_cut_at_any_step_leaves_a_unit_that_runs_and_ends_the_same(unit, tmp_path, monkeypatch, fails):
    """Each copy of the unit is cut one change of a file later than the one before."""
    left, old_system = [None], unit.system()

    def cutting(function):
        def call(*arguments, **options):
            if left[0] == 0:
                raise PowerCut
            left[0] = left[0] and left[0] - 1
            return function(*arguments, **options)

        return call

    if fails:
        live_through_probation(unit)
        unit.restarts = 3
    else:
        unit.hand_over(kit=OTHER_KIT)
        (order := Handover(unit.data).order_file).write_text(order.read_text().replace("false", "true"))
    for owner, name in ((Path, "replace"), (Path, "rename"), (shutil, "rmtree"), (Store, "want_scrub")):
        monkeypatch.setattr(owner, name, cutting(getattr(owner, name)))
    start = shutil.copytree(tmp_path, tmp_path.with_name(f"start-{fails}"), symlinks=True)
    for changes in count():
        cut = Unit(shutil.copytree(start, tmp_path / str(changes), symlinks=True))
        cut.boot, left[0] = unit.boot, changes
        with suppress(PowerCut):
            end(cut, fails)
            break
        left[0] = None
        cut.power_up()
        assert cut.can() and (cut.releases.opt / "current/complete").exists() and cut.running
        assert (cut.releases.root / AGENT).read_text() == cut.releases.system_files(cut.releases.linked("current"))[
            AGENT
        ].content.decode()
        end(cut, fails)
        if fails:
            assert holdings(cut.data) == KEPT and cut.system() == old_system and cut.outcome()[0] == "went_back"
        else:
            assert (
                holdings(cut.data)[0] == [1]
                and cut.state.report.number == 1
                and "another judge" in cut.system().values()
            )
        assert cut.leftovers() == (set(), 0)
    assert changes > 10


def end(unit, fails):
    for _ in range(20):
        unit.restarts += 3 * fails
        unit.sync()
        if not unit.run(0):
            return
        unit.now_s += 30
    raise AssertionError(unit.state)


def test_systemds_answer_is_read(tmp_path, monkeypatch):
    shown = (
        "NRestarts=2\nStatusText=71 ecu trip\nId=softpedal-agent.service\nActiveState=active\nInvocationID=a\n\n"
        "NRestarts=0\nStatusText=\nId=softpedal-usb@sda1.service\nActiveState=failed\nInvocationID=b\n"
    )
    monkeypatch.setattr(Machine, "_run", lambda *_: shown)
    assert Machine(Releases(tmp_path)).services() == ("71 ecu trip", 2, False, {"b"})


def test_a_version_that_is_too_old_for_the_database_fails_its_self_test(unit):
    update_jobs.self_test(unit.data)
    run_sql(unit.data, UP)
    with pytest.raises(StoreError, match="too old to open"):
        update_jobs.self_test(unit.data)
