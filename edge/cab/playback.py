"""Showing a finished trip on the display, second by second."""

import time
from collections.abc import Iterator

import numpy as np

from edge.cab.dashboard import Dashboard, lost_signs
from edge.cab.display.screen import Show
from edge.core.readings import Columns
from edge.core.settings import NightMode
from edge.core.trip import Trip
from edge.signals.history import Last, hold
from edge.trips.debrief import Terms, parked
from edge.trips.views import Frame, Silent

# More frames than this in a real second are only flicker.
MAX_FRAMES_PER_S = 20
SUMMARY_S = 4.0


def frames(
    trip: Trip, values: Columns, night: NightMode, terms: Terms, notes: list[str], silent: bool = False
) -> Iterator[Frame]:
    dashboard = Dashboard(night)
    # A sensor that the log never had is not lost.
    obd_quiet_s, gps_quiet_s = (
        np.nan_to_num(hold(Last(), np.fmax(values[one], values[other]))[1].age_s, posinf=0).tolist()
        for one, other in (("obd_speed_kmh", "rpm"), ("gps_speed_kmh", "lat"))
    )
    dark = False
    for second, row in enumerate(np.array(list(values.values())).T):
        now = dict(zip(values, row.tolist(), strict=True))
        dark = dashboard.night(now, trip.start + second)
        view = Silent(recording=True) if silent else dashboard.driving(now, trip.setup.vehicle, second + 1)
        yield Frame(view, lost_signs(obd_quiet_s[second], gps_quiet_s[second]), dark)
    yield Frame(Silent(recording=False) if silent else parked(trip, "TRIP ENDED", terms, notes), night=dark)


def play(trip_frames: Iterator[Frame], show: Show, speed: float, on_screen: bool) -> None:
    started = time.monotonic()
    stride = max(1, int(speed / MAX_FRAMES_PER_S)) if on_screen else 1
    frame = None
    for second, frame in enumerate(trip_frames):
        if second % stride == 0:
            time.sleep(max(started + second / speed - time.monotonic(), 0))
            show(frame)
    if frame and on_screen:
        show(frame)
        time.sleep(SUMMARY_S)
