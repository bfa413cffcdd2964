"""The updater's service, and what the installer and the enrolment ask of it. All run as root."""

import argparse
import logging
import os
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec

from edge.core.notify import tell_systemd
from edge.protocol.enrolment import Enrolment
from edge.software import intake
from edge.software.machine import Machine
from edge.software.probation import Limits
from edge.software.releases import TRUSTED, Releases
from edge.software.updater import Updater
from edge.store.enrolment_file import FILE_NAME, MAX_BYTES, read_enrolment

LOOK_EVERY_S = 5


def limits_in(path: Path) -> Limits:
    try:
        return msgspec.convert(tomllib.loads(path.read_text()) if path.exists() else {}, Limits)
    except (OSError, ValueError) as error:
        logging.warning("%s is ignored: %s", path, error)
        return Limits()


def serve(updater: Updater, machine: Machine) -> None:
    releases, own = machine.releases, machine.releases.linked(TRUSTED)
    # Only a boot waits for this. Later the installer may hold the lock, and be waiting for a service that is after it.
    if not machine.is_starting():
        tell_systemd(b"READY=1")
    with releases.locked():
        updater.start()
    tell_systemd(b"READY=1")
    os.nice(19)
    while True:
        with releases.locked():
            # After a card's install, this code is no longer the unit's.
            if releases.linked(TRUSTED) != own or not updater.step():
                return
        time.sleep(LOOK_EVERY_S)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=["serve", "give-way", "pin"])
    parser.add_argument("enrolment", nargs="?", type=Path, help="By default the unit's own, unless one is pinned.")
    parser.add_argument("--root", type=Path, default=Path("/"))
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    os.umask(0o022)
    machine = Machine(Releases(given.root))
    updater = Updater(machine, limits_in(given.root / "etc/softpedal/probation.toml"))
    if given.task == "serve":
        serve(updater, machine)
    elif given.task == "give-way":
        updater.give_way()
    elif given.enrolment:
        intake.pin(given.root, read_enrolment(given.enrolment))
    elif not (given.root / intake.ANCHOR).exists():
        with suppress(ValueError, RecursionError):
            content = machine.read_users_file(machine.data / FILE_NAME, MAX_BYTES)
            intake.pin(given.root, msgspec.json.decode(content, type=Enrolment))


if __name__ == "__main__":
    main()
