"""Reading extracts, and keeping several."""

import json
import math
import tarfile

import numpy as np
import osmium
import pytest

from edge.core.errors import SoftpedalError
from tests.support.osm import OTHER_TOWN, street, write_osm
from trainer.archive.catalogue import Catalogue
from trainer.roads import osm
from trainer.roads.osm import read_extract
from trainer.roads.road_map import CONTROLS
from trainer.roads.stored_map import load_map
from trainer.roads.tags import road_of

NAN, MPH = math.nan, 1.609344
CROSS = [
    street("Main", (0, 0), (100, 10), (200, 0), (400, 0), maxspeed="50"),
    street("Side", (200, -300), (200, 0), (200, 300)),
]


def stored(home):
    with Catalogue(home) as catalogue, catalogue.transaction(write=False):
        return load_map(catalogue)


def names(roads):
    return sorted(roads.names[number] for number in roads.name)


@pytest.mark.parametrize(
    ("tags", "limits"),
    [
        ("maxspeed=50", (50, 50)),
        ("maxspeed=30 mph", (30 * MPH, 30 * MPH)),
        ("maxspeed=70 km/h,maxspeed:backward=50", (70, 50)),
        ("maxspeed:forward=40", (40, NAN)),
        ("maxspeed:forward=40,maxspeed:backward=60,oneway=-1", (60, 40)),
        ("maxspeed=none", (math.inf, math.inf)),
        ("maxspeed=walk", (7, 7)),
        ("maxspeed=DE:urban", (50, 50)),
        ("maxspeed=DE:motorway", (math.inf, math.inf)),
        ("maxspeed=DE:zone:30", (30, 30)),
        ("maxspeed=GB:zone20", (20 * MPH, 20 * MPH)),
        ("maxspeed:type=GB:nsl_single", (60 * MPH, 60 * MPH)),
        ("maxspeed=70,source:maxspeed=DE:rural", (70, 70)),
        ("maxspeed=50,maxspeed:variable=no", (50, 50)),
        ("maxspeed=50,maxspeed:forward:conditional=30 @ (07:00-17:00)", (NAN, 50)),
        *(
            (unsure, (NAN, NAN))
            for unsure in (
                *("lanes=2", "maxspeed=signals", "maxspeed=50;30", "maxspeed=XX:urban", "maxspeed=0", "maxspeed=500"),
                *("maxspeed=80,maxspeed:variable=yes", "maxspeed=50,maxspeed:conditional=30 @ wet"),
                "maxspeed=100,maxspeed:lanes=100|80",
            )
        ),
    ],
)
def test_limits_in_their_spellings(tags, limits):
    road = road_of({"highway": "primary"} | dict(tag.split("=") for tag in tags.split(",")))
    np.testing.assert_allclose(road.limits_kmh, limits)


def test_what_is_a_road_and_which_way_it_runs():
    assert road_of({"highway": "footway"}) is None and road_of({"highway": "service", "area": "yes"}) is None
    assert road_of({"highway": "motorway"}).one_way and not road_of({"highway": "motorway", "oneway": "no"}).one_way
    circle = road_of({"highway": "primary", "junction": "roundabout", "ref": "B 2"})
    assert circle.one_way and circle.roundabout and circle.name == "B 2"
    listed = road_of({"highway": "['residential', 'tertiary']", "name": "['A', \"B's\"]", "maxspeed": "['30', '50']"})
    assert listed.name == "A / B's" and listed.kind == road_of({"highway": "tertiary"}).kind
    assert math.isnan(listed.limits_kmh[0])


@pytest.mark.parametrize("form", [{}, {"ways_first": True}, {"sign": -1}])
def test_ways_are_cut_at_junctions_and_keep_their_signs(tmp_path, form):
    signs = {(200, 0): {"highway": "traffic_signals"}, (100, 10): {"highway": "stop", "direction": "backward"}}
    roads = read_extract(write_osm(tmp_path / "a.osm", CROSS, signs, **form))
    assert names(roads) == ["Main", "Main", "Side", "Side"] and roads.junctions.max() == 4
    np.testing.assert_allclose(roads.length_m, [201, 200, 300, 300], atol=0.1)
    shown = [[CONTROLS[control] for control in point] for point in roads.control[1:3]]
    assert shown == [["none", "stop"], ["traffic_signals"] * 2]


