"""A place is a road segment in one direction. Where the map has no road, it is a square of a grid, with a heading."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns
from edge.roads.stretches import M_PER_DEG
from edge.signals.history import filled
from trainer.roads.matching import Match
from trainer.roads.road_map import BACKWARD, CONTROLS, KINDS, Indices, RoadMap

NOWHERE = -1
"""The place of a second that has no position. A segment's places are from 0 up, and a square's below this."""
# About as long as a town's segments, so that the two can be ranked together.
SQUARE_M = 150.0
HEADINGS = ("north", "east", "south", "west")
_KINDS_OF_TYPE = {
    "motorway": ("motorway", "trunk"),
    "main road": ("primary", "secondary"),
    "minor road": ("tertiary", "unclassified", "road"),
    "residential street": ("residential", "living_street"),
    "service road": ("service",),
}
ROAD_TYPES = (*_KINDS_OF_TYPE, "not on the map")
_TYPE_OF_KIND = np.array(
    [[kind.removesuffix("_link") in kinds for kinds in _KINDS_OF_TYPE.values()].index(True) for kind in KINDS]
)
_SQUARE_DEG = SQUARE_M / M_PER_DEG
_COLUMNS = 2**19
# A stop line is mapped a little before its junction.
_CONTROL_WITHIN_M = 40.0


class Place(NamedTuple):
    """A place as a person would name it."""

    road: str | None
    road_type: str
    heading: str | None
    towards: str | None
    """The road that crosses at its end."""
    ends_at: str | None
    """`traffic_signals`, `stop`, `give_way` or `roundabout`."""
    limit_kmh: float | None


def places_of(values: Columns, matched: Match | None) -> tuple[Indices, Array, Array]:
    """Each second's place. Also how far north and east it is in its square, as a share of the side, or 0 on a road."""
    placed = np.isfinite(values["lat"] + values["lon"])
    row, north = np.divmod(np.where(placed, values["lat"] + 90, 0) / _SQUARE_DEG, 1)
    column, east = np.divmod(np.where(placed, values["lon"] + 180, 0) / _width_deg(row), 1)
    heading_deg = filled(values["heading_deg"])
    heading = np.nan_to_num((heading_deg + 45) % 360 // 90, nan=len(HEADINGS))
    places = np.where(placed, NOWHERE - 1 - ((row * _COLUMNS + column) * 8 + heading), NOWHERE).astype(np.int64)
    if matched is not None:
        places = np.where(matched.sure, 2 * matched.segment + matched.direction, places)
    return places, north * (places < NOWHERE), east * (places < NOWHERE)


def in_squares(places: Indices, north: Array, east: Array) -> tuple[Array, Array]:
    """The positions that `places_of` took apart."""
    row, column = np.divmod((NOWHERE - 1 - places) // 8, _COLUMNS)
    return (row + north) * _SQUARE_DEG - 90, (column + east) * _width_deg(1.0 * row) - 180


def road_types(roads: RoadMap | None, places: Indices) -> Indices:
    """For each place, an index into ROAD_TYPES."""
    types = np.full(len(places), len(ROAD_TYPES) - 1)
    if roads is not None:
        types[places >= 0] = _TYPE_OF_KIND[roads.kind[places[places >= 0] // 2]]
    return types


def course_of(roads: RoadMap, place: int) -> Indices:
    """The points of a place on the map, in the order in which they are driven."""
    return roads.points_of(np.array([place // 2]))[:: -1 if place % 2 == BACKWARD else 1]


def described(roads: RoadMap | None, places: Sequence[int]) -> list[Place]:
    meeting = _segments_at_ends(roads, places) if roads is not None else {}
    return [
        _of_segment(roads, place, meeting[place])
        if roads is not None and place >= 0
        else Place(None, ROAD_TYPES[-1], (*HEADINGS, None)[(NOWHERE - 1 - place) % 8], None, None, None)
        for place in places
    ]


def _width_deg(row: Array) -> Array:
    return np.asarray(_SQUARE_DEG / np.maximum(np.sin((row + 0.5) * np.radians(_SQUARE_DEG)), 0.01))


def _segments_at_ends(roads: RoadMap, places: Sequence[int]) -> dict[int, list[int]]:
    junctions = roads.junctions.ravel()
    # A place's number is that of its start among the segments' ends, so the last bit leads to its other end.
    end_of = {place: int(junctions[place ^ 1]) for place in places if place >= 0}
    meeting: dict[int, list[int]] = {junction: [] for junction in end_of.values()}
    for end in np.flatnonzero(np.isin(junctions, list(meeting))).tolist():
        meeting[int(junctions[end])].append(end // 2)
    return {place: meeting[junction] for place, junction in end_of.items()}


def _of_segment(roads: RoadMap, place: int, meeting: list[int]) -> Place:
    (segment, direction), points = divmod(place, 2), course_of(roads, place)
    name, limit = roads.names[roads.name[segment]], float(roads.limit_kmh[segment, direction])
    crossing = (roads.names[roads.name[other]] for other in sorted(meeting, key=lambda other: int(roads.kind[other])))
    near_end = np.abs(roads.along_m[points[1:]] - roads.along_m[points[-1]]) <= _CONTROL_WITHIN_M
    controls = [CONTROLS[control] for control in roads.control[points[1:][near_end], direction] if control]
    enters_roundabout = roads.roundabout[meeting].any() and not roads.roundabout[segment]
    lat, lon = roads.lat[points[[0, -1]]], roads.lon[points[[0, -1]]]
    bearing_deg = np.degrees(np.arctan2((lon[1] - lon[0]) * np.cos(np.radians(lat[0])), lat[1] - lat[0]))
    return Place(
        road=name or None,
        road_type=ROAD_TYPES[_TYPE_OF_KIND[roads.kind[segment]]],
        heading=HEADINGS[int((bearing_deg + 45) // 90) % 4],
        towards=next((other for other in crossing if other and other != name), None),
        ends_at="roundabout" if enters_roundabout else next(reversed(controls), None),
        limit_kmh=round(limit, 1) if np.isfinite(limit) else None,
    )
