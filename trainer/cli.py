"""The `softpedal-trainer` command."""

from importlib.util import find_spec
from pathlib import Path

import click

from edge.commands.common import PlainGroup
from edge.errors import SoftpedalError


@click.group(cls=PlainGroup)
@click.version_option(package_name="softpedal")
def main() -> None:
    """Fit the models that Softpedal runs in the cab."""
    if find_spec("skl2onnx") is None:
        raise SoftpedalError('The trainer is not installed. In the Softpedal folder, run: pip install ".[trainer]"')


@main.command()
@click.argument("drives", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The bundle's folder.")
def factory(drives: Path, out: Path) -> None:
    """Rebuild the factory bundle and its model card from the public drives.

    Example: softpedal-trainer factory drives --out models
    """
    from trainer.factory import CARD_NAME, build

    build(drives, out)
    click.echo(f"Wrote the bundle to {out}. Its scores are in {out / CARD_NAME}.")
