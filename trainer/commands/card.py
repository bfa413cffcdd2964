"""`softpedal-trainer card`"""

import re
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.core.errors import SoftpedalError
from trainer.commands.options import EXISTING_FOLDER, home_option, settings_option

if TYPE_CHECKING:
    from trainer.archive.catalogue import Catalogue
    from trainer.card.partition import Files


@click.command()
@click.argument("boot", metavar="DIR", type=EXISTING_FOLDER)
@click.option("--vehicle", "vehicle_id", metavar="ID", help="The vehicle that this card is for.")
@click.option(
    "--vehicles", "roster", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="A list: a card each."
)
@click.option("--url", "urls", multiple=True, help="Where units reach `serve`. Repeat it for each network.")
@click.option("--adapter", metavar="ADDRESS", help="A Bluetooth address, a serial port, or socket://HOST:PORT.")
@click.option("--receiver", metavar="PORT", help="The GPS receiver's port, if it is not /dev/ttyACM0.")
@click.option("--wifi", "networks", nargs=2, multiple=True, metavar="NAME PASSWORD", help="Repeat it for each network.")
@click.option("--country", metavar="CODE", help="Where the Wi-Fi is, such as DE.")
@click.option("--timezone", metavar="ZONE", help="The unit's time zone, if it is not the fleet's or this computer's.")
@settings_option
@click.option("--wheels", type=EXISTING_FOLDER, metavar="DIR", help="Take these wheels, and download none.")
@click.option(
    "--debs", type=EXISTING_FOLDER, metavar="DIR", help="Debian packages, for a unit that never has the internet."
)
@click.option("--software-only", is_flag=True, help="Enrol nothing: for an upgrade. DIR may be any folder.")
@home_option
def card(
    boot: Path,
    vehicle_id: str | None,
    roster: Path | None,
    urls: tuple[str, ...],
    adapter: str | None,
    receiver: str | None,
    networks: tuple[tuple[str, str], ...],
    country: str | None,
    timezone: str | None,
    settings: Path | None,
    wheels: Path | None,
    debs: Path | None,
    software_only: bool,
    home: Path,
) -> None:
    """Prepare a flashed card's boot partition, so that the Pi installs and enrols itself.

    Example: softpedal-trainer card E:\\ --vehicle "Van 7" --url 192.168.1.20 --adapter 00:1D:A5:68:98:8B
    """
    from trainer.archive.catalogue import Catalogue
    from trainer.card import partition, uart
    from trainer.card.wheels import gather
    from trainer.card.wifi import wifi_files
    from trainer.card.zone import usual_zone, zone_file
    from trainer.hub.enrolment import only_local_names

    if software_only and (vehicle_id or roster or urls or adapter or settings):
        raise click.UsageError("--software-only leaves the vehicle, its addresses and its settings as they are.")
    if not software_only and not (urls and (vehicle_id or roster)):
        raise click.UsageError("Give --url, and --vehicle or --vehicles. For an upgrade, give --software-only.")
    if receiver and not re.fullmatch(r"/dev/[\w./:+-]+", receiver, re.ASCII):
        raise SoftpedalError(f"{receiver!r} is no port of a Pi. Give --receiver one like /dev/ttyUSB0.")
    receiver = receiver and uart.on_any_model(receiver)
    extras = wifi_files(networks, country) | ({"receiver": receiver.encode()} if receiver else {})
    extras |= zone_file(timezone or (None if software_only else usual_zone(home)))
    vehicles = {}
    if receiver == uart.PORT:
        partition.check_card(boot)
    if not software_only:
        partition.check_card(boot)
        if only_local_names(urls):
            raise SoftpedalError(
                "A unit cannot look up a .local name. Give --url the trainer's IP address or DNS name."
            )
        vehicles = _vehicles(vehicle_id, roster, adapter, settings)
        for name, own in vehicles.items():
            own["sensors"]["obd"] = uart.on_any_model(own["sensors"]["obd"])
            if own["sensors"]["obd"] == receiver:
                raise SoftpedalError(f"The adapter of {name} and the receiver are both on {receiver}. Move one.")
        if "timezone" not in extras:
            click.echo("This computer's time zone has no name, so the unit keeps London's. Give --timezone.", err=True)
    with tempfile.TemporaryDirectory() as scratch:
        if wheels is None:
            click.echo("Getting the Pi's wheels.", err=True)
            gather(wheels := Path(scratch))
        files = partition.software(wheels, debs) | extras
        if software_only:
            partition.write_kit(boot, files)
            if receiver == uart.PORT:
                uart.free_uart(boot)
            click.echo(f"Wrote {boot / partition.KIT}. A unit installs it from its boot partition at the next start.")
            return
        with Catalogue(home) as catalogue:
            if vehicle_id:
                _write_card(catalogue, boot, files, urls, *vehicles.popitem())
            else:
                _write_cards(catalogue, boot, files, urls, vehicles)


