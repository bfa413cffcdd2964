"""A unit and a trainer through random lives, with wrong clocks, restarts and kills in between.

Two things hold whenever the operator has caught up: every trip that nobody erased is stored exactly once, under the
vehicle that drove it, and nothing erased is anywhere. So it is with fills. The unit then has the newest settings,
profile, speed limits and software, and it coaches on every trip, whatever was killed before.
"""

import json
import os
import shutil
import tarfile
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from edge.commands.main import main as unit_main
from edge.core.files import recall
from edge.core.settings import strictest
from edge.protocol.messages import SoftwareReport
from edge.protocol.software import parse_software
from edge.roads import limits
from edge.sensors.profile import load_profile
from edge.store.enrolment_file import load_config
from edge.store.handover import GoAhead, Handover
from edge.store.installed_bundles import InstalledBundles
from edge.store.sqlite import Sqlite
from edge.store.store import FILE_NAME, Store
from edge.trips.views import Driving
from tests.support.cab import KEY_OFF
from tests.support.depot import Van
from tests.support.direct_depot import DirectDepot, DirectLink
from tests.support.fuzzing import seeded
from tests.support.helpers import START, FakeClock, readings, write_plain
from tests.support.osm import along, street, write_osm
from tests.support.settings import FollowingUnit
from tests.support.signal_sets import command, signal, write_profile
from tests.support.wheels import write_wheels
from trainer.archive.catalogue import Catalogue
from trainer.archive.fills import fills_of
from trainer.archive.samples import read_samples
from trainer.archive.trips import trips_of
from trainer.commands.main import main as trainer_main
from trainer.roads.osm import read_extract
from trainer.roads.road_map import pack

VINS = {"van": "WVWZZZ1KZ6W000001", "lorry": "WVWZZZ1KZ6W000002", "bus": "WVWZZZ1KZ6W000003"}
DRIVERS = ("Quintilla", "Zebedee")
REAL_TIME, REAL_MONOTONIC, ASK = time.time, time.monotonic, DirectLink.ask
vehicles, drivers = st.sampled_from(list(VINS)), st.sampled_from([None, *DRIVERS])
# Mostly no kill, else at one of a command's first steps.
kills = st.one_of(st.just(0), st.integers(1, 14))
clock_errors = st.sampled_from([0, -1.7e9, -3e7, 3e7, 2.3e9])


class Killed(BaseException):
    """Nothing catches it, and an open transaction is rolled back as after a power cut."""


@dataclass(eq=False)
class Drive:
    number: int
    vehicle: str
    driver: str | None
    on_unit: bool
    log: Path | None = None
    erased: bool = False

    @property
    def air_flow(self):
        """It has this in every second, which marks it wherever it is stored."""
        return 11.37 + self.number

    def readings(self):
        # Unlike any other, as its seconds pass at once and may overlap those of the next.
        speeds = [20 + 6 * self.number] * 15
        return readings(obd_speed_kmh=speeds, rpm=1500, maf_gs=self.air_flow)


@dataclass(eq=False)
class Fill:
    litres: int
    after: Drive
    must_arrive: bool
    """Not one that cannot be dated, or that may be older than an erasure."""
    removed: bool = False
    erased: bool = False


