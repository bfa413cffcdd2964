"""The road memory from the trainer's trips to the units, and out of both again."""

import numpy as np
import pytest

from edge.inference.runtime import load_models
from edge.roads.passes import passes_of
from edge.store.installed_bundles import InstalledBundles
from edge.trips.road_memory import known_now
from tests.support.direct_depot import DirectDepot
from tests.support.helpers import START, write_plain
from tests.support.roads import drive_on, most_passes, northwards
from trainer.archive import passes
from trainer.archive.catalogue import Catalogue
from trainer.archive.filing import add_packed, pack
from trainer.archive.trips import set_driver, trips_of
from trainer.archive.units import forbid_positions
from trainer.releases import publishing
from trainer.roads import pool
from trainer.services.releases import publish_roads
from trainer.training.road_memory import train_roads

VANS = ("a", "b", "c")


@pytest.fixture
def depot(tmp_path, monkeypatch):
    for module in ("trainer.releases.publishing", "edge.sync.update"):
        monkeypatch.setattr(f"{module}.try_out", lambda _: None)
    return DirectDepot(tmp_path, monkeypatch)


@pytest.fixture
def home(depot):
    with Catalogue(depot.home) as catalogue:
        yield catalogue


def drove(home, vehicles, day=0, driver=None, **how):
    with home.transaction():
        for name in vehicles:
            add_packed(home, home.ensure_vehicle(name), pack(drive_on(day, **how)._replace(driver=driver)))
    return train_roads(home)


def roads_on(unit):
    return known_now(None, InstalledBundles(unit.data).models)


def holders(layers, *folders):
    """By a layer's last bytes, since any memory of the same road begins alike."""
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path.name for path in files if any(layer[-20:] in path.read_bytes() for layer in layers)]


def test_a_new_van_gets_the_shared_road_without_its_ends_and_nobodys_own(depot, home, tmp_path):
    drove(home, VANS)
    drove(home, "a", day=1, lon=12.0)
    new = depot.unit("new")
    depot.run("publish")
    new.sync()
    roads, road = roads_on(new), northwards()
    middle, ends = (passes_of({name: v[part] for name, v in road.items()}).keys for part in (slice(25, 55), slice(14)))
    assert np.isin(middle, roads.fleet.keys).all() and not np.isin(ends, roads.fleet.keys).any()
    assert np.isin(roads.fleet.keys, passes_of(road).keys).all() and not len(roads.own.keys)
    assert f"0 own stretches, and {len(roads.fleet.keys)} from the fleet" in new("models").stdout
    depot.run("bundle", "--vehicle", "a", "--out", tmp_path / "a")
    assert np.isin(passes_of(northwards(lon=12.0)).keys, known_now(None, load_models(tmp_path / "a")).own.keys).any()


def test_a_trimmed_upload_is_not_cut_again(depot, home, tmp_path):
    imported = drove(home, VANS[:2])
    van = depot.unit("c")
    van("replay", write_plain(tmp_path / "log.csv", northwards(), START + 500))
    van.sync()
    uploaded = train_roads(home).shared_stretches
    assert imported.shared_stretches == 0 < uploaded
    assert drove(home, ("d", "e", "f"), day=1).shared_stretches == uploaded


def test_withheld_positions_guessed_dates_and_future_trips_are_not_pooled(home):
    drove(home, VANS[:2])
    assert drove(home, ["guessed"], dated=False).shared_stretches == 0
    assert drove(home, ["future"], day=40_000).shared_stretches == 0
    assert drove(home, "c").shared_stretches > 0
    with home.transaction():
        forbid_positions(home, home.vehicle("c"), True)
    assert train_roads(home).shared_stretches == 0


def test_a_trip_that_was_in_the_future_is_pooled_when_its_day_comes(home, monkeypatch):
    drove(home, "a", day=40_000)
    assert drove(home, VANS[1:]).shared_stretches == 0
    monkeypatch.setattr(pool.time, "time", lambda: START + 40_001 * 86_400)
    assert train_roads(home).shared_stretches > 0 and not train_roads(home).changed


def test_a_new_day_is_pooled_without_the_earlier_trips(home, monkeypatch):
    drove(home, VANS)
    monkeypatch.setattr(passes, "listed", lambda *_: pytest.fail("all trips were listed"))
    assert drove(home, VANS, day=1).changed


