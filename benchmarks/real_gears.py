"""Moving seconds that are given a gear on real vehicles, with nothing stated about them"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from edge.core.readings import Array, Columns
from edge.core.vehicle import Vehicle
from edge.signals import derive, gear
from edge.signals.gear_table import EVIDENCE_SIZE, in_hindsight
from edge.trips.summary import GEAR_MEMORY_S
from trainer.training.ann_arbor import Listed, read_vehicle, vehicles_in
from trainer.training.public_drives import files_by_car, read_car

# Gears are invented most easily while little has been learnt.
LIVE_TRIPS = 20
MOST_FOR_A_CVT = 0.005


def run(drives: Path) -> None:
    tallies = defaultdict(list)
    for kind, trips in _vehicles(drives):
        if tally := tally_of([derive.movement(readings)[2] for readings in trips]):
            tallies[kind].append(tally)
    header = ("Gearbox", "Vehicles", "Live", "Vehicles over 0.5%", "On the trainer", "Vehicles over 0.5%")
    print_table(header, (row_of(kind, np.array(tallies[kind])) for kind in sorted(tallies)))
    print(f"Live is each vehicle's first {LIVE_TRIPS} trips, learning as it goes. The trainer has all of its trips.")


def _vehicles(drives: Path) -> Iterator[tuple[str, list[Columns]]]:
    for listed in vehicles_in(drives.parent / "ann-arbor"):
        yield kind_of(listed), [drive.readings for drive in read_vehicle(listed)]
    for car, files in files_by_car(drives).items():
        yield "The other public drives", [drive.readings for _, drive in read_car(car, files)]


def kind_of(listed: Listed) -> str:
    if listed.powertrain != "combustion":
        return "Hybrid, plug-in or electric"
    named = (kind for kind in ("CVT", "Manual", "Automatic") if kind.upper() in listed.transmission.upper())
    return next(named, "Not listed")


def tally_of(trips: list[Columns]) -> tuple[int, ...]:
    """The seconds named and the seconds moving, live and then on the trainer. It is empty without revs."""
    if not any((values["rpm"] > 0).any() for values in trips):
        return ()
    live = np.zeros(2, int)
    evidence: Array = np.zeros(EVIDENCE_SIZE)
    for values in trips[:LIVE_TRIPS]:
        live += _named(gear.start(evidence), values)
        evidence = gear.study(evidence, values)
    seconds = np.cumsum([len(values["rpm"]) for values in reversed(trips)])
    remembered = trips[-1 - int((seconds < GEAR_MEMORY_S).sum()) :]
    learnt = gear.start(in_hindsight(map(gear.evidence_of, remembered)), learning=False)
    return *live, *np.sum([_named(learnt, values) for values in trips], axis=0)


def _named(state: gear.GearState, values: Columns) -> tuple[int, int]:
    gears = gear.step(state, values, Vehicle())[1]["gear"]
    return int((gears > 0).sum()), int((values["wheel_kmh"] >= gear.MIN_KMH).sum())


def row_of(kind: str, tallies: Array) -> list[object]:
    row: list[object] = [kind, len(tallies)]
    for named, moving in (tallies.T[:2], tallies.T[2:]):
        row += [f"{named.sum() / moving.sum():.2%}", (named > MOST_FOR_A_CVT * moving).sum()]
    return row
