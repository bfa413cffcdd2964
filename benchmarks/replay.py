"""`softpedal replay --fast`, start-up included, median of three"""

import json
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import print_table, softpedal

LOGS = {
    "Plain CSV": "plain/leon/2017-07-05_RT_S_Stau.csv",
    "enviroCar": "envirocar/a170/58ad9fcf.json",
    "NMEA": "nmea-mountains/drive.nmea",
    "Plain CSV, 39 files": "plain/leon",
}
DENSEST = "carscanner-v40-diesel/2019-03-09 09-22-17.csv"


def run(drives: Path) -> None:
    with TemporaryDirectory() as scratch:
        logs = {name: drives / path for name, path in LOGS.items()}
        logs["Car Scanner, 46 rows a second"] = _repeat_for_an_hour(drives / DENSEST, Path(scratch))
        print_table(("Log", "Hours", "Seconds"), (_row(name, path) for name, path in logs.items()))


def _repeat_for_an_hour(log: Path, folder: Path) -> Path:
    header, *lines = log.read_text(encoding="utf-8").splitlines()
    rows = [(float(line.partition(";")[0].strip('"')), line.partition(";")[2]) for line in lines]
    start = next(second for second, rest in rows if rest.startswith('"Vehicle speed"'))
    lap = rows[-1][0] - start
    laps = [(second + n * lap, rest) for n in range(3) for second, rest in rows if second >= start]
    lines = [f'"{second}";{rest}' for second, rest in laps if second < start + 3600]
    (folder / log.name).write_text("\n".join([header, *lines, ""]), encoding="utf-8")
    return folder / log.name


def _row(name: str, path: Path) -> tuple[str, str, str]:
    seconds = []
    for _ in range(3):
        with TemporaryDirectory() as data:
            began = time.perf_counter()
            softpedal("replay", path, "--fast", "--data", data).check_returncode()
            seconds.append(time.perf_counter() - began)
            trips = json.loads(softpedal("trips", "--json", "--data", data).stdout)
    return name, f"{sum(trip['duration_s'] for trip in trips) / 3600:.1f}", f"{statistics.median(seconds):.2f}"
