"""Fuel rates from a bundle's models."""

import numpy as np

from edge.core.readings import Array, Columns, Mask
from edge.core.series import anywhere, full_like, maximum, missing, or_else, where
from edge.core.vehicle import FUELS, Vehicle
from edge.inference.runtime import Model, Models
from edge.inference.size import body_for
from edge.signals import size
from edge.signals.power import engine_terms, usual_rpm

PER_DISTANCE = "L/100 km"
# A model of fuel per distance has nothing to say of a vehicle that hardly moves.
PER_DISTANCE_KMH = 5.0
MOTION = ("speed_kmh", "smooth_accel_ms2", "slope_deg", "rpm")


def knows(model: Model, vehicle: Vehicle) -> bool:
    """False for a vehicle far from all that the factory model was trained on."""
    limits = model.entry.parameters
    return model.entry.trained_on is not None or (
        vehicle.chemistry is not None
        and limits.get("min_mass_kg", 0) <= (vehicle.mass_kg or np.inf)
        and (vehicle.mass_kg or 0) <= limits.get("max_mass_kg", np.inf)
        and (vehicle.displacement_l or 0) <= limits.get("max_displacement_l", np.inf)
    )


def demand_lph(models: Models, motion: Columns, vehicle: Vehicle) -> Array:
    """What this MOTION would burn. It takes no engine load, so it can be asked about driving not done."""
    if not knows(models.demand, vehicle):
        return full_like(motion["rpm"], np.nan)
    entry = models.demand.entry
    lph = maximum(models.demand.predict(engine_terms(motion, body_for(entry.parameters, vehicle, motion), vehicle)), 0)
    return lph if entry.trained_on else lph * _litres_per_plain_litre(vehicle)


def _litres_per_plain_litre(vehicle: Vehicle) -> float:
    """The factory model knows plain petrol and diesel. The same work takes the same air, and so more of a blend."""
    plain, fuel = FUELS[vehicle.engine.name].chemistry, vehicle.chemistry  # type: ignore[index]
    assert plain is not None and fuel is not None
    return plain.air_fuel_ratio * plain.grams_per_litre / (fuel.air_fuel_ratio * fuel.grams_per_litre)


def model_lph(models: Models, values: Columns, vehicle: Vehicle, wanted: Mask | np.bool_ = np.True_) -> Array:
    """The answer of the first fuel-rate model that has its inputs, and failing all, the demand model's."""
    speed = values["speed_kmh"]
    rate = full_like(speed, np.nan)
    for model in models.fuel_rates:
        per_distance = model.entry.unit == PER_DISTANCE
        lacking = missing(rate) & wanted
        answers = model.predict(values, lacking & (speed >= PER_DISTANCE_KMH) if per_distance else lacking)
        rate = or_else(rate, maximum(answers * speed / 100 if per_distance else answers, 0))
    if anywhere(missing(rate) & wanted):
        motion = {name: values[name] for name in (*MOTION, *size.SIGNALS) if name in values}
        motion["rpm"] = or_else(values["rpm"], usual_rpm(speed, vehicle))
        rate = or_else(rate, demand_lph(models, motion, vehicle))
    return where(values["rpm"] == 0, 0 * rate, rate)
