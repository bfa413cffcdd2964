"""`train --cluster` with a real Dask scheduler and two workers on loopback."""

import json
import shutil
import subprocess
import sys
import time
from itertools import product

import numpy as np
import pytest
from distributed import Client, LocalCluster

from edge.core.measures import DAY_S
from edge.core.vehicle import Specs
from edge.logs.log import Drive
from tests.support.helpers import START, Cli, readings
from tests.support.osm import along, street, write_osm
from tests.support.training import write_trips
from trainer.archive import data_files
from trainer.archive.catalogue import Catalogue
from trainer.archive.filing import add_recording
from trainer.commands.main import main
from trainer.services import workers
from trainer.training.road_memory import train_roads

VANS = ("a", "b", "c")


@pytest.fixture
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(client, tmp_path):
    trainer, here, there = Cli(main), tmp_path / "here", tmp_path / "there"
    for number, van in enumerate(VANS):
        logs = write_trips(tmp_path / van, range(1, 4), scale=1 + number / 10)
        trainer("import", logs, "--vehicle", van, "--home", here)
    shutil.copytree(here, there)
    command = ["-m", "trainer", "train", "--json", "--cluster", client.scheduler.address, "--home", there]
    nannies = {worker.worker_address: worker for worker in client.cluster.workers.values()}
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as training:
        while not (busy := [address for address, jobs in client.processing().items() if "train_vehicle" in str(jobs)]):
            assert training.poll() is None, "no job reached a worker"
            time.sleep(0.05)
        nannies[busy[0]].process.process._process.kill()
        on_cluster = json.load(training.stdout)
    assert training.returncode == 0 and busy[0] not in client.nthreads()
    assert on_cluster == json.loads(trainer("train", "--json", "--home", here).stdout)
    assert [van["changed"] for van in on_cluster["vehicles"]] == [True] * len(VANS)
    assert trainer("trips", "--json", "--home", there).stdout == trainer("trips", "--json", "--home", here).stdout


def test_a_cluster_reads_the_trips_for_the_same_saving(client, tmp_path, monkeypatch):
    trainer, here, there = Cli(main), tmp_path / "here", tmp_path / "there"
    with Catalogue(here) as catalogue, catalogue.transaction():
        for number, (van, day) in enumerate(product("abcd", (0, 1, 10, 11))):
            coached, trip_id = van in "ab" and day >= 10, f"{number:012}"
            drive = readings(90 + number, obd_speed_kmh=60, rpm=1800, ecu_fuel_lph=4 + number % 3 / 9 - coached / 2)
            recorded = Drive(START + day * DAY_S, drive, Specs(), "", True, trip_id, {}, "", None, coached)
            add_recording(catalogue, catalogue.ensure_vehicle(van), recorded)
    shutil.copytree(here, there)
    alone = json.loads(trainer("savings", "--json", "--home", here).stdout)
    monkeypatch.setattr("trainer.training.history.read_samples", lambda _: pytest.fail("only workers read trips"))
    assert (
        json.loads(trainer("savings", "--json", "--cluster", client.scheduler.address, "--home", there).stdout) == alone
    )
    assert alone["saving_pct"] > 5 and alone["litres"]["value"] > 0


def test_a_cluster_learns_pools_and_matches_the_same_roads(client, tmp_path, monkeypatch):
    trainer, here, there, address = Cli(main), tmp_path / "here", tmp_path / "there", client.scheduler.address
    with Catalogue(here) as catalogue, catalogue.transaction():
        for number, (van, day) in enumerate(product("abcd", (0, 1))):
            drive = readings(150) | along([(0, 0), (2200, 0)], np.full(150, 45.0 + number))
            recorded = Drive(START + day * DAY_S, drive, Specs(), "", True, f"{number:012}", {})
            add_recording(catalogue, catalogue.ensure_vehicle(van), recorded)
    main_street = street("Main", (0, 0), (2200, 0), maxspeed="40")
    trainer("roads", "import", write_osm(tmp_path / "a.osm", [main_street], {}), "--home", here)
    shutil.copytree(here, there)

    def roads_of(home, cluster):
        with Catalogue(home) as catalogue, workers.sharing(cluster, home) as in_order:
            report = train_roads(catalogue, in_order)
            files = [data_files.contents(catalogue, vehicle) for vehicle in catalogue.vehicles()]
        options = ("--cluster", cluster) if cluster else ()
        return report, files, trainer("roads", "waste", "--all", "--json", *options, "--home", home).stdout

    report, _, waste = alone = roads_of(here, None)
    for name in ("trainer.training.history.read_samples", "trainer.roads.pool_gate.gathered"):
        monkeypatch.setattr(name, lambda _: pytest.fail("only workers read and gather trips"))
    assert roads_of(there, address) == alone
    assert report.shared_stretches > 0 and report.vehicles_with_own == 4 and "Main" in waste
