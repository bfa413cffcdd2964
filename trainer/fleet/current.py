"""The fleet's analysis as the records stand. It is worked out again only when they have changed."""

import hashlib
from importlib.metadata import version

import msgspec

from trainer.archive.catalogue import Catalogue
from trainer.fleet.results import Analysis, NoRecordsError, Options
from trainer.settings import settings_of

KEPT = 6
_SOURCES = (
    "SELECT * FROM imports",
    "SELECT count(*), total(cost) FROM repairs",
    "SELECT * FROM corrections",
    "SELECT key, id, specs FROM vehicles",
    "SELECT count(*), total(start), total(duration_s) FROM trips",
    "SELECT entry FROM models WHERE name = 'anomaly'",
)


def has_repairs(catalogue: Catalogue) -> bool:
    with catalogue.transaction(write=False):
        return catalogue.db.execute("SELECT 1 FROM repairs LIMIT 1").fetchone() is not None


def analysis_of(catalogue: Catalogue, options: Options = Options()) -> Analysis:  # noqa: B008 - frozen
    if not has_repairs(catalogue):
        raise NoRecordsError("There are no repairs yet. Add some with `softpedal-trainer fleet import --repairs FILE`.")
    settings = settings_of(catalogue.home)
    options = msgspec.structs.replace(options, fixed=(*settings.fleet.fixed, *options.fixed))
    with catalogue.transaction(write=False):
        sources = [catalogue.db.execute(query).fetchall() for query in _SOURCES]
        basis = hashlib.sha256(
            msgspec.msgpack.encode([version("softpedal"), options, settings.fleet, sources])
        ).hexdigest()
        kept = catalogue.db.execute("SELECT analysis FROM analyses WHERE basis = ?", [basis]).fetchone()
    if kept:
        return msgspec.msgpack.decode(kept[0], type=Analysis)

    from trainer.fleet.analyse import analyse
    from trainer.fleet.loading import load_records

    found = analyse(load_records(catalogue, settings), options)
    data = msgspec.msgpack.encode(found, enc_hook=lambda scalar: scalar.item())
    with catalogue.transaction():
        catalogue.db.execute("INSERT OR REPLACE INTO analyses VALUES (?, ?)", [basis, data])
        catalogue.db.execute(f"DELETE FROM analyses WHERE rowid <= (SELECT max(rowid) FROM analyses) - {KEPT}")
    return msgspec.msgpack.decode(data, type=Analysis)
