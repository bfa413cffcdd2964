"""The Pi's sync service. It starts `softpedal sync` when there is a reason to, and the trainer's port answers.

It runs for as long as the unit does, so it imports only the standard library.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from select import select
from threading import Event, Thread
from typing import Literal
from urllib.parse import urlsplit

from edge.core.errors import OutOfReachError
from edge.store import sync_request
from edge.store.changes import stamp_of

Result = Literal["done", "cut off", "updating"]

LOOK_EVERY_S = 3
# Then the enrolment is read again.
PROBING_S = 60
HANG_UP_S = 0.25
# Between syncs with nothing new on the unit. The longest must stay well below the updater's GO_AHEAD_S.
SHORT_PAUSE_S, LONGEST_PAUSE_S = 30, 300
LONGEST_SYNC_S = 1800
ENROLMENT = "enrolment.json"
# systemd/on-network.sh touches it.
NETWORK_CAME_UP = Path("/run/softpedal-network")


class Lookout:
    def __init__(
        self, data: Path, trainer_answers: Callable[[], bool], sync: Callable[[], Result], clock: Callable[[], float]
    ) -> None:
        self._trainer_answers, self._sync, self._clock = trainer_answers, sync, clock
        self._signs_of_news = (data / sync_request.FILE_NAME, data / ENROLMENT, NETWORK_CAME_UP)
        self._stamps: list[object] = []
        self._pause_s = self._due_s = 0.0

    def look(self) -> None:
        self._note_news()
        if self._clock() < self._due_s:
            return
        if not self._trainer_answers():
            self._pause_s = 0
            return
        # What came during that wait goes with this sync. A trip that ends during the sync gets another.
        self._note_news()
        result = self._sync()
        least_s = LOOK_EVERY_S if result == "cut off" else SHORT_PAUSE_S
        most_s = LONGEST_PAUSE_S if result == "done" else SHORT_PAUSE_S
        self._pause_s = min(max(2 * self._pause_s, least_s), most_s)
        self._due_s = self._clock() + self._pause_s

    def _note_news(self) -> None:
        if (stamps := list(map(stamp_of, self._signs_of_news))) != self._stamps:
            self._stamps, self._pause_s, self._due_s = stamps, 0, 0


def trainer_answers(data: Path) -> bool:
    """Waits a while for any of the trainer's addresses to take a connection. The sync then checks who that is."""
    try:
        urls = map(urlsplit, json.loads((data / ENROLMENT).read_bytes())["urls"])
        addresses = [(url.hostname, url.port) for url in urls]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        # The sync can say what is wrong with the enrolment.
        return True
    answered, until_s = Event(), time.monotonic() + PROBING_S

    def keep_trying(address: tuple[str, int]) -> None:
        while not answered.is_set() and (now_s := time.monotonic()) < until_s:
            if _listens(address):
                answered.set()
            _sleep_until(now_s + LOOK_EVERY_S)

    # A thread each, as looking up a name can take long.
    for address in addresses:
        Thread(target=keep_trying, args=[address], daemon=True).start()
    return answered.wait(PROBING_S)


def run_sync(data: Path) -> Result:
    """Its errors go to this service's log."""
    command = [sys.executable, "-m", "edge", "sync", "--json", "--data", str(data)]
    with suppress(subprocess.TimeoutExpired, ValueError):
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=LONGEST_SYNC_S)
        if done.returncode == OutOfReachError.exit_code:
            return "cut off"
        outcome = json.loads(done.stdout)
        # The trainer should soon hear how new settings or software have fared.
        if outcome["new_settings"] or (outcome["software"] or {}).get("state") in ("fetching", "waiting", "trying"):
            return "updating"
    return "done"


def _listens(address: tuple[str, int]) -> bool:
    """A trainer waits for the caller to speak. A forwarded port with no trainer behind it hangs up."""
    with suppress(OSError, UnicodeError), socket.create_connection(address, LOOK_EVERY_S) as line:
        return not select([line], [], [], HANG_UP_S)[0]
    return False


def _sleep_until(monotonic_s: float) -> None:
    time.sleep(max(monotonic_s - time.monotonic(), 0))


def main() -> None:
    data = Path(os.environ["SOFTPEDAL_DATA"])
    lookout = Lookout(data, lambda: trainer_answers(data), lambda: run_sync(data), time.monotonic)
    while True:
        next_s = time.monotonic() + LOOK_EVERY_S
        lookout.look()
        _sleep_until(next_s)


if __name__ == "__main__":
    main()
