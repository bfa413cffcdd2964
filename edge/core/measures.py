"""Conversions between the metric values used inside and what people read."""

from datetime import UTC, datetime, tzinfo
from typing import Literal, NamedTuple

# No unit recorded anything before 2020, so an earlier date is a clock that was never set.
EARLIEST_S = 1_577_836_800
DAY_S = 86_400
KMH_PER_MS = 3.6
KM_PER_MILE = 1.609344
KMH_PER_KNOT = 1.852
LITRES_PER_US_GALLON = 3.785411784
LITRES_PER_UK_GALLON = 4.54609
GRAVITY_MS2 = 9.81

UnitsName = Literal["l/100km", "km/l", "mpg-us", "mpg-uk"]


class Units(NamedTuple):
    economy: str
    distance: str
    speed: str
    volume: str
    km_per_unit: float
    litres_per_unit: float

    @property
    def per_100_km(self) -> bool:
        return self.economy.endswith("/100 km")

    @property
    def electric(self) -> "Units":
        """The same way of reading, with kWh in the place of litres."""
        economy = "kWh/100 km" if self.per_100_km else f"{self.distance}/kWh"
        return self._replace(economy=economy, volume="kWh", litres_per_unit=1)

    def to_economy(self, litres: float, km: float) -> float:
        """Infinite where the divisor is zero or, for a battery that was charged, less."""
        distance, volume = km / self.km_per_unit, litres / self.litres_per_unit
        top, bottom = (100 * volume, distance) if self.per_100_km else (distance, volume)
        return top / bottom if bottom > 0 else float("inf")


UNITS: dict[UnitsName, Units] = {
    "l/100km": Units("L/100 km", "km", "km/h", "L", 1, 1),
    "km/l": Units("km/L", "km", "km/h", "L", 1, 1),
    "mpg-us": Units("US mpg", "mi", "mph", "gal", KM_PER_MILE, LITRES_PER_US_GALLON),
    "mpg-uk": Units("UK mpg", "mi", "mph", "gal", KM_PER_MILE, LITRES_PER_UK_GALLON),
}


def epoch_s(when: datetime, zone: tzinfo | None) -> float:
    """People type years such as 9999 for "ever", which not every clock can convert."""
    year = min(max(when.year, 1972), 2996)
    return when.replace(year=year, tzinfo=zone).timestamp()


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_time(seconds: int, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(seconds, UTC).astimezone(zone).strftime("%Y-%m-%d %H:%M%z")


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
