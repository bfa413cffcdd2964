"""python -m benchmarks DRIVES [NAME...]"""

import importlib
import sys
from pathlib import Path

NAMES = ("drives", "replay", "cab", "endurance", "fuel", "demand", "drift", "slope", "gear", "training", "new_day")
NAMES += ("events", "grade", "ordinary", "coaching", "upload", "fleet", "notes", "console", "growth", "kills")
NAMES += (
    "real_fleet",
    "importing",
    "real_gears",
    "real_grade",
    "real_drift",
    "losses",
    "cues",
    "powertrain",
    "unseen",
    "own_models",
    "ecus",
    "parking",
    "letters",
    "limits",
    "maps",
    "road_memory",
    "look_ahead",
    "look_ahead_fit",
    "savings",
    "league",
    "proof",
    "trial",
    "syncing",
    "software",
    "software_kills",
    "background",
    "sizing",
    "references",
)

if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(NAMES):
    sys.exit(f"{__doc__}\nNames: {', '.join(NAMES)}")
for name in sys.argv[2:] or NAMES:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {module.__doc__}\n", flush=True)
    module.run(Path(sys.argv[1]))
