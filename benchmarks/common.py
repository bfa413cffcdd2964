"""Running the installed command, and printing Markdown tables."""

import subprocess
import sys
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
