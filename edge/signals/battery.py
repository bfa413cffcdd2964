"""The power that the drive battery gives."""

from typing import NamedTuple

from edge.core.readings import Columns
from edge.signals.history import Last, hold

# Loggers and adapters miss a reading for a few seconds now and then.
HOLD_S = 5


class BatteryState(NamedTuple):
    kw: Last = Last()


def step(state: BatteryState, values: Columns) -> tuple[BatteryState, Columns]:
    """`battery_kw` is positive out of the battery, and missing where it is not read."""
    last, held = hold(state.kw, values["battery_a"] * values["battery_v"] / 1000)
    return BatteryState(last), {"battery_kw": held.within(HOLD_S)}
