"""Following the settings while the agent runs. It works on a thread of its own, as it reads the disk."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from edge.cab.sensor_threads import SensorThreads
from edge.cab.sensor_trial import after_trying
from edge.core.errors import ConfigError, StoreError
from edge.core.files import remember
from edge.core.settings import Flat, SensorSettings
from edge.store import enrolment_file
from edge.store.changes import stamp_of
from edge.store.enrolment_file import load_layers, usual_files
from edge.store.given_settings import GIVEN_FILE, TRIED_FILE, Tried, given_to
from edge.store.setting_layers import SENSOR_KEYS

log = logging.getLogger(__name__)


class SettingsWatch:
    watchful = False

    def __init__(
        self,
        data: Path,
        named: Path | None,
        options: Flat,
        sensors: SensorThreads,
        in_trip: Callable[[], bool],
        clock: Callable[[], float],
    ) -> None:
        """`named` is the unit's own settings file, and `options` are the command line's."""
        self._data, self._named, self._options = data, named, options
        self._sensors, self.in_trip, self._clock = sensors, in_trip, clock
        self._started_with: dict[str, object] = {}
        self._heard_at: dict[str, float] = {}
        files = (*([named] if named else usual_files()), data / enrolment_file.FILE_NAME, data / GIVEN_FILE)
        self._files = list(map(str, files))
        self._stamps = self._stamps_now()
        self._load()
        self._follow_sensors()

    def poll(self, hurried: bool = False) -> None:
        if (stamps := self._stamps_now()) != self._stamps:
            self._stamps = stamps
            try:
                self._load()
            except ConfigError as error:
                log.warning("The settings in use stay. %s", error)
        self._follow_sensors()
        if self._given.told_of:
            self._tell_driver()

    def close(self) -> None:
        """It holds nothing open."""

    def _tell_driver(self) -> None:
        # Not above, as this class starts the sensors before NumPy is loaded.
        from edge.store import positions_told
        from edge.store.store import FILE_NAME, Store

        if positions_told.tell_driver(self._data, self._given, self.config.privacy.positions):
            # The next poll tries again.
            with suppress(StoreError), Store(self._data / FILE_NAME) as store:
                positions_told.note_told(self._data, store, self._given)

    def _load(self) -> None:
        self._layers, self._given = load_layers(self._named, self._data, self._options), given_to(self._data)
        self.config = self._layers.config()
        """The newest. The tick takes it between trips."""
        self._note(replace(self._layers.tried, options=self._options))

    def _stamps_now(self) -> list[object]:
        return list(map(stamp_of, self._files))

    def _follow_sensors(self) -> None:
        for sensor in SENSOR_KEYS:
            settings, answers, now = self.config.sensors, self._sensors.answers(sensor), self._clock()
            if self._started_with.get(sensor) != (own := _concerning(sensor, settings)):
                # A trip loses nothing by the change of a sensor that gives it nothing.
                if not (answers and self.in_trip()):
                    self._sensors.start(sensor, settings, self._layers.fallback(sensor) is not None)
                    self._started_with[sensor], self._heard_at[sensor] = own, self._clock()
                continue
            if answers is not False:
                self._heard_at[sensor] = now
            if answers is not None:
                self._note(after_trying(self._layers, sensor, answers, now - self._heard_at[sensor]))

    def _note(self, tried: Tried) -> None:
        if tried != self._layers.tried:
            remember(self._data / TRIED_FILE, tried)
            self._layers = self._layers._replace(tried=tried)
            self.config = self._layers.config()


def _concerning(sensor: str, settings: SensorSettings) -> object:
    return (settings.gps,) if sensor == "gps" else replace(settings, gps=None)
