"""The marks of private trips, between the driver's keys and the store, where a command can set them too."""

from collections import deque

from edge.store import private_trips
from edge.store.private_trips import NEXT
from edge.store.store import Store

Wish = tuple[str, bool]
TOO_LATE_SHOWN_S = 10


class PrivateMarks:
    """The tick asks for marks and shows them. The recorder's thread stores them, and reads them back."""

    def __init__(self) -> None:
        self.wishes: deque[Wish] = deque()
        """Those not yet on disk, oldest first."""
        self._stored: dict[str, bool] = {}
        self._under_way: str | None = None
        self._last: str | None = None
        self._too_late_s = 0

    def follow(self, under_way: str | None, last: str | None) -> None:
        """Call it once a second, with the ids of the trip under way and of the one before."""
        if under_way and under_way != self._under_way and self._is_marked(NEXT):
            self.wishes.extend([(under_way, True), (NEXT, False)])
        self._under_way, self._last = under_way, last
        self._too_late_s = max(self._too_late_s - 1, 0)

    def toggle(self, standing: bool) -> None:
        """Marks the trip under way, or else the next. A hand that brushes the key on the move clears no mark."""
        trip_id = self._under_way or NEXT
        self.wishes.append((trip_id, not (standing and self._is_marked(trip_id))))

    def mark_last(self) -> None:
        """No key clears this mark, as the next driver could press it."""
        if self._last:
            self.wishes.append((self._last, True))

    def signs(self, standing: bool) -> tuple[str, ...]:
        if self._is_marked(self._under_way or NEXT):
            now: tuple[str, ...] = ("PRIVATE" if self._under_way else "NEXT PRIVATE",)
        else:
            now = ()
        if self._too_late_s:
            return (*now, "LAST ALREADY SENT")
        # Only once it is on disk, since an upload may have been quicker.
        return (*now, "LAST PRIVATE") if standing and self._stored.get(self._last or "") else now

    def write(self, store: Store, wishes: list[Wish]) -> None:
        """Call it in the transaction that saves the trips, and `written` after its commit."""
        for trip_id, private in wishes:
            if not private_trips.mark(store, trip_id, private) and trip_id == self._last:
                self._too_late_s = TOO_LATE_SHOWN_S

    def written(self, count: int) -> None:
        for _ in range(count):
            self.wishes.popleft()

    @property
    def shown(self) -> tuple[str | None, ...]:
        """The trips whose marks `read` reads."""
        return NEXT, self._under_way, self._last

    def read(self, store: Store) -> None:
        self._stored = {trip_id: private_trips.is_marked(store, trip_id) for trip_id in filter(None, self.shown)}

    def store_was_lost(self) -> None:
        self.wishes.extendleft((trip_id, True) for trip_id, private in self._stored.items() if private)

    def _is_marked(self, trip_id: str) -> bool:
        return dict(self.wishes.copy()).get(trip_id, self._stored.get(trip_id, False))
