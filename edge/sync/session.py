"""The unit's side of one sync, whichever way the bytes travel."""

import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import msgspec

from edge import journal
from edge.config import Positions
from edge.enrolment import Enrolment, Whereabouts
from edge.errors import BundleError, RefusedError
from edge.files import recall
from edge.inference.bundle import MANIFEST_NAME, Manifest
from edge.inference.shelf import READY, Shelf
from edge.sensors.clock import boot_id
from edge.sensors.ecu import CarFacts
from edge.store import outbox
from edge.store.folder import agent_runs
from edge.store.store import CAR_NOTE, Store
from edge.sync import update
from edge.sync.link import Link
from edge.sync.messages import Answer, Earlier, Health, Hello, as_text
from edge.sync.packing import pack
from edge.sync.privacy import readings_to_share
from edge.trip import Anchor

HEALTH_TRIPS = 5


class Outcome(msgspec.Struct):
    uploaded: int = 0
    waiting: int = 0
    erased: int = 0
    dropped: int = 0
    sequence: int = 0
    staged: int | None = None
    """A release that starts when the trip under way ends."""
    problems: list[str] = []


class Session:
    def __init__(self, data: Path, store: Store, enrolment: Enrolment, positions: Positions) -> None:
        self._data, self._store, self.enrolment, self._positions = data, store, enrolment, positions
        self._shelf = Shelf(data)
        self._refusal: str | None = None
        self.outcome = Outcome()
        with store.transaction(write=False):
            newest = store.position()[0]
        # With no agent, an open trip is one that a power cut ended. One that starts from now on has a later number.
        if not agent_runs(data):
            while self._shelf.run(lambda models: journal.close_one(store, models, up_to=newest)):
                pass

    def hello(self) -> Hello:
        store, shelf = self._store, self._shelf
        shelf.refresh()
        with store.transaction(write=False):
            car = msgspec.json.decode(store.note(CAR_NOTE) or "{}", type=CarFacts)
            obd_pct, gps_pct = store.dropouts_pct(HEALTH_TRIPS)
            problem = self._refusal or shelf.failure()
            health = Health(
                version=version("softpedal"),
                sequence=shelf.models.manifest.sequence,
                bundle=shelf.models.id,
                update_problem=problem and as_text(problem),
                vin=car.vin and as_text(car.vin),
                moved=shelf.moved,
                check_engine=car.check_engine,
                fault_codes=list(car.fault_codes or ())[:100],
                obd_dropout_pct=obd_pct,
                gps_dropout_pct=gps_pct,
                free_bytes=outbox.room_bytes(store),
                unsent_trips=len(outbox.unsent(store)),
                dropped_trips=outbox.dropped(store),
            )
            trips, earlier = outbox.inventory(store), [Earlier(*row) for row in outbox.earlier(store)]
        if not (entries := shelf.entries()):
            return Hello(health, trips, earlier=earlier)
        highest = recall(entries[-1].path / MANIFEST_NAME, Manifest)
        return Hello(health, trips, entries[-1].sequence, highest.published if highest else 0.0, earlier)

    def heed(self, answer: Answer) -> None:
        with self._store.transaction():
            outbox.reconcile(self._store, set(answer.safe))
            self.outcome.erased += outbox.erase(self._store, answer.erased)
        if answer.vin:
            Whereabouts(self._data).belong_to(answer.vin)

    def uploads(self) -> Iterator[tuple[str, bytes]]:
        store = self._store
        with store.transaction(write=False):
            waiting = outbox.unsent(store)
        for trip_id in waiting:
            with store.transaction(write=False):
                # The agent or a replay may have taken it away meanwhile.
                if (trip := store.trip(trip_id)) is None or not len((readings := store.readings(trip_id))["rpm"]):
                    continue
                earlier = outbox.recorded_for(store, trip_id)
                readings = readings_to_share(store, trip, readings, self._positions)
            yield trip_id, pack(trip, readings, earlier)

    def take_release(self, answer: Answer, fetch: update.Fetch) -> None:
        try:
            if answer.release:
                update.take(answer.release, self.enrolment, self._shelf, fetch)
                if failure := self._shelf.failure():
                    self.outcome.problems.append(f"The models in use stay, as {failure}.")
        except BundleError as error:
            self._refusal = f"a release was refused: {error}"
            self.outcome.problems.append(f"The models in use stay, as {self._refusal}.")
        with self._store.transaction(write=False):
            under_way = self._store.trips("summary IS NULL")
        if not under_way:
            self._shelf.promote()

    def finish(self) -> Outcome:
        while outbox.prune_one(self._store):
            pass
        health = self.hello().health
        self.outcome.sequence, self.outcome.waiting = health.sequence, health.unsent_trips
        self.outcome.dropped = health.dropped_trips
        self.outcome.staged = max((e.sequence for e in self._shelf.entries() if e.state == READY), default=None)
        return self.outcome

    def over(self, link: Link) -> Outcome:
        first = self.hello()
        answer = link.greet(first)
        self.heed(answer)
        with self._store.transaction():
            if self._store.trips("boot = ? AND clock = 'system'", [boot_id()]):
                self._store.add_anchor(Anchor(boot_id(), time.monotonic(), answer.time, "trainer"))
        try:
            self._upload(link, answer)
        finally:
            # A trainer whose disk is full can still hand out a release.
            self.take_release(answer, link.fetch)
        if (
            (last := self.hello()).health.unsent_trips != first.health.unsent_trips
            or answer.release
            or self.outcome.uploaded
        ):
            self.heed(link.greet(last))
        return self.finish()

    def _upload(self, link: Link, answer: Answer) -> None:
        for trip_id, data in self.uploads():
            try:
                link.upload(data, answer)
            except RefusedError as error:
                self.outcome.problems.append(f"Trip {trip_id} stays on the unit. {error}")
                continue
            with self._store.transaction():
                outbox.acknowledge(self._store, trip_id)
            self.outcome.uploaded += 1
