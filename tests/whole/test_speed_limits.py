"""Speed limits, from an extract to the cab and the grade. Places are metres east and north of one corner."""

import json
import zlib
from functools import partial
from itertools import count, pairwise

import numpy as np
import pytest

from edge.core.errors import BundleError
from edge.core.readings import join, take
from edge.core.trip import Setup
from edge.core.vehicle import Vehicle
from edge.inference.bundle import verify
from edge.inference.runtime import load_models
from edge.roads import limit_map, limits
from edge.signals.road import MOTORWAY, URBAN
from edge.store.installed_bundles import InstalledBundles
from edge.trips.pipeline import whole_trip
from edge.trips.self_test import try_out
from edge.trips.summary import summarise
from tests.support.helpers import START, readings, second_by_second, table, write_plain
from trainer.archive import data_files
from trainer.archive.catalogue import FLEET, Catalogue
from trainer.exporting.parts import factory_parts, files_of, opened
from trainer.roads.limits_file import Pieces
from trainer.roads.osm import read_extract
from trainer.training.grading import graded_trips
from trainer.training.limits import renew_limits

CORNER = 60.05, 24.05


def place(east_m, north_m):
    return CORNER[0] + north_m / 111_400, CORNER[1] + east_m / 55_700


def way(start, end, highway="primary", **tags):
    return start, end, {"highway": highway} | tags


def write_map(path, *ways):
    ids, lines = count(1), []
    for start, end, tags in ways:
        nodes = {next(ids): place(*point) for point in (start, end)}
        lines += [f'<node id="{node}" lat="{lat:.7f}" lon="{lon:.7f}"/>' for node, (lat, lon) in nodes.items()]
        inside = [f'<nd ref="{node}"/>' for node in nodes] + [f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()]
        lines.append(f'<way id="{next(ids)}">{"".join(inside)}</way>')
    path.write_text(f'<osm version="0.6">{"".join(lines)}</osm>')
    return path


def road(maxspeed, **tags):
    return way((0, 0), (3000, 0), maxspeed=maxspeed, **tags)


@pytest.fixture
def file_of(tmp_path):
    return lambda *ways: Pieces(read_extract(write_map(tmp_path / "map.osm", *ways))).whole()


def drive(kmh, seconds=60, east_m=100, north_m=-2, west=False):
    kmh = np.broadcast_to(kmh, max(seconds, np.size(kmh)))
    lat, lon = place(east_m + (-1 if west else 1) * np.cumsum(kmh / 3.6), north_m)
    heading = np.where(kmh > 5, 270 if west else 90, np.nan)
    return readings(lat=lat, lon=lon, heading_deg=heading, obd_speed_kmh=kmh, gps_speed_kmh=kmh, rpm=1800, maf_gs=9)


def given(content, trip, name="limit_kmh"):
    """The value in each second, with -1 for none."""
    return np.nan_to_num(limits.step(limits.LimitState(), trip, limit_map.unpack(content))[1][name], nan=-1)


def graded(content, trip, **vehicle):
    models = opened(files_of(factory_parts(), data={limit_map.FILE_NAME: content}))
    values = whole_trip(trip, Setup(Vehicle(**vehicle)), models)
    return values, summarise(values, Vehicle(**vehicle), models)


def test_each_direction_has_its_own_limit(file_of):
    content = file_of(road("25 mph", **{"maxspeed:backward": "60"}))
    assert given(content, drive(40)).tolist() == [-1] * 3 + [40.2] * 57
    assert set(given(content, drive(40, east_m=2000, west=True))[3:]) == {60}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (way((0, 10), (3000, 10), maxspeed="30"), {-1}),
        (way((0, 10), (3000, 10), "residential"), {-1}),
        (way((0, 8), (3000, 8), "service", maxspeed="20"), {-1}),
        (way((0, 10), (3000, 10), maxspeed="80"), {80}),
        (way((3000, 10), (0, 10), maxspeed="30", oneway="yes"), {80}),
        (way((0, 40), (3000, 40), maxspeed="30"), {80}),
        (way((600, -500), (600, 500), maxspeed="30"), {80}),
        (way((100, -200), (1100, 200), maxspeed="30"), {80, -1}),
    ],
    ids=["parallel", "no limit", "service", "same", "oncoming", "far", "under a bridge", "under it at a slant"],
)
def test_another_road_gives_doubt_and_never_its_limit(file_of, other, expected):
    assert set(given(file_of(road("80"), other), drive(80))[3:]) == expected


