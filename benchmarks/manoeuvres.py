"""Harsh manoeuvres and sensor faults, put into a drive."""

from collections.abc import Callable

import numpy as np
import pymap3d
from numpy.random import Generator

from edge.core.measures import GRAVITY_MS2, KMH_PER_MS
from edge.core.readings import ENGINE_CHANNELS, Array, Columns, join, length, take
from edge.core.series import or_else
from edge.logs.drives import drives_of
from edge.logs.log import Log
from edge.signals.history import Last, hold

KMH_PER_S_PER_G = GRAVITY_MS2 * KMH_PER_MS
GENTLE_KMH_PER_S = 3.0


def as_logged(readings: Columns) -> Columns:
    """Through the repairs that a log gets."""
    present = {name: values.copy() for name, values in readings.items() if not np.isnan(values).all()}
    return join([drive.readings for drive in drives_of([Log(np.arange(float(length(readings))), present)])])


def speeds(readings: Columns) -> Array:
    return or_else(readings["obd_speed_kmh"], readings["gps_speed_kmh"])


def _ramp(start: float, end: float, kmh_per_s: float = GENTLE_KMH_PER_S, phase: float = 1.0) -> Array:
    """`phase` is how much of its first second the ramp has, as no driver keeps time with the logger."""
    steps = np.arange(phase, abs(end - start) / kmh_per_s + 1) * kmh_per_s
    return start + np.sign(end - start) * np.minimum(steps, abs(end - start))


def manoeuvre(kind: str, rng: Generator) -> Columns:
    """Speeds, and where they matter rates of turn or revs. Each is what a vendor would call harsh."""
    phase = rng.uniform(0.01, 1)
    match kind:
        case "start":
            return {
                "kmh": np.append(
                    np.zeros(4), _ramp(0, rng.uniform(40, 60), rng.uniform(0.3, 0.45) * KMH_PER_S_PER_G, phase)
                )
            }
        case "brake":
            top = rng.uniform(55, 110)
            fall = _ramp(top, top - rng.uniform(40, 55), rng.uniform(0.35, 0.7) * KMH_PER_S_PER_G, phase)
            return {"kmh": np.append(np.full(4, top), fall)}
        case "corner":
            kmh = rng.uniform(35, 80)
            turn = np.degrees(rng.uniform(0.4, 0.6) * KMH_PER_S_PER_G / kmh) * rng.choice((-1, 1))
            return {"kmh": np.full(10, kmh), "turn": turn * np.array([0, 0, 0, phase, 1, 1, 1, 1 - phase, 0, 0])}
        case "fluctuation":
            period = rng.uniform(8, 20)
            return {
                "kmh": rng.uniform(55, 100) + rng.uniform(0.6, 1) * period * np.sin(2 * np.pi * np.arange(60) / period)
            }
        case "speed":
            return {"kmh": np.full(30, rng.uniform(140, 170))}
        case _:
            return {"kmh": np.linspace(40, 55, 6), "rpm": np.full(6, rng.uniform(4300, 5500))}


def spliced(readings: Columns, at: int, move: Columns) -> tuple[Columns, range]:
    """The drive, gently to and from the manoeuvre after second `at`, and the seconds that the manoeuvre takes."""
    before = speeds(readings)[at]
    lead = _ramp(before, move["kmh"][0])
    kmh = np.concatenate((lead, move["kmh"], np.full(3, move["kmh"][-1]), _ramp(move["kmh"][-1], before)))
    own = slice(len(lead), len(lead) + length(move))
    new = take(readings, np.full(len(kmh), at))
    new["obd_speed_kmh"] = np.rint(kmh) + 0 * new["obd_speed_kmh"]
    new["gps_speed_kmh"] = kmh + 0 * new["gps_speed_kmh"]
    if "rpm" in move:
        new["rpm"][own] = move["rpm"]
    turn = np.zeros(len(kmh))
    turn[own] = move.get("turn", 0)
    new["heading_deg"] = (new["heading_deg"] + turn.cumsum()) % 360
    rest = take(readings, slice(at + 1, None))
    if not np.isnan(new["lat"][0]):
        course, metres = np.radians(or_else(new["heading_deg"], 0.0)), kmh / KMH_PER_MS
        path = (np.cos(course) * metres).cumsum(), (np.sin(course) * metres).cumsum(), 0.0
        new["lat"], new["lon"], _ = pymap3d.ned2geodetic(*path, readings["lat"][at], readings["lon"][at], 0.0)
        rest |= {name: rest[name] + new[name][-1] - readings[name][at] for name in ("lat", "lon")}
    return join([take(readings, slice(at + 1)), new, rest]), range(at + 1 + own.start, at + 4 + own.stop)


def _gps_jumps(readings: Columns, rng: Generator) -> Columns:
    readings = {name: values * (np.nan if name in ENGINE_CHANNELS else 1) for name, values in readings.items()}
    for at in range(30, length(readings), 60):
        rows = slice(at, at + rng.integers(1, 4))
        readings["lat"][rows] += rng.normal(0, 0.001)
        readings["gps_speed_kmh"][rows] = np.abs(readings["gps_speed_kmh"][rows] + rng.normal(0, 30))
        readings["heading_deg"][rows] = (readings["heading_deg"][rows] + rng.normal(0, 40)) % 360
    return readings


def _stepped(readings: Columns, rng: Generator) -> Columns:
    fresh = np.where(np.arange(length(readings)) % rng.integers(2, 7) == 0, 0.0, np.nan)
    return {name: hold(Last(), values + fresh)[1].within(6) for name, values in readings.items()}


def _gaps(readings: Columns, rng: Generator) -> Columns:
    missing = np.zeros(length(readings))
    for at in range(20, length(readings), 70):
        missing[at : at + rng.integers(2, 30)] = np.nan
    return {name: values + missing for name, values in readings.items()}


def _jam(readings: Columns, rng: Generator) -> Columns:
    """Creeping and stopping for as long as the drive took."""
    hops = []
    for top in rng.uniform(8, 40, length(readings) // 20):
        hops += [_ramp(0, top, rng.uniform(2, 6)), _ramp(top, 0, rng.uniform(3, 7)), np.zeros(rng.integers(1, 12))]
    kmh = np.rint(np.concatenate(hops))
    return dict.fromkeys(readings, np.nan * kmh) | {"obd_speed_kmh": kmh, "rpm": 800 + 40 * kmh}


NUISANCES: dict[str, Callable[[Columns, Generator], Columns]] = {
    "Calm driving": lambda readings, _: readings,
    "Jams": _jam,
    "GPS jumps": _gps_jumps,
    "Stepped readings": _stepped,
    "Data gaps": _gaps,
}
