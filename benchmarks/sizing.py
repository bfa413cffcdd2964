"""What an hour of real driving takes on disk, and the console with 10,000 vehicles"""

import shutil
from pathlib import Path

from benchmarks import console, growth, homes
from benchmarks.common import print_table
from trainer.archive.catalogue import Catalogue

VEHICLES = 10_000
TABLES = {
    "Trips and their summaries": ("trips", "summaries", "aliases"),
    "Rows for the saving and the league": ("conditions",),
    "Passes, for the road memory": ("passes",),
    "Sums of each place": ("trip_places", "vehicle_places"),
    "Models": ("models", "learnt", "trainings"),
    "Road memory": ("data_files", "pools"),
    "One release": ("releases", "released_files", "released_layers"),
}
# The pages below read none of these, which would take 10 GB.
NOT_COPIED = ("models", "conditions", "summaries", "passes", "trip_places", "vehicle_places", "data_files", "pools")
PAGES = ("/", "/?period=all", "/drivers", "/vehicles/{key}", "/driver?name={driver}", "/alerts", "/services")
PAGES += ("/savings", "/models", "/data/units", "/api/v1/vehicles?limit=500")
METHOD = f"""\
The sizes are those of the {homes.TEN_TIMES} Ann Arbor vehicles, with indexes. The {VEHICLES:,} vehicles are copies of
their rows, without models, and with the repair analysis and the saving of the {homes.TEN_TIMES}. Each page has its
first visit and the median of {console.VISITS} more.
"""


def print_sizes(home: Path) -> None:
    with Catalogue(home) as catalogue:
        run = catalogue.db.execute
        trips, hours = run("SELECT count(*), total(duration_s) / 3600 FROM trips").fetchone()
        of_table = dict(run("SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1"))
    sizes = {"Samples": sum(path.stat().st_size for path in home.glob("samples/*/*.parquet"))}
    sizes |= {name: sum(of_table.pop(table) for table in tables) for name, tables in TABLES.items()}
    sizes["The rest of the catalogue"] = sum(of_table.values())
    rows = (
        (name, f"{size / 1e6:.0f}", f"{size / hours / 1e3:.1f}", f"{size / homes.TEN_TIMES / 1e3:.0f}")
        for name, size in sizes.items()
    )
    print_table([f"{trips:,} trips, {hours:,.0f} hours", "MB", "kB an hour", "kB a vehicle"], rows)


def run(drives: Path) -> None:
    print_sizes(source := growth.in_use(drives, homes.TEN_TIMES))
    homes.multiply(home := homes.copy_of(source, "largest"), VEHICLES, NOT_COPIED)
    with console.served(home) as server:
        rows = [(f"`{page}`", timing) for page, timing in console.timings_of(home, server, PAGES).items()]
        held_mb = server.process.memory_info().rss / 1e6
    status = growth.timed(growth.TRAINER, "status", "--home", home)
    print_table([f"{VEHICLES:,} vehicles", "Milliseconds"], rows)
    print(f"`serve` then holds {held_mb:.0f} MB. `status` takes {status.seconds:.1f} s and {status.peak_mb:.0f} MB.\n")
    print(METHOD)
    shutil.rmtree(home)
