"""The unit's side of one sync, whichever way the bytes travel."""

import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.core.errors import BundleError, ConfigError, RefusedError, SoftpedalError, StoreError
from edge.core.files import recall
from edge.core.measures import EARLIEST_S
from edge.core.settings import strictest
from edge.core.trip import Anchor
from edge.inference.bundle import MANIFEST_NAME, Manifest
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import Answer, Diagnosis, Health, Hello, Holding, Signed, SoftwareReport, as_text
from edge.protocol.packing import pack
from edge.protocol.trust import Trust
from edge.sensors.clock import boot_id, is_synchronised
from edge.sensors.ecu import CarFacts
from edge.software.report import note_contact
from edge.store import fill_outbox, outbox, private_trips, vitals
from edge.store.enrolment_file import load_config, settings_in
from edge.store.folder import agent_runs
from edge.store.given_settings import given_to
from edge.store.installed_bundles import READY, InstalledBundles
from edge.store.positions_told import untold_limit
from edge.store.setting_layers import Layers
from edge.store.store import CAR_NOTE, Store
from edge.store.trial_silence import TrialSilence
from edge.store.trust_file import take_lists
from edge.store.vin_check import VinCheck
from edge.sync import erasing, settings, update
from edge.sync.link import Link
from edge.sync.privacy import readings_to_share
from edge.sync.software import SoftwareUpdate
from edge.trips import journal

HEALTH_TRIPS = 5


class Outcome(msgspec.Struct):
    uploaded: int = 0
    fills: int = 0
    waiting: int = 0
    erased: int = 0
    dropped: int = 0
    sequence: int = 0
    staged: int | None = None
    """A release that starts when the trip under way ends."""
    silent_until: str | None = None
    """The day until which a trial keeps the coach silent."""
    software: SoftwareReport | None = None
    new_settings: bool = False
    problems: list[SoftpedalError] = []


