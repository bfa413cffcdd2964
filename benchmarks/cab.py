"""The live agent beside the stock agent, on a real trip and then parked"""

import configparser
import csv
import json
import os
import select
import shlex
import shutil
import socket
import subprocess
import termios
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import NamedTuple

import click
import numpy as np
import psutil

from benchmarks.cab_setup import ROOT, install, prepare
from benchmarks.common import print_table
from edge.core.readings import Columns, take
from edge.simulator import bench
from edge.simulator.adapter import FakeElm
from edge.simulator.ports import AdapterPort, Pty

FIRST_FIX_S, WARM_UP_S, DRIVING_S, SETTLING_S, PARKED_S = 3, 20, 300, 45, 120
REPLY_S = 0.05
# From here the trip has stops, posted limits and a look-ahead sign within the driving that is measured.
FIRST_SECOND = 195
# As on a unit's own screen of 800 by 480.
ROWS, COLUMNS = 15, 50


class Used(NamedTuple):
    agent_s: float = 0.0
    others_s: float = 0.0
    gpsd_s: float = 0.0
    requests: int = 0
    written: int = 0


class Service:
    """A command with the environment that its file in systemd/ gives it. It counts the runs that have ended too."""

    def __init__(self, command: list[object], settings: dict[str, str]) -> None:
        self._command, self._settings = list(map(str, command)), settings
        self.process: subprocess.Popen[bytes] | None = None
        self._ended_s, self._ended_bytes = 0.0, 0

    def start(self, terminal: object = subprocess.DEVNULL) -> None:
        environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"} | self._settings
        self.process = subprocess.Popen(
            self._command, stdin=terminal, stdout=terminal, stderr=subprocess.DEVNULL, env=environment, cwd="/"
        )

    def wait(self) -> None:
        usage = os.wait4(self.process.pid, 0)[2]
        self.process.returncode = 0
        self._ended_s += usage.ru_utime + usage.ru_stime
        self._ended_bytes += 512 * usage.ru_oublock

    def kill(self) -> None:
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()

    def used(self) -> tuple[float, int]:
        """CPU seconds, and bytes sent to the disk."""
        seconds, written = self._ended_s, self._ended_bytes
        for process in self._processes():
            with suppress(psutil.Error, OSError):
                # The process's CPU clock, which has its ended threads and is exact to the nanosecond.
                seconds += time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])
                written += process.io_counters().write_bytes
        return seconds, written

    def memory_mb(self, field: str) -> float:
        """`VmRSS` is what it holds, and `VmHWM` the most that it has held."""
        kb = 0
        for process in self._processes():
            with suppress(OSError, IndexError):
                kb += int(Path(f"/proc/{process.pid}/status").read_text().partition(f"{field}:")[2].split()[0])
        return kb * 1024 / 1e6

    def _processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self.process and self.process.returncode is None:
                return [own := psutil.Process(self.process.pid), *own.children(recursive=True)]
        return []


class Side:
    """One agent, with a bench adapter, a receiver, a gpsd and a screen of its own."""

    def __init__(self, stack: ExitStack, readings: Columns) -> None:
        self._stack, self._elm = stack, FakeElm(fuel_code=1)
        self.adapter = stack.enter_context(AdapterPort(self._elm.answer, delay_s=REPLY_S))
        self._receiver, self.screen = (stack.enter_context(closing(Pty())) for _ in range(2))
        termios.tcsetwinsize(self.screen.fd, (ROWS, COLUMNS))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.gps_port = probe.getsockname()[1]
        self._gpsd = self.service(["gpsd", "-N", "-n", "-b", "-S", self.gps_port, self._receiver.name], {})
        self._gpsd.start()
        self._seconds = bench.play(self._elm, readings, (), int(time.time()), seed=1, parked_s=10**6)
        self.others: list[Service] = []
        self.first_frame_s = self.most_mb = 0.0

    def service(self, command: list[object], settings: dict[str, str]) -> Service:
        self._stack.callback((service := Service(command, settings)).kill)
        return service

    def start_agent(self, command: list[object], settings: dict[str, str]) -> None:
        self.agent = self.service(["setsid", "--ctty", *command], {"TERM": "linux"} | settings)
        self._started = time.monotonic()
        with Path(self.screen.name).open("r+b", buffering=0) as terminal:
            self.agent.start(terminal)

    def play_second(self) -> None:
        self._receiver.write(next(self._seconds))

    def read_screen(self) -> None:
        if len(os.read(self.screen.fd, 65536)) > 100:
            self.first_frame_s = self.first_frame_s or time.monotonic() - self._started

    def note_memory(self) -> None:
        others_mb = sum(service.memory_mb("VmHWM") for service in self.others)
        self.most_mb = max(self.most_mb, self.agent.memory_mb("VmRSS") + others_mb)

    def used(self) -> Used:
        if self.agent.process.poll() is not None:
            raise RuntimeError(f"{self.agent.process.args} has ended.")
        seconds, written = zip(*(service.used() for service in (self.agent, *self.others)), strict=True)
        return Used(seconds[0], sum(seconds[1:]), self._gpsd.used()[0], self._elm.bus_requests, sum(written))


