"""The Pi's sync service: what it costs, and how soon it uploads (simulated trips)"""

import os
import resource
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.common import SOFTPEDAL, print_table, softpedal, trainer
from edge.core.measures import iso_time
from edge.store.sync_request import ask_for_sync
from edge.sync.lookout import LONGEST_PAUSE_S

ARRIVALS, ABSENT_S, START = 5, 60, 1_730_000_000
METHOD = """\
The trainer is on loopback. An arrival is timed from when a newly started trainer listens until the trip is on its
disk.
"""


def started(stack: ExitStack, *command: object, **environment: str) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=os.environ | environment)
    stack.enter_context(process)
    stack.callback(process.terminate)
    return process


def add_trip(folder: Path, day: int) -> None:
    rows = [f"{iso_time(START + 86_400 * day + second)},{40 + second % 9},1800" for second in range(600)]
    (log := folder / "trip.csv").write_text("\n".join(["time,speed_kmh,rpm", *rows]))
    softpedal("replay", log, "--fast", "--no-display", "--data", folder / "unit").check_returncode()
    ask_for_sync(folder / "unit")


def cpu_s_of_idle_sync(data: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    softpedal("sync", "--data", data).check_returncode()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run(_: Path) -> None:
    with TemporaryDirectory() as scratch, ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as free:
        folder, port = Path(scratch), free.getsockname()[1]
        free.close()
        data, home = folder / "unit", folder / "home"
        trainer("enrol", "van", "--url", f"127.0.0.1:{port}", "--out", folder / "van.json", "--home", home)
        softpedal("enrol", folder / "van.json", "--data", data).check_returncode()
        lookout = started(stack, sys.executable, "-m", "edge.sync.lookout", SOFTPEDAL_DATA=str(data))
        service = psutil.Process(lookout.pid)
        time.sleep(2)
        # Linux's clock of that process's CPU time. psutil counts only in steps of 10 ms.
        clock = ~service.pid << 3 | 2
        before_s = time.clock_gettime(clock)
        time.sleep(ABSENT_S)
        absent_ms, megabytes = 1000 * (time.clock_gettime(clock) - before_s) / ABSENT_S, service.memory_info().rss / 1e6
        waits_s, idle_s = [], []
        for day in range(ARRIVALS):
            add_trip(folder, day)
            with ExitStack() as serving:
                where = ("--host", "127.0.0.1", "--port", port, "--console-port", 0, "--home", home)
                started(serving, f"{SOFTPEDAL}-trainer", "serve", *where).stdout.readline()
                since = time.monotonic()
                while len(list(home.glob("samples/*/*.parquet"))) <= day:
                    assert time.monotonic() < since + 60, "The trip has not arrived."
                    time.sleep(0.05)
                waits_s.append(time.monotonic() - since)
                idle_s.append(cpu_s_of_idle_sync(data))
    idle_sync_s = float(np.median(idle_s))
    rows = [
        ("CPU with the trainer absent, ms a second", f"{absent_ms:.2f}"),
        ("Memory, MB", f"{megabytes:.0f}"),
        ("CPU of a sync with nothing to do, s", f"{idle_sync_s:.2f}"),
        ("The same, spread over the longest pause, ms a second", f"{1000 * idle_sync_s / LONGEST_PAUSE_S:.1f}"),
        (f"From arrival to a stored trip, s: median of {ARRIVALS}", f"{np.median(waits_s):.1f}"),
        ("The longest", f"{max(waits_s):.1f}"),
    ]
    print_table(["", "Sync service"], rows)
    print(METHOD)
