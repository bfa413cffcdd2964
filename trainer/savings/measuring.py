"""A trip's readings as one row: its measured energy, and its conditions. No model or calibration has a part in it."""

import numpy as np

from edge.coach.losses import KWH_PER_LITRE
from edge.core.calibration import key_of
from edge.core.measures import KMH_PER_MS
from edge.core.readings import FUEL_SOURCES, Array, Columns, Mask
from edge.core.series import or_else
from edge.core.vehicle import Vehicle
from edge.roads.stretches import Keys, keys_of
from edge.signals import battery, derive, fuel, power, size, slope
from edge.signals.history import filled
from edge.signals.track import moves_m
from edge.trips.summary import MIN_COVER
from trainer.archive.conditions import Conditions
from trainer.fuel.warmth import outside_c
from trainer.savings.motion import motion_of

# Each stretch that a trip drove, in one direction: how far, on how much energy, and through how many right angles.
ROAD = np.dtype([("key", "<i8"), ("km", "<f4"), ("litres", "<f4"), ("turns", "<f4")])
# Long enough to hold a junction together with the braking before it.
STRETCH_M, DIRECTIONS = 200.0, 4
# Turns are measured between points this far apart, so that they do not depend on speed.
TURN_STEP_M = 60.0
# A reading is from a trip's start or end if it is among this many of its seconds.
END_S = 30


def energy_l(litres: Array, battery_kwh: Array) -> Array:
    """Fuel and battery energy together, as the litres that would do the same work."""
    return or_else(litres, 0.0) + or_else(battery_kwh, 0.0) / KWH_PER_LITRE


def conditions_of(readings: Columns, vehicle: Vehicle) -> Conditions:
    values = _signals(readings, vehicle)
    km = (values["driven_m"] + values["bridged_m"]) / 1000
    fuel_meter, lph = _measured_fuel(values, vehicle)
    litres = _whole(lph, values) if vehicle.drivetrain.burns_fuel else None
    # A sensor that reads only zero is none.
    kwh = (_whole(values["battery_kw"], values) or None) if vehicle.drivetrain.has_motor else None
    meters = [meter for meter, amount in ((fuel_meter, litres), ("battery", kwh)) if amount is not None]
    lacking = (vehicle.drivetrain.burns_fuel and litres is None) or (vehicle.drivetrain.plugs_in and kwh is None)
    meter = None if lacking else "+".join(meters)
    used = energy_l(lph * (litres is not None), values["battery_kw"] * (kwh is not None)) / 3600 * bool(meter)
    speeds = values["speed_kmh"][~np.isnan(values["speed_kmh"])] / KMH_PER_MS
    keys = _stretches(values)
    return Conditions(
        km=float(km.sum()),
        meter=meter,
        litres=litres,
        battery_kwh=kwh,
        outside_c=_or_none(outside_c(readings, slice(None))),
        coolant_c=_or_none(_first(readings["coolant_c"])),
        climb_m=_or_none(_first(readings["alt_m"][::-1]) - _first(readings["alt_m"])),
        gained_j_per_kg=float(speeds[-1] ** 2 - speeds[0] ** 2) / 2 if len(speeds) else 0.0,
        roads=_roads(values, keys, km, used).tobytes(),
        motion=motion_of(values, keys).tobytes(),
    )


def _signals(readings: Columns, vehicle: Vehicle) -> Columns:
    """Only those that fuel and battery power need, which take half the time of all."""
    values = derive.movement(readings)[2]
    values |= slope.step(slope.SlopeState(), values)[1]
    body = power.body_of(vehicle)
    values["wheel_kw"] = power.wheel_kw(values["speed_kmh"], values["smooth_accel_ms2"], values["slope_deg"], body)
    values["air_gs_per_litre"] = size.air_gs_per_litre(values)
    # Air flow and absolute load are two meters, and one must not be scaled by the other.
    # The trims come and go in logs and follow the season's blend of fuel, so the air alone compares better.
    values |= dict.fromkeys(("measured_litres", "short_trim_pct", "long_trim_pct"), np.nan * values["rpm"])
    return values | fuel.step(fuel.FuelState(), values, vehicle)[1] | battery.step(battery.BatteryState(), values)[1]


