"""Road load, and the engine terms that the fuel models take."""

import numpy as np

from edge.readings import Array, Columns
from edge.signals.history import or_else
from edge.units import GRAVITY_MS2, KMH_PER_MS
from edge.vehicle import Vehicle

# A laden mid-size car stands in for whatever the settings leave out.
USUAL_MASS_KG = 1400.0
USUAL_DISPLACEMENT_L = {"diesel": 1.9}
USUAL_PETROL_DISPLACEMENT_L = 1.6
USUAL_DRAG_AREA_M2 = 0.68
ROLLING_RESISTANCE = 0.011
AIR_KG_M3 = 1.2
ROTATING_MASS = 1.05


def displacement_l(vehicle: Vehicle) -> float:
    return vehicle.displacement_l or USUAL_DISPLACEMENT_L.get(vehicle.fuel, USUAL_PETROL_DISPLACEMENT_L)


def wheel_kw(speed_kmh: Array, accel_ms2: Array, slope_deg: Array, vehicle: Vehicle) -> Array:
    """Power that the motion takes. Over a trip, unknown slopes and speed changes average out."""
    mass = vehicle.mass_kg or USUAL_MASS_KG
    speed = speed_kmh / KMH_PER_MS
    drag_area = USUAL_DRAG_AREA_M2 * (mass / USUAL_MASS_KG) ** (2 / 3)
    climb = np.sin(np.radians(or_else(slope_deg, 0.0)))
    per_kg = ROTATING_MASS * or_else(accel_ms2, 0.0) + GRAVITY_MS2 * (ROLLING_RESISTANCE + climb)
    newtons: Array = mass * per_kg + AIR_KG_M3 / 2 * drag_area * speed**2
    return newtons * speed / 1000


def engine_terms(rpm: Array, power_kw: Array, vehicle: Vehicle) -> Columns:
    """The terms of a Willans line: fuel pays for friction, which goes with swept volume, and for work."""
    swept = displacement_l(vehicle) * rpm / 120
    # The wheels take over turning the engine as the power goes negative, but not near idle.
    carried = np.clip(-power_kw / (0.3 * swept + 1), 0, 1) * np.clip((rpm - 900) / 300, 0, 1)
    fired = swept * (1 - carried)
    work = np.where(rpm > 0, np.maximum(power_kw, 0), 0 * rpm)
    diesel = vehicle.fuel == "diesel"
    return {
        "petrol_fired_lps": fired * (not diesel),
        "petrol_work_kw": work * (not diesel),
        "diesel_fired_lps": fired * diesel,
        "diesel_work_kw": work * diesel,
    }


def usual_rpm(speed_kmh: Array, vehicle: Vehicle) -> Array:
    """Stands in for an engine speed that is not reported."""
    petrol = np.interp(speed_kmh, (0, 20, 50, 90, 130, 200), (800, 1600, 1800, 2400, 3300, 5000))
    diesel = np.interp(speed_kmh, (0, 20, 50, 90, 130, 200), (800, 1350, 1450, 1600, 2150, 3300))
    return diesel if vehicle.fuel == "diesel" else petrol
