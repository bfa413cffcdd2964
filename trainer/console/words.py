"""Figures as the operator reads them, in the configured units and currency."""

from datetime import UTC, date, datetime

from edge.core.measures import UNITS, counted
from edge.trips import figures
from edge.trips.debrief import Terms
from edge.trips.habits import label
from trainer.archive.rollups import Totals
from trainer.archive.settings import Display
from trainer.wording.grid import amount

UNKNOWN = "–"


class Words:
    def __init__(self, display: Display, price: float | None) -> None:
        self.units, self.currency = UNITS[display.units], display.currency
        self.terms = Terms(self.units, display.fuel_price or price, self.currency)

    def number(self, value: float | None, digits: int = 0) -> str:
        return UNKNOWN if value is None else f"{value:,.{digits}f}"

    counted = staticmethod(counted)

    def percent(self, share: float | None) -> str:
        return UNKNOWN if share is None else f"{share:.0%}"

    def distance(self, km: float) -> str:
        return f"{km / self.units.km_per_unit:,.{int(km < 100)}f} {self.units.distance}"

    def volume(self, litres: float | None) -> str:
        if litres is None:
            return UNKNOWN
        return f"{litres / self.units.litres_per_unit:,.{(litres < 100) + (litres < 10)}f} {self.units.volume}"

    def economy(self, litres: float | None, km: float) -> float | None:
        return round(self.units.to_economy(litres, km), 1) if litres and km >= figures.MIN_TRIP_KM else None

    def economy_of(self, totals: Totals) -> float | None:
        return self.economy(totals.litres, totals.fuelled_km)

    def money(self, value: float | None) -> str:
        return UNKNOWN if value is None else f"{value:,.{2 * (abs(value) < 100)}f} {self.currency}".strip()

    def amount(self, axis: str, value: float) -> str:
        return amount(axis, value, self.currency)

    def fuel_cost(self, litres: float) -> float | None:
        return litres * self.terms.price if self.terms.price else None

    def duration(self, seconds: float) -> str:
        return figures.duration(round(seconds))

    def day(self, when: float | str | date | None) -> str:
        if isinstance(when, int | float):
            when = datetime.fromtimestamp(when, UTC).astimezone()
        return str(when or UNKNOWN)[:10]

    def moment(self, seconds: float) -> str:
        return datetime.fromtimestamp(seconds, UTC).astimezone().strftime("%Y-%m-%d %H:%M")

    def name(self, key: str) -> str:
        return label(key)
