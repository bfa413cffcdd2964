"""The `softpedal-trainer` command."""

from importlib.util import find_spec

import click

from edge.core.errors import SoftpedalError
from edge.terminal.output import PlainGroup
from trainer.commands import (
    backup,
    bundle,
    card,
    configure,
    demand,
    drivers,
    factory,
    fleet,
    importing,
    keys,
    league,
    messages,
    people,
    positions,
    releases,
    roads,
    savings,
    serve,
    servicing,
    software,
    status,
    train,
    trial,
    units,
)


@click.group(
    cls=PlainGroup,
    commands=[
        importing.import_logs,
        train.train,
        bundle.bundle,
        demand.demand,
        status.status,
        servicing.service,
        messages.messages,
        savings.savings,
        drivers.trips,
        drivers.drivers,
        league.league,
        drivers.assign,
        releases.publish,
        releases.rollback,
        software.software,
        units.enrol,
        card.card,
        configure.configure,
        units.revoke,
        keys.keys,
        units.usb,
        units.reassign,
        units.erase,
        units.doubted,
        positions.keep_positions,
        backup.backup,
        serve.serve,
        serve.demo,
        people.login_link,
        people.people,
        people.tokens,
        serve.report,
        fleet.fleet,
        roads.roads,
        trial.trial,
        factory.factory,
    ],
)
@click.version_option(package_name="softpedal")
def main() -> None:
    """Collect trips, and fit the models that Softpedal runs in the cab."""
    if not all(map(find_spec, ("skl2onnx", "lightgbm", "pyarrow", "fastapi"))):
        raise SoftpedalError('The trainer is not installed. In the Softpedal folder, run: pip install ".[trainer]"')
