import io
import itertools
from datetime import UTC, datetime

import pytest
from rich.console import Console

from edge.cab.display.font import big
from edge.cab.display.layout import lay_out
from edge.cab.display.night import is_night, sun_elevation_deg
from edge.cab.display.screen import Screen
from edge.coach.cues import CUES
from edge.coach.events import KINDS
from edge.core.measures import UNITS
from edge.roads.outlook import REASONS
from edge.trips import figures
from edge.trips.energy import Bill
from edge.trips.views import Driving, Frame, Note, Parked, Silent, Waiting

METRIC = UNITS["l/100km"]
SIZES = [
    (45, 14),
    (50, 15),
    (60, 16),
    (53, 18),
    (50, 40),
    (60, 20),
    (80, 24),
    (100, 30),
    (120, 40),
    (240, 67),
    (61, 70),
    (300, 21),
    (40, 12),
    (10, 3),
]
SIGNS = ("CAR OFF", "NO GPS", "CHECK ENGINE", "NOT SAVING", "MUTED")
PROMPT = ("WHO DRIVES?", *(f"{key} {'W' * 24}" for key in range(1, 10)))
CRUISING = Driving(72, (72, 4.32), False, 12.3, 0.8, False, 900, False, 4, 0, None)
FULLEST = Driving(188, (188, 150), True, 1234.5, 999.9, True, 80_000, True, 9, -1, None, limit_kmh=130)
BILL = Bill(222.1, 290.1, None, None)
PARKED = Parked(
    "TRIP ENDED", 1234.5, 80_000, 123.4, True, True, BILL, 4000, 100, tuple((k, 88) for k in KINDS), ("P0301",) * 9
)._replace(notes=tuple(f"Note {number}: " + "word " * 14 for number in range(11)))


def drawn(frame, size=(60, 20), encoding="utf-8"):
    out = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    console = Console(file=out, force_terminal=True, color_system="truecolor", width=size[0], height=size[1])
    screen = Screen(console, METRIC)

    def draw(next_frame):
        out.seek(0)
        out.truncate()
        screen.show(next_frame)
        return out.buffer.getvalue().decode(encoding)

    return draw(frame), draw


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("units", UNITS)
def test_every_screen_fits_and_nothing_overlaps(size, units):
    driving = [FULLEST._replace(cue=cue.words) for cue in CUES] + [FULLEST._replace(gear=10)]
    driving += [FULLEST._replace(lift=reason) for reason in REASONS]
    driving += [FULLEST._replace(powertrain="plug-in", trip_kwh=999.9, battery_pct=100)]
    views = [
        *driving,
        Silent(True),
        Silent(False, ("P0217",) * 9, PARKED.notes),
        PARKED,
        Waiting(),
        Note("PRIVACY", "many a word " * 13),
        Note("No big letters!", "w" * 160),
        Waiting("STARTING"),
    ]
    for view, prompt in itertools.product(views, [(), PROMPT]):
        pieces = sorted(lay_out(Frame(view, SIGNS, prompt=prompt), UNITS[units], *size))
        assert all(0 <= p.row < size[1] and 0 <= p.column <= size[0] - len(p.text) for p in pieces), view
        for left, right in itertools.pairwise(pieces):
            assert left.row != right.row or left.column + len(left.text) <= right.column, (left, right)


@pytest.mark.parametrize("size", [(45, 14), (60, 20), (80, 24), (40, 12)], ids=str)
def test_a_long_summary_shows_whole_over_its_pages(size):
    frames = (Frame(PARKED, prompt=PROMPT[:4], second=second) for second in range(0, 200, 10))
    text = " ".join(piece.text for frame in frames for piece in lay_out(frame, METRIC, *size))
    assert all(f"Note {number}:" in text for number in range(11)) and "P0301" in text


def test_cues_are_three_words_at_most():
    assert max(len(cue.words.split()) for cue in CUES) <= 3


def test_figures_keep_their_places_whatever_else_shows():
    def places(frame):
        return {(p.row, p.column) for p in lay_out(frame, METRIC, 80, 24) if p.ink == "figure"}

    assert places(Frame(CRUISING)) == places(Frame(FULLEST._replace(cue="EASE OFF", limit_kmh=None), SIGNS))
    assert places(Frame(CRUISING)) < places(Frame(FULLEST._replace(lift="bend")))


