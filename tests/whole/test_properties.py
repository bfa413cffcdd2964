"""Damaged input gives Softpedal's own error, or only values that it holds."""

import io
import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from edge.core.errors import BundleError, LogError, SensorError
from edge.core.readings import CHANNELS, join, take
from edge.inference.bundle import MANIFEST_NAME, parse_manifest, verify
from edge.inference.runtime import FACTORY_DIR, Models
from edge.logs.read import read_drives
from edge.protocol.messages import Release
from edge.protocol.signing import PURPOSE, authentic
from edge.protocol.trust import first_trust
from edge.sensors import pids
from edge.sensors.ecu import ask
from edge.sensors.elm import Elm
from edge.signals import derive, motion
from edge.simulator.adapter import FakeElm
from edge.tabular.number_columns import numbers
from edge.tabular.table import read_table
from tests.support import logs
from tests.support.adapter import CAR
from tests.support.fuzzing import ODD_TEXT, RANDOMS, overwritten, pick, seeded, spliced, with_odd_values
from tests.support.helpers import START, readings
from tests.support.uploads import ENROLMENT, KEY


class Wire:
    """A serial port in memory, whose replies pass through `damage`."""

    timeout, portstr = None, "wire"

    def __init__(self, elm):
        self.elm, self.damage, self.reply = elm, bytes, b""

    def write(self, line):
        self.reply = self.damage(self.elm.answer(line.strip()).removesuffix(b">")) + b">"

    def read(self, _):
        return self.reply

    def reset_input_buffer(self):
        self.reply = b""

    close = reset_input_buffer


BUSES = st.sampled_from(["6", "7", "3"])
CODES = {0x0301: "P0301", 0x4123: "C0123", 0x8001: "B0001", 0xC100: "U0100", 0x0420: "P0420"}
BATCH = [pids.SPEED, pids.RPM, pids.MAF, pids.LOAD, pids.THROTTLE, pids.LAMBDA]


@cache
def connected(protocol):
    wire = Wire(FakeElm(protocol, values=CAR | {"lambda_ratio": 1}, fault_codes=tuple(CODES)))
    with patch("serial.serial_for_url", return_value=wire):
        link = Elm("wire://")
    assert link.connect(None) == protocol
    return link, wire


def decoded(protocol, wanted, damage):
    link, wire = connected(protocol)
    wire.damage = damage
    found = {item for answer in ask(link.request, wanted) for item in answer.items()}
    return (found | {pids.vin(link.request("0902")), *(pids.fault_codes(link.request("03")) or ())}) - {None}


def with_losses(reply, random):
    """What a full buffer or a poor link does. A digit changed into another cannot be told from the truth."""
    lines = reply.split(b"\r")[:-2]
    at = random.integers(len(lines))
    line, start = lines[at], random.integers(len(lines[at]))
    lines[at] = pick(
        random,
        (
            line[:start],
            line[start:],
            line[:start] + line[start + random.integers(1, 8) :],
            line[:start] + pick(random, (b"\r", b"BUFFER FULL", b"\rSTOPPED\r", b"\xfc", b"<RX ERROR")) + line[start:],
            line + b"\r" + line,
            line + pick(random, lines),
            b"",
        ),
    )
    # A frame that loses just as many bytes as it had padding looks like one that was never padded.
    if line.endswith(b"AA") and len(lines[at].replace(b" ", b"")) == len(line.replace(b" AA", b"").replace(b" ", b"")):
        return reply
    return b"\r".join(lines)


@seeded(500)
@given(BUSES, RANDOMS)
def test_a_reply_with_losses_gives_the_cars_values_or_none(protocol, random):
    wanted = random.permutation(BATCH).tolist()[: 1 if protocol == "3" else random.integers(1, 7)]
    truth = decoded(protocol, wanted, bytes)
    assert len(truth) == len(wanted) + 1 + len(CODES)
    assert decoded(protocol, wanted, lambda reply: with_losses(reply, random)) <= truth


