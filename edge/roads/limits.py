"""The step that finds the speed limit and the kind of road on the unit's map, where they are sure."""

from cmath import rect
from collections.abc import Iterator
from math import cos, inf, isnan, nan, radians
from typing import NamedTuple

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import each, fmax, full_like, series_like
from edge.roads.limit_map import BAND_SPAN_DEG, NO_LIMIT, NO_ROAD, LimitMap, search_keys
from edge.roads.stretches import M_PER_DEG

# The vehicle is on a piece that is this near, and points its way to within this angle.
NEAR_M, ALIGNED = 18.0, cos(radians(25))
# Any piece that is less than this much further off, and does not cross the vehicle's path, must agree.
MARGIN_M, NOT_CROSSING = 12.0, cos(radians(45))
# Beside a sketched piece, distances count for this much less.
SKETCH_DISCOUNT = 0.4
# Few vehicles are on a service road, so it counts as this much further off for each km/h.
SERVICE_M_PER_KMH = 0.4
# Pieces are looked for this far around: far enough for the middle of any piece that could disagree.
REACH_M = 100.0
# Any slower, and a receiver's heading is noise.
MIN_KMH = 10.0
# A fix is poor if it is further than this from where the fix before, the speed and the heading put it.
STRAY_M, STRAY_SHARE = 6.0, 0.3
# So many good fixes in a row must agree before a value is given.
AGREEING_FIXES = 3
# A value expires without a fix, or at a crawl, when the vehicle may have turned off unseen.
STALE_S, CRAWL_M, CRAWL_S = 3, 25.0, 180
# A driver has this long to roll down to a limit that has dropped, or that may have dropped during a long gap.
GRACE_S = LONG_GAP_S = 10
# From a fix's key to the west and east ends of the search, in its own band and in those on either side.
_BANDS_SEARCHED = 3
_BANDS = np.repeat([-BAND_SPAN_DEG, 0.0, BAND_SPAN_DEG], 2)
_SIDES = np.tile([-REACH_M, REACH_M], _BANDS_SEARCHED) / M_PER_DEG
# Nearer to a pole, the search would take in whole bands.
MAX_LAT = 85.0
# Bounds the memory that a long trip takes.
_BLOCK = 2000
_GIVEN = ("limit_kmh", "map_road", "judged_limit_kmh")


class Track(NamedTuple):
    lat: float = nan
    lon: float = nan
    fix_age_s: float = inf
    crawled_m: float = 0.0
    crawled_s: int = 0
    limit: float = NO_LIMIT
    limit_fixes: int = 0
    """How many fixes in a row have found it."""
    road: float = NO_ROAD
    road_fixes: int = 0


class Grace(NamedTuple):
    last_kmh: float = inf
    gap_s: int = 0
    left_s: int = 0


class LimitState(NamedTuple):
    track: Track = Track()
    grace: Grace = Grace()


def step(state: LimitState, readings: Columns, roads: LimitMap | None) -> tuple[LimitState, Columns]:
    """Gives `limit_kmh`, and `map_road` as a place in ROADS. Each is NaN unless it is sure.

    `judged_limit_kmh` is the limit once the driver has had time to slow down to it.
    """
    lat, lon, heading = readings["lat"], readings["lon"], readings["heading_deg"]
    if roads is None:
        return state, dict.fromkeys(_GIVEN, full_like(lat, nan))
    # The higher, so that a dead speed sensor cannot pass for standing still.
    kmh = fmax(readings["obd_speed_kmh"], readings["gps_speed_kmh"])
    seconds = list(zip(*map(each, (lat, lon, heading, kmh)), strict=True))
    fixes = [second for second in seconds if _is_usable(*second)]
    blocks = (np.array(fixes[first : first + _BLOCK]) for first in range(0, len(fixes), _BLOCK))
    track, sure = _followed(state.track, seconds, (found for block in blocks for found in _agreed(roads, block)))
    grace, judged = _after_grace(state.grace, sure[0])
    given = (series_like(lat, values) for values in (*sure, judged))
    return LimitState(track, grace), dict(zip(_GIVEN, given, strict=True))


def _is_usable(lat: float, lon: float, heading_deg: float, kmh: float) -> bool:
    return kmh >= MIN_KMH and abs(lat) < MAX_LAT and not isnan(lon + heading_deg)


