import json

import pytest
from msgspec.structs import replace

from edge.cab.display.layout import lay_out
from edge.cab.display.text import PAGE_S
from edge.core.fault_codes import explain, lines_of_faults
from edge.core.measures import UNITS
from edge.simulator.adapter import FakeElm
from edge.simulator.ports import AdapterPort
from edge.store.folder import sole_agent
from tests.support.cab import DRIVING, KEY_OFF, STANDING, Unit

CROWDED = ("WHO DRIVES?", *(f"{key} Christopher" for key in range(1, 10)))


@pytest.fixture(scope="module")
def one_of_each():
    codes = [f"{letter}{number:04X}" for letter in "PCBU" for number in range(0x4000)]
    return {fault.meaning: fault for fault in explain(codes)}.values()


def shown(frame, size, page=0):
    pieces = lay_out(frame._replace(second=page * PAGE_S), UNITS["l/100km"], *size)
    assert all(piece.row < size[1] and piece.column + len(piece.text) <= size[0] for piece in pieces)
    return [piece.text.strip() for piece in pieces]


def driven_with(codes, folder, models):
    """The frames of a car with these codes, under way and then parked."""
    unit = Unit(folder, models)
    unit.obd.facts = replace(unit.obd.facts, fault_codes=codes)
    return unit.feed(DRIVING), unit.feed(STANDING, KEY_OFF)


@pytest.mark.parametrize("size", [(40, 10), (59, 19), (60, 20), (80, 24)], ids=str)
def test_every_text_shows_whole(size, one_of_each, tmp_path, models):
    _, parked = driven_with((), tmp_path, models)
    for fault in one_of_each:
        frame = parked._replace(view=parked.view._replace(fault_codes=(fault.code,)))
        (text,) = lines_of_faults([fault])
        letters = "".join(text.split())
        assert letters in "".join("".join(shown(frame, size)).split())
        # A long list of drivers leaves few rows, so the text may run on over pages.
        pages = [shown(frame._replace(prompt=CROWDED), size, page) for page in range(3)]
        assert set(text.replace("-", " ").split()) <= set(" ".join(map(" ".join, pages)).replace("-", " ").split())


@pytest.mark.parametrize("size", [(40, 10), (80, 24)], ids=str)
def test_a_call_to_stop_leads_the_summary_and_nothing_shows_while_driving(size, tmp_path, models):
    codes = ("P0128", "P0171", "P0301", "P0302", "P0420", "P0524", "P1234")
    driving, parked = driven_with(codes, tmp_path, models)
    assert shown(driving, size) == shown(driven_with((), tmp_path / "sound", models)[0], size)
    pages = [" ".join(shown(parked, size, page)) for page in range(8)]
    assert all("TRIP ENDED - STOP SAFELY AND GET HELP" in page for page in pages)
    text = " ".join(pages)
    assert text.index("P0524") < text.index("P0171") and "none more urgent: 2" in text


def test_doctor_explains_the_codes(cli):
    with AdapterPort(FakeElm(values={"rpm": 800}, fault_codes=(0x0128, 0x0524)).answer) as adapter:
        report = cli("doctor", "--obd", adapter.name).stdout
    assert report.index("  Stop safely and get help (P0524)") < report.index("  Mention at the next service (P0128)")


def test_doctor_explains_the_codes_that_a_running_unit_has_read(cli, tmp_path, models):
    with sole_agent(tmp_path):
        driven_with(("P0524",), tmp_path, models)
        checks = json.loads(cli("doctor", "--json", "--obd", "never-opened", "--data", tmp_path).stdout)["checks"]
    assert "Oil pressure is too low" in next(check["advice"] for check in checks if check["name"] == "ecu")
