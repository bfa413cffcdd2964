"""Damaged and made-up maps, limits and road memory give Softpedal's own error, or roads that can be driven on."""

import re
import zlib
from contextlib import suppress

import numpy as np
import osmium
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import BundleError, SoftpedalError
from edge.core.trip import Setup
from edge.core.vehicle import Vehicle
from edge.roads import limit_map, limits, memory
from edge.roads.known import KnownRoads
from edge.roads.layers import Carried
from edge.roads.outlook import Passes, slowdown_ahead
from edge.roads.passes import passes_of
from edge.signals import derive
from edge.trips.pipeline import whole_trip
from edge.trips.summary import summarise
from tests.support.fuzzing import ODD_TEXT, RANDOMS, overwritten, pick, seeded, spliced
from tests.support.osm import along, street, write_osm
from tests.support.roads import along_a_road, slowing
from trainer.roads import road_map
from trainer.roads.limits_file import Pieces
from trainer.roads.matching import match
from trainer.roads.osm import read_extract
from trainer.roads.osm_process import packed_extract
from trainer.roads.overlap import combined, replaces

MAIN = ((0, 0), (200, 0), (400, 30))
WAYS = [
    street("Main", *MAIN, maxspeed="50", **{"maxspeed:backward": "30 mph"}),
    street("Side", (200, -100), (200, 0), (200, 100), oneway="-1", maxspeed="DE:zone30"),
    street("Ring", (400, 30), (420, 50), (440, 30), (400, 30), junction="roundabout", highway="trunk"),
]
SIGNS = {(200, 0): {"highway": "stop", "direction": "forward"}}
DRIVE, SLOWING = along(MAIN, 50), along_a_road(slowing(70, 0))
LATS, LONS = ("90", "-90", "0", "48.2", "48.2000001", "48.201"), ("180", "-180", "179.9999", "0", "11.3", "11.303")


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """A sound map, as `town.osm`, and as `town.pbf` with no compression to hide its fields."""
    path = write_osm(tmp_path_factory.mktemp("maps") / "town.osm", WAYS, SIGNS)
    with osmium.SimpleWriter(osmium.io.File(str(path.with_suffix(".pbf")), "pbf,pbf_compression=none")) as writer:
        osmium.apply(path, writer)
    return path


def assert_drivable_or_refused(town, content, packed=lambda path: road_map.pack(read_extract(path))):
    (path := town.with_name("given")).write_bytes(content)
    try:
        roads = road_map.unpack(packed(path))
    except SoftpedalError as error:
        assert str(path) in error.message
        return
    assert (np.abs(roads.lat) <= 90).all() and (np.abs(roads.lon) <= 180).all() and roads.name.max() < len(roads.names)
    # A few misplaced points must not make roads across the world.
    assert roads.length_m.sum() < 250_000 * len(roads.lat)
    sound = read_extract(town)
    assert replaces(roads, roads)
    match(combined([sound, roads]), DRIVE | derive.movement(DRIVE)[2])
    assert_believable_limits(Pieces(roads).whole())


def assert_believable_limits(content):
    kmh = limits.step(limits.LimitState(), DRIVE, limit_map.unpack(content))[1]["limit_kmh"]
    assert not ((kmh < 3) | (kmh > 160)).any()


@seeded(40)
@given(RANDOMS)
def test_a_map_with_odd_values(town, random):
    parts = re.split('(?<==)"([^"]*)"', town.read_text())
    for at in random.choice(range(7, len(parts), 2), random.integers(1, 5)):
        parts[at] = pick(random, pick(random, (ODD_TEXT, LATS + LONS, parts[7::2])))
    text = "".join(f'"{part}"' if at % 2 else part for at, part in enumerate(parts))
    assert_drivable_or_refused(town, text.encode())


@seeded(30)
@given(RANDOMS)
def test_a_map_with_any_bytes_changed(town, random):
    assert_drivable_or_refused(town, spliced(town.read_bytes(), random))


@seeded(5)
@given(RANDOMS)
def test_a_binary_map_with_any_bytes_changed(town, random):
    content = pick(random, (spliced, overwritten, overwritten))(town.with_suffix(".pbf").read_bytes(), random)
    assert_drivable_or_refused(town, content, packed_extract)


def test_a_map_that_crashes_the_library_is_refused(town, trainer):
    (path := town.with_name("given")).write_bytes(town.with_suffix(".pbf").read_bytes().replace(b"Main", b"Ma\0n"))
    assert "damaged" in trainer("roads", "import", path, code=1).stderr


@seeded(30)
@given(RANDOMS)
def test_a_map_of_any_points_and_ways(town, random):
    ids = [pick(random, (1, 2, 3, 4, -1, -2, 0, 2**62, -(2**62))) for _ in range(random.integers(2, 9))]
    parts = [f'<node id="{one}" lat="{pick(random, LATS)}" lon="{pick(random, LONS)}"/>' for one in ids]
    for _ in range(random.integers(1, 4)):
        refs = "".join(f'<nd ref="{pick(random, ids)}"/>' for _ in range(random.integers(6)))
        parts.append(f'<way id="{pick(random, ids)}">{refs}<tag k="highway" v="primary"/></way>')
    assert_drivable_or_refused(town, f'<osm version="0.6">{"".join(random.permutation(parts))}</osm>'.encode())


def damaged_table(content, random):
    """Mostly under the compression, whose checksum would catch any other change."""
    table, how = zlib.decompress(content[1:]), random.random()
    if how < 0.2:
        return spliced(content, random)
    changed = random.bytes(len(table)) if how < 0.3 else overwritten(table, random, 1 + len(table) // 50)
    return content[:1] + zlib.compress(changed)


@seeded(60)
@given(RANDOMS)
def test_a_changed_file_of_limits_is_refused_or_gives_believable_ones(town, random):
    with suppress(BundleError):
        assert_believable_limits(damaged_table(Pieces(read_extract(town)).whole(), random))


@seeded(40)
@given(RANDOMS, st.sampled_from(KnownRoads._fields))
def test_a_changed_layer_of_road_memory_stops_no_trip(models, random, whose):
    sound = memory.pack(memory.merged([passes_of(SLOWING)] * 5, memory.OWN_PASSES))
    files = {f"{whose}-0-0.roads": sound, f"{whose}-1-0.roads": damaged_table(sound, random)}
    known = Carried(dict(list(files.items())[random.integers(2) :]), whose).before(1)[0]
    assert (known.keys[1:] > known.keys[:-1]).all() and np.isfinite(known.means).all()
    values = whole_trip(SLOWING, Setup(Vehicle()), models, KnownRoads(**{whose: known}))
    assert (np.abs(known.means[:, list(memory.FIELDS).index("slope_deg")]) < 22).all()
    assert 0 < summarise(values, Vehicle(), models).fuel_l < 1


def test_a_slowdown_to_an_absurd_speed_has_no_chance():
    none = Passes(*[0.0] * len(Passes._fields))
    absurd = none._replace(counting=5, fast=1, slowed=1 / 32, slowed_to_kmh=30_000, slowed_after_m=4)
    assert slowdown_ahead(absurd, none, 70, 0).chance < 0.01