def _vehicles(
    vehicle_id: str | None, roster: Path | None, adapter: str | None, settings: Path | None
) -> dict[str, dict[str, Any]]:
    """All of a list is checked before its first card is written."""
    from edge.core.names import id_key
    from edge.core.settings import read_settings
    from trainer.card.roster import read_roster, settings_for

    rows = read_roster(roster) if roster else {vehicle_id or "": {}}
    if vehicle_id and not (rows := {name: cells for name, cells in rows.items() if id_key(name) == id_key(vehicle_id)}):
        raise SoftpedalError(f"{roster} does not list {vehicle_id}. Add it, or leave out --vehicles.")
    shared, fallback = read_settings(settings) if settings else {}, {"adapter": adapter} if adapter else {}
    return {name: settings_for(name, fallback | cells, shared) for name, cells in rows.items()}


def _write_cards(
    catalogue: "Catalogue", boot: Path, files: "Files", urls: tuple[str, ...], vehicles: dict[str, dict[str, Any]]
) -> None:
    from edge.core.names import id_key
    from trainer.card import partition

    fitted = {id_key(row.id) for row in catalogue.vehicles_with_units()}
    waiting = [name for name in vehicles if id_key(name) not in fitted]
    while waiting:
        partition.check_card(boot)
        if (boot / partition.ENROLMENT).exists():
            raise SoftpedalError(
                f"{boot} is another vehicle's card. Put in a new one for {waiting[0]}, and run this again."
            )
        name = waiting.pop(0)
        _write_card(catalogue, boot, files, urls, name, vehicles[name])
        if waiting and not sys.stdin.isatty():
            click.echo(f"{len(waiting)} to go. Put in a card for {waiting[0]}, and run this again.", err=True)
            return
        while waiting and ((boot / partition.ENROLMENT).exists() or not boot.exists()):
            click.confirm(f"Eject it. Is a new card for {waiting[0]} in?", default=True, abort=True, err=True)
    click.echo("Every vehicle in the list has a unit. To replace a card, add --vehicle.", err=True)


def _write_card(
    catalogue: "Catalogue", boot: Path, files: "Files", urls: tuple[str, ...], name: str, settings: dict[str, Any]
) -> None:
    from edge.core.files import write_whole
    from trainer.card import partition, uart
    from trainer.hub.enrolment import enrol_unit

    # Copying takes a while, and must not hold the catalogue's lock against `serve`.
    password = partition.new_password()
    partition.write_kit(boot, {**files, "password": password.encode()})
    if settings["sensors"]["obd"] == uart.PORT or files.get("receiver") == uart.PORT.encode():
        uart.free_uart(boot)
    if partition.has_cloud_init(boot):
        partition.write_cloud_init(boot, name)
    else:
        click.echo(f"This image has no cloud-init. On a new unit, run: sudo bash {partition.ON_THE_PI}", err=True)
    with catalogue.transaction():
        write_whole(boot / partition.ENROLMENT, enrol_unit(catalogue, name, urls, settings))
    click.echo(f"Wrote the card for {name}. Its login is tech, with the password {password}")
