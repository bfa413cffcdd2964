"""`softpedal-trainer serve`"""

from pathlib import Path
from threading import Thread

import click

from edge.commands.common import TypedNumber
from trainer.commands.common import home_option

PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--host", default="0.0.0.0", show_default=True, help="Where the units' endpoint listens.")
@click.option("--port", type=PORT, default=8443, show_default=True, metavar="N")
@click.option("--console-port", type=PORT, default=8480, show_default=True, metavar="N", help="On this computer only.")
@click.option(
    "--retrain-every", "hours", type=TypedNumber(0.001, 10_000), metavar="HOURS", help="Run `train` this often."
)
@click.option("--auto-publish", is_flag=True, help="Release the models that such a training improves.")
@home_option
def serve(host: str, port: int, console_port: int, hours: float | None, auto_publish: bool, home: Path) -> None:
    """Take the units' trips and hand out releases over HTTPS, and serve the console. Ctrl-C stops it.

    Example: softpedal-trainer serve --retrain-every 24
    """
    from trainer.archive.catalogue import Catalogue
    from trainer.console.app import console
    from trainer.hub.endpoint import endpoint
    from trainer.hub.keys import keys_of
    from trainer.hub.serving import listen, schedule, server

    if auto_publish and not hours:
        raise click.UsageError("--auto-publish needs --retrain-every.")
    with Catalogue(home) as catalogue:
        with catalogue.transaction():
            keys = keys_of(catalogue)
        for_units, for_operator = listen(host, port, "--port"), listen("127.0.0.1", console_port, "--console-port")
        click.echo(f"units:   https://{host}:{for_units.getsockname()[1]}")
        click.echo(f"console: http://127.0.0.1:{for_operator.getsockname()[1]}")
        Thread(target=server(console(home), for_operator), daemon=True, name="Console").start()
        if hours:
            schedule(home, hours, auto_publish)
        server(endpoint(catalogue), for_units, keys.tls_file)()
