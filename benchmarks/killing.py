"""The parts of a test by random kills: a job that can be killed, a unit that drives, and the loop that kills."""

import gc
import math
import multiprocessing
import random
import secrets
import shutil
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import uvicorn
from msgspec.structs import replace

from edge.cab.agent import Agent
from edge.cab.controls import Controls
from edge.cab.dashboard import Dashboard
from edge.cab.live import Live
from edge.cab.recorder import Recorder
from edge.cab.settings_watch import SettingsWatch
from edge.core.errors import OutOfReachError
from edge.core.readings import Columns
from edge.sensors.ecu import CarFacts
from edge.sensors.wake import Findings
from edge.store.enrolment_file import enrolment_of
from edge.store.folder import sole_agent, sole_sync, with_store
from edge.store.installed_bundles import InstalledBundles
from edge.store.store import FILE_NAME, Store
from edge.sync import link
from edge.sync.join import join
from edge.sync.session import Session
from edge.trips.views import Driving, Frame
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import keys_of
from trainer.archive.samples import read_samples
from trainer.archive.trips import trips_of
from trainer.hub.endpoint import endpoint
from trainer.hub.enrolment import enrol_unit

START, PATIENCE_S = 1_730_000_000, 60
Faults = Counter[str]


def fork(job: Callable[[], object]) -> BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=job, daemon=True)
    # Or the child's first collection would copy every page of its parent.
    gc.freeze()
    process.start()
    gc.unfreeze()
    return process


def finish(process: BaseProcess, *expected: int) -> None:
    process.join(PATIENCE_S)
    if process.exitcode not in expected:
        raise RuntimeError(f"A job ended with {process.exitcode}.")


def rpm_of(second: int) -> float:
    return 1000 + second / 4


def compare(trips: Iterable[Columns], promised: Iterable[float]) -> Faults:
    held = Counter(rpm for readings in trips for rpm in readings["rpm"].tolist() if not math.isnan(rpm))
    return Counter(lost=len(set(promised) - held.keys()), doubled=held.total() - len(held))


def on_unit(data: Path, only_open: bool = False, only_sent: bool = False) -> list[Columns]:
    with Store(data / FILE_NAME) as store:
        store.check()
        trips = [trip for trip in store.trips() if not (only_open and trip.summary)]
        return [store.readings(trip.id) for trip in trips if not only_sent or store.custody(trip.id).sent]


def on_trainer(home: Path) -> list[Columns]:
    with Catalogue(home) as catalogue:
        catalogue.check()
        paths = [
            catalogue.samples_path(row, trip.id) for row in catalogue.vehicles() for trip in trips_of(catalogue, row)
        ]
    return [read_samples(path) for path in paths]


def drive(data: Path, trips: Iterable[range], saved: Callable[[Iterable[int]], object] = tuple) -> list[Frame]:
    """The agent, on a clock and an adapter that never keep it waiting. It gives what the screen showed."""
    sensors = SimpleNamespace(start=lambda *_: None, answers=lambda _: True)
    (watch := SettingsWatch(data, None, {}, sensors, bool, time.monotonic)).poll()
    config, frames = watch.config, []
    obd = SimpleNamespace(status="ok", facts=CarFacts("6"), findings=Findings(), take=lambda: values)
    clock = SimpleNamespace(boot=secrets.token_hex(4), monotonic=lambda: now, wall=lambda: START + now)
    with sole_agent(data):
        recorder = Recorder(data, bundles := InstalledBundles(data))
        memory = recorder.recall()
        live = Live(
            config.vehicle, bundles, memory.profiles, memory.trips, lambda: secrets.token_hex(6), config.coach.silent
        )
        agent = Agent(clock, obd, None, live, recorder, Dashboard("off"), frames.append, Controls(config.coach))
        for trip in trips:
            for now in range(trip.start, trip.stop + 15):
                values = {"obd_speed_kmh": 12, "rpm": rpm_of(now), "maf_gs": 5} if now in trip else {"ecu_silent": 1}
                agent.tick(now)
                recorder.flush()
                # A trip of under three seconds is a stray reading, and is not meant to be kept.
                if now in trip[2:] and not recorder.problem:
                    saved(range(trip.start, now + 1))
        recorder.stop()
    return frames


