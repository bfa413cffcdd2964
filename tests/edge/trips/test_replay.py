"""replay, trips and export, as a user runs them."""

import json
import shutil

import numpy as np
import pytest

from edge.core.readings import GPS_CHANNELS, take
from edge.inference.runtime import FACTORY_DIR
from edge.store.store import FILE_NAME
from tests.support.helpers import START, iso, readings, simulated, table, without, write_plain


@pytest.fixture
def log(tmp_path):
    return write_plain(tmp_path / "drive.csv", simulated(aggression=0.9)[1])


def essentials(trips):
    keys = ("id", "start", "duration_s", "distance_km", "fuel_l", "fuel_source", "co2_kg", "grade", "events", "vehicle")
    return [{key: trip[key] for key in (*keys, "fuel_type")} for trip in trips]


def test_a_drive_goes_in_and_gear_fuel_events_and_advice_come_out(cli, log):
    truth = simulated(aggression=0.9)[0]
    assert "L/100 km" in cli("replay", log, "--fast", "--no-display").stdout
    (trip,) = cli.trips()
    assert (trip["start"], trip["duration_s"], trip["fuel_source"]) == (iso(START), len(truth["rpm"]), "maf")
    assert trip["fuel_l"] == pytest.approx(truth["burnt_l"].sum(), rel=0.06)
    assert {"start", "brake", "corner"} <= {event["kind"] for event in trip["events"]}
    rows = table(cli("export", "--trip", trip["id"]).stdout)
    assert [row["time"] for row in rows] == [iso(START + n) for n in range(trip["duration_s"])]
    assert {row["gear"] for row in rows} - {"1"} == {"", "0", "2", "3", "4", "5"}
    assert {row["road"] for row in rows} == {"urban", "rural", "motorway"}
    assert {"shift_up", "ease_off"} <= {row["cue"] for row in rows}
    assert all(row["fuel_model_lph"] and row["anomaly"] for row in rows)
    assert sum(float(row["fuel_lph"]) for row in rows) / 3600 == pytest.approx(trip["fuel_l"], abs=1e-3)


def test_replaying_again_adds_nothing_whatever_the_files_name_or_form(cli, log, tmp_path):
    cli("replay", log)
    before = cli.trips()
    (tmp_path / "export.csv").write_text(cli("export").stdout)
    (tmp_path / "export.gpx").write_text(cli("export", "--format", "gpx").stdout)
    thinner = write_plain(tmp_path / "other.csv", simulated(aggression=0.9)[1], names=("gps_speed_kmh",))
    output = cli("replay", log, shutil.copy(log, tmp_path / "copy"), thinner, *tmp_path.glob("export.*")).stdout
    assert output.count("already stored") == 5
    assert cli.trips() == before


def test_a_whole_log_replaces_an_earlier_copy_that_was_cut_short(cli, log, tmp_path):
    cli("replay", write_plain(tmp_path / "part.csv", take(simulated(aggression=0.9)[1], slice(100))))
    cli("replay", log)
    assert [trip["duration_s"] for trip in cli.trips()] == [len(simulated(aggression=0.9)[0]["rpm"])]


def test_another_drive_at_the_same_time_is_kept(cli, log, tmp_path):
    cli("replay", log, write_plain(tmp_path / "other.csv", simulated(seed=2)[1]))
    assert len(cli.trips()) == 2


def test_files_go_in_by_time_and_a_bad_one_does_not_stop_the_rest(cli, log, tmp_path):
    earlier = write_plain(tmp_path / "earlier.csv", simulated(seed=2)[1], START - 86_400)
    (tmp_path / "bad.csv").write_text("nonsense")
    result = cli("replay", log, tmp_path / "bad.csv", tmp_path / "absent.csv", earlier, code=1)
    assert "bad.csv: it is not a kind of log" in result.stderr and "absent.csv: it cannot be read" in result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()] == [trip["id"] for trip in cli.trips()]
    assert [trip["start"] for trip in cli.trips()] == [iso(START - 86_400), iso(START)]


@pytest.mark.parametrize("form", ["csv", "gpx"])
def test_export_replays_to_the_same_trips(cli, tmp_path, form):
    gappy = without(simulated("petrol", 0.9, fuel_signal="map")[1])
    gappy["obd_speed_kmh"][200:230:2] = np.nan
    (tmp_path / "van.toml").write_text("[vehicle]\ndisplacement_l = 1.6\nmass_kg = 1700")
    first = write_plain(tmp_path / "a.csv", gappy)
    cli("replay", first, "--config", tmp_path / "van.toml", "--vehicle", '=HYPERLINK("x") <&> ü')
    soon_after = START + len(gappy["rpm"]) + 20
    names = ("obd_speed_kmh", "rpm", "map_kpa", "ecu_fuel_lph", "lat", "lon")
    cli("replay", write_plain(tmp_path / "b.csv", simulated("diesel", fuel_signal="ecu")[1], soon_after, names))
    exported = cli("export", "--format", form).stdout
    (tmp_path / "export").write_text(exported, encoding="utf-8")
    cli("replay", tmp_path / "export", "--data", tmp_path / "second")
    assert essentials(cli.trips("--data", tmp_path / "second")) == essentials(cli.trips())
    assert [trip["fuel_source"] for trip in cli.trips()] == ["map", "ecu"]
    assert form == "gpx" or table(exported)[0]["vehicle"].startswith("'=")


