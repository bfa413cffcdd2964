"""What Drivvo, Fuelio, Spritmonitor and aCar mean by their sections, positions and codes."""

import re
from dataclasses import dataclass, field
from typing import Literal

from edge.tabular.cells import fold, squash
from edge.tabular.numbers import written
from trainer.records import values
from trainer.records.headers import fields_of
from trainer.records.model import Kind
from trainer.records.tables import Table

Holds = Kind | Literal["other"]

_SECTION_NAMES: dict[Holds, str] = {
    "fills": "refuelling refueling log reabastecimiento reabastecimientos abastecimento abastecimentos repostaje"
    " tanken betankung ravitaillement rifornimento alimentare tankowanie filluprecords",
    "repairs": "service services costs servicio servicios servico servicos servizio entretien serwis servicerecords",
    "vehicles": "vehicle vehicles vehiculo veiculo fahrzeug vehicule veicolo vehicul",
    "other": "expense expenses gasto gastos despesa despesas ausgabe ausgaben depense depenses spesa spese cheltuiala"
    " cheltuieli wydatek wydatki income ingreso ingresos receita receitas einnahme einnahmen revenu entrata venit"
    " route ruta rota reminder costcategories favstations pictures category triplog expenserecords triprecords",
}
_SECTIONS = {name: holds for holds, names in _SECTION_NAMES.items() for name in names.split()}
# Drivvo translates its headers, and keeps their order.
_DRIVVO = {
    "fills": {"odometer": 0, "date": 1, "product": 2, "unit_price": 3, "cost": 4, "quantity": 5, "full": 6},
    "repairs": {"odometer": 0, "date": 1, "cost": 2, "description": 3},
}
_DRIVVO_FURTHER_VOLUMES = (10, 15)
_FUELIO_DISTANCES = {"0": "km", "1": "mi"}
_FUELIO_GALLONS = {"1": "us gal", "2": "uk gal"}
_FUELIO_CNG_OR_ELECTRIC = re.compile(r"[56]\d\d")
# Registration, parking, wash, tolls, fines and insurance, whose names Fuelio translates.
_FUELIO_NOT_REPAIRS = {"4", "5", "6", "7", "8", "31"}
_SPRITMONITOR_FULL = {"": "yes", "0": "yes", "1": "yes", "2": "no", "3": "yes"}
# CNG, electricity, AdBlue and hydrogen.
_SPRITMONITOR_NOT_FUEL = {"13", "14", "19", "21", "23", "24"}
_SPRITMONITOR_REPAIRS = {"1": "Maintenance", "2": "Repair", "3": "Tyres", "4": "Oil change", "7": "MOT", "20": "Parts"}
_SPRITMONITOR_MISCELLANEOUS = "11"
_RUNNING_COST = re.compile(
    r"insur|versicher|assuran|seguro|asigur|steuer|registration|zulassung|parking|parkgeb|parcare|\bwash|wasche|purchase"
    r"|kaufpreis|financ|finanz|leasing|refund|erstattung|bussgeld|strafe|strafzettel|tuning|accessor|zubehor|charging"
    r"|grundgebuhr|digital|bonus|pramie|vignette|\b(tax|tolls?|maut|fines?|tickets?|ferry|payment|rate|care|pflege)\b"
)
NOT_FUEL, _NOT_REPAIRS = "not fuel", "not repairs"


@dataclass
class Layout:
    """Where a table has its fields."""

    kind: Holds | None = None
    """What the table holds, if it is an app's."""
    in_sections: bool = False
    fields: dict[str, int] = field(default_factory=dict)
    cells: dict[str, list[str]] = field(default_factory=dict)
    """A field's cells in plain words, where the app writes codes."""
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """The places of the rows to skip, for each reason."""
    vehicle: str = ""
    """The one vehicle that another section describes."""
    notes: list[str] = field(default_factory=list)


