"""`softpedal-trainer software`"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.protocol.messages import MAX_SEQUENCE
from edge.terminal.options import json_option
from edge.terminal.output import print_json
from trainer.commands.options import (
    EXISTING_FOLDER,
    dry_run_option,
    home_option,
    open_existing,
    print_lines,
    print_preview,
)

if TYPE_CHECKING:
    from trainer.archive.catalogue import Catalogue

_NUMBER = click.IntRange(1, MAX_SEQUENCE)
number_argument = click.argument("number", type=_NUMBER, required=False)


@click.command()
@click.argument("out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--wheels", type=EXISTING_FOLDER, metavar="DIR", help="These wheels, in place of this installation.")
@click.option("--from", "earlier", type=_NUMBER, metavar="NUMBER", help="To go back: that stored version's wheels.")
@click.option("--number", type=_NUMBER, metavar="N", help="By default the home's next, or 1 without a home.")
@click.option("--replaces", metavar="VERSION", help="To go back: the newest version that it may replace.")
@home_option
def make(
    out: Path, wheels: Path | None, earlier: int | None, number: int | None, replaces: str | None, home: Path
) -> None:
    """Write a version of the units' software to a new folder. Without --wheels or --from, it needs the internet.

    Example: softpedal-trainer software make next
    """
    from trainer.services import software_versions
    from trainer.wording.software import lines_of_manifest

    if wheels and earlier:
        raise click.UsageError("Give --wheels or --from, not both.")
    if not (wheels or earlier):
        click.echo("Getting the Pi's wheels.", err=True)
    with _open_if_any(home) as catalogue:
        manifest = software_versions.make(
            out, catalogue, wheels=wheels, earlier=earlier, number=number, replaces_up_to=replaces
        )
    print_lines([*lines_of_manifest(manifest, "Made"), f"Next: softpedal-trainer software sign {out}"])


@click.command()
@click.argument("folder", metavar="DIR", type=EXISTING_FOLDER)
@click.option(
    "--key", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="By default the home's software key."
)
@dry_run_option
@home_option
def sign(folder: Path, key: Path | None, dry_run: bool, home: Path) -> None:
    """Sign a version with the software key. With --key, this computer needs no home.

    Example: softpedal-trainer software sign next --key software.pem
    """
    from trainer.services import software_versions
    from trainer.wording.software import lines_of_manifest

    with nullcontext() if key else _open_if_any(home) as catalogue:
        manifest = software_versions.sign(folder, catalogue, key=key, dry_run=dry_run)
    _show(lines_of_manifest(manifest, "Signed"), dry_run, f"software add {folder}")


@click.command()
@click.argument("folder", metavar="DIR", type=EXISTING_FOLDER)
@dry_run_option
@home_option
def add(folder: Path, dry_run: bool, home: Path) -> None:
    """Store a signed version in the home. No unit takes it until it is published.

    Example: softpedal-trainer software add next
    """
    from trainer.services import software_versions
    from trainer.services.previews import Consent
    from trainer.wording.software import lines_of_added

    with open_existing(home) as catalogue:
        added = software_versions.add(catalogue, folder, consent=Consent(dry_run))
    _show(lines_of_added(added), dry_run, "" if added.was_known else "software publish --share 10")


@click.command()
@number_argument
@click.option("--vehicle", "vehicle_id", metavar="ID", help="To its units.")
@click.option("--unit", "unit_id", metavar="ID", help="To this one.")
@click.option("--share", type=click.IntRange(1, 100), metavar="PCT", help="To this share of the fleet in all.")
@click.option("--all", "to_all", is_flag=True, help="To every unit, also those that are enrolled later.")
@dry_run_option
@home_option
def publish(
    number: int | None,
    vehicle_id: str | None,
    unit_id: str | None,
    share: int | None,
    to_all: bool,
    dry_run: bool,
    home: Path,
) -> None:
    """Give a stored version, by default the newest, to more units. They fetch it at their next sync.

    Example: softpedal-trainer software publish --share 10
    """
    from trainer.services import software_rollout
    from trainer.services.previews import Consent
    from trainer.wording.software import lines_of_publishing

    if sum(map(bool, (vehicle_id, unit_id, share, to_all))) != 1:
        raise click.UsageError("Give one of --vehicle, --unit, --share and --all.")
    audience = software_rollout.Audience(100 if to_all else share, vehicle_id, unit_id)
    with open_existing(home) as catalogue:
        change = software_rollout.publish(catalogue, audience, number=number, consent=Consent(dry_run))
    _show(lines_of_publishing(change), dry_run)


@click.command()
@number_argument
@dry_run_option
@home_option
def stop(number: int | None, dry_run: bool, home: Path) -> None:
    """Stop a rollout, by default the newest. Units that have fetched it but not switched do not switch.

    Example: softpedal-trainer software stop
    """
    from trainer.services import software_rollout
    from trainer.services.previews import Consent
    from trainer.wording.software import lines_of_stopping

    with open_existing(home) as catalogue:
        _show(lines_of_stopping(software_rollout.stop(catalogue, number=number, consent=Consent(dry_run))), dry_run)


@click.command()
@number_argument
@click.option("--retry", is_flag=True, help="Units that went back from it, or refused it, try once more.")
@dry_run_option
@home_option
def resume(number: int | None, retry: bool, dry_run: bool, home: Path) -> None:
    """Go on with a stopped rollout, by default the newest.

    Example: softpedal-trainer software resume --retry
    """
    from trainer.services import software_rollout
    from trainer.services.previews import Consent
    from trainer.wording.software import lines_of_resuming

    with open_existing(home) as catalogue:
        change = software_rollout.resume(catalogue, number=number, retry=retry, consent=Consent(dry_run))
    _show(lines_of_resuming(change), dry_run)


@click.command()
@click.option("--all", "every_unit", is_flag=True, help="Also list the units that are up to date.")
@json_option
@home_option
def status(every_unit: bool, as_json: bool, home: Path) -> None:
    """List the stored versions, and how far each unit is.

    Example: softpedal-trainer software status
    """
    from trainer.services.software_status import software_status
    from trainer.wording.software import lines_of_status

    with open_existing(home) as catalogue:
        found = software_status(catalogue)
    if as_json:
        print_json(found)
    else:
        print_lines(lines_of_status(found, every_unit))


def _open_if_any(home: Path) -> "AbstractContextManager[Catalogue | None]":
    from trainer.archive.catalogue import FILE_NAME

    return open_existing(home) if (home / FILE_NAME).exists() else nullcontext()


def _show(lines: list[str], dry_run: bool, then: str = "") -> None:
    if dry_run:
        print_preview(lines)
    else:
        print_lines([*lines, f"Next: softpedal-trainer {then}"] if then else lines)


@click.group(commands=[make, sign, add, publish, status, stop, resume])
def software() -> None:
    """New software for the units, without touching their cards."""
