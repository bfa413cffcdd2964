"""NMEA 0183 from a GPS receiver."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, reduce
from math import nan
from operator import xor

import numpy as np

from edge.core.measures import DAY_S, KMH_PER_KNOT
from edge.core.series import or_else
from edge.logs.log import Log
from edge.signals.history import filled
from edge.tabular.times import Source, date_by_name

# Any talker but P, which marks a vendor's own sentences.
SENTENCE = re.compile(r"\$([A-OQ-Z][A-Z](?:RMC|GGA),[^*$\r\n]*)(?:\*([0-9A-Fa-f]{2})|(?=[\r\n]))")
# `float` takes these, and no receiver writes them.
_NO_DECIMAL = re.compile(r"[+-]?(inf\w*|[\d.]+e[+-]?\d+|\d{20}[\d.]*)", re.I)
_FIELDS = ("lat", "lon", "gps_speed_kmh", "heading_deg", "alt_m")


def checksum(body: str) -> int:
    return reduce(xor, body.encode(), 0)


def read(text: str, source: Source) -> list[Log]:
    sentences = SENTENCE.findall(text)
    # Where the receiver writes checksums, a sentence without one was cut short.
    summed = sum(bool(stated) for _, stated in sentences) > len(sentences) / 2
    fixes: list[dict[str, float]] = []
    for body, stated in sentences:
        if int(stated, 16) != checksum(body) if stated else summed:
            continue
        with suppress(ValueError, IndexError):
            if fix := _fix(body.split(",")):
                if fixes and fixes[-1]["clock"] == fix["clock"]:
                    fixes[-1] |= fix
                else:
                    fixes.append(fix)
    clock, day, *columns = (np.array([fix.get(name, nan) for fix in fixes]) for name in ("clock", "day", *_FIELDS))
    channels = dict(zip(_FIELDS, columns, strict=True))
    if np.isnan(day).all():
        times, dated = date_by_name(clock, source)
        return [Log(times, channels, dated=dated)]
    # GGA has no date, so it takes the day that puts it nearest to the last RMC.
    stamps = day + clock
    nearby = or_else(filled(stamps), stamps[~np.isnan(stamps)][0])
    return [Log(clock + DAY_S * np.round((nearby - clock) / DAY_S), channels)]


def _fix(fields: list[str]) -> dict[str, float] | None:
    clock = 3600 * int(fields[1][:2]) + 60 * int(fields[1][2:4]) + float(fields[1][4:])
    if not 0 <= clock <= DAY_S or any(map(_NO_DECIMAL.fullmatch, fields)):
        return None
    if fields[0].endswith("RMC"):
        if fields[2] != "A":
            return None
        speed, heading = (float(field or nan) for field in fields[7:9])
        moving = {"gps_speed_kmh": speed * KMH_PER_KNOT, "heading_deg": heading}
        return {"clock": clock, "day": _midnight(fields[9])} | _place(fields[3:7]) | moving
    if int(fields[6]) == 0:
        return None
    return {"clock": clock, "alt_m": float(fields[9] or nan)} | _place(fields[2:6])


def _place(fields: list[str]) -> dict[str, float]:
    def degrees(figures: str, negative: bool) -> float:
        whole, minutes = divmod(float(figures), 100)
        return (whole + minutes / 60) * (-1 if negative else 1)

    return {"lat": degrees(fields[0], fields[1] == "S"), "lon": degrees(fields[2], fields[3] == "W")}


@lru_cache(maxsize=8)
def _midnight(ddmmyy: str) -> float:
    return datetime.strptime(ddmmyy, "%d%m%y").replace(tzinfo=UTC).timestamp()
