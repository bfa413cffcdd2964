"""The fuel model's inputs, and the vehicles that it may speak for."""

import numpy as np

from edge.inference.runtime import Model
from edge.readings import Array, Columns
from edge.signals.power import engine_terms
from edge.vehicle import FUELS, Vehicle


def knows(model: Model, vehicle: Vehicle) -> bool:
    """False for a vehicle far from all that the model was trained on."""
    limits = model.entry.parameters
    return (
        vehicle.fuel in FUELS
        and (vehicle.mass_kg or 0) <= limits.get("max_mass_kg", np.inf)
        and (vehicle.displacement_l or 0) <= limits.get("max_displacement_l", np.inf)
    )


def predict_lph(model: Model, values: Columns, rpm: Array, vehicle: Vehicle) -> Array:
    """The fuel rate if the engine turned at `rpm` for the same motion."""
    if not knows(model, vehicle):
        return np.full(len(rpm), np.nan)
    return np.maximum(model.predict(values | engine_terms(rpm, values["wheel_kw"], vehicle)), 0)
