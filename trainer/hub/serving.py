"""Running the endpoint, the console and the retraining schedule."""

import json
import logging
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI

from edge.errors import SoftpedalError
from trainer.archive.catalogue import Catalogue
from trainer.hub.publishing import publish

log = logging.getLogger(__name__)


def listen(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SoftpedalError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {option}.") from error
    # asyncio sets this only on sockets that it made itself, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server(app: FastAPI, listener: socket.socket, tls_file: Path | None = None) -> Callable[[], None]:
    config = uvicorn.Config(
        app,
        ssl_certfile=tls_file,
        log_level="warning",
        log_config=None,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
        limit_concurrency=2000,
    )
    return lambda: uvicorn.Server(config).run([listener])


def retrain(home: Path, publishing: bool) -> None:
    """In a process of its own, which gives its memory back and keeps the units waiting for nothing."""
    command = [sys.executable, "-m", "trainer", "train", "--json", "--home", str(home)]
    if (done := subprocess.run(command, stdout=subprocess.PIPE, check=False)).returncode:
        raise SoftpedalError("The scheduled training failed.")
    report = json.loads(done.stdout)
    improved = [one["id"] for one in report["vehicles"] if one["changed"] or report["style"]["replaced"]]
    log.info("Trained: %d of %d vehicles have new models.", len(improved), len(report["vehicles"]))
    with Catalogue(home) as catalogue:
        for vehicle_id in improved if publishing else ():
            with catalogue.transaction(write=False):
                vehicle = catalogue.vehicle(vehicle_id)
            log.info("Published release %d of %s.", publish(catalogue, vehicle), vehicle.id)


def schedule(home: Path, hours: float, publishing: bool) -> None:
    """The hours count from the last training, so that a laptop which is often restarted still gets to it."""

    def work() -> None:
        tried = 0.0
        while True:
            try:
                with Catalogue(home) as catalogue, catalogue.transaction(write=False):
                    trained = catalogue.db.execute("SELECT max(time) FROM trainings").fetchone()[0] or 0
                if abs(time.time() - max(trained, tried)) >= 3600 * hours:
                    tried = time.time()
                    retrain(home, publishing)
            except (SoftpedalError, OSError) as error:
                log.error("%s", error)
            time.sleep(min(60, 3600 * hours))

    Thread(target=work, daemon=True, name="Schedule").start()
