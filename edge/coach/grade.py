"""The trip's grade so far: the share of a radar chart's triangle that its three axes fill, less long idling."""

from typing import NamedTuple

import numpy as np

from edge.coach.events import EXCUSED_S
from edge.coach.losses import LONG_IDLE_S
from edge.core.readings import Array, Columns
from edge.core.series import as_number, fmax, maximum, newest, where
from edge.inference.bundle import ModelEntry
from edge.signals.history import empty_tail, running_sum, total, trailing

# Goes up whenever the same trip and model would get another grade.
FORMULA = 2
AXES = ("frequency", "severity", "calm")
MIN_JUDGED_S = 10
# Every trip starts with this much uneventful, and this much ordinary, driving. One event in a two-minute hop
# is then not thirty an hour.
PRIOR_S, CALM_PRIOR_S, ORDINARY_UNREST = 300, 30, 0.6
# The values at which each axis falls to a half. Events are few, and so partly luck: they weigh less than unrest.
EVENTS_PER_HOUR, SEVERITY_PER_HOUR, HALF_UNREST = 120.0, 50.0, 0.72
# An emergency shows a few seconds after its braking began, so the newest seconds can still be taken back.
PENDING_S = 5
# Emergency stops closer together than this are a habit, and count.
HABIT_S = 600


class Tally(NamedTuple):
    settled: float = 0.0
    pending: Array = empty_tail(PENDING_S + 1, 0)


class GradeState(NamedTuple):
    tallies: tuple[Tally, ...] = (Tally(),) * 6
    repeats: float = 0.0


def version(style_model: ModelEntry, map_id: str | None = None) -> str:
    """Names the formula, style model and speed limits behind a grade. Only grades of one version can be compared."""
    return f"{FORMULA}-{style_model.sha256[:8]}" + (f"-{map_id}" if map_id else "")


def step(state: GradeState, values: Columns) -> tuple[GradeState, Columns]:
    """Gives the axes and `grade`, with `long_idle_s` so far and the points that it cost as `idling_points`."""
    judged, idle_s, counted = values["judged"] > 0, values["idle_s"], 1 - values["excused"]
    # The root lets the steady stretches speak too. A plain mean mostly counts the stops that the road forced.
    unrest = np.sqrt(fmax(values["anomaly"], 0)) * judged
    counts = [as_number(judged), unrest, values["events_opened"], values["events_worsening"]]
    counts += as_number(idle_s > 0), as_number(idle_s > LONG_IDLE_S)
    tallies, sums = zip(*(_tally(*pair, counted) for pair in zip(state.tallies, counts, strict=True)), strict=True)
    seconds, unrests, events, severity, idled_s, long_idle_s = sums
    # A repeat counts as the mildest of events, so braking less never grades better.
    gap_s = values["last_emergency_s"]
    repeats = running_sum(state.repeats, as_number((gap_s > EXCUSED_S) & (gap_s < HABIT_S)))

    hours = (seconds + PRIOR_S) / 3600
    mean_unrest = (unrests + ORDINARY_UNREST * CALM_PRIOR_S) / (seconds + CALM_PRIOR_S)
    frequency = 1 / (1 + (events + repeats) / hours / EVENTS_PER_HOUR)
    mildness = 1 / (1 + severity / hours / SEVERITY_PER_HOUR)
    calm = 1 / (1 + (mean_unrest / HALF_UNREST) ** 4)
    driving = 100 * ((frequency * mildness + mildness * calm + calm * frequency) / 3)
    idling_points = driving * long_idle_s / maximum(seconds + idled_s, 1)
    found = {f"axis_{name}": axis for name, axis in zip(AXES, (frequency, mildness, calm), strict=True)}
    return GradeState(tallies, newest(repeats)), found | {
        "grade": where(seconds + long_idle_s >= MIN_JUDGED_S, driving - idling_points, np.nan),
        "long_idle_s": long_idle_s,
        "idling_points": idling_points,
    }


def _tally(before: Tally, count: Array, counted: Array) -> tuple[Tally, Array]:
    """The sum so far. While `counted` is 0, the pending seconds are left out, and those that settle are dropped."""
    pending, window = trailing(before.pending, count)
    settled = running_sum(before.settled, window[0] * counted)
    return Tally(newest(settled), pending), settled + total(window[1:]) * counted
