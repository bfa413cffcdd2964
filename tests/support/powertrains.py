"""Laps of a town block, as each kind of car would log them."""

import numpy as np

from tests.support.helpers import readings

# Stand, creep, hold 30 km/h, pull briskly, cruise, roll, brake.
_LAP_KMH = np.interp(np.arange(100), (0, 10, 22, 34, 41, 65, 85, 93), (0, 0, 30, 30, 75, 75, 60, 0))


def town(car, laps=10):
    speed, second = np.tile(_LAP_KMH, laps), np.tile(np.arange(100), laps)
    ms = speed / 3.6
    wheel_kw = (1500 * np.diff(ms, prepend=0) + 160 + 0.4 * ms**2) * ms / 1000
    off = {
        "combustion": second < 0,
        "stop-start": (second < 9) | (second > 92),
        "sailing": (second < 9) | (second > 66),
        "hybrid": (second < 33) | (second > 66),
    }.get(car, second >= 0)
    channels = {"obd_speed_kmh": speed, "gps_speed_kmh": speed}
    if car != "electric":
        channels["rpm"] = np.where(off, 0, 800 + 20 * speed + 25 * np.maximum(wheel_kw, 0))
        channels["maf_gs"] = np.where(off, 0.1, 2.5 + np.maximum(wheel_kw, 0))
    if car in ("hybrid", "plug-in", "electric"):
        kw = np.where(off, 0.5 + np.where(wheel_kw > 0, wheel_kw / 0.85, 0.6 * wheel_kw), 0.0)
        kw -= kw.mean() if car == "hybrid" else 0
        channels |= {"battery_v": 300, "battery_a": kw / 0.3, "battery_pct": 55 - kw.cumsum() / 360}
    return readings(**channels)
