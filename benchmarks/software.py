"""Fetching new software"""

import json
import shutil
import socket
import time
import tracemalloc
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from click.testing import CliRunner

from benchmarks.common import print_table
from benchmarks.killing import Syncing, fork
from edge.commands.main import main
from edge.core.files import recall
from edge.protocol.messages import SoftwareOrder, SoftwareReport
from edge.sensors.clock import boot_id
from edge.store.handover import GoAhead, Handover
from edge.sync.link import Link
from trainer.archive.catalogue import Catalogue
from trainer.card.wheels import gather
from trainer.services import software_rollout, software_versions

PYTHON, WIFI_MBIT = "3.13", 5
METHOD = f"""\
The Pi's real wheels for Python {PYTHON}, from the trainer over TLS on loopback, until the hand-over folder is
complete and checked. The updater's work is not included. Memory is the peak of Python's allocations during the sync.
The time at {WIFI_MBIT} Mbit/s is worked out from the bytes, without the pauses between syncs.
"""


def publish(home: Path, wheels: Path, out: Path) -> None:
    with Catalogue(home) as catalogue:
        software_versions.make(out, catalogue, wheels=wheels)
        software_versions.sign(out, catalogue)
        software_versions.add(catalogue, out)
        software_rollout.publish(catalogue, software_rollout.Audience(100))


def sync(data: Path) -> None:
    assert CliRunner().invoke(main, ["sync", "--data", str(data)], catch_exceptions=False).exit_code == 0


def fetch(data: Path) -> list[str]:
    plain, pieces = Link.fetch, []

    def counting(link: Link, digest: str, offset: int) -> bytes:
        pieces.append(len(piece := plain(link, digest, offset)))
        return piece

    tracemalloc.start()
    began = time.perf_counter()
    with patch.object(Link, "fetch", counting):
        sync(data)
    seconds, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert standing_order(Handover(data))
    size = sum(pieces) / 1e6
    return [f"{size:.1f}", str(len(pieces)), f"{seconds:.1f}", f"{8 * size / WIFI_MBIT:.0f}", f"{peak / 1e6:.1f}"]


def run(drives: Path) -> None:
    with TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        folder, url = Path(name), f"https://127.0.0.1:{listener.getsockname()[1]}"
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        (wheels := folder / "wheels").mkdir()
        gather(wheels, pythons=[PYTHON])
        depot, report = Syncing(folder / "depot"), SoftwareReport(python=PYTHON, machine="aarch64")
        enrolment = depot.data / "enrolment.json"
        enrolment.write_text(json.dumps(json.loads(enrolment.read_text()) | {"urls": [url]}))
        trainer = fork(lambda: depot.serve(listener, lambda: None))
        with patch.multiple("edge.sync.software", installed=lambda: report, INSTALLED_WHEELS=folder / "installed"):
            sync(depot.data)
            publish(depot.home, wheels, folder / "first")
            rows = [["Every wheel", *fetch(depot.data)]]
            shutil.copytree(wheels, folder / "installed")
            with zipfile.ZipFile(next(wheels.glob("softpedal-*")), "a") as own:
                own.comment = b"another build"
            publish(depot.home, wheels, folder / "second")
            rows.append(["Softpedal's wheel alone", *fetch(depot.data)])
        trainer.kill()
    print_table(["What is new", "MB", "Requests", "Seconds", f"Seconds at {WIFI_MBIT} Mbit/s", "Memory, MB"], rows)
    print(METHOD)


def standing_order(handover: Handover) -> SoftwareOrder | None:
    """The order that the updater may switch to now."""
    given = recall(handover.order_file, GoAhead)
    return given.order if given and given.stands(boot_id(), time.monotonic()) else None
