"""When to ask a silent car whether it is awake. Asking a parked one drains it, and can set off its alarm."""

# Pauses after the car fell silent, or after a hint that it woke.
BACK_OFF_S = (2, 3, 5, 10, 20, 40, 80, 160)
MOVING_S = 5
# Only for a unit that has no hint to go by: no GPS fix, and a voltage that has never been seen to move.
# Each pair is the longest pause, and for how long after parking it holds.
NO_HINT_S = ((20, 900), (60, 4 * 3600), (300, float("inf")))
# A crank pulls the battery down by volts, and charging lifts it by one or two.
VOLT_STEP = 0.4


class WakeSchedule:
    def __init__(self) -> None:
        self._tries = 0
        self._last_try = -float("inf")
        self._since = 0.0
        self._low, self._high = float("inf"), -float("inf")
        self._volts_have_changed = False

    def restart(self, now: float, at_once: bool) -> None:
        self._tries, self._since = 0, now
        self._last_try = -float("inf") if at_once else now

    def note_volts(self, now: float, volts: float | None, parked: bool) -> None:
        if volts is None:
            return
        # Compared with the extremes since the last step, as some alternators take many seconds to come up.
        rose, fell = volts - self._low >= VOLT_STEP, self._high - volts >= VOLT_STEP
        self._low, self._high = (volts, volts) if rose or fell else (min(self._low, volts), max(self._high, volts))
        self._volts_have_changed = self._volts_have_changed or rose or fell
        # A fall is the key going off, unless it is as deep as a starter motor's.
        if parked and (rose or (fell and volts < 11)):
            self.restart(now, at_once=True)

    def due(self, now: float, moving: bool | None) -> bool:
        """Whether to ask the car now. `moving` comes from GPS, and is None without a fix."""
        if moving:
            self._tries = min(self._tries, 2)
            pause: float = MOVING_S
        else:
            pause = BACK_OFF_S[self._tries] if self._tries < len(BACK_OFF_S) else float("inf")
            if moving is None and not self._volts_have_changed:
                pause = min(pause, next(longest for longest, until in NO_HINT_S if now - self._since < until))
        return now - self._last_try >= pause

    def tried(self, now: float) -> None:
        self._tries += 1
        self._last_try = now
