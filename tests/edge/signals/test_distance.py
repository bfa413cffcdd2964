"""Distance keeps to what the positions allow: at stops, through tunnels, and against a false speed."""

import numpy as np
import pytest

from edge.core.readings import join, take
from edge.core.vehicle import Vehicle
from edge.signals import cuts, derive
from edge.simulator.receiver import sentences
from edge.trips.summary import summarise
from tests.support.helpers import START, derived, iso, readings
from tests.support.logs import load, text

BLOCK = np.concatenate((np.arange(0, 50, 5), np.full(40, 50), np.arange(50, 0, -5), np.zeros(45)))
TOWN = np.tile(BLOCK, 4)[:-44]
ROAD = 80 + np.rint(3 * np.sin(np.arange(700) / 9))


def lat_of(kmh):
    return 48 + np.cumsum(kmh) / 3.6 / 111_190


def csv(seconds, **columns):
    rows = ([iso(START + n), *("" if np.isnan(v[n]) else v[n] for v in columns.values())] for n in seconds)
    return text([["time", *columns], *rows])


def placed(kmh):
    return {"lat": lat_of(kmh), "lon": 11 + 0 * kmh}


def km(drives, models):
    return [derived(drive.readings, models)["trip_km"][-1] for drive in drives]


def gpx(seconds, kmh):
    lat = lat_of(kmh)
    points = "".join(f'<trkpt lat="{lat[n]}" lon="11"><time>{iso(START + n)}</time></trkpt>' for n in seconds)
    return f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>"


def nmea(seconds, kmh):
    fixes = ({"lat": lat_of(kmh)[n], "lon": 11, "alt_m": 9, "gps_speed_kmh": kmh[n], "heading_deg": 0} for n in seconds)
    return b"".join(sentences(fix, START + n) for fix, n in zip(fixes, seconds, strict=True))


FORMS = pytest.mark.parametrize(
    "form", [gpx, nmea, lambda seconds, kmh: csv(seconds, speed_kmh=kmh, **placed(kmh))], ids=["gpx", "nmea", "csv"]
)


@FORMS
@pytest.mark.parametrize("metres", [10, 20, 50, 200])
def test_a_point_every_so_many_metres_adds_no_distance_at_stops(tmp_path, models, form, metres):
    along, seconds = np.cumsum(TOWN) / 3.6, [0]
    for second, reached in enumerate(along):
        if reached - along[seconds[-1]] >= metres:
            seconds.append(second)
    assert km(load(tmp_path, form(seconds, TOWN)), models) == [pytest.approx(along[seconds[-1]] / 1000, rel=0.03)]


@FORMS
def test_a_tunnel_is_part_of_its_trip(tmp_path, models, form):
    drives = load(tmp_path, form([*range(100), *range(600, 700)], ROAD))
    assert km(drives, models) == [pytest.approx(ROAD.sum() / 3600, rel=0.01)]


@pytest.mark.parametrize("written", ["nothing", "the last fix", "the last place and no speed"])
def test_a_tunnel_whose_rows_go_on_is_part_of_its_trip(tmp_path, models, written):
    columns = {"gps_speed_kmh": ROAD.copy(), **placed(ROAD)}
    for values in columns.values():
        values[100:600] = np.nan if written == "nothing" else values[99]
    if written == "the last place and no speed":
        columns["gps_speed_kmh"][100:600] = 0
    assert km(load(tmp_path, csv(range(700), **columns)), models) == [pytest.approx(ROAD.sum() / 3600, rel=0.01)]


@FORMS
@pytest.mark.parametrize("unseen_s", [0, 40])
def test_a_logger_that_was_off_while_parked_gives_two_trips(tmp_path, models, form, unseen_s):
    kmh = np.concatenate((ROAD[: 100 + unseen_s], np.zeros(900 - unseen_s), ROAD[:100]))
    drives = load(tmp_path, form([*range(100), *range(1000, 1100)], kmh))
    assert km(drives, models) == [pytest.approx(2.23, abs=0.03)] * 2


@pytest.mark.parametrize(("kmh_unseen", "trips"), [(80, 1), (2, 2)])
@pytest.mark.parametrize("size", [1, 1000])
def test_in_the_cab_the_next_fix_tells_a_tunnel_from_a_garage(kmh_unseen, trips, size):
    kmh = np.repeat([80.0, kmh_unseen, 80.0], [20, 420, 20])
    seen = np.where((np.arange(460) < 20) | (np.arange(460) >= 440), 1, np.nan)
    source, state, counts = readings(gps_speed_kmh=kmh * seen, lat=lat_of(kmh) * seen, lon=11), cuts.CutState(), []
    for first in range(0, 460, size):
        state, cut = cuts.step(state, take(source, slice(first, first + size)))
        counts += cut["trip_s"].tolist()
    assert counts.count(1) == trips and (0 in counts) == (trips == 2)


