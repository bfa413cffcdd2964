"""Retraining on a schedule."""

import json
import logging
import subprocess
import sys
import time
from pathlib import Path
from threading import Thread

from edge.core.errors import SoftpedalError
from trainer.archive.catalogue import Catalogue
from trainer.releases.publishing import publish

log = logging.getLogger(__name__)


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
