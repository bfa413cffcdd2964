"""A car's physics: road load, gearbox and an engine with a fuel map."""

from dataclasses import dataclass
from functools import cached_property
from math import pi, radians, sin
from typing import NamedTuple

from edge.core.measures import GRAVITY_MS2, KMH_PER_MS
from edge.core.vehicle import DIESEL_ENGINE, FUELS, FuelType, Gearbox, PowertrainType

IDLE_RPM = 800.0
AMBIENT_KPA, INTAKE_C = 101.0, 25.0
WARM_C = 90.0
ROTATING_MASS = 1.05
_AIR_G_PER_LITRE = 1.18
_DRIVELINE = 0.92
_ACCESSORIES_KW = 0.6
_KJ_PER_GRAM = 43.0


@dataclass(frozen=True)
class Car:
    fuel: FuelType = "petrol"
    gearbox: Gearbox = "manual"
    mass_kg: float = 1300.0
    drag_area_m2: float = 0.66
    rolling_resistance: float = 0.011
    displacement_l: float = 1.6
    peak_nm: float = 155.0
    kmh_per_1000_rpm: tuple[float, ...] = (7.8, 13.9, 21.0, 28.2, 35.0)
    thirst: float = 1.0
    """Above 1, a fault makes the engine burn that much more for the same work."""
    headwind_ms: float = 0.0
    start_coolant_c: float = WARM_C
    locks_from_gear: int = 3
    """An automatic's torque converter slips below this gear, and above it under heavy load."""
    powertrain: PowertrainType = "combustion"
    battery_kwh: float = 0.0
    recovers_kw: float = 0.0

    @cached_property
    def is_diesel(self) -> bool:
        return FUELS[self.fuel].engine is DIESEL_ENGINE

    @property
    def fuel_code(self) -> int:
        """Its answer to PID 51. Like many hybrids, ours names only its fuel."""
        return 8 if self.powertrain == "electric" else FUELS[self.fuel].obd_codes[0]

    def resistance_n(self, speed_ms: float, slope_deg: float) -> float:
        rolling, air_ms = self.rolling_resistance * (speed_ms > 0), speed_ms + self.headwind_ms
        return self.mass_kg * GRAVITY_MS2 * (
            rolling + sin(radians(slope_deg))
        ) + 0.6 * self.drag_area_m2 * air_ms * abs(air_ms)

    def full_nm(self, rpm: float) -> float:
        best = 2200 if self.is_diesel else 3800
        return self.peak_nm * max(0.3, 1 - 0.55 * ((rpm - best) / best) ** 2)

    def friction_nm(self, rpm: float, load: float) -> float:
        """Rubbing, and in a petrol engine the work of breathing past the throttle."""
        krpm = rpm / 1000
        bar = 0.8 + 0.14 * krpm + 0.04 * krpm**2 + (0.25 if self.is_diesel else 0.7 * (1 - load))
        return bar * 100 * self.displacement_l / (4 * pi)

    def newtons_per_nm(self, kmh_per_1000_rpm: float) -> float:
        return _DRIVELINE * (1000 * 2 * pi / 60) / (kmh_per_1000_rpm / KMH_PER_MS)


CARS = {
    "petrol": Car(),
    "petrol-automatic": Car(
        gearbox="automatic",
        mass_kg=1520,
        displacement_l=2.0,
        peak_nm=200,
        kmh_per_1000_rpm=(8.1, 14.2, 21.6, 29.0, 39.0, 49.0),
    ),
    "petrol-cvt": Car(gearbox="cvt", mass_kg=1380, displacement_l=1.8, peak_nm=175, kmh_per_1000_rpm=(8.5, 52.0)),
    "diesel": Car(
        "diesel",
        mass_kg=1450,
        displacement_l=2.0,
        peak_nm=300,
        kmh_per_1000_rpm=(8.6, 16.0, 25.5, 36.5, 47.5, 57.5),
    ),
    "diesel-automatic": Car(
        "diesel",
        "automatic",
        mass_kg=2300,
        drag_area_m2=1.15,
        displacement_l=2.2,
        peak_nm=360,
        kmh_per_1000_rpm=(7.2, 10.9, 16.3, 20.6, 26.6, 34.2, 40.8, 51.2),
    ),
    # With a motor, the CVT and the torque only set how hard the car can pull.
    "hybrid": Car(
        gearbox="cvt",
        mass_kg=1450,
        displacement_l=1.8,
        peak_nm=200,
        kmh_per_1000_rpm=(8.5, 52.0),
        powertrain="hybrid",
        battery_kwh=1.3,
        recovers_kw=22,
    ),
    "electric": Car(
        gearbox="cvt",
        mass_kg=1700,
        peak_nm=280,
        kmh_per_1000_rpm=(8.5, 52.0),
        powertrain="electric",
        battery_kwh=60,
        recovers_kw=60,
    ),
}


