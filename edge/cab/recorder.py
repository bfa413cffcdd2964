"""Writing the live trip to the store, off the tick's thread. No failure of the disk reaches the coach."""

import logging
from collections import deque
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.cab.live import REMEMBERED_TRIPS, OpenTrip
from edge.cab.notice_board import NoticeBoard
from edge.cab.private_marks import PrivateMarks
from edge.cab.shift import Shift
from edge.core.calibration import Calibration
from edge.core.errors import DamagedStoreError, StoreError
from edge.core.files import remember
from edge.core.trip import Anchor, Profile, Trip
from edge.health import verdict
from edge.roads.known import NO_ROADS
from edge.sensors.ecu import CarFacts
from edge.store import outbox, passes
from edge.store.changes import Changes
from edge.store.enrolment_file import SENSORS_NOTE
from edge.store.installed_bundles import InstalledBundles
from edge.store.rescue import salvage, set_aside
from edge.store.store import CAR_NOTE, FILE_NAME, SHIFT_NOTE, Store
from edge.store.sync_request import ask_for_sync
from edge.store.trial_silence import TrialSilence
from edge.trips import journal, road_memory

log = logging.getLogger(__name__)

# While the disk is full, trips wait in memory. Two days of them take about 60 MB.
MAX_WAITING_S = 48 * 3600
CHECK_EVERY_S = 3
# A tick that hangs on the screen has not asked for its second to be saved.
UNASKED_FLUSH_S = 1.2
# While old trips are being learnt, one a second, the road memory is merged afresh this seldom.
RELEARN_EVERY_S = 30


class Memory(NamedTuple):
    profiles: dict[str, Profile]
    trips: list[Trip]


@dataclass(eq=False)
class _Tracked:
    source: OpenTrip
    saved: Trip | None = None
    rows_saved: int = 0


