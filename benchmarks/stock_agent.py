"""The cab's job done with the same packages as their quick starts use them. The baseline for `cab`."""

import os
import sys
import time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import gpsd
import numpy as np
import obd
import onnxruntime
import pymap3d
import sqlite_utils
from rich.live import Live
from rich.table import Table

QUERIES = ("SPEED", "RPM", "ENGINE_LOAD", "MAF", "THROTTLE_POS", "INTAKE_PRESSURE", "INTAKE_TEMP", "COOLANT_TEMP")


def main(port: str, gps_port: str, folder: str) -> None:
    car = obd.OBD(port)
    gpsd.connect(port=int(gps_port))
    models = [onnxruntime.InferenceSession(f"{folder}/{name}.onnx") for name in ("isolation", "forest")]
    samples = sqlite_utils.Database(f"{folder}/stock.db").table("samples")
    before = None
    with Live(screen=True, auto_refresh=False) as live:
        while True:
            answers = {name: car.query(obd.commands[name]).value for name in QUERIES}
            row = {name: float(value.magnitude) if value is not None else 0.0 for name, value in answers.items()}
            fix = gpsd.get_current()
            place = (fix.lat, fix.lon, fix.alt)
            north, east, down = pymap3d.geodetic2ned(*place, *(before or place))
            before = place
            inputs = np.array([list(row.values())], np.float32)
            row["anomaly"], row["fuel"] = (float(m.run(None, {"X": inputs})[-1].ravel()[0]) for m in models)
            row |= {"time": time.time(), "slope": float(np.degrees(np.arctan2(-down, np.hypot(north, east))))}
            samples.insert(row)
            table = Table("Signal", "Value")
            for name, value in row.items():
                table.add_row(name, f"{value:.1f}")
            live.update(table, refresh=True)
            time.sleep(1 - time.monotonic() % 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