@seeded(300)
@given(BUSES, RANDOMS)
def test_any_reply_gives_only_what_was_asked_for(protocol, random):
    wanted = BATCH[: 1 if protocol == "3" else 6]
    with suppress(SensorError):
        for item in decoded(protocol, wanted, lambda reply: spliced(reply, random)):
            assert isinstance(item, str) or (item[0] in wanted and len(item[1]) == pids.SIZES[item[0]])


def exported():
    rows = [[*row, "0123456789ab", 1.5, "petrol", 1200, "maf=1.1", "maf", 2.5] for row in logs.plain()]
    names = "time obd_speed_kmh rpm maf_gs trip fuel_model_lph fuel_type mass_kg calibration fuel_source fuel_lph"
    return [names.split(), *rows[1:]]


def obd_fusion():
    header = ["Time (sec)", "Vehicle speed (km/h)", "Engine RPM (RPM)", "Mass air flow rate (g/s)"]
    return [["# StartTime = 10/28/2024 01:57:30.0000 PM"], header, *logs.plain(lambda n: n)[1:]]


TABLES = {
    "plain": logs.plain,
    "torque": logs.torque,
    "car-scanner": logs.car_scanner,
    "obd-fusion": obd_fusion,
    "export": exported,
}
LOGS = {name: logs.text(rows()).encode() for name, rows in TABLES.items()}
LOGS |= {"nmea": logs.nmea().encode(), "gpx": logs.gpx().encode(), "envirocar": logs.envirocar().encode()}
LOGS["nmea-without-checksums"] = re.sub(rb"\*..", b"", LOGS["nmea"])


def drives_in(data):
    return read_drives(Path("2024-10-28 13-57-30.log"), logs.BERLIN, data)


def assert_believable_or_refused(data):
    with suppress(LogError):
        for drive in drives_in(data):
            assert 0 < drive.start < 2**33
            for name, values in drive.readings.items():
                assert not ((values < CHANNELS[name].low) | (values > CHANNELS[name].high)).any()


@pytest.mark.parametrize("kind", LOGS)
@seeded(12)
@given(RANDOMS)
def test_a_log_with_any_bytes_changed_is_read_or_refused(kind, random):
    assert_believable_or_refused(spliced(LOGS[kind], random))


@pytest.mark.parametrize("kind", TABLES)
@seeded(12)
@given(RANDOMS)
def test_a_table_with_odd_cells_is_read_or_refused(kind, random):
    rows = TABLES[kind]()
    for _ in range(random.integers(1, 4)):
        column, cell, first = random.integers(len(rows[-1])), pick(random, ODD_TEXT), pick(random, (1, 2, 90))
        for row in rows[first:][: pick(random, (1, 3, 1000))]:
            row[column % len(row)] = cell
    assert_believable_or_refused(logs.text(rows).encode())


@pytest.mark.parametrize("kind", TABLES)
@seeded(12)
@given(RANDOMS)
def test_a_table_with_losses_gives_the_drives_values_or_none(kind, random):
    rows = [list(map(str, row)) for row in TABLES[kind]()]
    for at in random.choice(np.arange(5, len(rows) - 5, 10), 3, replace=False):
        row, column = rows[at], random.integers(len(rows[at]) - 1)
        before, after = row[:column], row[column + 1 :]
        rows[at] = pick(
            random,
            (
                before + after,
                [*before, row[column][:1]],
                [*before, pick(random, ("", "NO DATA", "#REF!", "?")), *after],
                row + rows[at + 1],
                [],
            ),
        )
    try:
        (truth,), (drive,) = drives_in(LOGS[kind]), drives_in(logs.text(rows).encode())
    except LogError as error:
        assert "fuel_source is" in str(error)
        return
    assert drive.start == truth.start
    for name in ("obd_speed_kmh", "rpm", "maf_gs", "iat_c", "alt_m"):
        known = ~np.isnan(drive.readings[name])
        # A lost second is filled in from those beside it.
        np.testing.assert_allclose(drive.readings[name][known], truth.readings[name][known], rtol=0.04, err_msg=name)