def coaches(data: Path) -> bool:
    """Whether the unit, started as it is, shows the fuel of a new trip and stores that trip. It changes `data`."""
    seconds = range(9000, 9006)

    def job() -> None:
        shown = [frame.view for frame in drive(data, [seconds]) if isinstance(frame.view, Driving)]
        stored = not compare(on_unit(data), map(rpm_of, seconds))["lost"]
        sys.exit(not (stored and any(view.recent for view in shown)))

    process = fork(job)
    process.join(PATIENCE_S)
    return process.exitcode == 0


class Work:
    """A job on `folder`. What is there after `__init__` is what each round starts from."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.data, self.home, self.told = folder, folder / "data", folder / "home", folder / "told"
        folder.mkdir()
        self.told.touch()
        self.runs, self.took_s = 0, 0.0

    def job(self) -> None:
        raise NotImplementedError

    def faults(self, copy: Path, finished: bool) -> Faults:
        raise NotImplementedError

    def attempt(self, delay_s: float) -> bool:
        """Whether it was killed before it finished."""
        process = self.run_for(delay_s)
        process.kill()
        finish(process, 0, -signal.SIGKILL)
        return process.exitcode != 0

    def run_for(self, delay_s: float) -> BaseProcess:
        self.runs += 1
        process, began = fork(self.job), time.perf_counter()
        process.join(delay_s)
        self.took_s = time.perf_counter() - began
        return process

    def acknowledge(self, seconds: Iterable[int]) -> None:
        with self.told.open("ab", buffering=0) as file:
            file.write(np.fromiter(seconds, np.int64).tobytes())

    def acknowledged(self) -> list[int]:
        return np.fromfile(self.told, np.int64).tolist()


class Enrolled(Work):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with Catalogue(self.home) as catalogue, catalogue.transaction():
            (folder / "join.json").write_bytes(enrol_unit(catalogue, "van", ["127.0.0.1"], {}))
        join(folder / "join.json", self.data)


class Syncing(Enrolled):
    kills_trainer = False

    def serve(self, listener: socket.socket, ready: Callable[[], None]) -> None:
        with Catalogue(self.home) as catalogue:
            config = uvicorn.Config(endpoint(catalogue), ssl_certfile=keys_of(catalogue).tls_file, log_config=None)
            config.load()
            ready()
            uvicorn.Server(config).run([listener])

    def job(self) -> None:
        link.PIECE_BYTES = 256
        enrolment = replace(enrolment_of(self.data), urls=[self.url])
        try:
            way = link.reach(enrolment, self.data)
            with sole_sync(self.data):
                outcome = with_store(self.data, lambda store: Session(self.data, store, enrolment).over(way))
        except OutOfReachError as error:
            sys.exit(error.exit_code)
        sys.exit(" ".join(map(str, outcome.problems)) or 0)

    def attempt(self, delay_s: float) -> bool:
        ready = multiprocessing.get_context("fork").Event()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.url = f"https://127.0.0.1:{listener.getsockname()[1]}"
            trainer = fork(lambda: self.serve(listener, ready.set))
        try:
            ready.wait(PATIENCE_S)
            if not self.kills_trainer:
                return super().attempt(delay_s)
            unit = self.run_for(delay_s)
            trainer.kill()
            finish(unit, 0, OutOfReachError.exit_code)
            return unit.exitcode != 0
        finally:
            trainer.kill()
            finish(trainer, -signal.SIGKILL)


def torment(kind: type[Work], kills: int, seed: int) -> Counter[str]:
    """The kills, the rounds and the faults."""
    # These would be imported on first use, in every job.
    for late in ("encodings.idna", "numpy.ma", "numpy.random"):
        import_module(late)
    chance, tally, usual_s = random.Random(seed), Counter(), 0.0
    with TemporaryDirectory() as name:
        folder, fresh, copy = (Path(name) / part for part in ("work", "fresh", "copy"))
        work = kind(folder)
        shutil.copytree(folder, fresh, symlinks=True)
        while tally["kills"] < kills:
            _copy(fresh, folder)
            # Some rounds only measure the job, as the machine's load changes.
            measuring, killed = tally["rounds"] % 25 == 0, True
            while killed:
                spared = measuring or tally["kills"] == kills
                killed = work.attempt(PATIENCE_S if spared else chance.uniform(0, usual_s))
                if spared and killed:
                    raise RuntimeError(f"{kind.__doc__} hangs.")
                usual_s = work.took_s if measuring else usual_s
                # On a copy, so that the next run has to recover by itself.
                tally += work.faults(_copy(folder, copy), not killed) + Counter(kills=killed)
            tally["rounds"] += 1
    return tally


def _copy(source: Path, target: Path) -> Path:
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target, symlinks=True)
