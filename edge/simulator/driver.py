"""A driver, from calm to aggressive: the speed they aim for and the gear they pick."""

from dataclasses import dataclass
from math import sin, sqrt

from edge.simulator.car import Car
from edge.simulator.route import Route
from edge.units import KMH_PER_MS

_STRETCHES_IN_SIGHT = 4


@dataclass(frozen=True)
class Driver:
    aggression: float = 0.4
    """0 is calm and 1 aggressive."""

    def between(self, calm: float, aggressive: float) -> float:
        return calm + (aggressive - calm) * self.aggression

    def wanted_accel(self, route: Route, stretch: int, along_m: float, speed_ms: float, time_s: float) -> float:
        ahead = route.stretches[stretch : stretch + _STRETCHES_IN_SIGHT]
        limits = [self._top_speed(part.limit_kmh, part.curvature) for part in ahead]
        restless = self.between(0.01, 0.06) * (sin(time_s / 3.1) + sin(time_s / 8.3))
        accel = (limits[0] * (1 + restless) - speed_ms) / self.between(5.0, 2.0)
        accel = max(-1.5, min(accel, self.between(1.1, 3.6)))
        for part, next_limit in zip(ahead, [*limits[1:], limits[-1]], strict=True):
            end_speed = 0.0 if part.wait_s else next_limit
            needed = (speed_ms**2 - end_speed**2) / (2 * max(part.end_m - along_m, 0.5))
            if needed > self.between(0.9, 3.9):
                accel = min(accel, -min(needed, 7.0))
        return accel

    def pick_gear(self, car: Car, gear: int, speed_kmh: float, effort: float) -> int:
        """`effort` is the share of the engine's torque in use. An automatic follows the foot alone."""
        ratios = car.kmh_per_1000_rpm
        scale = 0.8 if car.fuel == "diesel" else 1.0
        if car.gearbox == "manual":
            up_rpm = scale * (self.between(2150, 3600) + effort * self.between(300, 1300))
        else:
            up_rpm = scale * (1900 + 2600 * effort**2)
        if (
            gear < len(ratios)
            and 1000 * speed_kmh / ratios[gear - 1] > up_rpm
            and 1000 * speed_kmh / ratios[gear] > 1250
        ):
            return gear + 1
        # An automatic kicks down well before a driver would.
        lowest = 1100 + 700 * scale * (effort > (0.95 if car.gearbox == "manual" else 0.7))
        while gear > 1 and 1000 * speed_kmh / ratios[gear - 1] < lowest:
            if 1000 * speed_kmh / ratios[gear - 2] > up_rpm - 150 or (gear == 2 and speed_kmh > 12):
                break
            gear -= 1
        return gear

    def _top_speed(self, limit_kmh: float, curvature: float) -> float:
        cruise = limit_kmh * self.between(0.93, 1.2) / KMH_PER_MS
        return min(cruise, sqrt(self.between(1.6, 4.8) / abs(curvature))) if curvature else cruise
