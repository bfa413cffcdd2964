import numpy as np
import pytest

from edge.core.readings import GPS_CHANNELS
from tests.support.helpers import derived, readings, simulated, without


def test_gps_corrects_the_cars_speed_error(models):
    values = derived(readings(300, obd_speed_kmh=105, gps_speed_kmh=100), models)
    assert values["speed_kmh"][-1] == pytest.approx(100, abs=0.2)
    assert np.abs(values["accel_ms2"][1:]).max() == 0


def test_the_step_from_one_speed_source_to_the_other_is_no_acceleration(models):
    values = derived(readings(obd_speed_kmh=[80] * 5 + [np.nan] * 10 + [80] * 5, gps_speed_kmh=65), models)
    assert not (np.abs(values["accel_ms2"]) > 0).any()


@pytest.mark.parametrize("lie", [[240], [240, 240], [0], [0, 0, 0]])
def test_an_impossible_speed_is_no_acceleration(models, lie):
    values = derived(readings(obd_speed_kmh=[100] * 5 + lie + [100] * 9, rpm=2500), models)
    assert not (np.abs(values["accel_ms2"]) > 0).any()
    assert np.nanmax(values["speed_kmh"]) == values["speed_kmh"][-1] == 100


def test_a_dead_speed_sensor_gives_way_to_gps(models):
    assert (derived(readings(10, obd_speed_kmh=0, gps_speed_kmh=70), models)["speed_kmh"] == 70).all()


def test_a_speed_expires(models):
    speed = derived(readings(obd_speed_kmh=[50] + [np.nan] * 5), models)["speed_kmh"]
    np.testing.assert_array_equal(speed, [50, 50, 50, np.nan, np.nan, np.nan])


def test_distance_spans_a_short_gap_but_not_a_long_one(models):
    def km(gap_s):
        return derived(readings(obd_speed_kmh=[36] * 10 + [np.nan] * gap_s + [36] * 10), models)["trip_km"][-1]

    assert km(30) == pytest.approx(0.5)
    assert km(200) == pytest.approx(0.22)


def test_positions_span_a_long_gap(models):
    lat = 48 + np.arange(220) * 10 / 111_200
    lat[10:210] = np.nan
    source = readings(gps_speed_kmh=36 + 0 * lat, lat=lat, lon=11)
    assert derived(source, models)["trip_km"][-1] == pytest.approx(2.2, abs=0.04)


def test_a_right_turn_through_north_is_steady_positive_cornering(models):
    values = derived(readings(gps_speed_kmh=36, heading_deg=np.arange(330, 400, 10) % 360), models)
    np.testing.assert_allclose(values["lateral_ms2"][1:], 10 * np.radians(10))


def test_no_cornering_at_walking_pace(models):
    assert np.isnan(derived(readings(gps_speed_kmh=4, heading_deg=[0, 40, 10, 50]), models)["lateral_ms2"]).all()


def test_slope_follows_known_hills_through_receiver_noise(models):
    truth, sensed = simulated()
    slope = derived(sensed, models)["slope_deg"]
    known = ~np.isnan(slope)
    assert known.mean() > 0.9
    assert np.corrcoef(slope[known], truth["slope_deg"][known])[0, 1] > 0.6
    assert np.abs(slope - truth["slope_deg"])[known].mean() < 1


def climb(count=60):
    metres = 15.0 * np.arange(count)
    return readings(gps_speed_kmh=54, lat=48 + metres / 111_200, lon=11, alt_m=100 + 0.05 * metres)


def test_uphill_is_positive_and_a_leap_in_height_is_no_hill(models):
    source = climb()
    source["alt_m"][30:] += 40
    slope = derived(source, models)["slope_deg"]
    np.testing.assert_allclose(slope[10:], np.degrees(np.arctan(0.05)), rtol=0.09)


def test_slope_expires_after_gps_is_lost(models):
    source = climb()
    source["obd_speed_kmh"][:] = 54
    for name in GPS_CHANNELS:
        source[name][30:] = np.nan
    assert np.isnan(derived(source, models)["slope_deg"][40:]).all()
    assert np.isnan(derived(without(climb(), "alt_m"), models)["slope_deg"]).all()
