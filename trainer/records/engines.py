"""A vehicle's powertrain, fuel and displacement, as lists of vehicles write them."""

import re

from edge.core.vehicle import FuelType, PowertrainType
from edge.tabular.cells import fold
from trainer.records.columns import Columns

# The first that matches counts, as a "plug-in hybrid electric vehicle" has three of these words.
_POWERTRAINS: dict[PowertrainType, str] = {
    "plug-in": r"plug.?in|\bphev\b|rechargeable|enchufable|range.?extend",
    # A mild hybrid's engine runs whenever it moves.
    "combustion": r"mild|\bmhev\b|combustion|\bice\b|verbrenner|thermique",
    "hybrid": r"h[yi]brid|ibrid|\bf?hev\b",
    "electric": r"^(battery |full |pure )?(ele[ckt]tri|elektro)|\bb?ev\b",
}
_FUELS: dict[FuelType, str] = {
    "e85": r"\be.?85\b",
    "e10": r"\be.?10\b",
    "other": r"\b(lpg|cng|lng|gpl|autogas|propane|hydrogen)\b|natural gas",
    "diesel": r"diesel|gazole|gasoil|gasol[ei]o|motorina|heavy oil",
    "petrol": r"petrol|gasolin|unleaded|benzin|essence",
}
_SIZE_UNITS = dict.fromkeys(("l", "litre", "litres", "liter", "liters", "cc", "ccm", "cm3"), 1.0)
# No engine has this many litres, so a larger number is cubic centimetres.
_MOST_LITRES = 30


def powertrains(columns: Columns) -> list[str | None]:
    """From the column of powertrains, or else from that of fuels, where lists often put "Hybrid" or "Electric"."""
    own, by_fuel = (columns.each(name, lambda cell: _named(cell, _POWERTRAINS)) for name in ("powertrain", "fuel_type"))
    cells = columns.cells("powertrain")
    columns.leave_out("powertrain", (c for c, kind in zip(cells, own, strict=True) if not (kind or _named(c, _FUELS))))
    return [first or second for first, second in zip(own, by_fuel, strict=True)]


def fuels(columns: Columns) -> list[str | None]:
    own, by_powertrain = (columns.each(name, lambda cell: _named(cell, _FUELS)) for name in ("fuel_type", "powertrain"))
    return [first or second for first, second in zip(own, by_powertrain, strict=True)]


def displacements_l(columns: Columns) -> list[float | None]:
    """1.598 and 1,598 are the same engine, whichever mark is the decimal one."""
    found = columns.measures("displacement_l", _SIZE_UNITS, 1, whole=False)
    return [round(size / 1000 if size > _MOST_LITRES else size, 3) if size else None for size in found]


def _named(cell: str, patterns: dict[PowertrainType, str] | dict[FuelType, str]) -> str | None:
    return next((name for name, pattern in patterns.items() if re.search(pattern, fold(cell[:100]))), None)