def layouts_of(tables: list[Table]) -> list[Layout]:
    """All that is known of each table from the app that wrote it."""
    names = [_section_name(table) for table in tables]
    sections = dict(zip(names, tables, strict=True))
    is_export = any(_SECTIONS.get(name) in _DRIVVO for name in names)
    garage = next((table for name, table in sections.items() if _SECTIONS.get(name) == "vehicles"), None)
    layouts = []
    for table, name in zip(tables, names, strict=True):
        holds = _SECTIONS.get(name) if is_export else None
        if holds is None:
            layout = _spritmonitor_fills(table) or _spritmonitor_costs(table) or Layout()
        elif name == "log":
            layout = _fuelio_log(table, garage)
        elif name == "costs" and "costtypeid" in map(squash, table.headers):
            layout = _fuelio_costs(table, garage, sections.get("costcategories"))
        else:
            layout = _drivvo(table, holds)
        layout.in_sections, layout.vehicle = is_export, _only_vehicle(garage) if is_export else ""
        layouts.append(layout)
    return layouts


def _section_name(table: Table) -> str:
    """The name of an app's section, or nothing if the table's title is not one."""
    name = squash(table.section) if table.section.startswith("#") or table.section.endswith(" Records") else ""
    # Any file may be titled Log.
    return "" if name == "log" and "full" not in fields_of(table.headers, "fills", {}) else name


def _column(table: Table, *names: str) -> int | None:
    return next((n for n, header in enumerate(table.headers) if squash(header) in names), None)


def _cells(table: Table | None, *names: str) -> list[str]:
    """A column's cells, without the ".0" that a workbook adds to a code."""
    if table is None:
        return []
    column = _column(table, *names)
    return [row[column].removesuffix(".0") if column is not None and column < len(row) else "" for row in table.rows]


def _found(table: Table, **headers: tuple[str, ...]) -> dict[str, int]:
    return {name: column for name, names in headers.items() if (column := _column(table, *names)) is not None}


def _setting(garage: Table | None, name: str) -> str:
    return next(iter(_cells(garage, name)), "")


def _only_vehicle(garage: Table | None) -> str:
    if garage is None or len(garage.rows) != 1:
        return ""
    row = garage.rows[0]
    column = fields_of(garage.headers, "vehicles", {}, [n for n, cell in enumerate(row) if not cell]).get("vehicle", 0)
    return row[column] if column < len(row) else ""


def _drivvo(table: Table, holds: Holds) -> Layout:
    positions = _DRIVVO.get(holds, {})
    row = table.rows[0] if table.rows else []
    if not positions or len(row) <= max(positions.values()) or not values.has_date(row[1]):
        return Layout(holds)
    is_figure = {name: written(row[column]) is not None for name, column in positions.items()}
    named = fields_of(table.headers, "fills" if holds == "fills" else "repairs", {})
    in_place = all(named.get(name, positions[name]) == positions[name] for name in ("date", "cost", "odometer"))
    if not (in_place and is_figure["odometer"] and is_figure["cost"]):
        return Layout(holds)
    layout = Layout(holds, fields=dict(positions))
    further = (row[n] for row in table.rows for n in _DRIVVO_FURTHER_VOLUMES if n < len(row))
    repeats_volume = table.headers.count(table.headers[positions.get("quantity", 0)]) > 1
    if repeats_volume and any(re.search("[1-9]", cell) for cell in further):
        layout.notes.append("only the first fuel of each refuelling is read, and some have a second")
    return layout


def _fuelio_log(table: Table, garage: Table | None) -> Layout:
    tanks = ["2" if tank == "2" else "1" for tank in _cells(table, "tanknumber")]
    units = {"1": _setting(garage, "fuelunit"), "2": _setting(garage, "fuelunittank2")}
    codes = [
        _setting(garage, f"tank{tank}type") if code in ("", "0") else code
        for code, tank in zip(_cells(table, "fueltype"), tanks, strict=True)
    ]
    # The third column is the amount, under a header that is its unit.
    by_weight = len(table.headers) > 2 and re.search(r"\b(kg|kwh|gge)\b", table.headers[2].lower())
    not_fuel = [
        n for n, code in enumerate(codes) if _FUELIO_CNG_OR_ELECTRIC.fullmatch(code) or (by_weight and tanks[n] == "1")
    ]
    return Layout(
        "fills",
        fields=_found(table, cost=("price", "priceoptional")) | ({"quantity": 2} if by_weight else {}),
        cells={
            "volume_unit": [_FUELIO_GALLONS.get(units[tank], "l" if units[tank] == "0" else "") for tank in tanks],
            "product": [""] * len(tanks),
        },
        skipped={NOT_FUEL: not_fuel},
    )


