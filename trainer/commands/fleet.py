"""`softpedal-trainer fleet`"""

import click

from trainer.commands import records


@click.group()
def fleet() -> None:
    """Fleet records."""


for command in (records.import_records, records.imports, records.undo):
    fleet.add_command(command)
