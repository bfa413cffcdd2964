"""Sharing work among processes."""

import os
import subprocess
import sys
from itertools import count

import pytest

from edge.core.errors import SoftpedalError
from trainer.services import workers


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)


def test_results_keep_their_order_and_items_are_taken_only_as_needed():
    assert list(workers.in_order(str, range(500))) == list(map(str, range(500)))
    endless = count()
    results = workers.in_order(str, endless)
    assert [next(results), next(results)] == ["0", "1"]
    assert next(endless) == 2 * workers.WAITING_PER_WORKER + 1


def test_workers_end_with_a_parent_that_is_killed():
    code = "import time, trainer.services.workers as w\nw._cores = lambda: 2\n"
    code += "for _ in w.in_order(time.sleep, [0, 600, 600]): print('begun', flush=True)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "begun\n"
        parent.kill()
        # The pipe stays open for as long as any worker lives.
        assert parent.communicate(timeout=60)[0] == ""


def test_a_worker_that_dies_is_told_plainly():
    with pytest.raises(SoftpedalError, match="A worker was killed"):
        list(workers.in_order(os._exit, [1, 1]))
