"""What an operator changes and sees from the desk, short of software."""

from boot.unit import VEHICLE, Unit


def test_setting_and_keys(unit: Unit) -> None:
    unit.desk.serve()
    unit.car.engine_on = True
    unit.start()
    unit.see("L/100|L/h")
    _configure(unit, '[privacy]\npositions = "full"\n')
    unit.see("whole routes go to the depot", "setting-privacy", 240)

    unit.desk("keys", "replace", "certificate", "models", "software", "recovery")
    # It comes through the new certificate, signed by the new key.
    _configure(unit, '[display]\nunits = "mpg-uk"\n')
    unit.wait_for("the trainer to hear of the keys", lambda: "1 of 1" in unit.desk("keys"), every_s=10)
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
    unit.wait_for("the trainer to hear of it", lambda: "The coach stopped: it hung" in _report(unit), every_s=10)
    unit.check_coaches("crash-cue")


def _report(unit: Unit) -> str:
    return unit.desk("status", "--unit", VEHICLE)


def _configure(unit: Unit, settings: str) -> None:
    (file := unit.folder / "change.toml").write_text(settings)
    unit.desk("configure", file)
