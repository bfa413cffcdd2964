"""A few of the benchmark's random kills. The seed fixes the delays, and the machine where they land."""

import json
import subprocess
import sys
from pathlib import Path

# In a process of its own, as one that has run other tests has threads, and is not safe to fork.
SCRIPT = """
import json
from benchmarks.kills import WORKS, torment
print(json.dumps({kind.__name__: torment(kind, kills=2, seed=1) for kind in WORKS}))
"""


def test_random_kills_lose_double_and_break_nothing():
    told = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[2])
    faults = {
        name: {fault: count for fault, count in tally.items() if fault not in ("kills", "rounds")}
        for name, tally in json.loads(told).items()
    }
    assert len(faults) >= 8 and faults == {name: {} for name in faults}