def test_a_road_is_taken_back_when_its_trips_turn_out_to_be_one_drivers(home):
    assert drove(home, VANS).shared_stretches > 0 and not train_roads(home).changed
    with home.transaction():
        for vehicle in home.vehicles():
            set_driver(home, vehicle, [trips_of(home, vehicle)[0].id], "Ana")
    assert train_roads(home).shared_stretches == 0


def test_spoilt_passes_and_layers_are_made_again(home):
    whole = drove(home, VANS).shared_stretches
    with home.transaction():
        home.db.execute("UPDATE passes SET data = x'01' WHERE number = 1")
        home.db.execute("UPDATE data_files SET content = x'01'")
    assert drove(home, "b", day=1).shared_stretches == 0
    assert train_roads(home).shared_stretches == whole


def test_an_erasure_reaches_every_copy_and_no_rollback_undoes_it(depot, home, tmp_path):
    drove(home, VANS, lon=12.0)
    drove(home, "ab", day=1)
    drove(home, "c", day=1, driver="Ana")
    new, stick = depot.unit("new"), tmp_path / "stick"
    stick.mkdir()
    depot.run("publish", "--vehicle", "new")
    new.sync()
    erased = [data for name, data in InstalledBundles(new.data).models.bundle.data.items() if "fleet-1" in name]
    depot.run("publish", "--vehicle", "new")
    new.sync()
    depot.run("usb", stick)
    assert all(holders(erased, folder) for folder in (depot.home, new.data, stick))

    depot.run("erase", "--driver", "Ana", "--yes")
    new.sync()
    depot.run("usb", stick)
    assert holders(erased, depot.home, new.data, stick) == []
    kept = roads_on(new).fleet.keys
    assert len(kept) and np.isin(kept, passes_of(northwards(lon=12.0)).keys).all()
    depot.run("rollback", "--vehicle", "new")
    new.sync()
    assert holders(erased, depot.home, new.data) == [] and new.sequence() == 5


def test_an_erasure_during_the_pooling_is_not_undone_by_it(depot, home, monkeypatch):
    drove(home, VANS[:2])
    renewed = pool._renewed

    def erasing_meanwhile(*arguments):
        result = renewed(*arguments)
        monkeypatch.setattr(pool, "_renewed", renewed)
        depot.run("erase", "--vehicle", "a", "--yes")
        return result

    # The erasure's own scrub would wait for this reader.
    monkeypatch.setattr(Catalogue, "scrub", lambda _: None)
    monkeypatch.setattr(pool, "_renewed", erasing_meanwhile)
    assert drove(home, "c").shared_stretches == 0


def test_a_vehicles_own_roads_are_sealed_on_a_stick_and_a_spoilt_layer_stops_nothing(depot, home, tmp_path):
    van, stick = depot.unit("a"), tmp_path / "stick"
    stick.mkdir()
    drove(home, "a")
    depot.run("publish")
    depot.run("usb", stick)
    with home.transaction(write=False):
        own = [row[0] for row in home.db.execute("SELECT content FROM data_files")]
    assert own and holders(own, stick) == []
    assert van.sync("--usb", stick)["sequence"] == 1 and most_passes(roads_on(van).own) == 1
    next(van.data.rglob("*.roads")).write_bytes(b"spoilt")
    assert van.sequence() == 1 and most_passes(roads_on(van).own) == 0


def test_scheduled_roads_are_fetched_as_changes_and_leave_rolled_back_models_alone(depot, home, monkeypatch):
    new, fetched, released_file = depot.unit("new"), [], publishing.released_file
    drove(home, VANS)
    assert [one.sequence for one in publish_roads(home).released] == [1] and not publish_roads(home).released
    assert "no publication" in depot.run("rollback", code=1).stderr
    depot.run("rollback", "--vehicle", "new")
    publish_roads(home)
    new.sync()
    monkeypatch.setattr("tests.support.direct_depot.released_file", lambda *a: fetched.append(a) or released_file(*a))
    drove(home, VANS, day=1, lon=12.0)
    publish_roads(home)
    assert new.sync()["sequence"] == 4 and len(fetched) == 1
    models = InstalledBundles(new.data).models
    assert len(models.bundle.data) == 2 and models.manifest.description == "Factory models"
