"""Running the installed command, and printing Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

SOFTPEDAL = str(Path(sys.executable).with_name("softpedal"))


def softpedal(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([SOFTPEDAL, *map(str, arguments)], capture_output=True, text=True, check=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def trainer(*arguments: object) -> str:
    return subprocess.run(
        [f"{SOFTPEDAL}-trainer", *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def measured(*arguments: object) -> tuple[str, str]:
    """The seconds and the peak megabytes of a trainer's command."""
    began = time.perf_counter()
    process = subprocess.Popen([f"{SOFTPEDAL}-trainer", *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak_kb = 0
    # Read from the child itself, since its rusage starts at the size of this process.
    while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        found = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak_kb = int(found[0]) if found else peak_kb
        time.sleep(0.02)
    if process.wait():
        raise RuntimeError(f"{arguments[0]} failed")
    return f"{time.perf_counter() - began:.1f}", f"{peak_kb / 1000:.0f}"
