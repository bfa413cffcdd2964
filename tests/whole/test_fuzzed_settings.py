"""Damaged and made-up settings and profiles are refused in Softpedal's own words, and the old ones then stay."""

import json
import math
import re
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from edge.commands.main import main as unit_main
from edge.core.errors import ConfigError
from edge.core.settings import SETTING_NAMES, flat, read_settings
from edge.protocol.messages import SettingsReport, Signed, decode, encode
from edge.protocol.settings import PURPOSE, SettingsOrder
from edge.sensors.address import DIAGNOSTIC_ID
from edge.sensors.profile import essence_of, load_profile
from edge.sensors.profile_reader import ProfileReader
from edge.store.enrolment_file import load_config
from edge.store.folder import with_store
from edge.store.given_settings import given_to
from edge.sync.settings import layers_in_use, report_on_settings, take_settings
from tests.support.direct_depot import DirectDepot
from tests.support.fuzzing import ANY_JSON, ODD_TEXT, RANDOMS, damaged_json, pick, seeded, spliced
from tests.support.signal_sets import OUTSIDE, PACK, SPEED
from tests.support.uploads import ENROLMENT, KEY
from trainer.archive.catalogue import Catalogue
from trainer.archive.settings import settings_of
from trainer.archive.unit_settings import all_layers
from trainer.commands.main import main as trainer_main

EXTENDED = SPEED | {"hdr": "DA10", "rax": "10", "pri": "18", "tst": "F1", "tmo": "32", "proto": "15765-4-29bit"}
DATED = OUTSIDE | {"hdr": "6F1", "eax": "07", "dbg": False, "filter": {"from": 2015, "to": 2020, "years": [2023]}}
PROFILE = json.dumps({"commands": [SPEED, PACK, EXTENDED, DATED]})
ODD_IN_PROFILE = (
    "7DF",
    "7E0",
    "DB33",
    "7df\r04",
    "ﬀ",
    {"04": ""},
    {"2E": "F190"},
    {"22": "F190", "04": ""},
    64,
    1e-320,
)

EXAMPLE = (Path(__file__).parents[2] / "config" / "config.example.toml").read_text()
UNITS_FILE = re.sub(r"(?m)^# (\w+ = )|(?:^| +)#.*", r"\1", EXAMPLE)
TRAINERS_FILE = """[display]
units = "km/l"
currency = "EUR"
fuel_price = 1.8
unit_price = 200
street_tiles = "http://127.0.0.1:1/{z}/{x}/{y}.png"
[fleet]
fixed = ["seats"]
timezone = "Europe/Berlin"
[messages]
report_day = "Friday"
"""
ODD_TOML = ("true", "nan", "-inf", "0", "-1", "7", "1e308", "0x" + "F" * 5000, "2024-10-28", "12:00:00", "[]", "{}")
ODD_TOML += ("[[]]", '["Ana", "ana"]', '{7 = "Ana"}', '{0 = "Ana"}', '{1 = "Ana", "1e0" = "Ben"}', '{fuel = "e10"}')
ODD_TOML += tuple(map(json.dumps, (*ODD_TEXT, "off", "null", "Europe", "/", "..", "a:²", "socket://a:" + "9" * 5000)))
ODD_TOML += tuple(map(json.dumps, ("a:" + "9" * 5000, "/" + "a" * 300, "/a" * 20_000, "\x1b[2J")))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("settings")


def assert_only_reads_or_refused(folder, content, random):
    (path := folder / "profile.json").write_bytes(content)
    year = pick(random, (None, 2010, 2018))
    with suppress(ConfigError):
        essence_of(path)
    try:
        profile = load_profile(path, year)
    except ConfigError as error:
        assert str(path) in error.message
        return

    def ask(address, request):
        assert re.fullmatch("(01|21)..|22....", request) and DIAGNOSTIC_ID.fullmatch(address.header)
        assert all(re.fullmatch("[0-9A-F]*", part) for part in address if isinstance(part, str))
        return [bytes.fromhex(f"{int(request[0]) + 4}{request[1:]}") + random.bytes(random.integers(12))]

    (reader := ProfileReader(profile)).probe(ask)
    for channel in list(profile.sources) * 3:
        assert all(map(math.isfinite, reader.read(ask, channel, profile.sources).values()))
    path.write_text(essence_of(path), "utf-8")
    assert load_profile(path, year).sources == profile.sources


@seeded(200)
@given(RANDOMS)
def test_a_changed_profile_only_reads_and_travels_unchanged(folder, random):
    assert_only_reads_or_refused(folder, damaged_json(PROFILE.encode(), random, ODD_IN_PROFILE), random)


@seeded(30)
@given(st.dictionaries(st.sampled_from([*EXTENDED, *DATED]), ANY_JSON, max_size=2), RANDOMS)
def test_a_profile_with_any_values_only_reads(folder, values, random):
    assert_only_reads_or_refused(folder, json.dumps({"commands": [SPEED | values]}).encode(), random)


