"""What an operator changes and sees from the desk, short of software."""

import time

from boot.unit import VEHICLE, Unit
from edge.sync.lookout import LONGEST_PAUSE_S

NEXT_SYNC_S = LONGEST_PAUSE_S + 120
SYNC_RUNS = "mapfile pids </sys/fs/cgroup/system.slice/softpedal-sync.service/cgroup.procs; test ${#pids[@]} -gt 1"


def test_reaching_the_depot(unit: Unit) -> None:
    unit.desk.serve()
    unit.power_on()
    unit.qemu.set_network(up=False)
    unit.make_trip("depot-away")
    assert "does not answer" not in unit.run("journalctl -u softpedal-sync"), "A sync started with no network."
    unit.qemu.set_network(up=True)
    _time_upload(unit, 1, "the network came up")

    unit.desk.stop()
    unit.make_trip("depot-closed")
    unit.desk.serve()
    _time_upload(unit, 2, "the trainer began to serve")

    unit.make_trip("depot-in-reach")
    _time_upload(unit, 3, "the trip ended")
    assert {trip["id"] for trip in unit.desk.trips()} == {trip["id"] for trip in unit.json("trips")}
    assert not unit.failed_services()


def test_setting_and_keys(unit: Unit) -> None:
    unit.desk.serve()
    unit.car.engine_on = True
    unit.start()
    unit.see("L/100|L/h")
    _configure(unit, '[privacy]\npositions = "full"\n')
    unit.see("whole routes go to the depot", "setting-privacy", NEXT_SYNC_S)

    unit.desk("keys", "replace", "certificate", "models", "software", "recovery")
    # It comes through the new certificate, signed by the new key.
    _configure(unit, '[display]\nunits = "mpg-uk"\n')
    unit.wait_for("the trainer to hear of the keys", lambda: "1 of 1" in unit.desk("keys"), NEXT_SYNC_S, 10)
    unit.car.park()
    # A setting holds from the next trip on.
    unit.see("CAR OFF")
    unit.make_trip("setting")
    unit.see("mpg", "setting-after-keys", 30)
    assert "trainer" not in unit.faults()
    assert not unit.failed_services()


def test_crash_report(unit: Unit) -> None:
    unit.desk.serve()
    unit.start()
    assert unit.run("cat /run/softpedal-dips") == "0"
    # It hangs, so that the watchdog has to end it.
    unit.run("systemctl kill --signal STOP softpedal-agent")
    unit.wait_until("test $(systemctl show --value -p NRestarts softpedal-agent) = 1")
    unit.wait_for("the trainer to hear of it", lambda: "The coach stopped: it hung" in _report(unit), NEXT_SYNC_S, 10)
    unit.check_coaches("crash-cue")


def _time_upload(unit: Unit, trips: int, event: str) -> None:
    since = time.monotonic()
    unit.wait_for("a sync", lambda: unit.succeeds(SYNC_RUNS), 60, every_s=0.5)
    started_s = time.monotonic() - since
    unit.wait_for("the trip", lambda: len(list(unit.desk.home.glob("samples/*/*.parquet"))) == trips, 180, every_s=0.1)
    print(f"  After {event}: a sync ran at {started_s:.1f} s, and had uploaded at {time.monotonic() - since:.1f} s")
    unit.wait_for("the sync's end", lambda: not unit.succeeds(SYNC_RUNS))


def _report(unit: Unit) -> str:
    return unit.desk("status", "--unit", VEHICLE)


def _configure(unit: Unit, settings: str) -> None:
    (file := unit.folder / "change.toml").write_text(settings)
    unit.desk("configure", file)
