"""The layout for a console with few and large letters, as on a unit's own screen. It has two bands of figures."""

import textwrap

from edge.cab.display.faults import banner, fault_lines
from edge.cab.display.font import HEIGHT, big, can_draw
from edge.cab.display.text import PAGE_S, Ink, Page, Piece, page, pages, prompt_lines, summary_entries, trip_details
from edge.core.measures import Units
from edge.trips import figures
from edge.trips.views import Driving, Frame, Note, Parked, Silent, Waiting

MIN_WIDTH, MIN_HEIGHT = 45, 14
# The columns of the figures: the main one, the one beside it, and the arrow.
_BLOCK_COLUMNS, _FIGURE_COLUMNS, _SIDE, _ARROW = 44, 26, 32, 39
_PROMPT_ROWS, _TURN_S = 3, 4


class _Sheet:
    def __init__(self, width: int, height: int) -> None:
        self.margin = int(width > MIN_WIDTH + 2)
        # The last cell of the last row cannot be written.
        self.room, self.height = width - self.margin - 1, height
        self.left = (self.room - _BLOCK_COLUMNS) // 2
        self.pieces: list[Piece] = []

    def text(self, row: int, column: int, text: str, ink: Ink = "label") -> None:
        self.pieces.append(Piece(row, self.margin + column, text, ink))

    def lines(self, row: int, lines: Page) -> None:
        for number, (line, ink) in enumerate(lines, row):
            self.text(number, 0, line, ink)

    def at_right(self, row: int, text: str) -> None:
        self.text(row, self.left + _BLOCK_COLUMNS - len(text), text)

    def main_figure(self, row: int, label: str, figure: str, estimate: bool) -> None:
        self.text(row, self.left, label)
        if estimate and figure != figures.UNKNOWN:
            self.text(row, self.left + _FIGURE_COLUMNS - len("ESTIMATE"), "ESTIMATE", "advice")
        for number, line in enumerate(big(figure, 2, 1), row + 1):
            self.text(number, self.left, line.rjust(_FIGURE_COLUMNS), "figure")

    def side_figure(self, row: int, label: str, figure: str, column: int = _SIDE, ink: Ink = "figure") -> None:
        """Narrow and well apart, or it would read as the main figure's last digits."""
        self.text(row, self.left + column, label)
        for number, line in enumerate(big(figure, 1, 1), row + 1):
            self.text(number, self.left + column, line, ink)

    def words(self, row: int, words: str, ink: Ink) -> None:
        for number, line in enumerate(_widest(words, self.room), row):
            self.text(number, 0, line.center(self.room), ink)


def lay_out(frame: Frame, units: Units, width: int, height: int) -> list[Piece]:
    sheet = _Sheet(width, height)
    _signs(sheet, frame)
    match frame.view:
        case Driving() as view:
            _driving(sheet, frame, view, units)
        case Parked() as view:
            _parked(sheet, frame, view, units)
        case Note(title, text):
            fits = can_draw(title.upper()) and _widest(title.upper(), sheet.room)
            sheet.words(1, title.upper() if fits else "NOTICE", "advice")
            lines = textwrap.wrap(text if fits else f"{title}: {text}", sheet.room)[: height - 2 - HEIGHT]
            sheet.lines(2 + HEIGHT, [(line, "figure") for line in lines])
            _prompt(sheet, frame, min(height - 2 - HEIGHT - len(lines), _PROMPT_ROWS))
        case Waiting(words, notes):
            sheet.words(1, words, "figure")
            sheet.lines(2 + HEIGHT, page(frame, notes, sheet.room, _prompt(sheet, frame) - 2 - HEIGHT))
        case Silent() as view:
            if banner(view) != view.title:
                sheet.text(1, 0, banner(view).center(sheet.room), "banner")
            sheet.words(2, view.title, "label")
            rows = _prompt(sheet, frame) - 3 - HEIGHT
            sheet.lines(3 + HEIGHT, page(frame, [*fault_lines(view), *view.notes], sheet.room, rows))
    return sheet.pieces


def _widest(text: str, columns: int) -> tuple[str, ...]:
    """Big letters, narrow if they must be. Nothing if even those do not fit."""
    return next((lines for wide in (2, 1) if len((lines := big(text, wide, 1))[0]) <= columns), ())


