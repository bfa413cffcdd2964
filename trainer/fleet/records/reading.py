"""Reading a file of records, with no catalogue, so that it can be shown before it is stored."""

from collections import Counter
from functools import partial

from edge.errors import LogError
from edge.logs.cells import squash
from edge.logs.read import without_collection
from edge.logs.table import Row
from trainer.fleet.records import rows, values
from trainer.fleet.records.columns import Columns, some
from trainer.fleet.records.headers import FIELDS, VOLUMES, fields_of
from trainer.fleet.records.model import Kind, Options, Preview, Reading, Rejected, Repair
from trainer.fleet.records.tables import Table, tables_in

PREVIEW_ROWS = 10


def read_records(name: str, data: bytes, kind: Kind, options: Options) -> Reading:
    """A file that cannot be used has a `problem` and no rows, and still has the tables that were found."""
    reading = Reading(name, kind)
    try:
        with without_collection():
            _read(tables_in(data, partial(_judge, kind, options)), options, reading)
    except LogError as error:
        return Reading(name, kind, reading.tables, problem=str(error))
    return reading


def _judge(kind: Kind, options: Options, row: Row) -> tuple[bool, int]:
    fields = fields_of(row, kind, options.columns)
    return not _missing(fields, kind, options), len(fields)


def _missing(fields: dict[str, int], kind: Kind, options: Options) -> list[str]:
    needed = {
        "vehicle": "vehicle" in fields or (kind != "vehicles" and bool(options.vehicle)),
        "date": kind == "vehicles" or "date" in fields,
        "litres": kind != "fills" or bool(fields.keys() & VOLUMES),
    }
    return [name for name, found in needed.items() if not found]


def _kind_of(table: Table, options: Options) -> Kind:
    as_fills, as_repairs = (fields_of(table.headers, kind, options.columns) for kind in ("fills", "repairs"))
    has_amounts = "cost" in as_repairs or as_fills.keys() & VOLUMES
    of_vehicles = fields_of(table.headers, "vehicles", options.columns).keys() - {"vehicle", "km"}
    if "date" not in as_repairs or not (has_amounts or ("description" in as_repairs and len(of_vehicles) < 2)):
        return "vehicles"
    is_fuel = as_fills.keys() & {"litres", "gallons"} or ("quantity" in as_fills and "description" not in as_repairs)
    return "fills" if is_fuel else "repairs"


def _usable(tables: list[Table], options: Options, reading: Reading) -> list[Columns]:
    kind = reading.kind
    # One workbook may hold a worksheet of each kind.
    has_own = any(_kind_of(table, options) == kind for table in tables)
    usable, problems = [], []
    for table in tables:
        fields = fields_of(table.headers, kind, options.columns)
        taken = [next((name for name in fields if fields[name] == n), None) for n in range(len(table.headers))]
        reading.tables.append(Preview(table.worksheet, table.headers, taken, table.rows[:PREVIEW_ROWS]))
        if has_own and table.worksheet and _kind_of(table, options) != kind:
            reading.notes.append(f"worksheet {table.worksheet!r} is skipped, as its headers are not those of {kind}")
        elif missing := _missing(fields, kind, options):
            problem = (
                f"no column of {some((repr(header[:40]) for header in table.headers if header), 20)} is known as "
                f"{' or '.join(missing)}; name it with --column {missing[0]}=HEADER"
            ) + (", or give --vehicle ID" if missing[0] == "vehicle" and kind != "vehicles" else "")
            problems.append(Rejected(table.worksheet, table.numbers[0] if table.numbers else 1, problem))
        elif table.rows:
            if (likely := _kind_of(table, options)) not in (kind, "vehicles"):
                reading.notes.append(f"its headers look like those of {likely}; if so, undo this and use --{likely}")
            usable.append(Columns(table, fields, options, reading))
    if not usable:
        raise LogError(problems[0].reason if problems else "it has no rows under a header")
    reading.rejected += [
        problem._replace(reason=f"it and all below are unread: {problem.reason}") for problem in problems
    ]
    return usable


def _read(tables: list[Table], options: Options, reading: Reading) -> None:
    usable, kind = _usable(tables, options, reading), reading.kind
    for name, header in options.columns.items():
        unmet = name in FIELDS[kind] and header and all(squash(c.header(name)) != squash(header) for c in usable)
        if unmet:
            reading.notes.append(f"it has no column {header!r} for {name}")
    if options.vehicle and kind != "vehicles" and any("vehicle" in columns.fields for columns in usable):
        raise LogError("it names its vehicles; leave out --vehicle, or add --column vehicle= to overrule them")
    dates = (cell for columns in usable for name in ("date", "in_service", "retired") for cell in columns.cells(name))
    times = values.times(dates, options.dates, keep_midnight=kind == "fills")
    if any("\ufffd" in "".join(row) for columns in usable for row in columns.table.rows):
        reading.notes.append("some letters or currency signs are lost; save it as CSV UTF-8 to keep them")
    if kind == "vehicles":
        listed: set[object] = set()
        reading.rows += [fact for columns in usable for fact in rows.facts(columns, times, listed)]
    else:
        read = rows.repairs if kind == "repairs" else rows.fills
        _in_one_currency([(columns.table.worksheet, read(columns, times)) for columns in usable], reading)


def _in_one_currency(tables: list[tuple[str, rows.Priced]], reading: Reading) -> None:
    counts = Counter(currency for _, priced in tables for _, currency, _ in priced if currency)
    reading.currency = main = max(counts, key=counts.__getitem__, default=None)
    for worksheet, priced in tables:
        for row, currency, number in priced:
            if currency in (None, main):
                reading.rows.append(row)
            elif isinstance(row, Repair):
                reason = f"its cost is in {currency!r} and the file's other currency is {main!r}; convert it"
                reading.rejected.append(Rejected(worksheet, number, reason))
            else:
                reading.rows.append(row._replace(cost=None))
    if len(counts) > 1 and reading.kind == "fills":
        reading.notes.append(f"it mixes currencies ({some(map(repr, counts))}); only the costs in {main!r} are kept")
