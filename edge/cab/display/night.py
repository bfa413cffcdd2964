"""Whether it is dark outside."""

from datetime import datetime, tzinfo
from math import asin, cos, degrees, radians, sin

# Halfway through civil twilight, when drivers have their lights on.
DARK_BELOW_DEG = -3.0
_J2000_UTC_S = 946_728_000


def sun_elevation_deg(utc_s: float, lat: float, lon: float) -> float:
    """The almanac's low-precision formulae, good to a fraction of a degree."""
    days = (utc_s - _J2000_UTC_S) / 86_400
    anomaly = radians(357.528 + 0.9856003 * days)
    longitude = radians(280.460 + 0.9856474 * days + 1.915 * sin(anomaly) + 0.020 * sin(2 * anomaly))
    tilt, sidereal, north = radians(23.439), radians(280.46062 + 360.98564737 * days + lon), radians(lat)
    toward_meridian = cos(sidereal) * cos(longitude) + sin(sidereal) * cos(tilt) * sin(longitude)
    return degrees(asin(sin(north) * sin(tilt) * sin(longitude) + cos(north) * toward_meridian))


def is_night(utc_s: float, place: tuple[float, float] | None, zone: tzinfo | None = None) -> bool:
    if place is None:
        return not 6 <= datetime.fromtimestamp(utc_s, zone).hour < 21
    return sun_elevation_deg(utc_s, *place) < DARK_BELOW_DEG
