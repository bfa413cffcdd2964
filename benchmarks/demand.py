"""The demand model's answers against the simulator's truth, after eight trips (simulated)"""

from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.simulated import trip
from edge.core.vehicle import Vehicle
from edge.inference.runtime import Models, load_models
from edge.signals.gear_table import fit_table
from edge.simulator.car import CARS, Car, steady_lph
from trainer.exporting.onnx_export import export
from trainer.exporting.parts import runnable
from trainer.fuel import demand
from trainer.fuel.inputs import teaching_rows
from trainer.fuel.what_if import answers
from trainer.releases.contents import in_service
from trainer.training.history import History, derive_history

CHANGES = ("one gear up", "10 km/h slower", "half the acceleration")


def run(drives: Path) -> None:
    rows = []
    for name in ("petrol", "diesel", "petrol-automatic", "diesel-automatic"):
        car = CARS[name]
        trips = [(seed * 10**5, trip(car, seed, "ecu")[1]) for seed in range(1, 9)]
        history = derive_history(Vehicle(car.fuel, "settings"), trips)
        fitted = demand.fit(teaching_rows(history.rows)[0], history.vehicle)._replace(trained_on="ecu")
        own = runnable(in_service({"fuel_demand": export("fuel_demand", fitted)}))
        rows += [
            (name, label, *_judge(car, history, models)) for label, models in (("own", own), ("factory", load_models()))
        ]
    savings = (f"Saving: {change}" for change in CHANGES)
    print_table(("Car", "Model", "Answers", "Right sign", "Burn, median", "Burn, worst", *savings), rows)
    print("Burn is the error of the litres in an answer. A saving's is the median error of the difference in L/100 km.")


def _judge(car: Car, history: History, models: Models) -> tuple[object, ...]:
    table = fit_table(history.gear_evidence)
    burns, signs, savings = [], [], {change: [] for change in CHANGES}
    for kmh, gear, accel in product((30, 50, 70, 90, 110, 130), table.numbers[table.numbers > 1], (0, 0.6)):
        ratios = car.kmh_per_1000_rpm
        if not 1400 <= 1000 * kmh / ratios[int(gear) - 1] <= 3800 or (accel and kmh > 90):
            continue
        found = answers(models, history.vehicle, table, kmh, int(gear), accel, 0)
        true = [100 * steady_lph(car, a.speed_kmh, a.gear, a.accel_ms2) / a.speed_kmh for a in found]
        for answer, truth in zip(found[1:], true[1:], strict=True):
            # The engine cannot give the torque, so there is no truth to compare with.
            if np.isnan(truth + true[0]):
                continue
            said, real = found[0].l_per_100km - answer.l_per_100km, true[0] - truth
            burns.append(abs(answer.l_per_100km / truth - 1))
            signs.append(said * real > 0)
            savings[answer.change].append(abs(said / real - 1))
    shares = (np.mean(signs), np.median(burns), max(burns), *map(np.median, savings.values()))
    return len(burns), *(f"{share:.0%}" for share in shares)
