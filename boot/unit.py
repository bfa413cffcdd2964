"""A unit in its car, with its trainer: what a tech can do to it, and see of it."""

import json
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from boot import disks, image
from boot.car import Car
from boot.desk import Desk
from boot.host import CACHE, Found, copy, wait_for
from boot.machines import MACHINE
from boot.qemu import TRAINER_IN_GUEST, Qemu
from boot.versions import FIRST_RELEASE, Version, at
from edge.coach.cues import CUES

VEHICLE = "Van 7"
ADAPTER, RECEIVER = (f"/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_{name}-if00-port0" for name in ("obd", "gps"))
SETTINGS = '[coach.drivers]\n17 = "Ana"\n4711 = "Ben"\n'
SCREENS = CACHE / "screens"
KEPT = ("boot.img", "home", "password")
INSTALL_S = 1200
CUE = "|".join(cue.words for cue in CUES)


class Unit:
    def __init__(self, folder: Path, version: Version, installed: Path | None = None) -> None:
        """With a newly flashed card, or with the card and trainer of the folder `installed`."""
        self.folder, self.desk, self.car = folder, Desk(version, folder / "home"), Car()
        self._qemu: Qemu | None = None
        disks.overlay(installed / "root.qcow2" if installed else image.root_disk(), folder / "root.qcow2")
        if installed:
            for name in KEPT:
                copy(installed / name, folder / name)
        else:
            image.flash(folder / "bootfs")
            disks.pack_fat(folder / "bootfs", folder / "boot.img", "bootfs")

    @property
    def qemu(self) -> Qemu:
        assert self._qemu, "The power is off."
        return self._qemu

    @contextmanager
    def card_in_reader(self) -> Iterator[Path]:
        disks.unpack_fat(self.folder / "boot.img", boot := self.folder / "bootfs")
        yield boot
        disks.pack_fat(boot, self.folder / "boot.img", "bootfs")
        shutil.rmtree(boot)

    def write_card(self, wheels: Path | None = None) -> None:
        # The first release has no numbered drivers.
        text = "" if self.desk.version == at(FIRST_RELEASE) else SETTINGS
        (settings := self.folder / "settings.toml").write_text(text)
        options = ["--vehicle", VEHICLE, "--url", TRAINER_IN_GUEST, "--adapter", ADAPTER, "--receiver", RECEIVER]
        files: list[str | Path] = ["--settings", settings, "--debs", image.debian() / "debs"]
        files += ["--wheels", wheels or self.desk.version.wheels()]
        with self.card_in_reader() as boot:
            said = self.desk("card", boot, *options, *files, "--country", "DE")
        (self.folder / "password").write_text(re.findall(r"password (\w+)", said)[0])

    def power_on(self) -> None:
        self.car.first_read_at = None
        self._qemu = Qemu(self.folder, self.desk.port, {"obd": self.car.adapter.name, "gps": self.car.receiver.name})

    def start(self) -> None:
        """Powers an installed unit, and waits for the agent."""
        self.power_on()
        self.wait_until("systemctl is-active softpedal-agent")

    def cut_power(self) -> None:
        if self._qemu:
            self._qemu.cut_power()
        self._qemu = None

    def close(self) -> None:
        if self._qemu:
            with suppress(OSError, RuntimeError):
                self.keep_journal()
                self.qemu.ask("screendump", filename="last.png", format="png")
        self.cut_power()
        self.desk.stop()
        self.car.close()

    def save(self, folder: Path) -> None:
        """Copies the card and the trainer's home as they are now."""
        self.run("sync")
        self.qemu.ask("stop")
        self.desk.stop()
        for name in ("root.qcow2", *KEPT):
            copy(self.folder / name, folder / name)
        self.desk.serve()
        self.qemu.ask("cont")

    def keep_journal(self) -> None:
        """The unit has it only in memory."""
        with (self.folder / "journal.log").open("a") as log:
            print(self.qemu.shell("journalctl -o short-monotonic")[1], file=log)

    def run(self, command: str) -> str:
        status, output = self.qemu.shell(command)
        assert status == 0, f"`{command}` gave {status}: {output}"
        return output

    def json(self, command: str) -> Any:
        return json.loads(self.qemu.shell(f"softpedal {command} --json 2>/dev/null")[1])

    def query(self, sql: str) -> str:
        return self.run(f"runuser -u softpedal -- python3 -m sqlite3 /var/lib/softpedal/softpedal.db '{sql}'")

    def succeeds(self, command: str) -> bool:
        return self.qemu.shell(command)[0] == 0

    def wait_for(self, what: str, look: Callable[[], Found | None], seconds: float = 300, every_s: float = 3) -> Found:
        try:
            found = wait_for(what, look, seconds * MACHINE.patience, every_s)
        except AssertionError as error:
            error.add_note(f"The screen: {self.screen().replace('█', '')}")
            raise
        print(f"  {time.monotonic() - self.qemu.started_at:4.0f} s after power: {what}")
        return found

    def wait_until(self, command: str, seconds: float = 300, every_s: float = 3) -> None:
        self.wait_for(f"`{command}`", lambda: self.succeeds(command), seconds, every_s)

    def wait_until_installed(self) -> None:
        self.wait_until("test -e /boot/firmware/config.txt -a ! -e /boot/firmware/softpedal-setup", INSTALL_S)
        self.wait_until("! pgrep -f softpedal-setup/install.sh")
        self.wait_until("systemctl is-active softpedal-agent")
        self.wait_until("test ! -L /etc/systemd/system/timers.target.wants/install-softpedal-packages.timer", 600)

    def screen(self) -> str:
        """The text of the console that is in front, as one line."""
        return " ".join(self.run("iconv -f UTF-32LE /dev/vcsu").split())

    def see(self, pattern: str, picture: str = "", seconds: float = 120, every_s: float = 2) -> str:
        """Waits until the screen shows it."""
        what = "a cue" if pattern == CUE else f"/{pattern}/"
        found = self.wait_for(f"{what} on the screen", lambda: re.search(pattern, self.screen()), seconds, every_s)
        if picture:
            self.photograph(picture)
        return found[0]

    def photograph(self, name: str) -> None:
        SCREENS.mkdir(exist_ok=True)
        self.qemu.ask("screendump", filename=str(SCREENS / f"{MACHINE.debian}-{name}.png"), format="png")

    def press(self, *keys: str) -> None:
        """Each is one of qemu's names, or several as in alt-f2."""
        for key in keys:
            self.qemu.ask("human-monitor-command", **{"command-line": f"sendkey {key}"})
            time.sleep(0.3)

    def failed_services(self) -> str:
        return self.run("systemctl --failed --plain --no-legend")

    def open_ports(self) -> list[str]:
        """Those that listen beyond loopback."""
        addresses = [line.split()[4] for line in self.run("ss -Hlntu").splitlines()]
        return [address for address in addresses if not address.startswith(("127.", "[::1]"))]

    def faults(self) -> list[str]:
        return [check["name"] for check in self.json("doctor")["checks"] if check["status"] == "fail"]

    def check_coaches(self, picture: str) -> None:
        """Drives off, and leaves the car on its way."""
        self.car.engine_on = True
        self.wait_for("a reading of the adapter", lambda: self.car.first_read_at)
        self.car.drive()
        self.see(CUE, picture, 150, every_s=1)

    def make_trip(self, picture: str) -> None:
        from_km = self.car.driven_km
        self.check_coaches(f"{picture}-cue")
        self.wait_for("300 m of the route", lambda: self.car.driven_km > from_km + 0.3)
        self.car.park()
        self.see("TRIP ENDED", f"{picture}-summary")