class Lifetime(RuleBasedStateMachine):
    def __init__(self, models):
        super().__init__()
        self.cleanup = ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.patch = self.cleanup.enter_context(pytest.MonkeyPatch.context())
        self.depot, self.van, self.stick = (
            DirectDepot(self.folder, self.patch),
            Van(self.folder / "unit"),
            self.folder / "stick",
        )
        self.stick.mkdir()
        self.models, self.drives, self.boots = models, [], count()
        self.errors_s, self.booted_s = {unit_main: 0, trainer_main: 0}, {unit_main: 0, trainer_main: 0}
        self.patch.setattr(DirectLink, "ask", lambda *arguments: self.on_trainers_clock(*arguments))
        self.since_backup, self.fills, self.erased_vehicles = None, [], set()
        self.prices, self.given, self.profile, self.listed, self.refusing = count(1), None, None, set(), False
        self.map_kmh, self.versions, self.software = None, count(1), None
        # A process of its own would take longer than all else.
        self.patch.setattr("trainer.services.maps.packed_extract", lambda path: pack(read_extract(path)))
        self.patch.setattr("edge.sync.software.installed", lambda: SoftwareReport(python="3.11", machine="aarch64"))
        self.patch.setattr("edge.sync.software.LOW_BYTES", 1)
        self.restart_unit()
        self.restart_trainer()
        self.sitting_in = "van"
        self.enrol(0)

    def teardown(self):
        with self.cleanup:
            self.catch_up()

    @contextmanager
    def killed_at(self, last):
        """A step is each side of every rename and commit."""
        steps, transaction, replace = count(1), Sqlite.transaction, os.replace

        def step():
            if next(steps) == last:
                raise Killed

        @contextmanager
        def committing(database, write=True):
            with transaction(database, write):
                yield
                if write:
                    step()
            if write:
                step()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Sqlite, "transaction", committing)
            patch.setattr(os, "replace", lambda *paths: (step(), replace(*paths), step()))
            yield

    @contextmanager
    def clocks_of(self, main):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time", lambda: REAL_TIME() + self.errors_s[main])
            patch.setattr(time, "monotonic", lambda: REAL_MONOTONIC() - self.booted_s[main])
            yield

    def on_trainers_clock(self, link, job):
        with self.clocks_of(trainer_main):
            return ASK(link, job)

    def run(self, main, *arguments, kill=0):
        """The command's result, or None if it was killed."""
        folder = ("--data", self.van.data) if main is unit_main else ("--home", self.depot.home)
        with self.clocks_of(main), suppress(Killed), self.killed_at(kill):
            return CliRunner().invoke(main, list(map(str, (*arguments, *folder))), catch_exceptions=False)
        return None

    def finish(self, main, *arguments, kill=0, may_say=()):
        """Whoever sees a command die runs it again."""
        result = self.run(main, *arguments, kill=kill) or self.run(main, *arguments)
        assert result.exit_code == 0 or any(words in result.output for words in may_say), result.output
        return result

    def new_drive(self, vehicle, driver, on_unit):
        self.drives.append(drive := Drive(len(self.drives), vehicle, driver, on_unit))
        return drive

    def new_log(self, vehicle, driver, on_unit):
        drive = self.new_drive(vehicle, driver, on_unit)
        drive.log = write_plain(self.folder / f"{drive.number}.csv", drive.readings(), START + 9000 * drive.number)
        return drive

    def switch_on(self):
        now = time.monotonic() - self.booted_s[unit_main]
        # Its seconds pass at once, and all trips must begin when they really do.
        clock = FakeClock(now - 1, START + self.errors_s[unit_main] + 9000 * len(self.drives) + 4500 - now)
        clock.boot = self.boot
        return FollowingUnit(self.van.data, self.models, clock, vin=VINS[self.sitting_in], drivers=DRIVERS)

    @rule(driver=drivers, power_cut=st.booleans(), then_fill=st.booleans())
    def record(self, driver, power_cut, then_fill):
        cab, drive = self.switch_on(), self.new_drive(self.sitting_in, driver, on_unit=True)
        cab.agent._live.name_driver(driver)
        cab.feed(drive.readings(), *([] if power_cut else [KEY_OFF]))
        assert any(isinstance(frame.view, Driving) and frame.view.recent for frame in cab.frames)
        cab.recorder._close()
        if power_cut:
            self.restart_unit()
        if then_fill:
            sure = abs(self.errors_s[unit_main]) < 1e8 and drive.vehicle not in self.erased_vehicles
            self.fills.append(fill := Fill(10 + drive.number, drive, sure))
            self.finish(unit_main, "fill", fill.litres)

    @precondition(lambda self: self.fills)
    @rule(place=st.integers(0, 30), kill=kills)
    def remove_fill(self, place, kill):
        fill = self.fills[place % len(self.fills)]
        for listed in json.loads(self.finish(unit_main, "fills", "--json").stdout):
            if listed["litres"] == fill.litres:
                self.finish(unit_main, "fills", "--remove", listed["number"], kill=kill, may_say=("no fill",))
                fill.removed = True

    @rule(vehicle=vehicles, driver=drivers, kill=kills)
    def replay(self, vehicle, driver, kill):
        self.load(self.new_log(vehicle, driver, on_unit=True), kill)

    @rule(vehicle=vehicles, driver=drivers, kill=kills)
    def import_log(self, vehicle, driver, kill):
        self.load(self.new_log(vehicle, driver, on_unit=False), kill)

    @precondition(lambda self: any(drive.log for drive in self.drives))
    @rule(data=st.data())
    def load_again(self, data):
        self.load(data.draw(st.sampled_from([drive for drive in self.drives if drive.log])))

    def load(self, drive, kill=0):
        verb = (unit_main, "replay", "--no-display") if drive.on_unit else (trainer_main, "import")
        named = ("--driver", drive.driver) if drive.driver else ()
        self.finish(*verb, drive.log, "--vehicle", drive.vehicle, *named, kill=kill)

    @rule(kill=kills)
    def sync(self, kill):
        self.run(unit_main, "sync", kill=kill)

    @rule(at_trainer=st.booleans(), kill=kills)
    def plug_in_stick(self, at_trainer, kill):
        self.run(*((trainer_main, "usb") if at_trainer else (unit_main, "sync", "--usb")), self.stick, kill=kill)

    @rule(positions=st.sampled_from(["none", "trimmed", "full"]), kill=kills)
    def configure(self, positions, kill):
        self.given, file = (next(self.prices), positions), self.folder / "settings.toml"
        file.write_text('[coach]\nfuel_price = {}\n[privacy]\npositions = "{}"'.format(*self.given))
        self.finish(trainer_main, "configure", file, kill=kill)

    @rule(kill=kills, missing=st.booleans())
    def give_profile_and_drivers(self, kill, missing):
        """A unit refuses settings that name a missing profile."""
        self.profile, self.refusing = f"SPEED_{next(self.prices)}", missing
        write_profile(self.folder, command("7E0", "221201", signal(self.profile, "kilometersPerHour", "speed")))
        name = str(self.folder / "missing.json") if missing else "signals.json"
        (file := self.folder / "settings.toml").write_text(f"sensors.profile = {name!r}\ncoach.drivers = {[*DRIVERS]}")
        self.finish(trainer_main, "configure", file, "--alike", kill=kill)
        self.listed = set(DRIVERS)

    @rule(kmh=st.sampled_from([None, 30, 50]), kill=kills)
    def change_map(self, kmh, kill):
        if kmh:
            path = write_osm(self.folder / "map.osm", [street("Main", (0, 0), (500, 0), maxspeed=str(kmh))])
            self.finish(trainer_main, "roads", "import", path, kill=kill)
        else:
            for one in json.loads(self.finish(trainer_main, "roads", "list", "--json").stdout)["maps"]:
                self.finish(trainer_main, "roads", "remove", one["number"], kill=kill, may_say=("no map",))
        self.map_kmh = kmh or 0

    @rule(kill=kills)
    def publish_software(self, kill):
        number = next(self.versions)
        wheels, self.software = write_wheels(self.folder / "wheels", content=str(number)), self.folder / f"v{number}"
        self.finish(trainer_main, "software", "make", self.software, "--wheels", wheels, "--number", number)
        for step in (("sign", self.software), ("add", self.software), ("publish", "--all")):
            self.finish(trainer_main, "software", *step, kill=kill)

    @rule(vehicle=vehicles)
    def move(self, vehicle):
        self.sitting_in = vehicle
        self.restart_unit()

    @rule(kill=kills)
    def enrol(self, kill):
        file = self.folder / "join.json"
        self.finish(trainer_main, "enrol", self.sitting_in, "--url", self.depot.url, "--out", file)
        self.finish(unit_main, "enrol", file, kill=kill)
        self.enrolled_for = self.sitting_in
        # The fitter checks that it reads the vehicle.
        cab = self.switch_on()
        cab.feed(readings(1, ecu_silent=1))
        cab.recorder.stop()

    @rule(unit_s=clock_errors, trainer_s=clock_errors)
    def set_clocks(self, unit_s, trainer_s):
        self.errors_s = {unit_main: unit_s, trainer_main: trainer_s}

    @rule()
    def restart_unit(self):
        self.booted_s[unit_main] = time.monotonic()
        self.boot = f"boot {next(self.boots)}"
        for module in ("edge.sensors.clock", "edge.sync.session"):
            self.patch.setattr(f"{module}.boot_id", lambda: self.boot)

    @rule()
    def restart_trainer(self):
        self.booted_s[trainer_main] = time.monotonic()
        run = f"run {next(self.boots)}"
        for module in ("trainer.archive.erasures", "trainer.hub.holdings"):
            self.patch.setattr(f"{module}.unbroken_run", lambda: run)

    @rule(driver=st.sampled_from(DRIVERS), kill=kills)
    def erase_driver(self, driver, kill):
        self.erase(("--driver", driver), lambda drive: drive.driver == driver, kill)
        self.listed.discard(driver)

    @rule(vehicle=vehicles, kill=kills)
    def erase_vehicle(self, vehicle, kill):
        with Catalogue(self.depot.home) as catalogue:
            known = catalogue.find_vehicle(vehicle)
        # Until the trainer has seen a vehicle's VIN, it cannot know the trips of a unit that was moved into it.
        if known and (known.vin or not any(d.vehicle == vehicle and not (d.log or d.erased) for d in self.drives)):
            self.erase(("--vehicle", vehicle), lambda drive: drive.vehicle == vehicle, kill)
            self.erased_vehicles.add(vehicle)
            for fill in self.fills:
                fill.erased |= fill.after.vehicle == vehicle

    @rule(place=st.integers(0, 30), kill=kills)
    def erase_trip(self, place, kill):
        """What is drawn must not depend on what is stored, which random ids and real time have a say in."""
        if stored := self.stored():
            vehicle, trip_id, erased = stored[place % len(stored)]
            self.erase(("--vehicle", vehicle, "--trip", trip_id), lambda drive: drive is erased, kill)

    def erase(self, arguments, takes, kill=0):
        self.finish(trainer_main, "erase", *arguments, "--yes", kill=kill, may_say=("no vehicle", "has no trip"))
        for drive in filter(takes, self.drives):
            drive.erased = True

    @rule(kill=kills)
    def back_up(self, kill):
        (self.folder / "backup.tar.gz").unlink(missing_ok=True)
        self.finish(trainer_main, "backup", "--out", self.folder / "backup.tar.gz", kill=kill)
        self.since_backup = {drive.number for drive in self.drives if drive.erased}

    @precondition(lambda self: self.since_backup is not None)
    @rule()
    def restore(self):
        """As the manual says, the operator then repeats what was done since, from enrolling to erasures."""
        self.catch_up()
        shutil.rmtree(self.depot.home)
        with tarfile.open(self.folder / "backup.tar.gz") as archive:
            archive.extractall(self.folder, filter="data")
        (self.folder / "softpedal-trainer").rename(self.depot.home)
        self.enrol(0)
        if self.given or self.profile:
            # A trainer with a wrong clock learns only from this sync which number it must pass.
            self.run(unit_main, "sync")
        if self.given:
            self.configure(self.given[1], 0)
        if self.profile:
            self.give_profile_and_drivers(0, self.refusing)
        if self.map_kmh is not None:
            self.change_map(self.map_kmh, 0)
        if self.software:
            self.publish_software(0)
        # Nothing erases a single fill, so those that the backup brings back are not followed further.
        for fill in self.fills:
            fill.must_arrive, fill.erased = fill.must_arrive and not fill.erased, False
        for drive in self.drives:
            if not drive.on_unit and not drive.erased:
                self.load(drive)
            elif drive.erased and drive.number not in self.since_backup:
                # The restored home does not know of that erasure, so nothing may load this log again.
                drive.log = None
        self.place_held_trips()
        for vehicle, trip_id, drive in self.stored():
            if drive.erased:
                self.erase(("--vehicle", vehicle, "--trip", trip_id), lambda _: False)

    def drive_with(self, samples):
        return self.drives[round(np.nanmax(samples["maf_gs"]) - 11.37)]

    def stored(self):
        """Each trip on the trainer: its vehicle, its id and the drive that it is."""
        with Catalogue(self.depot.home) as catalogue:
            return [
                (row.id, trip.id, self.drive_with(read_samples(catalogue.samples_path(row, trip.id))))
                for row in catalogue.vehicles()
                for trip in trips_of(catalogue, row)
            ]

    def statuses(self):
        return json.loads(self.finish(trainer_main, "status", "--json").stdout)["vehicles"]

    def place_held_trips(self):
        by_vin = {vin: name for name, vin in VINS.items()}
        for status in self.statuses():
            for source in status["held_trips"]:
                self.finish(
                    trainer_main, "reassign", status["id"], "--from", source, "--to", by_vin.get(source, source)
                )

    @rule()
    def catch_up(self):
        """The operator syncs, places held trips, and erases those in doubt that are older than their erasure."""
        self.finish(trainer_main, "usb", self.stick, may_say=("another trainer's",))
        refusal = ("missing.json",) if self.refusing else ()
        self.finish(unit_main, "sync", may_say=refusal)
        doubted = {trip_id for status in self.statuses() for trip_id in status["doubted_trips"]}
        self.place_held_trips()
        for vehicle, trip_id, drive in self.stored():
            if drive.erased and trip_id in doubted:
                self.erase(("--vehicle", vehicle, "--trip", trip_id), lambda _: False)
        if self.map_kmh is not None:
            self.finish(trainer_main, "publish", "--vehicle", self.enrolled_for)
        self.finish(unit_main, "sync", may_say=refusal)
        self.check()
        self.check_fills()
        self.check_settings()
        self.check_limits()
        self.check_software()

    def check_settings(self):
        config, (price, positions) = load_config(None, self.van.data), self.given or (None, "trimmed")
        assert set(config.coach.numbered_drivers().values()) == self.listed
        if self.refusing:
            assert strictest(config.privacy.positions, positions) == config.privacy.positions
            return
        assert (config.coach.fuel_price, config.privacy.positions) == (price, positions)
        if self.profile:
            assert load_profile(Path(config.sensors.profile)).sources["obd_speed_kmh"][0].id == self.profile

    def check_limits(self):
        # A unit that sits in another vehicle runs the factory's bundle.
        if self.sitting_in == self.enrolled_for:
            roads = InstalledBundles(self.van.data).models.limits
            kmh = roads and limits.step(limits.LimitState(), along([(0, 0), (500, 0)], 50), roads)[1]["limit_kmh"][-1]
            assert kmh == (self.map_kmh or None)

    def check_software(self):
        handover = Handover(self.van.data)
        order = recall(handover.order_file, GoAhead)
        assert (order and order.order.signed.body) == (self.software and (self.software / "manifest.json").read_bytes())
        for wheel in parse_software(order.order.signed.body).wheels if order else ():
            assert handover.file(wheel).read_bytes() == (self.software / "wheels" / wheel.name).read_bytes()

    def check_fills(self):
        with Catalogue(self.depot.home) as catalogue:
            found = Counter((row.id, fill.litres) for row in catalogue.vehicles() for fill in fills_of(catalogue, row))
        kept = [fill for fill in self.fills if not (fill.removed or fill.erased)]
        due = [fill for fill in kept if fill.must_arrive and not fill.after.erased]
        least, most = (Counter((fill.after.vehicle, fill.litres) for fill in fills) for fills in (due, kept))
        assert least <= found <= most

    def check(self):
        kept = [drive for drive in self.drives if not drive.erased]
        found = Counter((vehicle, drive.number) for vehicle, _, drive in self.stored())
        assert found == Counter((drive.vehicle, drive.number) for drive in kept)
        assert not any(status["held_trips"] for status in self.statuses())
        with Store(self.van.data / FILE_NAME) as store:
            on_unit = [self.drive_with(store.readings(trip.id)) for trip in store.trips()]
        assert sorted(drive.number for drive in on_unit) == [drive.number for drive in kept if drive.on_unit]
        assert not [path for path in self.depot.home.rglob("*.parquet*") if self.drive_with(read_samples(path)).erased]
        markers = [np.array(drive.air_flow, ">f8").tobytes() for drive in self.drives if drive.erased]
        markers += [name.encode() for name in set(DRIVERS) - self.listed - {drive.driver for drive in kept}]
        for path in (
            path for folder in (self.van.data, self.depot.home) for path in folder.rglob("*") if path.is_file()
        ):
            assert not [marker for marker in markers if marker in path.read_bytes()], path


def test_every_trip_is_stored_once_under_its_vehicle_and_nothing_erased_is_anywhere(models):
    run_state_machine_as_test(lambda: Lifetime(models), settings=seeded(8, stateful_step_count=30))
