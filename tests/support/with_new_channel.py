"""What must hold once a channel `washer_l` has been added. Run it on a folder with the release's stored files."""

import json
import shutil
import sys
from pathlib import Path

from edge.store.store import FILE_NAME
from tests.support.helpers import Cli, iso, table
from trainer.archive.samples import read_samples
from trainer.commands.main import main as trainer_main

# The id that 12e4f9e gave to the trip in `write_log`.
RELEASED_ID = "19f6053cc2a1"
WASHER_L = [4 - second // 30 / 10 for second in range(120)]


def write_log(path):
    rows = [
        f"{iso(1_750_000_000 + n)},{30 + n % 7},{1500 + 40 * (n % 7)},{48 + n / 12_000:.6f},11.5,{litres}\n"
        for n, litres in enumerate(WASHER_L)
    ]
    path.write_text("time,obd_speed_kmh,rpm,lat,lon,washer_l\n" + "".join(rows))
    return path


def exported(data, *options):
    return table(Cli()("export", "--data", data, *options).stdout)


def washer_of(data):
    return [float(row["washer_l"]) for row in exported(data, "--trip", RELEASED_ID)]


def rescued(data, copy):
    """A copy of the folder, whose database has been set aside and carried over."""
    shutil.copytree(data, copy)
    (copy / FILE_NAME).rename(copy / f"damaged-1-{FILE_NAME}")
    Cli()("fills", "--remove", 99, "--data", copy, code=1)
    return copy


def check(folder):
    unit, trainer, data, home = Cli(), Cli(trainer_main), folder / "data", folder / "home"
    printed = json.loads((folder / "printed.json").read_text())
    rows = exported(rescued(data, folder / "rescued-older"))
    assert len(rows) == printed["unit_export_rows"] and {row["washer_l"] for row in rows} == {""}
    assert [row["rpm"] for row in exported(data)] == [row["rpm"] for row in rows]
    assert len(json.loads(trainer("trips", "--json", "--home", home).stdout)) == len(printed["trainer_trips"])

    unit("replay", write_log(folder / "log.csv"), "--data", data)
    assert washer_of(data) == washer_of(rescued(data, folder / "rescued-newer")) == WASHER_L
    for form in ("csv", "gpx"):
        file = folder / f"export.{form}"
        file.write_text(unit("export", "--trip", RELEASED_ID, "--format", form, "--data", data).stdout)
        unit("replay", file, "--data", folder / form)
        assert washer_of(folder / form) == WASHER_L

    unit("sync", "--usb", folder / "stick", "--data", data)
    trainer("usb", folder / "stick", "--home", home)
    stored = {path.stem: read_samples(path)["washer_l"].tolist() for path in home.glob("samples/*/*.parquet")}
    assert stored[RELEASED_ID] == WASHER_L and all(value != value for value in stored["a00000000001"])


if __name__ == "__main__":
    check(Path(sys.argv[1]))
