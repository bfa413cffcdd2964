"""The 1 Hz loop that ties sensors, pipeline, store and screen together."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from edge.cab.controls import Controls
from edge.cab.dashboard import LOST_AFTER_S, Dashboard, lost_signs
from edge.cab.early_readings import Second
from edge.cab.live import Live
from edge.cab.recorder import Recorder
from edge.cab.shift import Moment
from edge.core.parking import PARKED_AFTER_S, STOPPING_KMH
from edge.core.readings import Columns, as_floats, believable_second
from edge.core.trip import Anchor, ClockSource
from edge.health.verdict import NO_ECU, Check, faults, in_a_line, of_gps, of_obd
from edge.health.watch import Seen
from edge.sensors.clock import is_synchronised
from edge.sensors.ecu import CarFacts
from edge.sensors.gps import GpsSource
from edge.sensors.obd import ObdSource
from edge.signals.cuts import GPS_MOVING_KMH
from edge.software import probation
from edge.trips import figures
from edge.trips.views import Driving, Frame, Parked, Silent, View, Waiting

log = logging.getLogger(__name__)

CLOCK_JUMP_S = 3.0
# Any faster, and the driver's eyes belong on the driving screen.
UNDER_WAY_KMH = 3.0


class Clock(Protocol):
    boot: str

    def monotonic(self) -> float: ...
    def wall(self) -> float: ...

    def wait(self, seconds: float) -> bool:
        """Sleeps. Returns False once the agent is to stop."""


class Agent:
    def __init__(
        self,
        clock: Clock,
        obd: ObdSource | None,
        gps: GpsSource | None,
        live: Live,
        recorder: Recorder,
        dashboard: Dashboard,
        show: Callable[[Frame], None],
        controls: Controls,
    ) -> None:
        self._clock, self._obd, self._gps = clock, obd, gps
        self._live, self._recorder, self._dashboard, self._show = live, recorder, dashboard, show
        self._controls = controls
        controls.shifts.shift = recorder.shift
        self._obd_quiet_s = self._gps_quiet_s = LOST_AFTER_S
        self.seen = Seen()
        self._moved = self._has_driven = self._obd_disbelieved = False
        self._shown_kind: object = None
        self._shown_since_s = 0.0

    def use_sensors(self, obd: ObdSource | None, gps: GpsSource | None) -> None:
        self._obd, self._gps = obd, gps

    def use_screen(self, dashboard: Dashboard, show: Callable[[Frame], None], controls: Controls) -> None:
        """Takes those for new settings. Call it between trips."""
        controls.muted, controls.shifts.shift = self._controls.muted, self._controls.shifts.shift
        self._dashboard, self._show, self._controls = dashboard, show, controls

    def run(self, alive: Callable[[], None] = lambda: None, earlier: Iterable[Second] = ()) -> None:
        """Ticks on the whole seconds of the monotonic clock, so that no delay ever adds up.

        The `earlier` seconds are recorded first. It is too late to show or say anything of them.
        """
        due = math.floor(self._clock.monotonic()) + 1
        for second, from_obd, from_gps in earlier:
            self._note_car()
            self._advance(believable_second(from_obd | from_gps), second)
            due = second + 1
        while self._clock.wait(due - self._clock.monotonic()):
            missed = int(self._clock.monotonic() - due)
            # Seconds lost to a stall are recorded as missing. PARKED_AFTER_S of them end any trip, so that is enough.
            for second in range(due, due + min(missed, PARKED_AFTER_S)):
                self._advance(believable_second({}), second)
            due += max(missed, 0)
            self.tick(due)
            alive()
            # Last, or the two threads would take turns at every system call.
            self._recorder.request_flush()
            due += 1
        self._live.finish()

    def tick(self, monotonic_s: float) -> None:
        from_obd = self._obd.take() if self._obd else {}
        from_gps = self._gps.take() if self._gps else {}
        readings = believable_second(from_obd | from_gps)
        self._obd_quiet_s = 0 if from_obd.keys() & {"obd_speed_kmh", "rpm", "battery_a"} else self._obd_quiet_s + 1
        self._gps_quiet_s = 0 if from_gps else self._gps_quiet_s + 1
        if self._obd and (from_gps or self._gps_quiet_s >= LOST_AFTER_S):
            self._obd.moving = from_gps.get("gps_speed_kmh", 0) > STOPPING_KMH if from_gps else None
        self._note_car()
        self._recorder.monotonic_s = monotonic_s
        anchor = self._recorder.anchor = self._anchor()
        values = self._advance(readings, monotonic_s)
        disbelieved = values is not None and bool(values["obd_disbelieved"])
        if disbelieved and not self._obd_disbelieved:
            log.warning("GPS contradicts the OBD speed, so GPS is used. Check the adapter.")
        self._obd_disbelieved = disbelieved
        now = values or as_floats(readings)
        in_trip = values is not None
        self.seen = self._see(in_trip and now["speed_kmh"] >= GPS_MOVING_KMH, in_trip and now["rpm"] > 0)
        timed = anchor.source == "gps" or is_synchronised()
        night = self._dashboard.night(now, anchor.utc_at(monotonic_s) if timed else None)
        view, standing = self._view(now, self.seen.checks), values is None or now["speed_kmh"] < 1
        self._take_keys(anchor, monotonic_s, standing, now["coolant_c"])
        self._controls.sound(view)
        prompt = self._controls.prompt(self._live.driver) if standing else ()
        signs = (*self._recorder.marks.signs(standing), *self._signs())
        may_read = standing and not (isinstance(view, Driving) and figures.advice(view))
        view = self._recorder.notices.pick(may_read, self._live.open is not None, int(monotonic_s)) or view
        self._show(Frame(view, signs, night, prompt, self._age_of(view, monotonic_s), self._live.driver or ""))

    def _age_of(self, view: View, monotonic_s: float) -> int:
        """The seconds since this kind of view came up, so that a summary starts on its first page."""
        kind = type(view), view.title if isinstance(view, Parked) else ""
        if kind != self._shown_kind:
            self._shown_kind, self._shown_since_s = kind, monotonic_s
        return int(monotonic_s - self._shown_since_s)

    def _see(self, moving: bool, engine_runs: bool) -> Seen:
        obd, gps = self._obd, self._gps
        holds = {
            probation.ADAPTER: obd and obd.status in ("ok", "no car"),
            probation.ECU: self._obd_quiet_s < LOST_AFTER_S,
            probation.GPSD: gps and gps.status in ("ok", "no fix"),
            probation.GPS: self._gps_quiet_s < LOST_AFTER_S,
            probation.STORAGE: self._recorder.is_saving,
            probation.TRIP: self._live.open,
            probation.MOVING: moving,
        }
        self._recorder.sensor_checks = of_obd(obd.status, obd.findings) if obd else of_obd(None)
        receiver = of_gps(gps.status, gps.problem) if gps else of_gps(None, "")
        checks = [*self._recorder.sensor_checks, receiver, *self._recorder.own_checks]
        return Seen(checks, moving or engine_runs, [word for word, is_so in holds.items() if is_so])

    def pulse(self) -> str:
        """What systemd is told of the newest tick."""
        return " ".join([f"{self._recorder.monotonic_s:.0f}", *self.seen.words])

    def _take_keys(self, anchor: Anchor, monotonic_s: float, standing: bool, coolant_c: float) -> None:
        moment = Moment(anchor.boot, monotonic_s, anchor.utc_at(monotonic_s) if anchor.source == "gps" else None)
        self._controls.shifts.follow(self._live, moment, coolant_c)
        self._controls.take_keys(self._live, self._recorder.marks, standing, moment)
        self._recorder.shift = self._controls.shifts.shift

    def _advance(self, readings: Columns, monotonic_s: float) -> dict[str, float] | None:
        before, self._live.calibrations = self._live.open, self._recorder.calibrations
        self._live.roads = self._recorder.roads
        self._live.follow_trial(self._recorder.silent_until)
        values = self._live.step(readings, self._car(), monotonic_s)
        if self._live.open is not before:
            self._moved = False
            if self._live.open:
                self._recorder.track(self._live.open)
            log.info("A trip has %s.", "started" if self._live.open else "ended")
        return values

    def _note_car(self) -> None:
        if self._obd and self._obd.status == "ok":
            self._recorder.car = self._obd.facts

    def _car(self) -> CarFacts:
        """The facts of the car that last answered, without fuel or powertrain until a car answers in this run."""
        remembered = self._recorder.car
        return remembered if self._obd and self._obd.facts.protocol else replace(remembered, fuel=None, powertrain=None)

    def _anchor(self) -> Anchor:
        """Ties the monotonic clock to GPS time or, until there is any, to the system clock."""
        old, fix = self._recorder.anchor, self._gps.trusted if self._gps else None
        source: ClockSource = "gps" if fix else "system"
        monotonic_s, utc_s = (fix.received, fix.utc_s) if fix else (self._clock.monotonic(), self._clock.wall())
        if old and old.source == source and abs(old.utc_at(monotonic_s) - utc_s) < CLOCK_JUMP_S:
            return old
        return Anchor(self._clock.boot, monotonic_s, utc_s, source)

    def _view(self, values: dict[str, float], checks: Sequence[Check]) -> View:
        current, trips = self._live.open, self._live.trips
        if current:
            self._moved = self._moved or values["speed_kmh"] >= UNDER_WAY_KMH
            self._has_driven = self._has_driven or self._moved
        if self._live.silent:
            why = _why_silent(self._live.silent_until)
            if self._moved:
                return Silent(recording=True, notes=why)
            if current or trips:
                return Silent(current is not None, self._fault_codes(), (*_faults_of_parked(checks), *why))
            return Waiting(notes=(*map(in_a_line, checks), *why))
        if current:
            driving = self._dashboard.driving(values, current.trip.setup.vehicle, len(current.rows))
            if self._moved or driving.cue:
                return driving
            # Before its first trip a unit is being fitted, and the fitter needs the faults with the engine on too.
            if not trips:
                return driving._replace(notes=faults(checks))
        if not trips:
            return Waiting(notes=tuple(map(in_a_line, checks)))
        title = "TRIP ENDED" if self._has_driven and not current else "LAST TRIP"
        last_trip = partial(self._dashboard.last_trip, trips, self._controls.shared, self._recorder.price)
        summary = self._live.bundles.run(last_trip)
        notes = _faults_of_parked(checks) + summary.notes
        return summary._replace(title=title, fault_codes=self._fault_codes(), notes=notes)

    def _fault_codes(self) -> tuple[str, ...]:
        return self._recorder.car.fault_codes or ()

    def _signs(self) -> tuple[str, ...]:
        obd = self._obd
        car_off = obd is not None and obd.status == "no car" and self._live.open is None
        shown = {
            "BAD OBD": self._obd_disbelieved and self._obd_quiet_s < LOST_AFTER_S,
            "CHECK ENGINE": obd and obd.status == "ok" and obd.facts.check_engine,
            "NOT SAVING": self._recorder.problem,
            "MUTED": self._controls.muted,
        }
        lost = lost_signs(self._obd_quiet_s if obd else 0, self._gps_quiet_s if self._gps else 0, car_off)
        return (*lost, *(sign for sign, applies in shown.items() if applies))


def _why_silent(until_day: str | None) -> tuple[str]:
    return (f"Silent for a fuel trial until {until_day}" if until_day else "Silent by this unit's settings",)


def _faults_of_parked(checks: Sequence[Check]) -> tuple[str, ...]:
    # A car that has been switched off does not answer, and that is no fault.
    return faults([check for check in checks if check != NO_ECU])
