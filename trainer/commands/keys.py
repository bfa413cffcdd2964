"""`softpedal-trainer keys`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from edge.terminal.options import json_option
from edge.terminal.output import print_json
from trainer.commands.options import dry_run_option, home_option, open_existing, print_lines, print_preview

if TYPE_CHECKING:
    from trainer.archive.keys import Kind

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(["certificate", "models", "software", "recovery"]))
@click.option("--leaked", is_flag=True, help="Go ahead even if it cuts units off, and say what else to do.")
@click.option("--restored", is_flag=True, help="Win back units that have newer keys than this restored home.")
@click.option(
    "--recovery-key", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="If it is off the server."
)
@click.option("--out", type=FOLDER, metavar="DIR", help="Put a new software or recovery key here, not on the server.")
@dry_run_option
@home_option
def replace(
    kinds: tuple["Kind", ...],
    leaked: bool,
    restored: bool,
    recovery_key: Path | None,
    out: Path | None,
    dry_run: bool,
    home: Path,
) -> None:
    """Replace the certificate or any of the signing keys. Units follow at their next sync.

    Example: softpedal-trainer keys replace certificate models --leaked
    """
    from trainer.services import keys
    from trainer.wording.keys import lines_of_replaced

    if not (kinds or restored):
        raise click.UsageError("Name what to replace: certificate, models, software or recovery.")
    with open_existing(home) as catalogue:
        done = keys.replace(
            catalogue, kinds, leaked=leaked, restored=restored, recovery_key=recovery_key, out=out, dry_run=dry_run
        )
    (print_preview if dry_run else print_lines)(lines_of_replaced(done, leaked, dry_run))


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(["software", "recovery"]))
@click.option("--out", type=FOLDER, required=True, metavar="DIR", help="Such as a USB stick.")
@home_option
def take_out(kinds: tuple["Kind", ...], out: Path, home: Path) -> None:
    """Move the software and recovery keys off the server, or the one that you name.

    Example: softpedal-trainer keys take-out --out /media/safe
    """
    from trainer.services import keys
    from trainer.wording.keys import lines_of_taken_out

    with open_existing(home) as catalogue:
        print_lines(lines_of_taken_out(keys.take_out(catalogue, out, kinds or keys.MOVABLE)))


@click.group(commands=[replace, take_out], invoke_without_command=True)
@json_option
@home_option
@click.pass_context
def keys(context: click.Context, as_json: bool, home: Path) -> None:
    """Show the trainer's keys, where each is kept, and which units have the newest.

    Example: softpedal-trainer keys
    """
    if context.invoked_subcommand:
        # Or `keys --home X replace` would replace the keys of another home.
        if context.get_parameter_source("home") is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"Give --home after {context.invoked_subcommand}.")
        return
    from trainer.services.keys import state
    from trainer.wording.keys import lines_of_keys

    with open_existing(home) as catalogue:
        found = state(catalogue)
    if as_json:
        print_json(found)
    else:
        print_lines(lines_of_keys(found))
