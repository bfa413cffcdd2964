"""Keeping each trip's need up to date, for the league."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from statistics import fmean

import numpy as np

from trainer.archive import league as stored
from trainer.archive.catalogue import Catalogue
from trainer.archive.conditions import count_trips, dated_trips, newest_keys
from trainer.archive.league import Need
from trainer.league.needs import needs_of
from trainer.savings.trips import MIN_KM, as_arrays
from trainer.services import conditions
from trainer.services.grading import grade_waiting
from trainer.services.progress import OnProgress, unwatched

# More trips than this are fitted in parts, by their dates, which bounds the memory.
FITTED_TOGETHER = 100_000
# New trips are fitted with so many of the fleet's newest, and of each of their vehicles' own.
FLEET_TRIPS, OWN_TRIPS = 4000, 100
# All are fitted again each time that they have grown by this share.
GROWTH = 0.1


def update(catalogue: Catalogue, *, on_progress: OnProgress = unwatched) -> list[str]:
    """Fits a need for each trip that lacks one, and says why a trip could not be read."""
    grade_waiting(catalogue)
    with catalogue.transaction(write=False):
        waiting = stored.waiting_trips(catalogue)
    if not waiting:
        return []
    failures = conditions.update(catalogue, on_progress=on_progress)
    if recent := _with_recent(catalogue, waiting):
        for keys, due in recent:
            _add_to_fit(catalogue, keys, due)
        return failures
    with catalogue.transaction(write=False):
        dated = newest_keys(catalogue, -1)
    for part in _parts(dated, FITTED_TOGETHER):
        if due := [waiting[key] for key in part if key in waiting]:
            _save(catalogue, due, _fitted(catalogue, part))
    return failures


def _with_recent(catalogue: Catalogue, waiting: dict[int, Need]) -> list[tuple[set[int], list[Need]]]:
    """The waiting trips in parts, each after the keys to fit it with. Empty if all are due, or an old trip waits."""
    parts, counts = [], Counter(need.vehicle for need in waiting.values())
    with catalogue.transaction(write=False):
        count, of_fleet = count_trips(catalogue), newest_keys(catalogue, FLEET_TRIPS)
        if len({int(math.log(max(trips, 1), 1 + GROWTH)) for trips in (count - len(waiting), count)}) > 1:
            return []
        for vehicles in _parts(sorted(counts), FITTED_TOGETHER // OWN_TRIPS):
            own = {key for one in vehicles for key in newest_keys(catalogue, OWN_TRIPS + counts[one], one)}
            parts.append((own.union(of_fleet), [waiting[key] for key in own if key in waiting]))
    saves_work = sum(len(keys) for keys, _ in parts) < count / 2
    return parts if saves_work and sum(len(due) for _, due in parts) == len(waiting) else []


def _parts(items: list[int], at_most: int) -> list[list[int]]:
    return [part.tolist() for part in np.array_split(items, math.ceil(len(items) / at_most) or 1)]


def _fitted(catalogue: Catalogue, keys: Collection[int]) -> list[Need]:
    with catalogue.transaction(write=False):
        rows = dated_trips(catalogue, keys, motion=True)
    rows = [row for row in rows if not row.private and row.conditions.motion and row.conditions.km >= MIN_KM]
    if not rows:
        return []
    trips, metered = as_arrays(rows)
    driver = np.unique([row.driver or "" for row in rows], return_inverse=True)[1]
    needs = needs_of(trips, [row.conditions.motion for row in rows], metered, driver)
    figures = np.column_stack((np.exp(-needs.excess), needs.noise, needs.route, needs.season)).tolist()
    return [Need._make((*own, row.vehicle, row.id, row.driver)) for own, row in zip(figures, rows, strict=True)]


def _add_to_fit(catalogue: Catalogue, keys: set[int], due: list[Need]) -> None:
    """Only the due trips get needs, scaled so that their vehicle's other trips would on the whole keep theirs."""
    with catalogue.transaction(write=False):
        earlier = stored.shares_of(catalogue, keys)
    needs, gaps = _fitted(catalogue, keys), defaultdict(list)
    for need in needs:
        if share := earlier.get((need.vehicle, need.trip)):
            gaps[need.vehicle].append(math.log(share / need.share))
    factors = {vehicle: math.exp(fmean(own)) for vehicle, own in gaps.items()}
    wanted = {(need.vehicle, need.trip) for need in due}
    new = (need for need in needs if (need.vehicle, need.trip) in wanted)
    _save(catalogue, due, [need._replace(share=need.share * factors.get(need.vehicle, 1)) for need in new])


def _save(catalogue: Catalogue, due: list[Need], fitted: list[Need]) -> None:
    with catalogue.transaction():
        stored.save_needs(catalogue, {(need.vehicle, need.trip): need for need in (*due, *fitted)}.values())
