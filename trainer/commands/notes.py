"""`softpedal-trainer fleet categorise`, `review` and `correct`"""

import io
from pathlib import Path
from typing import BinaryIO

import click

from edge.core.errors import SoftpedalError
from edge.core.files import decoded
from edge.terminal.options import json_option
from edge.terminal.output import print_json, print_table
from trainer.commands.options import home_option
from trainer.repair_notes.systems import SYSTEMS


@click.command()
@click.argument("file", type=click.File("rb"))
@home_option
def categorise(file: BinaryIO, home: Path) -> None:
    """Print the system of each line of FILE, a text file of repair notes. Give - for standard input.

    Example: softpedal-trainer fleet categorise notes.txt
    """
    from trainer.archive.settings import settings_of
    from trainer.repair_notes.sorter import sort_notes

    text = decoded(file.read())
    if "\0" in text:
        raise SoftpedalError("That file is not text. Save the notes as UTF-8 text, one on each line.")
    # Unlike splitlines(), this ends a line only where an editor does.
    notes = list(io.StringIO(text, newline=None))
    results = sort_notes(notes, _corrections(home), settings_of(home).fleet.language_model)
    click.echo("".join(f"{result.system}\n" for result in results), nl=False)


@click.command()
@click.option("--corrections", "list_corrections", is_flag=True, help="List your corrections instead.")
@json_option
@home_option
def review(list_corrections: bool, as_json: bool, home: Path) -> None:
    """List the repair notes whose system is unsure, dearest first.

    Example: softpedal-trainer fleet review --json
    """
    from trainer.archive.catalogue import FILE_NAME, Catalogue
    from trainer.archive.settings import settings_of
    from trainer.repair_notes.review import to_review

    if list_corrections:
        _print_corrections(_corrections(home), as_json)
        return
    unsure = []
    if (home / FILE_NAME).exists():
        with Catalogue(home) as catalogue, catalogue.transaction(write=False):
            unsure = to_review(catalogue, settings_of(home))
    if as_json:
        print_json({"notes": unsure})
    elif not unsure:
        click.echo("No repair notes need review.")
    else:
        rows = [(f"{entry.cost:.2f}", str(entry.count), entry.guess, _one_line(entry.note)) for entry in unsure]
        print_table([("cost", "count", "guess", "note"), *rows], ">><<")
        click.echo("Settle one with `softpedal-trainer fleet correct NOTE SYSTEM`.")


@click.command(epilog=f"SYSTEM is one of {', '.join(SYSTEMS)}.")
@click.argument("note")
@click.argument("system", required=False, type=click.Choice(list(SYSTEMS), case_sensitive=False), metavar="[SYSTEM]")
@click.option("--remove", is_flag=True, help="Take back this note's correction.")
@home_option
def correct(note: str, system: str | None, remove: bool, home: Path) -> None:
    """Say which system a repair note belongs to. Similar notes follow.

    Example: softpedal-trainer fleet correct "tail lift ram" body
    """
    from trainer.archive.catalogue import Catalogue
    from trainer.repair_notes import review

    if remove == (system is not None):
        raise click.UsageError(f"Give either --remove or a system: {', '.join(SYSTEMS)}.")
    with Catalogue(home) as catalogue, catalogue.transaction():
        if system is None:
            review.remove_correction(catalogue, note)
        else:
            review.correct(catalogue, note, system)
    click.echo(f"{note!r} is now {system}." if system else f"The correction of {note!r} is removed.")


def _corrections(home: Path) -> dict[str, str]:
    from trainer.archive.catalogue import FILE_NAME, Catalogue
    from trainer.repair_notes.review import corrections

    if not (home / FILE_NAME).exists():
        return {}
    with Catalogue(home) as catalogue, catalogue.transaction(write=False):
        return corrections(catalogue)


def _print_corrections(corrections: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json({"corrections": corrections})
    else:
        print_table([("system", "note"), *((system, _one_line(note)) for note, system in corrections.items())], "<<")


def _one_line(note: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in note).split())
