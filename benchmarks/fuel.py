"""Fuel MAE in L/100 km at 5 km/h and above, on held-out trips (four folds), beside the paper's models"""

from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.common import print_table
from edge.core.readings import Array, Columns, length, take
from edge.core.vehicle import Vehicle
from edge.inference.fuel import model_lph
from trainer.exporting.parts import runnable
from trainer.fuel import paper
from trainer.fuel.inputs import matrix, teaching_rows
from trainer.fuel.scoring import trip_errors_pct
from trainer.fuel.selection import fit_parts
from trainer.releases.contents import in_service
from trainer.training.history import derive_history
from trainer.training.public_drives import files_by_car, read_car

CARS = ("astra", "avensis", "v40-petrol", "carscanner-v40-diesel", "etios", "fit", "prisma")
FOLDS = 4


def run(drives: Path) -> None:
    files, table, ratios, totals = files_by_car(drives), [], [], []
    for car in CARS:
        trips = read_car(car, files[car])
        history = derive_history(trips[0][0], [(drive.start, drive.readings) for _, drive in trips])
        maes, errors = _cross_validate(history.rows, history.vehicle)
        ratios.append((maes[-1] / maes[0], maes[-1] / min(maes[:-1])))
        totals += errors.tolist() if len(trips) >= FOLDS else []
        held_out = "trips" if len(trips) >= FOLDS else "quarters of one trip"
        table.append((car, held_out, *(f"{value:.2f}" for value in (*maes, *ratios[-1]))))
    means = (f"**{value:.2f}**" for value in gmean(ratios))
    header = ("Car", "Held out", "Linear", "CART", "Forest", "MLP", "Ours", "To linear", "To best")
    print_table(header, [*table, ("Geometric mean", *[""] * 6, *means)])
    print(f"Trip totals are off by {np.median(np.abs(totals)):.1f}% at the median, over {len(totals)} held-out trips.")


def _cross_validate(all_rows: Columns, vehicle: Vehicle) -> tuple[list[float], Array]:
    rows, source = teaching_rows(all_rows)
    assert source is not None
    trips = np.unique(rows["trip"], return_inverse=True)[1]
    folds = trips % FOLDS if trips.max() + 1 >= FOLDS else np.arange(length(rows)) * FOLDS // length(rows)
    names, scored = paper.usable(rows)
    inputs, measured = matrix(rows, names).astype(float), paper.per_100km(take(rows, scored))
    theirs, ours = np.zeros((len(paper.NAMES), scored.sum())), np.zeros(length(rows))
    for fold in range(FOLDS):
        held = folds == fold
        models = runnable(in_service(fit_parts(take(rows, ~held), vehicle, source)))
        ours[held] = model_lph(models, take(rows, held), vehicle)
        for answers, model in zip(theirs, paper.as_published().values(), strict=True):
            if held[scored].any():
                fitted = paper.fitted(model, inputs[scored & ~held], measured[~held[scored]])
                answers[held[scored]] = fitted.predict(inputs[scored & held])
    per_100km = 100 * ours[scored] / rows["speed_kmh"][scored]
    return [paper.errors(answers, measured).mae for answers in (*theirs, per_100km)], trip_errors_pct(rows, ours)
