"""Every public drive through the command line, against the totals in benchmarks/real_references"""

import sys
from pathlib import Path

from benchmarks.common import print_table
from tests.support.references import differences, replayed
from trainer.training.public_drives import files_by_car

FOLDER = Path(__file__).with_name("real_references")


def run(drives: Path) -> None:
    found = _replay_all(drives)
    changed = {car: differences((FOLDER / f"{car}.txt").read_text(), text) for car, text in found.items()}
    rows = ((car, text.count("trip:"), len(changed[car])) for car, text in found.items())
    print_table(("Vehicle", "Trips", "Lines that differ"), rows)
    if any(changed.values()):
        sys.exit("\n".join(f"{car}, {line}" for car, lines in changed.items() for line in lines))


def _replay_all(drives: Path) -> dict[str, str]:
    return {car: replayed(files, detailed=False) for car, files in files_by_car(drives).items()}


if __name__ == "__main__":
    for car, text in _replay_all(Path(sys.argv[1])).items():
        (FOLDER / f"{car}.txt").write_text(text, newline="\n")
    print(f"Renewed {FOLDER}")
