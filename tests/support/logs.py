"""Writing small logs, and reading them back."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from edge.core.settings import LogSettings
from edge.logs.read import read_drives
from edge.simulator.receiver import sentences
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


def torque(gps="%a %b %d %H:%M:%S GMT+01:00 %Y", device="%d-%b-%Y %H:%M:%S.250", start=LOCAL):
    header = "GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second), Altitude, Bearing"
    header += ",Speed (OBD)(km/h),Engine RPM(rpm),Mass Air Flow Rate(g/s),Intake Air Temperature(°C)"
    rows = [
        [
            when(n, gps, start),
            when(n, device, start),
            11.5,
            LAT[n],
            SPEED[n] / 3.6,
            400,
            0.1,
            SPEED[n],
            RPM[n],
            MAF[n],
            20,
        ]
        for n in range(COUNT)
    ]
    return [header.split(","), *rows]


def envirocar(step=5, bearing=lambda n: 359):
    def feature(n):
        values = {"Speed": SPEED[n], "Rpm": RPM[n], "MAF": MAF[n], "Consumption": 99, "GPS Bearing": bearing(n)}
        measured = {"time": iso(START + n), "phenomenons": {k: {"value": float(v)} for k, v in values.items()}}
        return {"properties": measured, "geometry": {"coordinates": [11.5, LAT[n]]}}

    car = {"id": "abc", "fuelType": "diesel", "engineDisplacement": 1598}
    return json.dumps(
        {"properties": {"sensor": {"properties": car}}, "features": list(map(feature, range(0, COUNT, step)))}
    )


def nmea():
    fixes = (
        {"lat": LAT[n], "lon": -11.5, "alt_m": 400, "gps_speed_kmh": SPEED[n], "heading_deg": 0} for n in range(COUNT)
    )
    lines = [sentences(fix, START + 39_700 + n).decode() for n, fix in enumerate(fixes)]
    lines[50] = lines[50].replace("W", "E")
    return (
        "*** logger started ***\n$PGRMZ,4523,f,3*2B\n" + sentences({}, START).decode() + "".join(lines) + "$GPRMC,0001"
    )


def gpx(extra=lambda n: ""):
    points = "".join(
        f'<trkpt lat="{LAT[n]}" lon="-11.5"><ele>400</ele><time>{iso(START + 39_700 + n)}</time>{extra(n)}</trkpt>'
        for n in range(COUNT)
    )
    return f'<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'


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
