import os
import pty
import select
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from edge.cab.dashboard import Dashboard
from edge.cab.display import console
from edge.cab.display.font import big
from edge.cab.display.keys import open_keys
from edge.cab.display.layout import lay_out
from edge.coach.cues import CUES
from edge.core.measures import UNITS
from edge.store.notices import MAX_TEXT
from edge.trips.figures import SHORT_CUES
from edge.trips.views import Driving, Frame, Note, Parked
from tests.support.cab import DRIVING, KEY_OFF, STANDING, Unit


@pytest.mark.parametrize(
    ("pixels", "doubles", "size"),
    [((1280, 800), True, (45, 14)), ((800, 480), True, (50, 15)), ((1280, 800), False, (80, 25))],
)
def test_the_largest_font_that_fits_and_that_the_kernel_takes_is_kept(monkeypatch, pixels, doubles, size):
    sizes = [(pixels[0] // 8, pixels[1] // 16)]

    def setfont(command, **_):
        scale = 1 + ("-d" in command)
        tall, wide = map(int, command[-1].removesuffix(".psf.gz").rpartition("Bold")[2].split("x"))
        if taken := doubles or scale == 1:
            sizes.append((pixels[0] // (wide * scale), pixels[1] // (tall * scale)))
        return console.subprocess.CompletedProcess(command, int(not taken))

    monkeypatch.setattr(console.subprocess, "run", setfont)
    monkeypatch.setattr(console.os, "get_terminal_size", lambda _: sizes[-1])
    console.LargeLetters(0).fit()
    assert sizes[-1] == size


@pytest.mark.parametrize(
    ("front", "plug", "seen"), [("tty1", "connected", True), ("tty2", "connected", False), ("tty1", "unknown", False)]
)
def test_a_console_is_seen_only_in_front_and_with_a_display(tmp_path, front, plug, seen):
    files = {"tty/tty0/active": front, "drm/card1-HDMI-A-1/status": plug, "graphics/fb0/name": "vc4drmfb"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert console.is_in_view("tty1", tmp_path) == seen


def test_the_number_pad_is_read_by_its_own_codes_and_arrows_are_no_digits(monkeypatch):
    keyboard, terminal = pty.openpty()
    monkeypatch.setattr(sys, "stdin", os.fdopen(terminal))
    monkeypatch.setattr(os, "tcgetpgrp", lambda _: os.getpgrp())
    monkeypatch.setattr(os, "ttyname", lambda _: "/dev/tty1")
    with open_keys() as keys:
        assert os.read(keyboard, 2) == b"\x1b="
        # Num Lock, the pad's 1, Up, F1, Home, the pad's 0, * and Enter, and the main 7.
        os.write(keyboard, b"\x1bOP\x1bOq\x1b[A\x1b[[A\x1b[1~\x1bOp\x1bOR\x1bOM7")
        select.select([terminal], [], [], 10)
        assert keys() == "10*\n7"
    os.close(keyboard)


def test_without_a_fix_night_follows_the_units_zone_and_only_a_trusted_clock(tmp_path, models, monkeypatch):
    noon_in_auckland = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
    dashboards = (Dashboard("auto", zone=ZoneInfo(zone)) for zone in ("Pacific/Auckland", "Europe/London"))
    assert [one.night({"lat": float("nan")}, noon_in_auckland) for one in dashboards] == [False, True]
    unit = Unit(tmp_path, models)
    unit.agent._dashboard = Dashboard("auto", zone=UTC)
    unit.clock.wall = lambda: noon_in_auckland
    for synchronised in (False, True):
        monkeypatch.setattr("edge.cab.agent.is_synchronised", lambda answer=synchronised: answer)
        assert unit.feed(STANDING).night == synchronised


def test_a_summary_starts_on_its_first_page_with_the_advice(tmp_path, models):
    unit = Unit(tmp_path, models)
    unit.feed(DRIVING, STANDING, KEY_OFF)
    frame = next(frame for frame in unit.frames if isinstance(frame.view, Parked))
    frame = frame._replace(view=frame.view._replace(notes=(*["Grade 3 above the last trip"] * 9, "Try: this")))
    assert "Try: this" in [piece.text for piece in lay_out(frame, UNITS["l/100km"], 45, 14)]
    assert frame.second == 0


def test_the_longest_notice_shows_whole_beside_a_long_choice_of_drivers():
    words = ("longish " * MAX_TEXT)[:MAX_TEXT]
    pieces = lay_out(Frame(Note("PRIVACY", words), prompt=("1 " + "W" * 24,) * 9), UNITS["l/100km"], 45, 14)
    assert " ".join(piece.text for piece in pieces if piece.ink == "figure").split() == words.split()


@pytest.mark.parametrize("words", [cue.words for cue in CUES])
def test_no_cue_is_cut_to_one_word_on_the_units_own_screen(words):
    view = Driving(72, (72, 4.32), False, 12.3, 0.8, False, 900, False, 4, 0, words)
    drawn = [piece.text.strip() for piece in lay_out(Frame(view), UNITS["l/100km"], 45, 14)]
    assert all(line.strip() in drawn for line in big(SHORT_CUES.get(words, words), 1, 1))
