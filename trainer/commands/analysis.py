"""`softpedal-trainer fleet analyse` and `fleet whatif`"""

from datetime import UTC, datetime
from pathlib import Path

import click

from edge.core.errors import SoftpedalError
from edge.terminal.options import Command, TypedNumber, json_option
from edge.terminal.output import print_json
from trainer.commands.options import home_option, open_existing


def _seconds(ctx: click.Context, option: click.Parameter, day: datetime | None) -> int | None:
    return int(day.replace(tzinfo=UTC).timestamp()) if day else None


def scope_options(command: Command) -> Command:
    day = {"type": click.DateTime(["%Y-%m-%d"]), "metavar": "DATE", "callback": _seconds}
    for option in (
        click.option("--fixed", multiple=True, metavar="NAME", help="A predictor that the fleet cannot change."),
        click.option("--until", help="The period's last day. By default that of the last repair.", **day),  # type: ignore[arg-type]
        click.option("--since", help="The period's first day. By default that of the first repair.", **day),  # type: ignore[arg-type]
        click.option("--axis", type=click.Choice(["cost", "downtime"], case_sensitive=False), default="cost"),
    ):
        command = option(command)
    return command


@click.command()
@scope_options
@click.option("--compare", is_flag=True, help="Also run the fleet paper's fourteen classifiers.")
@json_option
@home_option
def analyse(as_json: bool, home: Path, **scope: object) -> None:
    """Show which vehicles cost too much, what goes with that, and what there is to save.

    Example: softpedal-trainer fleet analyse --since 2024-01-01
    """
    import msgspec

    from trainer.archive.settings import settings_of
    from trainer.commands.fleet_report import print_analysis
    from trainer.grid.results import Options
    from trainer.training.analysis import analysis_of

    with open_existing(home) as catalogue:
        found = analysis_of(catalogue, msgspec.convert(scope, Options))
    if as_json:
        print_json(found)
    else:
        print_analysis(found, settings_of(home).display.currency)


@click.command()
@click.argument("vehicle_id", metavar="ID")
@click.argument("changes", metavar="NAME=VALUE...", nargs=-1)
@click.option(
    "--grid", "group", type=click.Choice(["all", "small", "midsize", "large"], case_sensitive=False), default="all"
)
@scope_options
@json_option
@home_option
def whatif(vehicle_id: str, changes: tuple[str, ...], group: str, as_json: bool, home: Path, **scope: object) -> None:
    """Show a vehicle's zone and yearly cost with other habits. A value like -30% is a change from the present one.

    Example: softpedal-trainer fleet whatif "Van 7" harsh_braking=4
    """
    import msgspec

    from edge.tabular.cells import squash
    from trainer.archive.settings import settings_of
    from trainer.commands.fleet_report import print_what_if
    from trainer.grid.results import Options
    from trainer.grid.what_if import what_if
    from trainer.training.analysis import analysis_of

    with open_existing(home) as catalogue:
        with catalogue.transaction(write=False):
            vehicle = catalogue.vehicle(vehicle_id).id
        found = analysis_of(catalogue, msgspec.convert(scope, Options))
    names, values = {squash(name): name for name in (*found.actionable, *found.fixed)}, {}
    for change in changes:
        typed, _, value = change.rpartition("=")
        if (name := names.get(squash(typed))) is None:
            raise SoftpedalError(
                f"Write {change!r} as NAME=VALUE, with one of: {', '.join(names.values()) or 'none known'}."
            )
        values[name] = TypedNumber().convert(value.strip().removesuffix("%"), None, None)
        if value.strip().endswith("%") and value.strip()[0] in "+-":
            if vehicle not in found.vehicles or name not in found.vehicles[vehicle].predictors:
                raise SoftpedalError(f"{vehicle} has no {name} on record to change from. Give a plain value.")
            values[name] = round(found.vehicles[vehicle].predictors[name] * (1 + values[name] / 100), 4)
    answer = what_if(found, vehicle, values, group)
    if as_json:
        print_json(answer)
    else:
        print_what_if(answer, settings_of(home).display.currency)
