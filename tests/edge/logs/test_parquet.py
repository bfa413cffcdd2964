import sys
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from edge.core.errors import LogError
from edge.core.settings import LogSettings
from edge.logs.identity import fingerprint
from edge.logs.read import read_drives
from edge.tabular import parquet
from tests.support.helpers import START

BERLIN = LogSettings("Europe/Berlin")
MILLISECONDS = [1000 * START + 1000 * n + 100 * (n % 3) for n in range(200)]
STAMPS = [datetime.fromtimestamp(ms / 1000, UTC) for ms in MILLISECONDS]
SPEEDS = [None if n in (50, 51) else 40 + n % 9 for n in range(200)]
LATS = [round(42.277 + n / 9000, 5) for n in range(200)]
COLUMNS = {"time": STAMPS, "speed_kmh": SPEEDS, "lat": LATS, "lon": [-83.76] * 200, "fuel_lph": [3.5] * 200}
LOCAL = [stamp.astimezone(BERLIN.zone()).replace(tzinfo=None) for stamp in STAMPS]
FORMS = {
    "as it comes": {},
    "milliseconds": {"time": pa.array(STAMPS, pa.timestamp("ms", "UTC"))},
    "nanoseconds in a zone": {"time": pa.array(STAMPS, pa.timestamp("ns", "America/Detroit"))},
    "local time": {"time": pa.array(LOCAL, pa.timestamp("ns"))},
    "time as text": {"time": [stamp.isoformat() for stamp in STAMPS]},
    "time as bytes": {"time": [stamp.isoformat().encode() for stamp in STAMPS]},
    "time as a dictionary": {"time": pa.array([stamp.isoformat() for stamp in STAMPS]).dictionary_encode()},
    "Unix milliseconds": {"time": MILLISECONDS},
    "Unix seconds": {"time": [ms / 1000 for ms in MILLISECONDS]},
    "narrow numbers": {"speed_kmh": pa.array(SPEEDS, pa.uint8()), "lat": pa.array(LATS, pa.float32())},
    "half floats": {"fuel_lph": pa.array(np.full(200, 3.5, np.float16))},
    "NaN for null": {"speed_kmh": np.array(SPEEDS, float)},
    "decimals": {"lat": [Decimal(str(lat)) for lat in LATS]},
    "numbers as text": {"speed_kmh": [speed and str(speed) for speed in SPEEDS]},
    "dictionaries": {
        "speed_kmh": pa.array(SPEEDS).dictionary_encode(),
        "fuel_source": pa.array(["ecu"] * 200).dictionary_encode(),
    },
    "other columns": {"rpm": pa.nulls(200), "tags": [[1]] * 200, "box": [{"a": 1}] * 200, "photo": [b"\xff"] * 200},
}


def written(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_parquet_gives_the_trip_that_the_same_table_gives_as_csv(tmp_path, form):
    rows = zip(*COLUMNS.values(), strict=True)
    lines = [",".join(COLUMNS), *(",".join(str(cell or "") for cell in row) for row in rows)]
    (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    (expected,) = read_drives(tmp_path / "log.csv", BERLIN)
    (drive,) = read_drives(written(tmp_path / "log", COLUMNS | FORMS[form], row_group_size=70), BERLIN)
    np.testing.assert_equal(drive.readings, expected.readings)
    assert fingerprint(drive.start, drive.readings) == fingerprint(START, expected.readings) and drive.dated


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "damaged or cut short as Parquet"),
        (lambda path: path.write_bytes(b"PAR1" + bytes(500) + path.read_bytes()[504:]), "damaged or cut short"),
        (lambda path: written(path, {"when": STAMPS, "v": SPEEDS}), "its columns are 'when, v'"),
        (lambda path: written(path, pa.table(COLUMNS).slice(0, 0)), "no samples"),
        (lambda path: written(path, COLUMNS | {"speed_kmh": ["fast"] * 200}), "'fast', which is not a plain number"),
        (lambda path: written(path, {"time": pa.nulls(5_000_001)}), "5,000,000 rows"),
        (lambda path: written(path, {str(n): [1] for n in range(2001)}), "2,000 columns"),
        (lambda path: written(path, COLUMNS | {"rpm": ["x" * 10_000] * 200}), "unpacks to over 1 MB"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, monkeypatch, spoil, message):
    monkeypatch.setattr(parquet, "MAX_UNPACKED_MB", 1)
    spoil(path := written(tmp_path / "log.parquet", COLUMNS))
    with pytest.raises(LogError, match=message):
        read_drives(path, BERLIN)


def test_text_that_is_stored_without_a_dictionary(tmp_path):
    options = {"use_dictionary": False, "column_encoding": {"time": "DELTA_BYTE_ARRAY"}}
    (drive,) = read_drives(written(tmp_path / "log", COLUMNS | FORMS["time as text"], **options), BERLIN)
    assert drive.start == START


def test_replay_reads_parquet_or_says_what_it_lacks(cli, tmp_path, monkeypatch):
    path = written(tmp_path / "log.parquet", COLUMNS)
    assert " km" in cli("replay", path, "--fast").stdout
    monkeypatch.delitem(sys.modules, parquet.__name__)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in cli("replay", path, "--fast", code=1).stderr
