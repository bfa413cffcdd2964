"""What `cab` runs on: an install as a Pi has it, a unit with a year behind it, and a real trip for the bench."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from skl2onnx import to_onnx
from sklearn.ensemble import IsolationForest, RandomForestRegressor

from benchmarks.common import trainer
from benchmarks.real_fleet import import_fleet
from edge.core.readings import Columns, believable, join, length
from trainer.training.ann_arbor import Listed, read_vehicle, vehicles_in

ROOT = Path(__file__).resolve().parents[1]
# The petrol car with the most hours among those that give air flow and trims.
VEHICLE = "484"
STOCK_INPUTS = ("obd_speed_kmh", "rpm", "load_pct", "maf_gs", "throttle_pct", "map_kpa", "iat_c", "coolant_c")
LPH_PER_GS_OF_AIR = 0.33


def install(environment: Path, source: Path) -> None:
    """The base install, with the bytecode that pip compiles. In one that is there, only Softpedal is renewed."""
    renewing = ["--no-deps", "--force-reinstall"] if (environment / "bin/softpedal").exists() else []
    if not renewing:
        _run(sys.executable, "-m", "venv", environment)
    _run(environment / "bin/python", "-I", "-m", "pip", "install", "-c", ROOT / "constraints.txt", *renewing, source)


def prepare(folder: Path, drives: Path, vehicles: int | None, softpedal: Path) -> None:
    """Writes `unit`, `stock` and `trip.npz`. Nothing is trained on that trip, which is the vehicle's last."""
    fleet = vehicles_in(drives.parent / "ann-arbor")
    own = next(vehicle for vehicle in fleet if vehicle.id == VEHICLE)
    *earlier, last = read_vehicle(own)
    table = pq.read_table(own.samples)
    before = table.filter(pa.array(table["time"].to_numpy() < np.datetime64(int(last.start), "s")))
    scratch = folder / "scratch"
    for name in ("scratch", "unit", "stock"):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir()
    pq.write_table(before, scratch / f"{VEHICLE}.parquet")
    pyarrow.csv.write_csv(before, scratch / "year.csv")
    others = [vehicle for vehicle in fleet if vehicle is not own][: vehicles and vehicles - 1]
    _train([own._replace(samples=scratch / f"{VEHICLE}.parquet"), *others], drives, scratch)
    _enrol(softpedal, folder / "unit", scratch)
    _run(softpedal, "replay", scratch / "year.csv", "--fast", "--no-display", "--data", folder / "unit")
    _fit_stock_models(_completed(join([drive.readings for drive in earlier])), folder / "stock")
    shutil.rmtree(scratch)
    np.savez(folder / "trip.npz", **_completed(last.readings))


def _train(fleet: list[Listed], drives: Path, scratch: Path) -> None:
    import_fleet(fleet, scratch / "home", scratch)
    trainer("roads", "import", drives.parent / "maps/ann-arbor.osm.pbf", "--home", scratch / "home")
    trainer("train", "--vehicle", VEHICLE, "--home", scratch / "home")


def _enrol(softpedal: Path, unit: Path, scratch: Path) -> None:
    """Joins the unit, and brings it its release on a stick. Each run gives it an address of its own."""
    home, stick, enrolment = ("--home", scratch / "home"), scratch / "stick", scratch / "enrolment.json"
    stick.mkdir()
    trainer("enrol", VEHICLE, "--url", "https://127.0.0.1:8443", "--out", enrolment, *home)
    trainer("publish", "--vehicle", VEHICLE, *home)
    _run(softpedal, "enrol", enrolment, "--data", unit)
    _run(softpedal, "sync", "--usb", stick, "--data", unit)
    trainer("usb", stick, *home)
    _run(softpedal, "sync", "--usb", stick, "--data", unit)


def _completed(real: Columns) -> Columns:
    """With made-up values for what the dataset lacks, and an agent asks a car or a receiver for."""
    rows, load = length(real), np.nan_to_num(real["absolute_load_pct"], nan=20).clip(0, 100)
    made_up = {
        "load_pct": load,
        "throttle_pct": 12 + 0.5 * load,
        "map_kpa": 20 + 0.8 * load,
        "iat_c": np.full(rows, 25.0),
        "coolant_c": np.full(rows, 90.0),
        "gps_speed_kmh": real["obd_speed_kmh"],
        "alt_m": 260 + 10 * np.sin(500 * real["lat"]),
    }
    # A receiver keeps its heading where the positions give none.
    known = np.flatnonzero(np.isfinite(real["heading_deg"]))
    made_up["heading_deg"] = real["heading_deg"][known[(np.searchsorted(known, np.arange(rows), "right") - 1).clip(0)]]
    return believable(real | made_up, rows)


def _fit_stock_models(readings: Columns, folder: Path) -> None:
    rows = np.array([readings[name] for name in STOCK_INPUTS], np.float32).T
    rows = rows[np.isfinite(rows).all(axis=1)]
    fuel_lph = LPH_PER_GS_OF_AIR * rows[:, STOCK_INPUTS.index("maf_gs")]
    forest = RandomForestRegressor(n_estimators=20, max_depth=10, random_state=1)
    for name, model in (("isolation", IsolationForest(random_state=1)), ("forest", forest)):
        graph = to_onnx(model.fit(rows, fuel_lph), rows[:1], target_opset={"": 17, "ai.onnx.ml": 3})
        (folder / f"{name}.onnx").write_bytes(graph.SerializeToString())


def _run(*command: object) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