def damaged_toml(text, random):
    if random.random() < 0.2:
        return spliced(text.encode(), random)
    lines = [line for line in text.splitlines() if line.startswith("[") or (line and random.random() < 0.5)]
    for at in random.integers(len(lines), size=pick(random, (0, 1, 1, 1, 2))):
        if " = " in lines[at]:
            lines[at] = f"{lines[at].split()[0]} = {pick(random, ODD_TOML)}"
    return "\n".join(lines).encode()


@seeded(150)
@given(RANDOMS)
def test_a_changed_settings_file_is_read_or_refused(folder, random):
    (path := folder / "config.toml").write_bytes(damaged_toml(UNITS_FILE, random))
    with suppress(ConfigError):
        read_settings(path)
        config = load_config(path)
        assert all(math.isfinite(value) for value in flat(msgspec.to_builtins(config)).values() if type(value) is float)
        assert len(config.coach.numbered_drivers()) == len(read_settings(path).get("coach", {}).get("drivers", ()))
        assert decode(encode(report_on_settings(folder, ENROLMENT, layers_in_use(folder, path))), SettingsReport)
    path.write_bytes(damaged_toml(TRAINERS_FILE, random))
    with suppress(ConfigError):
        settings_of(folder).fleet.zone()


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("[coach]\nsilent = true\nSilent = false", "silent is there twice"),
        ('coach.drivers = {1 = "Ana", "1.0" = "Ben"}', "same number"),
        ("sensors.bluetooth_pin = true", "Expected text"),
        ("sensors.profile_year = 2019.5", "Expected a whole number, got a number"),
    ],
)
def test_no_setting_is_lost_or_made_up_in_reading(folder, text, why):
    (path := folder / "config.toml").write_text(text)
    with pytest.raises(ConfigError, match=why):
        read_settings(path)


def test_what_configure_takes_of_a_changed_file_reaches_the_unit(tmp_path, monkeypatch):
    depot, file = DirectDepot(tmp_path, monkeypatch), tmp_path / "given.toml"
    van = depot.unit()
    (tmp_path / "leaf.json").write_text(PROFILE)

    def layers():
        with Catalogue(depot.home) as catalogue:
            return all_layers(catalogue)

    @seeded(25)
    @given(RANDOMS)
    def give(random):
        file.write_bytes(damaged_toml(UNITS_FILE, random))
        before = layers()
        result = CliRunner().invoke(trainer_main, ["configure", str(file), "--vehicle", "van"], catch_exceptions=False)
        if result.exit_code:
            assert layers() == before and "Errno" not in result.output
            return
        told = CliRunner().invoke(unit_main, ["sync", "--data", str(van.data)], catch_exceptions=False)
        if told.exit_code:
            # Only the unit knows what files and sensors it has.
            assert re.search("Cannot read /|neither an adapter nor GPS", told.output), told.output
            file.write_text(UNITS_FILE)
            depot.run("configure", file, "--vehicle", "van")
            return
        wished, now = (flat(msgspec.to_builtins(one)) for one in (load_config(file), load_config(None, van.data)))
        assert all(wished[name] == now[name] for name in flat(read_settings(file)) if name != "sensors.profile")

    give()


def signed(body):
    return Signed(body, KEY.sign(PURPOSE + body))


OLD = {"coach.silent": True, "sensors.obd": "/dev/old", "privacy.positions": "trimmed"}
NEW = {"vehicle.mass_kg": 1450, "coach.drivers": {"7": "Ana"}, "coach.fuel_price": 2, "logs.timezone": "UTC"}
NEW |= {"sensors.obd": "/dev/new", "sensors.gps": "a:1", "sensors.profile": "leaf.json", "privacy.positions": "full"}


def assert_taken_or_the_old_stay(folder, body):
    shutil.rmtree(data := folder / "data", ignore_errors=True)

    def take(store):
        for one in (msgspec.json.encode(SettingsOrder("van", 1, OLD)), body):
            take_settings(data, store, ENROLMENT, None, signed(one))

    with_store(data, take)
    config, report = load_config(None, data), report_on_settings(data, ENROLMENT, layers_in_use(data, None))
    assert decode(encode(report), SettingsReport) == report
    if report.problem or report.number == 1:
        assert config.coach.silent and config.sensors.obd == "/dev/old" and config.privacy.positions != "full"
    else:
        assert given_to(data).settings.keys() >= json.loads(body)["settings"].keys()


@seeded(60)
@given(RANDOMS)
def test_changed_signed_settings_are_taken_or_the_old_ones_stay(folder, random):
    body = msgspec.json.encode(SettingsOrder("van", 2, NEW, PROFILE))
    odd = [json.loads(text) for text in ODD_TOML if text.startswith('"')]
    assert_taken_or_the_old_stay(folder, damaged_json(body, random, odd))


@seeded(30)
@given(st.dictionaries(st.sampled_from(SETTING_NAMES) | st.text(), ANY_JSON, max_size=3))
def test_any_signed_settings_are_taken_or_the_old_ones_stay(folder, settings):
    order = {"vehicle": "van", "number": 2, "settings": {"sensors.obd": "/dev/new"} | settings}
    assert_taken_or_the_old_stay(folder, json.dumps(order).encode())
