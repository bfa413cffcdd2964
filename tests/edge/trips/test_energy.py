import numpy as np
import pytest

from edge.cab.display.layout import lay_out
from edge.coach.cues import CUES
from edge.core.measures import UNITS
from edge.core.readings import take
from edge.core.vehicle import Vehicle
from edge.sensors import pids
from edge.trips.summary import summarise
from tests.support.cab import KEY_OFF, Unit
from tests.support.helpers import START, derived, readings, without, write_plain
from tests.support.powertrains import town

NAMES = ("obd_speed_kmh", "rpm", "maf_gs", "battery_a", "battery_v", "battery_pct")
PRICES = '[coach]\nfuel_price = 2\nelectricity_price = 0.27\nelectricity_co2_kg = 0.18\ncurrency = "EUR"\n'


@pytest.fixture
def replayed(cli, tmp_path):
    (tmp_path / "prices.toml").write_text(PRICES)
    options = ("--data", tmp_path / "data", "--config", tmp_path / "prices.toml")

    def replay(*drives, day=0):
        for number, drive in enumerate(drives, day):
            log = write_plain(tmp_path / "log.csv", drive, START + 86_400 * number, NAMES)
            cli("replay", log, "--fast", *options)
        return cli.trips(*options)

    replay.options = options
    return replay


def test_an_electric_trip_has_kwh_and_their_bill_and_never_litres(cli, replayed):
    drive = town("electric")
    (trip,) = replayed(drive)
    kwh = (drive["battery_a"] * drive["battery_v"]).sum() / 3.6e6
    assert (trip["powertrain"], trip["fuel_l"], trip["fuel_type"]) == ("electric", None, None)
    assert trip["battery_kwh"] == pytest.approx(kwh, rel=0.002)
    assert (trip["battery_cost"], trip["co2_kg"]) == pytest.approx((0.3 * kwh, 0.2 * kwh), rel=0.002)
    assert 0 < sum(loss["kwh"] for loss in trip["losses"]) < kwh / 3
    said = cli("trip", *replayed.options).stdout + cli("trips", *replayed.options).stdout
    assert "kWh/100 km" in said and "EUR" in said
    assert not any(words in said for words in (" L,", " L ", "L/", "petrol", "fuel", "in gear"))


def test_earlier_trips_are_corrected_when_the_engine_first_runs(cli, replayed, tmp_path):
    (first,) = replayed(without(town("plug-in"), "maf_gs"))
    assert (first["powertrain"], first["fuel_l"]) == ("electric", None)
    first, second = replayed(town("hybrid"), day=1)
    assert (first["powertrain"], first["fuel_l"], first["fuel_estimated"]) == ("plug-in", 0, False)
    assert second["powertrain"] == "plug-in" and second["fuel_cost"] == pytest.approx(2 * second["fuel_l"])

    (tmp_path / "export.csv").write_text(cli("export", *replayed.options).stdout)
    cli("replay", tmp_path / "export.csv", "--fast", "--data", tmp_path / "again")
    for before, after in zip((first, second), cli.trips("--data", tmp_path / "again"), strict=True):
        assert all(before[key] == after[key] for key in ("powertrain", "fuel_l", "battery_kwh"))


def test_a_hybrids_battery_costs_nothing_and_a_setting_overrides_the_signals(replayed, tmp_path):
    (trip,) = replayed(town("hybrid"))
    assert (trip["powertrain"], trip["battery_cost"], trip["co2_kg"]) == ("hybrid", None, trip["fuel_co2_kg"])
    (tmp_path / "prices.toml").write_text('[vehicle]\npowertrain = "PHEV"\n')
    assert [trip["powertrain"] for trip in replayed(town("hybrid", 3), day=1)] == ["hybrid", "plug-in"]


def test_energy_that_was_read_for_too_little_of_a_trip_is_unknown(replayed):
    drive = town("electric")
    drive["battery_a"][400:] = np.nan
    assert replayed(drive)[0]["battery_kwh"] is None


def test_the_cab_of_an_electric_car_shows_no_litres_from_its_first_second(tmp_path, models):
    unit = Unit(tmp_path, models)
    unit.feed(take(town("electric"), slice(10, 100)), KEY_OFF)
    shown = " ".join(piece.text for frame in unit.frames for piece in lay_out(frame, UNITS["l/100km"], 80, 24))
    assert "NOW kWh/100 km" in shown and "BATTERY %" in shown
    assert not any(words in shown for words in ("L/", " L ", "petrol", "GEAR"))
    assert [trip.summary.powertrain for trip in unit.trips()] == ["electric"]


def test_a_hybrids_driver_is_not_blamed_for_its_engine(models):
    speed = np.tile(np.r_[np.zeros(150), np.linspace(0, 60, 16), np.full(40, 60), np.linspace(60, 0, 40)], 2)
    drive = readings(obd_speed_kmh=speed, rpm=np.where(speed > 0, 4500, 1200), maf_gs=20, load_pct=95, coolant_c=20)
    found = {name: derived(drive, models, powertrain=name) for name in ("combustion", "hybrid")}
    for name, values in found.items():
        cues = {CUES[int(cue)].key for cue in values["cue"] if cue == cue}
        blamed = [values[column].any() for column in ("harsh_revs", "lost_hard_pull", "lost_idling", "idle_s")]
        assert [*blamed, "cold_engine" in cues, "stop_idling" in cues] == [name == "combustion"] * 6


@pytest.mark.parametrize(
    ("signals", "basis", "co2_kg_per_litre"),
    [
        ({"long_trim_pct": 25, "short_trim_pct": 10}, "assumed", 1.64),
        ({"long_trim_pct": 25, "short_trim_pct": 10}, "settings", 2.35),
        ({"long_trim_pct": 25, "short_trim_pct": np.repeat([20, 10, -15], 40)}, "assumed", 2.35),
        ({"ethanol_pct": 85}, "ecu", 1.64),
        ({"ethanol_pct": 10}, "ecu", 2.27),
        ({"ethanol_pct": 0}, "ecu", 2.35),
    ],
    ids=["high trims", "a setting", "an air leak", "E85", "E10", "a car that cannot tell"],
)
def test_ethanol_lowers_the_co2_of_a_litre(models, signals, basis, co2_kg_per_litre):
    drive = readings(obd_speed_kmh=50, rpm=np.linspace(800, 3000, 120), maf_gs=10, **signals)
    vehicle = Vehicle(fuel_basis=basis)
    summary = summarise(derived(drive, models, fuel_basis=basis), vehicle, models)
    assert summary.co2_kg / summary.fuel_l == pytest.approx(co2_kg_per_litre, abs=0.01)


def test_a_flex_fuel_car_gets_litres_if_it_tells_its_share_of_ethanol():
    assert [pids.fuel_type(b"\x03", tells) for tells in (True, False)] == ["petrol", "other"]


@pytest.mark.parametrize("revs", [{}, {"rpm": 0}])
def test_a_trip_with_no_revs_stays_whole_through_a_long_wait_and_at_any_speed(replayed, revs):
    speed = np.interp(np.arange(500), (0, 20, 40, 280, 340, 440, 499), (0, 50, 0, 0, 170, 170, 0))
    (trip,) = replayed(readings(obd_speed_kmh=speed, battery_v=350, battery_a=1 + speed, **revs))
    assert (trip["powertrain"], trip["gap_s"]) == ("electric", 0)
    assert trip["distance_km"] == pytest.approx(speed.sum() / 3600, rel=0.01)
