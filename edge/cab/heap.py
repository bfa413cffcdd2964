"""Keeping the agent's memory close to what it uses. It loads in bursts, and then runs for hours on little."""

import sys
from contextlib import suppress

# From glibc's malloc.h.
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_OWN_MAPPING_FROM_BYTES = 64 * 1024


def keep_heap_small() -> None:
    """Has freed arrays go back to the system at once, and all threads share one heap. Only glibc can be told so."""
    if sys.platform == "linux":
        import ctypes

        with suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, _OWN_MAPPING_FROM_BYTES)
            mallopt(_M_ARENA_MAX, 1)
