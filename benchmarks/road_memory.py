"""The road memory of the whole Ann Arbor fleet: its size, its downloads, and the time that it takes"""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from benchmarks.common import print_table
from benchmarks.real_fleet import import_fleet
from edge.core.measures import DAY_S
from edge.core.trip import Setup, Trip
from edge.inference.runtime import Models, factory_bundle
from edge.roads.memory import unpack
from edge.store import passes as unit_passes
from edge.store.store import FILE_NAME, Store
from edge.trips.road_memory import known_now
from trainer.archive import passes
from trainer.archive.catalogue import FLEET, Catalogue
from trainer.archive.passes import Listed
from trainer.roads import pool
from trainer.roads.pool_layers import Pool, extended
from trainer.training.ann_arbor import vehicles_in
from trainer.training.road_memory import train_roads

DAYS, UNITS_TRIPS = 64, 5000
METHOD = f"""\
Downloads are of the shared layers, over the last {DAYS} days, with a release each day. The unit's trips are the first
{UNITS_TRIPS:,} of the fleet's, which cover more roads than one vehicle's would. Times are CPU times of one process.
"""
Row = tuple[str, str]


def run(drives: Path) -> None:
    with TemporaryDirectory() as name:
        import_fleet(vehicles_in(drives.parent / "ann-arbor"), Path(name) / "home", Path(name))
        with Catalogue(Path(name) / "home") as catalogue:
            train_roads(catalogue)
            print_table(("Measure", "Result"), rows(catalogue, Path(name)))
    print(METHOD)


def rows(catalogue: Catalogue, scratch: Path) -> Iterator[Row]:
    yield from _pooling(catalogue)
    days = _days(catalogue)
    trips = [trip for day in days for trip in day]
    shared = passes.layer_files(catalogue, FLEET)
    own = [sum(map(len, passes.layer_files(catalogue, row).values())) / 1e6 for row in catalogue.vehicles()]
    stretches = passes.progress_of(catalogue, FLEET).stretches
    yield f"Shared, of {len(trips):,} trips", f"{stretches:,} stretches in {len(shared)} layers, {_mb(shared):.2f} MB"
    pooled = sum(unpack(layer).passes.sum() for layer in shared.values())
    driven = sum(len(unpack(passes.content(catalogue, trip)).keys) for trip in trips)
    yield "Passes that are shared", f"{pooled / driven:.0%}"
    yield "A vehicle's own layers", f"{median(own):.2f} MB at the median, at most {max(own):.2f} MB"
    yield from _downloads(catalogue, days)
    yield from _on_the_unit(catalogue, trips[: UNITS_TRIPS + 5], shared, scratch)


def _days(catalogue: Catalogue) -> list[list[Listed]]:
    trips = passes.listed(catalogue, FLEET, time.time())
    return [list(day) for _, day in groupby(trips, key=lambda trip: (trip.end - 1) // DAY_S)]


def _pooling(catalogue: Catalogue) -> Iterator[Row]:
    newest = [trip for day in _days(catalogue)[-2:] for trip in day]
    with catalogue.transaction():
        passes.delete_passes(catalogue, [trip.number for trip in newest])
        for owner in (FLEET, *catalogue.vehicles()):
            passes.delete_pool(catalogue, owner)
    yield "Pooling the year from its passes", f"{_seconds(lambda: pool.renew(catalogue)):.1f} s"
    yield f"Learning and pooling {len(newest)} new trips", f"{_seconds(lambda: train_roads(catalogue)):.1f} s"


def _downloads(catalogue: Catalogue, days: list[list[Listed]]) -> Iterator[Row]:
    fleet, releases = Pool("fleet", {}), []
    for new in ([trip for day in days[:-DAYS] for trip in day], *days[-DAYS:]):
        fleet = extended(fleet, new, lambda trip: passes.content(catalogue, trip))
        releases.append(fleet.files)
    yield "Shared, on the day when it is largest", f"{max(map(_mb, releases)):.2f} MB"
    for label, apart in (("each day", 1), ("each week", 7)):
        pairs = zip(releases, releases[apart:], strict=False)
        kb = [sum(map(len, set(now.values()) - set(before.values()))) / 1000 for before, now in pairs]
        figures = f"{median(kb):.0f} kB at the median, {mean(kb):.0f} kB on average, at most {max(kb):.0f} kB"
        yield f"Download of a unit that syncs {label}", figures


def _on_the_unit(catalogue: Catalogue, trips: list[Listed], shared: dict[str, bytes], scratch: Path) -> Iterator[Row]:
    def store_trips(store: Store, some: list[Listed]) -> None:
        with store.transaction():
            for trip in some:
                store.save_trip(Trip(f"{trip.number:012x}", "live", "", Setup(), trip.end))
                unit_passes.save(store, f"{trip.number:012x}", 0, unpack(passes.content(catalogue, trip)))

    def load(models: Models) -> object:
        with Store(scratch / FILE_NAME) as store:
            return store, known_now(store, models)

    def cost(data: dict[str, bytes]) -> str:
        timed, traced = (Models(factory_bundle()._replace(data=data)) for _ in range(2))
        seconds = _seconds(lambda: load(timed))
        tracemalloc.start()
        _kept = load(traced)
        resident, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return f"{seconds:.2f} s; {resident / 1e6:.0f} MB, and {peak / 1e6:.0f} MB while it loads"

    yield "A unit loads the shared layers", cost(shared)
    with Store(scratch / FILE_NAME) as store:
        store_trips(store, trips[:-5])
        yield f"A unit with {store.count_trips():,} trips loads its own", cost({})
        known_now(store, models := Models(factory_bundle()))
        seconds = []
        for trip in trips[-5:]:
            store_trips(store, [trip])
            seconds.append(_seconds(lambda: known_now(store, models)))
        yield "It adds one more trip", f"{median(seconds):.2f} s"


def _mb(files: dict[str, bytes]) -> float:
    return sum(map(len, files.values())) / 1e6


def _seconds(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began
