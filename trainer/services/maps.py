"""Importing, listing and removing extracts of OpenStreetMap."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.core.errors import Run, SoftpedalError
from trainer.archive import maps
from trainer.archive.catalogue import Catalogue
from trainer.archive.maps import Extract
from trainer.roads.osm import MAX_POINTS
from trainer.roads.osm_process import packed_extract
from trainer.roads.overlap import replaces
from trainer.roads.road_map import CONTROLS, RoadMap, position_keys, unpack
from trainer.services.previews import Consent, carry_out
from trainer.training.limits import drop_limits, renew_limits

# Roads are cut into short pieces, so their length takes memory too.
MAX_ROAD_KM = 400_000
_LIST = Run("trainer", "roads list", "see what is imported")


class MapImport(NamedTuple):
    added: Extract
    replaced: list[Extract]
    kept: list[Extract]
    fits_units: bool = True
    """The bundles carry the speed limits of the whole map."""


def import_map(catalogue: Catalogue, *, path: Path, dry_run: bool = False) -> MapImport:
    """Adds the extract, in place of any that it is a newer copy of."""
    roads = unpack(content := packed_extract(path))

    def change() -> MapImport:
        others = {number: unpack(packed) for number, packed in maps.contents(catalogue).items()}
        kept = {number: other for number, other in others.items() if not replaces(roads, other)}
        if sum(len(one.lat) for one in (roads, *kept.values())) > 2 * MAX_POINTS:
            raise SoftpedalError(f"All maps together may have {2 * MAX_POINTS:,} points. Remove one first.", _LIST)
        if sum(one.length_m.sum() for one in (roads, *kept.values())) > 1000 * MAX_ROAD_KM:
            raise SoftpedalError(f"All maps together may have {MAX_ROAD_KM:,} km of road. Take a smaller area.", _LIST)
        before = maps.extracts(catalogue)
        for number in others.keys() - kept.keys():
            maps.delete(catalogue, number)
        added = maps.add(catalogue, _described(roads, path), content)
        return MapImport(added, [e for e in before if e.number not in kept], [e for e in before if e.number in kept])

    result = carry_out(catalogue, Consent(dry_run), change)
    return result if dry_run else result._replace(fits_units=renew_limits(catalogue, map_changed=True))


def list_maps(catalogue: Catalogue) -> list[Extract]:
    with catalogue.transaction(write=False):
        return maps.extracts(catalogue)


def remove_map(catalogue: Catalogue, *, number: int, dry_run: bool = False) -> Extract:
    with catalogue.transaction():
        found = [extract for extract in maps.extracts(catalogue) if extract.number == number]
        if not found:
            raise SoftpedalError(f"There is no map {number}.", _LIST)
        if dry_run:
            return found[0]
        maps.delete(catalogue, number)
        # A kill before they are cut anew must not leave this map's limits in the bundles.
        drop_limits(catalogue)
    renew_limits(catalogue, map_changed=True)
    return found[0]


def _described(roads: RoadMap, path: Path) -> Extract:
    def count(control: str) -> int:
        there = (roads.control == CONTROLS.index(control)).any(axis=1)
        return len(np.unique(position_keys(roads.lat[there], roads.lon[there])))

    return Extract(
        number=0,
        file="".join(letter if letter.isprintable() else "?" for letter in path.name),
        imported=int(time.time()),
        road_km=round(float(roads.length_m.sum()) / 1000, 3),
        limit_km=round(float(roads.length_m[~np.isnan(roads.limit_kmh).all(axis=1)].sum()) / 1000, 3),
        segments=len(roads),
        signals=count("traffic_signals"),
        stop_signs=count("stop"),
        sketched=bool(roads.sketched.any()),
    )