@pytest.mark.parametrize("factor", [1 / 3.6, 1 / 1.609, 0.8, 1.25, 1.609])
@pytest.mark.parametrize("with_gps_speed", [True, False])
def test_a_logs_false_obd_speed_is_overruled_and_named(tmp_path, models, caplog, factor, with_gps_speed):
    columns = {"speed_kmh": np.rint(TOWN * factor), **placed(TOWN)} | (
        {"gps_speed_kmh": TOWN} if with_gps_speed else {}
    )
    assert km(load(tmp_path, csv(range(len(TOWN)), **columns)), models) == [pytest.approx(TOWN.sum() / 3600, rel=0.02)]
    assert "log.dat: GPS contradicts its OBD speed" in caplog.text


def test_sparse_fixes_overrule_a_speed_in_the_wrong_unit(tmp_path, models):
    drives = load(tmp_path, csv(range(0, 700, 30), speed_kmh=np.rint(ROAD / 1.609), **placed(ROAD)))
    assert km(drives, models) == [pytest.approx(ROAD[:691].sum() / 3600, rel=0.02)]


def test_a_receivers_speed_in_the_wrong_unit_gives_way_to_its_positions(tmp_path, models):
    drives = load(tmp_path, csv(range(700), gps_speed_kmh=ROAD * 3.6, **placed(ROAD)))
    assert km(drives, models) == [pytest.approx(ROAD.sum() / 3600, rel=0.01)]


@pytest.mark.parametrize("held_s", [3, 8])
def test_positions_that_are_slow_to_change_cast_no_doubt(tmp_path, models, caplog, held_s):
    lat = lat_of(TOWN)[np.arange(len(TOWN)) // held_s * held_s]
    drives = load(tmp_path, csv(range(len(TOWN)), speed_kmh=TOWN, lat=lat, lon=11 + 0 * lat))
    assert km(drives, models) == [pytest.approx(TOWN.sum() / 3600, rel=0.005)]
    assert not caplog.text


def failing(fault):
    obd = {"mph": np.rint(ROAD / 1.609), "stuck": ROAD.copy(), "dead": ROAD.copy()}[fault]
    if fault != "mph":
        obd[200:500] = 60 if fault == "stuck" else 0
    return readings(obd_speed_kmh=obd, gps_speed_kmh=ROAD, rpm=2000, maf_gs=10, **placed(ROAD))


@pytest.mark.parametrize("fault", ["mph", "stuck", "dead"])
def test_in_the_cab_a_false_speed_costs_no_distance_and_no_fuel(models, fault):
    values = derived(failing(fault), models)
    summary = summarise(values, Vehicle(), models)
    assert summary.distance_km == pytest.approx(ROAD.sum() / 3600, rel=0.01)
    assert summary.fuel_l == pytest.approx(700 * 10 / 14.7 / 745, rel=0.01)
    assert summary.obd_disbelieved_s > 200
    assert values["obd_disbelieved"][-1] == (fault == "mph")


def test_a_speed_in_miles_still_serves_in_a_tunnel(models):
    source = failing("mph")
    for name in ("gps_speed_kmh", "lat", "lon"):
        source[name][200:] = np.nan
    assert derived(source, models)["trip_km"][-1] == pytest.approx(ROAD.sum() / 3600, rel=0.01)


@pytest.mark.parametrize(
    "gps", [np.roll(TOWN, 4), np.where(np.arange(len(TOWN)) > 30, 50, TOWN), 0 * TOWN], ids=["late", "frozen", "zero"]
)
def test_a_poor_receiver_casts_no_doubt(models, gps):
    obd = TOWN + (TOWN > 0) * (np.arange(len(TOWN)) % 2)
    assert not derived(readings(obd_speed_kmh=obd, gps_speed_kmh=gps), models)["obd_disbelieved"].any()


@pytest.mark.parametrize("size", [1, 13])
def test_any_chunking_gives_the_same_verdict_and_distance(size):
    source = failing("stuck")
    for name in source:
        source[name][[*range(50, 70), *range(380, 460)]] = np.nan
    states, parts = (), []
    for first in range(0, 700, size):
        *states, values = derive.movement(take(source, slice(first, first + size)), *states)
        parts.append(values)
    whole = derive.movement(source)[2]
    assert whole["obd_disbelieved"].any() and whole["bridged_m"].any()
    for name, values in join(parts).items():
        np.testing.assert_allclose(values, whole[name], atol=1e-6, err_msg=name)
