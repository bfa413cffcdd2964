"""One small drive, written in each app's way and with each quirk, must always come out the same."""

from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import pytest

from edge.core.errors import Choose, LogError
from edge.core.settings import LogSettings
from edge.logs import read
from edge.logs.course import percentile
from edge.logs.read import read_drives
from tests.support.helpers import START, derived, iso
from tests.support.logs import (
    BERLIN,
    COUNT,
    LAT,
    LOCAL,
    MAF,
    RPM,
    SPEED,
    assert_the_drive,
    car_scanner,
    changed,
    envirocar,
    gpx,
    load,
    nmea,
    plain,
    renamed,
    text,
    torque,
    when,
)


def imperial():
    rows = changed(changed(torque(), 7, lambda kmh: kmh / 1.609344), 9, lambda gs: gs * 8.021)
    return renamed(renamed(rows, 7, "Speed (OBD)(mph)"), 9, "Mass Air Flow Rate(cfm)")


def header_changes():
    rows = torque()
    return rows[:90] + [[*row[:7], row[9], row[7], row[8]] for row in [rows[0], *rows[90:]]]


def stale_gps():
    rows = torque()
    changed(rows, 0, lambda _: rows[40][0], range(40, 90))
    for column in (0, 2, 3, 4, 5, 6):
        changed(rows, column, lambda _: "-", range(25))
    return rows


