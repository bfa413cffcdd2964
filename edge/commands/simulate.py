"""`softpedal simulate`"""

import os
import signal
import sys
import time
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import get_args

import click

from edge.commands.options import unit_options
from edge.core.errors import SoftpedalError
from edge.core.settings import Config
from edge.simulator.car import CARS
from edge.simulator.choices import BENCH_FAULTS, PROTOCOLS, FuelSignal

REPLY_S = {"k-line": 0.18}
CAN_REPLY_S = 0.04


@click.command()
@click.option("--car", type=click.Choice(list(CARS)), help="By default petrol, or what --ecus suggests.")
@click.option("--aggression", type=click.FloatRange(0, 1), default=0.5, show_default=True, help="0 is a calm driver.")
@click.option("--protocol", type=click.Choice(list(PROTOCOLS)), default="can", show_default=True)
@click.option("--fuel-signal", type=click.Choice(get_args(FuelSignal)), default="maf", show_default=True)
@click.option(
    "--ecus",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Play a real car's recorded replies.",
)
@click.option("--wifi", is_flag=True, help="Serve the adapter on a loopback port, as socket://.")
@click.option("--fault", "faults", type=click.Choice(BENCH_FAULTS), multiple=True, help="May be given many times.")
@click.option("--seconds", type=click.IntRange(1), help="Stop after this long.")
@click.option("--seed", type=click.IntRange(0), default=1, help="Picks the route and the noise.")
@unit_options
def simulate(
    car: str | None,
    aggression: float,
    protocol: str,
    fuel_signal: FuelSignal,
    ecus: Path | None,
    wifi: bool,
    faults: tuple[str, ...],
    seconds: int | None,
    seed: int,
    data: Path,
    config: Config,
) -> None:
    """Serve a simulated car as an ELM327 and an NMEA receiver, to try a unit on a desk.

    Example: softpedal simulate --car diesel --fault bad-replies --fault reset
    """
    if os.name != "posix":
        raise SoftpedalError("`simulate` needs pseudo-terminals, which this system lacks. Try `softpedal demo`.")
    from edge.sensors import pids
    from edge.simulator import bench
    from edge.simulator.adapter import FakeElm
    from edge.simulator.drive import drive
    from edge.simulator.driver import tempered
    from edge.simulator.ports import AdapterPort, Pty
    from edge.simulator.recorded_car import RecordedCar
    from edge.simulator.route import make_route
    from edge.simulator.sense import sense

    recorded = RecordedCar(ecus) if ecus else None
    if recorded and protocol not in ("can", "can-uds"):
        raise SoftpedalError("Recorded replies bring their own bus. With --ecus, --protocol can only be can-uds.")
    car = car or (recorded.likely_car if recorded else "petrol")
    route = make_route([("urban", 2), ("rural", 4), ("motorway", 4), ("urban", 1)], seed)
    readings = sense(drive(CARS[car], tempered(aggression), route), CARS[car], seed, fuel_signal)
    # Each bench car has its own VIN, so that a unit does not take one's gears for another's.
    elm = FakeElm(PROTOCOLS[protocol], f"1SPDL0BENCH0000{list(CARS).index(car):02}", recorded=recorded)
    elm.dialect = pids.ON_UDS if protocol == "can-uds" else pids.CLASSIC
    # A file that lacks the fuel type must not be given the simulated car's.
    elm.fuel_code = None if recorded else CARS[car].fuel_code
    bench.fit_faults(elm, faults)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    port = AdapterPort(elm.answer, wifi, REPLY_S.get(protocol, CAN_REPLY_S), split="split" in faults)
    with port, closing(Pty()) as receiver, suppress(KeyboardInterrupt):
        # Values change on whole seconds, well clear of the moment at which an agent on this machine asks.
        started = int(time.monotonic())
        for second, nmea in enumerate(islice(bench.play(elm, readings, faults, int(time.time()), seed), seconds), 1):
            receiver.drop_unread()
            receiver.write(nmea)
            if second == 1:
                click.echo(f"adapter: {port.name}\nreceiver: {receiver.name}")
                click.echo(
                    f"\nIn two other terminals:\n  gpsd -N -n -b -S 2948 {receiver.name}\n"
                    f"  softpedal run --obd {port.name} --gps 127.0.0.1:2948 --data bench-data",
                    err=True,
                )
            time.sleep(max(started + second - time.monotonic(), 0))
