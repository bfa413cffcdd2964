"""Watching the agent from outside, through systemd."""

from edge.software.machine import Machine
from edge.software.probation import TRIP, Look
from edge.software.report import contact_file

# A look that comes late, after a long job, says little of the time in between.
LONGEST_LOOK_S = 30


class Watch:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._at_s, self._before = machine, machine.uptime_s(), machine.services()
        self.parked_s = 0.0
        """How long there has been no trip, and no stick in use."""
        self.last_pulse: list[str] = []

    def look(self) -> Look:
        machine, before = self._machine, self._before
        now, at_s = machine.services(), machine.uptime_s()
        seconds, self._at_s, self._before = min(at_s - self._at_s, LONGEST_LOOK_S), at_s, now
        pulse = now.pulse.split()[1:] if now.pulse and now.pulse != before.pulse else None
        if pulse is not None or not now.pulse:
            self.last_pulse = pulse or []
        self.parked_s = 0 if TRIP in self.last_pulse or now.stick_in_use else self.parked_s + seconds
        return Look(
            seconds,
            at_s,
            pulse,
            max(now.restarts - before.restarts, 0),
            len(now.failed_sticks - before.failed_sticks),
            answered=bool(machine.read_users_file(contact_file(machine.data, "answered"), 1)),
            synced=bool(machine.read_users_file(contact_file(machine.data, "synced"), 1)),
        )
