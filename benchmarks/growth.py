"""Commands on a usual input and on ten times as much, with real driving"""

import os
import re
import shlex
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Event
from typing import NamedTuple

import click
import psutil
import pyarrow.csv
import pyarrow.parquet
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from benchmarks import homes
from benchmarks.common import SOFTPEDAL, print_table, trainer
from benchmarks.made_up_unit import write_wheels
from edge.commands.main import main as unit_commands
from trainer.archive.catalogue import Catalogue
from trainer.commands.main import main as trainer_commands
from trainer.grid.simulated import as_csv, make_fleet
from trainer.training import ann_arbor

UNIT, TRAINER, SIZES = SOFTPEDAL, f"{SOFTPEDAL}-trainer", (homes.USUAL, homes.TEN_TIMES)
# The unit's logs are the first hours of this vehicle's, as ten times as many must not overlap.
UNIT_VEHICLE, UNIT_HOURS = "560", 5
QUICK_S = 0.6
# The benchmark that times each, or why it has no input that can grow.
NOT_HERE = {
    UNIT: {
        "run": "`cab` and `endurance`",
        **dict.fromkeys(("demo", "simulate", "pair", "notice", "stick-released"), "no input that grows"),
    },
    TRAINER: {
        **dict.fromkeys(("import", "train"), "`real_fleet` and `training`"),
        "serve": "`console` and `upload`",
        **dict.fromkeys(("demo", "card", "factory"), "no input that grows"),
        **dict.fromkeys(("reassign", "doubted"), "only a few held trips"),
    },
}
METHOD = f"""\
{homes.METHOD}The usual unit has {UNIT_HOURS} hours of one real vehicle. Each command runs once, in this order, and its
start-up counts. CPU and memory are those of all its processes, on ten times the input.
"""


class Timing(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float


class Step(NamedTuple):
    command: str
    """As the table names it."""
    arguments: tuple[object, ...] = ()
    typed: str = ""


Steps = Iterator[Step]


def timed(*command: object, typed: str = "") -> Timing:
    with TemporaryFile("w+") as given, TemporaryFile("w+") as errors:
        print(typed, file=given, flush=True)
        given.seek(0)
        began = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdin=given, stdout=subprocess.DEVNULL, stderr=errors)
        with ThreadPoolExecutor(1) as watcher:
            peak = watcher.submit(_peak_mb, process, ended := Event())
            _, code, used = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            ended.set()
        if code:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read()}")
    return Timing(seconds, used.ru_utime + used.ru_stime, peak.result())


def _peak_mb(process: psutil.Process, ended: Event) -> float:
    peak = 0
    while not ended.wait(0.2):
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
    return peak / 1e6


def unit_steps(drives: Path, scratch: Path, times: int) -> Steps:
    rows = pyarrow.parquet.read_table(drives.parent / ann_arbor.FOLDER / "vehicles" / f"{UNIT_VEHICLE}.parquet")
    pyarrow.csv.write_csv(rows[: UNIT_HOURS * times * 3600], scratch / "log.csv")
    yield Step("replay", (scratch / "log.csv", "--fast"))
    yield from map(Step, ("trips", "trips --json", "trip", "export", "export --format gpx", "fill 40", "fills"))
    yield from map(Step, ("private", "private --next", "doctor --obd off --gps off", "models"))
    trainer("enrol", "van", "--url", "https://127.0.0.1:1", "--out", scratch / "van.json", "--home", scratch / "depot")
    yield Step("enrol", (scratch / "van.json",))
    (scratch / "stick").mkdir()
    yield Step("sync --usb", (scratch / "stick",))


