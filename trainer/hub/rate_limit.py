"""How often a caller may ask, decided without the catalogue."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable

# A month of driving uploads in a few hundred requests.
REQUESTS, PERIOD_S = 2_000, 10


class RateLimit:
    """Limits the requests of each known unit, and of all unknown callers at one address together."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._ends = clock, -math.inf
        self._known: set[bytes] = set()
        self._used: Counter[bytes | str] = Counter()

    def know(self, token: str) -> None:
        self._known.add(_mark(token))

    def spend(self, token: str, address: str) -> int:
        """The seconds that the caller must wait, or 0."""
        if (now := self._clock()) >= self._ends:
            self._ends, self._used = now + PERIOD_S, Counter()
        caller = mark if (mark := _mark(token)) in self._known else address
        self._used[caller] += 1
        return math.ceil(self._ends - now) if self._used[caller] > REQUESTS else 0


def _mark(token: str) -> bytes:
    """The token's hash, as the trainer keeps no credential."""
    return hashlib.sha256(token.encode()).digest()
