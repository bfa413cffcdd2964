"""The cues, and the seconds in which each applies."""

from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from edge.coach import shifting
from edge.coach.losses import LONG_IDLE_S
from edge.coach.shifting import ArrowState
from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns, Mask
from edge.core.series import anywhere, fmax, known, maximum, minimum, newest, where
from edge.core.vehicle import Vehicle
from edge.signals import style
from edge.signals.history import Counts, Last, Windows, empty_tails, highest, hold, lowest, no_flags, running_sum, total


class Cue(NamedTuple):
    key: str
    words: str
    rest_s: int
    """The least time before it is given again."""
    urgent_rest_s: int = 600
    """The same while it is urgent. This rest never grows."""


# In order of priority. Stored trips refer to a cue by its key.
CUES = (
    Cue("shift_down", "SHIFT DOWN", 120),
    Cue("cold_engine", "COLD GO GENTLY", 600),
    Cue("slow_down", "SLOW DOWN", 300, urgent_rest_s=120),
    Cue("ease_off", "EASE OFF", 300),
    Cue("look_ahead", "LIFT EARLIER", 900),
    Cue("shift_up", "SHIFT UP", 240),
    Cue("slow_for_bends", "SLOW FOR BENDS", 300),
    Cue("hold_speed", "HOLD SPEED", 300),
    Cue("stop_idling", "STOP IDLING", 600),
    Cue("well_done", "WELL DONE", 1200),
)

# The least savings that are worth a cue, as shares of the fuel rate.
PULL_SAVING, SPEED_SAVING = 0.1, 0.06
PULL_AFTER_S, SPEED_AFTER_S = 2, 8
# Gaining speed with this much power is brisk in any vehicle. Below the second figure, the foot has eased.
BRISK_W_KG, BRISK_MS2, EASED_MS2 = 22.0, 1.3, 0.3
# Advice on a manoeuvre waits until it is over.
AFTERWARDS_S = 15
# A slowdown that began this soon after the look-ahead sign was warned of.
WARNED_S = 25
BUSY_MS2 = 2.0
# No cue begins in a bend or a slowdown, as it might have to go again at once.
TURNING_MS2, SLOWING_MS2, SLOWING_KMH, SETTLED_S = 1.2, 0.3, 2.0, 2
# This far above the thrifty speed, slowing down cannot mean crawling.
SPEED_MARGIN_KMH = 11.0
# This far above the limit, or the speed that is fast for the vehicle, SLOW DOWN is urgent.
RACING_MARGIN_KMH = 23.0
# Speed wanders if it both rises and falls by this much in all, within this long, on the open road.
WANDER_KMH, WANDER_S, OPEN_ROAD_KMH = 8.0, 40, 45.0
COLD_C = 50.0
# After this long, STOP IDLING is urgent.
PARKED_IDLE_S = 600
PRAISE_AFTER_S, PRAISE_GRADE = 300, 75.0
_NO_TAILS = empty_tails(speed=SPEED_AFTER_S, cruise=WANDER_S, settling=SETTLED_S + 1)
_NO_FLAGS = no_flags(pull=PULL_AFTER_S, racing=SPEED_AFTER_S, unsettled=SETTLED_S)
_NO_FLAGS |= no_flags(brake=AFTERWARDS_S, corner=AFTERWARDS_S, sign=WARNED_S + 2 * AFTERWARDS_S)


class CueState(NamedTuple):
    tails: Columns = _NO_TAILS
    flags: dict[str, bytes] = _NO_FLAGS
    judged_s: float = 0.0
    last_criticised_at: Last = Last(0.0, 0.0)
    arrow: ArrowState = ArrowState()


class Wanted(NamedTuple):
    cues: Mask
    """A row for each of CUES."""
    stale: Mask
    """The same, where a cue no longer holds, and should leave the screen early."""
    urgent: Mask
    """The same, where the waste is so great that a cue comes again sooner, even if it was ignored."""
    barred: Mask
    """The seconds in which no cue may be on the screen."""