def _measured_fuel(values: Columns, vehicle: Vehicle) -> tuple[str, Array]:
    """The name of the trip's main meter, and its rate. The rate is missing where that meter gave none."""
    source, stopped = values["sensed_source"], values["rpm"] == 0
    by_load = (source == fuel.MAF) & np.isnan(values["maf_gs"]) & np.isnan(values["logged_fuel_lph"])
    seconds: dict[str, Mask] = {
        key_of(FUEL_SOURCES[int(code)], vehicle): (source == code) & ~by_load for code in fuel.MEASURED_SOURCES
    }
    by_air = key_of("maf", vehicle), f"load/{vehicle.fuel}/{vehicle.displacement_l}"
    seconds[by_air[1]] = by_load
    meter = max(seconds, key=lambda name: seconds[name].sum())
    rate = np.where(stopped, 0.0, np.where(seconds[meter], values["sensed_lph"], np.nan))
    if not seconds[meter].any() and not stopped.all():
        rate = np.nan * rate
    if meter in by_air:
        # Each of these moves the litres that the same air stands for.
        corrections = ("lambda_ratio", "fuel_status", "throttle_pct", "pedal_pct", "load_pct")
        meter += "".join(f"/{name}" for name in corrections if not np.isnan(values[name]).all())
    return meter, rate


def _whole(rate: Array, values: Columns) -> float | None:
    """The trip's total, with short gaps filled at its own economy. None if too little of it was measured."""
    known = ~np.isnan(rate)
    metres, known_m = (values["driven_m"] + values["bridged_m"]).sum(), values["driven_m"][known].sum()
    if known_m <= 0 or known_m < MIN_COVER * metres:
        return None
    return float(rate[known].sum() / 3600 * metres / known_m)


def _stretches(values: Columns) -> Keys:
    """The stretch of each second, or -1 where that is not known."""
    # A vehicle that stands has no heading, and what it burns there belongs to the stretch that it came along.
    heading = filled(np.where(values["speed_kmh"] > 5, values["heading_deg"], np.nan))
    placed, keys = ~np.isnan(values["lat"] + heading), np.full(len(heading), -1)
    keys[placed] = keys_of(values["lat"][placed], values["lon"][placed], heading[placed], STRETCH_M, DIRECTIONS)
    return keys


def _roads(values: Columns, keys: Keys, km: Array, used_l: Array) -> np.ndarray:
    placed = keys >= 0
    stretches, at = np.unique(keys[placed], return_inverse=True)
    roads = np.empty(len(stretches), ROAD)
    roads["key"], roads["km"], roads["litres"] = stretches, np.bincount(at, km[placed]), np.bincount(at, used_l[placed])
    roads["turns"] = np.bincount(at, _turns(values["lat"][placed], values["lon"][placed], km[placed]))
    return roads


def _turns(lat: Array, lon: Array, km: Array) -> Array:
    """The right angles through which the road turns at each of these positions."""
    along_m = 1000 * np.fmax(km, 0).cumsum()
    marks = np.arange(0, along_m.max(initial=0), TURN_STEP_M)
    if len(marks) < 3:
        return 0 * km
    north, east = moves_m(np.interp(marks, along_m, lat), np.interp(marks, along_m, np.unwrap(lon, period=360)))
    angles = np.abs(np.diff(np.unwrap(np.arctan2(east, north)))) / (np.pi / 2)
    # A position that does not move gives no direction.
    moved = np.hypot(north, east) > TURN_STEP_M / 4
    turned = np.bincount(np.searchsorted(along_m, marks[1:-1]), angles * moved[1:] * moved[:-1], len(km))
    return np.asarray(turned, float)


def _first(readings: Array) -> float:
    known = readings[:END_S][~np.isnan(readings[:END_S])]
    return float(np.median(known)) if len(known) else np.nan


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else value
