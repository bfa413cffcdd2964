"""Merging a long list of stored memories, and then only what has been added to it."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

from edge.roads.memory import EMPTY, Memory, merged, unpack

log = logging.getLogger(__name__)
Name = TypeVar("Name")

# Merging takes several times the room of what is merged, so it is done this many stretches at a time.
BATCH = 15_000
# A bundle's layers could otherwise add up to more than a Pi's memory.
MAX_MERGED = 1_500_000


class RunningMerge(Generic[Name]):
    def __init__(self, remembered_passes: float) -> None:
        self._remembered_passes = remembered_passes
        self._names: list[Name] = []
        self._memory = EMPTY

    def of(self, names: list[Name], read: Callable[[Name], bytes]) -> Memory:
        """The memories with these names, oldest first, as one. Any that is spoilt or too much is left out."""
        goes_on = names[: len(self._names)] == self._names
        parts, waiting, problems = [self._memory if goes_on else EMPTY], 0, []
        for name in names[len(self._names) if goes_on else 0 :]:
            try:
                part = unpack(read(name))
                if len(parts[0].keys) + waiting + len(part.keys) > MAX_MERGED:
                    raise ValueError(f"the road memory would have over {MAX_MERGED:,} stretches")
                parts.append(part)
            except ValueError as error:
                problems.append(f"{name} is left out, as {error}.")
                continue
            if (waiting := waiting + len(parts[-1].keys)) >= BATCH:
                parts, waiting = [merged(parts, self._remembered_passes)], 0
        if problems:
            log.warning("%s%s", problems[0], f" So are {len(problems) - 1} more." if problems[1:] else "")
        self._names, self._memory = names, merged(parts, self._remembered_passes)
        return self._memory
