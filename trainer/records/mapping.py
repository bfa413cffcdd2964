"""Which column holds each field: by the user's choice, the app's layout, the header, and what is under it."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from edge.tabular.cells import fold, squash
from trainer.records import values, volumes
from trainer.records.apps import Layout
from trainer.records.columns import some
from trainer.records.headers import VOLUMES, field_named, fields_of, words
from trainer.records.model import Kind, Options
from trainer.records.tables import MAX_COLUMNS, VEHICLE_WORDS, Table

_SAMPLED_ROWS = 500
_VEHICLE_NAME = re.compile(rf"({'|'.join(VEHICLE_WORDS)})\W*\d*")
_MATTERS = re.compile(
    r"cost|kost|amount|total|pri[cx]|preis|pret|betrag|montant|import|valo|wert|tax|vat|discount|rabat|credit|qu?ant|qty"
    r"|menge|cantit|volum|lit[re]|gal|unit|einheit|measure|odo|mile|km|dat|time|zeit|hour|heure|hora|full|fill|partial"
    r"|tank|miss|fuel|produ|type|curren|vehic|plate|status|void|cancel|revers"
)
# The day that a spreadsheet or a database puts before a bare time.
_NO_DAY = re.compile(r"1899|1900|1970")


def mapped(table: Table, known: Layout, kind: Kind, options: Options) -> Layout:
    step = max(1, len(table.rows) // _SAMPLED_ROWS)
    sample = [[row[n] for row in table.rows[::step] if n < len(row) and row[n]] for n in range(len(table.headers))]
    fields = fields_of(table.headers, kind, options.columns, [n for n, cells in enumerate(sample) if not cells])
    chosen = {name for name, header in options.columns.items() if not header or _is_at(header, table, fields.get(name))}
    chosen |= set(VOLUMES) if chosen & fields.keys() & set(VOLUMES) else set()
    layout = replace(known, fields=fields, cells={n: c for n, c in known.cells.items() if n not in chosen})

    def put(name: str, column: int) -> None:
        holder = next((other for other, at in fields.items() if at == column), None)
        if name not in chosen and holder not in chosen:
            fields.pop(holder or "", None)
            fields[name] = column

    def holding(test: Callable[[str], object]) -> list[int]:
        return [n for n, cells in enumerate(sample) if cells and sum(map(bool, map(test, cells))) > len(cells) / 2]

    if known.kind == kind:
        for name, column in known.fields.items():
            if name != "quantity" or not any(fields.get(volume) == column for volume in VOLUMES):
                put(name, column)
        # An app's name for the one vehicle gives way to the fleet's.
        may_rename = options.vehicle and kind != "vehicles" and "vehicle" in fields.keys() - chosen
        if may_rename and len({cell for row in table.rows for cell in row[fields["vehicle"] :][:1] if cell}) <= 1:
            del fields["vehicle"]
    if kind == "fills":
        if "time" in fields and fields["time"] in holding(lambda c: values.has_date(c) and not _NO_DAY.search(c)):
            put("date", fields["time"])
        for column in holding(volumes.names_a_unit) if "volume_unit" not in fields else ():
            # "Unit" is as often the litre as the lorry. A column of L alone could be anything.
            if "unit" in fold(table.headers[column]) or any(len(cell) > 1 for cell in sample[column]):
                if column == fields.get("currency") and "volume_unit" not in chosen:
                    fields["volume_unit"] = column
                elif column not in fields.values() or "unit" in fold(table.headers[column]):
                    put("volume_unit", column)
        if not fields.keys() & {"full", "partial"} and "partial" not in chosen:
            for column in holding(lambda cell: squash(cell) in values.FULL_WORDS):
                if column not in fields.values() and {*map(squash, sample[column])} <= values.FULL_WORDS.keys():
                    put("full", column)
    if "vehicle" not in fields and not options.vehicle:
        named = [n for n, header in enumerate(table.headers) if field_named(header, kind) == "vehicle"]
        for column in [*named, *holding(lambda cell: _VEHICLE_NAME.fullmatch(fold(cell)))]:
            # A column that says only Van or Car tells the type, and not which one.
            is_type = column not in named and not any(cell[-1].isdigit() for cell in sample[column])
            if column not in fields.values() and "vehicle" not in fields and not is_type:
                put("vehicle", column)
    if "vehicle" in fields and not sample[fields["vehicle"]] and known.vehicle:
        del fields["vehicle"]
    return layout


def unread_headers(table: Table, read: Collection[int], kind: Kind) -> str:
    """Lists every filled column that might matter to a figure, and then a few of the others."""
    unread = [
        header or f"column {n + 1}"
        for n, header in enumerate(table.headers)
        if n not in read and any(row[n] for row in table.rows)
    ]
    headers = list(dict.fromkeys(unread))
    first = [header for header in headers if field_named(header, kind) or _MATTERS.search(" ".join(words(header)))]
    listed = first + [header for header in headers if header not in first]
    return some((repr(header[:40]) for header in listed), min(len(first) + 12, MAX_COLUMNS))


def _is_at(header: str, table: Table, column: int | None) -> bool:
    return column is not None and squash(table.headers[column]) == squash(header)
