"""The driver's keys: a name while standing, and the voice on or off."""

from collections.abc import Callable, Sequence

from edge.cab.display.keys import Keys
from edge.cab.live import Live

MUTE_KEY, NOBODY_KEY = "m", "0"


class Controls:
    def __init__(self, drivers: Sequence[str] = (), keys: Keys = str, say: Callable[[str], None] | None = None) -> None:
        self._drivers: dict[str, str | None] = {str(number): name for number, name in enumerate(drivers, 1)}
        self._keys, self._say = keys, say
        self.shared = bool(drivers)
        self.muted = False
        self._cue: str | None = None

    def step(self, live: Live, standing: bool, cue: str | None) -> None:
        """Acts on the keys pressed, and speaks a new cue. A driver's key is ignored while the vehicle moves."""
        for key in self._keys().lower():
            if key == MUTE_KEY and self._say:
                self.muted = not self.muted
            elif standing and (key in self._drivers or key == NOBODY_KEY):
                live.name_driver(self._drivers.get(key))
        if cue and cue != self._cue and self._say and not self.muted:
            self._say(cue)
        self._cue = cue

    def prompt(self, driver: str | None) -> tuple[str, ...]:
        choices = (f"[{key} {name}]" if name == driver else f"{key} {name}" for key, name in self._drivers.items())
        return ("DRIVER" if driver else "WHO DRIVES?", *choices) if self.shared else ()
