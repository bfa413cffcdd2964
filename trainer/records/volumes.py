"""The unit of each amount of fuel."""

import re
from collections import Counter

from edge.core.errors import Choose, LogError
from edge.core.measures import LITRES_PER_UK_GALLON, LITRES_PER_US_GALLON
from edge.tabular.cells import by_word, squash
from edge.tabular.numbers import is_empty
from trainer.records.columns import Columns
from trainer.records.headers import words

LITRE, GALLON, US_GALLON, UK_GALLON, NO_VOLUME = "l", "gal", "us-gal", "uk-gal", "other"
_UNIT_WORDS = {
    LITRE: "l li lt lit ltr ltrs lts litre litres liter liters litri litru litro litros litr litry л",
    GALLON: "g ga gl gal gals gll gallon gallons galon galones",
    US_GALLON: "usg usgal usgallon usgallons galus gallonus gallonsus",
    UK_GALLON: "gli ukgal ukgallon ukgallons galuk gallonsuk impgal galimp imperialgallon imperialgallons",
    NO_VOLUME: "ea each pc pcs pce piece pieces item items unit units un u st stk stuck stueck buc pz ud uds"
    " qt quart quarts kg kgm lb lbs kwh kw ge gge dge m3 min h hr km ot other case cs",
}
_UNITS = by_word(_UNIT_WORDS)
# Too short to be a unit when they stand among the other words of a header.
_NOT_IN_HEADERS = {"g", "ga", "gl", "li", "lit"}
_UNITLESS_HEADERS = {"fuelconsumed", "units", "numberofunits"}
_US_STATES = {
    *re.findall(
        r"\w+",
        "AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC ND"
        " OH OK OR PA RI SC SD TN TX UT VT VA WA WV WI WY",
    )
}


def unit_named(cell: str) -> str | None:
    """The unit that a cell names. EFS cards write the currency before it: USD/Gallons."""
    return _UNITS.get(squash(cell.rpartition("/")[2]))


def names_a_unit(cell: str) -> bool:
    """Whether the cell is a unit of volume that cannot also be a state or a code, as GA can."""
    return unit_named(cell) not in (None, NO_VOLUME) and squash(cell) not in _NOT_IN_HEADERS


def litres_per_unit(columns: Columns, name: str, cells: list[str]) -> list[float | None]:
    """The litres in each row's unit, or else the table's. 0 for kWh or pieces, None for an unknown unit."""
    units = {cell: unit_named(cell) for cell in set(cells) if not is_empty(cell)}
    counts = Counter(units.get(cell, "") for place, cell in enumerate(cells) if place not in columns.skipped)
    volumes = [unit for unit in counts if unit not in ("", None, NO_VOLUME)]
    usual = _unit_of_table(columns, name, volumes) if counts[""] else LITRE
    chosen = columns.options.volume
    gallon = LITRES_PER_UK_GALLON if chosen == UK_GALLON else LITRES_PER_US_GALLON
    if GALLON in (usual, *volumes) and chosen not in (US_GALLON, UK_GALLON):
        columns.note("gallons are read as US gallons", Choose("volume", ("uk-gal",), "read them as imperial"))
    litres = {LITRE: 1, GALLON: gallon, US_GALLON: LITRES_PER_US_GALLON, UK_GALLON: LITRES_PER_UK_GALLON, NO_VOLUME: 0}
    return [litres.get(units.get(cell, usual) or "") for cell in cells]


def _unit_of_table(columns: Columns, name: str, of_other_rows: list[str]) -> str:
    header, headers = columns.header(name), columns.table.headers
    if stated := _unit_in(header):
        return stated
    if len(of_other_rows) == 1:
        return of_other_rows[0]
    if stated := {"litres": LITRE, "gallons": GALLON}.get(name) or columns.options.volume:
        return stated
    # As in "Price / gal".
    priced = {
        _unit_in(other)
        for other in headers
        if "/" in other or "per" in words(other) or other == columns.header("unit_price")
    }
    priced |= {GALLON} if "ppg" in map(squash, headers) else set()
    if len(units := priced - {None}) == 1 and not of_other_rows:
        return units.pop() or LITRE
    states = _states(columns)
    # WA is in Australia too.
    if states - {"WA"} and states <= _US_STATES and not of_other_rows:
        columns.note(f"{header!r} is read as US gallons, as the stations are in the US")
        return US_GALLON
    if (
        of_other_rows
        or states & _US_STATES
        or _may_be_american(columns)
        or squash(header) in _UNITLESS_HEADERS
        or "quantity" in columns.options.columns
    ):
        raise LogError(f"{header!r} names no unit", Choose("volume", ("l", "us-gal", "uk-gal")))
    columns.note(f"{header!r} is read as litres", Choose("volume", ("us-gal", "uk-gal"), "read it as gallons"))
    return LITRE


def _unit_in(header: str) -> str | None:
    stated = set(words(header)) - _NOT_IN_HEADERS
    unit = next((_UNITS[word] for word in sorted(stated) if _UNITS.get(word, NO_VOLUME) != NO_VOLUME), None)
    if unit == GALLON and stated & {"us", "uk", "imp", "imperial"}:
        return US_GALLON if "us" in stated else UK_GALLON
    return unit


def _states(columns: Columns) -> set[str]:
    named = [n for n, header in enumerate(columns.table.headers) if {"state", "st", "prov"} & set(words(header))]
    return {row[n].upper() for n in named for row in columns.table.rows if len(row[n]) in (2, 3) and row[n].isalpha()}


def _may_be_american(columns: Columns) -> bool:
    """Whether it has dollars, or dates with the month first."""
    money = "".join([*columns.table.headers, *columns.cells("cost")[:200], *columns.cells("currency")[:200]])
    dates = (cell.split("/") for cell in set(columns.cells("date")))
    month_first = any(
        len(parts) == 3 and len(parts[0]) < 3 and parts[1].isdecimal() and int(parts[1]) > 12 for parts in dates
    )
    return "$" in money.replace("R$", "") or "USD" in money or month_first
