"""A GPS receiver's NMEA sentences."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import reduce
from math import isnan
from operator import xor

from edge.core.measures import KMH_PER_KNOT


def sentences(values: Mapping[str, float], utc_s: int) -> bytes:
    """One second's output. Without a position in `values`, that of a receiver with no fix."""
    moment = datetime.fromtimestamp(utc_s, UTC)
    clock, date = f"{moment:%H%M%S}.00", f"{moment:%d%m%y}"
    if isnan(values.get("lat", float("nan"))):
        bodies = [f"GPGGA,{clock},,,,,0,00,99.9,,M,,M,,", f"GPGSA,A,1{',' * 15}", f"GPRMC,{clock},V,,,,,,,{date},,,N"]
    else:
        place = f"{_angle(values['lat'], 2, 'NS')},{_angle(values['lon'], 3, 'EW')}"
        heading = "" if isnan(values["heading_deg"]) else f"{values['heading_deg']:.1f}"
        bodies = [
            f"GPGGA,{clock},{place},1,08,1.0,{values['alt_m']:.1f},M,47.0,M,,",
            "GPGSA,A,3,02,05,07,09,13,16,20,30,,,,,1.8,1.0,1.5",
            f"GPRMC,{clock},A,{place},{values['gps_speed_kmh'] / KMH_PER_KNOT:.3f},{heading},{date},,,A",
        ]
    return "".join(f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies).encode()


def _angle(degrees: float, digits: int, sides: str) -> str:
    whole, minutes = divmod(round(abs(degrees) * 60, 5), 60)
    return f"{int(whole):0{digits}}{minutes:08.5f},{sides[int(degrees < 0)]}"
