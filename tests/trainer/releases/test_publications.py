"""Rolling back undoes the last publication alone, and publishing for all undoes no rollback."""

import hashlib

import pytest
from msgspec.structs import replace

from edge.core.errors import SoftpedalError
from edge.inference.bundle import ANOMALY, DEMAND
from edge.protocol.messages import Health
from edge.roads.limit_map import FILE_NAME as LIMITS
from trainer.archive import data_files
from trainer.archive.catalogue import FLEET, Catalogue
from trainer.archive.migrations import publications
from trainer.archive.models import learnt_of, save_learnt
from trainer.archive.releases import manifests_of, newest_sequences
from trainer.archive.units import list_units, note_health
from trainer.exporting.parts import Exported, factory_parts
from trainer.releases import publishing
from trainer.services import releases, rollout, units
from trainer.services.previews import ChangedMeanwhileError, fingerprint
from trainer.services.unit_status import list_reports


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Vehicles a, b and c, each with a unit and with its first model published."""
    monkeypatch.setattr(publishing, "try_out", lambda _: None)
    with Catalogue(tmp_path / "home") as catalogue:
        for name in "abc":
            units.enrol(catalogue, vehicle_id=name, urls=["127.0.0.1"])
            train(catalogue, name, 1)
        releases.publish(catalogue)
        yield catalogue


def train(home, name, version=None, part=DEMAND, **about):
    """A model's version is the size of its file."""
    with home.transaction():
        row = home.vehicle(name) if name else FLEET
        learnt, graph = learnt_of(home, row), b"x" * (version or 0)
        entry = replace(factory_parts()[part].entry, size=version, sha256=hashlib.sha256(graph).hexdigest())
        parts = learnt.parts | ({part: Exported(entry, graph)} if version else {})
        save_learnt(home, row, learnt._replace(parts=parts, about=replace(learnt.about, **about)))


def newest(home, name):
    return manifests_of(home, home.vehicle(name), 1)[0]


def versions(home, part=DEMAND):
    """Of the published models of a, b and c. The factory's is 0."""
    entries = [newest(home, name).models[part] for name in "abc"]
    return [0 if entry == factory_parts()[part].entry else entry.size for entry in entries]


def save_file(home, name, content):
    with home.transaction():
        data_files.save(home, FLEET, name, content)


@pytest.mark.parametrize("named", [None, "a"])
def test_rollback_undoes_only_the_last_publication_for_the_vehicles_it_changed(home, named):
    train(home, "a", 2)
    releases.publish(home, vehicle_id=named)
    assert [one.vehicle_id for one in releases.rollback(home).released] == ["a"] and versions(home) == [1, 1, 1]
    releases.rollback(home)
    assert versions(home) == [0, 0, 0]
    with pytest.raises(SoftpedalError, match="no publication"):
        releases.rollback(home)


def test_a_vehicle_that_was_rolled_back_alone_does_not_go_back_twice(home):
    train(home, "a", 2), train(home, "b", 2)
    releases.publish(home)
    releases.rollback(home, vehicle_id="a")
    releases.rollback(home)
    assert versions(home) == [1, 1, 1]


def test_a_scheduled_publication_is_one_and_keeps_a_rollback(home):
    train(home, "a", 2), train(home, "b", 2)
    releases.publish_improved(home, vehicle_ids="ab")
    releases.rollback(home)
    releases.publish_improved(home, vehicle_ids="abc")
    assert versions(home) == [1, 1, 1]


def test_publishing_for_all_brings_back_nothing_unless_it_is_newly_trained_or_named(home):
    releases.rollback(home)
    # A training that no new model won still renews the gears.
    train(home, "a", gear_evidence={1: 5.0})
    assert [one.sequence for one in releases.publish(home).released] == [None] * 3
    train(home, "b", 2)
    releases.publish(home)
    assert versions(home) == [0, 2, 0]
    assert releases.preview_publish(home, vehicle_id="c")[0].restored == (DEMAND,)
    releases.publish(home, vehicle_id="c")
    releases.publish(home)
    assert versions(home) == [0, 2, 1]


def test_a_new_shared_model_goes_out_without_the_one_that_was_rolled_back(home):
    train(home, "a", 2)
    releases.publish(home)
    releases.rollback(home)
    train(home, None, 7, ANOMALY)
    releases.publish(home)
    assert (versions(home), versions(home, ANOMALY)) == ([1, 1, 1], [7, 7, 7])
    releases.rollback(home)
    releases.publish(home)
    assert (versions(home), versions(home, ANOMALY)) == ([1, 1, 1], [0, 0, 0])


