"""The look-ahead sign: a slowdown is likely, and lifting off now would roll the vehicle into it."""

from math import inf, nan
from typing import NamedTuple

from edge.coach import rolling
from edge.core.readings import Array, Columns
from edge.core.series import as_number, each, maximum, newest, series_like
from edge.core.vehicle import Vehicle
from edge.roads import outlook
from edge.roads.outlook import Slowdown
from edge.signals.history import empty_tail, running_least, running_sum, trailing
from edge.signals.style import EASY_LATERAL_MS2

MIN_KMH = 42.0
# The chance that a sign needs. A longer roll saves more, so for a slowdown as far off as this, a little less will do.
LIKELY, RISKED, FAR_M = 0.845, 0.1, 350.0
UNLIKELY = 0.3
# Where fewer passes slowed, it is not worth working out the chance.
LEAST_SHARE = 0.15
# A loss of this much speed in one second, or in two, is slowing down. Less can be the steps of whole km/h.
SLOWING_KMH, SLOWING_IN_TWO_KMH, BRAKING_KMH = 1.7, 2.5, 3.6
# A pedal within this much of the lowest that it has read is let go.
RELEASED_PCT = 2.0
LEAST_SHOWN_S, MOST_SHOWN_S, REST_S = 3, 20, 10
# A few signs can be saved up, and another is earned every so often: 24 in any hour at the most.
SAVED_UP, EARNED_EVERY_S = 4, 180.0
# For each sign that has been spent and not earned again, the next must be this much more likely.
LIKELIER = 0.03
# A sign is ignored if the driver has not lifted by then. After so many in a row, the rest is long, and doubles.
HEEDED_WITHIN_S, PATIENCE, BACKED_OFF_S, MAX_DOUBLINGS = 6, 5, 240, 2
_OF_THE_MOMENT = ("pedal_pct", "wheel_kw", "fuel_lph", "lateral_ms2", "excused")


class Sign(NamedTuple):
    since: int
    reason: int
    slowest_at_m: float


class Signs(NamedTuple):
    """The sign that shows, and when the next one may."""

    ignored: int = 0
    """How many in a row the driver has ignored."""
    showing: Sign | None = None
    next_at: float = 0.0
    next_at_m: float = 0.0
    all_earned_at: float = 0.0


class LiftState(NamedTuple):
    signs: Signs = Signs()
    second: int = 0
    speeds: Array = empty_tail(3)
    along_m: float = 0.0
    resting_pct: float = inf


class Moment(NamedTuple):
    second: int
    along_m: float
    speed_kmh: float
    gain_kmh: float
    """In the last second."""
    slowing: bool
    """Also where that cannot be told."""
    lifted: bool
    busy: bool


def step(state: LiftState, values: Columns, vehicle: Vehicle) -> tuple[LiftState, Columns]:
    """Gives `lift`, `lift_reason` and `signs_ignored`."""
    speed, signs = values["speed_kmh"], state.signs
    tail, speeds = trailing(state.speeds, speed)
    along = running_sum(state.along_m, values["driven_m"])
    resting = running_least(state.resting_pct, values["pedal_pct"])
    reasons, ignored = [], []
    promising = (speed >= MIN_KMH) & (maximum(values["own_slowed"], values["fleet_slowed"]) >= LEAST_SHARE)
    for row, may_raise in enumerate(each(promising)):
        now = state.second + row
        if signs.showing:
            signs = _kept_or_ended(signs, _moment(now, row, values, speeds, along, resting, vehicle), values, row)
        elif may_raise and now >= signs.next_at and along.item(row) >= signs.next_at_m:
            signs = _raised(signs, _moment(now, row, values, speeds, along, resting, vehicle), values, row, vehicle)
        reasons.append(signs.showing.reason if signs.showing else nan)
        ignored.append(signs.ignored)
    state = LiftState(signs, state.second + speed.size, tail, newest(along), newest(resting))
    reason = series_like(speed, reasons)
    return state, {"lift": as_number(reason >= 0), "lift_reason": reason, "signs_ignored": series_like(speed, ignored)}


def _moment(
    second: int, row: int, values: Columns, speeds: Array, along: Array, resting: Array, vehicle: Vehicle
) -> Moment:
    earlier, before, speed = speeds.reshape(3, -1)[:, row].tolist()
    pedal_pct, wheel_kw, fuel_lph, lateral_ms2, excused = (values[name].item(row) for name in _OF_THE_MOMENT)
    holding = speed - before > -SLOWING_KMH and speed - earlier > -SLOWING_IN_TWO_KMH
    # Cruise control also leaves the pedal at rest, but then the wheels are driven.
    released = pedal_pct < resting.item(row) + RELEASED_PCT and wheel_kw < 0
    fuel_cut = fuel_lph == 0 and not vehicle.drivetrain.has_motor
    busy = abs(lateral_ms2) > EASY_LATERAL_MS2 or excused > 0
    return Moment(second, along.item(row), speed, speed - before, not holding, released or fuel_cut, busy)


def _raised(signs: Signs, now: Moment, values: Columns, row: int, vehicle: Vehicle) -> Signs:
    spent = max(signs.all_earned_at - now.second, 0) / EARNED_EVERY_S
    if now.slowing or now.lifted or now.busy or spent > SAVED_UP - 1:
        return signs
    ahead = outlook.slowdown_ahead(*outlook.passes_at(values, row), now.speed_kmh, now.gain_kmh)
    if not (ahead and ahead.chance >= _needed_chance(ahead, spent) and rolling.is_due(ahead, now.speed_kmh, vehicle)):
        return signs
    sign = Sign(now.second, ahead.reason, now.along_m + ahead.after_m)
    return signs._replace(showing=sign, all_earned_at=now.second + (spent + 1) * EARNED_EVERY_S)


def _needed_chance(ahead: Slowdown, spent: float) -> float:
    return LIKELY - RISKED * min(ahead.after_m / FAR_M, 1) + LIKELIER * spent


def _kept_or_ended(signs: Signs, now: Moment, values: Columns, row: int) -> Signs:
    sign, ignored = signs.showing, signs.ignored
    assert sign is not None
    age_s = now.second - sign.since
    if now.slowing or (now.lifted and age_s >= LEAST_SHOWN_S):
        heeded = age_s <= HEEDED_WITHIN_S and now.gain_kmh > -BRAKING_KMH
        ignored = 0 if heeded else ignored + 1
    elif _has_passed(sign, now, values, row):
        ignored += age_s > HEEDED_WITHIN_S
    else:
        return signs
    rest_s = REST_S if ignored < PATIENCE else BACKED_OFF_S * 2 ** min(ignored - PATIENCE, MAX_DOUBLINGS)
    return Signs(ignored, None, now.second + rest_s, sign.slowest_at_m, signs.all_earned_at)


def _has_passed(sign: Sign, now: Moment, values: Columns, row: int) -> bool:
    """Whether the moment is over, or the vehicle is on a stretch where others drove on."""
    if now.busy or now.second - sign.since >= MOST_SHOWN_S or now.along_m >= sign.slowest_at_m:
        return True
    own, fleet = outlook.passes_at(values, row)
    # A second without a fix calls nothing off.
    if now.second - sign.since < LEAST_SHOWN_S or not own.counting + fleet.counting:
        return False
    ahead = outlook.slowdown_ahead(own, fleet, now.speed_kmh, now.gain_kmh)
    return ahead is None or ahead.chance < UNLIKELY
