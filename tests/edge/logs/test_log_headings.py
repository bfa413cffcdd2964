"""Tables from loggers that name their clock, their speed and their units in their own way."""

import numpy as np
import pytest

from edge.core.errors import LogError
from tests.support.helpers import START, iso
from tests.support.logs import (
    COUNT,
    LAT,
    MAF,
    RPM,
    SPEED,
    assert_the_drive,
    car_scanner,
    changed,
    load,
    plain,
    renamed,
    text,
    when,
)

MPH = 1 / 1.609344
NAMED = "2024-10-28 13-57-30.csv"


@pytest.mark.parametrize(
    ("heading", "factor"),
    {
        "Vehicle Speed Sensor [km/h]": 1,
        "VSS(km/h)": 1,
        "OBD Speed (kph)": 1,
        "Speed km/h": 1,
        "Geschwindigkeit in km/h": 1,
        "Rychlost vozidla (km/h)": 1,
        "Sürat (km/h)": 1,
        "speed_mph": MPH,
        "VehicleSpeedMph": MPH,
        "MPH": MPH,
        "velocity_mps": 1 / 3.6,
    }.items(),
)
def test_names_for_speed(tmp_path, heading, factor):
    assert_the_drive(load(tmp_path, text(renamed(changed(plain(), 1, lambda kmh: kmh * factor), 1, heading))))


@pytest.mark.parametrize("heading", ["Speed limit (km/h)", "Average speed (km/h)", "Wind speed (km/h)"])
def test_another_speed_is_not_the_vehicles(tmp_path, heading):
    with pytest.raises(LogError, match="no speed"):
        load(tmp_path, text(renamed(plain(), 1, heading)))


@pytest.mark.parametrize(
    ("heading", "time"),
    {
        "timestamp": lambda n: when(n, "%Y-%m-%d %H:%M:%S"),
        "DateTime": lambda n: iso(START + n),
        "Date": lambda n: when(n, "%d.%m.%Y %H:%M:%S"),
        "Time (UTC)": lambda n: iso(START + n)[:-1],
        "timestamp_ms": lambda n: 1000 * (START + n),
        "time_ns": lambda n: 10**9 * (START + n),
        "Time (sec)": lambda n: START + n,
    }.items(),
)
def test_names_for_time(tmp_path, heading, time):
    rows = [[heading, "Speed (km/h)", "Engine RPM", "MAF (g/s)"], *plain(time)[1:]]
    assert_the_drive(load(tmp_path, "Timestamp,of a test drive\n" + text(rows)))


@pytest.mark.parametrize(
    ("heading", "step", "first"),
    [("time(ms)", 1000, 40), ("time(ms)", 1000, 40_000), ("Time [s]", 1, 0), ("time", 1, 0)],
)
def test_a_clock_that_counts_up_is_dated_by_the_files_name_or_marked_as_undated(tmp_path, heading, step, first):
    rows = [[heading, "VSS(km/h)", "RPM(1/min)", "MAF(g/s)"], *plain(lambda n: first + step * n)[1:]]
    assert_the_drive(load(tmp_path, text(rows, ";"), NAMED))
    (drive,) = load(tmp_path, text(rows, ";"))
    assert not drive.dated and len(drive.readings["rpm"]) == COUNT


@pytest.mark.parametrize("mark", ",. ")
def test_milliseconds_with_their_thousands_grouped(tmp_path, mark):
    rows = renamed(plain(lambda n: f"{40 + 1000 * n:,}".replace(",", mark)), 0, "time(ms)")
    assert_the_drive(load(tmp_path, text(rows, ";"), NAMED))


def test_a_time_of_day_takes_its_date_from_the_files_name(tmp_path):
    assert_the_drive(load(tmp_path, text(plain(lambda n: when(n, "%H:%M:%S"))), "2024-10-28_van.csv"))


def test_units_may_stand_in_a_row_of_their_own(tmp_path):
    rows = [["Time", "Speed", "RPM", "MAF"], ["s", "mph", "rpm", "g/s"]]
    assert_the_drive(load(tmp_path, text(rows + [[n, SPEED[n] * MPH, RPM[n], MAF[n]] for n in range(COUNT)]), NAMED))


@pytest.mark.parametrize(("heading", "factor"), [("speed", 7), ("Speed (m/s)", 1 / 3.6)])
def test_a_speed_beside_positions_alone_is_the_receivers_and_needs_no_unit(tmp_path, heading, factor):
    rows = [
        ["timestamp", "Latitude", "lng", heading],
        *([START + n, LAT[n], 11, SPEED[n] * factor] for n in range(COUNT)),
    ]
    found = load(tmp_path, text(rows))[0].readings
    np.testing.assert_allclose(found["gps_speed_kmh"], SPEED, atol=2)
    assert np.isnan(found["obd_speed_kmh"]).all()


@pytest.mark.parametrize("speed", ["Rychlost vozidla", "Kiirus"])
@pytest.mark.parametrize(("unit", "factor"), [("km/h", 1), ("mph", MPH)])
def test_car_scanner_in_a_language_we_lack_with_all_its_other_rows(tmp_path, speed, unit, factor):
    rows = [["SECONDS", "PID", "VALUE", "UNITS"]]
    for n in range(COUNT):
        values = [
            ("Keskmine kiirus", 40 + n // 100, unit),
            (speed, round(SPEED[n] * factor, 2), unit),
            ("Pöörded x1000", round(RPM[n] / 1000, 1), "rpm"),
            ("Pöörded", RPM[n], "rpm"),
            ("Sisendvõll", 900, "rpm"),
            ("Õhuvool", MAF[n], "g/sec"),
        ]
        rows += [[50_250 + n, *value] for value in values]
    assert_the_drive(load(tmp_path, text(rows, ";"), NAMED))


def test_car_scanner_with_rpm_in_thousands_alone_and_a_one_letter_celsius(tmp_path):
    rows = car_scanner(names=("Vehicle speed", "Engine RPM x1000", "MAF air flow rate"))
    rows = [[*row[:2], row[2] / 1000, row[3]] if "x1000" in row[1] else row for row in rows]
    drives = load(tmp_path, text([*rows, [50_260, "Engine coolant temperature", 88, "℃"]], ";"), NAMED)
    assert_the_drive(drives)
    assert np.nanmax(drives[0].readings["coolant_c"]) == 88
