"""Speed from OBD and GPS together, acceleration, cornering and distance."""

from typing import NamedTuple

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns, Mask
from edge.core.series import (
    anywhere,
    as_number,
    clip,
    each,
    maximum,
    minimum,
    missing,
    newest,
    or_else,
    series_like,
    where,
)
from edge.signals import gaps, speed_check
from edge.signals.gaps import GapState
from edge.signals.history import Held, Last, empty_tail, hold, known_mean, running_sum, trailing
from edge.signals.speed_check import DISBELIEVED_FROM, GPS_STILL_KMH, CheckState

# About 0.8 g and 1.2 g: more than road tyres give.
MAX_GAIN_KMH_PER_S = 28.0
MAX_LOSS_KMH_PER_S = 42.0
# A slow adapter skips seconds. An older speed is not shown, or not used for acceleration.
HOLD_S = 2
MAX_DIFFERENCE_S = 4
# A receiver never lags a stop by this much, so above it a zero from the car means a dead sensor.
DEAD_SENSOR_KMH = 30.0
# Tyre wear puts the car's speed a few percent off. GPS corrects it during steady driving.
SCALE_MIN_KMH = 30.0
SCALE_PRIOR_KMH_S = 600.0
# Speeds come in whole km/h, so changes smaller than about one a second are averaged over this long.
SMOOTH_S = 4
SPEED_STEP_MS2 = 0.25
MIN_HEADING_KMH = 10.0
MAX_TURN_DEG_PER_S = 60.0
MAX_LATERAL_MS2 = 10.0


class SpeedFilter(NamedTuple):
    last: Last = Last()
    rejected: bool = False


class MotionState(NamedTuple):
    obd: SpeedFilter = SpeedFilter()
    gps: SpeedFilter = SpeedFilter()
    obd_sum: float = SCALE_PRIOR_KMH_S
    gps_sum: float = SCALE_PRIOR_KMH_S
    speed: Last = Last()
    heading: Last = Last()
    accel_tail: Array = empty_tail(SMOOTH_S)
    check: CheckState = CheckState()
    gap: GapState = GapState()


def step(state: MotionState, values: Columns) -> tuple[MotionState, Columns]:
    gps_filter, gps, gps_change, _ = _reject_jumps(state.gps, values["gps_speed_kmh"])
    dead = (values["obd_speed_kmh"] == 0) & (gps > DEAD_SENSOR_KMH)
    obd_filter, obd, obd_change, obd_seen = _reject_jumps(state.obd, where(dead, np.nan, values["obd_speed_kmh"]))

    comparable = (obd > SCALE_MIN_KMH) & (abs(obd_change) <= 1) & (abs(gps - obd) < DISBELIEVED_FROM * obd)
    obd_sum = running_sum(state.obd_sum, where(comparable, obd, 0.0))
    gps_sum = running_sum(state.gps_sum, where(comparable, gps, 0.0))
    scale: Array = gps_sum / obd_sum

    used = or_else(obd * scale, gps)
    check, verdict = speed_check.step(state.check, where(dead, 0.0, obd), gps, used, values["fix_move_m"])
    wheel = obd
    if anywhere(verdict.disbelieved):
        # Without a fix the car's speed is still used, corrected by the ratio measured against GPS.
        gps = where(verdict.disbelieved & verdict.gps_frozen & (verdict.ratio > 0), np.nan, gps)
        scale = where(verdict.disbelieved, where(missing(gps), verdict.ratio, np.nan), scale)
        wheel = where(verdict.disbelieved, or_else(gps, obd * scale), obd)
    by_car = obd * scale

    fresh = or_else(by_car, where(gps < GPS_STILL_KMH, 0.0, gps))
    last_speed, held = hold(state.speed, fresh)
    speed = held.within(HOLD_S)
    # Acceleration comes from one source at a time, as a switch between OBD and GPS would look like a jolt.
    accel = where(missing(by_car), gps_change, obd_change * scale) / KMH_PER_MS
    accel_tail, recent = trailing(state.accel_tail, accel)
    smooth = accel - clip(accel - known_mean(recent), -SPEED_STEP_MS2, SPEED_STEP_MS2)
    last_heading, lateral = _cornering(state.heading, values["heading_deg"], speed)

    gap, bridged = gaps.step(state.gap, values, fresh, held, HOLD_S)
    driven = (or_else(speed, 0.0) + verdict.correction_kmh_s) / KMH_PER_MS + minimum(bridged, 0)

    sums = newest(obd_sum), newest(gps_sum)
    state = MotionState(obd_filter, gps_filter, *sums, last_speed, last_heading, accel_tail, check, gap)
    return state, {
        "speed_kmh": speed,
        # What the gearbox turns at. It leaves out the GPS correction, so that gear ratios stay put.
        "wheel_kmh": where(obd_seen, wheel, gps),
        "obd_disbelieved": as_number(verdict.disbelieved),
        "accel_ms2": accel,
        "smooth_accel_ms2": smooth,
        "lateral_ms2": lateral,
        # Negative when this second shows that earlier ones counted too far.
        "driven_m": driven,
        "bridged_m": maximum(bridged, 0),
    }


def _reject_jumps(state: SpeedFilter, speeds: Array) -> tuple[SpeedFilter, Array, Array, Mask]:
    """Drops speeds that no vehicle could reach from the last good one.

    Also gives the change in km/h a second, and whether there has been a speed yet.
    """
    last, held = hold(state.last, speeds)
    changes, rejected = _kmh_per_s(speeds, held), False
    if state.rejected or anywhere(out_of_reach(changes)):
        rejected, speeds, follows_jump = _without_jumps(state, speeds)
        last, held = hold(state.last, speeds)
        changes = where(follows_jump, np.nan, _kmh_per_s(speeds, held))
    changes = where(held.age_before_s >= MAX_DIFFERENCE_S, np.nan, changes)
    return SpeedFilter(last, rejected), speeds, changes, held.age_s < np.inf


def _kmh_per_s(speeds: Array, held: Held) -> Array:
    return (speeds - held.before) / (held.age_before_s + 1)


def _without_jumps(state: SpeedFilter, speeds: Array) -> tuple[bool, Array, Mask]:
    """From a jump on, each speed is judged against the one before the jump, until one is within its reach."""
    good, age_s, rejected = float(state.last.value), float(state.last.age_s), state.rejected
    kept, follows_jump = each(speeds), []
    for row, speed in enumerate(kept):
        follows_jump.append(rejected)
        age_s += 1
        if speed == speed:
            if rejected := bool(out_of_reach((speed - good) / age_s)):
                kept[row] = np.nan
            else:
                good, age_s = speed, 0
    return rejected, series_like(speeds, kept), series_like(speeds, follows_jump) > 0


def out_of_reach(kmh_per_s: Array) -> Mask:
    return (kmh_per_s > MAX_GAIN_KMH_PER_S) | (kmh_per_s < -MAX_LOSS_KMH_PER_S)


def _cornering(last: Last, heading: Array, speed: Array) -> tuple[Last, Array]:
    """Sideways acceleration, positive in a right turn."""
    heading = where(speed >= MIN_HEADING_KMH, heading, np.nan)
    last, held = hold(last, heading)
    elapsed = held.age_before_s + 1
    turn = ((heading - held.before + 180) % 360 - 180) / elapsed
    lateral = np.radians(turn) * speed / KMH_PER_MS
    plausible = (elapsed <= 2) & (abs(turn) <= MAX_TURN_DEG_PER_S) & (abs(lateral) <= MAX_LATERAL_MS2)
    return last, where(plausible, lateral, np.nan)
