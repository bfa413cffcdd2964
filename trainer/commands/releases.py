"""`softpedal-trainer publish` and `rollback`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.core.errors import SoftpedalError
from edge.terminal.output import exit_on_failures
from trainer.commands.options import home_option, open_existing

if TYPE_CHECKING:
    from trainer.archive.catalogue import Catalogue, VehicleRow

one_or_all = click.option("--vehicle", "vehicle_id", metavar="ID", help="Only this one. By default all.")


@click.command()
@one_or_all
@home_option
def publish(vehicle_id: str | None, home: Path) -> None:
    """Sign the newest models and release them. Units take them at their next sync.

    Example: softpedal-trainer publish --vehicle "Van 7"
    """
    from trainer.releases import publishing

    _for_each(home, vehicle_id, "1", lambda catalogue, row: f"published release {publishing.publish(catalogue, row)}")


@click.command()
@one_or_all
@home_option
def rollback(vehicle_id: str | None, home: Path) -> None:
    """Release the models of the release before again, under a higher number.

    Example: softpedal-trainer rollback --vehicle "Van 7"
    """
    from trainer.releases.publishing import roll_back

    def job(catalogue: "Catalogue", row: "VehicleRow") -> str:
        sequence, earlier = roll_back(catalogue, row)
        return f"release {sequence} has {f'the models of release {earlier}' if earlier else 'the factory models'}"

    _for_each(home, vehicle_id, "key IN (SELECT vehicle FROM releases)", job)


def _for_each(home: Path, vehicle_id: str | None, among: str, job: Callable[["Catalogue", "VehicleRow"], str]) -> None:
    failures = []
    with open_existing(home) as catalogue:
        with catalogue.transaction(write=False):
            vehicles = catalogue.vehicles(among) if vehicle_id is None else [catalogue.vehicle(vehicle_id)]
        for row in vehicles:
            try:
                click.echo(f"{row.id}: {job(catalogue, row)}.")
            except SoftpedalError as error:
                failures.append(str(error) if row.id in str(error) else f"{row.id}: {error}")
    exit_on_failures(failures if vehicles else ["There is no vehicle to do that for. See `softpedal-trainer status`."])
