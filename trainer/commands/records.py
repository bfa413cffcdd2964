"""`softpedal-trainer fleet import`, `imports` and `undo`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.core.errors import SoftpedalError
from edge.core.measures import counted, iso_time, local_time
from edge.core.settings import DateOrder
from edge.terminal.options import Command, json_option
from edge.terminal.output import exit_on_failures, in_words, print_json, print_table
from trainer.commands.options import date_options, home_option, log_settings, open_existing
from trainer.records.model import Distance, Fact, Fill, Kind, Options, Reading, Repair, Volume

if TYPE_CHECKING:
    from trainer.records.storing import Stored

MAX_REPLACED_SHOWN = 10


def _file_options(command: Command) -> Command:
    for kind in ("fills", "repairs", "vehicles"):
        files = click.Path(path_type=Path)
        command = click.option(f"--{kind}", multiple=True, type=files, metavar="FILE", help="CSV or Excel.")(command)
    return command


def _columns(ctx: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from trainer.records.headers import FIELDS

    known = dict.fromkeys(name for names in FIELDS.values() for name in names)
    columns = {}
    for pair in pairs:
        name, equals, header = (part.strip() for part in pair.partition("="))
        if not equals or name.lower() not in known:
            raise click.BadParameter(f"{pair!r} is not FIELD=HEADER with one of these fields: {', '.join(known)}.")
        columns[name.lower()] = header
    return columns


@click.command("import")
@_file_options
@click.option("--column", "columns", multiple=True, callback=_columns, metavar="FIELD=HEADER", help="Name a column.")
@click.option("--vehicle", metavar="ID", help="For repairs or fills that name no vehicle.")
@click.option("--distance", type=click.Choice(["km", "mi"], case_sensitive=False), help="Where a file names no unit.")
@click.option(
    "--volume", type=click.Choice(["l", "us-gal", "uk-gal"], case_sensitive=False), help="Where a file names no unit."
)
@date_options
@home_option
def import_records(
    vehicles: tuple[Path, ...],
    repairs: tuple[Path, ...],
    fills: tuple[Path, ...],
    columns: dict[str, str],
    vehicle: str | None,
    distance: Distance | None,
    volume: Volume | None,
    timezone: str | None,
    date_order: DateOrder | None,
    home: Path,
) -> None:
    """Add vehicles, repairs and fuel fills. Rows that are stored already are not added again.

    Example: softpedal-trainer fleet import --vehicles fleet.xlsx --repairs workshop.csv
    """
    from edge.logs.read import file_bytes
    from trainer.archive.catalogue import Catalogue
    from trainer.records.reading import read_records
    from trainer.records.storing import store_records

    files: dict[Kind, tuple[Path, ...]] = {"vehicles": vehicles, "repairs": repairs, "fills": fills}
    if not any(files.values()):
        raise click.UsageError("Give a file with --vehicles, --repairs or --fills.")
    options = Options(columns, log_settings(timezone, date_order), vehicle, distance, volume)
    readings = [read_records(str(path), file_bytes(path), kind, options) for kind in files for path in files[kind]]
    _refuse_unknown_headers(columns, readings)
    with Catalogue(home) as catalogue, catalogue.transaction():
        outcome = store_records(catalogue, readings)
    for reading, stored in zip(readings, outcome.files, strict=True):
        _report(reading, stored)
    number = outcome.number
    click.echo(f"This is import {number}; `fleet undo {number}` takes it back." if number else "Nothing has changed.")
    exit_on_failures([row.as_error(f"{reading.name}, ") for reading in readings for row in reading.rejected])


@click.command("imports")
@json_option
@home_option
def imports(as_json: bool, home: Path) -> None:
    """List the imports of fleet records.

    Example: softpedal-trainer fleet imports
    """
    from trainer.records.history import list_imports

    with open_existing(home) as catalogue, catalogue.transaction(write=False):
        found = list_imports(catalogue)
    if as_json:
        print_json([entry._asdict() | {"time": iso_time(entry.time)} for entry in found])
        return
    rows = [["Import", "Time", "Added", "Replaced", "Files"]]
    for number, time, files, added, replaced, undone in found:
        names = _printable(", ".join(files)) + " (undone)" * undone
        rows.append([str(number), local_time(time, None), f"{added:,}", f"{replaced:,}", names])
    print_table(rows, "><>><")


@click.command("undo")
@click.argument("number", type=click.IntRange(1), required=False)
@home_option
def undo(number: int | None, home: Path) -> None:
    """Take back an import, by default the newest, and restore what it replaced.

    Example: softpedal-trainer fleet undo 3
    """
    from trainer.records.history import undo_import

    with open_existing(home) as catalogue, catalogue.transaction():
        undone = undo_import(catalogue, number)
    click.echo(
        f"Import {undone.number} is undone: {counted(undone.removed, 'row')} removed, {undone.restored:,} restored, "
        f"{counted(undone.vehicles_removed, 'vehicle')} removed."
    )


def _refuse_unknown_headers(columns: dict[str, str], readings: list[Reading]) -> None:
    from edge.tabular.cells import squash

    headers = dict.fromkeys(header for reading in readings for table in reading.tables for header in table.headers)
    for name, header in columns.items():
        if header and headers and squash(header) not in map(squash, headers):
            listed = ", ".join(repr(header[:40]) for header in list(headers)[:30])
            raise SoftpedalError(f"No file has a column {header!r}. Give --column {name}= one of {listed}.")


def _report(reading: Reading, stored: "Stored") -> None:
    from trainer.records.columns import some

    what = "vehicles" if reading.kind == "vehicles" else f"{reading.kind} of {counted(stored.vehicles, 'vehicle')}"
    taken = (zip(table.headers, table.fields, strict=True) for table in reading.tables)
    renamed = {f"{name}={header}": None for pairs in taken for header, name in pairs if name and name != header.lower()}
    count = stored.added + stored.unchanged
    lines = [f"{reading.name}: {count:,} {what} are stored, {stored.added:,} of them new or changed."]
    lines += [f"  Columns: {', '.join(renamed)}"] if renamed else []
    lines += [f"  New vehicles: {some(stored.new_vehicles)}"] if stored.new_vehicles else []
    lines += [f"  Note: {in_words(note).rstrip('.')}." for note in reading.notes + stored.notes]
    if stored.replaced:
        lines.append(f"  Replaced or dropped, {len(stored.replaced):,} in all:")
        lines += [f"    {_described(row)}" for row in stored.replaced[:MAX_REPLACED_SHOWN]]
    click.echo("\n".join(map(_printable, lines)))


def _described(row: Fact | Repair | Fill) -> str:
    if isinstance(row, Fact):
        value = iso_time(int(row.number or 0))[:10] if row.name in ("in_service", "retired") else row.text or row.number
        return f"{row.vehicle}  {row.name}  {value}"
    what = row.description[:60] if isinstance(row, Repair) else f"{row.litres:.1f} L"
    return f"{row.vehicle}  {local_time(row.time, None)[:10]}  {what}  {'' if row.cost is None else f'{row.cost:.2f}'}"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)
