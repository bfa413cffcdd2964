"""The plain way to score drives: pandas' rolling windows and scikit-learn's isolation forest, with its defaults."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import IsolationForest

WINDOW_S = 10


def windows(path: Path) -> pd.DataFrame:
    log = pd.read_csv(path)
    signals = log[["obd_speed_kmh", "rpm", "load_pct", "throttle_pct"]].interpolate()
    signals["acceleration"] = signals.obd_speed_kmh.diff() / 3.6
    signals["jerk"] = signals.acceleration.diff()
    signals["cornering"] = ((log.heading_deg.diff() + 180) % 360 - 180).fillna(0) * signals.obd_speed_kmh
    return signals.rolling(WINDOW_S).agg(["mean", "std", "min", "max"]).dropna()


if __name__ == "__main__":
    rows = pd.concat(map(windows, Path(sys.argv[1]).iterdir())).to_numpy()
    print(IsolationForest(random_state=0).fit(rows).score_samples(rows).mean())
