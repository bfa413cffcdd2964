"""The screen, sound and keys, and handing new settings to the running agent."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from edge.cab.agent import Agent
from edge.cab.controls import Controls
from edge.cab.dashboard import Dashboard
from edge.cab.display.keys import Keys
from edge.cab.display.screen import Show
from edge.cab.display.voice import Voice
from edge.cab.live import Live
from edge.core.measures import UnitsName
from edge.core.settings import Config
from edge.trips.debrief import terms_of


class Cab(NamedTuple):
    show_in: Callable[[UnitsName], Show]
    keys: Keys
    voice: Voice
    has_display: bool

    def parts_for(self, config: Config) -> tuple[Dashboard, Show, Controls]:
        coach = config.coach
        say, chime = self.voice.say if coach.speech else None, self.voice.chime if coach.chime else None
        dashboard = Dashboard(config.display.night, terms_of(config), config.logs.zone())
        return dashboard, self.show_in(config.display.units), Controls(coach, self.keys, say, chime)

    def reaches_driver(self, config: Config) -> bool:
        heard = (config.coach.speech and shutil.which("espeak-ng")) or (config.coach.chime and shutil.which("aplay"))
        return self.has_display or bool(heard)


class BetweenTrips:
    """Changes the settings only while no trip is open, so that each trip has one set of them."""

    def __init__(self, cab: Cab, agent: Agent, live: Live, config: Config) -> None:
        self._cab, self._agent, self._live, self._config = cab, agent, live, config
        live.use_settings(config.vehicle, config.coach.silent, cab.reaches_driver(config))

    def follow(self, config: Config) -> None:
        if config is not self._config and self._live.open is None:
            if config != self._config:
                self._agent.use_screen(*self._cab.parts_for(config))
                self._live.use_settings(config.vehicle, config.coach.silent, self._cab.reaches_driver(config))
            self._config = config
