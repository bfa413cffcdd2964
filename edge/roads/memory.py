"""What passes over each stretch have shown: adding them up, forgetting, and the stored form. No I/O happens here."""

import zlib
from collections.abc import Sequence
from math import e
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array, Mask
from edge.roads.stretches import Keys
from edge.signals.slope import MAX_SLOPE_DEG

Count = TypeVar("Count", float, Array)

# Goes up whenever the same trip would give other passes.
FORMAT = 4
MAX_STRETCHES = 1_000_000
# How many of the newest passes count. A fleet's differ more from each other, so it takes more of them to be sure.
OWN_PASSES, FLEET_PASSES = 15.0, 100.0

# Each field is a mean over passes, stored in whole steps of this size.
FIELDS = {
    "kmh": 1.0,
    "kmh_squared": 50.0,
    # These count only in passes that were fast enough to slow down, so divide them by `fast`.
    "fast": 1 / 32,
    "lowest_kmh": 0.5,
    "lowest_kmh_squared": 25.0,
    "slowed": 1 / 32,
    # And these only in passes that slowed.
    "slowed_to_kmh": 1.0,
    "slowed_after_m": 4.0,
    "slowed_climb_m": 0.5,
    "for_bend": 1 / 16,
    "for_lower_limit": 1 / 16,
    "for_crest": 1 / 16,
    "slope_known": 1 / 8,
    "slope_deg": 0.1,
    "braked_ms2": 0.02,
    "braked_ms2_squared": 0.005,
}
_STEPS = np.array(list(FIELDS.values()), np.float32)
_SLOPE = list(FIELDS).index("slope_deg")


class Memory(NamedTuple):
    keys: Keys
    """Sorted, each once."""
    passes: NDArray[np.float32]
    means: NDArray[np.float32]
    """A row for each key, and a column for each of FIELDS."""

    def only(self, kept: Mask) -> "Memory":
        return Memory(self.keys[kept], self.passes[kept], self.means[kept])


EMPTY = Memory(np.empty(0, np.int64), np.empty(0, np.float32), np.empty((0, len(FIELDS)), np.float32))


def merged(memories: Sequence[Memory], remembered_passes: float) -> Memory:
    """Memories as one, given oldest first. Each pass makes the earlier ones on its stretch count for less.

    Merging in any grouping gives the same means, but for rounding.
    """
    memories = [memory for memory in memories if len(memory.keys)]
    if len(memories) < 2:
        return memories[0] if memories else EMPTY
    passes = np.concatenate([memory.passes for memory in memories])
    keys, stretch, later = _grouped(np.concatenate([memory.keys for memory in memories]), passes)
    weights = np.exp(-later / remembered_passes) * counting(passes.astype(float), remembered_passes)
    weight_sums, means = np.bincount(stretch, weights), np.empty((len(keys), len(FIELDS)), np.float32)
    # A field at a time, as all at once would take several times the room of the memory.
    for field in range(len(FIELDS)):
        column = np.concatenate([memory.means[:, field] for memory in memories])
        means[:, field] = np.bincount(stretch, weights * column) / weight_sums
    return Memory(keys, np.bincount(stretch, passes).astype(np.float32), means)


def _grouped(keys: Keys, passes: Array) -> tuple[Keys, NDArray[np.intp], Array]:
    """The distinct keys, each row's place among them, and the passes of the later rows that have its key."""
    order = np.argsort(keys, kind="stable")
    keys, so_far = keys[order], passes[order].cumsum(dtype=float)
    closes = np.append(keys[1:] != keys[:-1], True)
    stretch, later = np.empty(len(keys), np.intp), np.empty(len(keys))
    stretch[order] = in_order = closes.cumsum() - closes
    later[order] = so_far[closes][in_order] - so_far
    return keys[closes], stretch, later


def counting(passes: Count, remembered_passes: float) -> Count:
    """How much this many passes count for, after forgetting."""
    kept: Count = e ** (-passes / remembered_passes)
    return remembered_passes * (1 - kept)


def pack(memory: Memory) -> bytes:
    """The same memory always gives the same bytes."""
    steps = np.rint(memory.means / _STEPS).astype("<i4").T
    # Neighbouring keys are close, and small numbers leave whole planes of bytes empty.
    columns = [np.diff(memory.keys, prepend=0).astype("<u8"), memory.passes.astype("<u4")]
    columns += list(((steps << 1) ^ (steps >> 31)).astype("<u2", order="C"))
    planes = (column.view(np.uint8).reshape(-1, column.itemsize).T.tobytes() for column in columns)
    return bytes([FORMAT]) + zlib.compress(b"".join(planes))


def unpack(data: bytes) -> Memory:
    """Raises a ValueError for bytes that are spoilt, too many, or of another FORMAT."""
    if data[:1] != bytes([FORMAT]):
        raise ValueError("it is a road memory of another version")
    row_bytes, inflater = 8 + 4 + 2 * len(FIELDS), zlib.decompressobj()
    try:
        planes = np.frombuffer(inflater.decompress(data[1:], MAX_STRETCHES * row_bytes + 1), np.uint8)
    except zlib.error as error:
        raise ValueError(f"its road memory is spoilt ({error})") from error
    if not inflater.eof or len(planes) % row_bytes:
        raise ValueError("its road memory is cut short or too large")
    rows = planes.reshape(row_bytes, -1).T
    gaps, passes, folded = (
        np.ascontiguousarray(part).view(kind)
        for part, kind in zip(np.split(rows, [8, 12], axis=1), ("<i8", "<u4", "<u2"), strict=True)
    )
    keys = gaps.ravel().cumsum()
    if (keys[1:] <= keys[:-1]).any() or not passes.all():
        raise ValueError("its road memory is out of order")
    steps = ((folded >> 1) ^ -(folded & 1)).view("<i2")
    means = steps * _STEPS
    # The slope goes into fuel figures. The other means only time a sign.
    if (np.abs(means[:, _SLOPE]) > MAX_SLOPE_DEG + 1).any():
        raise ValueError("its road memory holds an impossible slope")
    return Memory(keys, passes.ravel().astype(np.float32), means)