def test_a_new_fuel_model_takes_along_the_facts_that_it_was_fitted_to(home):
    train(home, "a", 2, calibration={"k": 1.1})
    releases.publish(home)
    releases.rollback(home)
    train(home, "a", 3)
    releases.publish(home)
    assert newest(home, "a").calibration == {"k": 1.1}


def test_roads_and_limits_are_no_publication_and_undo_no_rollback(home):
    train(home, "a", 2)
    releases.publish(home)
    save_file(home, LIMITS, b"limits")
    releases.publish(home)
    save_file(home, "fleet-1-2.roads", b"roads")
    assert len(releases.publish_roads(home).released) == 3
    assert [one.vehicle_id for one in releases.rollback(home).released] == ["a"]
    assert {entry.file for entry in newest(home, "a").data_files} == {LIMITS, "fleet-1-2.roads"}
    # This is how an erasure supersedes releases.
    with home.transaction():
        data_files.remove(home, FLEET, "fleet-1-2.roads")
        assert publishing.renew_roads(home, home.vehicle("a"))
    save_file(home, LIMITS, b"newer limits")
    releases.publish(home)
    assert versions(home) == [1, 1, 1] and [entry.size for entry in newest(home, "a").data_files] == [12]


def test_what_has_changed_since_its_preview_is_refused(home):
    train(home, "a", 2)
    shown = fingerprint(releases.preview_publish(home))
    train(home, "a", 3)
    with pytest.raises(ChangedMeanwhileError):
        releases.publish(home, shown=shown)
    releases.publish(home, shown=fingerprint(releases.preview_publish(home)))
    shown = fingerprint(releases.preview_rollback(home))
    releases.rollback(home, shown=shown)
    with pytest.raises(ChangedMeanwhileError):
        releases.rollback(home, shown=shown)
    assert versions(home) == [1, 1, 1]


def test_a_vehicle_that_is_trained_during_a_publication_is_left_alone(home):
    result = releases.publish(home, on_progress=lambda _: train(home, "c", 2))
    assert versions(home) == [1, 1, 1] and result.failures[0].message.startswith("c got other models")


def test_dry_runs_say_what_would_change_and_change_nothing(home, trainer):
    train(home, "b", 2)
    told = trainer("publish", "--dry-run").stdout
    assert "1 vehicle of 3 would get new models" in told and "b: new demand model" in told
    assert "3 vehicles: from release 1 back to the factory models" in trainer("rollback", "--dry-run").stdout
    assert "would be shut out" in trainer("revoke", "a", "--dry-run").stdout
    assert "would erase 0 trips of a" in trainer("erase", "--vehicle", "a", "--dry-run").stdout
    assert list(newest_sequences(home).values()) == [1, 1, 1] and not list_units(home)[0].revoked


def test_the_releases_of_an_earlier_version_get_their_publications_and_rollbacks(home):
    train(home, "b", 2), train(home, "c", 2)
    releases.publish(home)
    releases.rollback(home, vehicle_id="c")
    with home.transaction():
        home.db.execute("DELETE FROM release_briefs")
        home.db.execute("DROP INDEX releases_listed")
        for column in ("publication", "withdrawn"):
            home.db.execute(f"ALTER TABLE releases DROP COLUMN {column}")
        publications.add_to_releases(home.db)
    assert [step.vehicle_id for step in releases.preview_rollback(home)] == ["b"]
    assert [step.held for step in releases.preview_publish(home)] == [(), (), (DEMAND,)]


def test_in_service_is_what_the_unit_reported(home, trainer):
    def of_a():
        (one,) = rollout.rollouts(home, vehicles=[home.vehicle("a")])
        return (
            one.waiting.changes,
            one.published.release,
            one.units[0].runs and one.units[0].runs.release,
            one.units[0].state,
        )

    def report(**health):
        with home.transaction():
            note_health(home, list_units(home, home.vehicle("a"))[0], Health(**health), 1000)

    assert of_a() == ([], 1, None, "never synced") and "never synced" in trainer("status").stdout
    report(sequence=1)
    assert of_a() == ([], 1, 1, "up to date")
    train(home, "a", 2)
    assert of_a()[:3] == ([DEMAND], 1, 1)
    releases.publish(home)
    assert of_a() == ([], 2, 1, "awaits sync")
    report(sequence=9)
    assert of_a()[3] == "unknown release"
    units.revoke(home, vehicle_id="a")
    assert [(one.vehicle_id, one.state) for one in list_reports(home).units][-1] == ("a", "revoked")
