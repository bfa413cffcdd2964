"""`softpedal-trainer factory`"""

from pathlib import Path

import click

from trainer.commands.options import home_option


@click.command()
@click.argument("drives", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The bundle's folder.")
@home_option
def factory(drives: Path, out: Path, home: Path) -> None:
    """Rebuild the factory bundle and its model card from the public drives.

    Example: softpedal-trainer factory drives --out models
    """
    from trainer.training.factory import CARD_NAME, build

    build(drives, out)
    click.echo(f"Wrote the bundle to {out}. Its scores are in {out / CARD_NAME}.")
