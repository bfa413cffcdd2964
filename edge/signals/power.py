"""Road load, and the engine terms that the demand model takes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edge.core.measures import GRAVITY_MS2, KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.vehicle import DIESEL_ENGINE, PETROL_ENGINE, USUAL_RPM_AT_KMH, EngineKind, Vehicle
from edge.signals.history import or_else

AIR_KG_M3 = 1.2
ROTATING_MASS = 1.05


class Body(NamedTuple):
    """The figures that road load depends on. The defaults, a laden mid-size car, stand in for any that are unknown."""

    mass_kg: float = 1400.0
    drag_area_m2: float = 0.68
    rolling_resistance: float = 0.011
    displacement_l: float = 1.6


def body_of(vehicle: Vehicle, fitted: Mapping[str, float] | None = None) -> Body:
    """The vehicle's body: from a model fitted to it if there is one, and else from its facts and the defaults."""
    if fitted and "mass_kg" in fitted:
        return Body(*(fitted[name] for name in Body._fields))
    usual = Body()
    mass = vehicle.mass_kg or usual.mass_kg
    litres = vehicle.displacement_l or vehicle.engine.usual_displacement_l
    return Body(mass, usual.drag_area_m2 * (mass / usual.mass_kg) ** (2 / 3), usual.rolling_resistance, litres)


def wheel_kw(speed_kmh: Array, accel_ms2: Array, slope_deg: Array, body: Body) -> Array:
    """The power at the wheels. Unknown slope or acceleration counts as zero, as both average out over a trip."""
    speed = speed_kmh / KMH_PER_MS
    climb = np.sin(np.radians(or_else(slope_deg, 0.0)))
    per_kg = ROTATING_MASS * or_else(accel_ms2, 0.0) + GRAVITY_MS2 * (body.rolling_resistance + climb)
    newtons: Array = body.mass_kg * per_kg + AIR_KG_M3 / 2 * body.drag_area_m2 * speed**2
    return newtons * speed / 1000


def engine_drag_kw(rpm: Array, body: Body) -> Array:
    """The power that it takes to turn the engine with no fuel."""
    return 0.2 * body.displacement_l * rpm / 120 + 0.5


def engine_terms(motion: Columns, body: Body, engine: EngineKind = PETROL_ENGINE) -> Columns:
    """The terms of a Willans line: fuel pays for friction, which goes with swept volume, and for work."""
    rpm = motion["rpm"]
    power = wheel_kw(motion["speed_kmh"], motion["smooth_accel_ms2"], motion["slope_deg"], body)
    swept = body.displacement_l * rpm / 120
    # The share of strokes that get fuel. It falls as the wheels start to turn the engine, except near idle.
    fired = 1 - np.clip(-power / engine_drag_kw(rpm, body), 0, 1) * np.clip((rpm - 900) / 300, 0, 1)
    work = np.maximum(power, 0) * (rpm > 0)
    terms = {"fired_share": fired * (rpm > 0), "fired_lps": fired * swept, "work_kw": work}
    # The factory model has a pair of coefficients for each kind of engine.
    for kind in (PETROL_ENGINE, DIESEL_ENGINE):
        terms |= {f"{kind.name}_{name}": terms[name] * (kind is engine) for name in ("fired_lps", "work_kw")}
    return terms | {"fired_lps_krpm": terms["fired_lps"] * rpm / 1000}


def usual_rpm(speed_kmh: Array, vehicle: Vehicle) -> Array:
    """A typical engine speed, for when none is reported."""
    return np.interp(speed_kmh, USUAL_RPM_AT_KMH, vehicle.engine.usual_rpm)