def as_parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


COLUMNS = {
    "time": pa.array(1000 * (START + np.arange(logs.COUNT)), pa.timestamp("ms", "UTC")),
    "speed_kmh": pa.array(logs.SPEED.astype("u1"), mask=logs.SPEED == 60),
    "rpm": pa.array(logs.RPM.astype(str)),
    "maf_gs": pa.array(logs.MAF.astype("f4")),
    "lat": pa.array(logs.LAT),
    "lon": pa.array([11.5] * logs.COUNT).dictionary_encode(),
}
ODD_NUMBERS = {"f8": (np.nan, np.inf, 1e308, -1e15, 1e-320), "i8": (2**63 - 1, -(2**63), 0, -1, 10**15)}
ODD_TYPES = (pa.int64(), pa.uint64(), pa.date64(), pa.time64("ns"), pa.duration("s"), pa.duration("ns"))
ODD_TYPES += (pa.timestamp("s"), pa.timestamp("ns"), pa.timestamp("ms", "UTC"), pa.timestamp("us", "Nowhere"))


@seeded(60)
@given(RANDOMS)
def test_a_parquet_log_with_any_bytes_changed_is_read_or_refused(random):
    data = as_parquet(COLUMNS, compression=pick(random, ("none", "snappy")), store_schema=random.random() < 0.5)
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    damaged = (spliced(data, random), overwritten(data, random), data[:footer] + overwritten(data[footer:], random))
    assert_believable_or_refused(pick(random, damaged))


@seeded(40)
@given(RANDOMS)
def test_a_parquet_log_with_odd_columns_is_read_or_refused(random):
    def some(values, kind=None):
        return pa.array([pick(random, (*values, None)) for _ in range(logs.COUNT)], kind)

    whole = some(ODD_NUMBERS["i8"], pa.int64()).view(pick(random, ODD_TYPES))
    others = (some(ODD_NUMBERS["f8"]), some(ODD_TEXT), some((True,)), some((b"\xff",)), some(([1],)), some(()))
    odd = pick(random, (whole, whole, *others, *COLUMNS.values()))
    name = pick(random, (*COLUMNS, "time", "fuel_source", "trip", "TIME", ""))
    try:
        data = as_parquet(COLUMNS | {name: odd})
    except pa.ArrowException:
        reject()
    assert_believable_or_refused(data)


def test_an_unknown_unit_under_the_time_hides_no_time():
    header, *rows = logs.plain()
    logs.assert_the_drive(drives_in(logs.text([header, ["hh:mm:ss.fff", "km/h", "rpm", "g/s"], *rows]).encode()))


@pytest.mark.parametrize("cell", ["inf", "1e308", "1e15", "-1e15"])
def test_an_absurd_number_is_no_time_and_no_reading(cell):
    assert_believable_or_refused(logs.text(logs.changed(logs.torque(), 4, lambda _: cell)).encode())
    nmea = LOGS["nmea-without-checksums"]
    assert_believable_or_refused(re.sub(rb"(RMC,\d{4})30", rb"\g<1>" + cell.encode(), nmea))
    assert_believable_or_refused(re.sub(rb"(,W,)[\d.]+", rb"\g<1>" + cell.encode(), nmea))
    assert_believable_or_refused(re.sub(rb"(GGA,\d{4})3\d[\d.]*", rb"\g<1>" + cell.encode(), nmea))
    for rows in (obd_fusion(), logs.car_scanner()):
        assert_believable_or_refused(
            logs.text(logs.changed(rows, 0, lambda s: s + float(cell), range(100, 999))).encode()
        )


FILES = {path.name: path.read_bytes() for path in FACTORY_DIR.iterdir() if path.is_file()}
MANIFEST = json.dumps(json.loads(FILES[MANIFEST_NAME]) | {"vehicle": "van", "gear_evidence": {"3": 1.0}}).encode()


