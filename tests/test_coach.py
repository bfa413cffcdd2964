import numpy as np
import pytest

from edge.coach import arbiter
from edge.coach.cues import CUES, Wanted
from edge.trip import summarise
from edge.vehicle import Vehicle
from tests.helpers import derived, readings, simulated

KEYS = [cue.key for cue in CUES]


def summary(source, models):
    return summarise(derived(source, models), Vehicle(), models)


def cues(values):
    return {KEYS[int(cue)] for cue in values["cue"] if cue == cue}


@pytest.mark.parametrize(
    ("kind", "channels"),
    [
        ("start", {"obd_speed_kmh": [0] * 9 + [12, 24, 36, 48] + [50] * 9}),
        ("brake", {"obd_speed_kmh": [72] * 9 + [57, 42, 27] + [25] * 9}),
        ("corner", {"gps_speed_kmh": 54, "heading_deg": [90] * 9 + [108, 126, 144] + [150] * 9}),
        ("fluctuation", {"obd_speed_kmh": np.rint(70 + 9 * np.sin(np.arange(90) / 1.5))}),
        ("speed", {"obd_speed_kmh": [150] * 20}),
        ("revs", {"obd_speed_kmh": [70] * 20, "rpm": 4800}),
    ],
)
def test_each_harsh_manoeuvre_is_one_event_of_its_kind(models, kind, channels):
    assert [event.kind for event in summary(readings(**channels), models).events] == [kind]


def test_one_bad_reading_is_no_event(models):
    source = readings(obd_speed_kmh=[60] * 9 + [35] + [60] * 19, heading_deg=[90] * 19 + [120] + [90] * 9)
    assert summary(source, models).events == []


def test_grades_fall_as_the_driver_gets_wilder(models):
    calm, brisk, wild = (summary(simulated(aggression=level)[1], models) for level in (0.1, 0.6, 1))
    assert calm.events == []
    assert 100 >= calm.grade > brisk.grade > wild.grade >= 0
    assert calm.grade > 80 and wild.grade < 40


def test_a_high_revving_driver_is_told_to_shift_up_only_where_it_would_not_lug(models):
    values = derived(simulated(aggression=0.8)[1], models)
    arrow = values["shift"] > 0
    assert "shift_up" in cues(values)
    assert (values["upshift_rpm"][arrow] >= 1500).all() and not (values["slope_deg"][arrow] > 3).any()


def test_idling_advice_outwaits_a_red_light(models):
    assert cues(derived(readings(100, obd_speed_kmh=0, rpm=800), models)) == set()
    assert cues(derived(readings(200, obd_speed_kmh=0, rpm=800), models)) == {"stop_idling"}


def test_advice_follows_hard_braking_but_never_an_emergency_stop(models):
    hard = derived(readings(obd_speed_kmh=[72] * 9 + [57, 42, 27] + [27] * 12), models)
    assert cues(hard) == {"look_ahead"} and np.isnan(hard["cue"][:12]).all()
    assert cues(derived(readings(obd_speed_kmh=[90] * 9 + [62, 34, 6] + [0] * 20), models)) == set()


def test_the_arbiter_shows_one_cue_at_a_time_by_priority_and_then_rests():
    wanted = Wanted(np.ones((len(CUES), 130), bool), np.zeros(130, bool), np.zeros(130))
    shown = arbiter.step(arbiter.ArbiterState(), wanted)[1]
    assert np.flatnonzero(shown >= 0).tolist() == [*range(5), *range(60, 65), *range(120, 125)]
    assert shown[[0, 60]].tolist() == [0, 1]