@pytest.mark.parametrize("size", [(60, 20), (240, 67), (21, 3)], ids=str)
@pytest.mark.parametrize("reason", REASONS)
def test_the_look_ahead_sign_gives_its_whole_reason(size, reason):
    lines = [
        piece.text for piece in lay_out(Frame(CRUISING._replace(lift=reason)), METRIC, *size) if piece.ink == "lift"
    ]
    assert lines[0].strip() == f"LIFT OFF: {reason.replace('_', ' ').upper()}"
    assert sum("█" in line for line in lines) == {20: 5, 67: 20, 3: 0}[size[1]]


def test_the_limit_is_in_the_drivers_units_and_credits_the_map():
    def texts(view, size):
        return [piece.text for piece in lay_out(Frame(view), UNITS["mpg-us"], *size)]

    limited = CRUISING._replace(limit_kmh=40.2)
    assert {"LIMIT  25 mph", "(c) OpenStreetMap"} <= set(texts(limited, (20, 12)))
    assert {"LIMIT mph", "(c) OpenStreetMap", *big("25", 1, 1)} <= set(texts(limited, (60, 20)))
    assert not any("LIMIT" in text or "Map" in text for size in SIZES for text in texts(CRUISING, size))


@pytest.mark.parametrize("size", [(45, 14), (60, 20), (40, 12)], ids=str)
@pytest.mark.parametrize(
    "change", [{"estimate": True}, {"trip_estimate": True}, {"shift": 1}, {"petrol_assumed": True}]
)
def test_nothing_is_told_by_colour_alone(size, change):
    def words(view):
        return [piece.text for piece in lay_out(Frame(view), METRIC, *size)]

    assert words(CRUISING) != words(CRUISING._replace(**change))


@pytest.mark.parametrize(
    ("units", "expected"), [("l/100km", "6.0"), ("km/l", "16.7"), ("mpg-us", "39.2"), ("mpg-uk", "47.1")]
)
def test_economy_in_each_unit(units, expected):
    assert figures.instant(CRUISING, UNITS[units])[0] == figures.economy(6, 100, UNITS[units]) == expected


def test_no_figure_is_made_up():
    assert figures.instant(CRUISING._replace(recent=(0, 0.8)), METRIC) == ("0.8", "L/h")
    assert figures.instant(CRUISING._replace(recent=(80, 0)), UNITS["mpg-us"])[0] == "99.9"
    assert figures.instant(CRUISING._replace(recent=None), METRIC)[0] == "--"
    assert figures.economy(0.05, 0.1, METRIC) == figures.economy(None, 9, METRIC) == "--"


def test_only_the_consoles_colours_and_glyphs_are_used():
    output, _ = drawn(Frame(FULLEST._replace(cue="SHIFT UP"), SIGNS))
    assert {character for character in output if not character.isascii()} == {"█"}
    assert "38;" not in output and "48;" not in output
    assert "######" in drawn(Frame(CRUISING), encoding="ascii")[0]


def test_nothing_is_bright_at_night():
    frame = Frame(FULLEST._replace(cue="SHIFT UP"), SIGNS)
    bright = ("[1;97;", "[1;93;", ";47m", ";41m")
    assert all(code in drawn(frame)[0] for code in bright)
    assert not any(code in drawn(frame._replace(night=True))[0] for code in bright)
    sign = Frame(CRUISING._replace(lift="bend"))
    assert "[1;96;" in drawn(sign)[0] and "[1;" not in drawn(sign._replace(night=True))[0].replace("[1;1H", "")


def test_only_changed_rows_are_drawn_again():
    first, draw = drawn(Frame(CRUISING))
    assert draw(Frame(CRUISING)) == ""
    assert 0 < len(draw(Frame(CRUISING._replace(speed_kmh=73)))) < len(first) / 8


@pytest.mark.parametrize("night", [False, True])
def test_the_screen_gets_the_same_codes_as_rich_gives_it_on_windows(monkeypatch, night):
    frame = Frame(FULLEST._replace(cue="SHIFT UP"), SIGNS, night)
    direct, _ = drawn(frame)
    monkeypatch.setattr("edge.cab.display.screen.WINDOWS", True)
    assert drawn(frame)[0] == direct


def test_night_follows_the_sun():
    midsummer_noon = datetime(2024, 6, 20, 12, 2, tzinfo=UTC).timestamp()
    assert sun_elevation_deg(midsummer_noon, 51.48, 0) == pytest.approx(90 - 51.48 + 23.44, abs=0.2)
    assert is_night(midsummer_noon, (-33.9, 151.2))
    assert not is_night(midsummer_noon + 11 * 3600, (69.6, 18.9))
