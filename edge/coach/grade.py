"""The trip grade: the share of a radar triangle that the trip fills."""

import numpy as np

from edge.coach.events import Event
from edge.readings import Columns

MIN_MOVING_S = 10
# Added to every trip's time, so that one event in a two-minute hop is not thirty an hour.
PRIOR_S = 300
# Each of these halves its axis.
EVENTS_PER_HOUR = 20.0
SEVERITY_PER_HOUR = 8.0


def grade(values: Columns, events: list[Event], scores: dict[str, float]) -> int | None:
    """0 to 100, from how often events came, how far past their floors, and how calm the rest was."""
    moving = (values["speed_kmh"] >= 5) & ~np.isnan(values["anomaly"])
    if moving.sum() < MIN_MOVING_S:
        return None
    hours = (moving.sum() + PRIOR_S) / 3600
    frequency = 1 / (1 + len(events) / hours / EVENTS_PER_HOUR)
    severity = 1 / (1 + sum(event.severity - 1 for event in events) / hours / SEVERITY_PER_HOUR)
    usual = np.minimum(values["anomaly"][moving], scores["threshold"]).mean()
    calm = np.clip((scores["threshold"] - usual) / (scores["threshold"] - scores["ordinary"]), 0, 1)
    return round(100 * float(frequency * severity + severity * calm + calm * frequency) / 3)
