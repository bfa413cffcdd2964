"""Installing from the card."""

from boot import first_boot
from boot.host import copy
from boot.unit import Unit


def test_first_boot(blank: Unit) -> None:
    first_boot.switch_on(blank)
    blank.see(first_boot.INSTALLING, "first-boot-progress", 400)
    assert blank.open_ports(), "The image has none to close, so the check for them proves nothing."
    blank.wait_until_installed()
    first_boot.keep(blank)
    for part in ("ADAPTER", "GPS", "TRAINER"):
        blank.see(f"{part} ok", "first-boot-done", 60)
    first_boot.check_installed(blank)


def test_failed_install(blank: Unit) -> None:
    copy(blank.desk.version.wheels(), wheels := blank.folder / "wheels")
    next(wheels.glob("numpy-*cp313*")).unlink()
    blank.write_card(wheels)
    blank.power_on()
    blank.see("numpy.*THE INSTALLATION FAILED", "failed-install", 600)
    assert "numpy" in blank.run("cat /boot/firmware/softpedal-install-failed.txt")
    first_boot.log_in(blank)


def test_power_cut_in_install(blank: Unit) -> None:
    first_boot.switch_on(blank)
    blank.wait_until("ls -d /opt/softpedal/releases/*/lib/*/site-packages/*.dist-info", 600)
    blank.cut_power()
    blank.power_on()
    blank.see(first_boot.INSTALLING, "cut-install-again", 400)
    # Again, once the services are in place and the card is not yet cleared.
    blank.wait_until("test -L /etc/systemd/system/multi-user.target.wants/softpedal-agent.service", 1200, every_s=1)
    blank.cut_power()
    blank.power_on()
    blank.wait_until("test -e /boot/firmware/softpedal-setup/install.sh")
    blank.wait_until_installed()
    first_boot.check_installed(blank)
    blank.check_coaches("cut-install-cue")
