"""Questions for the demand model: what the same road would burn, driven another way."""

from typing import NamedTuple

import numpy as np

from edge.core.errors import Run, SoftpedalError
from edge.core.vehicle import Vehicle
from edge.inference.fuel import demand_lph, knows
from edge.inference.runtime import Models
from edge.signals.gear_table import GearTable
from edge.signals.power import body_of, usual_rpm, wheel_kw

SLOWER_KMH = 10.0
GENTLER = 0.5
EASY_SHARE = 0.8
MIN_RPM = 1100.0


class Answer(NamedTuple):
    change: str
    speed_kmh: float
    gear: int | None
    rpm: float
    accel_ms2: float
    lph: float
    l_per_100km: float


def answers(
    models: Models, vehicle: Vehicle, table: GearTable, speed: float, gear: int | None, accel: float, slope: float
) -> list[Answer]:
    """The driving as given, then each change that can be made from it."""
    if not knows(models.demand, vehicle):
        remedy = Run("trainer", "train", "fit one on its own trips")
        raise SoftpedalError("The factory model does not know vehicles like this one.", remedy)
    ratios = {int(n): float(np.exp(r)) for r, n in zip(table.log_ratios, table.numbers, strict=True) if n == n}
    drivable = [number for number, ratio in ratios.items() if MIN_RPM <= 1000 * speed / ratio <= vehicle.engine.max_rpm]
    if gear is not None and gear not in drivable:
        choices = ", ".join(map(str, drivable)) or "none"
        raise SoftpedalError(f"Gear {gear} is not known to run at {speed:g} km/h. The gears that are: {choices}.")
    gear = gear or max(drivable, default=None)

    def ask(change: str, kmh: float, in_gear: int | None, ms2: float) -> Answer:
        rpm = 1000 * kmh / ratios[in_gear] if in_gear else float(usual_rpm(np.array([kmh]), vehicle)[0])
        motion = {"speed_kmh": kmh, "rpm": rpm, "smooth_accel_ms2": ms2, "slope_deg": slope}
        lph = float(demand_lph(models, {name: np.array([value]) for name, value in motion.items()}, vehicle)[0])
        return Answer(change, kmh, in_gear, round(rpm), ms2, round(lph, 3), round(100 * lph / kmh, 3))

    found = [ask("as given", speed, gear, accel)]
    parameters = models.demand.entry.parameters
    kw = wheel_kw(np.array([speed]), np.array([accel]), np.array([slope]), body_of(vehicle, parameters))[0]
    # Near full load a petrol engine runs rich, and the higher gear burns more. The model has not seen that.
    easy_kw_per_krpm = EASY_SHARE * parameters.get("strong_kw_per_krpm", np.inf)
    if gear and gear + 1 in drivable and kw <= easy_kw_per_krpm * speed / ratios[gear + 1]:
        found.append(ask("one gear up", speed, gear + 1, accel))
    if speed >= 2 * SLOWER_KMH and (gear is None or 1000 * (speed - SLOWER_KMH) / ratios[gear] >= MIN_RPM):
        found.append(ask("10 km/h slower", speed - SLOWER_KMH, gear, accel))
    if accel > 0:
        found.append(ask("half the acceleration", speed, gear, accel * GENTLER))
    return found
