"""Matching the trips that are new to the map, and reading the norms that they add up to."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import SoftpedalError
from edge.core.readings import Columns
from edge.core.trip import Summary
from trainer.archive import maps, place_sums
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.summaries import save_summaries, summary_bases
from trainer.roads import norms, sums
from trainer.roads.comparing import TripOnRoads, compare
from trainer.roads.matching import match
from trainer.roads.nearby import pieces_of
from trainer.roads.norms import Driving, PlaceNorm
from trainer.roads.road_map import RoadMap
from trainer.roads.stored_map import load_map
from trainer.roads.sums import Sums
from trainer.services import workers
from trainer.services.progress import OnProgress, Progress, unwatched
from trainer.training.grading import Grader, VehicleHistory, history_of

# The total that was added up last, by the hashes of its parts.
_last_total: dict[tuple[str, ...], Sums] = {}


class Waste(NamedTuple):
    places: list[PlaceNorm]
    by_road_type: dict[str, Driving]
    roads: RoadMap | None
    sums: Sums
    """Of every place, ranked or not."""


class _Due(NamedTuple):
    history: VehicleHistory
    placed: set[str]
    """The ids of the trips that have sums for this map."""


class _Placed(NamedTuple):
    basis: str
    summaries: dict[str, Summary]
    """Of the trips that had to be graded again, which one pass does too."""
    sums: dict[str, bytes]
    unread: dict[str, str]


def trips_behind(catalogue: Catalogue) -> int:
    """How many trips the norms lack."""
    with catalogue.transaction(write=False):
        return sum(place_sums.trips_behind(catalogue, maps.version(catalogue)).values())


def update(
    catalogue: Catalogue,
    *,
    vehicle_id: str | None = None,
    cluster: str | None = None,
    on_progress: OnProgress = unwatched,
) -> list[SoftpedalError | str]:
    """Adds the trips that the norms lack, and no others are read. Gives the failures. It can be killed at any time."""
    with catalogue.transaction(write=False):
        version, roads = maps.version(catalogue), load_map(catalogue)
        behind = place_sums.trips_behind(catalogue, version)
        vehicles = [vehicle for vehicle in catalogue.one_or_all(vehicle_id) if vehicle.key in behind]
    due, failures = (_due(catalogue, vehicle, version) for vehicle in vehicles), list[SoftpedalError | str]()
    many = workers.worth_sharing(len(vehicles), sum(behind[vehicle.key] for vehicle in vehicles))
    with workers.sharing(cluster, catalogue.home) as in_order:
        results = in_order(partial(_place, roads), due, many)
        for done, (vehicle, placed) in enumerate(zip(vehicles, results, strict=True), 1):
            _store(catalogue, vehicle, version, placed)
            failures += placed.unread.values()
            on_progress(Progress(done, len(vehicles), "vehicle"))
    return failures


def waste(catalogue: Catalogue, *, vehicle_id: str | None = None, count: int | None = 20) -> Waste:
    """Where most is lost, by the trips that `update` has added so far."""
    with catalogue.transaction(write=False):
        vehicle = None if vehicle_id is None else catalogue.vehicle(vehicle_id)
        roads, total = load_map(catalogue), _total(catalogue, vehicle)
    return Waste(norms.most_lost(roads, total, count), norms.by_road_type(roads, total), roads, total)


def trip_on_roads(
    catalogue: Catalogue, *, vehicle_key: int, trip_id: str, values: Columns, summary: Summary, alone: bool = False
) -> tuple[RoadMap | None, TripOnRoads]:
    """The map, and the trip beside the fleet's other trips. `alone` is for a reader who may not learn of those."""
    with catalogue.transaction(write=False):
        roads = load_map(catalogue)
        if alone:
            return roads, compare(roads, values, summary, sums.total([]), sums.total([]))
        fleet = _total(catalogue, None)
        counted = place_sums.of_counted_trip(catalogue, vehicle_key, trip_id, maps.version(catalogue))
    return roads, compare(roads, values, summary, fleet, sums.total(map(sums.unpack, counted)))


def load_ahead(home: Path) -> None:
    """Reads and indexes the map and adds up the norms, which would otherwise slow the first page that needs them."""
    with suppress(SoftpedalError), Catalogue(home) as catalogue, catalogue.transaction(write=False):
        _total(catalogue, None)
        if (roads := load_map(catalogue)) is not None:
            pieces_of(roads)
            _ = roads.junctions


def _due(catalogue: Catalogue, vehicle: VehicleRow, version: str) -> _Due:
    history = history_of(catalogue, vehicle)
    with catalogue.transaction(write=False):
        return _Due(history, place_sums.placed_trips(catalogue, vehicle, version))


def _place(roads: RoadMap | None, due: _Due) -> _Placed:
    history, grader = due.history, Grader(due.history)
    placed, ungraded = _Placed(grader.basis, {}, {}, history.samples.lost), {row.id for row in grader.due()}
    wanted = (row for row in history.trips if row.id in ungraded or row.id not in due.placed)
    for row, readings in history.samples.readable(wanted):
        values, summary = grader.graded(readings)
        matched = match(roads, values) if roads is not None else None
        placed.sums[row.id] = sums.pack(sums.sums_of_trip(values, summary, matched))
        if history.bases.get(row.id) != grader.basis:
            placed.summaries[row.id] = summary
    return placed


def _store(catalogue: Catalogue, vehicle: VehicleRow, version: str, placed: _Placed) -> None:
    with catalogue.transaction():
        save_summaries(catalogue, vehicle, placed.basis, placed.summaries)
        # Meanwhile a trip may have been erased, graded again, or added by another process.
        graded = {trip_id for trip_id, basis in summary_bases(catalogue, vehicle).items() if basis == placed.basis}
        wanted = graded - place_sums.placed_trips(catalogue, vehicle, version)
        new = {trip_id: content for trip_id, content in placed.sums.items() if trip_id in wanted}
        before = place_sums.totals(catalogue, version, vehicle) or place_sums.of_trips(catalogue, vehicle, version)
        place_sums.add_trips(catalogue, vehicle, version, new)
        total = sums.total(map(sums.unpack, (*before, *new.values())))
        place_sums.save_total(catalogue, vehicle, version, sums.pack(total))


def _total(catalogue: Catalogue, vehicle: VehicleRow | None) -> Sums:
    version = maps.version(catalogue)
    digests = place_sums.digests(catalogue, version, vehicle)
    if (total := _last_total.get(digests)) is None:
        total = sums.total(map(sums.unpack, place_sums.totals(catalogue, version, vehicle)))
        _last_total.clear()
        _last_total[digests] = total
    return total
