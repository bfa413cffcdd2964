"""The console's long actions, which run as jobs, and grading the trips that come in."""

import logging
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event

from edge.core.errors import SoftpedalError
from edge.core.measures import UNITS, Units
from edge.core.settings import LogSettings
from trainer.archive.catalogue import Catalogue
from trainer.archive.jobs import Order, uploads_folder
from trainer.archive.settings import settings_of
from trainer.archive.trips import ungraded_trips
from trainer.console.remedies import in_words
from trainer.services import analysis, conditions, importing, needs, releases, road_norms, savings
from trainer.services.jobs import Action, Outcome
from trainer.services.progress import OnProgress
from trainer.training.grading import catch_up
from trainer.wording.importing import lines_of_import, notes_of_import
from trainer.wording.releases import lines_of_releases

log = logging.getLogger(__name__)

GRADE_EVERY_S = 1.0
Perform = Callable[[Catalogue, Order, OnProgress], Outcome]


def _import_logs(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    folder = uploads_folder(catalogue) / order.arguments["upload"]
    result = importing.import_logs(
        catalogue,
        vehicle_id=_vehicle_id(catalogue, order) or "",
        paths=[folder],
        settings=LogSettings(settings_of(catalogue.home).fleet.timezone, order.arguments["date_order"]),
        on_progress=on_progress,
    )
    # Each file is in a numbered folder, which means nothing to whoever sent it.
    in_folder = re.compile(rf"{re.escape(str(folder))}[/\\]\d+[/\\]")
    problems = [in_folder.sub("", in_words(problem)) for problem in (*notes_of_import(result), *result.failures)]
    return Outcome(lines_of_import(result, _units(catalogue)) + problems, bool(result.failures))


def _train(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    # Here, as the server itself has no use for the learning libraries.
    from trainer.services.training import train
    from trainer.wording.training import lines_of_training

    study = order.action == "study"
    result = train(catalogue, vehicle_id=_vehicle_id(catalogue, order), study=study, on_progress=on_progress)
    return Outcome(lines_of_training(result, study, in_words, _units(catalogue)))


def _retrain(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    """The scheduled training, which may publish what it has improved."""
    from trainer.services.training import train

    result = train(catalogue, on_progress=on_progress)
    lines = [f"Trained: {len(result.improved)} of {len(result.vehicles)} vehicles have new models."]
    if order.arguments["publish"]:
        lines += _of_releases(releases.publish_improved(catalogue, vehicle_ids=result.improved)).lines
    log.info("%s", "\n".join(lines))
    return Outcome(lines)


def _release(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    service = releases.publish if order.action == "publish" else releases.rollback
    vehicle_id, shown = _vehicle_id(catalogue, order), order.arguments.get("shown")
    return _of_releases(service(catalogue, vehicle_id=vehicle_id, shown=shown, on_progress=on_progress))


def _analyse(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    analysis.analyse(catalogue, axis=order.arguments["axis"])
    return Outcome([])


def _place_trips(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    failures = road_norms.update(catalogue, on_progress=on_progress)
    return Outcome([in_words(failure) for failure in failures[:3]], bool(failures))


def _measure_savings(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    savings.savings(catalogue, on_progress=on_progress)
    return Outcome([])


def _measure_trips(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    failures = conditions.update(catalogue, on_progress=on_progress)
    return Outcome(failures[:3], bool(failures))


def _update_league(catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    failures = needs.update(catalogue, on_progress=on_progress)
    return Outcome(failures[:3], bool(failures))


def _of_releases(result: releases.Releases) -> Outcome:
    return Outcome([*lines_of_releases(result), *map(in_words, result.failures)], bool(result.failures))


def _units(catalogue: Catalogue) -> Units:
    return UNITS[settings_of(catalogue.home).display.units]


def _vehicle_id(catalogue: Catalogue, order: Order) -> str | None:
    with catalogue.transaction(write=False):
        return catalogue.vehicle_by_key(order.vehicle).id if order.vehicle else None


def _telling_failures(perform: Perform, catalogue: Catalogue, order: Order, on_progress: OnProgress) -> Outcome:
    try:
        return perform(catalogue, order, on_progress)
    except (SoftpedalError, OSError) as error:
        log.error("%s", error)
        return Outcome([in_words(error) if isinstance(error, SoftpedalError) else str(error)], failed=True)


# Opening a page queues these, and they may read every trip. They must not hold up what an operator asked for.
_PATIENCE = {"savings": 1, "measure": 1, "league": 1, "roads": 2}
ACTIONS = {
    name: Action(title, partial(_telling_failures, perform), repeatable, _PATIENCE.get(name, 0))
    for name, title, perform, repeatable in [
        ("import", "Importing logs", _import_logs, True),
        ("train", "Training", _train, True),
        ("study", "Training with the fuel study", _train, True),
        ("retrain", "Scheduled training", _retrain, True),
        ("publish", "Publishing", _release, False),
        ("rollback", "Rolling back", _release, False),
        ("analyse", "Analysing the fleet", _analyse, True),
        ("savings", "Working out the saving", _measure_savings, True),
        ("measure", "Reading trips for a trial's forecast", _measure_trips, True),
        ("roads", "Placing trips on the roads", _place_trips, True),
        ("league", "Adding trips to the league", _update_league, True),
    ]
}


def keep_grading(home: Path, stopped: Event) -> None:
    tried: set[int] = set()
    while not stopped.is_set():
        try:
            with Catalogue(home) as catalogue:
                with catalogue.transaction(write=False):
                    waiting = ungraded_trips(catalogue)
                    # A trip whose samples are lost stays waiting, and is tried once.
                    vehicles = catalogue.ungraded_vehicles() if waiting - tried else []
                tried = waiting
                for vehicle in vehicles:
                    catch_up(catalogue, vehicle)
        except (SoftpedalError, OSError) as error:
            log.error("%s", error)
        stopped.wait(GRADE_EVERY_S)
