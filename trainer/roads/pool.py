"""Bringing the road memories up to date with the stored passes: the fleet's, and each vehicle's own."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import msgspec

from edge.core.measures import DAY_S, EARLIEST_S
from edge.roads.layers import Whose
from trainer.archive import data_files, passes
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow
from trainer.archive.passes import Listed, Progress
from trainer.roads import pool_gate
from trainer.roads.pool_layers import Map, Pool, extended, within_budget

log = logging.getLogger(__name__)

# Trips that come late are added as if they were new. When old ones are this share of all, the pool is made afresh.
LATE_SHARE, LATE_S = 0.25, 7 * DAY_S
TRIES = 3


class RoadsReport(msgspec.Struct, frozen=True):
    shared_stretches: int
    shared_bytes: int
    vehicles_with_own: int
    changed: bool


class _Due(NamedTuple):
    """The trips that a pool lacks, and the pool as it is stored. One that is made afresh is empty."""

    owner: VehicleRow
    trips: list[Listed]
    progress: Progress
    files: dict[str, bytes]
    withheld: bytes | None


class _Renewed(NamedTuple):
    progress: Progress
    files: dict[str, bytes]
    withheld: bytes
    spoilt: dict[int, str]


def renew(catalogue: Catalogue, each: Map = map) -> RoadsReport:
    """`each` gets the fleet's trips in batches, and each vehicle's own pool as a whole."""
    with catalogue.transaction(write=False):
        vehicles = catalogue.vehicles_to_train()
    changed = [_renew(catalogue, FLEET, each)]
    for owner, renewed in each(_renewed_own, _own_pools_due(catalogue, vehicles)):
        stored = renewed and _store(catalogue, owner, renewed)
        changed.append(_renew(catalogue, owner) if stored is None else stored)
    with catalogue.transaction(write=False):
        return RoadsReport(
            passes.progress_of(catalogue, FLEET).stretches,
            sum(map(len, passes.layer_files(catalogue, FLEET).values())),
            sum(passes.progress_of(catalogue, vehicle).stretches > 0 for vehicle in vehicles),
            any(changed),
        )


def _renew(catalogue: Catalogue, owner: VehicleRow, each: Map = map) -> bool:
    """Whether its layers have changed. The work is done without the lock, and again if a trip went meanwhile."""
    afresh = False
    for _ in range(TRIES):
        with catalogue.transaction(write=False):
            if (due := _due(catalogue, owner, afresh)) is None:
                return False
            renewed = _renewed(due, partial(passes.content, catalogue), each)
        if renewed is None:
            afresh = True
        elif (changed := _store(catalogue, owner, renewed)) is not None:
            return changed
    return False


def _own_pools_due(catalogue: Catalogue, vehicles: list[VehicleRow]) -> Iterator[tuple[_Due, dict[Listed, bytes]]]:
    for vehicle in vehicles:
        with catalogue.transaction(write=False):
            if (due := _due(catalogue, vehicle, afresh=False)) is None:
                continue
            contents = {trip: passes.content(catalogue, trip) for trip in due.trips}
        yield due, contents


def _renewed_own(job: tuple[_Due, dict[Listed, bytes]]) -> tuple[VehicleRow, _Renewed | None]:
    due, contents = job
    return due.owner, _renewed(due, contents.__getitem__)


def _due(catalogue: Catalogue, owner: VehicleRow, afresh: bool) -> _Due | None:
    """None if the pool holds just the trips that it should."""
    # A trip from the future would keep every later layer from all replays.
    ended_by = time.time() + DAY_S if time.time() >= EARLIEST_S else float("inf")
    progress, basis = passes.progress_of(catalogue, owner), passes.basis_of(catalogue, owner)
    if not afresh and progress.basis == basis and progress.until <= ended_by:
        if not (new := passes.listed_since(catalogue, owner, ended_by, progress)):
            return None
        late = sum(trip.end < progress.until - LATE_S for trip in new)
        if not late or late < LATE_SHARE * passes.count(catalogue, owner):
            return _Due(owner, new, progress, passes.layer_files(catalogue, owner), passes.withheld(catalogue, owner))
    trips = passes.listed(catalogue, owner, ended_by)
    return _Due(owner, trips, Progress(basis=basis), {}, None) if trips or progress.basis else None


def _renewed(due: _Due, read: Callable[[Listed], bytes], each: Map = map) -> _Renewed | None:
    """None if the stored pool is spoilt."""
    was = due.progress
    whose: Whose = "fleet" if due.owner.key == FLEET.key else "own"
    try:
        withheld = pool_gate.Withheld() if due.withheld is None else pool_gate.unpack(due.withheld)
        pool = Pool(whose, due.files, withheld, was.days, was.until)
        pool, stretches = within_budget(extended(pool, due.trips, read, each))
    except ValueError:
        if due.withheld is None:
            raise
        return None
    newest = max([was.newest_number, *(trip.number for trip in due.trips)])
    progress = Progress(newest, was.basis, pool.days, pool.until, stretches)
    return _Renewed(progress, pool.files, pool_gate.pack(pool.withheld), dict(pool.spoilt))


def _store(catalogue: Catalogue, owner: VehicleRow, renewed: _Renewed) -> bool | None:
    """Whether its layers have changed. None if it is not stored, because one of its trips has changed meanwhile."""
    with catalogue.transaction():
        if catalogue.was_erased(owner):
            return False
        if renewed.progress.basis != passes.basis_of(catalogue, owner):
            return None
        for why in renewed.spoilt.values():
            log.warning("A trip is left out of the road memory until the next training, as %s.", why)
        # The next training learns those trips again, and then makes the pools afresh.
        passes.delete_passes(catalogue, list(renewed.spoilt))
        before = passes.layer_files(catalogue, owner)
        passes.delete_pool(catalogue, owner, but_for=renewed.files)
        passes.save_pool(catalogue, owner, renewed.progress, renewed.withheld)
        for name, content in sorted(renewed.files.items() - before.items()):
            data_files.save(catalogue, owner, name, content)
        return renewed.files != before
