"""A simulated ECU's bytes for each PID."""

from collections.abc import Collection, Mapping
from math import isnan, nan

from edge.sensors import pids


def support_list(first: int, offered: Collection[int]) -> bytes | None:
    """The list that starts at `first`, or None if the ECU offers nothing that late."""
    if first >= max(offered, default=0):
        return None
    listed = {pid for pid in offered if first < pid < first + 32} | (
        {first + 32} if max(offered) > first + 32 else set()
    )
    return sum(1 << (first + 32 - pid) for pid in listed).to_bytes(4)


def encoded(pid: int, values: Mapping[str, float], maxima: Mapping[int, bytes]) -> bytes | None:
    """These values as one PID's bytes, with one sensor for each channel. None if the PID has none of them."""
    data, done = bytearray(pids.PIDS[pid].size), set()
    for field in pids.PIDS[pid].fields:
        value = values.get(field.channel, nan)
        if not isnan(value) and field.channel not in done:
            done.add(field.channel)
            lowest = -(256**field.size) // 2 if field.signed else 0
            raw = round((value - field.offset) / (pids.stated_scale(pid, maxima) or field.scale))
            raw = min(max(raw, lowest), lowest + 256**field.size - 1)
            data[field.at : field.at + field.size] = raw.to_bytes(field.size, signed=field.signed)
            data[0] |= field.flag
    return bytes(data) if done else None
