"""Turns the simulator's true values into noisy readings, as an adapter and a consumer GPS receiver give them."""

from itertools import accumulate

import numpy as np
import pymap3d

from edge.core.readings import Array, Columns, believable, length
from edge.simulator.car import AMBIENT_KPA, INTAKE_C, Car
from edge.simulator.choices import FuelSignal

HOME = (48.2, 11.3)
# Worn tyres turn faster than new ones.
SPEED_ERROR = 1.02


class Sensors:
    def __init__(self, car: Car, seed: int, fuel_signal: FuelSignal = "maf") -> None:
        self._car, self._fuel_signal, self._rng = car, fuel_signal, np.random.default_rng(seed)
        self._drifts_m: dict[str, float] = {}

    def read(self, truth: Columns) -> Columns:
        car, fuel_signal, count = self._car, self._fuel_signal, length(truth)

        def noise(spread: float) -> Array:
            return self._rng.normal(0, spread, count)

        def drift(axis: str, spread: float, memory_s: float) -> Array:
            """A receiver's error wanders; it does not flicker."""
            keep, before = np.exp(-1 / memory_s), self._drifts_m.get(axis, 0.0)
            steps = noise(spread * np.sqrt(1 - keep**2))
            errors = np.array(list(accumulate(steps, lambda sum_, new: keep * sum_ + new, initial=before))[1:])
            self._drifts_m[axis] = errors[-1]
            return errors

        north, east = truth["north_m"] + drift("north", 2, 60), truth["east_m"] + drift("east", 2, 60)
        lat, lon, _ = pymap3d.ned2geodetic(north, east, 0.0, *HOME, 0.0)
        values = {
            "obd_speed_kmh": np.rint(truth["speed_kmh"] * SPEED_ERROR),
            "rpm": np.rint(truth["rpm"] + noise(8)) * (truth["rpm"] > 0),
            "load_pct": np.clip(truth["load_pct"] * (1 + noise(0.02)), 0, 100),
            "throttle_pct": truth["throttle_pct"],
            "pedal_pct": truth["pedal_pct"],
            "iat_c": np.full(count, INTAKE_C),
            "coolant_c": np.rint(truth["coolant_c"]),
            "baro_kpa": np.full(count, AMBIENT_KPA),
            "gps_speed_kmh": np.abs(truth["speed_kmh"] + noise(0.35)),
            "lat": lat,
            "lon": lon,
            "alt_m": np.round(truth["alt_m"] + drift("up", 3, 90) + noise(0.3), 1),
            "heading_deg": np.where(truth["speed_kmh"] > 6, (truth["heading_deg"] + noise(0.5)) % 360, np.nan),
        }
        if fuel_signal != "none":
            values["map_kpa"] = np.rint(truth["map_kpa"] + noise(0.5))
        if fuel_signal in ("ecu", "maf"):
            values["maf_gs"] = truth["maf_gs"] * (1 + noise(0.02))
        if fuel_signal == "ecu":
            values["ecu_fuel_lph"] = np.rint(truth["fuel_lph"] * 20) / 20
        if not car.is_diesel:
            values |= {name: truth[name] for name in ("fuel_status", "lambda_ratio")}
        if car.battery_kwh:
            values |= {
                "battery_a": truth["battery_a"] + noise(0.5),
                "battery_v": truth["battery_v"],
                "battery_pct": truth["battery_pct"],
            }
        if car.powertrain == "electric":
            del values["iat_c"], values["coolant_c"], values["baro_kpa"]
        return believable(values, count)


def sense(truth: Columns, car: Car, seed: int, fuel_signal: FuelSignal = "maf") -> Columns:
    return Sensors(car, seed, fuel_signal).read(truth)
