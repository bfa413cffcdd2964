"""`softpedal doctor`"""

import logging
import textwrap
from pathlib import Path

import click

from edge.commands.options import chosen_profile, profile_options, sensor_options, settings_file, unit_options
from edge.core.errors import ConfigError
from edge.core.settings import Config
from edge.terminal.options import chosen, json_option, obd_port
from edge.terminal.output import print_json


@click.command()
@sensor_options
@profile_options
@json_option
@unit_options
def doctor(
    obd: str | None,
    gps: str | None,
    profile: str | None,
    profile_year: int | None,
    as_json: bool,
    data: Path,
    config: Config,
) -> None:
    """Check the adapter, the ECU, GPS, storage, the models and the trainer, each apart.

    Example: softpedal doctor --obd /dev/rfcomm0 --gps 127.0.0.1:2947
    """
    from edge.health.board import Board, is_installed
    from edge.health.doctor import (
        check_gps,
        check_models,
        check_obd,
        check_settings,
        check_software,
        check_storage,
        check_trainer,
    )
    from edge.health.report import check_board, check_coach
    from edge.health.verdict import Check
    from edge.sensors.gps import parse_address

    logging.disable(logging.INFO)
    address = chosen(gps, config.sensors.gps)
    gps_address = parse_address(address) if address else None
    try:
        reader, bad_profile = chosen_profile(profile, profile_year, config), []
    except ConfigError as error:
        reader, bad_profile = None, [Check("profile", "fail", str(error), "Name the raw JSON file of a signal set.")]
    receiver = check_gps(gps_address)
    checks = [
        *check_obd(obd_port(obd, config), config.sensors, data, reader, receiver.status == "ok"),
        *bad_profile,
        receiver,
        check_storage(data),
        check_models(data),
        *check_software(),
        check_trainer(data),
        *check_settings(data, settings_file()),
        *([check_coach(data)] if is_installed() else []),
        *(check for check in check_board(data, Board()) if check.status != "skipped"),
    ]
    failed = any(check.status == "fail" for check in checks)
    if as_json:
        print_json({"ok": not failed, "checks": [check._asdict() for check in checks]})
    else:
        for check in checks:
            lines = [
                line
                for text in (check.detail, *check.advice.splitlines())
                for line in textwrap.wrap(text, 62, break_on_hyphens=False)
            ]
            click.echo(f"{check.name:8} {check.status.upper():8}" + f"\n{'':17}".join(lines))
    if failed:
        raise SystemExit(1)
