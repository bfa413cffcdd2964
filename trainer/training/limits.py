"""Keeping the bundles' file of speed limits in step with the map and, if that is too large, with the fleet's area."""

from collections import Counter

import numpy as np

from edge.core.readings import Array
from edge.roads.limit_map import FILE_NAME, unpack
from trainer.archive import data_files, maps
from trainer.archive.catalogue import FLEET, Catalogue
from trainer.archive.summaries import forget_summaries
from trainer.archive.trips import trips_of
from trainer.roads.limits_file import Pieces
from trainer.roads.stored_map import load_map
from trainer.training.history import newest, samples_of

# The file goes to every vehicle. So it is cut around squares of some 10 km, and only those that several vehicles drive.
SQUARE_DEG, MIN_VEHICLES = 0.1, 3
# Of each vehicle's newest driving.
HOURS = 5
# A new file starts a new grade version, so the old one stays while it has this share of the roads in those squares.
STILL_COVERS = 0.8

Square = tuple[int, int]


def renew_limits(catalogue: Catalogue, map_changed: bool) -> bool:
    """Cuts the file from the map as it is now. False if the map is too large for all of it to fit."""
    with catalogue.transaction(write=False):
        version, roads = maps.version(catalogue), load_map(catalogue)
        before = data_files.content(catalogue, FLEET, FILE_NAME)
    pieces, content = Pieces(roads) if roads else None, None
    if pieces and pieces.fit:
        content = pieces.whole()
    elif pieces:
        squares = _fleets_squares(catalogue, pieces)
        content = pieces.nearest_to(*(np.array(squares).T + 0.5) * SQUARE_DEG)
        if before and not map_changed and _pieces_in(before, squares) >= STILL_COVERS * _pieces_in(content, squares):
            content = before
    with catalogue.transaction():
        # If another process has changed the map meanwhile, that process cuts the file.
        if content != before and maps.version(catalogue) == version:
            drop_limits(catalogue)
            if content:
                data_files.save(catalogue, FLEET, FILE_NAME, content)
    return pieces is None or pieces.fit


def drop_limits(catalogue: Catalogue) -> None:
    """Removes the file, and the grades that rest on it. Call it inside a transaction."""
    data_files.remove(catalogue, FLEET, FILE_NAME)
    forget_summaries(catalogue)


def _pieces_in(content: bytes, squares: list[Square]) -> int:
    counts = _squares(*unpack(content).facts[:2])
    return sum(counts[square] for square in squares)


def _fleets_squares(catalogue: Catalogue, pieces: Pieces) -> list[Square]:
    """The map's squares that several vehicles drive. Failing those, the busiest one, or the one with most road."""
    mapped = _squares(pieces.lat, pieces.lon)
    vehicles: Counter[Square] = Counter()
    seconds: Counter[Square] = Counter()
    with catalogue.transaction(write=False):
        fleet = [(samples_of(catalogue, row), trips_of(catalogue, row)) for row in catalogue.vehicles_to_train()]
    for samples, trips in fleet:
        own: Counter[Square] = Counter()
        for _, readings in samples.readable(newest(trips, HOURS)):
            own += _squares(readings["lat"], readings["lon"])
        vehicles.update(own.keys())
        seconds += own
    shared = [square for square in mapped if vehicles[square] >= MIN_VEHICLES]
    busiest = max(mapped, key=lambda square: (vehicles[square], seconds[square], mapped[square]))
    return shared or [busiest]


def _squares(lat: Array, lon: Array) -> Counter[Square]:
    placed = ~np.isnan(lat)
    squares, counts = np.unique(lat[placed] // SQUARE_DEG + 1j * (lon[placed] // SQUARE_DEG), return_counts=True)
    return Counter({(int(at.real), int(at.imag)): count for at, count in zip(squares, counts.tolist(), strict=True)})
