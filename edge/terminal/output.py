"""Printing results and failures, for the unit's commands and the trainer's."""

import io
import logging
import sqlite3
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import click

from edge.core.errors import Choose, Remedy, Run, SoftpedalError
from edge.core.measures import counted


def as_command(remedy: Remedy) -> str:
    if isinstance(remedy, Choose):
        return f"give --{remedy.option.replace('_', '-')} {' or '.join(remedy.values)}".rstrip()
    return f"run `{'softpedal' if remedy.side == 'unit' else 'softpedal-trainer'} {remedy.action}`"


def as_command_on_unit(remedy: Remedy) -> str:
    """A Pi does not have the trainer's commands."""
    return as_command(remedy) + (" at the desk" if isinstance(remedy, Run) and remedy.side == "trainer" else "")


def as_advice(*remedies: Remedy, step_of: Callable[[Remedy], str] = as_command) -> str:
    """A sentence for each remedy."""
    steps = (f"to {one.purpose}, {step_of(one)}" if one.purpose else step_of(one) for one in remedies)
    return " ".join(f"{step[0].upper()}{step[1:]}." for step in steps)


def in_words(problem: SoftpedalError | str, step_of: Callable[[Remedy], str] = as_command) -> str:
    """The message, and then its remedies."""
    if isinstance(problem, str) or not problem.remedies:
        return str(problem)
    return f"{problem.message.rstrip('.')}. {as_advice(*problem.remedies, step_of=step_of)}"


class PlainGroup(click.Group):
    """Prints a failure as one message, with no traceback."""

    def __init__(self, *args: Any, step_of: Callable[[Remedy], str] = as_command, **options: Any) -> None:
        super().__init__(*args, **options)
        self._step_of = step_of

    def invoke(self, ctx: click.Context) -> Any:
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except SoftpedalError as error:
            click.echo(f"Error: {in_words(error, self._step_of)}", err=True)
            ctx.exit(error.exit_code)
        except MemoryError:
            raise click.ClickException("There is not enough memory. Give fewer or smaller files at a time.") from None
        except sqlite3.OperationalError as error:
            raise click.ClickException(f"The database cannot be used: {error}.") from error
        except UnicodeEncodeError as error:
            raise click.ClickException(f"{error.object!a} has a byte that is no letter. Type it again.") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error.filename or 'Output'}: {error.strerror}.") from error


def exit_on_failures(failures: Sequence[SoftpedalError | str]) -> None:
    for failure in failures:
        click.echo(f"Error: {in_words(failure)}", err=True)
    if failures:
        raise SystemExit(1)


def tell_of_erased(count: int) -> None:
    if count:
        advice = "To bring erased trips back, add --restore-erased."
        click.echo(f"Left out {counted(count, 'trip')} that had been erased. {advice}", err=True)


def table_lines(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Rows in columns that are never wrapped. `sides` has a `<` or `>` for each, to align it left or right."""
    # rich's own Table takes a hundred times as long, which is seconds for a year's trips.
    from rich.cells import cell_len

    def padded(cell: str, side: str, width: int) -> str:
        return f"{cell:{side}{width + len(cell) - cell_len(cell)}}"

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(padded, row, sides, widths)).rstrip() for row in rows]


def wrapped(text: str, width: int, indent: int = 4) -> list[str]:
    """`indent` is that of the lines after the first. A link or a name is never cut."""
    lines = textwrap.wrap(text, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False)
    return lines or [""]


def print_table(rows: Sequence[Sequence[str]], sides: str) -> None:
    click.echo("\n".join(table_lines(rows, sides)))


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))