def _fuelio_costs(table: Table, garage: Table | None, categories: Table | None) -> Layout:
    names = dict(zip(_cells(categories, "costtypeid"), _cells(categories, "name"), strict=True))
    codes, titles, costs = (_cells(table, name) for name in ("costtypeid", "costtitle", "cost"))
    templates, incomes, due = (_cells(table, name) for name in ("istemplate", "isincome", "reminddate"))
    return Layout(
        "repairs",
        fields=_found(table, description=("costtitle",)),
        cells={
            "description": [title or names.get(code, "") for title, code in zip(titles, codes, strict=True)],
            "distance_unit": [_FUELIO_DISTANCES.get(_setting(garage, "distunit"), "")] * len(codes),
        },
        skipped={
            # Fuelio writes 2011-01-01 where no reminder is set.
            "reminders or templates": [
                n
                for n, cost in enumerate(costs)
                if templates[n] == "1" or (cost == "0" and due[n] not in ("", "2011-01-01"))
            ],
            _NOT_REPAIRS: [
                n
                for n, code in enumerate(codes)
                if incomes[n] == "1"
                or (
                    _RUNNING_COST.search(fold(names.get(code, "")))
                    or (code in _FUELIO_NOT_REPAIRS and not _names_work(names.get(code, "")))
                )
            ],
        },
    )


def _names_work(category: str) -> bool:
    return re.search("servi|maint|repa|wartung|t[iy]re|reifen|part|oil", fold(category)) is not None


def _spritmonitor_fills(table: Table) -> Layout | None:
    is_english = _column(table, "tires") is not None and _column(table, "roads") is not None
    names = ("tankart", "fuelingtype", "type") if is_english else ("tankart", "fuelingtype")
    if _column(table, *names) is None:
        return None
    types = _cells(table, *names)
    fuels = _cells(table, "kraftstoff", "fuel", "fuelsort")
    # After an invalid fuelling (0), or a first one (3) in mid-record, the fuel used since the one before is unknown.
    coded = [n for n, code in enumerate(types) if code.isdecimal()]
    missed = [code == "0" or (code == "3" and coded[0] < n < coded[-1]) for n, code in enumerate(types)]
    return Layout(
        "fills",
        fields=_found(table, full=names),
        cells={
            "full": [_SPRITMONITOR_FULL.get(code, code) for code in types],
            "missed": ["yes" if one else "no" for one in missed],
        },
        skipped={NOT_FUEL: [n for n, code in enumerate(fuels) if code in _SPRITMONITOR_NOT_FUEL]},
    )


def _spritmonitor_costs(table: Table) -> Layout | None:
    starts = tuple(map(squash, table.headers[:3]))
    if starts not in (("date", "odometer", "costtype"), ("datum", "kmstand", "kostenart")):
        return None
    types, notes = _cells(table, starts[2]), _cells(table, "note", "bemerkung")
    known = {*_SPRITMONITOR_REPAIRS, _SPRITMONITOR_MISCELLANEOUS}
    others = [
        n
        for n, name in enumerate(types)
        if _RUNNING_COST.search(fold(name)) or (name.isdecimal() and name not in known)
    ]
    descriptions = [note or _SPRITMONITOR_REPAIRS.get(name, name) for name, note in zip(types, notes, strict=True)]
    return Layout("repairs", cells={"description": descriptions}, skipped={_NOT_REPAIRS: others})
