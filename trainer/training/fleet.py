"""What a vehicle's job needs from the catalogue, and storing what it returns."""

import time

import msgspec

from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.fills import fills_of
from trainer.archive.models import add_training, last_training, save_learnt
from trainer.archive.summaries import save_summaries
from trainer.archive.trips import trip_totals
from trainer.training.grading import history_of
from trainer.training.history import note_lost
from trainer.training.vehicle import Done, Report, Work


def work_for(catalogue: Catalogue, row: VehicleRow, study: bool = False) -> Work:
    history = history_of(catalogue, row)
    with catalogue.transaction(write=False):
        last = last_training(catalogue, row, "id")
        return Work(history, fills_of(catalogue, row), study, msgspec.convert(last, Report | None, str_keys=True))


def save(catalogue: Catalogue, done: Done) -> None:
    with catalogue.transaction():
        # It may have been erased while its job ran.
        if catalogue.was_erased(done.row) or not trip_totals(catalogue, done.row):
            return
        if done.learnt:
            save_learnt(catalogue, done.row, done.learnt)
            drift = done.report.drift
            catalogue.save_vehicle(
                catalogue.vehicle_by_key(done.row.key)._replace(drift_since=drift.since if drift else None)
            )
            add_training(catalogue, done.row, int(time.time()), done.report)
        save_summaries(catalogue, done.row, done.basis, done.summaries)
        note_lost(catalogue, done.row, done.lost)
