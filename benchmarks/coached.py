"""A driver who does as the coach says: the simulator and the cab's pipeline in one loop."""

from collections.abc import Collection
from functools import reduce
from math import inf

from edge.coach.cues import CUES
from edge.core.readings import Columns, join
from edge.core.trip import Setup
from edge.inference.runtime import Models
from edge.simulator.car import Car
from edge.simulator.choices import FuelSignal
from edge.simulator.drive import Journey
from edge.simulator.driver import Driver
from edge.simulator.route import Route
from edge.simulator.sense import Sensors
from edge.trips import pipeline

REACTION_S = 3
ALL_CUES = tuple(cue.key for cue in CUES)


def fuel_signal(car: Car) -> FuelSignal:
    return "ecu" if car.fuel == "diesel" else "maf"


def coached(
    car: Car,
    driver: Driver,
    route: Route,
    setup: Setup,
    models: Models,
    heeded: Collection[str] = ALL_CUES,
    memory_s: float = inf,
) -> tuple[Columns, Columns]:
    """The truth, and the cab's values. A cue changes its one habit for `memory_s`, and the arrow while it shows."""
    journey, sensors, state = Journey(car, route), Sensors(car, 0, fuel_signal(car)), pipeline.start(setup)
    until: dict[str, float] = {}
    truths, shown = [], []
    while not journey.over:
        in_mind = [key for key in heeded if until.get(key, 0) > journey.time_s]
        truths.append(journey.go(reduce(Driver.heeding, in_mind, driver), REACTION_S))
        state, values = pipeline.step(state, sensors.read(truths[-1]), setup, models)
        shown.append(values)
        if values["shift"][-1] > 0:
            until["shift_up"] = max(until.get("shift_up", 0), journey.time_s + 1)
        until |= {CUES[int(cue)].key: journey.time_s + memory_s for cue in values["cue"] if cue >= 0}
    return join(truths), join(shown)
