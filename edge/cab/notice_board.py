"""Which notice the screen shows, and whether a driver has had time to read it."""

from collections.abc import Callable
from pathlib import Path

from edge.store import notices
from edge.trips.views import Note

# Without a break. The longest notice has about thirty words.
READ_S = 12
TURN_S = 5


class NoticeBoard:
    """`refresh` runs on the disk's thread and `pick` on the tick's, which thus touches no file."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self.is_visible: Callable[[], bool] = lambda: False
        """Whether frames reach a screen that is showing them."""
        self._visible = False
        self._due: dict[str, notices.Notice] = {}
        self._read: dict[str, str] = {}
        self._showing: notices.Notice | None = None
        self._shown_s = 0

    def refresh(self, files_changed: bool) -> None:
        if not (files_changed or self._due):
            return
        for topic, key in self._read.copy().items():
            if topic in self._due:
                notices.note_read(self._data, topic, key)
        self._due = notices.due(self._data)
        self._visible = bool(self._due) and self.is_visible()

    def pick(self, may_read: bool, in_trip: bool, second: int) -> Note | None:
        """Call it once a second. What must be read waits for a trip, as only then is somebody in the seat."""
        due, before, self._showing = self._due if may_read else {}, self._showing, None
        if passing := [notice for notice in due.values() if notice.key is None]:
            notice = passing[second // TURN_S % len(passing)]
            return Note(notice.title, notice.text)
        for topic, notice in due.items():
            if in_trip and notice.key is not None and self._read.get(topic) != notice.key:
                self._shown_s = self._shown_s + 1 if self._visible and notice == before else 0
                self._showing = notice
                if self._shown_s >= READ_S:
                    self._read[topic] = notice.key
                return Note(notice.title, notice.text)
        return None
