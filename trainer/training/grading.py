"""The archive's trips as the cab would sum them up with the newest models. Each is worked out once."""

import hashlib
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec

from edge.coach import grade
from edge.core.readings import Columns
from edge.core.trip import Setup, Summary, Trip
from edge.inference.bundle import ANOMALY, DEMAND
from edge.inference.runtime import Models
from edge.roads import limit_map
from edge.trips import journal, pipeline
from edge.trips.fills import RECENT_TRIPS
from edge.trips.pipeline import sparse
from edge.trips.summary import summarise
from trainer.archive import data_files
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow
from trainer.archive.models import Learnt, learnt_of
from trainer.archive.summaries import save_summaries, summaries_of, summary_bases
from trainer.archive.trips import TripRow
from trainer.exporting.parts import Parts, files_of, opened
from trainer.releases.contents import in_service
from trainer.training.history import (
    Samples,
    newest,
    note_lost,
    samples_of,
    study_gears,
    trips_with_evidence,
    vehicle_of,
)

# Until a vehicle is trained, its gears come from this much of its newest driving.
GEAR_HOURS = 2


class VehicleHistory(NamedTuple):
    """All that the catalogue has on one vehicle's driving, as plain values that can go to another process."""

    row: VehicleRow
    trips: list[TripRow]
    samples: Samples
    learnt: Learnt
    shared: Parts
    bases: dict[str, str]
    """What each trip's kept summary rests on."""
    limits: bytes | None = None
    """The bundles' file of speed limits."""


def history_of(catalogue: Catalogue, row: VehicleRow) -> VehicleHistory:
    trips = trips_with_evidence(catalogue, row)
    with catalogue.transaction(write=False):
        models = learnt_of(catalogue, row), learnt_of(catalogue, FLEET).parts
        limits = _one_copy(data_files.content(catalogue, FLEET, limit_map.FILE_NAME))
        return VehicleHistory(row, trips, samples_of(catalogue, row), *models, summary_bases(catalogue, row), limits)


@lru_cache(maxsize=1)
def _one_copy(content: bytes | None) -> bytes | None:
    """Hundreds of histories are held at once, and they can share the file."""
    return content


def short_hash(facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:12]


@lru_cache(maxsize=8)
def _models(files: tuple[tuple[str, bytes], ...]) -> Models:
    return opened(dict(files))


class Grader:
    def __init__(self, history: VehicleHistory) -> None:
        self.history, self._parts = history, in_service(history.learnt.parts) | history.shared
        self._vehicle, about = vehicle_of(history.row, history.trips), history.learnt.about
        # A refit of the fuel models moves the litres too little to go through the whole archive again.
        basis = (
            grade.version(self._parts[ANOMALY].entry, limit_map.id_of(history.limits) if history.limits else None),
            self._parts[DEMAND].entry.trained_on,
            bool(about.gear_evidence),
        )
        self._uncalibrated = short_hash([basis, self._vehicle, {}])
        self.basis = (
            f"{self._uncalibrated} {short_hash(about.calibration)}" if about.calibration else self._uncalibrated
        )
        self._start: pipeline.PipelineState | None = None

    @cached_property
    def models(self) -> Models:
        data = {limit_map.FILE_NAME: self.history.limits} if self.history.limits else None
        return _models(tuple(files_of(self._parts, data=data).items()))

    @cached_property
    def _setup(self) -> Setup:
        about, recent = self.history.learnt.about, self.history.samples.readable(newest(self.history.trips, GEAR_HOURS))
        evidence = about.gear_evidence or sparse(study_gears(readings for _, readings in recent))
        return Setup(self._vehicle, evidence, about.calibration, studied=True)

    def learn_gears(self) -> pipeline.PipelineState:
        """The state that each trip starts from. It is worked out on the first call."""
        self._start = self._start or pipeline.start(self._setup)
        return self._start

    def lacking(self, derived: Mapping[str, Columns] = {}) -> dict[str, Summary]:
        """The summaries that are `due`. The trips whose signals are in `derived`, by their id, are not read again."""
        due = self.due()
        unread = self.history.samples.readable(row for row in due if row.id not in derived)
        summaries = {row.id: self.graded(readings)[1] for row, readings in unread}
        return summaries | {row.id: self._judged(derived[row.id])[1] for row in due if row.id in derived}

    def due(self) -> list[TripRow]:
        """The trips that have no summary, or one from other models or facts."""
        trips, bases = self.history.trips, self.history.bases
        # As on a unit, a new factor leaves alone the old trips that have one. Or each fill would regrade every year.
        settled = len(trips) - RECENT_TRIPS if self.history.learnt.about.calibration else 0
        return [
            row
            for at, row in enumerate(trips)
            if (basis := bases.get(row.id, "")) != self.basis
            and not (at < settled and basis.startswith(f"{self._uncalibrated} "))
        ]

    def in_full(self, row: TripRow) -> tuple[Trip, Columns]:
        trip = msgspec.structs.replace(self.trip(row), setup=msgspec.structs.replace(self._setup, coached=row.coached))
        return journal.derive(trip, self.history.samples.of(row), self.models)

    def trip(self, row: TripRow, summary: Summary | None = None) -> Trip:
        setup = Setup(self._vehicle, calibration=self.history.learnt.about.calibration, coached=row.coached)
        return Trip(
            row.id,
            "log",
            self.history.row.id,
            setup,
            row.start,
            "log" if row.dated else "system",
            summary=summary,
            driver=row.driver,
            private=bool(row.private),
        )

    def graded(self, readings: Columns) -> tuple[Columns, Summary]:
        return self._judged(pipeline.signals_step(self.learn_gears(), readings, self._vehicle, self.models.limits)[1])

    def _judged(self, signals: Columns) -> tuple[Columns, Summary]:
        values = pipeline.models_step(self.learn_gears(), signals, self._setup, self.models, for_summary=True)[1]
        return values, summarise(values, self._vehicle, self.models)


def catch_up(catalogue: Catalogue, row: VehicleRow) -> Grader:
    """Grades the vehicle's trips that have no summary, or an outdated one."""
    grader = Grader(history_of(catalogue, row))
    if (summaries := grader.lacking()) or grader.history.samples.lost:
        with catalogue.transaction():
            save_summaries(catalogue, row, grader.basis, summaries)
            note_lost(catalogue, row, grader.history.samples.lost)
    return grader


def graded_trips(catalogue: Catalogue, vehicles: list[VehicleRow]) -> list[Trip]:
    """The vehicles' trips with their summaries, oldest first. Those that could never be read are left out."""
    trips = []
    for vehicle in vehicles:
        grader = catch_up(catalogue, vehicle)
        with catalogue.transaction(write=False):
            found = summaries_of(catalogue, [(vehicle.key, row.id) for row in grader.history.trips])
        trips += [
            grader.trip(row, summary) for row, summary in zip(grader.history.trips, found, strict=True) if summary
        ]
    return sorted(trips, key=lambda trip: trip.start)