def test_no_limit_is_given_off_the_map_or_where_the_road_has_none(file_of):
    assert set(given(file_of(road("50")), drive(50, north_m=30))) == {-1}
    unlimited = file_of(road("none", highway="motorway"))
    assert set(given(unlimited, drive(90))) == {-1} and given(unlimited, drive(90), "map_road")[-1] == MOTORWAY


@pytest.mark.parametrize("fault", ["lost", "frozen", "leaping"])
def test_a_bad_fix_ends_the_limit(file_of, fault):
    trip = drive(15)
    trip["lon"][20:40] = {"lost": np.nan, "frozen": trip["lon"][19], "leaping": trip["lon"][20:40] + [0, 4e-4] * 10}[
        fault
    ]
    trip["lat"] += 0 * trip["lon"]
    shown = given(file_of(road("50")), trip)
    assert set(shown[23:40]) == {-1} and shown[19] == shown[-1] == 50


def test_it_lasts_through_a_red_light_but_not_through_a_crawl_or_a_long_stop(file_of):
    content = file_of(road("50"))
    stopped, crawling = (given(content, drive(np.repeat([30, kmh], [10, 200]))) for kmh in (0, 8))
    assert stopped[100] == crawling[15] == 50 and stopped[-1] == crawling[30] == -1


def test_any_chunking_gives_the_same_values(file_of, monkeypatch):
    monkeypatch.setattr(limits, "_BLOCK", 7)
    roads = limit_map.unpack(file_of(way((0, 0), (900, 0), maxspeed="80"), way((900, 0), (3000, 0), maxspeed="50")))
    trip = drive(np.repeat([70, 0, 60], [70, 10, 40]))
    trip["lat"][20:26] = trip["lon"][20:26] = trip["heading_deg"][30] = np.nan
    whole = limits.step(limits.LimitState(), trip, roads)[1]
    assert {50, 80} <= set(whole["judged_limit_kmh"])
    for cuts in (range(121), (0, 21, 22, 45, 75, 120)):
        state, parts = limits.LimitState(), []
        for first, stop in pairwise(cuts):
            state, part = limits.step(state, take(trip, slice(first, stop)), roads)
            parts.append(part)
        np.testing.assert_equal(join(parts), whole)
    np.testing.assert_equal(second_by_second(partial(limits.step, roads=roads), limits.LimitState(), trip), whole)


@pytest.mark.parametrize(
    ("maxspeed", "kmh", "mass_kg", "broken"),
    [("50", 58, 1400, []), ("50", 62, 1400, [50]), ("140", 140, 1400, []), ("130", 120, 7000, [None])],
)
def test_speeding_is_judged_against_the_limit(file_of, maxspeed, kmh, mass_kg, broken):
    trip = drive(np.minimum(kmh, np.arange(30, 270, 4)))
    _, summary = graded(file_of(road(maxspeed)), trip, mass_kg=mass_kg)
    assert [event.limit_kmh for event in summary.events if event.kind == "speed"] == broken


def test_a_driver_has_time_to_slow_down_and_the_map_names_the_road(file_of):
    content = file_of(way((0, 0), (900, 0), maxspeed="80"), way((900, 0), (3000, 0), maxspeed="50"))
    # The sign is passed in second 36.
    slowing, ignoring = (graded(content, drive(np.clip(80 - 3 * (np.arange(80) - 38), low, 80))) for low in (50, 80))
    assert not slowing[1].events and [event.kind for event in ignoring[1].events] == ["speed"]
    assert slowing[1].grade > ignoring[1].grade and ignoring[0]["road"][-1] == URBAN


