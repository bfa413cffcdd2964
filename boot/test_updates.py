"""New software, over the air and by card."""

from contextlib import closing
from pathlib import Path
from typing import Any

from boot import first_boot, versions
from boot.unit import INSTALL_S, Unit

GOOD, BAD = "98.0", "99.0"
# The defaults would only add minutes of waiting.
SHORT_PROBATION = r"printf 'parked_s = 10\nsteady_s = 30\nround_s = 120\n' >/etc/softpedal/probation.toml && sync"
# It passes its self-test, moves the database to a format that no other version opens, and dies as the service.
BREAKAGE = {
    "edge/store/schema.py": """
MIGRATIONS = {**MIGRATIONS, max(MIGRATIONS) + 1: lambda db: db.execute("CREATE TABLE later (x)")}
""",
    "edge/cab/agent.py": """
import os
if "WATCHDOG_USEC" in os.environ:
    Agent.tick = lambda *_: os._exit(1)
""",
}
FORMAT = "PRAGMA user_version"


def test_good_update(unit: Unit) -> None:
    unit.desk.serve()
    unit.start()
    unit.car.engine_on = True
    _publish(unit, versions.later(GOOD))
    _wait_for_step(unit, "waiting", INSTALL_S)
    unit.check_coaches("update-waits")
    unit.wait_for("500 m of the route", lambda: unit.car.driven_km > 0.5)
    assert GOOD not in _running(unit), "It switched during a trip."
    unit.car.park()
    _finish(unit, "update")
    assert unit.desk.trips()


def test_power_cut_in_update(unit: Unit) -> None:
    unit.desk.serve()
    unit.start()
    _publish(unit, versions.later(GOOD))
    unit.wait_until("test $(ls -d /opt/softpedal/releases/*/lib/*/site-packages/numpy | wc -l) = 2", INSTALL_S)
    unit.cut_power()
    unit.start()
    assert GOOD not in _running(unit)
    unit.make_trip("cut-update-old")
    unit.wait_until(f"ls /opt/softpedal/current/lib/*/site-packages/softpedal-{GOOD}*", INSTALL_S, every_s=1)
    unit.cut_power()
    unit.start()
    _finish(unit, "cut-update")


def test_failed_update(unit: Unit) -> None:
    unit.desk.serve()
    unit.start()
    old = _running(unit)
    _publish(unit, versions.later(BAD, BREAKAGE))
    unit.car.engine_on = True
    _wait_for_step(unit, "building")
    # The trip is on the unit alone.
    unit.desk.stop()
    unit.make_trip("failed-update-before")
    trips, old_format = unit.json("trips"), unit.query(FORMAT)
    assert trips and not unit.desk.trips()
    _wait_for_step(unit, "trying", INSTALL_S)
    unit.wait_for("the new format", lambda: unit.query(FORMAT) != old_format)
    unit.photograph("failed-update-trying")
    _wait_for_step(unit, "", 900)
    assert (_running(unit), unit.query(FORMAT), unit.json("trips")) == (old, old_format, trips)
    unit.desk.serve()
    _wait_for_report(unit, "went back")
    assert unit.desk.json("software", "status")["versions"][0]["stopped"]
    assert [trip["id"] for trip in unit.desk.trips()] == [trip["id"] for trip in trips]
    unit.check_coaches("failed-update-after")
    assert not unit.failed_services()


def test_upgrade_from_first_release(folder: Path) -> None:
    with closing(Unit(folder, versions.current(), first_boot.installed(versions.at(versions.FIRST_RELEASE)))) as unit:
        unit.start()
        unit.make_trip("first-release")
        (trip,) = unit.json("trips")
        unit.cut_power()
        with unit.card_in_reader() as boot:
            unit.desk("card", boot, "--software-only", "--wheels", unit.desk.version.wheels())
        unit.desk.serve()
        unit.start()
        assert "0.1.0" in _running(unit)
        unit.wait_until_installed()
        assert "0.1.0" not in _running(unit)
        unit.see("LAST TRIP", "upgrade-summary")
        _publish(unit, versions.later(GOOD))
        _finish(unit, "upgrade-update")
        assert trip["id"] in [one["id"] for one in unit.desk.trips()]


def _publish(unit: Unit, version: versions.Version) -> None:
    unit.run(SHORT_PROBATION)
    unit.desk("software", "make", made := unit.folder / "next", "--wheels", version.wheels())
    unit.desk("software", "sign", made)
    unit.desk("software", "add", made)
    unit.desk("software", "publish", "--all")


def _finish(unit: Unit, picture: str) -> None:
    """With the car parked, to the good version's first cue."""
    _wait_for_step(unit, "trying", INSTALL_S)
    unit.car.first_read_at = None
    unit.check_coaches(f"{picture}-cue")
    _wait_for_step(unit, "", 600)
    assert _wait_for_report(unit, "up to date")["version"] == GOOD
    assert GOOD in _running(unit)
    assert not unit.failed_services()
    assert not unit.open_ports()


def _running(unit: Unit) -> str:
    return unit.run("cd /opt/softpedal/current/lib/*/site-packages && ls -d softpedal-*")


def _wait_for_step(unit: Unit, step: str, seconds: float = 300) -> None:
    def is_there() -> bool:
        state = unit.qemu.shell("cat /opt/softpedal/update.json")[1]
        assert '"refused"' not in state, state
        return f'"step":"{step}"' in state

    unit.wait_for(f"the updater to be {step or 'done'}", is_there, seconds)


def _wait_for_report(unit: Unit, state: str) -> Any:
    def report() -> Any:
        (one,) = unit.desk.json("software", "status")["units"]
        return one if one["state"] == state else None

    return unit.wait_for(f"the trainer to say `{state}`", report, every_s=10)
