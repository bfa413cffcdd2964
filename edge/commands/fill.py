"""`softpedal fill` and `softpedal fills`"""

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.commands.options import unit_options
from edge.core.errors import LogError, SoftpedalError
from edge.core.settings import Config
from edge.terminal.options import TypedNumber, json_option
from edge.terminal.output import print_json, print_table

if TYPE_CHECKING:
    from edge.core.calibration import Tank
    from edge.inference.runtime import Models
    from edge.store.store import FillRecord, Store


@click.command()
@click.argument("litres", type=TypedNumber(0.5, 1500))
@click.option("--price", type=TypedNumber(0, 1e6), metavar="P", help="The price of a litre.")
@click.option("--partial", is_flag=True, help="The tank was not filled to the top.")
@click.option("--missed", is_flag=True, help="A fill since the last one was not recorded.")
@click.option("--time", "when", metavar="TIME", help="For an earlier fill, such as 2025-03-14T08:30, or a date alone.")
@click.option("--vehicle", metavar="NAME", help="By default, the vehicle of the newest trip.")
@unit_options
def fill(
    litres: float,
    price: float | None,
    partial: bool,
    missed: bool,
    when: str | None,
    vehicle: str | None,
    data: Path,
    config: Config,
) -> None:
    """Record a fuel fill. From the second full tank on, fills calibrate the fuel figure.

    Example: softpedal fill 42.7 --price 1.79
    """
    from edge.sensors.clock import boot_id
    from edge.store.folder import with_store
    from edge.store.store import FillRecord
    from edge.store.sync_request import ask_for_sync
    from edge.trips import fills as ledger
    from edge.trips.journal import with_models

    moment, earliest = (time.time(), None) if when is None else _moment_of(when, config)
    record = FillRecord(int(moment), litres, price, partial, missed, boot=boot_id(), monotonic_s=time.monotonic())
    known = with_store(data, lambda store: ledger.record(store, record, vehicle, earliest, time.time()))
    stored, tank = with_models(data, ledger.recalibrate)[-1]
    ask_for_sync(data)
    doubt = f"{vehicle} has no trip here. If the name is wrong, run `softpedal fills --remove {stored.number}`."
    click.echo(f"Recorded {litres:g} L. {_explain(tank, partial) if known else doubt}")


@click.command()
@click.option("--remove", type=click.IntRange(1, 2**62), metavar="N", help="Remove the fill with this number.")
@json_option
@unit_options
def fills(remove: int | None, as_json: bool, data: Path, config: Config) -> None:
    """List the fills, and what each did for the calibration.

    Example: softpedal fills --remove 3
    """
    from msgspec.structs import asdict

    from edge.core.measures import iso_time, local_time
    from edge.store import fill_outbox
    from edge.store.store import FILE_NAME
    from edge.trips import fills as ledger
    from edge.trips.journal import with_models

    def job(store: "Store", models: "Models") -> list[tuple["FillRecord", "Tank | None"]]:
        with store.transaction():
            if remove and not fill_outbox.remove(store, remove):
                raise SoftpedalError(f"There is no fill {remove}. See `softpedal fills`.")
        return ledger.recalibrate(store, models)

    listed = with_models(data, job) if remove or (data / FILE_NAME).exists() else []
    if as_json:
        keys = ("number", "litres", "price", "partial", "missed")
        print_json(
            [
                {key: asdict(one)[key] for key in keys}
                | {
                    "time": iso_time(one.time),
                    "burnt_l": tank and round(tank.burnt_l, 3),
                    "tank": tank and tank.verdict,
                }
                for one, tank in listed
            ]
        )
    elif not listed:
        click.echo("There are no fills. Record each one with `softpedal fill LITRES`.")
    else:
        rows = [
            (
                str(one.number),
                local_time(one.time, config.logs.zone()),
                f"{one.litres:.1f}",
                _explain(tank, one.partial),
            )
            for one, tank in listed
        ]
        print_table([("fill", "time", "litres", ""), *rows], "><><")


def _moment_of(typed: str, config: Config) -> tuple[float, float]:
    """The fill's time, and the earliest that it can be. A date alone is taken as noon, and begins 12 hours before."""
    from edge.tabular.times import parse_times

    date_alone = ":" not in typed and not re.search(r"\dT\d|^\s*\d+([.,]\d+)?\s*$", typed)
    try:
        moment = float(parse_times([typed], config.logs, whole_days=date_alone)[0])
    except LogError:
        moment = float("nan")
    if moment != moment:
        raise SoftpedalError(f"Cannot read the time {typed!r}. Write it like 2025-03-14T08:30, or 2025-03-14.")
    return moment, moment - 12 * 3600 * date_alone


def _explain(tank: "Tank | None", partial: bool) -> str:
    if tank is None:
        return "It counts toward the next full tank." if partial else "The next full tank will calibrate the figure."
    compared = f"{tank.bought_l:.1f} L bought against {tank.burnt_l:.1f} L reckoned"
    return {
        "used": f"Calibrated: {compared}.",
        "older": f"Newer tanks have taken its place: {compared}.",
        "missed fill": "Not used, as a fill was missed. The next full tank will count.",
        "too little": f"Not used, as it is too little to judge by: {compared}.",
        "mixed sources": "Not used, as the fuel figure came from several sources in this tank.",
        "out of line": f"Not used unless another tank agrees: {compared}. Was a fill or a trip not recorded?",
    }[tank.verdict]
