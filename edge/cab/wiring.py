"""Putting the live agent together from the real clock, ports and disk."""

import os
import secrets
import signal
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event

from edge.cab.agent import Agent
from edge.cab.controls import Controls
from edge.cab.dashboard import Dashboard
from edge.cab.display.screen import Show, is_visible
from edge.cab.live import Live
from edge.cab.recorder import Recorder
from edge.core.settings import BLUETOOTH_PORT, Config
from edge.health.board import Board
from edge.health.watch import Watch
from edge.sensors.clock import SystemClock, boot_id
from edge.sensors.gps import GpsSource
from edge.sensors.obd import ObdSource, open_elm
from edge.sensors.profile_reader import ProfileReader
from edge.sensors.worker import start_polling
from edge.store.folder import sole_agent
from edge.store.installed_bundles import InstalledBundles
from edge.trips.debrief import terms_of

# Time enough for a CAN round, or for speed and rpm on K-line, before the tick takes them.
OBD_LEAD_S = 0.55
GPS_PERIOD_S, GPS_LEAD_S = 0.5, 0.05
WATCH_LEAD_S = 0.7


def tell_systemd(message: bytes) -> None:
    """Sends an sd_notify message. It never waits, and does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(message, socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


def run_unit(
    data: Path,
    config: Config,
    bundle: Path | None,
    obd_port: str | None,
    gps_address: tuple[str, int] | None,
    show: Show,
    controls: Controls,
    profile: ProfileReader | None = None,
    reaches_driver: bool = True,
    on_screen: bool = False,
) -> None:
    """Runs the agent until SIGINT or SIGTERM, and then closes the trip."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with sole_agent(data):
        bundles = InstalledBundles(data, bundle)
        bundles.refresh()
        recorder = Recorder(data, bundles)
        recorder.notices.is_visible = lambda: on_screen and is_visible()
        memory = recorder.recall()
        obd = gps = None
        if obd_port:
            obd = ObdSource(partial(open_elm, obd_port, config.sensors.baud, config.sensors.bluetooth), time.monotonic)
            obd.protocol, obd.profile = memory.car.protocol, profile
            obd.schedule.asks_when_parked = config.sensors.ask_when_parked
            start_polling(obd, 1.0, OBD_LEAD_S, stop)
        if gps_address:
            gps = GpsSource(gps_address, time.monotonic)
            start_polling(gps, GPS_PERIOD_S, GPS_LEAD_S, stop)
        live = Live(
            config.vehicle,
            bundles,
            memory.profiles,
            memory.trips,
            lambda: secrets.token_hex(6),
            config.coach.silent,
            reaches_driver,
        )
        dashboard = Dashboard(config.display.night, terms_of(config))
        agent = Agent(SystemClock(stop), obd, gps, live, recorder, dashboard, show, controls)
        wireless = "://" in (obd_port or "") or obd_port == BLUETOOTH_PORT
        watch = Watch(data, boot_id(), Board(), lambda: agent.seen, wireless)
        watching = start_polling(watch, 1.0, WATCH_LEAD_S, stop)
        recorder.start()
        try:
            agent.run(partial(tell_systemd, b"READY=1\nWATCHDOG=1"))
        finally:
            stop.set()
            recorder.stop()
            watching.join()
        watch.note_clean_stop()
