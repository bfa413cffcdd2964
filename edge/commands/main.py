"""The `softpedal` command."""

import click

from edge.commands import demo, doctor, export, fill, models, notice, pair, private, replay, run, simulate, sync, trips
from edge.terminal.output import PlainGroup, as_command_on_unit


@click.group(
    cls=PlainGroup,
    step_of=as_command_on_unit,
    commands=[
        demo.demo,
        run.run,
        replay.replay,
        trips.trips,
        trips.trip,
        private.private,
        export.export,
        fill.fill,
        fill.fills,
        doctor.doctor,
        simulate.simulate,
        models.models,
        sync.enrol,
        sync.sync,
        pair.pair,
        notice.notice,
        notice.stick_released,
    ],
)
@click.version_option(package_name="softpedal")
def main() -> None:
    """An eco-driving coach for the cab. Start with `softpedal demo`."""
