"""`softpedal-trainer roads`"""

import sys
from pathlib import Path

import click

from edge.terminal.options import json_option
from edge.terminal.output import exit_on_failures, print_json
from trainer.commands.options import (
    cluster_option,
    dry_run_option,
    home_option,
    open_existing,
    open_to_change,
    print_lines,
    print_preview,
)


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@dry_run_option
@home_option
def import_map(file: Path, dry_run: bool, home: Path) -> None:
    """Add an OpenStreetMap extract, .osm.pbf or .osm, of up to 300 MB. It replaces an earlier one of the same area.

    Example: softpedal-trainer roads import helsinki.osm.pbf
    """
    from trainer.services import maps
    from trainer.wording.roads import lines_of_map_import

    with open_to_change(home, dry_run) as catalogue:
        result = maps.import_map(catalogue, path=file, dry_run=dry_run)
    (print_preview if dry_run else print_lines)(lines_of_map_import(result))


@click.command("list")
@json_option
@home_option
def list_maps(as_json: bool, home: Path) -> None:
    """List the imported maps.

    Example: softpedal-trainer roads list
    """
    from trainer.services import maps
    from trainer.wording.roads import lines_of_maps

    with open_existing(home) as catalogue:
        extracts = maps.list_maps(catalogue)
    if as_json:
        print_json({"maps": [extract._asdict() for extract in extracts]})
    else:
        print_lines(lines_of_maps(extracts))


@click.command()
@click.argument("number", type=int)
@dry_run_option
@home_option
def remove(number: int, dry_run: bool, home: Path) -> None:
    """Remove a map, by its number in `roads list`. The trips stay.

    Example: softpedal-trainer roads remove 1
    """
    from trainer.services import maps

    with open_existing(home) as catalogue:
        removed = maps.remove_map(catalogue, number=number, dry_run=dry_run)
    if dry_run:
        print_preview([f"Map {removed.number}, {removed.file}, would be removed."])
    else:
        click.echo(f"Removed map {removed.number}, {removed.file}.")


@click.command()
@click.option("--vehicle", "vehicle_id", metavar="ID", help="Only this vehicle's trips.")
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, metavar="N", help="How many places.")
@click.option("--all", "every_place", is_flag=True, help="Every place that has been driven, with its norms.")
@cluster_option
@json_option
@home_option
def waste(vehicle_id: str | None, top: int, every_place: bool, cluster: str | None, as_json: bool, home: Path) -> None:
    """List the places at which habits cost most. It needs no map, and with one it names the roads.

    Example: softpedal-trainer roads waste --top 10
    """
    from edge.core.measures import UNITS
    from trainer.archive.settings import settings_of
    from trainer.roads.road_map import CREDIT
    from trainer.services import road_norms
    from trainer.wording.roads import lines_of_waste

    bar = click.progressbar(length=100, label="Placing trips", file=sys.stderr, hidden=not sys.stderr.isatty())
    with open_existing(home) as catalogue:
        with bar:
            failures = road_norms.update(
                catalogue,
                vehicle_id=vehicle_id,
                cluster=cluster,
                on_progress=lambda progress: bar.update(100 * progress.done // progress.total - bar.pos),
            )
        found = road_norms.waste(catalogue, vehicle_id=vehicle_id, count=None if every_place else top)
    if as_json:
        credit = None if found.roads is None else CREDIT
        print_json({"places": found.places, "road_types": found.by_road_type, "credit": credit})
    else:
        print_lines(lines_of_waste(found, UNITS[settings_of(home).display.units]))
    exit_on_failures(failures)


@click.group(commands=[import_map, list_maps, remove, waste])
def roads() -> None:
    """Maps, and where on the roads the fleet wastes most."""
