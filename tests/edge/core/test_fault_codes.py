import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from edge.core import fault_codes
from edge.core.fault_codes import ACTIONS, codes_in, explain, lines_of_faults

EVERY_CODE = [f"{'PCBU'[word >> 14]}{word & 0x3FFF:04X}" for word in range(1, 2**16)]


@pytest.mark.parametrize(
    ("code", "urgency", "words"),
    [
        ("P0217", "stop", "overheated"),
        ("P0524", "stop", "Oil pressure"),
        ("P0AA6", "stop", "High voltage"),
        ("P0301", "week", "Cylinder 1 misfires"),
        ("P0310", "week", "Cylinder 10 misfires"),
        ("P0204", "week", "injector of cylinder 4"),
        ("P0733", "week", "Gear 3"),
        ("P203F", "week", "AdBlue is low"),
        ("P2463", "week", "soot"),
        ("U0101", "week", "gearbox"),
        ("P0682", "service", "glow plug of cylinder 12"),
        ("P0457", "service", "fuel cap"),
    ],
)
def test_common_codes_are_explained_singly(code, urgency, words):
    (fault,) = explain([code])
    assert fault.known and fault.urgency == urgency and words in fault.meaning


@pytest.mark.parametrize(
    ("code", "words"),
    [("P030A", "firing"), ("P0962", "gearbox"), ("P0C73", "electric drive"), ("C0035", "brakes"), ("P3400", "rests")],
)
def test_other_codes_are_named_by_their_system(code, words):
    (fault,) = explain([code])
    assert not fault.known and words in fault.meaning and "maker" not in fault.meaning


def test_a_makers_code_gets_no_generic_meaning():
    own = [code for code in EVERY_CODE if code[:2] in "P1 B1 B2 C1 C2 U1 U2" or "P3000" <= code < "P3400"]
    meanings = {(fault.code[0], fault.meaning) for fault in explain(own)}
    assert len(meanings) == 4 and all(meaning.startswith("The maker's own code") for _, meaning in meanings)


def test_an_unknown_code_is_never_called_harmless():
    unknown = [fault for fault in explain([*EVERY_CODE, "", "P03", "X0301", "P03011"]) if not fault.known]
    assert len(unknown) > 60_000
    assert all(fault.urgency == "week" and "may be serious" in fault.meaning for fault in unknown)


def test_the_file_lists_each_code_once_and_no_range_is_empty():
    tables = tomllib.loads(Path(fault_codes.__file__).with_suffix(".toml").read_text("utf-8"))
    spans = [codes_in(span) for urgency in ACTIONS for key in tables[urgency] for span in key.split()]
    listed = Counter(code for span in spans for code in span)
    assert all(spans) and set(listed.values()) == {1} and set(listed) <= set(EVERY_CODE)


def test_the_most_urgent_comes_first_and_codes_that_mean_the_same_share_a_line():
    lines = lines_of_faults(explain(["P0128", "P0174", "P0171", "P0171", "P0524"]))
    assert [line.split(":")[0] for line in lines] == [
        "Stop safely and get help (P0524)",
        "Have it seen this week (P0171 P0174)",
        "Mention at the next service (P0128)",
    ]


def test_the_words_are_read_only_when_there_is_a_code():
    code = """
import tomllib
tomllib.loads = None
from edge.core.fault_codes import explain
assert explain([]) == []
"""
    subprocess.run([sys.executable, "-c", code], check=True)