def record_steps(scratch: Path, names: list[str]) -> Steps:
    listed, repairs, _ = make_fleet(9, "harsh_starts", len(names), datetime.now(UTC).date())
    real = {vehicle["vehicle"]: name for vehicle, name in zip(listed, names, strict=True)}
    facts = [{"vehicle": real[one["vehicle"]], "year": one["year"], "km": one["km"]} for one in listed]
    (scratch / "vehicles.csv").write_bytes(as_csv(facts))
    (scratch / "repairs.csv").write_bytes(as_csv([one | {"vehicle": real[one["vehicle"]]} for one in repairs]))
    (scratch / "notes.txt").write_text("".join(f"{row['description']} {n}\n" for n, row in enumerate(repairs)))
    (scratch / "fill.csv").write_text(f"vehicle,date,litres\n{names[0]},2024-05-20,40\n")
    yield Step("fleet import", ("--vehicles", scratch / "vehicles.csv", "--repairs", scratch / "repairs.csv"))
    trainer("fleet", "import", "--fills", scratch / "fill.csv", "--home", in_use_folder(len(names)))
    yield from map(Step, ("fleet undo", "fleet imports", "fleet review", "fleet method"))
    yield Step("fleet categorise", (scratch / "notes.txt",))
    yield Step("fleet correct", ("Air con regas", "electrical"))
    yield Step("fleet analyse")
    yield Step("fleet whatif", (names[0], "harsh_starts=3"))
    yield Step("service interval", ("--distance", 20000, "--months", 12))
    yield Step("service record", ("--vehicle", names[0]))
    yield from map(Step, ("service undo", "service list", "service accept --all"))


def driving_steps(scratch: Path, maps: Path, vehicle: str) -> Steps:
    yield from map(Step, ("status", "status --json", "status --condition visit", "trips", "drivers"))
    yield Step("status --unit", (vehicle,))
    yield Step("assign", ("Ana", "--since", "2020-01-01", "--vehicle", vehicle))
    yield Step("demand", ("--speed", 80, "--vehicle", vehicle))
    yield Step("bundle", ("--out", scratch / "bundle", "--vehicle", vehicle))
    yield Step("publish")
    yield from map(Step, ("savings, the first time", "savings", "league, the first time", "league"))
    yield Step("savings --since", (time.strftime("%F", time.localtime(time.time() - 1e7)), "--vehicle", vehicle))
    yield from map(Step, ("trial plan", "trial start --yes --weeks 30", "trial status", "trial stop"))
    trainer("roads", "import", maps / "helsinki.osm.pbf", "--home", home := scratch / "maps")
    yield Step("roads remove", (1, "--home", home))
    yield Step("roads import", (maps / "ann-arbor.osm.pbf",))
    yield from map(Step, ("roads list", "roads waste, the first time", "roads waste"))
    yield Step("report", ("--out", scratch / "report.html"))


def upkeep_steps(scratch: Path, vehicle: str) -> Steps:
    (scratch / "settings.toml").write_text("[coach]\nsilent = false\n")
    yield Step("configure, with a file", (scratch / "settings.toml",))
    yield from map(Step, ("configure", "login-link", "people add Ana", "people invite Ana", "people role Ana driver"))
    yield Step("people password Ana", typed="seven green lorries wait")
    yield from map(Step, ("people list", "people remove Ana", "tokens add pay", "tokens list", "tokens revoke pay"))
    with _mail_server() as port:
        yield Step("messages add office", typed=f"mailto://127.0.0.1:{port}?from=fleet@example.org&to=boss@example.org")
        yield from (Step(f"messages {words}") for words in ("list", "test", "preview", "send", "remove office"))
    yield Step("software make", (scratch / "next", "--wheels", write_wheels(scratch / "wheels")))
    yield from (Step(f"software {word}", (scratch / "next",)) for word in ("sign", "add"))
    yield from (Step(f"software {words}") for words in ("publish --all", "status", "stop", "resume"))
    yield Step("enrol", (vehicle, "--url", "https://127.0.0.1:1", "--out", scratch / "unit.json"))
    yield Step("usb", (scratch / "stick", "--home", scratch / "depot"))
    yield Step("backup", ("--out", scratch / "backup.tar.gz"))


def last_steps(scratch: Path, names: list[str]) -> Steps:
    """They spoil the home for the pages, so they get a copy."""
    home = "--home", homes.copy_of(in_use_folder(len(names)), "spoilt")
    yield Step("keys", home)
    yield Step("keys replace models --leaked", home)
    (scratch / "safe").mkdir()
    yield Step("keys take-out", ("--out", scratch / "safe", *home))
    yield Step("rollback --dry-run", home)
    yield Step("revoke", (names[0], *home))
    yield Step("erase", ("--vehicle", names[1], "--yes", *home))
    yield Step("keep-positions 350 --yes", home)


