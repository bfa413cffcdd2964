"""Times the start of an installed unit in a car that is already moving.

sudo .venv/bin/python -m boot.start_up [--runs N] [COMMIT]...
"""

import argparse
import re
import time
from contextlib import closing
from statistics import median

from boot import first_boot, versions
from boot.host import CACHE, emptied, wait_for
from boot.machines import MACHINE
from boot.unit import Unit

DRIVING_SCREEN = r"L/100|L/h"
FIRST_SECOND = "SELECT min(monotonic_s) FROM trips"


def time_start(unit: Unit) -> dict[str, float]:
    """The seconds from power to each step. The guest is asked nothing before the first reading, as that slows it."""
    unit.car.cruise()
    unit.power_on()
    qemu = unit.qemu
    read_at = wait_for("a reading of the adapter", lambda: unit.car.first_read_at, 300 * MACHINE.patience, 0.1)
    read_cpu_s = qemu.cpu_s()
    wait_for("the driving screen", lambda: re.search(DRIVING_SCREEN, unit.screen()), 300 * MACHINE.patience, 1)
    shown_at, shown_cpu_s = time.monotonic(), qemu.cpu_s()
    recorded_s = wait_for("a stored trip", lambda: re.search(r"[\d.]+", unit.query(FIRST_SECOND)), 120)[0]
    kernel_s = qemu.guest_zero() - qemu.started_at

    def noted(step: str, service: str = "") -> float:
        return kernel_s + int(unit.run(f"systemctl show --value -p {step}TimestampMonotonic {service}")) / 1e6

    return {
        "kernel starts": kernel_s,
        "systemd starts": noted("Userspace"),
        "systemd has read its units": noted("UnitsLoadFinish"),
        "agent's service starts": noted("InactiveExit", "softpedal-agent"),
        "agent's process starts": noted("ExecMainStart", "softpedal-agent"),
        "first adapter reading": read_at - qemu.started_at,
        "first recorded second": kernel_s + float(recorded_s),
        "first driving screen": shown_at - qemu.started_at,
        "qemu's CPU to the reading": read_cpu_s,
        "qemu's CPU to the screen": shown_cpu_s,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commits", nargs="*", default=["HEAD"])
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    cards = {commit: first_boot.installed(versions.at(commit)) for commit in given.commits}
    runs: dict[str, list[dict[str, float]]] = {commit: [] for commit in cards}
    for _ in range(given.runs):
        for commit, card in cards.items():
            folder = emptied(CACHE / "runs" / MACHINE.debian / "start_up")
            with closing(Unit(folder, versions.at(commit), card)) as unit:
                runs[commit].append(time_start(unit))
    print(f"{'Seconds: median (range)':28}", *(f"{commit:>20}" for commit in runs))
    for step in runs[given.commits[0]][0]:
        columns = ([run[step] for run in of_commit] for of_commit in runs.values())
        print(f"{step:28}", *(f"{f'{median(s):.1f} ({min(s):.1f}-{max(s):.1f})':>20}" for s in columns))


if __name__ == "__main__":
    main()
