"""`softpedal notice` and `softpedal stick-released`, through which the unit's scripts reach the screen."""

from pathlib import Path

import click

from edge.store.enrolment_file import default_data_dir

# Not `unit_options`: a mistake in the settings must not keep a failure off the screen.
_data_option = click.option(
    "--data", type=click.Path(path_type=Path), envvar="SOFTPEDAL_DATA", default=default_data_dir, hidden=True
)


@click.command(hidden=True)
@click.argument("topic")
@click.argument("title")
@click.argument("text", default="")
@_data_option
def notice(topic: str, title: str, text: str, data: Path) -> None:
    """Show a notice on the cab's screen for a minute.

    Example: softpedal notice install FAILED "The card is full."
    """
    from edge.store import notices

    if not topic.replace("-", "").isalnum():
        raise click.UsageError("A topic has only letters, digits and hyphens.")
    notices.post(data, topic, title, text)


@click.command(hidden=True)
@click.argument("stick", metavar="DIR", type=click.Path(readable=False, path_type=Path))
@click.argument("result")
@_data_option
def stick_released(stick: Path, result: str, data: Path) -> None:
    """Show how a stick's sync went. RESULT is systemd's word for how its mount ended.

    Example: softpedal stick-released /run/softpedal-sticks/sda1 success
    """
    from edge.sync import stick_notice

    stick_notice.released(data, stick, result == "success")
