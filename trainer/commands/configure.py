"""`softpedal-trainer configure`"""

from pathlib import Path

import click

from trainer.commands.options import (
    dry_run_option,
    home_option,
    open_existing,
    open_to_change,
    print_lines,
    print_preview,
)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--vehicle", "vehicle_id", metavar="ID", help="For this vehicle, and not for the fleet.")
@click.option("--remove", multiple=True, metavar="NAME", help="Take a setting back, such as coach.silent. Repeatable.")
@click.option("--alike", is_flag=True, help="All vehicles are of one model, so one mass, engine or profile fits all.")
@dry_run_option
@home_option
def configure(
    file: Path | None, vehicle_id: str | None, remove: tuple[str, ...], alike: bool, dry_run: bool, home: Path
) -> None:
    """Give units the settings in a TOML FILE, at their next sync. Others stay. With no FILE, show what is in force.

    Example: softpedal-trainer configure van7.toml --vehicle "Van 7"
    """
    from trainer.services import configuring
    from trainer.services.previews import Consent
    from trainer.wording.configuring import lines_of_configured, lines_of_overview

    if not (file or remove):
        with open_existing(home) as catalogue:
            print_lines(lines_of_overview(configuring.overview(catalogue, vehicle_id=vehicle_id)))
        return
    wish = configuring.wish_in(file) if file else configuring.Wish()
    wish = wish._replace(remove=[name.strip().lower() for name in remove])
    with open_to_change(home, dry_run) as catalogue:
        done = configuring.configure(catalogue, wish=wish, vehicle_id=vehicle_id, alike=alike, consent=Consent(dry_run))
    (print_preview if dry_run else print_lines)(lines_of_configured(done))
