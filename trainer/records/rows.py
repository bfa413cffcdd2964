"""The facts or repairs in a table, and the costs and distances that fills have too."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from edge.core.errors import Choose
from edge.core.measures import KM_PER_MILE
from edge.tabular.cells import by_word, squash
from edge.tabular.numbers import is_empty
from trainer.archive.plates import plate_of
from trainer.records import engines, values
from trainer.records.columns import Columns, some
from trainer.records.headers import FIELDS, names_an_identifier, words
from trainer.records.model import LISTED, Fact, Fill, Repair
from trainer.records.tables import MAX_COLUMNS
from trainer.repair_notes.systems import SYSTEMS

Times = Mapping[str, int]
# Each row with the currency of its cost and its place in the table.
Priced = list[tuple[Repair | Fill, str | None, int]]
_KM = by_word({1.0: "km kms kilometres kilometers", KM_PER_MILE: "mi mile miles"})
_KG = by_word({1.0: "kg", 1000.0: "t tonnes", 0.45359237: "lb lbs"})
_HOURS = by_word({1.0: "h hr hrs hours ore std", 24.0: "d day days zile tage jours dias giorni", 1 / 60: "min"})
_CREDIT_NOTES = {"credit", "creditnote", "creditmemo", "storno", "gutschrift", "avoir", "abono", "notadicredito"}
_BRITISH_PLATE = re.compile(r"[A-Z]{2}\d\d ?[A-Z]{3}")
_SYSTEM_WORDS = {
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
}
_SYSTEMS = {squash(name): key for key, label in SYSTEMS.items() for name in (key, label)} | by_word(_SYSTEM_WORDS)


def facts(columns: Columns, times: Times, listed: set[object]) -> list[tuple[Fact, int]]:
    """Each fact with its row's place in the table."""
    vehicles = columns.vehicles()
    years = [
        re.search(r"(?<!\d)(19|20)\d\d(?!\d)", re.sub(r"^(\d)[.,](?=\d{3}$)", r"\1", c)) for c in columns.cells("year")
    ]
    columns.leave_out("year", (cell for cell, year in zip(columns.cells("year"), years, strict=True) if not year))
    in_tonnes = columns.unit_in("mass_kg", _KG) == _KG["t"]
    numbers: dict[str, Sequence[float | None]] = {
        "year": [float(year[0]) if year else None for year in years],
        "mass_kg": columns.measures("mass_kg", _KG, 1, whole=not in_tonnes),
        "displacement_l": engines.displacements_l(columns),
        "km": kilometres(columns, "km"),
        "in_service": columns.times("in_service", times),
        "retired": columns.times("retired", times),
        **({} if columns.layout.kind else _predictors(columns)),
    }
    for place, vehicle in enumerate(vehicles):
        if place not in columns.faults and place not in columns.skipped:
            if plate_of(vehicle) in listed:
                columns.faults[place] = f"{vehicle!r} is listed twice; keep one of its rows"
            listed.add(plate_of(vehicle))
    texts: dict[str, Sequence[str | None]] = {
        "make": columns.cells("make"),
        "powertrain": engines.powertrains(columns),
        "fuel_type": engines.fuels(columns),
    }
    found = []
    for place in columns.kept():
        vehicle = vehicles[place]
        own = [Fact(vehicle, LISTED, 1.0, None)]
        own += [Fact(vehicle, name, None, column[place]) for name, column in texts.items() if column[place]]
        own += [Fact(vehicle, name, v, None) for name, column in numbers.items() if (v := column[place]) is not None]
        found += [(fact, place) for fact in own]
    return found


def repairs(columns: Columns, times: Times) -> Priced:
    vehicles, dates = columns.vehicles(), columns.times("date", times)
    priced = ["cost"] if "cost" in columns.fields else [name for name in ("parts", "labour") if name in columns.fields]
    costs: list[float | None] = [None] * columns.size
    currencies: list[str | None] = [None] * columns.size
    for name in priced:
        for place, (cost, currency) in enumerate(money(columns, name, required=True)):
            if cost is not None:
                if currency and currencies[place] not in (None, currency):
                    columns.faults.setdefault(place, "its parts and labour are in different currencies")
                costs[place], currencies[place] = round((costs[place] or 0) + cost, 6), currencies[place] or currency
    if not priced:
        columns.note(
            "it has no cost column, so only how often repairs happen is known",
            Choose("column", ("cost=HEADER",), "name the total of each repair"),
        )
    credits = {cell for cell in set(columns.cells("document")) if squash(cell) in _CREDIT_NOTES}
    for place, document in enumerate(columns.cells("document")):
        if document in credits and (cost := costs[place]):
            costs[place] = -abs(cost)
    descriptions = columns.each("description", lambda cell: " ".join(cell.split()))
    systems = columns.each("system", lambda cell: _SYSTEMS.get(squash(cell)))
    invoices = columns.each("invoice", lambda c: None if is_empty(c) else re.sub(r"\s|\.0$", "", c))
    odometers, downtimes = kilometres(columns, "odometer"), columns.measures("downtime_h", _HOURS, 1, whole=None)
    moments = [date or 0 for date in dates]
    found = list(map(Repair, vehicles, moments, costs, descriptions, odometers, downtimes, systems, invoices))
    return [(found[n], currencies[n], n) for n in columns.kept()]


