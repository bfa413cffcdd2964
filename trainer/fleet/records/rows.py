"""The facts, repairs or fills in a table."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

from edge.errors import LogError
from edge.logs.cells import fold, squash
from edge.units import KM_PER_MILE, LITRES_PER_UK_GALLON, LITRES_PER_US_GALLON
from trainer.archive.plates import plate_of
from trainer.fleet.records import values
from trainer.fleet.records.columns import Columns, some
from trainer.fleet.records.headers import FIELDS, VOLUMES, names_an_identifier, words
from trainer.fleet.records.model import LISTED, Fact, Fill, Repair
from trainer.fleet.systems import SYSTEMS

MAX_LITRES = 1500
T = TypeVar("T")
Times = Mapping[str, int]
# Each row with the currency of its cost and its number in the file.
Priced = list[tuple[Repair | Fill, str | None, int]]


def _units(factors: dict[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split()}


_KM = _units({"km kms kilometres kilometers": 1, "mi miles": KM_PER_MILE})
_KG = _units({"kg": 1, "t tonnes": 1000, "lb lbs": 0.45359237})
_HOURS = _units({"h hr hrs hours ore std": 1, "d day days zile tage jours dias giorni": 24, "min": 1 / 60})
_CREDIT_NOTES = {"credit", "creditnote", "creditmemo", "storno", "gutschrift", "avoir", "abono", "notadicredito"}
# What else a fuel card pays for.
_NOT_FUEL = re.compile(
    r"ad ?blue|wash|wasch|lava[gd]|spala|lubri|(engine|motor) ?(oil|ol)|parking"
    r"|\b(def|tolls?|maut|peage|peaje|pedaggio|rovinieta|vignette|fees?|shop|kwh|charging|ulei|huile|aceite)\b|^oil"
)
_SYSTEMS = {squash(name): key for key, label in SYSTEMS.items() for name in (key, label)} | {
    name: key
    for key, names in {
        "brakes": "brake frane bremsen freins frenos freni",
        "suspension_steering": "suspension steering suspensionsteering suspensie directie fahrwerk lenkung sospensioni",
        "exhaust": "evacuare auspuff echappement escape scarico",
        "engine_transmission": "engine transmission gearbox motor getriebe moteur motore",
        "electrical": "electric electrics elektrik electricite electricidad elettrico",
        "air_conditioning": "ac aircon hvac climatizare klimaanlage climatisation climatizzatore",
        "wheels_tyres": "tyres tires wheels wheelsandtires anvelope reifen pneus neumaticos pneumatici",
        "body": "bodywork caroserie karosserie carrosserie carroceria carrozzeria",
        "fuel_adblue": "fuel adblue fuelsystem",
        "accidents_towing": "accident accidents towing unfall",
        "mandatory": "inspection mot itp tuv itv controletechnique revisione",
    }.items()
    for name in names.split()
}


def facts(columns: Columns, times: Times, listed: set[object]) -> list[Fact]:
    vehicles = columns.vehicles()
    years = [
        re.search(r"(?<!\d)(19|20)\d\d(?!\d)", re.sub(r"^(\d)[.,](?=\d{3}$)", r"\1", c)) for c in columns.cells("year")
    ]
    columns.leave_out("year", (cell for cell, year in zip(columns.cells("year"), years, strict=True) if not year))
    in_tonnes = columns.unit_in("mass_kg", _KG) == _KG["t"]
    numbers: dict[str, Sequence[float | None]] = {
        "year": [float(year[0]) if year else None for year in years],
        "mass_kg": columns.measures("mass_kg", _KG, 1, whole=not in_tonnes),
        "km": _kilometres(columns, "km"),
        "in_service": columns.times("in_service", times),
        "retired": columns.times("retired", times),
        **_predictors(columns),
    }
    for place, vehicle in enumerate(vehicles):
        if place not in columns.faults and place not in columns.skipped:
            if plate_of(vehicle) in listed:
                columns.faults[place] = f"{vehicle!r} is listed twice; keep one of its rows"
            listed.add(plate_of(vehicle))
    makes, found = columns.cells("make"), []
    for place in columns.kept():
        vehicle = vehicles[place]
        found.append(Fact(vehicle, LISTED, 1.0, None))
        found += [Fact(vehicle, "make", None, makes[place])] if makes[place] else []
        found += [Fact(vehicle, name, v, None) for name, column in numbers.items() if (v := column[place]) is not None]
    return found


def repairs(columns: Columns, times: Times) -> Priced:
    vehicles, dates = columns.vehicles(), columns.times("date", times)
    priced = ["cost"] if "cost" in columns.fields else [name for name in ("parts", "labour") if name in columns.fields]
    costs: list[float | None] = [None] * columns.size
    currencies: list[str | None] = [None] * columns.size
    for name in priced:
        for place, (cost, currency) in enumerate(_money(columns, name, required=True)):
            if cost is not None:
                if currency and currencies[place] not in (None, currency):
                    columns.faults.setdefault(place, "its parts and labour are in different currencies")
                costs[place], currencies[place] = round((costs[place] or 0) + cost, 6), currencies[place] or currency
    if not priced:
        columns.note("it has no cost column, so only how often repairs happen is known; name one with --column cost=…")
    credits = {cell for cell in set(columns.cells("document")) if squash(cell) in _CREDIT_NOTES}
    for place, document in enumerate(columns.cells("document")):
        if document in credits and (cost := costs[place]):
            costs[place] = -abs(cost)
    descriptions = _each(columns, "description", lambda cell: " ".join(cell.split()))
    systems = _each(columns, "system", lambda cell: _SYSTEMS.get(squash(cell)))
    invoices = _each(columns, "invoice", lambda c: None if values.is_empty(c) else re.sub(r"\s|\.0$", "", c))
    odometers, downtimes = _kilometres(columns, "odometer"), columns.measures("downtime_h", _HOURS, 1, whole=None)
    return [
        (
            Repair(
                vehicles[n],
                dates[n] or 0,
                costs[n],
                descriptions[n],
                odometers[n],
                downtimes[n],
                systems[n],
                invoices[n],
            ),
            currencies[n],
            columns.table.numbers[n],
        )
        for n in columns.kept()
    ]


def fills(columns: Columns, times: Times) -> Priced:
    vehicles, dates = columns.vehicles(), columns.times("date", times)
    other_goods = _each(columns, "product", lambda cell: _NOT_FUEL.search(fold(cell)))
    if rows := [place for place, found in enumerate(other_goods) if found]:
        columns.note(f"skipped as not fuel: row {some(columns.table.numbers[place] for place in rows)}")
        columns.skipped.update(rows)
    volume = next(name for name in VOLUMES if name in columns.fields)
    litres, litres_per_unit = _litres(columns, volume)
    for place, (cell, amount) in enumerate(zip(columns.cells(volume), litres, strict=True)):
        if not amount or amount > MAX_LITRES:
            columns.faults.setdefault(place, f"{cell[:40]!r} is no amount of fuel")
    for name in ("partial", "full", "missed"):
        unread = (cell for cell in set(columns.cells(name)) if squash(cell) and values.flag(cell) is None)
        columns.reject(name, dict.fromkeys(unread, f"{name} must be yes or no"))
    partial, full, missed = (_each(columns, name, values.flag) for name in ("partial", "full", "missed"))
    by_unit = "cost" not in columns.fields
    paid = _money(columns, "unit_price" if by_unit else "cost", required=False)
    if by_unit and "unit_price" not in columns.fields and "price" in map(squash, columns.table.headers):
        columns.note("'price' is not read; add --column cost=price or --column unit_price=price")
    odometers = _kilometres(columns, "odometer", in_miles=litres_per_unit > 1)
    found: Priced = []
    for n in columns.kept():
        (cost, currency), amount = paid[n], litres[n] or 0
        cost = round(cost * amount / litres_per_unit, 2) if by_unit and cost else cost
        flags = int(partial[n] or full[n] == 0), missed[n] or 0
        fill = Fill(vehicles[n], dates[n] or 0, cost, amount, odometers[n], *flags, place=0)
        found.append((fill, currency, columns.table.numbers[n]))
    steps = Counter(b.time > a.time for (a, _, _), (b, _, _) in pairwise(found) if a.time != b.time)
    # Oldest first, since the order of one day's fills decides which tank each belongs to.
    return found[::-1] if steps[False] > steps[True] else found


def _each(columns: Columns, name: str, convert: Callable[[str], T]) -> list[T]:
    cells = columns.cells(name)
    converted = {cell: convert(cell) for cell in set(cells)}
    return [converted[cell] for cell in cells]


def _money(columns: Columns, name: str, required: bool) -> list[tuple[float | None, str | None]]:
    cells, of_header = columns.cells(name), values.currency_in(columns.header(name))
    amounts = {
        cell: (value, values.CURRENCIES.get(unit))
        for cell, (value, unit) in columns.amounts(name, whole=name != "unit_price").items()
        if unit in values.CURRENCIES or not unit.strip("\ufffd")
    }
    unread = [cell for cell in set(cells) - amounts.keys() if not values.is_empty(cell)]
    if required:
        columns.reject(name, {cell: f"its cost {cell[:40]!r} cannot be read as an amount" for cell in unread})
    else:
        columns.leave_out(name, unread)
    stated = _each(columns, "currency", lambda cell: values.CURRENCIES.get(cell.lower(), cell.upper()[:8]))
    return [
        (amounts[cell][0], currency or amounts[cell][1] or of_header) if cell in amounts else (None, None)
        for cell, currency in zip(cells, stated, strict=True)
    ]


def _kilometres(columns: Columns, name: str, in_miles: bool = False) -> list[float | None]:
    unit = columns.options.distance
    if unit is None:
        is_fuelly = {"fuelupdate", "miles"} <= set(map(squash, columns.table.headers))
        unit = "mi" if in_miles or is_fuelly else "km"
        in_doubt = in_miles or squash(columns.header(name)) == "mileage"
        if in_doubt and not is_fuelly and name in columns.fields and not columns.unit_in(name, _KM):
            columns.note(f"{columns.header(name)!r} is read as {unit}; --distance changes that")
    return columns.measures(name, _KM, _KM[unit], whole=True)


def _litres(columns: Columns, name: str) -> tuple[list[float | None], float]:
    """Also the litres in the file's unit."""
    chosen, header = columns.options.volume, columns.header(name)
    stated = set(words(header))
    british = bool(stated & {"uk", "imp", "imperial"}) or (chosen == "uk-gal" and "us" not in stated)
    gallon = LITRES_PER_UK_GALLON if british else LITRES_PER_US_GALLON
    units = _units({"l lt ltr litres liters litri litros liter": 1, "gal gals gallons": gallon})
    factor = columns.unit_in(name, units) or {"litres": 1, "gallons": gallon}.get(name)
    if factor is None and chosen is None:
        if squash(header) == "fuelconsumed":
            raise LogError(f"{header!r} names no unit; add --volume l, --volume us-gal or --volume uk-gal")
        columns.note(f"{header!r} is read as litres; --volume changes that")
    factor = factor or (1 if chosen in (None, "l") else gallon)
    if factor == LITRES_PER_US_GALLON and chosen is None and "us" not in stated:
        columns.note("gallons are read as US gallons; --volume uk-gal changes that")
    return columns.measures(name, units, factor, whole=False), factor


