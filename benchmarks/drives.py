"""Every public drive through `softpedal replay`, with no settings"""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import print_table, softpedal
from trainer.training.public_drives import files_by_car


def run(drives: Path) -> None:
    header = ("Vehicle", "Files", "Refused", "Trips", "km", "L/100 km", "Source", "Fuel type", "Events an hour")
    print_table(header, (_row(car, files) for car, files in files_by_car(drives).items()))


def _row(car: str, files: list[Path]) -> tuple[object, ...]:
    with TemporaryDirectory() as data:
        refused = softpedal("replay", *files, "--fast", "--data", data).stderr.count("Error:")
        trips = json.loads(softpedal("trips", "--json", "--data", data).stdout)
    km, seconds = (sum(trip[key] for trip in trips) for key in ("distance_km", "duration_s"))
    economy = 100 * sum(trip["fuel_l"] or 0 for trip in trips) / sum(t["distance_km"] for t in trips if t["fuel_l"])
    source = Counter(trip["fuel_source"] for trip in trips).most_common(1)[0][0]
    fuel = trips[-1]["fuel_type"] + ", assumed" * (trips[-1]["fuel_type_basis"] == "assumed")
    events = 3600 * sum(len(trip["events"]) for trip in trips) / seconds
    return car, len(files), refused, len(trips), f"{km:.0f}", f"{economy:.1f}", source, fuel, f"{events:.1f}"
