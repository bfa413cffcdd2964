"""Ann Arbor vehicles' own fuel models: MAE in L/100 km on every fourth trip, beside the best of the paper's four"""

from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.common import print_table
from edge.core.readings import Columns, Mask, length, take
from edge.core.vehicle import Vehicle
from edge.inference.fuel import model_lph
from trainer.exporting.parts import runnable
from trainer.fuel import paper
from trainer.fuel.inputs import matrix, teaching_rows
from trainer.fuel.selection import fit_parts
from trainer.releases.contents import in_service
from trainer.training import ann_arbor
from trainer.training.history import derive_history

# Places in the list: vehicles with air flow, absolute load and much driving, on which nothing was tuned.
PLACES = (75, 93, 133, 159, 115, 123)
HOURS = 20


def run(drives: Path) -> None:
    fleet, table, ratios = ann_arbor.vehicles_in(drives.parent / ann_arbor.FOLDER), [], []
    for listed in (fleet[place] for place in PLACES):
        trips = ann_arbor.spread_over_the_year(ann_arbor.read_vehicle(listed), HOURS)
        history = derive_history(listed.as_stated(), [(drive.start, drive.readings) for drive in trips])
        rows, _ = teaching_rows(history.rows)
        held = np.unique(rows["trip"], return_inverse=True)[1] % 4 == 0
        # The data has no calculated load, so the paper's models are tried with absolute load in its place too.
        loaded = rows | {"load_pct": rows["absolute_load_pct"]}
        unloaded = rows | {"absolute_load_pct": np.full(length(rows), np.nan)}
        scored = paper.usable(loaded)[1]
        theirs = [_papers_best(seen, held, scored) for seen in (unloaded, loaded)]
        ours = [_ours(seen, held, scored, history.vehicle) for seen in (unloaded, rows)]
        ratios.append((ours[0] / theirs[0], ours[1] / theirs[1], ours[1] / theirs[0]))
        table.append((listed.id, listed.powertrain, *(f"{value:.2f}" for value in (*theirs, *ours, *ratios[-1]))))
    header = ("Vehicle", "Powertrain", "Paper", "Paper with load", "Ours", "Ours with load")
    means = ("Geometric mean", *[""] * 5, *(f"**{value:.2f}**" for value in gmean(ratios)))
    print_table((*header, "Ratio: neither has load", "Both have", "Only ours has"), [*table, means])


def _papers_best(rows: Columns, held: Mask, scored: Mask) -> float:
    inputs, measured = matrix(rows, paper.usable(rows)[0]).astype(float)[scored], paper.per_100km(take(rows, scored))
    train, test = ~held[scored], held[scored]
    fitted = (paper.fitted(model, inputs[train], measured[train]) for model in paper.as_published().values())
    return min(paper.errors(model.predict(inputs[test]), measured[test]).mae for model in fitted)


def _ours(rows: Columns, held: Mask, scored: Mask, vehicle: Vehicle) -> float:
    models, tested = runnable(in_service(fit_parts(take(rows, ~held), vehicle, "maf"))), take(rows, held & scored)
    return paper.errors(100 * model_lph(models, tested, vehicle) / tested["speed_kmh"], paper.per_100km(tested)).mae