class Recorder:
    """Saves what the tick hands it. `flush` writes whatever is not yet on disk, so a failed write is tried again."""

    def __init__(self, folder: Path, bundles: InstalledBundles) -> None:
        self._folder, self._path, self._bundles = folder, folder / FILE_NAME, bundles
        self.problem: str | None = None
        self.anchor: Anchor | None = None
        self.monotonic_s = 0.0
        """Of the newest tick."""
        self._trial = TrialSilence(folder)
        self.silent_until = self._trial.until_day(None)
        """The day until which a trial asks for silence."""
        self.car = CarFacts()
        self.calibrations: dict[str, Calibration] = {}
        self.shift: Shift | None = None
        self._saved_shift: Shift | None = None
        self.marks = PrivateMarks()
        self.notices = NoticeBoard(folder)
        self.roads = NO_ROADS
        self._roads_from: object = None
        self._learning = True
        self.price: float | None = None
        self.sensor_checks: list[verdict.Check] = []
        self.own_checks: list[verdict.Check] = []
        """The checks of storage, models and trainer."""
        self._dropped = self._flushes = 0
        self._store: Store | None = None
        self._trips: deque[_Tracked] = deque()
        self._saved_anchor: Anchor | None = None
        self._saved_car = self.car
        self._vin: str | None = None
        self._needs_upkeep = True
        self._files = Changes(folder, bundles.root)
        self._read_after: object = None
        self._checked_with: object = None
        self._has_news = True
        """Whether the checks, the trial or the roads may be out of date."""
        self._wake = SimpleQueue[None]()
        self._stopping = False
        self._thread = Thread(target=self._work, daemon=True, name="Recorder")

    def recall(self) -> Memory:
        """Closes the trips that a power cut left open, and reads what the unit remembers."""
        try:
            store = self._open()
            while self._close_one(store):
                pass
            # Install new models now, as a unit powered by the ignition is never on for long between trips.
            self._bundles.promote()
            self._bundles.refresh()
        except StoreError as error:
            self._fail(error)
        try:
            store = self._open()
            with store.transaction(write=False):
                self.car = self._saved_car = msgspec.json.decode(store.note(CAR_NOTE) or "{}", type=CarFacts)
                self.calibrations = store.calibrations()
                self.shift = self._saved_shift = msgspec.json.decode(
                    store.note(SHIFT_NOTE) or "null", type=Shift | None
                )
                self.marks.read(store)
                return Memory(store.profiles(), store.recent_drives(REMEMBERED_TRIPS))
        except StoreError as error:
            self._fail(error)
            return Memory({}, [])

    @property
    def is_saving(self) -> bool:
        """False too once its thread has died."""
        return self._saved_anchor is not None and not self.problem and self._thread.is_alive()

    def track(self, trip: OpenTrip) -> None:
        self._trips.append(_Tracked(trip))

    def start(self) -> None:
        self._thread.start()

    def request_flush(self) -> None:
        if self._wake.empty():
            self._wake.put(None)

    def stop(self) -> None:
        self._stopping = True
        if self._thread.is_alive():
            self._wake.put(None)
            self._thread.join()
        self.flush()
        self._close()

    def flush(self) -> None:
        if self.car.vin and (self.car.vin != self._vin):
            self._vin = self.car.vin
            self._bundles.see(self._vin)
        self._save()
        files_changed = self._files.may_have_come()
        self.notices.refresh(files_changed)
        self._has_news |= files_changed
        if self._flushes % CHECK_EVERY_S == 0 and self._take_news():
            self._update_checks()
            self._follow_trial()
            self._update_roads()
        elif self._roads_from is None:
            self._update_roads()
        self._flushes += 1

    def _take_news(self) -> bool:
        facts = self.sensor_checks, self.car, self.problem, self._bundles.models, bool(self._trips)
        # A trial's silence ends by the clock.
        has_news = self._has_news or facts != self._checked_with or self.silent_until is not None
        self._has_news, self._checked_with = False, facts
        return has_news

    def _update_checks(self) -> None:
        bundles = self._bundles
        if not self._trips and not self._needs_upkeep:
            bundles.promote()
            bundles.refresh()
        checks = [verdict.with_fault_codes(check, self.car.fault_codes) for check in self.sensor_checks]
        remember(self._folder / SENSORS_NOTE, checks)
        self.own_checks = [
            verdict.of_storage(self.problem, self._dropped),
            verdict.of_models(bundles),
            verdict.of_trainer(self._folder),
        ]

    def _follow_trial(self) -> None:
        anchor, at_s = self.anchor, self.monotonic_s
        self.silent_until = self._trial.until_day(
            anchor and replace(anchor, monotonic_s=at_s, utc_s=anchor.utc_at(at_s))
        )

    def _update_roads(self) -> None:
        """Follows the store and the bundle, which a sync or a replay may have changed, or erased from."""
        if self._learning and self._roads_from and self._flushes % RELEARN_EVERY_S:
            return
        store, models = self._store, self._bundles.models
        try:
            with store.transaction(write=False) if store else nullcontext():
                sources = models, store, store and passes.revision(store)
                # While the disk fails, what has been read stays in use.
                if sources != self._roads_from and (store or self._roads_from is None):
                    self.roads, self._roads_from = road_memory.known_now(store, models), sources
        except StoreError as error:
            self._fail(error)

    def _save(self) -> None:
        """Writes to the store. If that proves damaged, it is set aside and the write is repeated on a new one."""
        for _ in range(2):
            try:
                store = self._open()
                # Make room first, or on a full card every write would fail.
                if (self._needs_upkeep or self.problem or self._flushes % 60 == 0) and outbox.prune_one(store):
                    self._needs_upkeep = True
                self._write(store)
                if self._needs_upkeep or self._learning:
                    self._read_after, self._has_news = None, True
                if self._needs_upkeep:
                    salvage(store)
                    self.price = journal.fuel_price(store)
                    self._needs_upkeep = self._upkeep(store)
                if self._learning:
                    self._learning = road_memory.catch_up(store, 1)
            except StoreError as error:
                self._fail(error)
                if not isinstance(error, DamagedStoreError):
                    return
            else:
                if self.problem:
                    log.info("Trips are being saved again.")
                self.problem = None
                return

    def _work(self) -> None:
        while True:
            with suppress(Empty):
                self._wake.get(timeout=UNASKED_FLUSH_S)
            if self._stopping:
                return
            self.flush()

    def _open(self) -> Store:
        if self._store is None:
            self._store = Store(self._path)
            self._store.keep_cache_small()
        return self._store

    def _close(self) -> None:
        store, self._store = self._store, None
        if store:
            store.close()

    def _write(self, store: Store) -> None:
        anchor, car, shift, wishes = self.anchor, self.car, self.shift, list(self.marks.wishes.copy())
        # `ended` is read before the rows, so that no row can arrive after it unseen.
        due = [(t, t.source.ended, t.source.trip, t.source.rows[t.rows_saved :]) for t in list(self._trips)]
        saved = self._saved_anchor, self._saved_car, self._saved_shift
        if anchor is None or not (due or wishes or (anchor, car, shift) != saved):
            with store.transaction(write=False):
                self._read_back(store)
            return
        with store.transaction():
            if anchor != self._saved_anchor:
                store.add_anchor(anchor)
            if car != self._saved_car:
                store.save_note(CAR_NOTE, car)
            if shift != self._saved_shift:
                store.save_note(SHIFT_NOTE, shift)
            for tracked, _, trip, rows in due:
                if trip != tracked.saved:
                    store.save_trip(_dated(trip, store.trip(trip.id), anchor))
                if rows:
                    store.add_readings(trip.id, tracked.rows_saved, np.array(rows))
            if wishes:
                self.marks.write(store, wishes)
                self._read_after = None
            self._read_back(store)
        self.marks.written(len(wishes))
        self._saved_anchor, self._saved_car, self._saved_shift = anchor, car, shift
        for tracked, ended, trip, rows in due:
            tracked.saved = trip
            tracked.rows_saved += len(rows)
            if ended:
                self._trips.remove(tracked)
                self._needs_upkeep = True

    def _read_back(self, store: Store) -> None:
        """Follows what a command, such as `fill` or `private`, or the upkeep may have changed."""
        if (now := (store, store.others_commits(), self.marks.shown)) != self._read_after:
            self.calibrations = store.calibrations()
            self.marks.read(store)
            self._read_after, self._has_news = now, True

    def _upkeep(self, store: Store) -> bool:
        """Prunes, closes or corrects one trip, so that the next write never waits long. True if there may be more."""
        under_way = next((tracked.source.trip.id for tracked in list(self._trips) if tracked.saved), None)
        pruned = outbox.prune_one(store)
        with store.transaction(write=False):
            self._dropped = outbox.dropped(store)
        return self._close_one(store, under_way) or self._bundles.run(partial(journal.correct_one, store)) or pruned

    def _close_one(self, store: Store, under_way: str | None = None) -> bool:
        if closed := self._bundles.run(lambda models: journal.close_one(store, models, under_way)):
            ask_for_sync(self._folder)
        return closed

    def _fail(self, error: StoreError) -> None:
        if str(error) != self.problem:
            log.warning("%s", error)
        self.problem = str(error)
        self._close()
        if isinstance(error, DamagedStoreError):
            try:
                set_aside(self._path)
            except StoreError as second_error:
                self.problem = str(second_error)
                return
            self._saved_anchor, self._saved_car, self._needs_upkeep = None, CarFacts(), True
            self._learning, self._saved_shift = True, None
            self.marks.store_was_lost()
            for tracked in list(self._trips):
                tracked.saved, tracked.rows_saved = None, 0
        while len(self._trips) > 1 and sum(len(t.source.rows) for t in list(self._trips)) > MAX_WAITING_S:
            log.error("Trip %s could not be saved, and is dropped.", self._trips.popleft().source.trip.id)


def _dated(trip: Trip, stored: Trip | None, anchor: Anchor) -> Trip:
    """The trip with its start time: the stored one if it has been saved, and else from the anchor.

    Its private mark is the stored one too, which a command may have set.
    """
    if stored:
        return replace(trip, boot=stored.boot, start=stored.start, clock=stored.clock, private=stored.private)
    return replace(trip, boot=anchor.boot, start=int(anchor.utc_at(trip.monotonic_s or 0)), clock=anchor.source)
