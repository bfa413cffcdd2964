import numpy as np
import pytest

from edge.core.readings import join
from edge.signals import cuts
from tests.support.helpers import readings

DRIVING = readings(30, obd_speed_kmh=40, rpm=2000)
STOPPED = readings(2, obd_speed_kmh=0, rpm=800)


def in_trip(*parts):
    return cuts.step(cuts.CutState(), join(parts))[1]["trip_s"] > 0


@pytest.mark.parametrize(
    "wait",
    [
        readings(900, obd_speed_kmh=0, rpm=800),
        readings(180, obd_speed_kmh=0, rpm=0),
        readings(180, gps_speed_kmh=0.5),
        readings(180),
        readings(8, ecu_silent=1),
    ],
    ids=["idling", "stop-start", "gps-only", "adapter-lost", "bus-hiccup"],
)
def test_a_traffic_light_never_ends_a_trip(wait):
    assert in_trip(DRIVING, STOPPED, wait, DRIVING).all()


def test_the_key_going_off_ends_a_trip_within_seconds():
    assert in_trip(DRIVING, STOPPED, readings(60, ecu_silent=1)).sum() == 32 + cuts.KEY_OFF_AFTER_S - 1


def test_a_bus_that_fails_at_speed_is_not_the_key():
    assert in_trip(DRIVING, readings(100, ecu_silent=1)).all()


def test_a_car_that_never_answers_is_not_parked_at_each_light():
    assert in_trip(readings(30, gps_speed_kmh=40, ecu_silent=1), readings(90, gps_speed_kmh=0, ecu_silent=1)).all()


def test_five_still_minutes_end_a_trip():
    assert not in_trip(DRIVING, readings(301, gps_speed_kmh=0))[-1]


def test_a_parked_receivers_wander_is_no_trip():
    assert not in_trip(readings(gps_speed_kmh=np.tile([0, 2, 4], 50))).any()
    assert not cuts.worth_keeping(readings(gps_speed_kmh=[0, 9, 20, 0]))