def step(state: CueState, values: Columns, vehicle: Vehicle) -> tuple[CueState, Wanted, Array]:
    """Also gives the arrow: 1 for a shift up, -1 for one down, and else 0."""
    recent, count, norms = Windows(state.tails), Counts(state.flags), style.norms(vehicle)
    speed, accel, turning = values["speed_kmh"], values["accel_ms2"], abs(values["lateral_ms2"])
    barred = (accel < -BUSY_MS2) | (turning > BUSY_MS2) | (values["excused"] + values["lift"] > 0)
    lost_kmh = recent("settling", speed)[0] - speed
    slowing = (values["smooth_accel_ms2"] < -SLOWING_MS2) | (lost_kmh > SLOWING_KMH)
    settled = (count("unsettled", slowing | barred) == 0) & ~(turning > TURNING_MS2)
    arrow_state, arrow, shift_due = shifting.arrow(state.arrow, values, vehicle, settled, barred)

    modelled = values["demand_lph"] > 0
    brisk = (accel > BRISK_MS2 * norms.share_of_g) & (accel * speed / KMH_PER_MS > BRISK_W_KG * norms.share_of_g)
    revving = (values["lost_hard_pull"] > PULL_SAVING * values["demand_lph"]) & (values["excess_rpm"] > 0)
    pulling = count("pull", (brisk | revving) & modelled & (accel > EASED_MS2)) == PULL_AFTER_S
    pushing = pulling | (values["harsh_start"] + values["harsh_revs"] > 0)
    eased = ~(accel > EASED_MS2) & (values["harsh_revs"] == 0)
    cold = (values["coolant_c"] < COLD_C) & np.bool_(not vehicle.drivetrain.has_motor)

    fast = speed >= norms.thrifty_kmh + SPEED_MARGIN_KMH
    spare_lph = values["lost_speed"] - SPEED_SAVING * values["demand_lph"]
    wasting = total(recent("speed", where(fast, spare_lph, np.nan))) > 0
    excess_kmh = fmax(values["excess_kmh"], speed - norms.fast_kmh)
    racing = count("racing", excess_kmh > RACING_MARGIN_KMH) == SPEED_AFTER_S
    cruise = recent("cruise", where((speed >= OPEN_ROAD_KMH) & ~barred, speed, np.nan))
    braked = (count("brake", values["harsh_brake"] > 0) > 0) & (count("sign", values["lift"] > 0) == 0)
    wanted = {
        "shift_down": shift_due < 0,
        "cold_engine": pushing & cold,
        "slow_down": wasting | racing | (values["harsh_speed"] > 0),
        "ease_off": pushing & ~cold,
        "look_ahead": braked,
        "shift_up": shift_due > 0,
        "slow_for_bends": count("corner", values["harsh_corner"] > 0) > 0,
        "hold_speed": (_wanders(cruise) & modelled) | (values["harsh_fluctuation"] > 0),
        "stop_idling": values["idle_s"] >= LONG_IDLE_S,
    }
    judged_s = running_sum(state.judged_s, values["judged"])
    criticised = reduce(or_, wanted.values())
    last_criticised_at, criticised_at = hold(state.last_criticised_at, where(criticised, judged_s, np.nan))
    earned = (judged_s - criticised_at.value >= PRAISE_AFTER_S) & (values["grade"] >= PRAISE_GRADE)
    wanted["well_done"] = earned & (values["judged"] > 0)

    stale = {
        "shift_down": shift_due >= 0,
        "cold_engine": eased,
        "slow_down": ~fast & (values["excess_kmh"] == 0),
        "ease_off": eased,
        "look_ahead": slowing,
        "shift_up": shift_due <= 0,
        "hold_speed": ~(speed > style.JAM_KMH),
        "stop_idling": values["idle_s"] == 0,
    }
    urgent = {"slow_down": racing, "stop_idling": values["idle_s"] >= PARKED_IDLE_S}
    never = speed > np.inf
    wanted_rows, stale_rows, urgent_rows = (
        np.array([masks.get(cue.key, never) for cue in CUES]) for masks in (wanted, stale, urgent)
    )
    state = CueState(recent.tails, count.tails, newest(judged_s), last_criticised_at, arrow_state)
    return state, Wanted(wanted_rows & ~stale_rows & settled, stale_rows, urgent_rows, barred), arrow


def _wanders(speeds: Array) -> Mask:
    """Whether each window of speeds has two swings or more. Steps of 4 s leave out the flicker of whole km/h."""
    # A window with a second off the open road has none.
    if not anywhere(whole := known(total(speeds))):
        return whole
    changes = speeds[7::4] - speeds[3:-4:4]
    gained, lost = total(maximum(changes, 0)), total(maximum(-changes, 0))
    # One dip, as for a bend or a slower vehicle, moves the speed by no more than twice its range.
    return (minimum(gained, lost) >= WANDER_KMH) & (gained + lost > 2 * (highest(speeds) - lowest(speeds)))
