"""A new card's first boot. What it leaves is kept, for the other scenarios to start from."""

from contextlib import closing
from pathlib import Path

from boot import image, versions
from boot.host import cached, emptied
from boot.machines import MACHINE
from boot.unit import Unit

INSTALLING = r"Softpedal is being installed.*Installing softpedal-"


def switch_on(blank: Unit) -> None:
    blank.write_card()
    blank.desk.serve()
    blank.power_on()


def keep(unit: Unit) -> None:
    cached(_name(unit.desk.version), unit.save)


def installed(version: versions.Version) -> Path:
    def install(folder: Path) -> None:
        with closing(Unit(emptied(folder / "run"), version)) as unit:
            switch_on(unit)
            unit.wait_until_installed()
            unit.save(folder)

    return cached(_name(version), install)


def check_installed(unit: Unit) -> None:
    assert not unit.failed_services()
    assert not unit.open_ports()
    assert "do_wifi_country DE" in unit.run("cat /var/log/raspi-config.log")
    assert not unit.run("find /boot/firmware -name 'softpedal-*'"), "The card still holds secrets or software."
    unit.car.engine_on = True
    unit.wait_for("`doctor` to find no fault", lambda: not unit.faults(), 90)


def log_in(unit: Unit) -> None:
    """As a tech does, with the password that `card` printed."""
    unit.press("alt-f2")
    unit.see("login:")
    unit.press(*"tech", "ret")
    unit.see("Password:")
    unit.press(*(unit.folder / "password").read_text(), "ret")
    unit.see(r"tech@softpedal-van-7:~\$")


def _name(version: versions.Version) -> str:
    return f"installed-{MACHINE.debian}-{image.root_disk().parent.name[-6:]}-{version.folder.name}"