class Session:
    def __init__(self, data: Path, store: Store, enrolment: Enrolment, settings_file: Path | None = None) -> None:
        self._data, self._store, self.enrolment, self._settings_file = data, store, enrolment, settings_file
        self._trial = TrialSilence(data)
        settings.follow_positions(data, store, settings_file)
        self._bundles = InstalledBundles(data)
        self.trust = self._follow([])
        self._software = SoftwareUpdate(data, enrolment)
        self._refusal: str | None = None
        self.outcome = Outcome()
        self.diagnose: Callable[[InstalledBundles], Diagnosis | None] = lambda _: None
        with store.transaction():
            outbox.set_apart(store, VinCheck(data).is_elsewhere)
            newest = store.position()[0]
        # With no agent, an open trip is one that a power cut ended. One that starts from now on has a later number.
        if not agent_runs(data):
            while self._bundles.run(lambda models: journal.close_one(store, models, up_to=newest)):
                pass

    def hello(self) -> Hello:
        store, bundles = self._store, self._bundles
        bundles.refresh()
        layers = settings.layers_in_use(self._data, self._settings_file)
        drivers = layers.config().coach.numbered_drivers().values()
        with store.transaction(write=False):
            hello = Hello(
                self._health(layers),
                outbox.inventory(store),
                holdings=[
                    Holding(ids, as_text(owners.vehicle_id), *owners[1:])
                    for owners, ids in outbox.by_owner(store).items()
                ],
                renames=outbox.renames(store),
                boot=boot_id(),
                monotonic_s=time.monotonic(),
                stored_s=outbox.stored_during(store, boot_id()),
                fills=fill_outbox.to_send(store, self.enrolment.vehicle),
                removed_fills=fill_outbox.removed(store),
                log=erasing.log_of(self._data, store, drivers),
            )
        if not (entries := bundles.entries()):
            return hello
        highest = recall(entries[-1].path / MANIFEST_NAME, Manifest)
        return replace(hello, highest=entries[-1].sequence, highest_published=highest.published if highest else 0.0)

    def apply_answer(self, answer: Answer, by_stick: bool = False) -> None:
        self.trust = self._follow(answer.key_lists)
        self._software.hear(answer, by_stick)
        with self._store.transaction():
            outbox.reconcile(self._store, set(answer.safe))
            self.outcome.erased += erasing.carry_out(self._data, self._store, self.enrolment, answer)
        if answer.vin:
            VinCheck(self._data).belong_to(answer.vin)
        if settings.take_settings(
            self._data, self._store, self.enrolment, self._settings_file, answer.settings, by_stick
        ):
            self.outcome.new_settings = True
        self._trial.take(answer, _now(), by_stick)
        note_contact(self._data, "answered")
        vitals.note_heard(self._data)

    def uploads(self) -> Iterator[tuple[str, bytes]]:
        store, allowed = self._store, load_config(self._settings_file, self._data).privacy.positions
        untold = untold_limit(self._data, given_to(self._data))
        with store.transaction(write=False):
            waiting = outbox.unsent(store)
        for trip_id in waiting:
            with store.transaction():
                # The agent or a replay may have taken it away meanwhile.
                if (trip := store.trip(trip_id)) is None or not len((readings := store.readings(trip_id))["rpm"]):
                    continue
                earlier = (custody := store.custody(trip_id)).recorded_for
                positions = strictest(strictest(allowed, custody.positions), untold if trip.origin == "live" else None)
                readings = readings_to_share(store, trip, readings, positions)
                private_trips.note_offered(store, trip_id)
            recorded_for = None if earlier == self.enrolment.vehicle else earlier
            yield trip_id, pack(trip, readings, recorded_for, trimmed=positions == "trimmed")

    def take_release(self, answer: Answer, fetch: update.Fetch) -> None:
        try:
            if answer.release:
                update.take(answer.release, self.trust, self.enrolment.vehicle, self._bundles, fetch)
                if failure := self._bundles.failure():
                    self.outcome.problems.append(BundleError(f"The models in use stay, as {failure}."))
            elif [entry.sequence for entry in self._bundles.entries()] == [0]:
                # The trainer has published nothing, so this one may be the thief's.
                self._bundles.clear()
        except BundleError as error:
            self._refusal = f"a release was refused: {error}"
            self.outcome.problems.append(BundleError(f"The models in use stay, as {self._refusal}."))
        with self._store.transaction(write=False):
            under_way = self._store.oldest_open_trip()
        if not under_way:
            self._bundles.promote()

    def take_software(self, answer: Answer, fetch: update.Fetch, by_stick: bool = False) -> None:
        if refusal := self._software.take(answer, fetch, by_stick):
            self.outcome.problems.append(refusal)

    def finish(self) -> Outcome:
        while outbox.prune_one(self._store):
            pass
        try:
            self._store.scrub()
        except StoreError as error:
            self.outcome.problems.append(StoreError(f"Erased data may linger until the next sync. {error}"))
        health = self._health_now()
        self.outcome.sequence, self.outcome.waiting = health.sequence, health.unsent_trips
        self.outcome.dropped, self.outcome.software = health.dropped_trips, health.software
        if health.settings and health.settings.problem:
            self.outcome.problems.append(ConfigError(f"The old settings stay, as {health.settings.problem}."))
        self.outcome.silent_until = self._trial.until_day(_now())
        self.outcome.staged = max((e.sequence for e in self._bundles.entries() if e.state == READY), default=None)
        note_contact(self._data, "synced")
        return self.outcome

    def over(self, link: Link) -> Outcome:
        answer = self._greet(link, hello := self.hello())
        with self._store.transaction(write=False):
            starting_afresh = erasing.vehicle_was_erased(self._store, answer)
        self.apply_answer(answer)
        if starting_afresh:
            # That answer was for a unit with models, which it no longer has.
            answer = self._greet(link, hello := self.hello())
        self._take_time(answer.time)
        try:
            self._upload(link, answer)
        finally:
            # A trainer whose disk is full can still hand out a release.
            self.take_release(answer, link.fetch)
        self.take_software(answer, link.fetch)
        if answer.release or self.outcome.uploaded or _news_in(self._health_now()) != _news_in(hello.health):
            self.apply_answer(self._greet(link, self.hello()))
        return self.finish()

    def _health_now(self) -> Health:
        self._bundles.refresh()
        with self._store.transaction(write=False):
            return self._health(settings.layers_in_use(self._data, self._settings_file))

    def _health(self, layers: Layers) -> Health:
        store, bundles, silent = self._store, self._bundles, layers.config().coach.silent
        car = msgspec.json.decode(store.note(CAR_NOTE) or "{}", type=CarFacts)
        obd_pct, gps_pct = store.dropouts_pct(HEALTH_TRIPS)
        problem = self._refusal or bundles.failure()
        return Health(
            version=version("softpedal"),
            sequence=bundles.models.manifest.sequence,
            bundle=bundles.models.id,
            update_problem=problem and as_text(problem),
            vin=car.vin and as_text(car.vin),
            moved=bundles.moved,
            check_engine=car.check_engine,
            fault_codes=list(car.fault_codes or ())[:100],
            obd_dropout_pct=obd_pct,
            gps_dropout_pct=gps_pct,
            free_bytes=outbox.room_bytes(store),
            unsent_trips=len(outbox.unsent(store)),
            dropped_trips=outbox.dropped(store),
            ignored_settings=settings_in(self.enrolment).ignored[:100],
            key_list=self.trust.number,
            key_list_id=self.trust.id,
            sends_proof=self.enrolment.sends_proof,
            settings=settings.report_on_settings(self._data, self.enrolment, layers),
            software=self._software.report(),
            trial_revision=self._trial.revision(),
            silenced_by="settings" if silent else "trial" if self._trial.until_day(_now()) else "",
            diagnosis=self.diagnose(bundles),
        )

    def _follow(self, lists: list[Signed]) -> Trust:
        trust = take_lists(self._data, self.enrolment, lists)
        self._bundles.count_under(trust.models, self.enrolment.signing_keys[0])
        return trust

    def _greet(self, link: Link, hello: Hello) -> Answer:
        answer = link.greet(hello)
        self.outcome.fills += answer.new_fills
        return answer

    def _take_time(self, trainers_s: float) -> None:
        """Dates this boot's trips by the trainer's clock, unless that is behind what the unit knows."""
        with self._store.transaction():
            newest = self._store.newest_trip(clock="gps")
            believable = trainers_s >= max(EARLIEST_S, newest.start if newest else 0) and not is_synchronised()
            if believable and self._store.has_trip_on_system_clock(boot_id()):
                self._store.add_anchor(Anchor(boot_id(), time.monotonic(), trainers_s, "trainer"))

    def _upload(self, link: Link, answer: Answer) -> None:
        for trip_id, data in self.uploads():
            try:
                link.upload(data, answer)
            except RefusedError as error:
                self.outcome.problems.append(RefusedError(f"Trip {trip_id} stays on the unit. {error}"))
                continue
            with self._store.transaction():
                outbox.acknowledge(self._store, trip_id)
            self.outcome.uploaded += 1


def _now() -> Anchor:
    return Anchor(boot_id(), time.monotonic(), time.time(), "system")


def _news_in(health: Health) -> tuple[object, ...]:
    """What a sync can change, and the trainer should hear of before the next one."""
    return (
        health.unsent_trips,
        health.key_list,
        health.software,
        health.trial_revision,
        health.silenced_by,
        health.settings,
    )