def _agreed(roads: LimitMap, fixes: Array) -> list[tuple[float, float]]:
    """For each fix, the limit and the kind of road on which all the pieces that it may be on agree."""
    lat, lon, heading_deg, kmh = fixes.T
    east_scale = np.cos(np.radians(lat))
    bounds = roads.keys.searchsorted(search_keys(lat, lon)[:, None] + _BANDS + _SIDES / east_scale[:, None]).ravel()
    # One piece more from each band, so that no fix has none.
    stops = bounds[1::2] + 1
    counts = stops - bounds[::2]
    ends = counts.cumsum()
    facts = roads.facts.take((stops - ends).repeat(counts) + np.arange(ends[-1]), axis=1, mode="clip")
    firsts = (ends - counts)[::_BANDS_SEARCHED]
    counts = ends[_BANDS_SEARCHED - 1 :: _BANDS_SEARCHED] - firsts

    # From here on, there is a value for each pair of a fix and a piece near it.
    mid_lat, mid_lon, bearing, half_m, two_way, service, sketched = facts[:-2]
    paired = np.array([lat, lon, east_scale, np.radians(heading_deg), SERVICE_M_PER_KMH * kmh]).repeat(counts, axis=1)
    lat, lon, east_scale, heading, service_m = paired
    north, east = lat - mid_lat, (lon - mid_lon) * east_scale
    cosine, sine = np.cos(bearing) * M_PER_DEG, np.sin(bearing) * M_PER_DEG
    beyond_m = np.maximum(np.abs(north * cosine + east * sine) - half_m, 0.0)
    off_m = np.hypot(beyond_m, east * cosine - north * sine) * (1.0 - SKETCH_DISCOUNT * sketched) + service * service_m
    facing = np.cos(heading - bearing)
    facing = np.maximum(facing, -facing * two_way)

    nearest_m = np.minimum.reduceat(np.where(facing > ALIGNED, off_m, inf), firsts)
    possible = (facing > NOT_CROSSING) & (off_m < (nearest_m + MARGIN_M).repeat(counts))
    said = np.where(possible, facts[-2:], nan)
    lowest, highest = np.fmin.reduceat(said, firsts, 1).tolist(), np.fmax.reduceat(said, firsts, 1).tolist()
    return [
        (limit if near and limit == top_limit else NO_LIMIT, road if near and road == top_road else NO_ROAD)
        for near, limit, road, top_limit, top_road in zip((nearest_m < NEAR_M).tolist(), *lowest, *highest, strict=True)
    ]


def _followed(
    track: Track, seconds: list[tuple[float, ...]], findings: Iterator[tuple[float, float]]
) -> tuple[Track, tuple[list[float], list[float]]]:
    """Each second's limit and kind of road: a finding once good fixes have repeated it, and until it expires."""
    last_lat, last_lon, fix_age_s, crawled_m, crawled_s, limit, limit_fixes, road, road_fixes = track
    limits, roads = [], []
    for lat, lon, heading_deg, kmh in seconds:
        fix_age_s += 1
        doubtful = fix_age_s > STALE_S
        if _is_usable(lat, lon, heading_deg, kmh):
            found_limit, found_road = next(findings)
            moved_m = complex(lat - last_lat, (lon - last_lon) * cos(radians(lat))) * M_PER_DEG
            driven_m = kmh / KMH_PER_MS * fix_age_s
            # A frozen position strays by all of the way driven, however slowly.
            allowed_m = min(STRAY_M + STRAY_SHARE * driven_m, 0.9 * driven_m)
            doubtful = doubtful or abs(moved_m - rect(driven_m, radians(heading_deg))) > allowed_m
            limit, limit_fixes = found_limit, 1 + limit_fixes * (found_limit == limit)
            road, road_fixes = found_road, 1 + road_fixes * (found_road == road)
            crawled_m, crawled_s = 0.0, 0
        else:
            crawled_m, crawled_s = crawled_m + (MIN_KMH if isnan(kmh) else kmh) / KMH_PER_MS, crawled_s + 1
        if doubtful or crawled_m > CRAWL_M or crawled_s > CRAWL_S:
            limit_fixes = road_fixes = 0
        if not isnan(lat):
            last_lat, last_lon, fix_age_s = lat, lon, 0
        limits.append(limit / 10 if limit != NO_LIMIT and limit_fixes >= AGREEING_FIXES else nan)
        roads.append(road if road != NO_ROAD and road_fixes >= AGREEING_FIXES else nan)
    track = Track(last_lat, last_lon, fix_age_s, crawled_m, crawled_s, limit, limit_fixes, road, road_fixes)
    return track, (limits, roads)


def _after_grace(grace: Grace, limits: list[float]) -> tuple[Grace, list[float]]:
    last_kmh, gap_s, left_s = grace
    judged = []
    for kmh in limits:
        left_s = GRACE_S if kmh < last_kmh or gap_s > LONG_GAP_S else max(left_s - 1, 0)
        last_kmh, gap_s = (last_kmh, gap_s + 1) if isnan(kmh) else (kmh, 0)
        judged.append(nan if left_s else kmh)
    return Grace(last_kmh, gap_s, left_s), judged