def start_unit(stack: ExitStack, side: Side, source: Path, programs: Path, data: Path) -> None:
    """Runs the agent, the sync and the Bluetooth service as systemd would, with a trainer whose port is closed."""
    closed = stack.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    enrolment = json.loads((data / "enrolment.json").read_text())
    enrolment["urls"] = [f"https://127.0.0.1:{closed.getsockname()[1]}"]
    (data / "enrolment.json").write_text(json.dumps(enrolment))
    systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind("")
    Thread(target=lambda: all(iter(lambda: systemd.recv(4096), b"")), daemon=True).start()
    own = {"SOFTPEDAL_DATA": str(data), "NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}

    command, settings = _service_file(source / "systemd/softpedal-agent.service", programs)
    side.start_agent([*command, "--obd", side.adapter.name, "--gps", f"127.0.0.1:{side.gps_port}"], settings | own)
    for name in ("sync", "bluetooth"):
        command, settings = _service_file(source / f"systemd/softpedal-{name}.service", programs)
        side.others.append(side.service(command, settings | own))
    (sync, pairing), stop = side.others, Event()
    pairing.start()
    # Earlier versions have a timer, which starts each sync.
    timer = configparser.ConfigParser(strict=False)
    timer.read(source / "systemd/softpedal-sync.timer")

    def keep_syncing() -> None:
        pause_s = timer.getfloat("Timer", "OnActiveSec", fallback=0)
        while not stop.wait(pause_s):
            sync.start()
            sync.wait()
            pause_s = timer.getfloat("Timer", "OnUnitInactiveSec", fallback=5)

    stack.callback(stop.set)
    Thread(target=keep_syncing, daemon=True).start()


def _service_file(path: Path, programs: Path) -> tuple[list[object], dict[str, str]]:
    """Its command and its environment."""
    lines = [line.partition("=") for line in path.read_text().splitlines()]
    command = next(value for name, _, value in lines if name == "ExecStart")
    settings = dict(value.split("=", 1) for name, _, value in lines if name == "Environment")
    return [*shlex.split(command.replace("/opt/softpedal/current/bin", str(programs)))], settings


def play(sides: list[Side], seconds: int) -> list[Used]:
    """Plays on, and gives what each side has used in a second."""
    before, began = [side.used() for side in sides], int(time.monotonic())
    for second in range(1, seconds + 1):
        for side in sides:
            side.play_second()
        while (wait_s := began + second - time.monotonic()) > 0:
            readable = select.select([side.screen.fd for side in sides], [], [], min(wait_s, 0.1))[0]
            for side in sides:
                if side.screen.fd in readable:
                    side.read_screen()
                side.note_memory()
    return [Used(*np.subtract(side.used(), start) / seconds) for side, start in zip(sides, before, strict=True)]


def measure(kept: Path, source: Path, scratch: Path, driving_s: int, parked_s: int) -> None:
    trip, programs = take(np.load(kept / "trip.npz"), slice(FIRST_SECOND, None)), kept / "environment/bin"
    measured_until = FIRST_FIX_S + WARM_UP_S + driving_s
    # The key is turned at the next standstill.
    rolling_on_s = int(np.flatnonzero(trip["obd_speed_kmh"][measured_until:] == 0)[0]) + 1
    unit, models = (shutil.copytree(kept / name, scratch / name, copy_function=_copy) for name in ("unit", "stock"))
    with ExitStack() as stack:
        ours, stock = sides = [Side(stack, take(trip, slice(measured_until + rolling_on_s))) for _ in range(2)]
        for _ in range(FIRST_FIX_S):
            time.sleep(1 - time.monotonic() % 1)
            for side in sides:
                side.play_second()
        script = Path(__file__).resolve().with_name("stock_agent.py")
        stock.start_agent([programs / "python", "-I", script, stock.adapter.name, stock.gps_port, models], {})
        start_unit(stack, ours, source, programs, unit)
        play(sides, WARM_UP_S)
        rows = _rates("Driving", *play(sides, driving_s))
        if parked_s:
            play(sides, rolling_on_s + SETTLING_S)
            rows += _rates("Parked", *play(sides, parked_s))
        peaks = [side.agent.memory_mb("VmHWM") for side in sides]
        rows += [
            ("Peak memory of the agent, MB", *peaks),
            ("With sync and pairing", *(max(side.most_mb, mb) for side, mb in zip(sides, peaks, strict=True))),
            ("First frame, s", ours.first_frame_s, stock.first_frame_s),
        ]
    figures = ((name, f"{own:.2f}", f"{other:.2f}", f"{own / other:.2f}") for name, own, other in rows)
    print_table(("", "Softpedal", "Stock", "Ratio"), figures)
    _print_what_was_coached(programs / "softpedal", unit)


def _copy(original: str, copy: str) -> None:
    """Leaves it uncached, as after a boot. Linux caches a copy in large blocks, and counts a write as a whole one."""
    with Path(shutil.copy(original, copy)).open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _rates(case: str, *sides: Used) -> list[tuple[str, float, float]]:
    return [
        (f"{case}: CPU of the agent, ms a second", *(1000 * used.agent_s for used in sides)),
        ("With sync and pairing", *(1000 * (used.agent_s + used.others_s) for used in sides)),
        ("With gpsd too", *(1000 * (used.agent_s + used.others_s + used.gpsd_s) for used in sides)),
        ("Bus requests a second", *(used.requests for used in sides)),
        ("Disk writes, kB a second", *(used.written / 1000 for used in sides)),
    ]


def _print_what_was_coached(softpedal: Path, unit: Path) -> None:
    """Shows that the agent did its whole job."""

    def output(*arguments: object) -> str:
        return subprocess.run([softpedal, *arguments, "--data", unit], capture_output=True, text=True, env={}).stdout

    last = json.loads(output("trips", "--json"))[-1]
    rows = list(csv.DictReader(output("export", "--trip", last["id"]).splitlines()))
    speeds, limits = (sum(bool(row[name]) for row in rows) for name in ("obd_speed_kmh", "limit_kmh"))
    signs = sum(row["lift"] == "1" for row in rows)
    print(f"Of the {len(rows)} s recorded, {speeds} have the car's speed, {limits} a limit and {signs} the sign.")
    print(*(line for line in output("models").splitlines() if line.startswith("road memory")))


def run(
    drives: Path,
    keep: Path | None = None,
    source: Path = ROOT,
    vehicles: int | None = None,
    driving_s: int = DRIVING_S,
    parked_s: int = PARKED_S,
) -> None:
    # In the working folder, since a temporary one may be in memory, where writes are not counted.
    with TemporaryDirectory(dir=".") as name:
        scratch = Path(name).resolve()
        kept = keep.resolve() if keep else scratch / "kept"
        install(kept / "environment", source.resolve())
        if not (kept / "trip.npz").exists():
            prepare(kept, drives, vehicles, kept / "environment/bin/softpedal")
        measure(kept, source, scratch, driving_s, parked_s)


if __name__ == "__main__":
    folder = click.Path(file_okay=False, path_type=Path)
    options = [
        click.Argument(["drives"], type=folder),
        click.Option(["--keep"], type=folder, help="Keep the install and the trained unit here, for the next run."),
        click.Option(["--source"], type=folder, default=ROOT, help="The checkout to install."),
        click.Option(["--vehicles"], type=int, help="Learn the roads from so many vehicles, in place of all."),
        click.Option(["--driving-s"], default=DRIVING_S),
        click.Option(["--parked-s"], default=PARKED_S),
    ]
    click.Command("cab", params=options, callback=run, help=__doc__)()
