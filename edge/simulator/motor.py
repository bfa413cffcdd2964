"""The battery and motor of a hybrid or an electric car."""

from math import nan, pi

from edge.simulator.car import Car, Engine, run_engine

VOLTS, OHMS = 320.0, 0.15
# From the battery to the wheels, and back.
EFFICIENCY, ACCESSORIES_KW = 0.85, 0.4
# A hybrid drives on its battery below this power and speed, and aims to keep this much charge.
BATTERY_KW, BATTERY_KMH, USUAL_PCT, LOWEST_PCT = 7.0, 65.0, 60.0, 45.0
_STOPPED = Engine(0, 0, 0.1, 101, 13, 14, 1, 1)
_NO_ENGINE = Engine(*[nan] * len(Engine._fields))


class Motor:
    def __init__(self, car: Car) -> None:
        self._car, self._charge_pct = car, USUAL_PCT

    def step(self, wheel_kw: float, speed_kmh: float, coolant_c: float, dt: float) -> dict[str, float]:
        """Shares the wheels' power out between engine and battery, and gives the readings of both."""
        car, engine_kw = self._car, 0.0
        rpm, engine = (nan, _NO_ENGINE) if car.powertrain == "electric" else (0.0, _STOPPED)
        gentle = wheel_kw < BATTERY_KW and speed_kmh < BATTERY_KMH and self._charge_pct > LOWEST_PCT
        if car.powertrain == "hybrid" and wheel_kw > 0 and not gentle:
            engine_kw = max(wheel_kw + 0.4 * (USUAL_PCT - self._charge_pct), 3.0)
            rpm = min(1100 + 60 * engine_kw, 5200)
            engine = run_engine(car, rpm, engine_kw / 0.92 * 60_000 / (2 * pi * rpm), False, coolant_c)
        # The friction brakes take what the motor cannot.
        motor_kw = max(wheel_kw - engine_kw, -car.recovers_kw)
        kw = ACCESSORIES_KW + (motor_kw / EFFICIENCY if motor_kw > 0 else motor_kw * EFFICIENCY)
        self._charge_pct -= kw * dt / 36 / car.battery_kwh
        volts = VOLTS - OHMS * kw * 1000 / VOLTS
        battery = {"battery_a": kw * 1000 / volts, "battery_v": volts, "battery_pct": self._charge_pct}
        return engine._asdict() | battery | {"rpm": rpm}
