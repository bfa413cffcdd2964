"""An installed unit in its car."""

import time

import pytest

from boot import disks, first_boot
from boot.unit import RECEIVER, Unit

# What the car covers in the last 15 s before a cut.
LOST_KM = 0.25


def test_trip_and_sync(unit: Unit) -> None:
    unit.desk.serve()
    unit.car.engine_on = True
    unit.start()
    unit.wait_for("a reading of the adapter", lambda: unit.car.first_read_at)
    unit.run("echo '<2>Undervoltage detected!' >/dev/kmsg")
    assert "Undervoltage" not in unit.screen()
    unit.check_coaches("trip-cue")
    unit.wait_for("the route's end", lambda: not unit.car.driving)
    unit.car.park()
    unit.see("TRIP ENDED", "trip-summary")
    (uploaded,) = unit.wait_for("the trip at the trainer", unit.desk.trips, every_s=10)
    (stored,) = unit.json("trips")
    assert uploaded["id"] == stored["id"]
    assert stored["distance_km"] == pytest.approx(unit.car.driven_km, rel=0.1)
    # The unit's own clock began in 2000.
    assert stored["clock"] == "gps"
    assert unit.run("systemctl show --value -p NRestarts softpedal-agent") == "0"
    assert not unit.failed_services()
    assert not unit.open_ports()


def test_number_pad(unit: Unit) -> None:
    unit.car.engine_on = True
    unit.start()
    unit.see("WHO DRIVES")
    unit.press("kp_4", "kp_7", "kp_1", "kp_1")
    unit.see("ENTER Ben", "pad-typed", 12, every_s=1)
    unit.press("kp_enter")
    unit.see("DRIVER Ben")
    unit.press("num_lock", "kp_1", "kp_7", "kp_enter", "kp_multiply")
    unit.see("PRIVATE.*DRIVER Ana", "pad-named")
    first_boot.log_in(unit)
    unit.photograph("login")


def test_usb_storm(unit: Unit) -> None:
    unit.car.engine_on = True
    unit.start()
    unit.wait_for("`doctor` to find the GPS", lambda: "gps" not in unit.faults())
    for _ in range(8):
        for name in ("gps", "obd"):
            unit.qemu.ask("device_del", id=name)
        time.sleep(0.5)
        for name in ("gps", "obd"):
            unit.qemu.plug_serial(name)
        time.sleep(1.5)
    # An emulated kernel misses some plugs and is slow over the rest, so udev also gets them at a real one's pace.
    unit.run("for _ in $(seq 12); do udevadm trigger --action=add --sysname-match='ttyUSB*'; sleep 0.5; done")
    unit.run(f"udevadm settle && test -e {RECEIVER}")
    unit.car.first_read_at = None
    unit.check_coaches("storm-cue")
    unit.wait_for("`doctor` to find the GPS", lambda: "gps" not in unit.faults(), 60)
    unit.run("systemctl is-active gpsd")
    unit.wait_for("no sign of a lost sensor", lambda: "NO GPS" not in unit.screen(), 30)
    assert not unit.failed_services()


def test_power_cut_in_trip_and_stick(unit: Unit) -> None:
    unit.start()
    unit.check_coaches("cut-trip-cue")
    unit.wait_for("half of the route", lambda: unit.car.driven_km > 0.6, every_s=1)
    unit.cut_power()
    unit.car.park()
    unit.start()
    unit.see("LAST TRIP", "cut-trip-summary")
    (trip,) = unit.json("trips")
    assert not trip["open"]
    assert trip["distance_km"] == pytest.approx(unit.car.driven_km, abs=LOST_KM)

    # The trainer never serves here, so only the stick can bring the trip.
    (files := unit.folder / "stick").mkdir()
    unit.desk("usb", files)
    disks.pack_fat(files, stick := unit.folder / "stick.img", "STICK")
    unit.qemu.plug_stick(stick)
    unit.see("Leave it in", "stick-busy", every_s=1)
    unit.see("You can pull the stick out. 1 trip", "stick-done")
    assert "softpedal-sticks" not in unit.run("cat /proc/mounts")
    unit.qemu.ask("device_del", id="stick")
    disks.unpack_fat(stick, files)
    unit.desk("usb", files)
    assert [one["id"] for one in unit.desk.trips()] == [trip["id"]]
    assert not unit.failed_services()