def test_a_broken_file_fails_its_self_test_and_the_bundle_before_runs(file_of, tmp_path):
    sound = file_of(road("50"))
    planes = zlib.decompress(sound[1:])
    impossible = sound[:1] + zlib.compress(planes[:-1] + b"\x09")
    huge = sound[:1] + zlib.compress(bytes((limit_map.MAX_PIECES + 1) * limit_map.PIECE.itemsize), 1)
    for broken in (
        sound[:-5],
        b"\x02" + sound[1:],
        sound[:1] + bytes(9),
        sound[:1] + zlib.compress(b""),
        impossible,
        huge,
    ):
        files = files_of(factory_parts(), data={limit_map.FILE_NAME: broken})
        bundle = verify(lambda name, _, files=files: files[name])
        with pytest.raises(BundleError, match=r"limits\.bin"):
            try_out(bundle)
    bundles = InstalledBundles(tmp_path)
    bundles.stage(files, 1, bundle.id, None)
    bundles.promote()
    assert bundles.models.limits is None and "limits.bin" in bundles.failure()


def test_unit_and_trainer_give_one_grade_and_a_new_map_regrades(cli, trainer, tmp_path):
    home, out, data = ("--home", tmp_path / "home"), tmp_path / "bundle", ("--data", tmp_path / "data")
    log = write_plain(tmp_path / "log.csv", drive(68, 120))

    def on_trainer():
        with Catalogue(home[1]) as catalogue:
            summary = graded_trips(catalogue, [catalogue.vehicle("van")])[0].summary
        return summary.grade, summary.grade_version

    trainer("import", log, "--vehicle", "van", *home)
    without_map = on_trainer()
    trainer("roads", "import", write_map(tmp_path / "map.osm", road("50")), *home)
    trainer("bundle", "--vehicle", "van", "--out", out, *home)
    shown = cli("replay", log, "--speed", 10_000, "--models", out, *data).output
    assert all(words in shown for words in ("limit 50 km/h", "SLOW DOWN", "68 km/h in a 50 zone", "the speed limit"))
    assert table(cli("export", *data).stdout)[60]["limit_kmh"] == "50"
    (trip,) = json.loads(cli("trips", "--json", *data).stdout)
    assert on_trainer() == (trip["grade"], trip["grade_version"])
    assert trip["grade"] < without_map[0] and trip["grade_version"] != without_map[1]
    trainer("roads", "remove", 1, *home)
    trainer("bundle", "--vehicle", "van", "--out", out, *home)
    assert on_trainer() == without_map and load_models(out).limits is None


def test_a_removal_that_is_cut_short_leaves_no_limits_behind(trainer, tmp_path, monkeypatch):
    trainer("roads", "import", write_map(tmp_path / "map.osm", road("50")))
    monkeypatch.setattr("trainer.services.maps.renew_limits", lambda *_, **__: None)
    trainer("roads", "remove", 1)
    with Catalogue(tmp_path / "home") as catalogue:
        assert data_files.content(catalogue, FLEET, limit_map.FILE_NAME) is None


def test_a_large_map_is_cut_around_where_several_vehicles_drive(trainer, tmp_path, monkeypatch):
    monkeypatch.setattr(limit_map, "MAX_PIECES", 40)
    home, towns = tmp_path / "home", {"shared": 0, "private": 50_000, "largest": 100_000}
    ways = [way((-north_m / 50, north_m), (3000, north_m), maxspeed="50") for north_m in towns.values()]

    def covered():
        with Catalogue(home) as catalogue:
            renew_limits(catalogue, map_changed=False)
            content = data_files.content(catalogue, FLEET, limit_map.FILE_NAME)
        assert len(limit_map.unpack(content).keys) == 40
        return [town for town, north_m in towns.items() if 50 in given(content, drive(50, 200, north_m=north_m))]

    assert "too large" in trainer("roads", "import", write_map(tmp_path / "map.osm", *ways), "--home", home).output
    assert covered() == ["largest"]
    for number, (vehicle, town) in enumerate([("a", "shared"), ("b", "shared"), ("c", "shared"), ("a", "private")]):
        log = write_plain(tmp_path / f"{number}.csv", drive(50, north_m=towns[town]), START + 3600 * number)
        trainer("import", log, "--vehicle", vehicle, "--home", home)
    assert covered() == ["shared"]
