"""Past each limit of docs/limits.md comes a message, from a process that has too little memory to take the file in."""

import gzip
import io
import json
import os
import resource
import subprocess
import sys
import zipfile
import zlib

import msgspec
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from edge.core.errors import LogError, SyncError
from edge.protocol.messages import Signed
from edge.protocol.settings import authentic_settings
from edge.protocol.trust import first_trust
from edge.roads import limit_map, memory
from edge.roads.layers import Carried
from edge.store.enrolment_file import FILE_NAME, load_config, read_enrolment
from edge.tabular.table import read_table
from tests.support.logs import load
from tests.support.osm import OTHER_TOWN, TOWN, street, write_osm
from tests.support.roads import one_pass
from tests.support.signal_sets import SPEED, write_profile
from tests.support.uploads import ENROLMENT

MEMORY_BYTES = 700_000_000
READ = """
import sys
from pathlib import Path
from edge.core.errors import SoftpedalError
kind, path = sys.argv[1], Path(sys.argv[2])
try:
    if kind == "log":
        from edge.logs.read import LogSettings, read_drives
        read_drives(path, LogSettings())
    elif kind == "records":
        from trainer.records.reading import Options, read_records
        print(read_records("repairs", path.read_bytes(), "repairs", Options()).problem)
    elif kind == "settings":
        from edge.store.enrolment_file import load_config
        load_config(path)
    elif kind == "enrolment":
        from edge.store.enrolment_file import read_enrolment
        read_enrolment(path)
    elif kind == "profile":
        from edge.sensors.profile import load_profile
        load_profile(path)
    elif kind == "map":
        from trainer.roads.osm import read_extract
        read_extract(path)
    elif kind == "software":
        from trainer.card import version_folder
        version_folder.read(path.parent)
    elif kind == "wheel":
        from trainer.card import version_folder
        version_folder.describe({"softpedal-1-py3-none-any.whl": path}, 1, None)
    elif kind == "limits":
        from edge.roads.limit_map import unpack
        unpack(path.read_bytes())
    elif kind == "layer":
        import logging
        from edge.roads.layers import Carried
        logging.basicConfig(stream=sys.stdout)
        Carried({"own-0-0.roads": path.read_bytes()}, "own").before(1)
    else:
        from edge.inference.runtime import load_models
        load_models(path.parent)
except SoftpedalError as error:
    print(error)
"""
HEADER, ROW = b"time,speed_kmh\n", b"2024-10-28T12:00:00Z,50\n"
EXPORT = b"time,obd_speed_kmh,fuel_model_lph,fuel_type,trip\n"
DEEP = b"[" * 20_000 + b"]" * 20_000
HUGE = 10**10


