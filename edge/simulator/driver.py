"""A driver's habits: the speed they aim for and the gear they pick."""

from dataclasses import dataclass, replace
from math import exp, inf, sin, sqrt

from edge.core.measures import KMH_PER_MS
from edge.simulator.car import Car
from edge.simulator.route import Route

_STRETCHES_IN_SIGHT = 4
# An early shifter takes the next gear once it would run this fast, with this much of its torque in use at most.
_EARLY_RPM, _EARLY_EFFORT = 1300.0, 0.8


@dataclass(frozen=True)
class Driver:
    """The defaults are the ordinary driver, fitted to the acceleration and rpm of the public drives."""

    pull_ms2: float = 1.8
    response_s: float = 7.5
    brake_ms2: float = 0.92
    variety: float = 0.55
    """Braking is this much gentler in some places and firmer in others, as a natural log."""
    lift_s: float = 2.0
    """How long before braking the foot comes off the pedal."""
    bend_ms2: float = 2.0
    share_of_limit: float = 1.02
    restlessness: float = 0.022
    shift_rpm: float = 1780.0
    effort_rpm: float = 350.0
    """How much later the shift comes at full load."""
    shifts_early: bool = False
    top_kmh: float = inf
    idles_for_s: float = inf

    def heeding(self, cue: str) -> "Driver":
        """This driver, doing what one cue asks and nothing else."""
        match cue:
            case "shift_up":
                return replace(self, shifts_early=True)
            case "look_ahead":
                return replace(self, lift_s=max(self.lift_s, 20.0))
            case "ease_off" | "cold_engine":
                return replace(self, pull_ms2=min(self.pull_ms2, 1.2), effort_rpm=min(self.effort_rpm, 300.0))
            case "hold_speed":
                return replace(self, restlessness=self.restlessness / 2)
            case "slow_down":
                return replace(self, top_kmh=100.0)
            case "slow_for_bends":
                return replace(self, bend_ms2=min(self.bend_ms2, 2.5))
            case "stop_idling":
                return replace(self, idles_for_s=60.0)
        return self

    def wanted_accel(
        self, route: Route, stretch: int, along_m: float, speed_ms: float, time_s: float, coasting_ms2: float
    ) -> float:
        ahead = route.stretches[stretch : stretch + _STRETCHES_IN_SIGHT]
        limits = [self._top_speed(part.limit_kmh, part.curvature) for part in ahead]
        restless = self.restlessness * (sin(time_s / 3.1) + sin(time_s / 8.3))
        accel = (limits[0] * (1 + restless) - speed_ms) / self.response_s
        accel = max(-1.5, min(accel, self.pull_ms2))
        for part, next_limit in zip(ahead, [*limits[1:], limits[-1]], strict=True):
            end_speed, left_m = 0.0 if part.wait_s else next_limit, max(part.end_m - along_m, 0.5)
            to_shed = (speed_ms**2 - end_speed**2) / 2
            brake_ms2 = self.brake_ms2 * exp(self.variety * sin(part.end_m))
            if to_shed / left_m > brake_ms2:
                accel = min(accel, -min(to_shed / left_m, 7.0))
            # Coast toward the slower stretch only if coasting alone would not slow the car too much.
            elif to_shed > max(-coasting_ms2, 0) * left_m and left_m < to_shed / brake_ms2 + speed_ms * self.lift_s:
                accel = min(accel, coasting_ms2)
        return accel

    def pick_gear(self, car: Car, gear: int, speed_kmh: float, effort: float) -> int:
        """`effort` is the share of the engine's torque in use. An automatic follows the foot alone."""
        ratios, manual = car.kmh_per_1000_rpm, car.gearbox == "manual"
        scale = 0.8 if car.is_diesel else 1.0
        up_rpm = scale * (self.shift_rpm + effort * self.effort_rpm if manual else 1900 + 2600 * effort**2)
        if gear < len(ratios):
            rpm, next_rpm = (1000 * speed_kmh / ratio for ratio in ratios[gear - 1 : gear + 1])
            eager = manual and self.shifts_early and next_rpm > _EARLY_RPM and effort * rpm < _EARLY_EFFORT * next_rpm
            if eager or (rpm > up_rpm and next_rpm > 1250):
                return gear + 1
        # An automatic kicks down well before a driver would.
        lowest = 1100 + 700 * scale * (effort > (0.95 if manual else 0.7))
        while gear > 1 and 1000 * speed_kmh / ratios[gear - 1] < lowest:
            if 1000 * speed_kmh / ratios[gear - 2] > up_rpm - 150 or (gear == 2 and speed_kmh > 12):
                break
            gear -= 1
        return gear

    def _top_speed(self, limit_kmh: float, curvature: float) -> float:
        cruise = min(limit_kmh * self.share_of_limit, self.top_kmh) / KMH_PER_MS
        return min(cruise, sqrt(self.bend_ms2 / abs(curvature))) if curvature else cruise


def tempered(aggression: float) -> Driver:
    """0 is calm and 1 aggressive."""

    def between(calm: float, aggressive: float) -> float:
        return calm + (aggressive - calm) * aggression

    return Driver(
        pull_ms2=between(1.1, 3.6),
        response_s=between(5.0, 2.0),
        brake_ms2=between(0.9, 3.9),
        variety=0.0,
        lift_s=0.0,
        bend_ms2=between(1.6, 4.8),
        share_of_limit=between(0.93, 1.2),
        restlessness=between(0.01, 0.06),
        shift_rpm=between(2150, 3600),
        effort_rpm=between(300, 1300),
    )