def money(columns: Columns, name: str, required: bool) -> list[tuple[float | None, str | None]]:
    cells, of_header = columns.cells(name), values.currency_in(columns.header(name))
    amounts = {
        cell: (value, values.CURRENCIES.get(unit))
        for cell, (value, unit) in columns.amounts(name, whole=name != "unit_price").items()
        if unit in values.CURRENCIES or not unit.strip("\ufffd")
    }
    unread = [cell for cell in set(cells) - amounts.keys() if not is_empty(cell)]
    if required:
        columns.reject(name, {cell: f"its cost {cell[:40]!r} cannot be read as an amount" for cell in unread})
    else:
        columns.leave_out(name, unread)
    stated = columns.each("currency", _currency)
    return [
        (amounts[cell][0], currency or amounts[cell][1] or of_header) if cell in amounts else (None, None)
        for cell, currency in zip(cells, stated, strict=True)
    ]


def _currency(cell: str) -> str:
    """The code of the currency in a cell. EFS cards write the unit after it: USD/Gallons."""
    code = cell.partition("/")[0].strip()
    return values.CURRENCIES.get(code.lower(), code.upper()[:8])


def kilometres(columns: Columns, name: str, beside_gallons: bool = False) -> list[float | None]:
    if name not in columns.fields:
        return [None] * columns.size
    stated = columns.each("distance_unit", lambda cell: _KM.get(squash(cell)))
    unit = columns.options.distance or ("mi" if beside_gallons or _points_to_miles(columns) else "km")
    in_doubt = unit == "mi" or "mileage" in words(columns.header(name))
    if in_doubt and not (columns.options.distance or columns.unit_in(name, _KM) or all(stated)):
        columns.note(f"{columns.header(name)!r} is read as {unit}", Choose("distance", ("km", "mi"), "change that"))
    found = columns.measures(name, _KM, _KM[unit], whole=True)
    if any(stated):
        factor, bare = columns.unit_in(name, _KM) or _KM[unit], columns.each(name, lambda cell: cell[-1:].isdigit())
        found = [km / factor * own if km and own and b else km for km, own, b in zip(found, stated, bare, strict=True)]
    # A pump or an app writes 0 where nobody gave a reading.
    return found if name == "km" else [km or None for km in found]


def _points_to_miles(columns: Columns) -> bool:
    """Whether the table is Fuelly's in miles, or British."""
    headers = columns.table.headers
    if {"fuelupdate", "miles"} <= set(map(squash, headers)):
        return True
    if {"mpg", "ppl", "pence", "gbp"} & {word for header in headers for word in words(header)}:
        return True
    top = slice(200)
    if "£" in "".join(headers + columns.cells("cost")[top]) or set(columns.cells("currency")[top]) == {"GBP"}:
        return True
    plates = set(columns.cells("vehicle")[top])
    return 2 * sum(bool(_BRITISH_PLATE.fullmatch(plate)) for plate in plates) > len(plates)


def _predictors(columns: Columns) -> dict[str, list[float | None]]:
    found: dict[str, list[float | None]] = {}
    taken, unused = {LISTED, *FIELDS["vehicles"]}, []
    known = set(columns.fields.values())
    for column, header in enumerate(columns.table.headers):
        name = f"column {column}"
        columns.fields[name] = column
        cells = columns.cells(name)
        filled = [c for place, c in enumerate(cells) if not is_empty(c) and place not in columns.skipped]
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
        columns.note(f"not used as predictors, being text, identifiers or repeats: {some(unused, MAX_COLUMNS)}")
    return found


def _look_like_codes(cells: list[str]) -> bool:
    counts_rows = len(cells) >= 10 and [cell.removesuffix(".0") for cell in cells] == [
        str(number) for number in range(1, len(cells) + 1)
    ]
    return counts_rows or all(re.fullmatch(r"(\+|0)\d[\d ]{3,}|\d{9,}(\.0)?", cell) for cell in cells)
