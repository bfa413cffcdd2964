"""What a second costs the card, and keeping trips apart."""

import numpy as np
import pytest

from edge.core.readings import to_matrix
from edge.core.trip import Setup, Trip
from edge.store import outbox
from edge.store.store import FILE_NAME, Store
from edge.trips import journal
from tests.support.helpers import simulated

ROWS = to_matrix(simulated()[1])


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / FILE_NAME) as opened:
        yield opened


def add(store, trip_id, rows):
    with store.transaction():
        store.save_trip(Trip(trip_id, "live", "", Setup()))
        store.add_readings(trip_id, 0, rows)


def test_a_seconds_commit_adds_little_to_the_log(tmp_path):
    with Store(tmp_path / FILE_NAME) as store:
        add(store, "a", ROWS[:400])
        store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for second in range(400, 700):
            with store.transaction():
                store.add_readings("a", second, ROWS[second : second + 1])
        assert 1000 < (tmp_path / f"{FILE_NAME}-wal").stat().st_size / 300 < 1500


def test_a_trips_readings_never_mix_with_its_neighbours(store, models):
    blind = ROWS[:100].copy()
    blind[:, list(simulated()[1]).index("lat")] = np.nan
    for trip_id, rows in {"a": ROWS[:200], "b": ROWS[200:500], "c": blind}.items():
        add(store, trip_id, rows)
    while journal.close_one(store, models):
        pass
    assert (store.position(), store.count_positions("b"), store.count_positions("c")) == ((3, 100), 300, 0)
    assert (store.dropouts_pct(1), store.dropouts_pct(2)) == ((0, 100), (0, 25))
    with store.transaction():
        store.add_readings("b", 0, ROWS[200:210])
        store.trim_readings("b", 50)
    np.testing.assert_array_equal(to_matrix(store.readings("b")), ROWS[200:250])
    with store.transaction():
        store.delete_readings("b")
    assert outbox.unsent(store) == ["a", "c"]
    assert [len(store.readings(trip_id)["rpm"]) for trip_id in "abc"] == [200, 0, 100]


def test_no_query_reads_through_other_trips_samples(store):
    add(store, "a", ROWS[:10])
    asked = []
    store.db.conn.set_trace_callback(asked.append)
    store.readings("a"), store.count_positions("a"), store.position(), store.dropouts_pct(5), outbox.unsent(store)
    store.trim_readings("a", 5)
    store.db.conn.set_trace_callback(None)
    plans = [row[3] for query in asked for row in store.db.execute(f"EXPLAIN QUERY PLAN {query}")]
    assert [plan.split()[0] for plan in plans if "samples" in plan] == ["SEARCH"] * 6
