"""Commands on a usual input and on ten times as much, in seconds (simulated)"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import SOFTPEDAL, print_table, seconds, trainer
from benchmarks.scale import give_each, newest_hours, stored_trips
from benchmarks.training import START, write_logs
from edge.core.measures import DAY_S
from trainer.grid.simulated import as_csv, make_fleet

HOURS, VEHICLES, FLEET_HOURS, RECORDED = 10, 5, 5, 100
METHOD = f"""\
The usual unit, and the usual vehicle on the trainer, have {HOURS} hours of a diesel's driving.
The usual fleet has {VEHICLES} vehicles with {FLEET_HOURS} hours each, and three years' records of {RECORDED}.
Each command runs once, in this order. `run` and `serve` have tables of their own.
`demo`, `simulate`, `pair`, `card`, `factory` and `reassign` are not timed at two sizes.
"""
Steps = Iterator[tuple[str, tuple[object, ...]]]


def unit_steps(scratch: Path, times: int) -> Steps:
    logs, data, stick = (scratch / name for name in ("logs", "data", "stick"))
    write_logs(logs, HOURS * times, "diesel", first_seed=500)
    stick.mkdir()
    yield "replay", ("replay", logs, "--fast", "--data", data)
    yield "replay of one stored log", ("replay", logs / "0.csv", "--fast", "--data", data)
    for words in (
        "trips",
        "trips --json",
        "trip",
        "export",
        "export --format gpx",
        "fill 40",
        "fills",
        "doctor",
        "models",
    ):
        yield words, (*words.split(), "--data", data)
    trainer("enrol", "van", "--url", "https://127.0.0.1:1", "--out", scratch / "van.json", "--home", scratch / "depot")
    yield "enrol", ("enrol", scratch / "van.json", "--data", data)
    yield "sync --usb", ("sync", "--usb", stick, "--data", data)


def vehicle_steps(scratch: Path, times: int) -> Steps:
    home = ("--home", scratch / "vehicle")
    van = ("--vehicle", "van", *home)
    yield "usb", ("usb", scratch / "stick", "--home", scratch / "depot")
    yield "import", ("import", scratch / "logs", *van)
    yield "train", ("train", *home)
    give_each(scratch / "vehicle", ["van"], newest_hours(stored_trips(scratch / "vehicle"), 3), 10 * DAY_S)
    yield "train, with 3 new hours", ("train", *home)
    yield "bundle", ("bundle", "--out", scratch / "bundle", *van)
    yield "demand", ("demand", "--speed", 80, *van)
    yield "assign", ("assign", "Ana", "--since", "2020-01-01", *van)


def fleet_steps(scratch: Path, times: int) -> Steps:
    home = ("--home", scratch / "fleet")
    listed, repairs, _ = make_fleet(9, "harsh_starts", RECORDED * times, datetime.fromtimestamp(START, UTC).date())
    (scratch / "vehicles.csv").write_bytes(as_csv(listed))
    (scratch / "repairs.csv").write_bytes(as_csv(repairs))
    (scratch / "notes.txt").write_text("".join(f"{row['description']} {n}\n" for n, row in enumerate(repairs)))
    names = [str(row["vehicle"]) for row in listed[: VEHICLES * times]]
    files = ("--vehicles", scratch / "vehicles.csv", "--repairs", scratch / "repairs.csv")
    yield "fleet import", ("fleet", "import", *files, *home)
    give_each(scratch / "fleet", names, newest_hours(stored_trips(scratch / "vehicle"), FLEET_HOURS))
    yield "train", ("train", *home)
    yield "train, with nothing new", ("train", *home)
    for words in ("status", "trips", "drivers", "fleet analyse", "fleet imports", "fleet review"):
        yield words, (*words.split(), *home)
    yield "fleet whatif", ("fleet", "whatif", names[0], "harsh_starts=3", *home)
    yield "fleet categorise", ("fleet", "categorise", scratch / "notes.txt", *home)
    yield "fleet correct", ("fleet", "correct", "Air con regas", "electrical", *home)
    yield "report, which analyses again", ("report", "--out", scratch / "report.html", *home)
    yield "enrol", ("enrol", names[0], "--url", "https://127.0.0.1:1", "--out", scratch / "unit.json", *home)
    yield "publish", ("publish", *home)
    trainer("import", "--vehicle", names[0], "--mass-kg", 2100, *home)
    trainer("train", "--vehicle", names[0], *home)
    trainer("publish", *home)
    yield "rollback", ("rollback", "--vehicle", names[0], *home)
    yield "backup", ("backup", "--out", scratch / "backup.tar.gz", *home)
    yield "revoke", ("revoke", names[0], *home)
    yield "erase", ("erase", "--vehicle", names[1], "--yes", *home)
    yield "fleet undo", ("fleet", "undo", *home)


TABLES = {
    "`softpedal`": (SOFTPEDAL, unit_steps),
    "`softpedal-trainer`, one vehicle": (f"{SOFTPEDAL}-trainer", vehicle_steps),
    "`softpedal-trainer`, a fleet": (f"{SOFTPEDAL}-trainer", fleet_steps),
}


def run(drives: Path) -> None:
    with TemporaryDirectory() as one, TemporaryDirectory() as ten:
        for title, (program, steps) in TABLES.items():
            usual, large = (
                {name: seconds(program, *words) for name, words in steps(Path(scratch), times)}
                for scratch, times in ((one, 1), (ten, 10))
            )
            rows = (
                (name, f"{usual[name]:.1f}", f"{large[name]:.1f}", f"{large[name] / usual[name]:.1f}") for name in usual
            )
            print_table((title, "Usual", "Ten times", "Ratio"), rows)
    print(METHOD)
