"""gpsd as a source of readings, through gpsd-py3."""

import logging
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from math import inf
from threading import Lock, Timer
from typing import Literal, NamedTuple

import gpsd

from edge.core.errors import ConfigError, SensorError
from edge.core.measures import KMH_PER_MS

log = logging.getLogger(__name__)
logging.getLogger("gpsd").setLevel(logging.ERROR)

GpsStatus = Literal["connecting", "no gpsd", "no fix", "ok"]

REPLY_S = 3.0
RECONNECT_S = 2.0
# A polled fix is up to a second old already.
EXPIRES_S = 2.5
# At walking pace a receiver's heading is noise.
HEADING_MIN_KMH = 6.0
TRUSTED_FIXES = 3
# For this long after a fix came in parts, the next ones are expected to.
IN_PARTS_S = 10.0
# Once whole fixes have come in step with the polls for this long, one poll a second finds each of them. If one is
# then early or late, they come close to that poll, and will for a while.
IN_STEP_S, IN_STEP_AGAIN_S = 10.0, 600.0
# gpsd-py3 raises bare Exceptions, and whatever indexing a strange reply leads to.
_LIBRARY_ERRORS = Exception


class Fix(NamedTuple):
    utc_s: float
    received: float
    values: dict[str, float]


def parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ConfigError(f"The GPS address is {text!r}. Give gpsd's HOST:PORT, such as 127.0.0.1:2947, or off.")
    return host, int(port)