def holds(stated, parsed):
    """Whether each value that both have is the same."""
    if isinstance(parsed, dict):
        return all(holds(stated[key], parsed[key]) for key in parsed.keys() & stated.keys())
    if isinstance(parsed, list):
        return len(stated) == len(parsed) and all(map(holds, stated, parsed))
    return stated == parsed


@seeded(100)
@given(RANDOMS, st.booleans())
def test_a_changed_manifest_is_refused_or_read_as_it_stands(random, as_bytes):
    text = spliced(MANIFEST, random) if as_bytes else with_odd_values(MANIFEST, random)
    with suppress(BundleError):
        bundle = verify(lambda name, _: text if name == MANIFEST_NAME else FILES.get(name, b""))
        assert holds(json.loads(text.decode(errors="replace")), json.loads(msgspec.json.encode(bundle.manifest)))
        assert all(seconds >= 0 for seconds in bundle.manifest.gear_evidence.values())
        Models(bundle)


@seeded(100)
@given(RANDOMS, st.sampled_from(["manifest", "signature"]))
def test_a_changed_release_is_refused(random, part):
    release = Release(MANIFEST, KEY.sign(PURPOSE + MANIFEST))
    changed = msgspec.structs.replace(release, **{part: spliced(getattr(release, part), random)})
    if changed == release:
        assert authentic(changed, first_trust(ENROLMENT), "van") == parse_manifest(MANIFEST)
    else:
        with pytest.raises(BundleError, match="not signed"):
            authentic(changed, first_trust(ENROLMENT), "van")


@seeded(300)
@given(RANDOMS)
def test_numbers_read_in_bulk_are_those_read_cell_by_cell(random):
    separator, end = pick(random, ",;\t"), pick(random, ("\n", "\r\n", "\r"))
    usual = pick(random, (("1.5", "-20", "3e2", " 4"), ("7", "", "0.25", "nan")))
    first = pick(random, ("1700000000", "2024-10-28T13:57:30Z", ""))
    rows = [[first, *(pick(random, usual) for _ in range(3))] for _ in range(random.integers(1, 30))]
    for _ in range(random.integers(3)):
        row = pick(random, rows)
        row[random.integers(len(row) + 1) :] = [pick(random, (*ODD_TEXT, "1,5", "1_0", "#"))]
    text = end.join(map(separator.join, [["time", "a", "b", "c"], *rows])) + pick(random, ("", end, end * 2))

    def read():
        try:
            found = read_table(text.encode(), lambda row: len(row) > 1 and "time" in row[:2], logged=True)
            return [
                (list(cells), n and str(numbers(cells, "x")))
                for s in found.sections
                for n, cells in enumerate(s.columns)
            ]
        except LogError as error:
            return str(error)

    in_bulk = read()
    with patch("edge.tabular.table.regular_columns", return_value=None):
        assert in_bulk == read()


@seeded(200)
@given(RANDOMS)
def test_a_speed_is_kept_just_when_it_is_within_reach_of_the_last_one_kept(random):
    speeds = random.choice([np.nan, 0, 20, 45, 60, 95, 200], 40)
    expected, last, age = [], np.nan, 0
    for speed in speeds:
        age += 1
        kept = speed == speed and not motion.out_of_reach(np.float64(speed - last) / age)
        expected.append(speed if kept else np.nan)
        last, age = (speed, 0) if kept else (last, age)
    source = readings(obd_speed_kmh=speeds)
    whole, state, parts = derive.movement(source)[2], (), []
    for rows in np.array_split(np.arange(40), random.integers(2, 41)):
        *state, values = derive.movement(take(source, rows), *state)
        parts.append(values)
    np.testing.assert_array_equal(whole["wheel_kmh"], expected)
    for name in ("wheel_kmh", "accel_ms2"):
        np.testing.assert_array_equal(join(parts)[name], whole[name])