class Engine(NamedTuple):
    fuel_lph: float
    load_pct: float
    maf_gs: float
    map_kpa: float
    throttle_pct: float
    pedal_pct: float
    lambda_ratio: float
    fuel_status: float


def run_engine(car: Car, rpm: float, torque_nm: float, cut: bool, coolant_c: float = WARM_C) -> Engine:
    """What the engine burns and breathes for a torque. `cut` is the overrun's fuel cut."""
    load = max(torque_nm, 0) / car.full_nm(rpm)
    diesel, fuel = car.is_diesel, FUELS[car.fuel].chemistry
    assert fuel is not None
    # Cold oil doubles the friction of a start at freezing point.
    friction_nm = car.friction_nm(rpm, load) * (2 - coolant_c / WARM_C)
    kw = max(torque_nm + friction_nm, 0) * rpm * 2 * pi / 60_000 + _ACCESSORIES_KW
    # A petrol engine runs rich near full load, to cool itself.
    mixture = 1.0 if diesel else 1 - 0.6 * max(load - 0.8, 0)
    fuel_gs = 0.0 if cut else car.thirst * kw / (0.45 if diesel else 0.38) / _KJ_PER_GRAM / mixture
    air_gs_per_kpa = 0.85 * car.displacement_l * rpm / 120 * _AIR_G_PER_LITRE / AMBIENT_KPA
    pedal = 0.0 if cut or torque_nm <= 0 else 0.08 + 0.92 * load
    if diesel:
        pressure = AMBIENT_KPA + 1 + 130 * load * min(rpm / 1800, 1)
        # Exhaust gas takes the place of some air at light load.
        air_gs = air_gs_per_kpa * pressure * (1.0 if cut else 0.62 + 0.38 * load)
    else:
        air_gs = air_gs_per_kpa * 20 if cut else fuel_gs * fuel.air_fuel_ratio * mixture
        pressure = air_gs / air_gs_per_kpa
    return Engine(
        fuel_lph=fuel_gs * 3600 / fuel.grams_per_litre,
        load_pct=min(100.0, (0.0 if cut else 15 + 85 * load) if diesel else 100 * pressure / AMBIENT_KPA),
        maf_gs=air_gs,
        map_kpa=pressure if diesel else min(pressure, AMBIENT_KPA),
        throttle_pct=84.0 if diesel else 13 + 70 * pedal**1.5 + 4 * (pedal > 0),
        pedal_pct=14 + 66 * pedal,
        lambda_ratio=2.0 if cut else mixture,
        fuel_status=4 if cut or mixture < 1 else 2,
    )


def steady_lph(car: Car, speed_kmh: float, gear: int, accel_ms2: float) -> float:
    """The true fuel rate on a level road with no slip, to check a demand model. NaN if the engine cannot do it."""
    ratio = car.kmh_per_1000_rpm[gear - 1]
    rpm = 1000 * speed_kmh / ratio
    newtons = ROTATING_MASS * car.mass_kg * accel_ms2 + car.resistance_n(speed_kmh / KMH_PER_MS, 0)
    torque_nm = newtons / car.newtons_per_nm(ratio)
    return run_engine(car, rpm, torque_nm, cut=False).fuel_lph if torque_nm <= car.full_nm(rpm) else float("nan")
