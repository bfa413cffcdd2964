"""Putting the live agent together from the real clock, ports and disk."""

import secrets
import signal
from pathlib import Path
from threading import Event

from edge.cab.agent import Agent
from edge.cab.cab_parts import BetweenTrips, Cab
from edge.cab.display.screen import is_visible
from edge.cab.head_start import HeadStart
from edge.cab.live import Live
from edge.cab.recorder import Recorder
from edge.core.notify import tell_systemd
from edge.core.vehicle import Specs
from edge.health.board import Board
from edge.health.watch import PERIOD_S, Watch
from edge.sensors.clock import SystemClock, boot_id
from edge.sensors.worker import start_polling
from edge.store.installed_bundles import InstalledBundles

SETTINGS_PERIOD_S = 2.0
UPKEEP_LEAD_S = 0.8


def run_unit(data: Path, started: HeadStart, bundle: Path | None, cab: Cab) -> None:
    """Runs the agent until SIGINT or SIGTERM, and then closes the trip."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    bundles = InstalledBundles(data, bundle)
    bundles.refresh()
    recorder = Recorder(data, bundles)
    recorder.notices.is_visible = lambda: cab.has_display and is_visible()
    memory = recorder.recall()
    live = Live(Specs(), bundles, memory.profiles, memory.trips, lambda: secrets.token_hex(6))
    sensors, settings = started.sensors, started.settings
    settings.in_trip = lambda: live.open is not None
    config = settings.config
    agent = Agent(SystemClock(stop), sensors.obd, sensors.gps, live, recorder, *cab.parts_for(config))
    between_trips = BetweenTrips(cab, agent, live, config)

    def after_tick() -> None:
        tell_systemd(f"READY=1\nWATCHDOG=1\nSTATUS={agent.pulse()}".encode())
        agent.use_sensors(sensors.obd, sensors.gps)
        between_trips.follow(settings.config)

    start_polling(settings, SETTINGS_PERIOD_S, UPKEEP_LEAD_S, stop)
    watch = Watch(data, boot_id(), Board(), lambda: agent.seen, lambda: settings.config.sensors.obd)
    watching = start_polling(watch, PERIOD_S, UPKEEP_LEAD_S, stop)
    recorder.start()
    try:
        agent.run(after_tick, started.readings.hand_over())
    finally:
        stop.set()
        sensors.stop()
        recorder.stop()
        watching.join()
    watch.note_clean_stop()
