"""How far a long action has come."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    done: int
    total: int
    unit: str
    """What is counted, such as `vehicle`."""
    latest: object = None
    """The result for the one that has just been finished."""


OnProgress = Callable[[Progress], None]


def unwatched(progress: Progress) -> None:
    """For a caller that shows no progress."""
