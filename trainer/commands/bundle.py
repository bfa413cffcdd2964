"""`softpedal-trainer bundle`"""

from pathlib import Path

import click

from trainer.commands.options import home_option, open_existing, vehicle_option


@click.command()
@vehicle_option
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The bundle's folder.")
@click.option(
    "--paper-model",
    type=click.Choice(["linear", "cart", "forest", "mlp"], case_sensitive=False),
    help="Use this model of the study for the fuel rate.",
)
@home_option
def bundle(vehicle_id: str, out: Path, paper_model: str | None, home: Path) -> None:
    """Write a vehicle's newest models, for `softpedal replay --models`.

    Example: softpedal-trainer bundle --vehicle "Van 7" --out van7
    """
    from trainer.services.models import write_bundle

    with open_existing(home) as catalogue:
        written = write_bundle(catalogue, vehicle_id=vehicle_id, out=out, paper_model=paper_model)
    click.echo(f"Wrote bundle {written.id} to {out}. {written.description}.")