def _signs(sheet: _Sheet, frame: Frame) -> None:
    """Signs that do not fit side by side take turns."""
    turns: list[list[str]] = [[]]
    for sign in frame.signs:
        if sum(len(other) + 3 for other in turns[-1]) + len(sign) + 2 > sheet.room:
            turns.append([])
        turns[-1].append(sign)
    column = 0
    for sign in turns[frame.second // _TURN_S % len(turns)]:
        sheet.text(0, column, f" {sign} ", "sign")
        column += len(sign) + 3
    if name := frame.driver[: max(sheet.room - column, 0)]:
        sheet.text(0, sheet.room - len(name), name)


def _prompt(sheet: _Sheet, frame: Frame, most_rows: int = _PROMPT_ROWS) -> int:
    """Puts the choice of drivers at the bottom, and gives the row where it starts."""
    lines = prompt_lines(frame, sheet.room)
    if rows := min(len(lines), most_rows):
        start = frame.second // _TURN_S % -(-len(lines) // rows) * rows
        sheet.lines(sheet.height - rows, [(line, "advice") for line in lines[start : start + rows]])
    return sheet.height - rows


def _driving(sheet: _Sheet, frame: Frame, view: Driving, units: Units) -> None:
    """Advice, faults and the choice of drivers cover the lower band."""
    gap = min((sheet.height - MIN_HEIGHT + 1) // 2, 2)
    upper, middle = 1, 2 + HEIGHT + gap
    lower = middle + 1 + min(sheet.height - MIN_HEIGHT - gap, 1)
    now, unit = figures.instant(view, units)
    sheet.main_figure(upper, f"NOW {unit}", now, view.estimate)
    label, gear = figures.gear_or_charge(view)
    sheet.side_figure(upper, label, gear)
    if view.shift and len(gear) == 1:
        way, arrow = (" UP", "↑") if view.shift > 0 else ("DOWN", "↓")
        sheet.side_figure(upper, way, arrow, _ARROW, "advice")
    sheet.text(middle, sheet.left, f"GRADE {figures.grade(view.grade)}{figures.assumption(view)}")
    trip, trip_unit = figures.trip_economy(view, units)
    limit = view.limit_kmh and figures.speed(view.limit_kmh, units)
    if limit:
        sheet.at_right(middle, figures.MAP_CREDIT)
    if words := figures.advice(view):
        ink: Ink = "lift" if view.lift else "advice"
        beside = f"  LIMIT {limit} {units.speed}" if limit else ""
        sheet.text(lower, 0, (words + beside).center(sheet.room), "lift" if view.lift else "banner")
        short = figures.LIFT_WORDS[view.lift].big if view.lift else figures.SHORT_CUES.get(words, words)
        sheet.words(lower + 1, short if _widest(short, sheet.room) else words.split()[0], ink)
    elif view.notes or frame.prompt:
        estimate = " ESTIMATE" if view.trip_estimate and trip != figures.UNKNOWN else ""
        sheet.text(lower, sheet.left, f"TRIP {trip} {trip_unit}{estimate}", "figure")
        sheet.lines(lower + 1, page(frame, view.notes, sheet.room, _prompt(sheet, frame) - lower - 1))
    else:
        sheet.main_figure(lower, f"TRIP {trip_unit}", trip, view.trip_estimate)
        if limit:
            sheet.side_figure(lower, f"LIMIT {units.speed}", limit)
        for row, line in enumerate(() if limit else trip_details(view, units), lower + 1):
            sheet.text(row, sheet.left + _SIDE, line)


def _parked(sheet: _Sheet, frame: Frame, view: Parked, units: Units) -> None:
    """The first page has the figures and the advice, and the others are all words."""
    bottom, below_figures = _prompt(sheet, frame), 4 + HEIGHT
    every = pages(summary_entries(view, units), sheet.room, bottom - 2, bottom - below_figures)
    number = frame.second // PAGE_S % len(every)
    count = f" {number + 1}/{len(every)}" if len(every) > 1 else ""
    sheet.text(1, 0, banner(view).center(sheet.room - len(count)) + count, "banner")
    if number == 0:
        figure, unit = figures.trip_economy(view, units)
        sheet.main_figure(2, f"TRIP {unit}", figure, view.estimate)
        sheet.side_figure(2, "GRADE of 100", figures.grade(view.grade))
    sheet.lines(2 if number else below_figures, every[number])