def workbook(*cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for cell in cells:
        book.active[cell] = "time"
    book.save(file)
    return file.getvalue()


def zip_that_claims(size):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = size
    return file.getvalue()


def pairs_an_hour_apart():
    return HEADER + b"".join(b"%d,50\n" % (1.7e9 + 3600 * n + second) for n in range(20_001) for second in (0, 1))


def zeros(format_number):
    """Two gigabytes once unpacked."""
    deflater = zlib.compressobj(9)
    first, next_one = (deflater.compress(bytes(2**24)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return bytes([format_number]) + first + next_one * 127


def parquet(store_schema=False, **columns):
    pq.write_table(pa.table(columns), file := io.BytesIO(), store_schema=store_schema, compression="zstd")
    return file.getvalue()


def one_text_in_every_row(as_dictionary):
    return parquet(
        as_dictionary,
        speed_kmh=np.ones(30_000),
        time=pa.DictionaryArray.from_arrays(np.zeros(30_000, "i4"), ["a" * 1_000_000]),
    )


def one_long_way(points):
    return b'<osm version="0.6"><way id="1">%b<tag k="highway" v="primary"/></way></osm>' % (b'<nd ref="1"/>' * points)


def software(count, size):
    names = ["softpedal", *(f"lib{number}" for number in range(1, count))]
    wheels = [{"name": f"{name}-1.whl", "size": size, "sha256": "0" * 64, "pythons": []} for name in names]
    about = {"format": 1, "number": 1, "version": "1", "replaces_up_to": "1", "machine": "aarch64"}
    return json.dumps(about | {"wheels": wheels}).encode()


CASES = {
    "log size": (lambda: HUGE, "larger than 200 MB"),
    "log lines": (lambda: HEADER + b"1\n" * 20_000_000, "5,000,000 lines"),
    "log form feeds": (lambda: HEADER + b"1\f" * 20_000_000, "5,000,000 lines"),
    "log cells": (lambda: HEADER + b"," * 90_000_000, "50,000,000 cells"),
    "log short rows under a wide header": (lambda: b"time" + b",a" * 10_000 + b"\n" + ROW * 50_000, "50,000,000 cells"),
    "log headers": (lambda: (HEADER + ROW) * 20_001, "20,000 trips"),
    "log exported trips": (lambda: EXPORT + b"".join(b"1.7e9,5,,,%d\n" % n for n in range(20_001)), "20,000 trips"),
    "log pauses": (pairs_an_hour_apart, "20,000 trips"),
    "log tracks": (lambda: b"<gpx>" + b"<trk/>" * 20_001 + b"</gpx>", "20,000 trips"),
    "log XML nesting": (lambda: b"<gpx>" + b"<a>" * 10_000_000, "10,000,000 XML elements"),
    "log JSON nesting": (lambda: b'{"a":' + DEEP + b"}", "recursion"),
    "log within the limits, and too large for this memory": (
        lambda: HEADER + b"ab,cd\n" * 4_999_000,
        "not enough memory",
    ),
    "log zip": (lambda: zip_that_claims(10**9 + 1), "unpacks to over 1000 MB"),
    "log workbook with a far corner": (lambda: workbook("A1", "XFD1048576"), "stray cells"),
    "log workbook that the library would open": (lambda: workbook("A1", "CU1000000"), "2 GB of memory"),
    "log Parquet rows": (lambda: parquet(time=pa.nulls(5_000_001)), "5,000,000 rows"),
    "log Parquet columns": (lambda: parquet(**{f"a{number}": [1] for number in range(2001)}), "2,000 columns"),
    "log Parquet with one long text in every row": (lambda: one_text_in_every_row(False), "over 500 MB"),
    "log Parquet with it as a dictionary": (lambda: one_text_in_every_row(True), "over 500 MB"),
    "records gzip": (lambda: gzip.compress(bytes(10**7)) * 200, "more than 100 MB"),
    "records zip": (lambda: zip_that_claims(10**9), "unpacks to over 300 MB"),
    "records rows": (lambda: b"1\n" * 20_000_000, "1,000,000 rows"),
    "records columns": (lambda: b"a," * 501 + b"\n", "500 columns"),
    "records cells": (lambda: b"," * 90_000_000, "50,000,000 cells"),
    "settings size": (lambda: HUGE, "larger than 100 kB"),
    "settings nesting": (lambda: b"a = " + DEEP, "nested too deeply"),
    "settings dotted key": (lambda: b"a." * 40_000 + b"a = 1", "2,000 dots"),
    "settings long address": (lambda: b'sensors.gps = "a:%b"' % (b"9" * 5000), "length <= 1000"),
    "settings drivers": (lambda: b"coach.drivers = %r" % list(map(str, range(1001))), "more than 1,000 drivers"),
    "profile size": (lambda: HUGE, "larger than 5 MB"),
    "profile nesting": (lambda: b'{"a":' + DEEP + b"}", "recursion"),
    "map size": (lambda: HUGE, "the most is 300 MB"),
    "map points": (lambda: one_long_way(3_000_001), "3,000,000 points"),
    "map entities": (lambda: b'<!DOCTYPE osm [<!ENTITY a "b">]><osm version="0.6"/>', "entities"),
    "software size": (lambda: HUGE, "larger than 100 kB"),
    "software nesting": (lambda: b'{"a":' + DEEP + b"}", "recursion"),
    "software wheels": (lambda: software(201, 1), "length <= 200"),
    "software wheel's size": (lambda: software(1, 10**8 + 1), "<= 100000000"),
    "software wheels' size": (lambda: software(6, 10**8), "500 MB at most"),
    "wheel size": (lambda: HUGE, "larger than 100 MB"),
    "wheel zip": (lambda: zip_that_claims(10**9), "unpacks to over 500 MB"),
    "limits unpacked": (lambda: zeros(limit_map.FORMAT), "too large"),
    "layer unpacked": (lambda: zeros(memory.FORMAT), "too large"),
    "enrolment size": (lambda: HUGE, "larger than 500 kB"),
    "enrolment nesting": (lambda: b'{"a":' + DEEP + b"}", "recursion"),
    "manifest size": (lambda: HUGE, "larger than 1 MB"),
    "manifest nesting": (lambda: b'{"a":' + DEEP + b"}", "recursion"),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_comes_a_message_in_little_memory(tmp_path, case):
    make, message = CASES[case]
    done = read_in_little_memory(tmp_path, case.split()[0], make())
    assert message in done.stdout, done.stderr[-500:]


def read_in_little_memory(tmp_path, kind, content):
    path = tmp_path / "manifest.json"
    with path.open("wb") as file:
        file.truncate(content) if isinstance(content, int) else file.write(content)
    done = subprocess.run(
        [sys.executable, "-c", READ, kind, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES)),
        # Each thread reserves address space, and there would be one for each core.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    path.unlink()
    return done


def test_a_map_past_the_memory_or_the_length_of_all_maps_is_refused_and_the_others_stay(trainer, tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.services.maps.MAX_ROAD_KM", 1)
    for origin, code in ((TOWN, 0), (OTHER_TOWN, 1)):
        path = write_osm(tmp_path / "map.osm", [street("Main", (0, 0), (600, 0))], origin=origin)
        said = trainer("roads", "import", path, code=code).output
    assert "may have 1 km of road" in said
    path.write_bytes(one_long_way(2_900_000))
    monkeypatch.setattr("trainer.roads.osm_process.MAX_MEMORY_BYTES", 200_000_000)
    assert "0.2 GB of memory" in trainer("roads", "import", path, code=1).stderr
    assert len(json.loads(trainer("roads", "list", "--json").stdout)["maps"]) == 1


def test_layers_past_the_size_of_a_whole_road_memory_are_left_out(monkeypatch, caplog):
    monkeypatch.setattr("edge.roads.running.MAX_MERGED", 4)
    layers = {f"own-{day}-0.roads": memory.pack(one_pass(2 * day, 2 * day + 1)) for day in range(3)}
    assert Carried(layers, "own").before(1)[0].keys.tolist() == [0, 1, 2, 3] and "over 4 stretches" in caplog.text


def test_signed_settings_have_a_size():
    with pytest.raises(SyncError, match="larger than 500 kB"):
        authentic_settings(Signed(bytes(500_001), b""), first_trust(ENROLMENT), "van")


def test_a_profile_that_travels_has_a_size(trainer, tmp_path):
    write_profile(tmp_path, SPEED | {"description": "a" * 100_000})
    (tmp_path / "given.toml").write_text('sensors.profile = "signals.json"')
    trainer("enrol", "van", "--url", "https://127.0.0.1:1", "--out", tmp_path / "join.json")
    assert "over 100 kB" in trainer("configure", tmp_path / "given.toml", code=1).stderr


def hours_of_driving(seconds):
    return HEADER + b"".join(b"%d,50\n" % (1.7e9 + second) for second in (*range(0, seconds, 100), seconds))


def test_the_longest_log_is_read_in_little_memory(tmp_path):
    done = read_in_little_memory(tmp_path, "log", hours_of_driving(1000 * 3600))
    assert (done.returncode, done.stdout) == (0, ""), done.stderr[-500:]


def rows(count, header=HEADER):
    return header + b"\n".join(b"%d,50" % (1.7e9 + second) for second in range(count))


def track(count, inside=b""):
    point = b'<trkpt lat="48.%04d" lon="11"><time>2024-10-28T12:00:%02dZ</time></trkpt>'
    points = b"".join(point % (n, n) for n in range(count))
    return b'<?xml version="1.0"?><!-- a --><gpx><trk><trkseg>%b</trkseg></trk>%b</gpx>' % (points, inside)


@pytest.mark.parametrize(
    ("limit", "value", "at_limit", "past_it"),
    [
        ("logs.read.MAX_BYTES", len(rows(9)), rows(9), rows(9) + b"\n"),
        ("logs.drives.MAX_HOURS", 1, hours_of_driving(3600), hours_of_driving(3601)),
        ("tabular.table.MAX_LINES", 10, rows(9) + b"\n", rows(10)),
        ("tabular.table.MAX_CELLS", 20, rows(9) + b"\n", rows(9) + b"\n1"),
        ("tabular.table.MAX_CELLS", 20, rows(9, b'time,"speed, km/h"\n'), rows(10)),
        ("tabular.header.MAX_TITLE_ROWS", 50, b"Van\n" * 49 + rows(9), b"Van\n" * 50 + rows(9)),
        ("logs.log.MAX_PARTS", 2, (rows(9) + b"\n") * 2, (rows(9) + b"\n") * 3),
        ("logs.gpx.MAX_ELEMENTS", 21, track(9), track(9, b"<a/>")),
    ],
    ids=["bytes", "hours", "lines", "cells", "quoted cells", "title", "tables", "elements"],
)
def test_a_logs_limits_are_exact(tmp_path, monkeypatch, limit, value, at_limit, past_it):
    monkeypatch.setattr(f"edge.{limit}", value)
    assert load(tmp_path, at_limit)
    with pytest.raises(LogError, match=r"more than|larger than|not a kind of log"):
        load(tmp_path, past_it)


def test_a_typed_table_keeps_its_lone_short_row():
    vans = b"Van,diesel\n" * 30
    found = read_table(b"name,fuel\n" + vans + b"Car\n" + vans, lambda row: "name" in row)
    assert "Car" in found.sections[0].columns[0]


def enrolment(**changes):
    return json.dumps(msgspec.to_builtins(ENROLMENT) | {"urls": ["https://127.0.0.1:1"]} | changes)


def test_an_enrolment_saved_by_powershell_is_read(tmp_path):
    (tmp_path / FILE_NAME).write_text(enrolment(), "utf-16")
    assert read_enrolment(tmp_path / FILE_NAME).vehicle == "van"


def test_an_enrolment_whose_settings_are_no_sections_stops_no_coaching(tmp_path):
    (tmp_path / FILE_NAME).write_text(enrolment(settings={"vehicle": "diesel"}))
    (tmp_path / "own.toml").write_text("vehicle.mass_kg = 900")
    assert load_config(tmp_path / "own.toml", tmp_path).vehicle.mass_kg == 900