def trainer_steps(drives: Path, scratch: Path, vehicles: int) -> Steps:
    homes.put_into_service(home := homes.copy_of(homes.trained(drives, vehicles), in_use_folder(vehicles).name))
    with Catalogue(home) as catalogue:
        names = [row.id for row in catalogue.vehicles()]
    yield from record_steps(scratch, names)
    yield from driving_steps(scratch, drives.parent / "maps", homes.SHOWN_VEHICLE)
    yield from upkeep_steps(scratch, homes.SHOWN_VEHICLE)
    yield from last_steps(scratch, names)


def in_use_folder(vehicles: int) -> Path:
    return homes.folder() / f"in-use-{vehicles}"


def in_use(drives: Path, vehicles: int) -> Path:
    """The home as the commands leave it, with something on every page."""
    if not in_use_folder(vehicles).exists():
        timings_of(drives, vehicles)
    return in_use_folder(vehicles)


def timings_of(drives: Path, vehicles: int) -> dict[str, dict[str, Timing]]:
    def each(program: str, steps: Steps, *folder: object) -> dict[str, Timing]:
        found = {}
        for command, arguments, typed in steps:
            where = () if folder[0] in arguments else folder
            found[command] = timed(program, *shlex.split(command.partition(",")[0]), *arguments, *where, typed=typed)
        return found

    with TemporaryDirectory() as name:
        scratch, times = Path(name), round(vehicles / homes.USUAL)
        return {
            UNIT: each(UNIT, unit_steps(drives, scratch, times), "--data", scratch / "data"),
            TRAINER: each(TRAINER, trainer_steps(drives, scratch, vehicles), "--home", in_use_folder(vehicles)),
        }


def commands_of(group: click.Group, before: str = "") -> Iterator[str]:
    for name in group.list_commands(context := click.Context(group)):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_of(command, f"{before}{name} ")
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield before + name


def refuse_untimed(everything: set[str], timed_here: set[str], elsewhere: set[str]) -> None:
    if wrong := (everything - timed_here) ^ elsewhere:
        raise SystemExit(f"Time these, or correct the list of those that are timed elsewhere: {sorted(wrong)}")


@contextmanager
def _mail_server() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (server := Controller(Sink(), hostname="127.0.0.1", port=port)).start()
    try:
        yield port
    finally:
        server.stop()


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def print_timings(program: str, usual: dict[str, Timing], large: dict[str, Timing]) -> None:
    quick = [name for name in usual if max(usual[name].seconds, large[name].seconds) < QUICK_S]
    rows = (
        (
            name,
            *(f"{s:.1f}" for s in (one.seconds, ten.seconds, ten.seconds / one.seconds, ten.cpu_s)),
            int(ten.peak_mb),
        )
        for name, one, ten in zip(usual, usual.values(), large.values(), strict=True)
        if name not in quick
    )
    print_table((f"`{Path(program).name}`", "Usual, s", "Ten times, s", "Ratio", "Its CPU, s", "Its MB"), rows)
    print(f"Under {QUICK_S} s on both: {_listed(quick)}.\n")
    reasons = groupby(NOT_HERE[program], NOT_HERE[program].get)
    print(f"Not timed here: {'; '.join(f'{_listed(names)} ({why})' for why, names in reasons)}.\n")


def run(drives: Path) -> None:
    usual = timings_of(drives, homes.USUAL)
    for program, group in ((UNIT, unit_commands), (TRAINER, trainer_commands)):
        every = set(commands_of(group))
        ran = {name for name in every for step in usual[program] if re.match(f"{name}($|[ ,])", step)}
        refuse_untimed(every, ran, set(NOT_HERE[program]))
    large = timings_of(drives, homes.TEN_TIMES)
    for program in (UNIT, TRAINER):
        print_timings(program, usual[program], large[program])
    print(METHOD)
