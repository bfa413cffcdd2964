import json

import pytest

from edge.core.calibration import Fill, calibrate
from tests.support.helpers import START, iso, readings, table, write_plain


def tanks(*entries, key="model/diesel"):
    """Each entry is the litres bought, the litres reckoned since the fill before, and any flags."""
    fills, burnt = [Fill(40, False, False, {key: 0})], 0
    for bought, reckoned, *flags in entries:
        burnt += reckoned
        fills.append(Fill(bought, "partial" in flags, "missed" in flags, {key: burnt}))
    factors, found = calibrate(fills)
    return factors.get(key), [tank.verdict for tank in found]


@pytest.mark.parametrize(
    ("entries", "factor", "verdicts"),
    [
        ([], None, []),
        ([(48, 40)], 1.2, ["used"]),
        ([(20, 30, "partial")], None, []),
        ([(20, 30, "partial"), (40, 20)], 1.2, ["used"]),
        ([(40, 70, "missed"), (48, 40)], 1.2, ["missed fill", "used"]),
        ([(48, 80)], None, ["out of line"]),
        ([(48, 40), (48, 80), (50, 40)], 1.225, ["used", "out of line", "used"]),
        ([(48, 40), (48, 25)], 1.2, ["used", "out of line"]),
        ([(24, 40), (25, 40)], 0.6125, ["used", "used"]),
        ([(3, 2.5)], None, ["too little"]),
        ([(40, 0)], None, ["too little"]),
    ],
    ids=lambda value: str(value) if isinstance(value, list) else "",
)
def test_tanks(entries, factor, verdicts):
    assert tanks(*entries) == (factor, verdicts)


def test_a_measured_source_is_doubted_less_than_the_model():
    assert tanks((60, 40))[0] == 1.5
    assert tanks((60, 40), key="ecu")[0] is None


@pytest.fixture
def drive(cli, tmp_path):
    """Three hours in a diesel that reports no fuel."""
    (tmp_path / "empty.toml").write_text('[vehicle]\nfuel = "diesel"')
    motorway = readings(10_800, obd_speed_kmh=110, rpm=2000)

    def replay(day):
        cli("replay", write_plain(tmp_path / "log.csv", motorway, START + day * 86_400, ("obd_speed_kmh", "rpm")))
        return cli.trips()[-1]

    return replay


def test_fills_correct_past_and_future_trips_of_a_diesel_without_a_fuel_figure(cli, drive, tmp_path):
    assert "next full tank" in cli("fill", 40).stdout
    reckoned = drive(0)["fuel_l"]
    assert "counts toward" in cli("fill", "10,0", "--partial", "--price", "1,79").stdout
    drive(1)
    assert "Calibrated" in cli("fill", 2 * 1.3 * reckoned - 10).stdout
    drive(2)
    assert [trip["fuel_l"] for trip in cli.trips()] == pytest.approx([1.3 * reckoned] * 3, rel=1e-3)
    assert cli.trips()[0]["co2_kg"] == pytest.approx(1.3 * reckoned * 2.68, rel=1e-3)

    (tmp_path / "export.csv").write_text(exported := cli("export").stdout)
    assert sum(float(row["fuel_lph"]) for row in table(exported)) / 3600 == pytest.approx(3.9 * reckoned, rel=1e-3)
    cli("replay", tmp_path / "export.csv", "--data", tmp_path / "second")
    assert cli.trips("--data", tmp_path / "second")[0]["fuel_l"] == pytest.approx(1.3 * reckoned, rel=1e-3)

    assert [fill["tank"] for fill in json.loads(cli("fills", "--json").stdout)] == [None, None, "used"]
    cli("fills", "--remove", 3)
    assert [trip["fuel_l"] for trip in cli.trips()] == pytest.approx([reckoned] * 3, rel=1e-3)


def test_earlier_fills_are_placed_by_their_time(cli, drive):
    reckoned = max(drive(day)["fuel_l"] for day in range(3))
    cli("fill", 1.2 * reckoned, "--time", iso(START + 120_000))
    cli("fill", 40, "--time", iso(START + 50_000))
    assert cli.trips()[0]["fuel_factor"] == pytest.approx(1.2, abs=1e-3)


@pytest.mark.parametrize(
    "arguments",
    [("0",), ("nan",), ("forty",), ("9000",), ("40", "--time", "soon"), ("40", "--time", "2099-01-01T08:00")],
)
def test_a_fill_that_makes_no_sense_is_not_stored(cli, arguments):
    cli("fill", *arguments, code=1 if "--time" in arguments else 2)
    assert json.loads(cli("fills", "--json").stdout) == []


def test_a_fill_finds_its_vehicle_in_any_letter_case_and_doubts_an_unknown_one(cli, tmp_path):
    source = readings(3600, obd_speed_kmh=80, rpm=2000, ecu_fuel_lph=10)
    write_plain(tmp_path / "log.csv", source, START, ("obd_speed_kmh", "rpm", "ecu_fuel_lph"))
    cli("replay", tmp_path / "log.csv", "--vehicle", "Van 7")
    cli("fill", 40, "--vehicle", "VAN 7 ", "--time", iso(START - 60))
    assert "Van 8 has no trip here" in cli("fill", 30, "--vehicle", "Van 8").stdout
    assert "Calibrated" in cli("fill", 11, "--vehicle", "van 7").stdout
