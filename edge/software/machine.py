"""All that the updater asks of the running system: systemd, the clock, and jobs as the service's user."""

import os
import re
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from edge.sensors.clock import boot_id
from edge.software.releases import UPDATER, Command, ReleaseError, Releases, run

AGENT, STICKS = "softpedal-agent.service", "softpedal-usb@*.service"
_DATA_USERS = (AGENT, "softpedal-sync.timer", "softpedal-sync.service", STICKS)


class Services(NamedTuple):
    pulse: str = ""
    """The agent's status line: its tick, and then its words."""
    restarts: int = 0
    stick_in_use: bool = False
    failed_sticks: frozenset[str] = frozenset()


class Machine:
    def __init__(self, releases: Releases) -> None:
        self.releases, self.data = releases, releases.root / "var/lib/softpedal"
        self.boot = boot_id()

    def uptime_s(self) -> float:
        return time.monotonic()

    def job(self, release: str, *arguments: str, failure: str) -> list[str]:
        """The words that one of a release's jobs prints. Root itself never opens the database or a sensor."""
        command: Command = [
            self.releases.folder / release / "bin/python",
            "-I",
            "-m",
            "edge.commands.update_jobs",
            self.data,
        ]
        return self.releases.run_as_user(failure, [*command, *arguments], limit_s=1800).split()

    def services(self) -> Services:
        shown = self._systemctl("show", "--property=Id,ActiveState,StatusText,NRestarts,InvocationID", AGENT, STICKS)
        units = [dict(re.findall(r"^(\w+)=(.*)", block, re.MULTILINE)) for block in shown.split("\n\n")]
        agent = next((unit for unit in units if unit.get("Id") == AGENT), {})
        sticks = [unit for unit in units if unit and unit is not agent]
        return Services(
            agent.get("StatusText", "") if agent.get("ActiveState") == "active" else "",
            int(agent.get("NRestarts", 0)),
            any(unit["ActiveState"] == "activating" for unit in sticks),
            frozenset(unit["InvocationID"] for unit in sticks if unit["ActiveState"] == "failed"),
        )

    def is_starting(self) -> bool:
        """Whether this is a boot in which the agent has not been started yet."""
        return self._systemctl("show", "--value", "--property=InactiveExitTimestampMonotonic", AGENT).strip() == "0"

    def stop(self) -> None:
        # The judge does not wait on a stop that a bad service file has made endless.
        if not self._succeeds("systemctl", "stop", *_DATA_USERS):
            self._systemctl("kill", "--signal=KILL", *_DATA_USERS)

    def start(self) -> None:
        self._systemctl("--no-block", "start", *_DATA_USERS[:2])

    def reload(self, old: str, new: str) -> None:
        """Puts the system files in force, and starts the services of `new` in place of those of `old`."""
        before, after = (self.releases.system_files(name) for name in (old, new))
        changed = " ".join(path for path in before | after if before.get(path) != after.get(path))
        had, has = ({Path(p).name for p in files if ".wants/" in p and UPDATER not in p} for files in (before, after))
        if changed:
            self._systemctl("daemon-reload")
        if "udev" in changed:
            self._succeeds("udevadm", "control", "--reload", "--timeout=5")
        for other in ("gpsd", "journald"):
            if re.search(rf"/{other}\.\w+\.d/", changed):
                self._systemctl("--no-block", "try-restart", other.replace("journald", "systemd-journald"))
        for unit in had - has:
            self._systemctl("--no-block", "stop", unit)
        for unit in has:
            # The installers' units are not code of the release, and must not be cut short.
            self._systemctl("--no-block", "restart" if unit.startswith("softpedal-") else "start", unit)

    def reload_updater(self) -> None:
        self._systemctl("daemon-reload")

    def open_users_file(self, path: Path) -> BinaryIO:
        """Opens a plain file in the data folder, and follows no link on the way."""
        handle = os.open(self.data, os.O_RDONLY | os.O_DIRECTORY)
        for part in path.relative_to(self.data).parts:
            try:
                inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=handle)
            finally:
                os.close(handle)
            handle = inner
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            os.close(handle)
            raise OSError(0, "it is no plain file")
        return os.fdopen(handle, "rb")

    def read_users_file(self, path: Path, limit: int) -> bytes:
        with suppress(OSError), self.open_users_file(path) as file:
            return file.read(limit)
        return b""

    def _systemctl(self, *arguments: str) -> str:
        with suppress(ReleaseError):
            return self._run("systemctl", *arguments)
        return ""

    def _succeeds(self, *command: str) -> bool:
        with suppress(ReleaseError):
            self._run(*command)
            return True
        return False

    def _run(self, *command: str) -> str:
        """Nothing is started or stopped for a scratch root."""
        return run("it failed", command, limit_s=120) if self.releases.root == Path("/") else ""