@pytest.mark.parametrize(("label", "source"), [("", "ecu"), ("App", "app"), ("maf", "maf"), ("model", "model")])
def test_plain_fuel_is_measured_unless_its_source_says_otherwise(cli, tmp_path, label, source):
    rows = "".join(f"{iso(START + n)},60,36,{label}\n" for n in range(100))
    (tmp_path / "log.csv").write_text("time,speed_kmh,fuel_lph,fuel_source\n" + rows)
    cli("replay", tmp_path / "log.csv")
    (trip,) = cli.trips()
    assert trip["fuel_source"] == source
    assert (trip["fuel_l"] == 1) == (source != "model")


def test_later_evidence_of_a_diesel_corrects_stored_trips_of_that_vehicle_alone(cli, tmp_path):
    unclear = readings(100, obd_speed_kmh=90, rpm=1800, maf_gs=35)
    cli("replay", write_plain(tmp_path / "a.csv", unclear))
    cli("replay", write_plain(tmp_path / "b.csv", unclear, START + 1000), "--vehicle", "other")
    before = cli.trips()[0]
    assert (before["fuel_type"], before["fuel_type_basis"]) == ("petrol", "assumed")
    assert "petrol assumed" in cli("trips").stdout
    cli("replay", write_plain(tmp_path / "c.csv", simulated("diesel")[1], START + 9000))
    after, other, _ = cli.trips()
    assert (after["fuel_type"], after["fuel_source"], other["fuel_type"]) == ("diesel", "model", "petrol")
    assert after["fuel_l"] < before["fuel_l"] / 2


def test_replaying_with_new_settings_corrects_the_trip(cli, log, tmp_path):
    cli("replay", log)
    (tmp_path / "e10.toml").write_text('[vehicle]\nfuel = "E10"')
    cli("replay", log, "--config", tmp_path / "e10.toml")
    assert [trip["fuel_type"] for trip in cli.trips()] == ["e10"]


def test_a_trip_keeps_the_values_of_the_bundle_that_ran_it(cli, log, tmp_path):
    bundle = shutil.copytree(FACTORY_DIR, tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["models"]["anomaly"]["parameters"]["threshold"] = 50
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    cli("replay", log, "--models", bundle)
    shutil.rmtree(bundle)
    assert cli.trips()[0]["events"] == []
    cli("replay", log, "--data", tmp_path / "factory")
    assert cli.trips("--data", tmp_path / "factory")[0]["events"]


def test_without_a_terminal_a_paced_replay_tells_its_advice_on_standard_error(cli, log):
    result = cli("replay", log, "--speed", 10_000)
    assert "EASE OFF" in result.stderr and "EASE OFF" not in result.stdout


def test_export_says_what_is_missing(cli, tmp_path):
    assert cli("export").stdout.startswith("time,speed_kmh,") and cli.trips() == []
    cli("replay", write_plain(tmp_path / "log.csv", without(simulated()[1], *GPS_CHANNELS)))
    assert "no trip 'nope'" in cli("export", "--trip", "nope", code=1).stderr
    assert "GPS positions" in cli("export", "--format", "gpx", code=1).stderr


@pytest.mark.parametrize("spans", [((0, 200), (200, 400), (0, 400)), ((0, 300), (100, 400)), ((100, 400), (0, 300))])
def test_overlapping_logs_count_each_second_once(cli, tmp_path, spans):
    for first, stop in spans * 2:
        cli("replay", write_plain(tmp_path / "part.csv", take(simulated()[1], slice(first, stop)), START + first))
    assert [(trip["start"], trip["duration_s"]) for trip in cli.trips()] == [(iso(START), 400)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_phones_track_and_an_adapters_log_complete_each_other(cli, tmp_path, order):
    source = simulated()[1]
    adapter = write_plain(tmp_path / "obd.csv", take(source, slice(400)), names=("obd_speed_kmh", "rpm", "maf_gs"))
    phone = write_plain(tmp_path / "gps.csv", take(source, slice(440)), names=("gps_speed_kmh", "lat", "lon"))
    for log in [adapter, phone][::order]:
        cli("replay", log)
    assert [(trip["fuel_source"], trip["duration_s"]) for trip in cli.trips()] == [("maf", 440)]
    assert all(row["lat"] for row in table(cli("export").stdout))


def test_a_log_read_again_in_its_true_time_zone_is_moved_and_not_doubled(cli, log, tmp_path):
    log.write_text(log.read_text().replace("Z,", ","))
    for zone in ("UTC", "Europe/Berlin"):
        (tmp_path / "zone.toml").write_text(f'[logs]\ntimezone = "{zone}"')
        cli("replay", log, "--config", tmp_path / "zone.toml")
    assert [trip["start"] for trip in cli.trips()] == [iso(START - 3600)]


@pytest.mark.parametrize(
    ("spoil", "kept"),
    [
        (lambda content: content[:-4096], 2),
        (lambda content: content[:47] + b"\x09" + content[48:], 0),
        (lambda content: content.replace(b'"setup"', b'"setxp"'), 0),
        (lambda content: content[:60] + b"\x55" + content[61:], 3),
    ],
    ids=["truncated", "header", "schema", "version"],
)
def test_any_damage_is_set_aside_and_the_next_trip_is_saved(cli, log, tmp_path, spoil, kept):
    for day in range(3):
        cli("replay", write_plain(tmp_path / "old.csv", simulated(seed=day + 2)[1], START - (day + 1) * 86_400))
    database = tmp_path / "data" / FILE_NAME
    database.write_bytes(spoil(database.read_bytes()))
    cli("replay", log)
    assert len(cli.trips()) >= kept + 1 and (tmp_path / "data" / f"damaged-1-{FILE_NAME}").exists()