FORMS = {
    "torque": lambda: text(torque()),
    "bom-crlf": lambda: "\ufeff" + text(torque()).replace("\n", "\r\n"),
    "old-mac-line-ends": lambda: text(torque()).replace("\n", "\r"),
    "windows-1252": lambda: text(torque()).encode("cp1252"),
    "utf-16-tabs": lambda: text(torque(), "\t").encode("utf-16"),
    "semicolon-decimal-comma": lambda: text(torque(), ";").replace(".", ","),
    "zone-name": lambda: text(torque(gps="%a %b %d %H:%M:%S MEZ %Y")),
    "zone-elsewhere": lambda: text(torque(gps="%a %b %d %H:%M:%S EST %Y", start=LOCAL - timedelta(hours=6))),
    "zone-half-hour": lambda: text(torque("%a %b %d %H:%M:%S GMT+05:30 %Y", start=LOCAL + timedelta(hours=4.5))),
    "phone-clock-a-minute-slow": lambda: text(
        [[a[0], b[1], *a[2:]] for a, b in zip(torque(), torque(start=LOCAL - timedelta(seconds=61)), strict=True)]
    ),
    "french-month": lambda: text(torque(gps="-", device="%d-oct.-%Y %H:%M:%S.250")),
    "greek-month": lambda: text(torque(gps="-", device="%d-Οκτ-%Y %H:%M:%S.250")),
    "unknown-month": lambda: text(torque(device="%d-Xyz-%Y %H:%M:%S.250")),
    "excel-minutes-and-seconds": lambda: text(torque(device="%M:%S.2")),
    "excel-drops-seconds": lambda: text(torque(device="%d/%m/%Y %H:%M")),
    "no-gps-columns": lambda: text([row[1:2] + row[7:] for row in torque()]),
    "stale-gps": lambda: text(stale_gps()),
    "imperial": lambda: text(imperial()),
    "header-changes": lambda: text(header_changes()),
    "blank-and-doubled-headers": lambda: text(
        [[*row, "" if n == 0 else 1, "-" if n else row[8]] for n, row in enumerate(torque())]
    ),
    "cut-off": lambda: text(torque()) + "Mon Oct 28 14:00:50 GMT+01:00 2024,28-Oct-2024 14:00:50.250,11",
    "spikes": lambda: text(changed(changed(torque(), 7, lambda _: 255, (60, 61)), 8, lambda _: 0, (60, 61))),
    "plain": lambda: text(plain()),
    "title-and-empty-rows": lambda: "Van 7, Monday\n\n" + text(plain()).replace("\n", "\n,,,\n", 50) + "\n\n",
    "header-case": lambda: text([["Time", " Speed KMH", "RPM ", "MAF-gs"], *plain()[1:]]),
    "newest-first": lambda: text([plain()[0], *plain()[:0:-1]]),
    "thousands": lambda: text(changed(plain(), 2, lambda rpm: f'"{rpm:,.0f}"')),
    "thousands-points": lambda: text(changed(plain(), 2, lambda rpm: f"{rpm / 1000:.3f}"), ";"),
    "local-time": lambda: text(plain(lambda n: when(n, "%Y-%m-%d %H:%M:%S"))),
    "day-first": lambda: text(plain(lambda n: when(n, "%d.%m.%Y %H:%M:%S"))),
    "month-first": lambda: text(plain(lambda n: when(n, "%m/%d/%y %I:%M:%S %p"))),
    "unix-milliseconds": lambda: text(plain(lambda n: (START + n) * 1000)),
    "spreadsheet-days": lambda: text(plain(lambda n: 25_569 + (START + 3600 + n) / 86_400)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_drive(tmp_path, form):
    assert_the_drive(load(tmp_path, FORMS[form]()))


def test_a_drive_past_midnight_stays_one(tmp_path):
    late = LOCAL + timedelta(hours=10)
    assert_the_drive(load(tmp_path, text(torque(start=late))), START + 36_000)
    rows = changed(car_scanner(86_250), 0, lambda second: second % 86_400)
    assert_the_drive(load(tmp_path, text(rows, ";"), "2024-10-28 23-57-30.csv"), START + 36_000)


def test_a_drive_through_the_end_of_summer_time_stays_one(tmp_path):
    start = int(datetime(2024, 10, 27, 0, 58, tzinfo=UTC).timestamp())
    rows = plain(lambda n: datetime.fromtimestamp(start + n, BERLIN.zone()).strftime("%Y-%m-%d %H:%M:%S"))
    assert_the_drive(load(tmp_path, text(rows)), start)


def test_a_workbook_is_read_from_whichever_sheet_has_the_log(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in [["Van 7"], *plain(lambda n: LOCAL.replace(tzinfo=None) + timedelta(seconds=n))]:
        sheet.append(row)
    workbook.save(tmp_path / "log.xlsx")
    assert_the_drive(read_drives(tmp_path / "log.xlsx", BERLIN))


@pytest.mark.parametrize(
    "rows",
    [
        car_scanner(),
        car_scanner(first_second=98.5),
        car_scanner(names=("Скорость автомобиля", "Обороты двигателя", "Массовый расход воздуха"), rpm="об/мин"),
        car_scanner(names=("Ajoneuvon nopeus", "Kierrosluku", "Ilmamassa")),
    ],
    ids=["time-of-day", "uptime", "russian", "language-we-lack"],
)
def test_car_scanner(tmp_path, rows):
    assert_the_drive(load(tmp_path, text(rows, ";"), "2024-10-28 13-57-30_eco.csv"))


def test_a_renamed_car_scanner_log_is_marked_as_undated(tmp_path):
    assert not load(tmp_path, text(car_scanner(), ";"))[0].dated


def test_obd_fusion_zeros_are_not_readings_and_absolute_load_is_not_load(tmp_path):
    rows = [["Time (sec)", " Vehicle speed (MPH)", " Engine RPM (RPM)", " Mass air flow rate (lb/min)"]]
    rows[0] += [" Absolute load value (%)", " Fuel rate (gal/hr)", " Engine coolant temperature (°F)"]
    rows += [[n, SPEED[n] / 1.609344, RPM[n], MAF[n] / 7.55987, 30, 1, 194 * (n > 9)] for n in range(COUNT)]
    rows.insert(1, [-0.3, 0, 0, 0, 0, 0, 0])
    drives = load(tmp_path, "# StartTime = 10/28/2024 01:57:30.4000 PM\n" + text(rows))
    assert_the_drive(drives)
    found = drives[0].readings
    assert np.isnan(found["load_pct"]).all() and np.isnan(found["coolant_c"][:9]).all()
    assert (found["logged_fuel_lph"][-1], found["coolant_c"][-1]) == (3.785, 90)


def test_envirocar_is_filled_in_to_one_row_a_second_and_brings_its_car(tmp_path):
    drives = load(tmp_path, envirocar())
    assert_the_drive(drives, count=196)
    assert (drives[0].specs.fuel, drives[0].specs.displacement_l, drives[0].vehicle_id) == (
        "diesel",
        1.598,
        "envirocar-abc",
    )


def test_a_bearing_averaged_across_north_is_no_swerve(tmp_path, models):
    (drive,) = load(tmp_path, envirocar(bearing=lambda n: 140 if n == 100 else 359))
    assert derived(drive.readings, models)["cornering_ms2"].max() < 0.1


@pytest.mark.parametrize(
    "content",
    [nmea(), gpx(), gpx(lambda n: f"<extensions><speed>{SPEED[n] / 3.6}</speed></extensions>")],
    ids=["nmea", "gpx-positions", "gpx-speed"],
)
def test_gps_logs(tmp_path, content):
    (drive,) = load(tmp_path, content)
    assert drive.start == START + 39_700
    np.testing.assert_allclose(drive.readings["gps_speed_kmh"], SPEED, atol=2)
    assert set(drive.readings["lon"]) == {-11.5} and set(drive.readings["alt_m"]) == {400}


@pytest.mark.parametrize("step", [0.1, 0.7, 3, 20])
def test_any_sample_rate_gives_the_same_distance(tmp_path, models, step):
    times = np.arange(0, 180.01, step)
    rows = [["time", "speed_kmh"], *([START + t, 50 + 20 * np.sin(t / 30)] for t in times)]
    (drive,) = load(tmp_path, text(rows))
    assert derived(drive.readings, models)["trip_km"][-1] == pytest.approx(2.52, rel=0.01)


@pytest.mark.parametrize("period", [2, 3, 5])
def test_a_slow_adapters_stairs_are_no_accelerations(tmp_path, models, period):
    speed = np.rint(55 + 40 * np.sin(np.arange(COUNT) // period * period / 10))
    (drive,) = load(tmp_path, text([["time", "speed_kmh"], *([START + n, v] for n, v in enumerate(speed))]))
    assert np.nanmax(np.abs(derived(drive.readings, models)["accel_ms2"])) < 1.4


def test_false_zeros_at_the_start_are_no_launch(tmp_path, models):
    (drive,) = load(tmp_path, text(changed(plain(), 1, lambda _: 0, range(8))))
    assert np.nanmax(derived(drive.readings, models)["accel_ms2"]) < 1


def test_empty_cells_and_position_zero_are_missing(tmp_path):
    rows = changed(torque(), 8, lambda _: "", range(50, 53))
    (drive,) = load(tmp_path, text(changed(changed(rows, 2, lambda _: 0, range(9)), 3, lambda _: 0, range(9))))
    assert np.flatnonzero(np.isnan(drive.readings["rpm"])).tolist() == [50, 51, 52]
    assert np.flatnonzero(np.isnan(drive.readings["lat"])).tolist() == list(range(9))


def test_a_long_pause_splits_a_log_and_a_clock_set_back_does_not_shuffle_it(tmp_path):
    assert len(load(tmp_path, text(plain(lambda n: START + n + 900 * (n >= 100))))) == 2
    first, second = load(tmp_path, text(plain(lambda n: START + n - 70 * (n >= 100))))
    np.testing.assert_array_equal([*first.readings["obd_speed_kmh"], *second.readings["obd_speed_kmh"]], SPEED)


def test_an_ambiguous_date_is_refused_until_its_order_is_given(tmp_path):
    content = text(plain(lambda n: when(n, "03/04/%Y %H:%M:%S")))
    with pytest.raises(LogError, match="03/04/2024") as refusal:
        load(tmp_path, content)
    assert refusal.value.remedies == (Choose("date_order", ("dmy", "mdy")),)
    (drive,) = load(tmp_path, content, settings=LogSettings("UTC", "mdy"))
    assert iso(drive.start) == "2024-03-04T13:57:30Z"


def garbage():
    rng = np.random.default_rng(0)
    return text(changed(changed(plain(), 1, lambda _: rng.integers(256)), 2, lambda _: rng.integers(16_384)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("time,speed_kmh\n", "no samples"),
        ("Dear diary\n", "not a kind of log"),
        (bytes(range(256)) * 9, "not a kind of log"),
        (b"PK\x03\x04 torn", "not a readable workbook"),
        (envirocar()[:900], "not a whole enviroCar track"),
        (gpx()[:900], "XML is broken"),
        ('<gpx><trk><trkseg><trkpt lat="1" lon="1"/></trkseg></trk></gpx>', "no track points with times"),
        ('<!DOCTYPE gpx [<!ENTITY a "a">]><gpx>&a;</gpx>', "entities"),
        (text([row[:2] + row[8:] for row in torque()]), "no speed and no GPS position"),
        (garbage(), "garbage"),
        (text(plain(lambda n: f"at the depot: row {n}")), "none of its times"),
        (text(plain(lambda n: 50 * n)), "seconds or milliseconds"),
        (text(plain(lambda n: when(n, "%Y-%m-%d %H:%M"))), "no seconds"),
        (text(plain()).replace(".", ","), "decimal commas"),
        (text(changed(plain(), 1, lambda kmh: f"{kmh} mph")), "speed_kmh.*not a plain number"),
        (text(renamed(plain(), 1, "Speed")), "no known unit"),
        (text(changed(changed(plain(), 1, lambda _: 0), 2, lambda _: 0)), "no trip"),
        (text([["time", "speed_kmh"], *([START + 100 * n, 50] for n in range(37_000))]), "more than 1000 hours"),
    ],
    ids=lambda value: value if len(value) < 30 else "log",
)
def test_a_file_that_cannot_be_used_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(LogError, match=f"log.dat: .*{cause}"):
        load(tmp_path, content)


def test_an_oversize_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(read.MAX_BYTES + 1)
    with pytest.raises(LogError, match="larger than 200 MB"):
        read_drives(tmp_path / "big.csv", BERLIN)


@pytest.mark.parametrize("count", range(1, 16))
def test_a_log_of_any_length_is_a_trip_or_a_message(tmp_path, count):
    try:
        assert_the_drive(load(tmp_path, text(torque()[: count + 1])), count=count)
    except LogError:
        assert count < 3


def test_a_logger_that_slows_down_midway_loses_nothing(tmp_path):
    rows = plain()
    assert_the_drive(load(tmp_path, text(rows[:131] + rows[131::7])), count=194)


def test_sparse_positions_invent_no_accelerations(tmp_path, models):
    rows = [["time", "lat", "lon"], *([START + n, LAT[n], 11] for n in range(0, COUNT, 10))]
    values = derived(load(tmp_path, text(rows))[0].readings, models)
    assert np.nanmax(np.abs(values["accel_ms2"])) < 0.45
    assert values["trip_km"][-1] == pytest.approx(SPEED[:191].sum() / 3600, rel=0.02)


def test_a_phone_clock_that_is_set_mid_drive_does_not_split_it(tmp_path):
    late = torque(start=LOCAL + timedelta(hours=1))
    rows = [[row[0], (late[n] if n > 100 else row)[1], *row[2:]] for n, row in enumerate(torque())]
    assert_the_drive(load(tmp_path, text(rows)))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (changed(plain(), 2, lambda rpm: f'"{rpm}', [150]), "quotation mark"),
        (plain(lambda n: START + 180 * n), "too far"),
    ],
    ids=["stray-quote", "too-sparse"],
)
def test_no_part_of_a_drive_is_dropped_in_silence(tmp_path, rows, cause):
    with pytest.raises(LogError, match=cause):
        load(tmp_path, text(rows))


@pytest.mark.parametrize("percent", [10, 80, 90])
def test_the_quick_percentile_is_numpys_to_the_last_bit(percent):
    for values in map(np.random.default_rng(0).random, range(1, 200)):
        assert percentile(values, percent) == np.percentile(values, percent)
