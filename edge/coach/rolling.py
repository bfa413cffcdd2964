"""Whether it is time to lift off for a slowdown, by how this vehicle rolls."""

from edge.core.measures import GRAVITY_MS2, KMH_PER_MS
from edge.core.series import scalar
from edge.core.vehicle import Vehicle
from edge.roads.outlook import Slowdown
from edge.signals.power import ROTATING_MASS, body_of, engine_drag_kw, usual_rpm, wheel_kw

# It is time once the slowdown needs this share of what rolling gives. Any sooner costs more time than it is worth.
ROLLING_SHARE = 0.7
# With less time than this to the lowest speed, the driver is about to brake anyway.
LEAST_AHEAD_S = 8.0
# With more time than this at the present speed, the sign would seem to be for nothing.
MOST_AHEAD_S = 23.0
# A slowdown is worth a glance if it wastes as much as a stop from this speed.
WORTH_KMH = 30.0


def level_ms2(speed_kmh: float, vehicle: Vehicle) -> float:
    """How fast the vehicle slows on a level road, in gear and with the pedal let go."""
    body, speed, none = body_of(vehicle), scalar(speed_kmh), scalar(0)
    kw = wheel_kw(speed, none, none, body)
    if not vehicle.drivetrain.has_motor:
        kw += engine_drag_kw(usual_rpm(speed, vehicle), body)
    newtons = 1000 * float(kw) / (speed_kmh / KMH_PER_MS)
    return newtons / (ROTATING_MASS * body.mass_kg) + vehicle.drivetrain.lift_off_ms2


def is_due(ahead: Slowdown, speed_kmh: float, vehicle: Vehicle) -> bool:
    """Whether rolling from here would not bring the vehicle down too soon, and is still worth the driver's while."""
    # A motor takes back its share of gentle braking, and about half as much of ordinary braking.
    wasted = (speed_kmh**2 - ahead.to_kmh**2) * (1 - vehicle.drivetrain.recovered_braking_share / 2)
    if wasted < WORTH_KMH**2 or ahead.after_s < LEAST_AHEAD_S:
        return False
    if ahead.after_m > MOST_AHEAD_S * speed_kmh / KMH_PER_MS:
        return False
    rolling_ms2 = level_ms2(speed_kmh, vehicle) + GRAVITY_MS2 * ahead.climb_m / ahead.after_m
    return ahead.rate_ms2 >= ROLLING_SHARE * rolling_ms2
