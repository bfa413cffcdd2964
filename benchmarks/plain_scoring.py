"""The plain way to score drives: pandas' rolling windows and scikit-learn's isolation forest, with its defaults."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

WINDOW_S, LONGEST_STEP_S = 10, 10
# Real logs and the simulator's have these under other names, or have only something like them.
STAND_INS = {"obd_speed_kmh": "speed_kmh", "load_pct": "absolute_load_pct", "throttle_pct": "maf_gs"}


def read(path: Path) -> pd.DataFrame:
    """At most one row a second, with `time` in seconds."""
    log = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    if not pd.api.types.is_numeric_dtype(log.time):
        log["time"] = pd.to_datetime(log.time, format="ISO8601").dt.as_unit("s").astype("int64")
        log = log[log.time.diff() != 0]
    return log.rename(columns={other: name for name, other in STAND_INS.items() if name not in log})


def windows(path: Path) -> pd.DataFrame:
    log = read(path)
    signals = log.reindex(columns=["obd_speed_kmh", "rpm", "load_pct", "throttle_pct"]).interpolate().fillna(0)
    step_s = log.time.diff()
    # No window spans two trips.
    step_s = step_s.where(step_s <= LONGEST_STEP_S)
    signals["acceleration"] = signals.obd_speed_kmh.diff() / 3.6 / step_s
    signals["jerk"] = signals.acceleration.diff() / step_s
    signals["cornering"] = ((heading(log).diff() + 180) % 360 - 180).fillna(0) * signals.obd_speed_kmh
    return signals.rolling(WINDOW_S).agg(["mean", "std", "min", "max"]).dropna().astype("float32")


def heading(log: pd.DataFrame) -> pd.Series:
    if "heading_deg" in log:
        return log.heading_deg
    north, east = log.lat.diff(), log.lon.diff() * np.cos(np.radians(log.lat))
    return np.degrees(np.arctan2(east, north)).where((north != 0) | (east != 0)).ffill()


if __name__ == "__main__":
    rows = pd.concat(map(windows, Path(sys.argv[1]).rglob("*.*"))).to_numpy()
    print(IsolationForest(random_state=0).fit(rows).score_samples(rows).mean())