class GpsSource:
    """Readings from gpsd. `poll` runs on its own thread; the tick calls `take`, which never waits.

    gpsd-py3 keeps its connection in module globals, so a process can have only one of these open.
    """

    def __init__(self, address: tuple[str, int], clock: Callable[[], float], reply_s: float = REPLY_S) -> None:
        self._address, self._clock, self._reply_s = address, clock, reply_s
        self.status: GpsStatus = "connecting"
        self.problem = ""
        self.trusted: Fix | None = None
        """The newest fix whose time can set the calendar."""
        self._connected = False
        self._reconnect_at = self._advanced_at = self._completed_at = -float("inf")
        self._newest_utc_s: float | None = None
        self._taken_utc_s = -float("inf")
        self._newest: Fix | None = None
        self._newest_is_3d = False
        self._run_of_3d = 0
        self._fixes: deque[Fix] = deque(maxlen=6)
        self._lock = Lock()
        self._polls: deque[tuple[float, float | None]] = deque(maxlen=3)
        self._in_step_from = clock() + IN_STEP_S

    @property
    def watchful(self) -> bool:
        """Whether more of the newest fix may come. gpsd shows the whole of it only until the next one begins."""
        fix = self._newest
        return fix is not None and self._clock() - fix.received < 1 and not _is_complete(fix.values)

    def period_s(self) -> float:
        return 1.0 if self._clock() >= self._in_step_from else 0.5

    def take(self) -> dict[str, float]:
        """The fix one second after the last one taken, so that ticks and fixes never slip by one."""
        now = self._clock()
        with self._lock:
            fresh = [fix for fix in self._fixes if now - fix.received <= EXPIRES_S]
            if fresh and self.watchful and now - self._completed_at < IN_PARTS_S:
                fresh.pop()
            fresh = [fix for fix in fresh if fresh[-1].utc_s - fix.utc_s < 1.5]
            if not fresh:
                return {}
            chosen = min(reversed(fresh), key=lambda fix: abs(fix.utc_s - self._taken_utc_s - 1))
            while self._fixes.popleft() is not chosen:
                pass
        self._taken_utc_s = chosen.utc_s
        return dict(chosen.values)

    def poll(self, hurried: bool = False) -> None:
        if not self._connected and self._clock() < self._reconnect_at:
            return
        try:
            self._record(self._current())
        except SensorError as error:
            self.close()
            self._reconnect_at = self._clock() + RECONNECT_S
            self._report("no gpsd", str(error))

    def close(self) -> None:
        self._connected = False
        _shut_socket()
        for handle in (gpsd.gpsd_stream, gpsd.gpsd_socket):
            with suppress(OSError, AttributeError):
                handle.close()

    def _current(self) -> "gpsd.GpsResponse | None":
        try:
            if not self._connected:
                # The library makes its socket and reads from it in one call, with no timeout.
                watchdog = Timer(self._reply_s, _shut_socket)
                watchdog.daemon = True
                watchdog.start()
                try:
                    gpsd.connect(*self._address)
                finally:
                    watchdog.cancel()
                gpsd.gpsd_socket.settimeout(self._reply_s)
                self._connected = True
            return gpsd.get_current()
        # The library raises these when gpsd has no receiver, or the receiver has sent nothing yet.
        except (UserWarning, IndexError):
            return None
        except _LIBRARY_ERRORS as error:
            reason = error.strerror if isinstance(error, OSError) and error.strerror else "no sensible answer"
            raise SensorError("gpsd at {}:{}: ".format(*self._address) + reason) from error

    def _record(self, reply: "gpsd.GpsResponse | None") -> None:
        now, utc_s = self._clock(), None
        if reply is not None and reply.mode >= 2:
            with suppress(ValueError, TypeError):
                utc_s = datetime.fromisoformat(reply.time).timestamp()
        if reply is None or utc_s is None:
            self._run_of_3d = 0
        else:
            self._add(Fix(utc_s, now, _values(reply)), is_3d=reply.mode == 3)
        self._check_step(now, utc_s)
        if now - self._advanced_at <= EXPIRES_S:
            self._report("ok", "the receiver has a fix")
        else:
            self._report("no fix", "gpsd answers, and has no current fix")

    def _check_step(self, now: float, utc_s: float | None) -> None:
        """Compares a fix's time with that which the poll of a second ago gave. With no fix, there is none to miss."""
        earlier = next((utc for at, utc in self._polls if abs(now - at - 1) < 0.25), None)
        self._polls.append((now, utc_s))
        if utc_s is not None and (earlier is None or abs(utc_s - earlier - 1) > 0.4 or self.watchful):
            has_slipped = earlier is not None and now >= self._in_step_from
            self._in_step_from = max(self._in_step_from, now + (IN_STEP_AGAIN_S if has_slipped else IN_STEP_S))

    def _add(self, report: Fix, is_3d: bool) -> None:
        """Begins a new fix, or completes the newest. A slow serial line spreads one over most of a second."""
        earlier_utc_s, self._newest_utc_s = self._newest_utc_s, report.utc_s
        with self._lock:
            # gpsd repeats its last fix long after the receiver has gone, so only a new time proves one.
            if earlier_utc_s is not None and earlier_utc_s != report.utc_s:
                if not (self._newest_is_3d and 0 < report.utc_s - earlier_utc_s < 5):
                    self._run_of_3d = 0
                self._newest, self._newest_is_3d, self._advanced_at = report, False, report.received
                self._fixes.append(report)
            if self._newest is None:
                return
            if report.values.keys() - self._newest.values.keys():
                self._completed_at = report.received
            self._newest.values.update(report.values)
        if is_3d and not self._newest_is_3d:
            self._newest_is_3d = True
            self._run_of_3d += 1
            if self._run_of_3d >= TRUSTED_FIXES:
                self.trusted = self._newest

    def _report(self, status: GpsStatus, problem: str) -> None:
        self.status = status
        if problem != self.problem:
            self.problem = problem
            log.info("GPS: %s.", problem)


def _values(reply: "gpsd.GpsResponse") -> dict[str, float]:
    """A reply as readings. The library gives int 0 for a missing speed or heading, and 0.0 for a position or height."""
    values = {"lat": reply.lat, "lon": reply.lon} if reply.lat and reply.lon else {}
    if reply.mode == 3 and reply.alt:
        values["alt_m"] = reply.alt
    # `speed()` would give 0 whenever the error estimate is larger than the speed.
    if reply.hspeed or isinstance(reply.hspeed, float):
        values["gps_speed_kmh"] = speed = reply.hspeed * KMH_PER_MS
        if (reply.track or isinstance(reply.track, float)) and speed >= HEADING_MIN_KMH:
            values["heading_deg"] = reply.track
    return values


def _is_complete(values: dict[str, float]) -> bool:
    return "alt_m" in values and ("heading_deg" in values or values.get("gps_speed_kmh", inf) < HEADING_MIN_KMH)


def _shut_socket() -> None:
    with suppress(OSError, AttributeError):
        gpsd.gpsd_socket.shutdown(socket.SHUT_RDWR)
