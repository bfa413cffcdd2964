from functools import partial

import numpy as np
import pytest

from edge.core.readings import (
    CHANNELS,
    ENGINE_CHANNELS,
    GPS_CHANNELS,
    believable,
    believable_second,
    join,
    length,
    take,
)
from edge.core.vehicle import Vehicle
from edge.roads.known import KnownRoads
from edge.roads.passes import passes_of
from edge.signals import cuts
from edge.trips import pipeline
from edge.trips.summary import summarise
from tests.support.helpers import derived, readings, second_by_second, simulated, without


@pytest.mark.parametrize("car", ["petrol", "diesel"])
@pytest.mark.parametrize("largest", [1, 7, 200])
def test_any_chunking_gives_the_same_values(models, car, largest):
    source = without(simulated(car, aggression=0.9)[1])
    for name in GPS_CHANNELS:
        source[name][100:130] = np.nan
    for name in ENGINE_CHANNELS:
        source[name][120:140] = np.nan
    source["obd_speed_kmh"][200] = 240
    setup = pipeline.Setup(Vehicle(fuel="diesel" if "diesel" in car else "petrol"))
    rng, state, parts, done = np.random.default_rng(0), pipeline.start(setup), [], 0
    while done < length(source):
        size = int(rng.integers(1, largest + 1))
        state, values = pipeline.step(state, take(source, slice(done, done + size)), setup, models)
        parts.append(values)
        done += size
    whole, pieces = pipeline.whole_trip(source, setup, models), join(parts)
    assert (whole["gear"] > 0).any() and (whole["cue"] >= 0).any()
    assert_same(pieces, whole)


def assert_same(pieces, whole):
    assert pieces.keys() == whole.keys()
    for name in whole:
        # A loss is the difference of two float32 answers, which onnxruntime rounds otherwise for a single row.
        slack = 1e-5 if name.startswith("lost_") else 1e-6
        np.testing.assert_allclose(pieces[name], whole[name], rtol=1e-5, atol=slack, err_msg=name)


def spoilt(source, seed):
    """With gaps, a speed that is wrong twice for a while, and wild readings on every channel."""
    rng, source = np.random.default_rng(seed), without(source)
    for name, (low, high, _) in CHANNELS.items():
        column = source[name]
        column[rng.random(len(column)) < 0.04] = np.nan
        column[rng.integers(len(column), size=4)] = low, high, 0, rng.uniform(low, high)
        column[rng.integers(len(column)) :][:12] = np.nan
    for name in CHANNELS:
        source[name][100:115] = np.nan
    source["obd_speed_kmh"][np.r_[150:330, 480:600]] *= 0.62
    return source


@pytest.mark.parametrize(
    ("car", "signal", "vehicle"),
    [
        ("petrol", "maf", Vehicle()),
        ("petrol", "map", Vehicle(fuel="e85", displacement_l=1.6, gearbox="manual")),
        ("diesel-automatic", "none", Vehicle(fuel="diesel", mass_kg=3200, gearbox="automatic")),
        ("petrol", "ecu", Vehicle(powertrain="plug-in")),
        ("petrol", "none", Vehicle(powertrain="electric")),
    ],
)
def test_single_seconds_as_scalars_give_what_the_whole_trip_gives(models, car, signal, vehicle):
    clean = simulated(car, aggression=0.9, fuel_signal=signal)[1]
    raw, setup = spoilt(clean, seed=len(signal + car)), pipeline.Setup(vehicle)
    source, roads = believable(raw, length(raw)), KnownRoads(passes_of(clean), passes_of(clean))
    assert_same(second_by_second(lambda _, second: (_, believable_second(second)), None, raw), source)
    assert_same(second_by_second(cuts.step, cuts.CutState(), source), cuts.step(cuts.CutState(), source)[1])

    whole = pipeline.whole_trip(source, setup, models, roads)
    assert all(whole[name].any() for name in ("obd_disbelieved", "bridged_m", "events_opened", "own_passes"))
    step = partial(pipeline.step, setup=setup, models=models, roads=roads)
    assert_same(second_by_second(step, pipeline.start(setup), source), whole)


@pytest.mark.parametrize(
    ("car", "signal", "source", "tolerance"),
    [
        ("petrol", "ecu", "ecu", 0.03),
        ("petrol", "maf", "maf", 0.03),
        ("petrol", "map", "map", 0.05),
        ("diesel", "ecu", "ecu", 0.03),
        ("diesel", "maf", "model", 0.2),
        ("petrol", "none", "model", 0.2),
    ],
)
def test_trip_totals_agree_with_the_simulator(models, car, signal, source, tolerance):
    truth, sensed = simulated(car, fuel_signal=signal)
    vehicle = Vehicle(car, "settings", displacement_l=1.6 if car == "petrol" else 2.0)
    summary = summarise(pipeline.whole_trip(sensed, pipeline.Setup(vehicle), models), vehicle, models)
    assert summary.fuel_source == source
    assert summary.fuel_estimated == (source in ("map", "model"))
    assert summary.distance_km == pytest.approx(truth["along_m"][-1] / 1000, rel=0.01)
    assert summary.fuel_l == pytest.approx(truth["burnt_l"].sum(), rel=tolerance)
    assert summary.co2_kg == pytest.approx(summary.fuel_l * (2.35 if car == "petrol" else 2.68), abs=1e-3)


@pytest.mark.parametrize("lost", [ENGINE_CHANNELS, GPS_CHANNELS], ids=["gps-only", "obd-only"])
def test_either_sensor_alone_gives_a_whole_trip(models, lost):
    truth, sensed = simulated(aggression=0.9)
    summary = summarise(derived(without(sensed, *lost), models), Vehicle(), models)
    assert summary.distance_km == pytest.approx(truth["along_m"][-1] / 1000, rel=0.025)
    assert summary.fuel_l == pytest.approx(truth["burnt_l"].sum(), rel=0.25)
    assert {"start", "brake"} <= {event.kind for event in summary.events}


@pytest.mark.parametrize(
    "vehicle", [Vehicle(mass_kg=12_000), Vehicle(mass_kg=320), Vehicle(displacement_l=11), Vehicle(fuel="other")]
)
def test_a_vehicle_unlike_the_training_cars_gets_no_litres(models, vehicle):
    values = pipeline.whole_trip(readings(60, obd_speed_kmh=60, rpm=1500), pipeline.Setup(vehicle), models)
    summary = summarise(values, vehicle, models)
    assert (summary.fuel_l, summary.fuel_source, summary.co2_kg) == (None, None, None)
    assert summary.distance_km == 1


def test_idling_counts_only_while_the_engine_runs_at_a_standstill(models):
    source = readings(obd_speed_kmh=[0] * 50 + [10] * 10, rpm=[800] * 20 + [0] * 30 + [1500] * 10, maf_gs=3)
    values = derived(source, models)
    assert summarise(values, Vehicle(), models).idle_s == 20
    assert (values["fuel_lph"][20:50] == 0).all()


@pytest.mark.parametrize("mass_kg", [None, 12_000])
def test_scores_that_are_looked_up_are_the_models_own(models, mass_kg):
    values = pipeline.whole_trip(simulated(aggression=0.3)[1], pipeline.Setup(Vehicle(mass_kg=mass_kg)), models)
    np.testing.assert_array_equal(values["anomaly"], models.anomaly.predict(values))
