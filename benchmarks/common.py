"""Running the installed command, and printing Markdown tables."""

import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil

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


def seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=DEVNULL, stderr=DEVNULL, check=True)
    return time.perf_counter() - began


def measured(*arguments: object) -> tuple[str, str]:
    """The seconds of a trainer's command, and the most megabytes that it and its workers held at once."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([f"{SOFTPEDAL}-trainer", *map(str, arguments)], stdout=DEVNULL, stderr=PIPE)
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(process.communicate)
        while not wait([ending], 0.05 + (time.perf_counter() - began) / 500).done:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
    if process.returncode:
        raise RuntimeError(ending.result()[1].decode())
    return f"{time.perf_counter() - began:.1f}", f"{peak / 1e6:.0f}"
