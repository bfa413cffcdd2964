"""Road load, and the engine terms that the demand model takes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edge.core.measures import GRAVITY_MS2, KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import clip, full_like, maximum, or_else
from edge.core.vehicle import USUAL_RPM_AT_KMH, Vehicle

AIR_KG_M3 = 1.2
ROTATING_MASS = 1.05
# Drag areas of a pick-up, a panel van and a box lorry, which grow faster than a car's shape would.
_HEAVY_KG, _HEAVY_DRAG_M2 = (2700, 3500, 7500), (1.05, 1.6, 3.6)
# The mean at each of USUAL_RPM_AT_KMH, over seconds with the engine running and stopped.
HYBRID_RPM = (0, 750, 950, 1770, 2450, 4000)
_WILLANS = ("fired_share", "fired_lps", "fired_lps_krpm", "work_kw")
# The factory model has coefficients for each kind of engine. A hybrid's are added to the petrol engine's.
FACTORY_TERMS = {"petrol": _WILLANS, "diesel": ("fired_lps", "work_kw"), "hybrid": _WILLANS}
_FACTORY_NAMES = {kind: {f"{kind}_{term}": term for term in terms} for kind, terms in FACTORY_TERMS.items()}
_ALL_FACTORY_NAMES = [name for names in _FACTORY_NAMES.values() for name in names]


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
    return _stated_body(vehicle)


@lru_cache(64)
def _stated_body(vehicle: Vehicle) -> Body:
    mass = vehicle.mass_kg or Body().mass_kg
    litres = vehicle.displacement_l or vehicle.engine.usual_displacement_l
    return Body(mass, float(drag_area_m2(mass)), displacement_l=litres)


def drag_area_m2(mass_kg: Array | float) -> Array:
    """The usual drag area of a vehicle of this mass."""
    usual = Body()
    as_a_car = usual.drag_area_m2 * (mass_kg / usual.mass_kg) ** (2 / 3)
    area: Array = np.maximum(as_a_car, np.interp(mass_kg, _HEAVY_KG, _HEAVY_DRAG_M2, left=0))
    return area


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


def engine_terms(motion: Columns, body: Body, vehicle: Vehicle | None = None) -> Columns:
    """The terms of a Willans line: fuel pays for friction, which goes with swept volume, and for work.

    Given the vehicle, it adds the factory model's terms, which are zero for the other kinds of engine.
    """
    rpm = motion["rpm"]
    power = wheel_kw(motion["speed_kmh"], motion["smooth_accel_ms2"], motion["slope_deg"], body)
    swept = body.displacement_l * rpm / 120
    # The share of strokes that get fuel. It falls as the wheels start to turn the engine, except near idle.
    fired = 1 - clip(-power / engine_drag_kw(rpm, body), 0, 1) * clip((rpm - 900) / 300, 0, 1)
    running = rpm > 0
    work = maximum(power, 0) * running
    terms = {"fired_share": fired * running, "fired_lps": fired * swept, "work_kw": work}
    terms["fired_lps_krpm"] = terms["fired_lps"] * rpm / 1000
    if vehicle:
        own = _FACTORY_NAMES[vehicle.engine.name] | _FACTORY_NAMES[kind_of(vehicle)]
        terms |= dict.fromkeys(_ALL_FACTORY_NAMES, full_like(rpm, 0)) | {name: terms[own[name]] for name in own}
    return terms


def kind_of(vehicle: Vehicle) -> str:
    """Its key in FACTORY_TERMS. A diesel hybrid counts as a diesel, as no data has one."""
    return vehicle.engine.name if vehicle.drivetrain.idles or vehicle.engine.unthrottled else "hybrid"


def usual_rpm(speed_kmh: Array, vehicle: Vehicle) -> Array:
    """A typical engine speed, for when none is reported."""
    return np.interp(
        speed_kmh, USUAL_RPM_AT_KMH, HYBRID_RPM if kind_of(vehicle) == "hybrid" else vehicle.engine.usual_rpm
    )
