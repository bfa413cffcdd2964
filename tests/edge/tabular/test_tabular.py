import subprocess
import sys
from datetime import UTC, datetime

import pytest

from edge.core.settings import LogSettings
from edge.tabular.header import Fit, find_header
from edge.tabular.number_columns import numbers
from edge.tabular.numbers import typed_number, written
from edge.tabular.times import parse_times

NOON = datetime(2025, 3, 14, 12, tzinfo=UTC).timestamp()
SPELLINGS = {"1.234,5": 1234.5, "1,234.5": 1234.5, "1 234,5": 1234.5, "1'234.5": 1234.5, "−0,125": -0.125, "1,5E2": 150}


@pytest.mark.parametrize(("text", "value"), SPELLINGS.items())
def test_logs_records_and_options_read_a_number_alike(text, value):
    assert numbers([text], "x")[0] == written(text).value(None) == typed_number(text) == value


@pytest.mark.parametrize("text", ["", "nan", "inf", "12 km", "1,2,3", "1 5"])
def test_an_option_takes_only_a_bare_number(text):
    assert typed_number(text) is None


def test_a_column_settles_its_ambiguous_numbers():
    assert numbers(["1,234", "0,5"], "x").tolist() == [1.234, 0.5]
    assert numbers(["1,234", "850"], "rpm", whole=True).tolist() == [1234, 850]
    assert numbers(["1,234", "0,125", "2,000.5"], "x").tolist() == [1234, 0.125, 2000.5]


def test_the_header_is_the_first_certain_line_or_else_the_best():
    lines = ["Fleet, 2025\n", "van;fuel;mass\n", "a;diesel;1,5;x\n"]
    assert find_header(lines, lambda row, _: Fit("van" in row, (len(row),))) == (1, ";", ["van", "fuel", "mass"])
    assert find_header(lines, lambda row, _: Fit(False, (len(row),))).line == 2
    assert find_header(lines, lambda row, _: Fit(False)) is None


MONTHS = {"Sept": 9, "Mrz": 3, "juil.": 7, "juin": 6, "června": 6, "července": 7, "marrask.": 11, "Kasım": 11}
MONTHS |= {"Οκτ": 10, "мая": 5, "des.": 12, "augusti": 8, "lipca": 7, "lipnja": 6}


@pytest.mark.parametrize(("name", "month"), MONTHS.items())
def test_a_month_is_read_in_its_language(name, month):
    (seconds,) = parse_times([f"14 {name} 2025 12:00"], LogSettings(timezone="UTC"))
    assert seconds == datetime(2025, month, 14, 12, tzinfo=UTC).timestamp()


ZONES = {"MESZ": 2, "CET": 1, "BST": 1, "PST": -8, "CDT": -5, "ACST": 9.5, "MSK": 3, "BRT": -3, "TRT": 3, "JST": 9}
# These have several meanings or none, so the configured zone holds.
ZONES |= dict.fromkeys(("CST", "IST", "Uhr"), 5.75)


@pytest.mark.parametrize(("name", "hours"), ZONES.items())
def test_a_zone_is_read_by_its_name(name, hours):
    (seconds,) = parse_times([f"Fri Mar 14 12:00:00 {name} 2025"], LogSettings(timezone="Asia/Kathmandu"))
    assert seconds == NOON - 3600 * hours


def test_an_english_date_in_the_users_own_zone_loads_no_language():
    program = """
import sys
from edge.tabular.times import LogSettings, parse_times
print(parse_times(["Fri Mar 14 13:00:00 CET 2025"], LogSettings(timezone="Europe/Berlin"))[0], "babel" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [str(NOON), "False"]
