"""An agent that follows its settings, with sensors that answer only at the addresses which a test names."""

from edge.cab.cab_parts import BetweenTrips, Cab
from edge.cab.display.voice import Voice
from edge.cab.settings_watch import SettingsWatch
from tests.support.cab import Unit


class FittedSensors:
    def __init__(self, fitted):
        self.fitted, self.addresses = fitted, {}

    def start(self, sensor, settings, on_trial):
        self.addresses[sensor] = getattr(settings, sensor)

    def answers(self, sensor):
        return self.addresses[sensor] in self.fitted if self.addresses.get(sensor) else None


class FollowingUnit(Unit):
    def __init__(self, folder, models, *arguments, fitted=(), **options):
        super().__init__(folder, models, *arguments, **options)
        self.recorder.notices.is_visible = lambda: True
        self.sensors = FittedSensors(set(fitted))
        self.watch = SettingsWatch(folder, None, {}, self.sensors, lambda: bool(self.live.open), self.clock.monotonic)
        cab = Cab(lambda units: self.frames.append, str, Voice(), has_display=True)
        self.between_trips = BetweenTrips(cab, self.agent, self.live, self.watch.config)
        flush = self.recorder.flush
        self.recorder.flush = lambda: (flush(), self.watch.poll(), self.between_trips.follow(self.watch.config))

    def wait(self, seconds):
        for _ in range(seconds):
            self.clock.now += 1
            self.watch.poll()
