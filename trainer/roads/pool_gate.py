"""Withholding each stretch's passes until several vehicles have a part in them.

That holds for each later batch too. Or the difference between two days' memories would be one driver's route.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edge.roads import memory
from edge.roads.memory import EMPTY, FLEET_PASSES, MAX_STRETCHES, Memory, merged

LEAST_VEHICLES = 3
# A stretch's witnesses are the keys of its first vehicles, its one driver, and its last day. 0 is none, or several.
_DRIVER, _DAY = LEAST_VEHICLES, LEAST_VEHICLES + 1

Marks = NDArray[np.uint32]


class Driven(NamedTuple):
    passes: Memory
    vehicle: int
    driver: str | None
    day: int


class Withheld(NamedTuple):
    passes: Memory = EMPTY
    witnesses: Marks = np.empty((0, _DAY + 1), np.uint32)
    """A row for each stretch."""

    def rows(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Withheld":
        return Withheld(Memory._make(part[which] for part in self.passes), self.witnesses[which])


def gathered(trips: Sequence[Driven]) -> Withheld:
    """These trips as one batch, given oldest first."""
    passes = merged([trip.passes for trip in trips], FLEET_PASSES)
    witnesses = np.zeros((len(passes.keys), _DAY + 1), np.uint32)
    for trip in trips:
        rows, driver = passes.keys.searchsorted(trip.passes.keys), trip.driver
        mark = zlib.crc32(driver.encode()) | 1 if driver else 0
        witnesses[rows] = _witnessed(witnesses[rows], np.array([trip.vehicle]), mark, trip.day)
    return Withheld(passes, witnesses)


def admit(withheld: Withheld, batch: Withheld) -> tuple[Withheld, Memory]:
    """Adds a batch of later trips. Gives what is still withheld, and what may now be shared."""
    keys, seen = batch.passes.keys, batch.witnesses
    driven_again = np.isin(withheld.passes.keys, keys, assume_unique=True)
    before, witnesses = withheld.rows(driven_again), np.zeros_like(seen)
    witnesses[keys.searchsorted(before.passes.keys)] = before.witnesses
    for vehicles in seen.T[:LEAST_VEHICLES]:
        witnesses = _witnessed(witnesses, vehicles, seen[:, _DRIVER], seen[:, _DAY])
    now = Withheld(merged([before.passes, batch.passes], FLEET_PASSES), witnesses)
    ready = (witnesses[:, LEAST_VEHICLES - 1] != 0) & (witnesses[:, _DRIVER] == 0)
    return _joined(withheld.rows(~driven_again), now.rows(~ready)), now.passes.only(ready)


def since(withheld: Withheld, day: int) -> Withheld:
    """Without the stretches that were last driven before this day, or the oldest if there are too many to store."""
    days = withheld.witnesses[:, _DAY].astype(int)
    newest = np.sort(np.argsort(days, kind="stable")[-MAX_STRETCHES:])
    return withheld.rows(newest[days[newest] >= day])


def pack(withheld: Withheld) -> bytes:
    witnesses = zlib.compress(withheld.witnesses.astype("<u4").T.tobytes(), 1)
    return msgspec.msgpack.encode((memory.pack(withheld.passes), witnesses))


def unpack(data: bytes) -> Withheld:
    """Raises a ValueError for bytes that are spoilt."""
    passes, witnesses = msgspec.msgpack.decode(data, type=tuple[bytes, bytes])
    try:
        columns = np.frombuffer(zlib.decompress(witnesses), "<u4")
    except zlib.error as error:
        raise ValueError(f"its witnesses are spoilt ({error})") from error
    waiting = memory.unpack(passes)
    return Withheld(waiting, columns.reshape(_DAY + 1, len(waiting.keys)).T)


def _witnessed(witnesses: Marks, vehicle: Marks, driver: Marks | int, day: Marks | int) -> Marks:
    """Adds one witness to each row, or the same to all."""
    vehicles = witnesses[:, :LEAST_VEHICLES]
    count = np.count_nonzero(vehicles, axis=1)
    witnesses[:, _DRIVER] = np.where((count == 0) | (witnesses[:, _DRIVER] == driver), driver, 0)
    adds_one = (count < LEAST_VEHICLES) & (vehicles != vehicle[:, None]).all(axis=1)
    witnesses[adds_one, count[adds_one]] = np.broadcast_to(vehicle, len(count))[adds_one]
    witnesses[:, _DAY] = day
    return witnesses


def _joined(one: Withheld, other: Withheld) -> Withheld:
    """Two that have no stretch in common."""
    passes = Memory._make(np.concatenate(parts) for parts in zip(*(each.passes for each in (one, other)), strict=True))
    both = Withheld(passes, np.concatenate((one.witnesses, other.witnesses)))
    return both.rows(np.argsort(passes.keys, kind="stable"))
