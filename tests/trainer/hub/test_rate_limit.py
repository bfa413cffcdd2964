"""The endpoint's request rate, over loopback and on a clock that moves only when a unit waits."""

import socket
from threading import Thread
from types import SimpleNamespace

import pytest
import urllib3
import uvicorn

from edge.core.errors import SyncError
from tests.support.depot import Depot
from tests.support.helpers import FakeClock
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import keys_of
from trainer.hub import rate_limit
from trainer.hub.endpoint import endpoint

FEW = 4


@pytest.fixture
def strict(tmp_path, monkeypatch):
    depot = Depot(tmp_path)
    depot.clock, depot.waits, depot.frozen = FakeClock(), [], False

    def sleep(seconds):
        depot.waits.append(seconds)
        depot.clock.now += 0 if depot.frozen else seconds

    monkeypatch.setattr(rate_limit, "REQUESTS", FEW)
    monkeypatch.setattr(urllib3.util.retry, "time", SimpleNamespace(sleep=sleep))
    with socket.create_server(("127.0.0.1", 0)) as listener, Catalogue(depot.home) as catalogue:
        with catalogue.transaction():
            tls_file = keys_of(catalogue).tls_file
        depot.url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(
            uvicorn.Config(
                endpoint(catalogue, depot.clock), ssl_certfile=tls_file, log_config=None, timeout_graceful_shutdown=1
            )
        )
        (thread := Thread(target=server.run, args=[[listener]])).start()
        yield depot
        server.should_exit = True
        thread.join()


def test_a_unit_with_a_backlog_waits_and_goes_on(strict):
    van = strict.unit().drive(*range(2 * FEW), seconds=60)
    assert van.sync()["waiting"] == 0 and strict.trips().keys() == van.ids()
    assert strict.waits == [rate_limit.PERIOD_S] * 2


def test_neither_a_busy_unit_nor_a_stranger_uses_up_a_neighbours_rate_limit(strict):
    strict.frozen = True
    busy, neighbour, stranger = strict.unit("busy").link(), strict.unit().link(), strict.unit("stranger")
    stranger.amend(credential="0" * 64)
    for _ in range(FEW):
        busy.ping()
    with pytest.raises(SyncError, match="Too many requests"):
        busy.ping()
    # The first request of each of the two units counted for the address.
    for answer in ["not known"] * (FEW - 2) + ["Too many requests"]:
        with pytest.raises(SyncError, match=answer):
            stranger.link()
    neighbour.ping()