def test_no_line_bridges_the_part_of_a_way_that_is_outside_the_extract(tmp_path):
    way = street("Loop", (0, 0), (100, 0), (500, 900), (900, 0), (1000, 0))
    roads = read_extract(write_osm(tmp_path / "a.osm", [way], left_out=[(500, 900)]))
    np.testing.assert_allclose(roads.length_m, [100, 100], atol=0.1)


def test_a_road_that_is_there_twice_is_kept_once_and_a_disputed_limit_is_unsure(tmp_path):
    ways = [street("A", (0, 0), (90, 0), maxspeed="50"), street("A", (90, 0), (0, 0), maxspeed="50")]
    ways[1][1]["maxspeed:forward"] = "30"
    np.testing.assert_array_equal(read_extract(write_osm(tmp_path / "a.osm", ways)).limit_kmh, [[50, NAN]])


def test_a_bad_file_is_refused_in_plain_words_and_the_map_stays(trainer, tmp_path):
    good = write_osm(tmp_path / "good.osm", CROSS)
    with osmium.SimpleWriter(tmp_path / "good.osm.pbf") as writer:
        osmium.apply(good, writer)
    trainer("roads", "import", tmp_path / "good.osm.pbf")
    bad = {
        b"": "is empty",
        b"time,speed_kmh\n": "no map that",
        b'<osmChange version="0.6"/>': "no map that",
        b"BZh91AY": "Unpack it",
        good.read_bytes()[:-40]: "cut short",
        good.read_bytes().replace(b'lat="48', b'lat="x', 1): "damaged",
        (tmp_path / "good.osm.pbf").read_bytes()[:-9]: "cut short",
        good.read_bytes().replace(b"residential", b"footway"): "no roads",
    }
    for content, words in bad.items():
        (tmp_path / "bad.osm.pbf").write_bytes(content)
        assert words in trainer("roads", "import", tmp_path / "bad.osm.pbf", code=1).stderr
    assert "not a file" in trainer("roads", "import", tmp_path / "none.osm", code=1).stderr
    assert len(stored(tmp_path / "home")) == 4


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILE_MB", 1e-4), ("MAX_POINTS", 5)])
def test_too_large_a_map_is_refused(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(osm, limit, value)
    with pytest.raises(SoftpedalError, match=r"the most.*Cut out"):
        read_extract(write_osm(tmp_path / "a.osm", CROSS))


def test_a_road_is_broken_at_a_misplaced_node(tmp_path):
    road = street("Main", (0, 0), (100, 0), (900_000, 0), (200, 0), (300, 0))
    np.testing.assert_allclose(read_extract(write_osm(tmp_path / "a.osm", [road])).length_m, [100, 100], atol=0.1)


def test_another_town_is_added_and_a_newer_copy_replaces(trainer, tmp_path):
    trainer("roads", "import", write_osm(tmp_path / "a.osm", [*CROSS, street("Closed", (0, 0), (0, 300))]))
    trainer("roads", "import", write_osm(tmp_path / "b.osm", [street("Far", (0, 0), (50, 0))], origin=OTHER_TOWN))
    assert "replaces map 1, a.osm" in trainer("roads", "import", write_osm(tmp_path / "c.osm", CROSS)).stdout
    assert [one["file"] for one in json.loads(trainer("roads", "list", "--json").stdout)["maps"]] == ["b.osm", "c.osm"]
    assert names(stored(tmp_path / "home")) == ["Far", "Main", "Main", "Side", "Side"]

    trainer("backup", "--out", tmp_path / "backup.tar.gz")
    trainer("roads", "remove", 3)
    assert names(stored(tmp_path / "home")) == ["Far"]
    assert "no map 3" in trainer("roads", "remove", 3, code=1).stderr
    with tarfile.open(tmp_path / "backup.tar.gz") as archive:
        archive.extractall(tmp_path / "restored", filter="data")
    assert len(stored(tmp_path / "restored" / "softpedal-trainer")) == 5


def test_a_newer_extract_of_one_district_holds_there_and_leaves_the_rest(trainer, tmp_path):
    trainer("roads", "import", write_osm(tmp_path / "a.osm", [*CROSS, street("Out", (5000, 0), (5400, 0))]))
    trainer("roads", "import", write_osm(tmp_path / "b.osm", [street("Renamed", (5000, 0), (5200, 1), (5400, 0))]))
    assert names(stored(tmp_path / "home")) == ["Main", "Main", "Renamed", "Side", "Side"]
