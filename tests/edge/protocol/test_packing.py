"""The upload format, and what privacy leaves out of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.core.errors import SyncError
from edge.core.readings import CHANNELS, believable, length
from edge.protocol.packing import MAX_SECONDS, MAX_UPLOAD_BYTES, pack, unpack
from edge.signals.track import north_east_m
from edge.sync.privacy import PLACING, shareable
from tests.support.helpers import readings, simulated
from tests.support.uploads import PACKED, TRIP, bomb


def noise(seconds, seed, missing):
    rng = np.random.default_rng(seed)
    values = {name: rng.uniform(channel.low, channel.high, seconds) for name, channel in CHANNELS.items()}
    return believable({name: np.where(rng.random(seconds) < missing, np.nan, v) for name, v in values.items()}, seconds)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 70), st.integers(0, 1000), st.floats(0, 1))
def test_any_readings_come_back_to_the_last_digit(seconds, seed, missing):
    source = noise(seconds, seed, missing)
    np.testing.assert_equal(unpack(pack(TRIP, source))[1], source)


def test_a_drive_comes_back_whole_and_the_worst_day_fits_the_limit():
    np.testing.assert_equal(unpack(pack(TRIP, simulated()[1]))[1], simulated()[1])
    assert len(pack(TRIP, noise(MAX_SECONDS // 100, 0, 0.1))) * 100 < 1.05 * MAX_UPLOAD_BYTES


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(PACKED) - 1), st.integers(0, 255)), min_size=1, max_size=3))
def test_spoilt_bytes_are_refused_or_give_believable_readings(changes):
    data = bytearray(PACKED)
    for place, value in changes:
        data[place] = value
    try:
        upload, found = unpack(bytes(data))
    except SyncError:
        return
    assert length(found) == upload.seconds
    np.testing.assert_equal(found, believable(found, upload.seconds))


def test_readings_that_would_unpack_to_gigabytes_are_refused():
    with pytest.raises(SyncError, match="longer than the trip"):
        unpack(bomb())


def test_only_the_ends_of_a_trip_lose_their_place():
    truth, source = simulated()
    shared = shareable(source, "trimmed")
    from_end_m = np.minimum(truth["along_m"], truth["along_m"][-1] - truth["along_m"])
    for name in source:
        kept = from_end_m > 400 if name in PLACING else from_end_m > -1
        np.testing.assert_equal(shared[name][kept], source[name][kept])
    assert all(np.isnan(shared[name][from_end_m < 250]).all() for name in PLACING)
    assert all(np.isnan(shareable(source, "none")[name]).all() for name in PLACING)
    np.testing.assert_equal(shareable(source, "full"), source)


def test_circling_a_car_park_does_not_use_up_the_private_distance():
    angle = np.append(np.arange(120) / 8, np.full(200, 15.0))
    lat = 48 + (40 * np.sin(angle) + np.append(np.zeros(120), 10 * np.arange(200))) / 111_200
    source = readings(gps_speed_kmh=[18] * 120 + [36] * 200, lat=lat, lon=11 + 40 * np.cos(angle) / 74_600)
    shared = shareable(source, "trimmed")
    assert 250 < np.nanmin(np.hypot(*north_east_m(shared["lat"], shared["lon"], lat[0], source["lon"][0]))) < 270
