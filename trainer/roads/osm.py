"""Reading the roads out of an OpenStreetMap extract."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import osmium

from edge.core.errors import SoftpedalError
from trainer.roads.overlap import without_doubles
from trainer.roads.road_map import CONTROLS, Indices, RoadMap, position_keys, ranges
from trainer.roads.tags import Road, controls_of, road_of

MAX_FILE_MB = 300
MAX_POINTS = 3_000_000
# An ordinary extract has a bend in a third or more of its segments.
_SKETCHED_BELOW_BENT = 0.02
_SKETCHED_FROM_SEGMENTS = 200
# No road is straight for so long. A node is misplaced, and the line to it would cross other roads with its limit.
_LEAP_DEG = 2.0
_SMALLER = "Cut out the area that the fleet drives, with `osmium extract` or at extract.bbbike.org."


@dataclass
class _Lines:
    """The drivable ways, each as a line of points in the direction of its traffic."""

    roads: list[Road] = field(default_factory=list)
    points: list[int] = field(default_factory=list)
    lat: "array[float]" = field(default_factory=lambda: array("d"))
    lon: "array[float]" = field(default_factory=lambda: array("d"))
    controls: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """By the point's place."""


def read_extract(path: Path) -> RoadMap:
    """The file's roads. Its contents tell its format, whatever its name. `osm_process` runs this safely."""
    # An absolute path, because libosmium would fetch a name that looks like a web address.
    file = osmium.io.File(str(path.resolve()), _format_of(path))
    try:
        lines = _read_lines(file)
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise SoftpedalError(f"{path} is cut short or damaged ({error}). Download it again.") from error
    except SoftpedalError as error:
        raise error.about(path) from None
    if not lines.roads:
        raise SoftpedalError(
            f"{path} holds no roads that a car can drive. Take an extract with the `highway` ways and their nodes."
        )
    roads = without_doubles(_cut_at_junctions(lines))
    sketched = len(roads) >= _SKETCHED_FROM_SEGMENTS and np.mean(roads.points > 2) < _SKETCHED_BELOW_BENT
    return replace(roads, sketched=np.full(len(roads), sketched))


def _format_of(path: Path) -> str:
    wanted = "Give an OpenStreetMap extract, as .osm.pbf or .osm."
    if not path.is_file():
        raise SoftpedalError(f"{path} is not a file. {wanted}")
    if (size_mb := path.stat().st_size / 1e6) > MAX_FILE_MB:
        raise SoftpedalError(f"{path} has {size_mb:,.0f} MB, and the most is {MAX_FILE_MB} MB. {_SMALLER}")
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise SoftpedalError(f"{path} is empty. Download it again.")
    if b"OSMHeader" in head[:32]:
        return "pbf"
    if head.startswith((b"\x1f\x8b", b"BZh", b"PK")):
        raise SoftpedalError(f"{path} is compressed. Unpack it first. {wanted}")
    if re.search(rb"<osm[\s>]", head):
        return "osm"
    raise SoftpedalError(f"{path} is no map that Softpedal can read. {wanted}")


def _read_lines(file: osmium.io.File) -> _Lines:
    # Nodes and ways are read in turn, because Overpass writes the ways first.
    locate = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locate.ignore_errors()
    signs = osmium.filter.TagFilter(*(("highway", control) for control in CONTROLS[1:]))
    nodes = osmium.FileProcessor(file, osmium.osm.NODE).with_filter(locate).with_filter(signs)
    controls = {node.id: controls_of(_as_dict(node.tags)) for node in nodes}
    ways = osmium.FileProcessor(file, osmium.osm.WAY).with_filter(osmium.filter.KeyFilter("highway"))
    lines, drawn = _Lines(), _DrawnNodes(file)
    for way in ways.with_filter(locate):
        if not isinstance(way, osmium.osm.Way) or not (road := road_of(_as_dict(way.tags))):
            continue
        if len(lines.lat) + len(way.nodes) > MAX_POINTS:
            raise SoftpedalError(f"Its roads have over {MAX_POINTS:,} points, which is the most. {_SMALLER}")
        for run in _located_runs(way, drawn):
            order = -1 if road.against_nodes else 1
            for node, lat, lon in run[::order]:
                if node in controls:
                    lines.controls[len(lines.lat)] = controls[node][::order]
                lines.lat.append(lat)
                lines.lon.append(lon)
            lines.roads.append(road)
            lines.points.append(len(run))
    return lines


def _as_dict(tags: osmium.osm.TagList) -> dict[str, str]:
    # Running off the end would raise an exception in C++, which takes longer than reading the tags.
    return dict(islice(tags, len(tags)))


class _DrawnNodes:
    """The nodes that were drawn in an editor. They have negative ids, which libosmium's index leaves out."""

    def __init__(self, file: osmium.io.File) -> None:
        self._file = file
        self._positions: dict[int, tuple[float, float]] | None = None

    def position(self, node_id: int) -> tuple[float, float] | None:
        if node_id >= 0:
            return None
        if self._positions is None:
            self._positions = {
                node.id: (node.lat, node.lon)
                for node in osmium.FileProcessor(self._file, osmium.osm.NODE)
                if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
            }
        return self._positions.get(node_id)


def _located_runs(way: osmium.osm.Way, drawn: _DrawnNodes) -> Iterator[list[tuple[int, float, float]]]:
    """The way's nodes with their positions. It breaks where it leaves the extract or leaps. No line bridges that."""
    runs: list[list[tuple[int, float, float]]] = [[]]
    for node in way.nodes:
        place = node.location
        position = (place.lat, place.lon) if place.valid() else drawn.position(node.ref)
        if position is None:
            runs.append([])
        elif runs[-1] and math.dist(position, runs[-1][-1][1:]) > _LEAP_DEG:
            runs.append([(node.ref, *position)])
        elif not runs[-1] or position != runs[-1][-1][1:]:
            runs[-1].append((node.ref, *position))
    return (run for run in runs if len(run) > 1)


def _cut_at_junctions(lines: _Lines) -> RoadMap:
    lat, lon = np.array(lines.lat), np.array(lines.lon)
    control = np.zeros((len(lat), 2), np.uint8)
    control[list(lines.controls)] = np.reshape(list(lines.controls.values()), (-1, 2))
    line_of_point = np.repeat(np.arange(len(lines.points)), lines.points)
    _, place, uses = np.unique(position_keys(lat, lon), return_inverse=True, return_counts=True)
    line_ends = np.diff(line_of_point, prepend=-1) + np.diff(line_of_point, append=len(lines.points)) > 0
    cuts = np.flatnonzero(line_ends | (uses[place] > 1))
    on_one_line = line_of_point[cuts[:-1]] == line_of_point[cuts[1:]]
    starts, counts = cuts[:-1][on_one_line], np.diff(cuts)[on_one_line] + 1
    points, line = ranges(starts, counts), line_of_point[starts]
    kinds, names, one_way, _, roundabout, limits = zip(*lines.roads, strict=True)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    name: Indices = np.array([numbers[name] for name in names])
    return RoadMap(
        lat=lat[points],
        lon=lon[points],
        control=control[points],
        points=counts,
        kind=np.array(kinds, np.uint8)[line],
        name=name[line],
        one_way=np.array(one_way)[line],
        roundabout=np.array(roundabout)[line],
        limit_kmh=np.array(limits)[line],
        sketched=np.zeros(len(line), bool),
        names=tuple(numbers),
    )
