"""Grading the trips that wait for it, on this computer's cores or on a cluster."""

from typing import NamedTuple

from edge.core.trip import Summary
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.summaries import save_summaries
from trainer.archive.trips import ungraded_trips
from trainer.services import workers
from trainer.training.grading import Grader, VehicleHistory, history_of
from trainer.training.history import note_lost


class _Graded(NamedTuple):
    row: VehicleRow
    basis: str
    summaries: dict[str, Summary]
    lost: dict[str, str]


def grade_waiting(catalogue: Catalogue, in_order: workers.InOrder = workers.in_order) -> None:
    """Only the vehicles that have such trips are looked at. It can be killed at any time."""
    with catalogue.transaction(write=False):
        vehicles, count = catalogue.ungraded_vehicles(), len(ungraded_trips(catalogue))
    histories = (history_of(catalogue, row) for row in vehicles)
    for done in in_order(_grade, histories, workers.worth_sharing(len(vehicles), count)):
        with catalogue.transaction():
            save_summaries(catalogue, done.row, done.basis, done.summaries)
            note_lost(catalogue, done.row, done.lost)


def _grade(history: VehicleHistory) -> _Graded:
    grader = Grader(history)
    return _Graded(history.row, grader.basis, grader.lacking(), history.samples.lost)
