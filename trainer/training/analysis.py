"""The fleet's analysis as the records stand. It is worked out again only when they have changed."""

import hashlib
import math
from functools import lru_cache
from importlib.metadata import version

import msgspec

from trainer.archive.catalogue import Catalogue
from trainer.archive.settings import settings_of
from trainer.grid.results import Analysis, NoRecordsError, Options

KEPT = 8
_VERSION = version("softpedal")
NO_REPAIRS = "There are no repairs yet. Add some with `softpedal-trainer fleet import --repairs FILE`."
_SOURCES = (
    "SELECT * FROM imports",
    "SELECT * FROM corrections",
    "SELECT count(*), max(key), total(json_extract(specs, '$.mass_kg')) FROM vehicles",
    "SELECT max(number) FROM erasures",
    "SELECT json_extract(entry, '$.sha256') FROM models WHERE vehicle = 0",
)


def kept_analysis(catalogue: Catalogue, options: Options) -> tuple[Analysis | str, bool]:
    """The last one with these options, or why there is none; and whether nothing has changed since."""
    scope, basis = _keys(catalogue, options)
    with catalogue.transaction(write=False):
        if not catalogue.db.execute("SELECT 1 FROM repairs LIMIT 1").fetchone():
            return NO_REPAIRS, True
        kept = catalogue.db.execute("SELECT analysis, basis FROM analyses WHERE scope = ?", [scope]).fetchone()
    return (_decoded(kept[0]), kept[1] == basis) if kept else ("The repairs have not been analysed yet.", False)


def analysis_of(catalogue: Catalogue, options: Options = Options()) -> Analysis:  # noqa: B008 - frozen
    found, fresh = kept_analysis(catalogue, options)
    if not fresh:
        found = _renew(catalogue, options)
    if isinstance(found, str):
        raise NoRecordsError(found)
    return found


def _renew(catalogue: Catalogue, options: Options) -> Analysis:
    from trainer.grid.analyse import analyse
    from trainer.training.grid_inputs import load_records

    keys, settings = _keys(catalogue, options), settings_of(catalogue.home)
    options = msgspec.structs.replace(options, fixed=(*settings.fleet.fixed, *options.fixed))
    data = msgspec.msgpack.encode(
        analyse(load_records(catalogue, settings), options), enc_hook=lambda scalar: scalar.item()
    )
    with catalogue.transaction():
        catalogue.db.execute("INSERT OR REPLACE INTO analyses VALUES (?, ?, ?)", [*keys, data])
        catalogue.db.execute(
            f"DELETE FROM analyses WHERE rowid NOT IN (SELECT rowid FROM analyses ORDER BY rowid DESC LIMIT {KEPT})"
        )
    return _decoded(data)


def _keys(catalogue: Catalogue, options: Options) -> tuple[str, str]:
    with catalogue.transaction(write=False):
        sources = [catalogue.db.execute(query).fetchall() for query in _SOURCES]
        trips = catalogue.db.execute("SELECT count(*) FROM trips").fetchone()[0]
    # Habits are sums over all trips, so they count as changed only with each 2% more.
    basis = settings_of(catalogue.home).fleet, sources, round(math.log1p(trips) / 0.02)
    # A later version may not be able to read this one's.
    scope = msgspec.json.encode([_VERSION, options]).decode()
    return scope, hashlib.sha256(msgspec.msgpack.encode(basis)).hexdigest()


@lru_cache(maxsize=4)
def _decoded(data: bytes) -> Analysis:
    return msgspec.msgpack.decode(data, type=Analysis)
