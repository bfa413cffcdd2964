"""Writing small logs, and reading them back."""

from datetime import UTC, datetime, timedelta

import numpy as np

from edge.core.settings import LogSettings
from edge.logs.read import read_drives
from tests.support.helpers import START, iso

BERLIN = LogSettings(timezone="Europe/Berlin")
LOCAL = datetime(2024, 10, 28, 13, 57, 30, tzinfo=UTC)
COUNT = 200
SPEED = np.rint(50 + 20 * np.sin(np.arange(COUNT) / 15))
RPM, MAF = 800 + 30 * SPEED + np.arange(COUNT) % 3, np.round(SPEED / 4, 2)
LAT = np.round(48 + np.cumsum(SPEED) / 3.6 / 111_200, 7)


def when(second, form, start=LOCAL):
    return (start + timedelta(seconds=second)).strftime(form)


def plain(time=lambda n: iso(START + n)):
    return [["time", "speed_kmh", "rpm", "maf_gs"], *([time(n), SPEED[n], RPM[n], MAF[n]] for n in range(COUNT))]


def car_scanner(first_second=50_250, names=("Vehicle speed", "Engine RPM", "MAF air flow rate"), rpm="rpm"):
    rows = [["SECONDS", "PID", "VALUE", "UNITS"]]
    for n in range(COUNT):
        values = zip(names, (SPEED[n], RPM[n], MAF[n]), ("km/h", rpm, "g/sec"), strict=True)
        rows += [[first_second + n, *value] for value in values]
        rows.append([first_second + n, "Average speed", 41.37, "km/h"])
    return rows


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def changed(rows, column, change, which=None):
    for number, row in enumerate(rows[1:]):
        if which is None or number in which:
            row[column] = change(row[column])
    return rows


def renamed(rows, column, name):
    rows[0][column] = name
    return rows


def load(tmp_path, content, name="log.dat", settings=BERLIN):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_drives(path, settings)


def assert_the_drive(drives, start=START, count=COUNT):
    (drive,) = drives
    assert (drive.start, len(drive.readings["rpm"])) == (start, count)
    for name, expected in {"obd_speed_kmh": SPEED, "rpm": RPM, "maf_gs": MAF}.items():
        np.testing.assert_allclose(drive.readings[name], expected[:count], rtol=0.03, err_msg=name)