def _predictors(columns: Columns) -> dict[str, list[float | None]]:
    found: dict[str, list[float | None]] = {}
    taken, unused = {LISTED, *FIELDS["vehicles"]}, []
    known = set(columns.fields.values())
    for column, header in enumerate(columns.table.headers):
        name = f"column {column}"
        columns.fields[name] = column
        cells = columns.cells(name)
        filled = [c for place, c in enumerate(cells) if not values.is_empty(c) and place not in columns.skipped]
        if column in known or not filled:
            continue
        header = " ".join(header.split())
        amounts = {} if names_an_identifier(header) or header.casefold() in taken else columns.amounts(name, whole=None)
        units = Counter(amounts[cell][1] for cell in filled if cell in amounts)
        unit = next((unit for unit, _ in units.most_common() if unit), "")
        is_unit = unit in {"", "%", *_KM, *_KG, *_HOURS, *values.CURRENCIES, "km/h", "mph", "kw"}
        usable = {cell: value for cell, (value, own) in amounts.items() if own in ("", unit) and is_unit}
        if 2 * sum(cell in usable for cell in filled) <= len(filled) or _look_like_codes(filled):
            unused.append(repr(header[:40]))
            continue
        columns.leave_out(name, set(filled) - usable.keys())
        taken.add(header.casefold())
        found[header] = [usable.get(cell) for cell in cells]
    if unused:
        columns.note(f"not used as predictors, being text, identifiers or repeats: {some(unused)}")
    return found


def _look_like_codes(cells: list[str]) -> bool:
    counts_rows = len(cells) >= 10 and [cell.removesuffix(".0") for cell in cells] == [
        str(number) for number in range(1, len(cells) + 1)
    ]
    return counts_rows or all(re.fullmatch(r"(\+|0)\d[\d ]{3,}|\d{9,}(\.0)?", cell) for cell in cells)
