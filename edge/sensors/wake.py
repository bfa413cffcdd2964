"""When to ask a silent car whether it is awake. Asking a parked one drains it, and can set off its alarm."""

# Pauses after the car fell silent, or after a hint that it woke.
BACK_OFF_S = (2, 3, 5, 10, 20, 40, 80, 160)
MOVING_S = 5
# Only for a unit that has no hint to go by: no GPS fix, and a voltage that has never been seen to move.
BLIND_S = 300
# A crank pulls the battery down by volts, and charging lifts it by one or two.
VOLT_STEP = 0.4


class WakeSchedule:
    def __init__(self) -> None:
        self._tries = 0
        self._last_try = -float("inf")
        self._volts: float | None = None
        self._volts_move = False

    def restart(self, now: float, at_once: bool) -> None:
        self._tries = 0
        self._last_try = -float("inf") if at_once else now

    def note_volts(self, now: float, volts: float | None, parked: bool) -> None:
        if volts is None:
            return
        change = 0.0 if self._volts is None else volts - self._volts
        self._volts = volts
        if abs(change) >= VOLT_STEP:
            self._volts_move = True
            # A fall is the key going off, unless it is as deep as a starter motor's.
            if parked and (change > 0 or volts < 11):
                self.restart(now, at_once=True)

    def due(self, now: float, moving: bool | None) -> bool:
        """`moving` is the word of GPS, and None without a fix."""
        if moving:
            self._tries = min(self._tries, 2)
            pause: float = MOVING_S
        elif self._tries < len(BACK_OFF_S):
            pause = BACK_OFF_S[self._tries]
        else:
            pause = BLIND_S if moving is None and not self._volts_move else float("inf")
        return now - self._last_try >= pause

    def tried(self, now: float) -> None:
        self._tries += 1
        self._last_try = now
