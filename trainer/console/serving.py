"""Running the units' endpoint and the console side by side."""

import os
import signal
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import uvicorn
from fastapi import FastAPI

from edge.core.errors import Choose, SoftpedalError, StoreError
from trainer.archive.catalogue import Catalogue
from trainer.archive.home import announced, make_private
from trainer.archive.keys import keys_of
from trainer.console.app import console
from trainer.console.jobs import ACTIONS, keep_grading
from trainer.console.letters import Letters
from trainer.console.site import LOOPBACK, OWN_HOSTS, Site
from trainer.console.tls import Certificate, self_made
from trainer.console.view import View, warm_up
from trainer.hub.endpoint import endpoint
from trainer.hub.tls import renewing
from trainer.services import jobs, positions, road_norms, sign_in
from trainer.services.messages import keep_sending
from trainer.services.schedule import Schedule
from trainer.wording.accounts import about_link


class Listeners(NamedTuple):
    units: socket.socket
    console: socket.socket
    site: Site

    @classmethod
    def on(cls, host: str, port: int, console_port: int, site: Site = LOOPBACK) -> "Listeners":
        return cls(_listen(host, port, "port"), _listen(site.host, console_port, "console_port"), site)


def serve_forever(
    home: Path, listeners: Listeners, say: Callable[[str], None], schedule: Schedule | None = None
) -> None:
    stopped, (host, port, *_) = Event(), listeners.units.getsockname()
    # uvicorn raises the signal again once it has stopped, which would skip the tidying below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    site, console_port = listeners.site, listeners.console.getsockname()[1]
    address = site.address(console_port)
    with Catalogue(home) as catalogue, announced(home, address, console_port):
        make_private(home)
        with catalogue.transaction():
            keys = keys_of(catalogue)
        View(catalogue, live=True).analysis()
        notes, certificate = _way_in(catalogue, address), None
        if site.scheme == "https":
            certificate = site.certificate or self_made(home, (*site.names, *OWN_HOSTS), datetime.now(UTC))
            notes.append(f"The console's certificate has the SHA-256 fingerprint {certificate.fingerprint()}")
        background: list[Callable[[], None]] = [
            _server(console(home, port, site, host), listeners.console, certificate),
            warm_up,
            partial(road_norms.load_ahead, home),
            partial(keep_grading, home, stopped),
            partial(positions.keep_sweeping, home, stopped),
            partial(keep_sending, home, Letters, stopped),
        ]
        if schedule:
            background.append(partial(schedule.keep, home, stopped))
        for task in background:
            Thread(target=task, daemon=True).start()
        (worker := Thread(target=jobs.work, args=(home, ACTIONS, stopped), name="Jobs")).start()
        try:
            say(f"units:   https://{host}:{port}")
            for line in (f"console: {address}", *notes):
                say(line)
            with suppress(KeyboardInterrupt):
                _server(endpoint(catalogue), listeners.units, None, renewing(keys.tls_file))()
        finally:
            stopped.set()
            worker.join()


def _way_in(catalogue: Catalogue, address: str) -> list[str]:
    """How to sign in, for as long as no operator has a password."""
    if not sign_in.needs_first_link(catalogue):
        return []
    if _prints_to_journal():
        return ["To sign in, run `softpedal-trainer login-link` as this service's user."]
    try:
        link = sign_in.operator_link(catalogue)
    except StoreError as error:
        # With a full disk, units can still fetch their releases.
        return [f"No link to sign in can be made. {error}"]
    another = f'For another, run: softpedal-trainer login-link --home "{catalogue.home}"'
    return [f"sign in: {address}{link.path}", f"{about_link(link)} {another}"]


def _prints_to_journal() -> bool:
    """Whether systemd keeps what is printed, in a log that other users may read."""
    if not (journal := os.environ.get("JOURNAL_STREAM")):
        return False
    out = os.fstat(1)
    return journal == f"{out.st_dev}:{out.st_ino}"


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SoftpedalError(
            f"Cannot listen on {host}:{port}: {error.strerror}.", Choose(option, purpose="use another")
        ) from error
    # asyncio sets this only on sockets that it made itself, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _server(
    app: FastAPI, listener: socket.socket, certificate: Certificate | None, context: ssl.SSLContext | None = None
) -> Callable[[], None]:
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate.file if certificate else None,
        ssl_keyfile=certificate.key_file if certificate else None,
        log_level="warning",
        log_config=None,
        # Its lines would hold the links that sign in.
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
        limit_concurrency=2000,
    )
    if context:
        config.load()
        config.ssl = context
    return lambda: uvicorn.Server(config).run([listener])
