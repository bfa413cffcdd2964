"""The body that the factory model takes for a vehicle whose mass or displacement is not stated."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from edge.core.readings import Array, Columns
from edge.core.series import clip, or_else
from edge.core.vehicle import Vehicle
from edge.signals.power import Body, body_of, drag_area_m2
from edge.signals.size import AIR_HINT, MOTION_HINTS

# The hints are too weak to tell one small engine from another.
HINTED_LITRES = (1.4, 7.0)
# Above this mass, displacement grows with mass to a power: steeply for petrol, and slowly for turbocharged diesels.
USUAL_ENGINE_UP_TO_KG = 1300.0
_GROWTH = {"petrol": 1.6, "diesel": 0.5}
# The engine of a vehicle of the usual mass. Mass goes with the square root of displacement.
LITRES_AT_USUAL_MASS = 2.1


def guesses_size(parameters: Mapping[str, float]) -> bool:
    """Whether the model with these parameters has weights for the size hints."""
    return AIR_HINT in parameters


def body_for(parameters: Mapping[str, float], vehicle: Vehicle, values: Columns) -> Body:
    """The body for a demand model. Where `values` has the size signals, it may differ from second to second."""
    if not guesses_size(parameters):
        return body_of(vehicle, parameters)
    body = body_by_facts(vehicle)
    if vehicle.displacement_l or AIR_HINT not in values:
        return body
    by_motion = sum(parameters[name] * values[name] for name in MOTION_HINTS)
    hint = or_else(parameters[AIR_HINT] * values[AIR_HINT], by_motion)
    hinted = clip(vehicle.engine.usual_displacement_l * np.exp(hint), *HINTED_LITRES)
    guessed = or_else(np.sqrt(hinted * body.displacement_l) if vehicle.mass_kg else hinted, body.displacement_l)
    litres = or_else(values["measured_litres"], guessed)
    mass = vehicle.mass_kg or _usual_mass_kg(litres)
    return Body(mass, drag_area_m2(mass), displacement_l=litres)  # type: ignore[arg-type]


@lru_cache(64)
def body_by_facts(vehicle: Vehicle) -> Body:
    """The vehicle's body, with a missing mass or displacement guessed from the other."""
    growth = max((vehicle.mass_kg or 0) / USUAL_ENGINE_UP_TO_KG, 1) ** _GROWTH[vehicle.engine.name]
    litres = vehicle.displacement_l or min(vehicle.engine.usual_displacement_l * growth, HINTED_LITRES[1])
    mass = vehicle.mass_kg or float(_usual_mass_kg(litres))
    return Body(mass, float(drag_area_m2(mass)), displacement_l=litres)


def _usual_mass_kg(litres: Array | float) -> Array:
    mass: Array = Body().mass_kg * np.sqrt(litres / LITRES_AT_USUAL_MASS)
    return mass
