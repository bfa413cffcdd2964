"""Lays a frame out on the screen. Each figure has a fixed place, so that a driver finds it at a glance."""

from edge.cab.display import compact
from edge.cab.display.faults import banner, fault_lines
from edge.cab.display.font import HEIGHT, big, can_draw
from edge.cab.display.text import Ink, Piece, page, prompt_lines, summary_entries, trip_details
from edge.core.measures import Units
from edge.trips import figures
from edge.trips.views import Driving, Frame, Note, Parked, Silent, Waiting

MIN_WIDTH, MIN_HEIGHT = 60, 20
# The screen is a grid this many big pixels wide, with three bands of big characters.
_PIXELS, _BANDS, _TEXT_ROWS = 30, 3, 5
_FIGURE_PIXELS, _DETAILS_PIXEL, _SIDE_PIXEL, _ARROW_PIXEL = 13, 15, 19, 24


class _Grid:
    """Collects pieces, scaled to the screen and centred on it."""

    def __init__(self, width: int, height: int) -> None:
        self.tall = (height - _TEXT_ROWS) // (_BANDS * HEIGHT)
        self.wide = min(width // _PIXELS, 3 * self.tall)
        self.tall = min(self.tall, self.wide - 1)
        self.width = self.wide * _PIXELS
        self.left = (width - self.width) // 2
        spare = height - _TEXT_ROWS - _BANDS * HEIGHT * self.tall
        self.gap = min(spare // 4, self.tall + 1)
        self.top = (spare - 4 * self.gap) // 2
        self.pieces: list[Piece] = []

    def band(self, number: int) -> int:
        """The row of a band's label. Its big characters start on the next."""
        return self.top + 1 + self.gap + number * (1 + HEIGHT * self.tall + self.gap) + min(number, 1)

    def text(self, row: int, pixel: int, text: str, ink: Ink = "label") -> None:
        self.pieces.append(Piece(row, self.left + pixel * self.wide, text, ink))

    def figure(self, band: int, pixel: int, text: str, ink: Ink = "figure", right_at: int = 0) -> None:
        for offset, line in enumerate(big(text, self.wide, self.tall), 1):
            self.text(self.band(band) + offset, pixel, line.rjust(right_at * self.wide), ink)

    def words(self, band: int, text: str, ink: Ink) -> None:
        for offset, line in enumerate(big(text, self.wide // 2, self.tall), 1):
            self.text(self.band(band) + offset, 0, line.center(self.width), ink)

    def at_right(self, row: int, text: str, ink: Ink = "label") -> None:
        self.pieces.append(Piece(row, self.left + self.width - 1 - len(text), text, ink))

    def lines(self, band: int, pixel: int, lines: list[str], ink: Ink = "figure") -> None:
        for number, line in enumerate(lines):
            self.text(self.band(band) + 1 + number * self.tall, pixel, line, ink)


def lay_out(frame: Frame, units: Units, width: int, height: int) -> list[Piece]:
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        if width >= compact.MIN_WIDTH and height >= compact.MIN_HEIGHT:
            return compact.lay_out(frame, units, width, height)
        lines = _small(frame, units, width, height)[:height]
        return [Piece(row, 0, text[:width], ink) for row, (text, ink) in enumerate(lines)]
    grid = _Grid(width, height)
    column = grid.left + grid.wide
    for sign in frame.signs:
        grid.pieces.append(Piece(grid.top, column, f" {sign} ", "sign"))
        column += len(sign) + 3
    if name := frame.driver[: max(grid.left + grid.width - 1 - column, 0)]:
        grid.at_right(grid.top, name)
    room = grid.width - 2 * grid.wide
    prompt = [] if isinstance(frame.view, Driving) and figures.advice(frame.view) else prompt_lines(frame, room)
    bottom = height - grid.top - len(prompt)
    for row, line in enumerate(prompt, bottom):
        grid.text(row, 1, line, "advice")
    match frame.view:
        case Driving() as view:
            _driving(grid, view, units)
            entries, first = list(view.notes), grid.band(2)
        case Parked() as view:
            _parked(grid, view, units)
            entries, first = summary_entries(view, units), grid.band(1) + 1
        case Waiting(words, notes):
            grid.text(grid.band(0), 0, "Softpedal".center(grid.width))
            grid.words(0, words, "figure")
            entries, first = list(notes), grid.band(1)
        case Note(title, text):
            fits = can_draw(title.upper()) and len(big(title.upper(), grid.wide // 2, 1)[0]) <= grid.width
            grid.words(0, title.upper() if fits else "NOTICE", "advice")
            entries, first = [text] if fits else [title, text], grid.band(1)
        case Silent() as view:
            grid.text(grid.band(0), 0, banner(view).center(grid.width))
            grid.words(0, view.title, "label")
            entries, first = [*fault_lines(view), *view.notes], grid.band(1)
    for row, (line, ink) in enumerate(page(frame, entries, room, bottom - first), first):
        grid.text(row, 1, line, ink)
    return grid.pieces


def _driving(grid: _Grid, view: Driving, units: Units) -> None:
    now, unit = figures.instant(view, units)
    _labelled(grid, 0, f"NOW {unit}", now, view.estimate)
    label, gear = figures.gear_or_charge(view)
    grid.text(grid.band(0), _SIDE_PIXEL, label)
    # A tenth gear takes the arrow's place, and has no gear above it.
    grid.figure(0, _SIDE_PIXEL, gear)
    if view.shift and len(gear) == 1:
        grid.figure(0, _ARROW_PIXEL, "↑" if view.shift > 0 else "↓", "advice")
    trip, trip_unit = figures.trip_economy(view, units)
    _labelled(grid, 1, f"TRIP {trip_unit}", trip, view.trip_estimate)
    grid.text(grid.band(1), _DETAILS_PIXEL, f"GRADE {figures.grade(view.grade)}")
    details = trip_details(view, units)
    if view.petrol_assumed:
        details[HEIGHT - 1 :] = ["petrol assumed"]
    grid.lines(1, _DETAILS_PIXEL, details, "label")
    if view.limit_kmh:
        grid.at_right(grid.band(1) - 1, figures.MAP_CREDIT)
        grid.at_right(grid.band(1), f"LIMIT {units.speed}")
        for row, line in enumerate(big(figures.speed(view.limit_kmh, units), grid.wide // 2, grid.tall), 1):
            grid.at_right(grid.band(1) + row, line, "figure")
    if words := figures.advice(view):
        grid.text(grid.band(2), 0, words.center(grid.width), "lift" if view.lift else "banner")
        grid.words(2, figures.LIFT_WORDS[view.lift].big if view.lift else words, "lift" if view.lift else "advice")


def _parked(grid: _Grid, view: Parked, units: Units) -> None:
    figure, unit = figures.trip_economy(view, units)
    _labelled(grid, 0, f"TRIP {unit}", figure, view.estimate)
    grid.text(grid.band(0), _SIDE_PIXEL - 1, "GRADE of 100")
    grid.figure(0, _SIDE_PIXEL - 1, figures.grade(view.grade))
    grid.text(grid.band(1), 0, banner(view).center(grid.width), "banner")


def _labelled(grid: _Grid, band: int, label: str, figure: str, estimate: bool) -> None:
    grid.text(grid.band(band), 1, label)
    if estimate and figure != figures.UNKNOWN:
        column = grid.left + grid.wide * (1 + _FIGURE_PIXELS) - len("ESTIMATE")
        grid.pieces.append(Piece(grid.band(band), column, "ESTIMATE", "advice"))
    # Right-aligned, so that the decimal point stays where it is.
    grid.figure(band, 1, figure, right_at=_FIGURE_PIXELS)


def _small(frame: Frame, units: Units, width: int, height: int) -> list[tuple[str, Ink]]:
    """Plain lines, for a screen with no room for big digits."""
    signs: tuple[str, Ink] = ("  ".join(frame.signs), "sign")
    prompt: list[tuple[str, Ink]] = [(line, "advice") for line in prompt_lines(frame, width)]
    whose: tuple[str, Ink] = (frame.driver, "label")
    match frame.view:
        case Driving() as view:
            now, unit = figures.instant(view, units)
            trip, trip_unit = figures.trip_economy(view, units)
            label, gear = figures.gear_or_charge(view)
            limit: list[tuple[str, Ink]] = [
                (f"LIMIT {figures.speed(view.limit_kmh, units):>3} {units.speed}", "figure"),
                (figures.MAP_CREDIT, "label"),
            ]
            lines: list[tuple[str, Ink]] = [
                (advice, "lift" if view.lift else "banner") if (advice := figures.advice(view)) else whose,
                (f"NOW  {now:>4} {unit}{_est(view.estimate)}", "figure"),
                (f"TRIP {trip:>4} {trip_unit}{_est(view.trip_estimate)}", "figure"),
                (f"{label} {gear:>4} {('', 'UP', 'DOWN')[view.shift]}", "figure"),
                signs,
                (f"grade {figures.grade(view.grade)}{figures.assumption(view)}", "label"),
                *(limit if view.limit_kmh else []),
            ]
            if len(lines) + len(prompt) > height and prompt:
                # To someone who stands and types a number, the prompt and the signs matter more than the figures.
                lines = [lines[0], signs, *lines[1:3]][: max(height - len(prompt), 1)]
            return [*lines, *prompt]
        case Parked() as view:
            figure = " ".join(figures.trip_economy(view, units)) + _est(view.estimate)
            text = page(frame, summary_entries(view, units), width, max(height - 3 - len(prompt), 1))
            headline = f"{figure}, grade {figures.grade(view.grade)}"
            return [(banner(view), "banner"), signs, (headline, "figure"), *text, *prompt]
        case Waiting(words, notes):
            text = page(frame, list(notes), width, max(height - 2 - len(prompt), 1))
            return [(words, "figure"), signs, *text, *prompt]
        case Note(title, words):
            return [(title, "banner"), *page(frame, [words], width, max(height - 1, 1)), signs, *prompt]
        case Silent() as view:
            text = page(frame, [*fault_lines(view), *view.notes], width, max(height - 2 - len(prompt), 1))
            return [(banner(view), "label"), signs, *text, *(prompt or [whose])]


def _est(estimate: bool) -> str:
    return " EST" if estimate else ""
